"""Writes invoices and credit notes. The writer has the order's lock, and takes the next number last."""

import logging
from datetime import date, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import Max, Q, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from bookings import history, modes
from bookings.db import locks, transactions
from bookings.db.leases import BATCH
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import claims
from bookings.invoices.charges import Charge, added_up, by_rate, charges_in, standing_charges
from bookings.models import Billing, Booking, Invoice, Item, Mail, Order, Payment
from bookings.orders import box_office, ledger, purchases
from bookings.outbox import queue_for_order, queue_mail
from bookings.sweeps import nudge
from bookings.tickets.phrases import seller_lines
from bookings.webhooks import topics
from venues.models import OrganiserSettings, Venue

logger = logging.getLogger(__name__)
USUAL_TERM = timedelta(days=30)
LONGEST_TERM = timedelta(days=730)


class Buyer(NamedTuple):
    """Whom an invoice is made out to."""

    buyer_name: str
    buyer_address: str
    buyer_tax_number: str = ""
    # Their own order number.
    buyer_reference: str = ""

    @classmethod
    def on(cls, invoice: Invoice) -> "Buyer":
        return cls(*(getattr(invoice, name) for name in cls._fields))


def venue_of(order: Order) -> Venue | None:
    return Venue.objects.filter(shows__bookings__order=order).first() or Venue.objects.order_by("id").first()


def day_of(instant: datetime, order: Order) -> date:
    venue = venue_of(order)
    return timezone.localdate(instant, ZoneInfo(venue.timezone if venue else "UTC"))


def today_for(order: Order) -> date:
    return day_of(timezone.now(), order)


def sell_on_invoice(
    *, seen: box_office.Seen, buyer: Buyer, email: str, due_on: date, withhold: bool, staff_id: int
) -> Billing:
    """Confirm live holds that are in one order against a debt, and invoice it. Twice is once."""
    return claims.keep_trying(lambda _wait: _sell(seen, buyer, email, due_on, withhold, staff_id))


@transactions.whole_transaction
def _sell(
    seen: box_office.Seen, buyer: Buyer, email: str, due_on: date, withhold: bool, staff_id: int
) -> Billing:
    if any(isinstance(each, Item) or each.replaces_id for each in seen):
        raise Refused(
            "Only new tickets can be sold on invoice. Remove gift cards, donations and memberships."
        )
    bookings = locks.lock_together([each for each in seen if isinstance(each, Booking)]).bookings
    on_invoice = Payment.objects.filter(bookings=bookings[0], method=Payment.Method.INVOICE)
    if on_invoice.exists():
        return Billing.objects.get(order=bookings[0].order_id or 0)
    locked = box_office.lock_seen(seen)
    first = locked.bookings[0]
    if not any(each.due_minor for each in locked.bookings):
        raise Refused("There is nothing to pay, so there is nothing to invoice. Sell it at the till.")
    order = purchases.take_over(
        *locked.bookings, name=first.name or buyer.buyer_name, email=first.email or email
    )
    _require_term(order, due_on)
    for booking in locked.bookings if withhold else ():
        history.change(booking, is_withheld=True)
    box_office.sell_locked(locked, Payment.Method.INVOICE, staff_id)
    billing, _is_new = Billing.objects.update_or_create(order=order, defaults={"email": email})
    write_next(billing, buyer=buyer, due_on=due_on, staff_id=staff_id)
    return billing


def _require_term(order: Order, due_on: date) -> None:
    if not today_for(order) <= due_on <= today_for(order) + LONGEST_TERM:
        raise Invalid("The due date must be from today to two years from now.")


def why_not_invoice(order: Order) -> str:
    """For what has been paid. Empty if it can have an invoice."""
    if order.payments.filter(method=Payment.Method.PREVIOUS).exists():
        return _("This was bought before we changed our ticketing system. Please ask at the box office.")
    is_test = modes.is_live() and order.payments.filter(mode=Payment.Mode.TEST, applied=True).exists()
    if is_test or sum(each.amount_minor for each in standing_charges(order)) <= 0:
        return _("Nothing has been paid, or all has been refunded, so there is nothing to invoice.")
    return ""


@transactions.whole_transaction
def invoice_paid_order(*, order: Order, buyer: Buyer, email: str, staff_id: int | None = None) -> Billing:
    """An order gets one. Asking again gives that one."""
    locks.lock_order(order.id)
    if earlier := Billing.objects.filter(order=order).first():
        return earlier
    if reason := why_not_invoice(order):
        raise Refused(reason)
    billing = Billing.objects.create(order=order, email=email)
    write_next(billing, buyer=buyer, staff_id=staff_id)
    return billing


@transactions.whole_transaction
def reissue(
    *, billing: Billing, seen: int, buyer: Buyer, email: str, due_on: date | None, staff_id: int
) -> bool:
    """For a wrong name, address or date: credit everything, and invoice it afresh. False if none is wrong.

    `seen` is the serial of the newest document that staff saw.
    """
    billing = _lock(billing)
    write_next(billing, staff_id=staff_id)
    billing.email = email
    billing.save(update_fields=["email"])
    last = last_invoice(billing)
    if (Buyer.on(last), last.due_on) == (buyer, due_on if last.due_on else None):
        return False
    if billing.invoices.filter(serial__gt=seen).exists():
        raise Outdated("Another document has just been written for this order. Check it first.")
    earlier = list(billing.invoices.all())
    if sum(each.total_minor for each in earlier) <= 0:
        raise Refused("All of it has been credited, so there is nothing to invoice again.")
    if due_on and due_on != last.due_on:
        _require_term(billing.order, due_on)
    undone = [each.negated() for each in added_up(charges_in(earlier))]
    on_account_minor = -sum(each.on_account_minor for each in earlier)
    _write(billing, undone, on_account_minor, Buyer.on(last), None, staff_id)
    write_next(billing, buyer=buyer, due_on=due_on, staff_id=staff_id)
    return True


def last_invoice(billing: Billing) -> Invoice:
    return billing.invoices.filter(total_minor__gte=0).latest("serial")


def _lock(billing: Billing) -> Billing:
    locks.lock_order(billing.order_id)
    return Billing.objects.select_related("order").get(id=billing.id)


def write_next(
    billing: Billing, *, buyer: Buyer | None = None, due_on: date | None = None, staff_id: int | None = None
) -> Invoice | None:
    """The document that brings a locked order's earlier ones up to date, if they need one."""
    earlier = list(billing.invoices.all())
    with translation.override(billing.order.language):
        standing = standing_charges(billing.order)
    charges = added_up([*standing, *(each.negated() for each in charges_in(earlier))])
    on_account_minor = ledger.total_of(ledger.on_account(billing.order_id))
    on_account_minor -= sum(each.on_account_minor for each in earlier)
    is_paid_up = ledger.owed_minor(billing.order_id) <= 0
    # Tickets that wait for the money are left to the sweep, which takes their locks.
    is_due = is_paid_up and withheld(billing).exists()
    Billing.objects.filter(id=billing.id).update(is_stale=is_due, is_paid_up=is_paid_up)
    # An exchange at the same price moves no money. The next document that is needed will list it.
    if not (on_account_minor or any(net or tax for _rate, net, tax in by_rate(charges))):
        return None
    return _write(
        billing, charges, on_account_minor, buyer or Buyer.on(last_invoice(billing)), due_on, staff_id
    )


def _write(
    billing: Billing,
    charges: list[Charge],
    on_account_minor: int,
    buyer: Buyer,
    due_on: date | None,
    staff_id: int | None,
) -> Invoice:
    order, total_minor = billing.order, sum(each.amount_minor for each in charges)
    terms = OrganiserSettings.objects.defer("logo").first() or OrganiserSettings()
    invoice = Invoice(
        billing=billing,
        corrects=last_invoice(billing) if total_minor < 0 else None,
        language=order.language,
        currency=order.currency,
        total_minor=total_minor,
        on_account_minor=on_account_minor,
        covered_minor=max(0, on_account_minor - max(0, ledger.owed_minor(order.id))),
        charges=[each._asdict() for each in charges],
        seller="\n".join(seller_lines(venue_of(order))),
        footer=terms.invoice_footer,
        staff_id=staff_id,
        **buyer._asdict(),
    )
    locks.lock_invoice_numbers()
    invoice.issued_on = today_for(order)
    invoice.due_on = (due_on or _usual_due_date(billing, invoice.issued_on)) if on_account_minor > 0 else None
    invoice.serial = Invoice.objects.aggregate(last=Max("serial", default=0))["last"] + 1
    invoice.number = f"{terms.invoice_prefix}{invoice.serial:05}"
    invoice.save()
    mail_invoice(invoice)
    with translation.override("en"):
        sold = order.bookings.exclude(confirmed_at=None).values_list("id", flat=True)
        history.record_each(sold, "invoiced", str(invoice), staff_id=staff_id)
    return invoice


def _usual_due_date(billing: Billing, today: date) -> date:
    """More tickets are due with the first, unless that leaves no time."""
    earlier = billing.invoices.aggregate(last=Max("due_on"))["last"]
    return earlier if earlier and earlier > today else today + USUAL_TERM


def mail_invoice(invoice: Invoice, *, occasion: str = "") -> Mail | None:
    billing = invoice.billing
    if not billing.email:
        return None
    return queue_for_order(
        Mail.Kind.INVOICE,
        billing.order,
        occasion=f"{invoice.serial}{occasion}",
        to=billing.email,
        invoice=invoice,
    )


def update_invoices() -> int:
    """The sweep. Refunds only mark their order, so that no buyer ever waits for the next number."""
    done = 0
    for billing in Billing.objects.filter(is_stale=True).order_by("id")[:BATCH]:
        try:
            update(billing)
            done += 1
        except Exception:
            logger.exception("The invoices of order %s are left for the next sweep", billing.order_id)
    if done == BATCH:
        nudge("update_invoices")
    return done


@transactions.whole_transaction
def update(billing: Billing) -> None:
    locks.lock_together(list(withheld(billing)), order_ids=[billing.order_id])
    billing = _lock(billing)
    if ledger.owed_minor(billing.order_id) <= 0:
        _release(billing, None)
    if billing.is_stale:
        write_next(billing)


def withheld(billing: Billing) -> QuerySet[Booking]:
    waiting = Booking.objects.filter(order=billing.order_id, is_withheld=True)
    return waiting.exclude(status=Booking.Status.CANCELLED).order_by("id")


@transactions.whole_transaction
def release_tickets(*, billing: Billing, staff_id: int) -> None:
    """Before the invoice is paid."""
    locks.lock_together(list(withheld(billing)), order_ids=[billing.order_id])
    _release(billing, staff_id)


def _release(billing: Billing, staff_id: int | None) -> None:
    bookings = list(withheld(billing))
    for booking in bookings:
        history.change(booking, is_withheld=False)
    sold = [each for each in bookings if each.confirmed_at]
    history.record_each((each.id for each in sold), "tickets_released", staff_id=staff_id)
    topics.tickets_changed(Q(booking__in=sold, status="valid"), "released")
    if purchases.is_one_booking(sold):
        queue_mail(Mail.Kind.CONFIRMED, sold[0])
    elif sold:
        queue_for_order(Mail.Kind.CONFIRMED, billing.order, occasion=sold[0].id, booking=sold[0])
