"""An order's page: what is still to be paid, what was bought, and what has been refunded."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from bookings.customers import answers
from bookings.errors import Refused
from bookings.models import Booking, Item, Mail, Order, Payment, Refund, SeasonTicket, Ticket
from bookings.orders import baskets, purchases, resales
from bookings.orders.baskets import Basket
from bookings.orders.exchanges import may_exchange
from bookings.orders.late_payments import lost_in_words
from bookings.orders.refund_plans import for_buyer, shares_of
from bookings.payments.reconciler import reconcile_if_due
from bookings.seasons import subscribers
from bookings.tickets.order_wallets import OrderWallet, Season, wallet_of
from bookings.tickets.wallets import with_places
from bookings.views import basket_cookie, buyers, drafts, logins
from bookings.views.basket import Source, form_of
from bookings.views.booking import REFRESH_SECONDS, SLOW_REFRESH_SECONDS
from bookings.views.pages import SeeOther, form_page
from bookings.views.progress import delivery_of


@require_safe
def order(request: HttpRequest, token: str) -> HttpResponse:
    return _page(request, get_object_or_404(Order, token=token), drafts.kept(request))


def _page(request: HttpRequest, found: Order, draft: drafts.Draft) -> HttpResponse:
    source = Source(found, buyers.buyer_id(request))
    basket, wallet, payments, status = _read(source, found)
    # Someone is waiting on the provider's word, so do not leave that to the next sweep.
    undecided = [each for each in payments if each.status in Payment.UNDECIDED]
    if status != "held" and any(map(reconcile_if_due, undecided)):
        basket, wallet, payments, status = _read(source, found)
    is_own_basket = basket and all(each.buyer == source.buyer for each in basket.things)
    if status == "held" and is_own_basket and not any(each.amount_minor for each in payments):
        return SeeOther(Source(None, source.buyer).path)

    refunds = Refund.objects.filter(payment__order=found).exclude(status=Refund.Status.REPLACED)
    own_mails = found.mails.filter(kind=Mail.Kind.CONFIRMED, to__iexact=found.email)
    context: dict[str, Any] = {
        "order": found,
        "path": source.path,
        "status": status,
        "wallet": wallet,
        "has_questions": bool(answers.still_open(each.booking for each in wallet.wallets)),
        "seasons": [(each, _tickets_of(each), _nights_of(each)) for each in wallet.seasons],
        "delivery": delivery_of(own_mails.last()),
        "money_may_come": any(each.status in Payment.UNDECIDED for each in payments),
        "refunds": _refunds(list(refunds.select_related("payment__gift_card"))),
        "lost": [words for each in payments if (words := lost_in_words(each))],
        "is_replaced": "replaced" in request.GET and found.mails.filter(kind=Mail.Kind.NEW_CODE).exists(),
        "was_renewal": found.bookings.filter(channel=Booking.Channel.RENEWAL).exists(),
    }
    if basket and status != "confirming" and not (is_own_basket and status != "held"):
        context |= form_of(request, basket, source, draft)
    response = form_page(request, "order/page.html", context, refusal=draft.refusal)
    response["X-Robots-Tag"] = "noindex"
    if status == "confirming":
        slow = any(payment.status == Payment.Status.PROCESSING for payment in payments)
        response["Refresh"] = f"{SLOW_REFRESH_SECONDS if slow else REFRESH_SECONDS}; url={source.path}"
    if basket_cookie.COOKIE in request.COOKIES:
        basket_cookie.write(request, response, basket_cookie.entries_of(baskets.of_buyer(source.buyer)))
    # Someone who has just joined is a member on the next page that they see.
    if any(each.plan_id for each in wallet.items) and (customer := logins.customer_of(request)):
        logins.remember(response, customer)
    if wallet.wallets or wallet.items:
        # A donation that was ticked for this order must not be ticked for the next.
        response.delete_cookie(drafts.COOKIE, path=Source(None, "").path, samesite="Lax")
    return drafts.keep(request, response, draft.once_shown() if basket else drafts.Draft(), under=source.path)


def _read(source: Source, found: Order) -> tuple[Basket, OrderWallet, list[Payment], str]:
    """Holds are read before what is bought, so that nothing is missed if it is paid in between."""
    held, wallet = source.tidied(), wallet_of(found)
    # Money for an invoice has that invoice's page.
    payments = list(found.payments.exclude(parts__item__kind=Item.Kind.INVOICE))
    bought = [each.booking for each in wallet.wallets]
    basket = Basket(
        [each for each in held.bookings if each not in bought],
        [each for each in held.items if each not in wallet.items],
    )
    return basket, wallet, payments, _status(found, basket, wallet, payments)


def _status(found: Order, basket: Basket, wallet: OrderWallet, payments: list[Payment]) -> str:
    """As a booking's page has it."""
    has_bought = bool(wallet.wallets or wallet.items)
    if any(_is_confirming(each) or (each.applied and not has_bought) for each in payments):
        return "confirming"
    if has_bought:
        stands = wallet.items or any(each.stands for each in wallet.wallets)
        return Booking.Status.CONFIRMED if stands else Booking.Status.CANCELLED
    if basket:
        return Booking.Status.HELD
    if any(each.amount_minor for each in payments):
        return "refunded"
    last = found.bookings.exclude(ended_by=Booking.EndedBy.SHOW_CANCELLED).order_by("id").last()
    return (
        Booking.Status.EXPIRED if last and last.status != Booking.Status.RELEASED else Booking.Status.RELEASED
    )


def _is_confirming(payment: Payment) -> bool:
    return payment.seems_paid and all(
        part.revision == part.thing.revision for part in purchases.parts_of(payment)
    )


def _refunds(refunds: list[Refund]) -> list[tuple[str, list[str]]]:
    """For each reason, how its money goes back."""
    reasons = dict.fromkeys(each.get_reason_display() for each in refunds)
    return [
        (reason, for_buyer(shares_of(each for each in refunds if each.get_reason_display() == reason)))
        for reason in reasons
    ]


def _tickets_of(season: Season) -> list[tuple[SeasonTicket, int]]:
    return [(each, each.lost_codes.count()) for each in season.tickets]


def _nights_of(season: Season) -> list[dict[str, Any]]:
    """Each with what sets it apart from the season tickets' own places."""
    now, places = timezone.now(), {(each.seat_id, each.zone_id) for each in season.tickets}
    gone = Ticket.objects.filter(booking__in=[each.booking for each in season.nights])
    passed_on = list(with_places(gone.filter(status=Ticket.Status.VALID).exclude(holder_token="")))
    exchanged = set(gone.filter(status=Ticket.Status.EXCHANGED).values_list("booking", flat=True))
    standing = resales.standing(each.booking for each in season.nights)
    nights = []
    for wallet in season.nights:
        booking, own = wallet.booking, wallet.tickets
        booking.series = season.series
        given = [each for each in passed_on if each.booking_id == booking.id]
        is_usual = {(each.line.seat_id, each.line.zone_id) for each in [*own, *given]} == places
        theirs = [each for each in standing if each.ticket.booking_id == booking.id]
        unlisted = set(own) - {each.ticket for each in theirs}
        nights.append(
            {
                "booking": booking,
                "places": [] if is_usual else own,
                "passed_on": given,
                "is_exchanged": booking.id in exchanged,
                "resales": theirs,
                "may_pass_on": given or unlisted,
                "may_resell": own and resales.is_offered(booking.show, now),
                "is_over": booking.show.starts_at <= now,
                "may_exchange": own and len(unlisted) == len(own) and may_exchange(booking, now),
            }
        )
    return nights


@require_http_methods(["GET", "HEAD", "POST"])
def new_code(request: HttpRequest, token: str, ticket_id: str) -> HttpResponse:
    found = get_object_or_404(Order, token=token)
    path = found.get_absolute_url()
    theirs = SeasonTicket.objects.filter(subscription__in=found.bookings.values("subscription"))
    ticket = get_object_or_404(theirs, id=ticket_id)
    if request.method != "POST":
        return SeeOther(path)
    try:
        seen = buyers.whole_number(
            request.POST.get("seen", ""), _("The form was incomplete. Please try again from this page.")
        )
        subscribers.replace_code(ticket=ticket, seen=seen)
    except Refused as refusal:
        draft = drafts.Draft(path).refused(refusal)
        if not drafts.is_browser(request):
            return _page(request, found, draft)
        return drafts.keep(request, SeeOther(path), draft, under=path)
    return SeeOther(f"{path}?replaced")
