"""A copy of one person's data. It has no ticket codes, no links, and of other people only what they typed."""

import json
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Q
from django.utils import timezone

from bookings.customers import records
from bookings.customers.records import with_address
from bookings.models import Booking, Customer, DataRequest, Invoice, Mail, Payment, SeasonTicket, Ticket
from bookings.privacy import kinds
from bookings.privacy.traces import Traces
from bookings.tickets.wallets import with_places
from venues.models import Show
from venues.money import format_money
from venues.organiser import current_organiser


def export_person(*, traces: Traces, staff_id: int | None = None) -> str:
    """As JSON. That it was made is recorded."""
    emails = [each.lower() for each in traces.emails]
    bookings = traces.rows(kinds.BOOKINGS).select_related("show__production", "show__venue", "order")
    payments = Payment.objects.filter(
        Q(bookings__in=bookings)
        | Q(parts__item__in=traces.ids[kinds.ITEMS])
        | Q(id__in=traces.ids[kinds.PAYMENTS])
    ).distinct()
    mails = Mail.objects.filter(with_address(emails, "to"))
    data = {
        "organiser": current_organiser().name,
        "email": traces.email,
        "exported_at": timezone.now(),
        "customer": [_customer(each) for each in traces.rows(kinds.CUSTOMERS)],
        "invoices": [_invoice(each) for each in traces.rows(kinds.INVOICES)],
        "bookings": [_booking(booking, emails) for booking in bookings],
        "gift_cards_and_donations": [
            {
                "what": str(each),
                "price": format_money(each.price_minor, each.currency),
                **_fields(each, "name email recipient message paid_at"),
            }
            for each in traces.rows(kinds.ITEMS)
        ],
        "payments": [
            _payment(each, emails) for each in payments.select_related("order").prefetch_related("refunds")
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


def _customer(customer: Customer) -> dict[str, Any]:
    former = SeasonTicket.objects.filter(subscription__former_order__customer=customer)
    return {
        **_fields(customer, " ".join([*records.PERSONAL, "language"])),
        "consent_to_news": [_fields(each, "is_given wording source at") for each in customer.consents.all()],
        "memberships": [
            {"name": str(each), **_fields(each, "starts_at ends_at is_refunded")}
            for each in customer.memberships.all()
        ],
        "credit": [format_money(card.balance_minor, card.currency) for card in records.cards_of(customer)],
        "seats_in_the_previous_system": list(map(str, former)),
    }


def _invoice(invoice: Invoice) -> dict[str, Any]:
    return {
        **_fields(invoice, " ".join(["number", "issued_on", "due_on", *kinds.INVOICES.personal])),
        "total": format_money(invoice.total_minor, invoice.currency),
    }


def _show(show: Show) -> dict[str, Any]:
    return {"title": show.production.title, "venue": show.venue.name, "starts_at": show.starts_at}


def _own(row: Booking | Payment, emails: list[str], /, **values: str) -> dict[str, str]:
    """Someone else may have paid, or have had the booking that an exchange replaced."""
    return values if row.email.lower() in ("", *emails) else dict.fromkeys(values, "")


def _booking(booking: Booking, emails: list[str]) -> dict[str, Any]:
    return {
        **_fields(booking, "reference status language channel created_at confirmed_at"),
        # The browser's id is left out, as it opens that browser's hold.
        **_own(booking, emails, name=booking.name, email=booking.email, network_address_hash=booking.ip_hash),
        "order": str(booking.order or ""),
        "order_in_the_previous_system": booking.order.old_reference if booking.order else "",
        "show": _show(booking.show),
        "series": str(booking.series or ""),
        "total": format_money(booking.total_minor, booking.currency),
        "tickets": [
            _ticket(ticket) | {"price": format_money(ticket.line.price_minor, booking.currency)}
            for ticket in with_places(booking.tickets.all())
        ],
        "names_on_tickets": [line.guest_name for line in booking.lines.exclude(guest_name="")],
        "answers": [
            {"question": str(each.question), "ticket": str(each.line or ""), "answer": str(each)}
            for each in booking.answers.select_related("question")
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


def _payment(payment: Payment, emails: list[str]) -> dict[str, Any]:
    return {
        "order": payment.order.reference,
        **_fields(payment, "status method provider created_at paid_at"),
        "amount": format_money(payment.amount_minor or payment.asked_minor, payment.currency),
        **_own(payment, emails, card_fingerprint=payment.card),
        "refunds": [
            {
                "amount": format_money(each.amount_minor, payment.currency),
                **_fields(each, "status reason created_at"),
            }
            for each in payment.refunds.all()
        ],
    }
