"""The basket's page and its form. An order's page has the same form, for a reservation or a renewal."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from bookings.customers import answers
from bookings.errors import Busy, HoldEnded, Invalid, Outdated, Refused
from bookings.models import Booking, Line, Order, Payment, PaymentPart
from bookings.models.money import naming
from bookings.onsale import rates
from bookings.orders import baskets, purchases
from bookings.orders.baskets import Basket
from bookings.payments.pay_pages import start_payment
from bookings.views import basket_cookie, basket_lines, buyers, drafts, gifts, logins, news, series_access
from bookings.views.drafts import Draft
from bookings.views.forms import PersonForm, numbered_fields
from bookings.views.held import details_of
from bookings.views.pages import SeeOther, form_page
from venues.money import format_money


class Source(NamedTuple):
    """Whose basket it is: an order's, or else that of a browser or of a sale at the counter."""

    order: Order | None
    buyer: str
    channel: str = Booking.Channel.WEB

    @property
    def path(self) -> str:
        return self.order.get_absolute_url() if self.order else reverse("basket")

    def read(self) -> Basket:
        return baskets.of_order(self.order) if self.order else baskets.of_buyer(self.buyer, self.channel)

    def tidied(self) -> Basket:
        """With one deadline, and the prices that it has as a whole."""
        basket = self.read()
        with suppress(Busy):
            if not self.order and baskets.align_deadlines(basket):
                basket = self.read()
            if baskets.tidy(basket):
                basket = self.read()
        return basket


@require_safe
def basket(request: HttpRequest) -> HttpResponse:
    return _page(request, drafts.kept(request))


def _page(request: HttpRequest, draft: Draft) -> HttpResponse:
    source = Source(None, buyers.buyer_id(request))
    found = source.tidied()
    if payment := baskets.confirming(found):
        return SeeOther(purchases.address_of_payment(payment))
    context = form_of(request, found, source, draft) if found else {"has_run_out": _has_run_out(request)}
    response = form_page(request, "basket/page.html", context, refusal=draft.refusal)
    basket_cookie.write(request, response, basket_cookie.entries_of(found))
    return drafts.keep(request, response, draft.once_shown() if found else Draft(), under=source.path)


def _has_run_out(request: HttpRequest) -> bool:
    return basket_cookie.COOKIE in request.COOKIES and not basket_cookie.read(request)


def form_of(request: HttpRequest, basket: Basket, source: Source, draft: Draft) -> dict[str, Any]:
    """For the template `basket/form.html`."""
    entries, first = basket_lines.entries_of(basket), basket.things[0]
    parts = PaymentPart.objects.filter(naming(basket.things)).select_related("payment")
    last = part.payment if first.order_id and (part := parts.order_by("payment").last()) else None
    seconds_left = basket.expires_at and max(0, int((basket.expires_at - timezone.now()).total_seconds()))
    is_renewal = isinstance(first, Booking) and first.channel == Booking.Channel.RENEWAL
    return basket_lines.about(basket, entries) | {
        "path": source.path,
        "is_own": not source.order,
        "is_renewal": is_renewal,
        "not_kept": baskets.not_kept_in_words(basket.bookings[0]) if is_renewal else "",
        "seconds_left": seconds_left,
        "declined": last and last.status == Payment.Status.FAILED and last.session_ref,
        "details": details_of(first, logins.details(request)) | draft.typed,
        "questions": answers.asked_before_paying(basket.bookings),
        "invalid": draft.invalid,
        "donations": []
        if any(each.fund for each in basket.items)
        else gifts.donation_fields(basket.currency, draft.typed),
    }


def basket_form(act: Callable[[HttpRequest, Source], HttpResponse]) -> Callable[..., HttpResponse]:
    """A refusal leads back to the page, with the reason and all that was typed."""

    @require_http_methods(["GET", "HEAD", "POST"])
    @wraps(act)
    def view(request: HttpRequest, token: str = "") -> HttpResponse:
        source = Source(get_object_or_404(Order, token=token) if token else None, buyers.buyer_id(request))
        if request.method != "POST":
            return SeeOther(source.path)
        try:
            return act(request, source)
        except Refused as refusal:
            invalid = list(PersonForm(request.POST).errors) if isinstance(refusal, _BadDetails) else []
            draft = drafts.of_form(request, source.path, choices=False, invalid=invalid).refused(refusal)
        if drafts.is_browser(request):
            return drafts.keep(request, SeeOther(source.path), draft, under=source.path)
        found = source.read()
        context = form_of(request, found, source, draft) if found else {}
        return form_page(request, "basket/page.html", context, refusal=draft.refusal)

    return view


class _BadDetails(Invalid):
    pass


class _Changed(Outdated):
    def __init__(self) -> None:
        super().__init__(_("Your basket has changed since this page was shown. Please check it again."))


def _as_on_screen(request: HttpRequest, source: Source, *, with_code: bool = True) -> tuple[Basket, int]:
    """Make the basket what the form shows. Returns it, and the most that the buyer can expect to be due."""
    if not (basket := source.read()):
        raise HoldEnded
    answers.keep_typed(basket.bookings, request.POST.dict())
    if request.POST.get("seen") != basket_lines.as_seen(basket, basket_lines.entries_of(basket)):
        raise _Changed
    types = numbered_fields(request.POST, "type_", _("That is not one of the ticket types on offer."))
    expected_minor = basket.due_minor + baskets.retype(basket, types)
    if with_code and (typed := request.POST.get("code", "").strip()):
        rates.spend(rates.CODE, buyer=source.buyer or source.path, ip_hash=buyers.ip_hash_of(request))
        baskets.redeem(source.read(), typed)
    # A hold may have ended since the first reading. The rest alone is not what the buyer has agreed to.
    if (tidied := source.tidied()) and set(tidied.things) != set(basket.things):
        raise _Changed
    return tidied, expected_minor


def _back(request: HttpRequest, source: Source, address: str = "") -> HttpResponse:
    draft = drafts.of_form(request, source.path, choices=False, code=False)
    return drafts.keep(request, SeeOther(address or source.path), draft, under=source.path)


@basket_form
def change(request: HttpRequest, source: Source) -> HttpResponse:
    """Every button but Pay."""
    if key := request.POST.get("remove"):
        # What else the form asks for must not keep anyone from giving something up.
        with suppress(Refused):
            _as_on_screen(request, source, with_code=False)
        baskets.remove(source.read(), key)
        return _back(request, source)
    basket, _expected = _as_on_screen(request, source)
    if "apply" in request.POST and not request.POST.get("code", "").strip():
        raise Invalid(_("Type a code or the number of a gift card."))
    first = basket.entries.get(request.POST.get("change", ""), [None])[0]
    if not isinstance(first, Booking):
        return _back(request, source)
    if not (first.subscription_id and first.series):
        return _back(request, source, first.get_absolute_url())
    response = _back(request, source, first.series.get_absolute_url())
    series_access.start_changing(response, first)
    return response


@basket_form
def pay(request: HttpRequest, source: Source) -> HttpResponse:
    if not source.read() and (bought := _just_bought(request, source)):
        return SeeOther(bought)
    basket, expected_minor = _as_on_screen(request, source)
    if not basket:
        raise HoldEnded
    # Without JavaScript, Enter in any field sends the form. After a code it means "apply".
    if "enter" in request.POST and request.POST.get("code", "").strip():
        return _back(request, source)
    if basket.due_minor > expected_minor:
        total = format_money(basket.due_minor, basket.currency)
        raise Outdated(_("The total is %s. Please check it, then pay.") % total)
    if not (form := PersonForm(request.POST)).is_valid():
        raise _BadDetails(form.problems)
    answers.require_answered(basket.bookings)
    with_access = Line.objects.filter(booking__in=basket.bookings, seat__access__gt="")
    if not request.POST.get("access") and with_access.exists():
        raise Invalid(_("Please confirm that your party needs the wheelchair space or companion seat."))
    rates.spend(rates.PAY, buyer=source.buyer or source.path, ip_hash=buyers.ip_hash_of(request))
    address = start_payment(
        bookings=basket.bookings,
        items=[*basket.items, *gifts.donations_ticked(request, basket.things)],
        seen={each: each.revision for each in basket.things},
        language=get_language(),
        **form.cleaned_data,
    )
    news.note_tick(request, form.cleaned_data["email"])
    # The order has the name and address now, but not the ticks, for a buyer who comes back to try again.
    draft = drafts.of_form(request, source.path, choices=False, code=False)
    ticks = {name: value for name, value in draft.typed.items() if name not in form.fields}
    return drafts.keep(request, SeeOther(address), replace(draft, typed=ticks), under=source.path)


def _just_bought(request: HttpRequest, source: Source) -> str:
    """Pressing Pay again after it has worked leads to the tickets."""
    if source.order:
        return source.path
    first = buyers.whole_number(
        request.POST.get("first") or "0", _("The form was incomplete. Please try again from this page.")
    )
    bought = (
        Booking.objects.filter(id=first, buyer=source.buyer, confirmed_at__isnull=False)
        .exclude(buyer="")
        .first()
    )
    return bought.order.get_absolute_url() if bought and bought.order else ""
