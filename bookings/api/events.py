"""What webhooks carry, for the schema. `bookings.webhooks.topics` writes it."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field, create_model

from bookings.api.endpoints import one_of
from bookings.models import Payment, Refund
from bookings.models.webhooks import Topic

CHANGES = [
    *("refunded", "resold", "exchanged", "moved", "passed_on", "taken_back"),
    *("renamed", "new_code", "released", "unused_again"),
]


class OrderData(BaseModel):
    order: str
    bookings: list[str] = Field(description="Those that were confirmed just now. An exchange adds one later.")
    items: list[int]
    total_minor: int
    currency: str


class RefundData(BaseModel):
    refund: int
    order: str
    status: str = one_of(Refund.Status.values)
    reason: str = one_of(Refund.Reason.values)
    method: str = one_of(Payment.Method.values)
    amount_minor: int
    currency: str


class TicketData(BaseModel):
    order: str
    booking: str
    show: str
    tickets: list[int] = Field(description="Where one replaces another, both.")
    change: str = one_of(CHANGES)


class ScanData(BaseModel):
    scan: int
    ticket: int
    show: str
    direction: str = one_of(["in", "out"])
    is_undone: bool


class SaleData(BaseModel):
    show: str


class ShowData(SaleData):
    id: int = Field(description="By which to know a show whose slug has changed.")
    is_series: bool
    status: str = one_of(["published", "cancelled"])


DATA_OF: dict[Topic, Any] = {
    Topic.ORDER_CONFIRMED: OrderData,
    Topic.REFUND_CREATED: RefundData,
    Topic.REFUND_CHANGED: RefundData,
    Topic.TICKET_CHANGED: TicketData,
    Topic.TICKET_SCANNED: ScanData,
    Topic.SHOW_CHANGED: ShowData,
    Topic.SHOW_SOLD_OUT: SaleData,
    Topic.SHOW_AVAILABLE: SaleData,
}


def event_of(topic: Topic) -> type[BaseModel]:
    return create_model(
        f"{topic.name.title().replace('_', '')}Event",
        type=(str, one_of([topic.value])),
        timestamp=(datetime, ...),
        data=(DATA_OF[topic], ...),
    )
