"""Notes an event for each receiver that wants it, in the transaction that causes it.

Its data names rows and sums, and never a person, a code or a link. Receivers read the rest from the API.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import Q

from bookings.db import rows
from bookings.models import Booking, Item, Receiver, Refund, Scan, Ticket
from bookings.models.webhooks import Topic
from bookings.sweeps import nudge
from venues.models import Night, Show

# An event's id follows from its transaction, so what one edit says twice is sent once.
_NOTE = """
    INSERT INTO bookings_delivery
        (receiver_id, event, topic, data, status, due_at, lease_token, failures, last_error)
    SELECT r.id, 'evt_' || md5(concat(%(topic)s, each.data, pg_current_xact_id(), now())), %(topic)s,
           each.data, 'waiting', statement_timestamp(), 0, 0, ''
    FROM bookings_receiver r, jsonb_array_elements(%(events)s::jsonb) each (data)
    WHERE r.is_active AND %(topic)s = ANY(r.topics)
    ON CONFLICT DO NOTHING RETURNING 1
"""


def is_wanted(*topics: Topic) -> bool:
    return Receiver.objects.filter(is_active=True, topics__overlap=topics).exists()


def note(topic: Topic, events: Sequence[dict[str, Any]]) -> None:
    if events and rows.run(_NOTE, {"topic": topic.value, "events": json.dumps(events)})[0]:
        nudge("send_webhooks")


def order_confirmed(order_id: int, bookings: Sequence[Booking], items: Sequence[Item]) -> None:
    """An order that gains a booking, as by an exchange, is told of again with what it gained."""
    things: list[Booking | Item] = [*bookings, *items]
    [[(reference,)]] = rows.run("SELECT reference FROM bookings_order WHERE id = %s", [order_id])
    data = {
        "order": reference,
        "bookings": [each.reference for each in bookings],
        "items": [each.id for each in items],
        "total_minor": sum(each.total_minor for each in bookings) + sum(each.price_minor for each in items),
        "currency": things[0].currency,
    }
    note(Topic.ORDER_CONFIRMED, [data])


def refund_created(refund: Refund) -> None:
    _of_refund(Topic.REFUND_CREATED, refund)


def refund_changed(refund: Refund) -> None:
    _of_refund(Topic.REFUND_CHANGED, refund)


def _of_refund(topic: Topic, refund: Refund) -> None:
    if is_wanted(topic):
        stored = Refund.objects.select_related("payment__order").get(id=refund.id)
        named = ("status", "reason", "method", "amount_minor")
        about = {"order": stored.payment.order.reference, "currency": stored.payment.currency}
        note(topic, [{"refund": stored.id, **about, **{name: getattr(stored, name) for name in named}}])


def tickets_changed(which: Q, change: str) -> None:
    """One event for each booking that has some of these tickets."""
    if not is_wanted(Topic.TICKET_CHANGED):
        return
    by_booking: dict[tuple[str, ...], list[int]] = {}
    found = Ticket.objects.filter(which).order_by("id")
    for ticket_id, *names in found.values_list(
        "id", "booking__order__reference", "booking__reference", "booking__show__slug"
    ):
        by_booking.setdefault(tuple(names), []).append(ticket_id)
    events = [
        {"order": order, "booking": booking, "show": show, "tickets": ids, "change": change}
        for (order, booking, show), ids in by_booking.items()
    ]
    note(Topic.TICKET_CHANGED, events)


def among(tickets: Iterable[Ticket]) -> Q:
    return Q(id__in=[each.id for each in tickets])


def ticket_scanned(scan: Scan, *, is_undone: bool = False) -> None:
    if is_wanted(Topic.TICKET_SCANNED):
        data = {
            "scan": scan.id,
            "ticket": scan.ticket_id,
            "show": Show.objects.values_list("slug", flat=True).get(id=scan.show_id),
            "direction": "out" if scan.is_exit else "in",
            "is_undone": is_undone,
        }
        note(Topic.TICKET_SCANNED, [data])


def shows_changed(which: Q) -> None:
    """Call it once they are changed. Their series change with them, and drafts are passed over."""
    if is_wanted(Topic.SHOW_CHANGED):
        changed = Show.with_series.filter(which).values("id")
        series = Night.objects.filter(show__in=changed).values("series")
        public = Show.with_series.filter(id__in=changed.union(series)).exclude(status=Show.Status.DRAFT)
        events = [
            {"id": show_id, "show": slug, "is_series": is_series, "status": status}
            for show_id, slug, is_series, status in public.values_list("id", "slug", "is_series", "status")
        ]
        note(Topic.SHOW_CHANGED, events)
