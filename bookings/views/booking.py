"""The booking page, from hold to tickets, and its Pay button."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from bookings.customers import answers
from bookings.db import rows
from bookings.errors import HoldEnded, Invalid, Outdated, Refused
from bookings.inventory import sale
from bookings.inventory.catalog import catalog_by_id, name_lines
from bookings.models import Booking, GiftUse, Line, Mail, Payment, Resale, Ticket
from bookings.onsale import rates
from bookings.orders import amendments, ledger, packages, purchases, refund_plans, resales
from bookings.orders.exchanges import may_exchange
from bookings.orders.late_payments import lost_in_words
from bookings.payments.pay_pages import start_payment
from bookings.payments.reconciler import reconcile_if_due
from bookings.tickets.transfers import last_mail_to_holder
from bookings.tickets.wallets import buyer_may_cancel, cancellation_deadline
from bookings.views import basket_cookie, drafts, gifts, logins, news, staff_links
from bookings.views.buyers import ip_hash_of, whole_number
from bookings.views.drafts import Draft
from bookings.views.forms import PersonForm, changes_in
from bookings.views.held import form_of, lines_of
from bookings.views.oversold import after_the_sale
from bookings.views.pages import SeeOther, form_page
from bookings.views.progress import Progress, delivery_of, last_mail_with_tickets, progress_of
from venues.models import Show
from venues.money import format_money

# How often the "confirming" page looks again: for a card, and for a method that takes days.
REFRESH_SECONDS, SLOW_REFRESH_SECONDS = 3, 30


def booking_or_404(token: str) -> Booking:
    return _booking_and_time(token)[0]


def _booking_and_time(token: str) -> tuple[Booking, datetime]:
    """The booking with its show, and the database's clock."""
    matches: list[Any] = rows.select(Booking, "token = %s", token, now="statement_timestamp()")
    if not matches:
        matches += staff_links.bookings_at(token)
    if not matches:
        raise Http404
    (found,) = matches
    found.show = catalog_by_id(found.show_id).show
    return found, found.now


def posted_from_booking(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For the address of a form. Loading it, from the history or the address bar, leads to the booking."""

    @require_http_methods(["GET", "HEAD", "POST"])
    @wraps(view)
    def answer(request: HttpRequest, token: str, **route: str) -> HttpResponse:
        if request.method != "POST":
            return SeeOther(reverse("booking", args=[token]))
        return view(request, token, **route)

    return answer


@require_safe
def booking(request: HttpRequest, token: str) -> HttpResponse:
    return booking_page(request, token)


def booking_page(
    request: HttpRequest,
    token: str,
    *,
    refusal: Refused | None = None,
    draft: Draft | None = None,
    **extra: Any,
) -> HttpResponse:
    """The page, with the reason for a refusal. A browser is sent to load it, and finds the reason there."""
    path = reverse("booking", args=[token])
    draft = draft or (Draft(path) if refusal else drafts.kept(request))
    if refusal:
        draft = draft.refused(refusal)
        if drafts.is_browser(request):
            return drafts.keep(request, SeeOther(path), draft, under=path)

    found, payments, lines, tickets, mails, progress = _read(token)
    if found.subscription_id and not found.confirmed_at and not staff_links.is_staff_link(found):
        return drafts.keep(request, SeeOther(address_of_season(request, found)), Draft(), under=path)
    # Someone is waiting on the provider's word, so do not leave that to the next sweep.
    waiting = progress.status != "held" and progress.money_may_come
    if waiting and any(reconcile_if_due(each) for each in payments if each.status in Payment.UNDECIDED):
        found, payments, lines, tickets, mails, progress = _read(token)
    extras = list(found.extra_lines.select_related("variant__extra")) if found.has_addons else []
    may_have_refunds = found.replaces_id or any(payment.refunded_minor for payment in payments)
    refunds = refund_plans.refunds_of(found) if may_have_refunds else []
    context: dict[str, Any] = {
        "extras": extras,
        "gift_uses": _gift_uses(found),
        "booking": found,
        "show": found.show,
        "path": path,
        "progress": progress,
        "refunds": refunds,
        "lost": [words for each in payments if (words := lost_in_words(each))],
        "refund_state": refund_plans.state_of(refunds),
        "has_kept_money": found.show.status == Show.Status.CANCELLED
        and sum(ledger.balance_of(found).values()) > ledger.resale_fees_minor(found),
    }
    if found.confirmed_at:
        name_lines(lines, catalog_by_id(found.show_id))
        context |= _tickets(found, tickets, mails) | _cancelling(found, tickets, progress.now)
        context |= after_the_sale(found, tickets, progress.now) | _reselling(found, tickets, progress.now)
        context["has_withdrawn"] = found.has_resales and "withdrawn" in request.GET
        context["earlier_refund"] = refund_plans.earlier_refund_in_words(found)
        context |= _of_a_season(found, lines, progress.now)
        context["has_questions"] = bool(answers.still_open([found]))
    else:
        context |= lines_of(found, lines, extras)
    is_held = progress.status == "held"
    entries = basket_cookie.with_booking(request, found, is_held=is_held)
    if is_held:
        context |= form_of(found, context, extras, draft, progress.now, logins.details(request))
        context["in_basket"] = len(entries) if basket_cookie.is_in_basket(request, found) else 0
    elif not found.confirmed_at:
        state = sale.state_for(catalog_by_id(found.show_id), found.show, progress.now)
        context["closed"] = "" if state == sale.Sale.NOT_YET else sale.explain(state, found.show)
    response = form_page(request, "booking/page.html", context | extra, refusal=draft.refusal)
    response["X-Robots-Tag"] = "noindex"
    basket_cookie.write(request, response, entries)
    if progress.status == "confirming":
        slow = any(payment.status == Payment.Status.PROCESSING for payment in payments)
        response["Refresh"] = f"{SLOW_REFRESH_SECONDS if slow else REFRESH_SECONDS}; url={path}"
    return drafts.keep(request, response, draft.once_shown() if is_held else Draft(), under=path)


def address_of_season(request: HttpRequest, night: Booking) -> str:
    """A season ticket is changed and paid for whole, so a night that is not sold has no page of its own."""
    is_own = basket_cookie.is_in_basket(request, night)
    return night.order.get_absolute_url() if night.order and not is_own else reverse("basket")


def _of_a_season(found: Booking, lines: list[Line], now: datetime) -> dict[str, Any]:
    # An order's address opens more than this booking's, so staff's link does not lead there.
    if not any(line.series_id for line in lines) or staff_links.is_staff_link(found):
        return {}
    return {"order": found.order, "may_exchange": may_exchange(found, now)}


def _read(token: str) -> tuple[Booking, list[Payment], list[Line], list[Ticket], list[Mail], Progress]:
    found, now = _booking_and_time(token)
    # Lines come after tickets, so that every ticket finds its own.
    kinds = (Ticket, Line, Mail) if found.confirmed_at else (Line,)
    queries = [purchases.payments_for(found)] if found.order_id else []
    queries += [rows.Query(kind, "booking_id = %s", [found.id]) for kind in kinds]
    read = dict(zip((each.model for each in queries), rows.select_each(*queries), strict=True))
    payments, tickets, lines, mails = (read.get(kind, []) for kind in (Payment, Ticket, Line, Mail))
    lines_by_id = {line.id: line for line in lines}
    for ticket in tickets:
        ticket.booking, ticket.line = found, lines_by_id[ticket.line_id]
    tickets.sort(key=lambda ticket: ticket.line_id)
    return found, payments, lines, tickets, mails, progress_of(found, payments, now)


def _gift_uses(found: Booking) -> list[GiftUse]:
    return list(found.gift_uses.select_related("card")) if found.has_addons else []


def _tickets(found: Booking, tickets: list[Ticket], mails: list[Mail]) -> dict[str, Any]:
    shown = [ticket for ticket in tickets if ticket.status != Ticket.Status.REPLACED]
    return {
        "tickets": [(each, delivery_of(last_mail_to_holder(each, mails))) for each in shown],
        "cancelled_tickets": sum(each.status == Ticket.Status.REFUNDED for each in shown),
        "has_own_tickets": any(
            each.status == Ticket.Status.VALID and not each.holder_token for each in shown
        ),
        "delivery": delivery_of(last_mail_with_tickets(found, mails)),
    }


def _reselling(found: Booking, tickets: list[Ticket], now: datetime) -> dict[str, Any]:
    context: dict[str, Any] = {"may_resell": resales.is_offered(found.show, now)}
    if not found.has_resales:
        return context
    standing, whole = resales.standing([found]), resales.plan_for_all(found)
    sold = {each.ticket_id for each in standing if each.status == Resale.Status.SOLD}
    return context | {
        "resales": [
            (
                each,
                resales.would_get_minor(whole, each.ticket, each.fee_minor),
                bool(holder and holder.is_live(now)),
            )
            for each in standing
            for holder in [each.ticket.place.booking]
        ],
        "resold": sold,
        "listed": {each.ticket_id for each in standing} - sold,
        "is_for_sale": found.show.status == Show.Status.PUBLISHED and now < found.show.ends_at,
        "resale_cards": [] if staff_links.is_staff_link(found) else list(resales.credit_cards(found)),
        "cancelled_tickets": sum(each.status == Ticket.Status.REFUNDED for each in tickets) - len(sold),
    }


def _cancelling(found: Booking, tickets: list[Ticket], now: datetime) -> dict[str, Any]:
    valid = [ticket for ticket in tickets if ticket.status == Ticket.Status.VALID]
    until = None if all(ticket.line.series_id for ticket in valid) else cancellation_deadline(found.show)
    if not until or now >= found.show.starts_at:
        return {}
    if now >= until:
        return {"cancelling_ended": until}
    choices = [(ticket, buyer_may_cancel(found.show, [ticket], now)) for ticket in valid]
    may_cancel_all = all(may for _ticket, may in choices)
    plan = refund_plans.plan_refund(found, tickets=valid, at_counter=False) if may_cancel_all else None
    return {
        "cancel_until": until,
        "cancel_all": plan,
        "ways_back": refund_plans.for_buyer(plan.shares) if plan else [],
        "cancel_some": choices if len(valid) > 1 or not may_cancel_all else [],
        "may_cancel_any": any(may for _ticket, may in choices),
    }


@posted_from_booking
def pay(request: HttpRequest, token: str) -> HttpResponse:
    """Make the booking what the form shows, and go on to pay for that."""
    found, form = booking_or_404(token), PersonForm(request.POST)
    path = found.get_absolute_url()
    draft = drafts.of_form(request, path)
    try:
        amended = amendments.Amended(None)
        # Whether the hold has ended, or this very form has just paid for it, is for paying to say.
        with suppress(HoldEnded):
            amended = amend_as_asked(request, found)
        draft = drafts.of_form(request, path, choices=False, code=False)
        # Without JavaScript, Enter in any field sends the form. After a change it means "apply".
        if "enter" in request.POST and amended.revision not in (None, found.revision):
            return drafts.keep(request, SeeOther(path), draft, under=path)
        if amended.warning:
            raise Outdated(amended.warning)
        # A package's price is for its bookings together, and this form pays for one.
        if found.in_package and packages.settle_prices([booking_or_404(token)]):
            total = format_money(booking_or_404(token).total_minor, found.currency)
            raise Outdated(_("On its own, without the rest of the package, the total is %s.") % total)
        if not form.is_valid():
            draft = replace(draft, invalid=list(form.errors))
            raise Invalid(form.problems)
        answers.require_answered([found])
        if not request.POST.get("access") and _has_access_seats(found):
            raise Invalid(_("Please confirm that your party needs the wheelchair space or companion seat."))
        if staff_links.is_staff_link(found):
            raise Refused(_("Staff take payment at the till."))
        rates.spend(rates.PAY, buyer=found.reference, ip_hash=ip_hash_of(request))
        details: dict[str, Any] = form.cleaned_data | {"language": get_language()}
        details["items"] = gifts.donations_ticked(request, [found])
        response = SeeOther(start_payment(bookings=[found], seen={found: amended.revision}, **details))
        news.note_tick(request, details["email"])
    except Refused as refusal:
        return booking_page(request, token, refusal=refusal, draft=draft)
    # The booking has the name and address, but not the ticks, for a buyer who comes back to try again.
    ticked = {name: value for name, value in draft.typed.items() if value and name not in form.fields}
    return drafts.keep(request, response, Draft(path, ticked), under=path)


def amend_as_asked(
    request: HttpRequest, found: Booking, changes: amendments.Changes | None = None
) -> amendments.Amended:
    answers.keep_typed([found], request.POST.dict())
    changes = changes or changes_in(request.POST, found.currency)
    if changes.typed:
        rates.spend(rates.CODE, buyer=found.buyer or found.reference, ip_hash=ip_hash_of(request))
    revision = revision_in(request) if "revision" in request.POST else None
    seen = amendments.Seen(revision, request.POST.get("page", ""), request.POST.get("prices", ""))
    return amendments.amend(booking=found, changes=changes, seen=seen)


def _has_access_seats(found: Booking) -> bool:
    hall = catalog_by_id(found.show_id).hall
    return hall.has_access_seats and Line.objects.filter(booking=found, seat__access__gt="").exists()


def revision_in(request: HttpRequest) -> int:
    problem = _("The form was incomplete. Please try again from this page.")
    return whole_number(request.POST.get("revision", ""), problem)
