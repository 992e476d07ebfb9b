"""Orders: the list, and one page for each with its bookings, its money by method and its history."""

from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.db.models import Count, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join

from bookings.admin.pages import badge, may_view
from bookings.admin.sales.records import RecordAdmin, ShowFilter, local_time, zone_of
from bookings.models import Booking, BookingEvent, LedgerEntry, Mail, Order, Payment, Refund, Ticket
from bookings.models.base import plain_code
from bookings.orders.refund_plans import Way, for_staff, shares_of, way_of


@admin.register(Order)
class OrderAdmin(RecordAdmin):
    change_form_template = "admin/bookings/order/change_form.html"
    list_display = ["reference", "person", "contents", "made"]
    list_filter = [ShowFilter]
    fields = ["name", "email", "made"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_view(request, Booking)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Order]:
        orders = super().get_queryset(request).annotate(zone=zone_of(order=OuterRef("id")))
        return orders.prefetch_related(
            "bookings__show__production", "bookings__show__venue", "items__gift_entry__card"
        )

    def of_bookings(self, bookings: QuerySet[Booking]) -> Q:
        return Q(id__in=bookings.values("order"))

    def matching(self, term: str) -> Q:
        return super().matching(term) | Q(reference=plain_code(term))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        order = context["original"]
        valid = Count("tickets", filter=Q(tickets__status=Ticket.Status.VALID))
        bookings = order.bookings.select_related("show__production", "show__venue").annotate(valid=valid)
        details = {"bookings": bookings.order_by("id"), "items": order.items.all(), "whole_order": True}
        details |= money_of(request, order, order.zone) | history_of(
            request, order.bookings.all(), order.zone
        )
        return super().render_change_form(request, context | details, *args, **kwargs)

    @admin.display(description="Buyer", ordering="name")
    def person(self, order: Order) -> str:
        return format_html('{} <span class="hint">{}</span>', order.name or "–", order.email)

    def contents(self, order: Order) -> str:
        bookings = sorted(order.bookings.all(), key=lambda each: each.id)
        rows = [(each.show, booking_badge(each)) for each in bookings]
        return format_html_join("", "<div>{} {}</div>", [*rows, *((item, "") for item in order.items.all())])

    @admin.display(ordering="id")
    def made(self, order: Any) -> str:
        return local_time(order.created_at, order.zone)


def booking_badge(booking: Booking) -> str:
    return badge(booking.state, booking.state.capitalize())


def refund_badge(refund: Refund) -> str:
    if refund.status in Refund.UNFINISHED and way_of(refund) == Way.AFTER_DISPUTE:
        return badge("waiting", "Waits for a dispute")
    return badge(refund.status, refund.get_status_display())


@dataclass
class MethodRow:
    label: str
    currency: str
    paid_minor: int = 0
    gone_back_minor: int = 0
    owed_minor: int = 0

    @property
    def kept_minor(self) -> int:
        return self.paid_minor - self.gone_back_minor - self.owed_minor


def money_of(request: HttpRequest, order: Order, zone: str | None) -> dict[str, Any]:
    """The order's money, for its own page and for that of each of its bookings."""
    if not may_view(request, Payment):
        return {}
    entries = LedgerEntry.objects.filter(payment__order=order)
    ledger = list(entries.select_related("payment", "refund", "booking", "item__gift_entry__card"))
    payments = order.payments.select_related("staff", "gift_card")
    refunds = Refund.objects.filter(payment__order=order).select_related("payment__gift_card", "staff")
    shown = list(refunds) if may_view(request, Refund) else []
    return {
        "order": order,
        "methods": _by_method(ledger),
        "still_to_go_back": for_staff(shares_of(each for each in shown if each.status in Refund.UNFINISHED)),
        "payments": [(each, local_time(each.created_at, zone)) for each in payments],
        "refunds": [
            (each, refund_badge(each), local_time(each.created_at, zone), _bookings_of(each, ledger))
            for each in shown
        ],
        "ledger": [(each, local_time(each.at, zone)) for each in ledger],
    }


def _bookings_of(refund: Refund, ledger: list[LedgerEntry]) -> str:
    return ", ".join(
        {str(each.booking): 0 for each in ledger if each.refund_id == refund.id and each.booking}
    )


def _by_method(ledger: list[LedgerEntry]) -> list[MethodRow]:
    rows: dict[tuple[str, str], MethodRow] = {}
    for entry in ledger:
        source, currency = entry.refund or entry.payment, entry.payment.currency
        row = rows.setdefault((source.method, currency), MethodRow(source.get_method_display(), currency))
        if not entry.refund:
            row.paid_minor += entry.amount_minor
        elif entry.refund.status in Refund.UNFINISHED:
            row.owed_minor -= entry.amount_minor
        else:
            row.gone_back_minor -= entry.amount_minor
    methods = list(rows.values())
    if len(methods) > 1 and len({row.currency for row in methods}) == 1:
        sums = map(
            sum, zip(*((row.paid_minor, row.gone_back_minor, row.owed_minor) for row in methods), strict=True)
        )
        methods.append(MethodRow("Total", methods[0].currency, *sums))
    return methods


def history_of(request: HttpRequest, bookings: QuerySet[Booking], zone: str | None) -> dict[str, Any]:
    events = BookingEvent.objects.filter(booking__in=bookings).select_related("staff", "booking")
    mails = Mail.objects.filter(booking__in=bookings) if may_view(request, Mail) else []
    return {
        "zone": zone or "UTC",
        "events": [(each, local_time(each.at, zone)) for each in events],
        "mails": [(each, local_time(each.sent_at, zone)) for each in mails],
    }
