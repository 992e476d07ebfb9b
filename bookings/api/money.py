"""Reading the ledger and refunds, and refunding."""

from datetime import datetime
from typing import Annotated

from ninja import Query, Router
from pydantic import BaseModel, Field

from bookings import models
from bookings.api.cursors import Page, Paging, read_page
from bookings.api.endpoints import REFERENCE, Asked, Id, Scope, not_found, one_of, reads, writes
from bookings.api.orders import Refund, ShowQuery, describe_refund
from bookings.api.replays import Write
from bookings.errors import Invalid, Refused
from bookings.models import ApiKey
from bookings.orders import agents, refunds

router = Router(tags=["Money"])

# The largest party that an import or an invoice makes.
MAX_TICKETS = 1000


class LedgerEntry(BaseModel):
    id: int
    at: datetime
    kind: str = one_of(models.LedgerEntry.Kind.values)
    amount_minor: int = Field(description="Below zero for what goes back, or on to another booking.")
    currency: str
    method: str = one_of(models.Payment.Method.values, "That of the payment.")
    is_test: bool
    order: str
    payment: int
    refund: int | None
    booking: str | None
    show: str | None
    item: int | None


class LedgerPage(Page[LedgerEntry]):
    pass


class ListedRefund(Refund):
    order: str
    currency: str


class RefundPage(Page[ListedRefund]):
    pass


class RefundAsked(Asked):
    booking: Annotated[str, Field(pattern=REFERENCE)]
    tickets: list[Id] | None = Field(
        None,
        min_length=1,
        max_length=MAX_TICKETS,
        description="These become void, and their places go on sale.",
    )
    amount_minor: Id | None = Field(None, description="In place of `tickets`, which then all stay valid.")


class Refunded(BaseModel):
    booking: str
    booking_status: str = one_of(["confirmed", "cancelled"])
    tickets: list[int] = Field(description="Those that became void.")
    amount_minor: int
    currency: str
    refunds: list[Refund] = Field(description="One for each payment that money goes back to.")


def _entry(row: models.LedgerEntry) -> LedgerEntry:
    payment, booking = row.payment, row.booking
    return LedgerEntry(
        id=row.id,
        at=row.at,
        kind=row.kind,
        amount_minor=row.amount_minor,
        currency=payment.currency,
        method=payment.method,
        is_test=payment.mode == models.Payment.Mode.TEST,
        order=payment.order.reference,
        payment=payment.id,
        refund=row.refund_id,
        booking=booking.reference if booking else None,
        show=booking.show.slug if booking else None,
        item=row.item_id,
    )


@reads(router, "ledger/", Scope.LEDGER)
def list_ledger(key: ApiKey, query: Query[ShowQuery]) -> LedgerPage:
    """List the ledger.

    Every movement of money. An entry never changes, so following the cursor is enough.
    """
    found = models.LedgerEntry.objects.select_related("payment__order", "booking__show").defer(
        "payment__request"
    )
    if query.show:
        found = found.filter(booking__show=query.show_id())
    if query.changed_since:
        found = found.filter(at__gte=query.changed_since)
    return read_page(LedgerPage, "ledger/", query, found, lambda page: map(_entry, page))


def _listed(row: models.Refund) -> ListedRefund:
    payment = row.payment
    return ListedRefund(
        **dict(describe_refund(row)), order=payment.order.reference, currency=payment.currency
    )


@reads(router, "refunds/", Scope.ORDERS, Scope.AGENT)
def list_refunds(key: ApiKey, query: Query[Paging]) -> RefundPage:
    """List refunds.

    Without the scope `orders`, only those of money that this key took as an agent. The agent pays those that
    are `to_collect` back to the buyer, and tells the organiser.
    """
    found = models.Refund.objects.all() if key.may(Scope.ORDERS) else agents.refunds_of(key.pk)
    found = found.select_related("payment__order").defer("payment__request")
    if query.changed_since:
        found = found.filter(changed_at__gte=query.changed_since)
    return read_page(RefundPage, "refunds/", query, found, lambda page: map(_listed, page))


@writes(router, "refunds/", Scope.REFUNDS, Scope.OWN_REFUNDS)
def refund(write: Write, body: RefundAsked) -> Refunded:
    """Refund tickets, or an amount.

    Money goes back the way that it came, and the buyer is mailed. The last ticket takes the extras with it,
    and cancels the booking. A used ticket's place stays off sale. An agent who refunds their own sale pays
    the buyer back themselves. Each night of a season ticket is a booking, and is refunded by itself.
    """
    if (body.tickets is None) == (body.amount_minor is None):
        raise Invalid("Give either tickets or amount_minor.")
    booking = models.Booking.objects.filter(reference=body.booking.upper()).first()
    if not booking or not (write.key.may(Scope.REFUNDS) or agents.has_sold(write.key.pk, booking)):
        raise not_found("booking" if write.key.may(Scope.REFUNDS) else "booking that this key has sold")
    if not booking.confirmed_at:
        raise Refused("That booking has not been bought, so there is nothing to refund.")
    if body.tickets:
        refunds.refund_tickets(
            booking=booking,
            ticket_ids=body.tickets,
            api_key_id=write.key.pk,
            nonce=write.nonce,
            all_or_none=not write.is_repeat,
        )
    else:
        amount_minor = body.amount_minor or 0
        refunds.refund_amount(
            booking=booking, amount_minor=amount_minor, api_key_id=write.key.pk, nonce=write.nonce
        )
    booking.refresh_from_db(fields=["status"])
    made = models.Refund.objects.filter(payment__order=booking.order_id or 0, nonce=write.nonce)
    return Refunded(
        booking=booking.reference,
        booking_status=booking.status,
        tickets=sorted(set(body.tickets or ())),
        amount_minor=sum(each.amount_minor for each in made),
        currency=booking.currency,
        refunds=[describe_refund(each) for each in made],
    )
