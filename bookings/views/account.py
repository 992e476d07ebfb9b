"""A customer's own page, and signing in to it by a mailed link."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db.models import Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import get_language, gettext_lazy
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from bookings.customers import consent, links, memberships, records
from bookings.errors import Invalid, Refused
from bookings.models import (
    Billing,
    Booking,
    Consent,
    Customer,
    GiftCard,
    Item,
    Mail,
    Order,
    SeasonTicket,
    Ticket,
)
from bookings.models.base import new_token
from bookings.models.bookings import live_hold
from bookings.onsale import rates
from bookings.orders import amendments, baskets, ledger
from bookings.orders.box_office import KEPT_BY_STAFF
from bookings.outbox import ONE_MAIL_PER
from bookings.tickets.wallets import with_places
from bookings.views import buyers, logins
from bookings.views.forms import AddressForm, LinesField, NameField, ProblemsForm
from bookings.views.pages import SeeOther, form_page
from bookings.views.problems import problem
from venues.regions import without_region

PATH = "/account/"
# Where to go after signing in. The mailed link does not carry it, so it is this browser's alone.
NEXT_COOKIE = "next"
_either = require_http_methods(["GET", "HEAD", "POST"])


class DetailsForm(ProblemsForm):
    name = NameField(max_length=200, error_messages={"required": gettext_lazy("Give a name.")})
    phone = NameField(max_length=40, required=False)
    address = LinesField(max_length=400, required=False)
    access_needs = LinesField(max_length=500, required=False)


def _local(path: str) -> str:
    """In ASCII, as it goes into a cookie. Empty unless it is on this site."""
    is_ours = path.startswith("/") and url_has_allowed_host_and_scheme(path, None)
    return plain if is_ours and len(plain := iri_to_uri(path)) < 300 else ""


@_either
def account(request: HttpRequest) -> HttpResponse:
    customer, onward = logins.customer_of(request), _local(request.GET.get("next", ""))
    if customer and request.method != "POST":
        response = SeeOther(onward) if onward else _page(request, customer)
        _welcome(request, response, customer)
        return response
    response = _ask(request)
    buyers.recognise(request, response)
    if onward:
        buyers.set_cookie(response, NEXT_COOKIE, onward, path="/sign-in/")
    if not customer and logins.COOKIE in request.COOKIES:
        logins.forget(response)
    return response


def _welcome(request: HttpRequest, response: HttpResponse, customer: Customer) -> None:
    logins.remember(response, customer)
    if memberships.of(customer.id).filter(memberships.running()).exists():
        amendments.use_membership(
            bookings=baskets.of_buyer(buyers.buyer_id(request)).bookings, customer=customer
        )


def _ask(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        context = {"asked": "asked" in request.GET, "minutes": ONE_MAIL_PER.seconds // 60}
        return form_page(request, "account/sign_in.html", context)
    try:
        links.ask_to_sign_in(email=_address_in(request), language=get_language())
    except Refused as refusal:
        return form_page(request, "account/sign_in.html", {"details": request.POST}, refusal=refusal)
    return SeeOther(f"{PATH}?asked")


def _address_in(request: HttpRequest) -> str:
    if not (form := AddressForm(request.POST)).is_valid():
        raise Invalid(form.problems)
    rates.spend(rates.FIND, buyer=buyers.buyer_id(request), ip_hash=buyers.ip_hash_of(request))
    return form.cleaned_data["email"]


@_either
def sign_in(request: HttpRequest, token: str) -> HttpResponse:
    """Opening the link only shows a button, as mail scanners open every link."""
    try:
        if request.method != "POST":
            mail = links.mail_of(token, Mail.Kind.SIGN_IN)
            return form_page(
                request, "account/link.html", {"path": request.path, "is_move": mail.customer_id}
            )
        customer = links.sign_in(token=token, signed_in=logins.customer_of(request))
    except Refused as refusal:
        # The second half of a double click.
        if isinstance(refusal, links.Spent) and logins.customer_of(request):
            return SeeOther(PATH)
        button = {"link": PATH, "link_text": _("Get a new link")}
        return problem(refusal.http_status, _("You are not signed in"), str(refusal), **button)
    response = SeeOther(_local(request.COOKIES.get(NEXT_COOKIE, "")) or PATH)
    response.delete_cookie(NEXT_COOKIE, path="/sign-in/", samesite="Lax")
    _welcome(request, response, customer)
    return response


def _own_form(act: Callable[[HttpRequest, Customer], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    @_either
    @wraps(act)
    def view(request: HttpRequest) -> HttpResponse:
        if request.method != "POST" or not (customer := logins.customer_of(request)):
            return SeeOther(PATH)
        try:
            return act(request, customer)
        except Refused as refusal:
            return _page(request, customer, refusal)

    return view


@_own_form
def details(request: HttpRequest, customer: Customer) -> HttpResponse:
    if not (form := DetailsForm(request.POST)).is_valid():
        raise Invalid(form.problems)
    records.change_details(customer=customer, language=without_region(get_language()), **form.cleaned_data)
    return SeeOther(f"{PATH}?saved")


@_own_form
def address(request: HttpRequest, customer: Customer) -> HttpResponse:
    links.ask_to_sign_in(email=_address_in(request), language=get_language(), moving=customer)
    return SeeOther(f"{PATH}?asked")


@_own_form
def news(request: HttpRequest, customer: Customer) -> HttpResponse:
    if wording := request.POST.get("news"):
        consent.give(customer=customer, wording=wording, source=Consent.Source.ACCOUNT)
    else:
        consent.withdraw(customer=customer, source=Consent.Source.ACCOUNT)
    return SeeOther(f"{PATH}?saved")


@_own_form
def sign_out(request: HttpRequest, customer: Customer) -> HttpResponse:
    records.change_details(customer=customer, login_key=new_token())
    response = SeeOther(PATH)
    logins.forget(response)
    return response


def _page(request: HttpRequest, customer: Customer, refusal: Refused | None = None) -> HttpResponse:
    emails, now = records.addresses(customer), timezone.now()
    bookings = _bookings(customer)
    singles = [each for each in bookings if not each.subscription_id]
    passed_on = Ticket.objects.filter(
        records.with_address(emails, "holder_email"), status=Ticket.Status.VALID
    )
    items = records.items_of(customer).filter(Item.BOUGHT)
    typed = {name: getattr(customer, name) for name in DetailsForm.base_fields} | request.POST.dict()
    context = {
        "customer": customer,
        "details": typed,
        "saved": "saved" in request.GET,
        "asked": "asked" in request.GET,
        "coming": [each for each in singles if each.show.ends_at > now and each.status != "cancelled"],
        "past": [
            each for each in reversed(singles) if each.show.ends_at <= now or each.status == "cancelled"
        ],
        "seasons": _seasons(bookings, emails),
        "passed_on": with_places(passed_on.filter(booking__show__ends_at__gt=now)).select_related(
            "booking__show"
        ),
        "items": [
            (each, _is_theirs(each.order, emails)) for each in items.select_related("order").order_by("-id")
        ],
        "memberships": _memberships(customer),
        "cards": _cards(customer, bookings),
        "billings": _billings(bookings, emails),
        "consent": consent.of(customer),
    }
    response = form_page(request, "account/page.html", context, refusal=refusal)
    response["X-Robots-Tag"] = "noindex"
    return response


def _is_theirs(order: Order | None, emails: list[str]) -> bool:
    """An order's page opens all that is in it, and its last payer may have been someone else."""
    return order is not None and order.email.lower() in {"", *(each.lower() for each in emails)}


def _bookings(customer: Customer) -> list[Any]:
    stands = Q(confirmed_at__isnull=False) | Q(live_hold(), channel__in=KEPT_BY_STAFF)
    valid = Prefetch(
        "tickets", with_places(Ticket.objects.filter(status=Ticket.Status.VALID)), to_attr="valid"
    )
    found = (
        records.bookings_of(customer).filter(stands).prefetch_related(valid).order_by("show__starts_at", "id")
    )
    return list(found.select_related("show__production", "show__venue", "order").defer("show__venue__shapes"))


def _seasons(bookings: list[Booking], emails: list[str]) -> list[tuple[Booking, list[SeasonTicket]]]:
    """A night of each, with its season tickets."""
    nights = {
        each.subscription_id: each
        for each in bookings
        if each.subscription_id and _is_theirs(each.order, emails)
    }
    tickets = SeasonTicket.objects.filter(subscription__in=list(nights)).select_related(
        "zone", "seat__section"
    )
    return [
        (night, [each for each in tickets if each.subscription_id == key])
        for key, night in reversed(nights.items())
    ]


def _memberships(customer: Customer) -> list[dict[str, Any]]:
    latest = {each.plan_id: each for each in memberships.of(customer.id).select_related("plan")}
    return [
        {
            "plan": each.plan,
            "until": memberships.last_day(each),
            "is_over": each.ends_at <= timezone.now(),
            "benefits": memberships.benefits(each.plan),
        }
        for each in latest.values()
    ]


def _cards(customer: Customer, bookings: list[Booking]) -> list[tuple[GiftCard, bool]]:
    """Each with whether its code is theirs to see. A card that they have only paid with may be a friend's."""
    with_money = GiftCard.objects.filter(balance_minor__gt=0)
    own = set(records.cards_of(customer).filter(balance_minor__gt=0))
    used = set(with_money.filter(uses__booking__in=bookings))
    return [(card, card in own) for card in sorted(own | used, key=lambda each: each.id)]


def _billings(bookings: list[Booking], emails: list[str]) -> list[tuple[Billing, int]]:
    orders = [each.order_id for each in bookings if _is_theirs(each.order, emails)]
    theirs = Billing.objects.filter(records.with_address(emails) | Q(order__in=orders)).order_by("-id")
    return [(each, ledger.owed_minor(each.order_id)) for each in theirs.select_related("order")]
