"""The booking page, from hold to tickets, and its pay form."""

import math
from collections import Counter
from datetime import datetime
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from bookings import rows
from bookings.checkout.amending import catalog_for, variants_for
from bookings.checkout.refunding import buyer_may_cancel, cancellation_deadline
from bookings.errors import Invalid, Refused
from bookings.inventory.catalog import catalog_by_id
from bookings.inventory.naming import name_lines
from bookings.models import Booking, ExtraLine, Line, Payment, Refund, Ticket, Variant
from bookings.onsale import rates
from bookings.payments.reconciling import reconcile_if_due
from bookings.payments.starting import start_payment
from bookings.tickets.refund_trail import carrier_of
from bookings.views.addresses import address_of
from bookings.views.buyers import whole_number
from bookings.views.forms import PersonForm
from bookings.views.oversold import after_the_sale, promises_for
from bookings.views.pages import SeeOther, form_page
from bookings.views.progress import Progress, progress_of

# How often the "confirming" page looks again: for a card, and for a method that takes days.
REFRESH_SECONDS, SLOW_REFRESH_SECONDS = 3, 30


def booking_or_404(token: str) -> Booking:
    return _booking_and_time(token)[0]


def _booking_and_time(token: str) -> tuple[Booking, datetime]:
    """The booking with its show, and the database's clock."""
    matches: list[Any] = rows.select(Booking, "token = %s", token, now="statement_timestamp()")
    if not matches:
        raise Http404
    (found,) = matches
    found.show = catalog_by_id(found.show_id).show
    return found, found.now


@require_safe
def booking(request: HttpRequest, token: str) -> HttpResponse:
    return booking_page(request, token)


def booking_page(
    request: HttpRequest, token: str, *, refusal: Refused | None = None, **extra: Any
) -> HttpResponse:
    found, payments, lines, tickets, progress = _read(token)
    # Someone is waiting on the provider's word, so do not leave that to the next sweep.
    waiting = progress.status != "held" and progress.money_may_come
    if waiting and any(reconcile_if_due(each) for each in payments if each.status in Payment.UNDECIDED):
        found, payments, lines, tickets, progress = _read(token)
    now = progress.now
    extras = list(found.extra_lines.select_related("variant__extra")) if found.has_addons else []
    context: dict[str, Any] = {
        "extras": extras,
        "booking": found,
        "show": found.show,
        "path": found.get_absolute_url(),
        "progress": progress,
        "refunds": _refunds(found) if any(payment.refunded_minor for payment in payments) else [],
    }
    if found.confirmed_at:
        name_lines(lines, catalog_by_id(found.show_id))
        valid = [ticket for ticket in tickets if ticket.status == Ticket.Status.VALID]
        context["tickets"] = [ticket for ticket in tickets if ticket.status != Ticket.Status.REPLACED]
        context["has_own_tickets"] = any(not ticket.holder_token for ticket in valid)
        context |= after_the_sale(found, tickets, now)
        if valid and buyer_may_cancel(found.show, valid, now):
            context["cancel_until"] = cancellation_deadline(found.show)
    else:
        context |= lines_of(found, lines, extras) | {
            "seconds_left": max(0, int((found.expires_at - now).total_seconds()))
        }
        context["variants"] = _variants(found, extras) if progress.status == "held" else []
        context["tried_code"] = "code" in request.POST
        context["details"] = {"name": found.name, "email": found.email}
        context["cancel_until"] = (until := cancellation_deadline(found.show)) and until > now and until
    response = form_page(request, "booking/page.html", context | extra, refusal=refusal)
    response["X-Robots-Tag"] = "noindex"
    if progress.status == "confirming":
        slow = any(payment.status == Payment.Status.PROCESSING for payment in payments)
        response["Refresh"] = f"{SLOW_REFRESH_SECONDS if slow else REFRESH_SECONDS}; url={context['path']}"
    return response


def _read(token: str) -> tuple[Booking, list[Payment], list[Line], list[Ticket], Progress]:
    found, now = _booking_and_time(token)
    # Lines come last, so that every ticket finds its own.
    payments, tickets, lines = rows.select_each((Payment, Ticket, Line), "booking_id = %s", found.id)
    for payment in payments:
        payment.booking = found
    lines_by_id = {line.id: line for line in lines}
    for ticket in tickets:
        ticket.booking, ticket.line = found, lines_by_id[ticket.line_id]
    tickets.sort(key=lambda ticket: ticket.line_id)
    return found, payments, lines, tickets, progress_of(found, payments, now)


def lines_of(found: Booking, lines: list[Line], extras: list[ExtraLine]) -> dict[str, Any]:
    name_lines(lines, catalog_by_id(found.show_id))
    lines = sorted(lines, key=lambda line: line.seat.sequence if line.seat else math.inf)
    zones = {} if found.replaces_id else catalog_for(found).zones
    offers = [list(zones[line.zone_id].offers.values()) if line.zone_id in zones else [] for line in lines]
    return {
        "lines": list(zip(lines, offers, strict=True)),
        "promises": promises_for(found, lines),
        "has_types": any(len(each) > 1 for each in offers),
        "fees_minor": sum(line.fee_minor for line in lines),
        "tax_minor": sum(line.tax_minor for line in lines) + sum(extra.tax_minor for extra in extras),
        "has_access_seats": any(line.seat and line.seat.access for line in lines),
    }


def _variants(found: Booking, extras: list[ExtraLine]) -> list[tuple[Variant, int, int | None]]:
    """Each extra on offer, how many of it the booking has, and how many are left."""
    if not catalog_by_id(found.show_id).has_extras:
        return []
    counts = Counter(extra.variant_id for extra in extras)
    return [(each, counts[each.id], each.left) for each in variants_for(found)]


def _refunds(found: Booking) -> list[tuple[Refund, Refund]]:
    """Each with the refund that carries its money."""
    refunds = Refund.objects.filter(payment__booking=found).exclude(status=Refund.Status.REPLACED)
    return [(refund, carrier_of(refund)) for refund in refunds.select_related("payment")]


@require_POST
def pay(request: HttpRequest, token: str) -> HttpResponse:
    found, form = booking_or_404(token), PersonForm(request.POST)
    try:
        if not form.is_valid():
            raise Invalid(form.problems)
        if not request.POST.get("access") and _has_access_seats(found):
            raise Invalid(_("Please confirm that your party needs the wheelchair space or companion seat."))
        rates.spend(rates.PAY, buyer=found.reference, address=address_of(request))
        revision = revision_in(request) if "revision" in request.POST else None
        details = form.cleaned_data | {"language": get_language()}
        return SeeOther(start_payment(booking=found, revision=revision, **details))
    except Refused as refusal:
        return booking_page(request, token, refusal=refusal, details=request.POST, errors=form.errors)


def _has_access_seats(found: Booking) -> bool:
    hall = catalog_by_id(found.show_id).hall
    return hall.has_access_seats and Line.objects.filter(booking=found, seat__access__gt="").exists()


def revision_in(request: HttpRequest) -> int:
    problem = _("The form was incomplete. Please try again from this page.")
    return whole_number(request.POST.get("revision", ""), problem)
