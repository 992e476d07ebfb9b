"""What settling does once it has the money and the places: tickets, mail, and the buyer's record."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from bookings import history
from bookings.customers import memberships, records
from bookings.db import rows
from bookings.db.locks import Locked, LockedPlace, LockedShow
from bookings.models import (
    Billing,
    Booking,
    BookingEvent,
    Item,
    LedgerEntry,
    Line,
    Mail,
    Order,
    Payment,
    PaymentPart,
    Ticket,
)
from bookings.orders import addons, items, ledger, purchases, resales, trade_ins
from bookings.orders.purchases import Thing
from bookings.orders.refunds import return_overpayment
from bookings.outbox import new_mail, new_order_mail
from bookings.sweeps import nudge
from bookings.tickets.issue import sell_places, sell_to_each
from bookings.webhooks import sell_outs, topics


class Sale(NamedTuple):
    """One locked booking that is to be confirmed."""

    show: LockedShow
    booking: Booking
    lines: list[Line]


class Purchase(NamedTuple):
    """All that is bought at once, under its locks."""

    sales: list[Sale]
    items: list[Item]
    now: datetime
    # A night that staff have added to a subscription.
    is_fixture: bool = False

    @classmethod
    def of(cls, locked: Locked, lines: Iterable[Line] | None = None) -> "Purchase":
        lines = list(Line.objects.filter(booking__in=locked.bookings) if lines is None else lines)
        sales = [
            Sale(locked.shows[each.show_id], each, [line for line in lines if line.booking_id == each.id])
            for each in locked.bookings
        ]
        return cls(sales, locked.items, locked.now)

    @property
    def bookings(self) -> list[Booking]:
        return [each.booking for each in self.sales]

    @property
    def things(self) -> list[Thing]:
        return [*self.bookings, *self.items]


def confirm(
    purchase: Purchase,
    places: list[list[LockedPlace]],
    entries: list[LedgerEntry],
    happenings: list[BookingEvent],
    staff_id: int | None,
) -> None:
    """Confirm the bookings, and store their tickets, mails, ledger entries and history in one statement."""
    sales = purchase.sales
    resales.pay_sellers(chain(*places), purchase.bookings)
    tickets: list[Ticket] = []
    for (show, booking, lines), own in zip(sales, places, strict=True):
        late = "" if booking.status == Booking.Status.HELD else "Paid late; the places were still free"
        history.change(booking, status=Booking.Status.CONFIRMED, confirmed_at=show.now)
        happenings.append(BookingEvent(booking_id=booking.id, kind=booking.status, detail=late))
        tickets += sell_places(booking, lines, own)
    items.hand_over(purchase.items, purchase.now)
    mails = [mail for mail in _news_of(purchase) if mail.to]
    first = purchase.things[0]
    notes = [ledger.invoices_go_stale(first.order_id), *_record_of_buyer(purchase)]
    has_invoices, *_ = rows.insert(tickets, entries, happenings, mails, alongside=notes)
    if mails:
        nudge("send_mail")
    if has_invoices:
        nudge("update_invoices")
    for _show, booking, lines in sales:
        addons.record_gift_payments(booking)
        if booking.replaces_id:
            trade_ins.complete(
                booking, lines, at_counter=bool(staff_id), staff_id=staff_id or booking.staff_id
            )
    if _pays_an_invoice(purchase):
        return_overpayment(first.order_id or 0)
    for item in purchase.items:
        if item.plan_id:
            memberships.begin(item, purchase.now)
    if all(each.show.may_have_receivers for each in sales) and not _pays_an_invoice(purchase):
        topics.order_confirmed(first.order_id or 0, purchase.bookings, purchase.items)
        sell_outs.note_sale([each.show.id for each in sales])


def _pays_an_invoice(purchase: Purchase) -> bool:
    return any(map(purchases.pays_an_invoice, purchase.items))


def _record_of_buyer(purchase: Purchase) -> list[rows.Statement]:
    first = purchase.things[0]
    is_exchange = any(each.replaces_id for each in purchase.bookings)
    if not first.email or is_exchange or purchase.is_fixture or _pays_an_invoice(purchase):
        return []
    language = first.language if isinstance(first, Booking) else first.order.language if first.order else "en"
    return [records.first_record(name=first.name, email=first.email, language=language)]


def _news_of(purchase: Purchase) -> list[Mail]:
    if _pays_an_invoice(purchase):
        billing = Billing.objects.select_related("order").get(order=purchase.items[0].order_id or 0)
        mail = new_order_mail(Mail.Kind.INVOICE_PAID, billing.order, occasion=purchase.items[0].id)
        mail.to = billing.email
        return [mail]
    is_withheld = any(each.is_withheld for each in purchase.bookings)
    if is_withheld or not purchase.things[0].email:
        return []
    return [
        new_mail(Mail.Kind.FIXTURE, purchase.bookings[0])
        if purchase.is_fixture
        else _tickets_mail(purchase.things)
    ]


def _tickets_mail(things: Sequence[Thing]) -> Mail:
    first = things[0] if isinstance(things[0], Booking) else None
    if first and purchases.is_one_booking(things):
        return new_mail(Mail.Kind.CONFIRMED, first)
    order = Order.objects.get(id=things[0].order_id or 0)
    occasion = first.id if first else f"item-{things[0].id}"
    return new_order_mail(Mail.Kind.CONFIRMED, order, occasion=occasion, booking=first)


def confirm_paid_elsewhere(
    sales: Sequence[tuple[Booking, list[Line], list[LockedPlace]]], method: str, *, now: datetime, mail: bool
) -> list[Ticket]:
    """For new holds in new orders, made in this transaction, whose money is in no hand of ours.

    Nothing that settling checks can have changed for them, so a batch takes a few statements in all.
    """
    orders: dict[int, list[Booking]] = {}
    for booking, _lines, _places in sales:
        orders.setdefault(booking.order_id or 0, []).append(booking)
        booking.status, booking.confirmed_at = Booking.Status.CONFIRMED, now
    held = Booking.objects.filter(id__in=[each[0].id for each in sales], status=Booking.Status.HELD)
    history.expect_rows(held.update(status=Booking.Status.CONFIRMED, confirmed_at=now), len(sales))
    paid = {"status": Payment.Status.PAID, "method": method, "applied": True, "paid_at": now}
    payments = [
        Payment(order_id=order_id, currency=own[0].currency, asked_minor=total, amount_minor=total, **paid)
        for order_id, own in orders.items()
        if (total := sum(each.due_minor for each in own))
    ]
    if payments:
        rows.insert(payments)
    for payment in payments:
        payment.known_parts = [PaymentPart.of(each, payment=payment) for each in orders[payment.order_id]]
    tickets = sell_to_each(sales)
    events = [BookingEvent(booking_id=each[0].id, kind=Booking.Status.CONFIRMED) for each in sales]
    parts = [part for payment in payments for part in payment.known_parts]
    entries = [entry for each in payments for entry in ledger.entries_for(each, each.known_parts, now)]
    mails = [_tickets_mail(own) for own in orders.values() if mail and own[0].email]
    rows.insert(tickets, parts, entries, events, mails)
    if mails:
        nudge("send_mail")
    return tickets
