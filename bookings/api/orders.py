"""Reading orders and tickets. Names need the scope `customers`, and codes and links the scope `secrets`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Lower
from django.urls import reverse
from ninja import Query, Router
from pydantic import BaseModel, Field

from bookings import models
from bookings.api.cursors import Page, Paging, read_page
from bookings.api.endpoints import IdInPath, ReferenceInPath, Scope, Slug, not_found, one_of, reads
from bookings.customers import records
from bookings.db import transactions
from bookings.models import ApiKey
from venues.models import Show

router = Router(tags=["Orders and tickets"])

PERSONAL = "Null without the scope `customers`."
SECRET = "Null without the scope `secrets`."


class Line(BaseModel):
    show: str
    zone: int
    seat: int | None = Field(description="Null for standing room.")
    place: str = Field(description="The seat or zone in words.")
    ticket_type: int
    ticket_type_name: str
    price_minor: int = Field(description="With fee and tax, after discounts.")
    fee_minor: int
    tax_minor: int
    discount_minor: int


class Ticket(Line):
    id: int
    order: str
    booking: str
    status: str = one_of(
        [*models.Ticket.Status.values, "resold"],
        "A ticket that is moved or passed on is `replaced` by a new one with the same `line`.",
    )
    line: int
    currency: str
    issued_at: datetime
    admitted_at: datetime | None
    is_passed_on: bool
    guest_name: str | None = Field(description=PERSONAL)
    holder_name: str | None = Field(description=PERSONAL)
    holder_email: str | None = Field(description=PERSONAL)
    code: str | None = Field(description=f"What the door scans. {SECRET} Also null while it is withheld.")
    holder_url: str | None = Field(description=f"The page of whoever it was passed on to. {SECRET}")


class Extra(BaseModel):
    name: str
    price_minor: int
    is_refunded: bool


class Booking(BaseModel):
    reference: str
    show: str
    series: str | None
    status: str = one_of([*models.Booking.Status.values, "exchanged", "resold"])
    channel: str = one_of(models.Booking.Channel.values)
    total_minor: int
    confirmed_at: datetime | None
    name: str | None = Field(description=PERSONAL)
    email: str | None = Field(description=PERSONAL)
    url: str | None = Field(description=f"The buyer's own page. {SECRET}")
    tickets: list[Ticket]
    extras: list[Extra]


class Item(BaseModel):
    id: int
    kind: str = one_of(models.Item.Kind.values)
    price_minor: int
    paid_at: datetime


class Payment(BaseModel):
    id: int
    method: str = one_of(models.Payment.Method.values)
    amount_minor: int
    paid_at: datetime
    is_applied: bool = Field(description="False if it bought nothing, and was refunded whole.")
    is_test: bool


class Refund(BaseModel):
    id: int
    payment: int
    status: str = one_of(
        models.Refund.Status.values, "With `to_collect`, someone has to pay it back by hand."
    )
    reason: str = one_of(models.Refund.Reason.values)
    method: str = one_of(models.Payment.Method.values)
    amount_minor: int
    created_at: datetime


class Order(BaseModel):
    reference: str
    is_confirmed: bool = Field(description="False until something in it has been bought.")
    created_at: datetime
    currency: str
    language: str
    name: str | None = Field(description=PERSONAL)
    email: str | None = Field(description=PERSONAL)
    customer: int | None = Field(description=PERSONAL)
    url: str | None = Field(description=f"The buyer's own page. {SECRET}")
    bookings: list[Booking]
    items: list[Item] = Field(description="Gift cards, donations and the like, once they are paid.")
    payments: list[Payment] = Field(description="Those whose money has arrived.")
    refunds: list[Refund]


class OrderPage(Page[Order]):
    pass


class TicketPage(Page[Ticket]):
    pass


class ShowQuery(Paging):
    show: Slug | None = None

    def show_id(self) -> int:
        """A misspelt slug must not look like a show that has sold nothing."""
        public = Show.objects.filter(slug=self.show or "").exclude(status=Show.Status.DRAFT)
        if not (found := public.values_list("id", flat=True).first()):
            raise not_found("show")
        return found


def describe_line(line: models.Line, show: str) -> dict[str, Any]:
    amounts = {name: getattr(line, name) for name in Line.model_fields if name.endswith("_minor")}
    kind = {"ticket_type": line.ticket_type_id, "ticket_type_name": line.ticket_type.name}
    return {"show": show, "zone": line.zone_id, "seat": line.seat_id, "place": str(line), **kind, **amounts}


def _personal(key: ApiKey, row: object, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) if key.may(Scope.CUSTOMERS) else None for name in names}


def _link(key: ApiKey, route: str, token: str) -> str | None:
    return settings.SITE_URL + reverse(route, args=[token]) if token and key.may(Scope.SECRETS) else None


def _tickets() -> QuerySet[models.Ticket]:
    sold = models.Resale.objects.filter(ticket=OuterRef("id"), status=models.Resale.Status.SOLD)
    of_line = (
        "line__zone",
        "line__ticket_type",
        "line__season_ticket",
        "place__seat__section",
        "place__zone",
    )
    found = models.Ticket.objects.select_related("booking__order", "booking__show", *of_line)
    return found.annotate(is_resold=Exists(sold))


def _ticket(key: ApiKey, row: Any) -> Ticket:
    booking, place = row.booking, row.place
    # A line follows its ticket to another seat, and the ticket that was replaced keeps its own.
    row.line.seat, row.line.zone = place.seat, row.line.zone if row.status == "valid" else place.zone
    return Ticket(
        **describe_line(row.line, booking.show.slug),
        **_personal(key, row, "holder_name", "holder_email"),
        **_personal(key, row.line, "guest_name"),
        id=row.id,
        order=booking.order.reference,
        booking=booking.reference,
        status="resold" if row.is_resold else row.status,
        line=row.line_id,
        currency=booking.currency,
        issued_at=row.issued_at,
        admitted_at=row.admitted_at,
        is_passed_on=bool(row.holder_token),
        code=row.door_code if key.may(Scope.SECRETS) and not booking.is_withheld else None,
        holder_url=_link(key, "held-ticket", row.holder_token),
    )


def describe_refund(row: models.Refund) -> Refund:
    return Refund(
        payment=row.payment_id, **{n: getattr(row, n) for n in Refund.model_fields if n != "payment"}
    )


def _by(column: str, found: Iterable[Any]) -> dict[int, list[Any]]:
    groups = defaultdict(list)
    for row in found:
        groups[getattr(row, column)].append(row)
    return groups


def _bookings(key: ApiKey, orders: list[models.Order]) -> dict[int, list[Booking]]:
    own = list(
        models.Booking.objects.filter(order__in=orders).select_related("show", "series").order_by("id")
    )
    tickets = _by("booking_id", _tickets().filter(booking__in=own))
    bought = models.ExtraLine.objects.filter(booking__in=own).select_related("variant__extra").order_by("id")
    extras = _by("booking_id", bought)
    described: dict[int, list[Booking]] = defaultdict(list)
    for row in own:
        described[row.order_id or 0].append(
            Booking(
                **_personal(key, row, "name", "email"),
                reference=row.reference,
                show=row.show.slug,
                series=row.series.slug if row.series else None,
                status=row.state,
                channel=row.channel,
                total_minor=row.total_minor,
                confirmed_at=row.confirmed_at,
                url=_link(key, "booking", row.token),
                tickets=[_ticket(key, each) for each in tickets[row.id]],
                extras=[
                    Extra(name=str(each), price_minor=each.price_minor, is_refunded=each.refunded)
                    for each in extras[row.id]
                ],
            )
        )
    return described


def _customers_of(key: ApiKey, orders: list[models.Order]) -> dict[int, int | None]:
    if not key.may(Scope.CUSTOMERS):
        return {}
    known = models.Customer.objects.filter(records.with_address(each.email for each in orders))
    by_address = dict(known.values_list(Lower("email"), records.SURVIVOR))
    return {each.id: by_address.get(each.email.lower()) or each.customer_id for each in orders}


def _orders(key: ApiKey, orders: list[models.Order]) -> Iterator[Order]:
    bookings, customers = _bookings(key, orders), _customers_of(key, orders)
    items = _by("order_id", models.Item.objects.filter(order__in=orders).exclude(paid_at=None))
    paid = models.Payment.objects.filter(order__in=orders).exclude(paid_at=None).defer("request")
    payments = _by("order_id", paid.prefetch_related("refunds"))
    for row in orders:
        yield Order(
            **_personal(key, row, "name", "email"),
            reference=row.reference,
            is_confirmed=bool(items[row.id]) or any(each.confirmed_at for each in bookings[row.id]),
            created_at=row.created_at,
            currency=row.currency,
            language=row.language,
            customer=customers.get(row.id),
            url=_link(key, "order", row.token),
            bookings=bookings[row.id],
            items=[Item.model_validate(each, from_attributes=True) for each in items[row.id]],
            payments=[
                Payment(
                    id=each.id,
                    method=each.method,
                    amount_minor=each.amount_minor,
                    paid_at=each.paid_at,
                    is_applied=each.applied,
                    is_test=each.mode == models.Payment.Mode.TEST,
                )
                for each in payments[row.id]
            ],
            refunds=[describe_refund(refund) for each in payments[row.id] for refund in each.refunds.all()],
        )


def _changed_orders(since: datetime) -> QuerySet[Any]:
    """Whatever happens to a booking is in its history, and what happens to an item in the ledger."""
    return (
        models.Order.objects.filter(changed_at__gte=since)
        .values("id")
        .union(
            models.BookingEvent.objects.filter(at__gte=since).order_by().values("booking__order"),
            models.LedgerEntry.objects.filter(at__gte=since).order_by().values("payment__order"),
            models.Refund.objects.filter(changed_at__gte=since).order_by().values("payment__order"),
            models.Ticket.objects.filter(changed_at__gte=since).order_by().values("booking__order"),
        )
    )


@reads(router, "orders/", Scope.ORDERS)
def list_orders(key: ApiKey, query: Query[ShowQuery]) -> OrderPage:
    """List orders.

    An order is there from when paying starts, so some are never confirmed. With `show`, those that have a
    booking for it.
    """
    found = models.Order.objects.all()
    if query.show:
        found = found.filter(id__in=models.Booking.objects.filter(show=query.show_id()).values("order"))
    if query.changed_since:
        found = found.filter(id__in=_changed_orders(query.changed_since))
    return read_page(OrderPage, "orders/", query, found, partial(_orders, key))


@reads(router, "orders/{reference}/", Scope.ORDERS)
def get_order(key: ApiKey, reference: ReferenceInPath) -> Order:
    """Read an order.

    The reference is its own, or that of one of its bookings.
    """
    with transactions.one_snapshot():
        orders, reference = models.Order.objects, reference.upper()
        row = (
            orders.filter(bookings__reference=reference).first() or orders.filter(reference=reference).first()
        )
        if not row:
            raise not_found("order")
        return next(_orders(key, [row]))


@reads(router, "tickets/", Scope.ORDERS)
def list_tickets(key: ApiKey, query: Query[ShowQuery]) -> TicketPage:
    """List tickets.

    Void ones too. A ticket counts as changed when anything in its order has.
    """
    found = _tickets()
    if query.show:
        found = found.filter(booking__show=query.show_id())
    if query.changed_since:
        found = found.filter(booking__order__in=_changed_orders(query.changed_since))
    return read_page(TicketPage, "tickets/", query, found, lambda page: [_ticket(key, each) for each in page])


@reads(router, "tickets/{id}/", Scope.ORDERS)
def get_ticket(key: ApiKey, id: IdInPath) -> Ticket:
    """Read a ticket."""
    if not (row := _tickets().filter(id=id).first()):
        raise not_found("ticket")
    return _ticket(key, row)
