"""A copy of one person's data. It has no ticket codes, no links, and nobody else's name or address."""

import json
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Q
from django.utils import timezone

from bookings.models import Booking, DataRequest, Mail, Payment, Ticket
from bookings.privacy import kinds
from bookings.privacy.traces import Traces, is_address
from bookings.tickets.wallets import with_places
from venues.models import Show
from venues.money import format_money
from venues.organiser import current_organiser


def export_person(*, traces: Traces, staff_id: int | None = None) -> str:
    """As JSON. That it was made is recorded."""
    email = traces.email
    bookings = traces.rows(kinds.BOOKINGS).select_related("show__production", "show__venue")
    payments = Payment.objects.filter(
        Q(bookings__in=bookings)
        | Q(parts__item__in=traces.ids[kinds.ITEMS])
        | Q(id__in=traces.ids[kinds.PAYMENTS])
    ).distinct()
    mails = Mail.objects.filter(is_address("to", email))
    data = {
        "organiser": current_organiser().name,
        "email": email,
        "exported_at": timezone.now(),
        "bookings": [_booking(booking, email) for booking in bookings],
        "gift_cards_and_donations": [
            {
                "what": str(each),
                "price": format_money(each.price_minor, each.currency),
                **_fields(each, "name email recipient message paid_at"),
            }
            for each in traces.rows(kinds.ITEMS)
        ],
        "payments": [
            _payment(each, email) for each in payments.select_related("order").prefetch_related("refunds")
        ],
        "tickets_passed_on_to_you": [
            {"show": _show(ticket.booking.show), "name": ticket.holder_name, **_ticket(ticket)}
            for ticket in with_places(traces.rows(kinds.HOLDERS))
        ],
        "mail": [{"about": str(mail), **_fields(mail, "to status created_at sent_at")} for mail in mails],
        "waitlist": [
            {
                "show": _show(entry.show),
                **_fields(entry, "email size status created_at"),
                "zone": str(entry.zone or ""),
            }
            for entry in traces.rows(kinds.WAITLIST)
        ],
        "queue_turns": [
            {"show": _show(each.show), **_fields(each, "turn entered_at ended_at")}
            for each in traces.rows(kinds.ADMISSIONS)
        ],
        "seat_requests": [
            {"show": _show(each.show), **_fields(each, "status created_at")}
            for each in traces.rows(kinds.REQUESTS)
        ],
        "gift_card_notes": [card.note for card in traces.rows(kinds.NOTES)],
    }
    DataRequest.objects.create(
        kind=DataRequest.Kind.EXPORT, staff_id=staff_id, summary=traces.summary or "nothing"
    )
    return json.dumps(data, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)


def _fields(row: object, names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names.split()}


def _show(show: Show) -> dict[str, Any]:
    return {"title": show.production.title, "venue": show.venue.name, "starts_at": show.starts_at}


def _own(row: Booking | Payment, email: str, /, **values: str) -> dict[str, str]:
    """Someone else may have paid, or have had the booking that an exchange replaced."""
    return values if row.email.lower() in ("", email.lower()) else dict.fromkeys(values, "")


def _booking(booking: Booking, email: str) -> dict[str, Any]:
    return {
        **_fields(booking, "reference status language channel created_at confirmed_at"),
        # The browser's id is left out, as it opens that browser's hold.
        **_own(booking, email, name=booking.name, email=booking.email, network_address_hash=booking.ip_hash),
        "order": str(booking.order or ""),
        "show": _show(booking.show),
        "series": str(booking.series or ""),
        "total": format_money(booking.total_minor, booking.currency),
        "tickets": [
            _ticket(ticket) | {"price": format_money(ticket.line.price_minor, booking.currency)}
            for ticket in with_places(booking.tickets.all())
        ],
        "extras": [str(extra) for extra in booking.extra_lines.select_related("variant__extra")],
        "history": [
            {"at": event.at, "what": str(event), "detail": event.detail} for event in booking.events.all()
        ],
    }


def _ticket(ticket: Ticket) -> dict[str, Any]:
    return {
        "place": str(ticket),
        "type": str(ticket.line.ticket_type),
        **_fields(ticket, "status admitted_at"),
    }


def _payment(payment: Payment, email: str) -> dict[str, Any]:
    return {
        "order": payment.order.reference,
        **_fields(payment, "status method provider created_at paid_at"),
        "amount": format_money(payment.amount_minor or payment.asked_minor, payment.currency),
        **_own(payment, email, card_fingerprint=payment.card),
        "refunds": [
            {
                "amount": format_money(each.amount_minor, payment.currency),
                **_fields(each, "status reason created_at"),
            }
            for each in payment.refunds.all()
        ],
    }
