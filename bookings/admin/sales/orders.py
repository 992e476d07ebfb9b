"""Orders: the list, and one page for each with its bookings, its money by method and its history."""

from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.db.models import Count, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.urls import URLPattern
from django.utils.html import format_html, format_html_join

from bookings.admin.edit_pages import as_id
from bookings.admin.pages import badge, may_view, staff_path
from bookings.admin.sales.funds import refund_item
from bookings.admin.sales.records import RecordAdmin, ShowFilter, local_time, zone_of
from bookings.models import (
    Booking,
    BookingEvent,
    Invoice,
    Item,
    LedgerEntry,
    Mail,
    Order,
    Payment,
    Refund,
    Subscription,
    Ticket,
)
from bookings.models.base import plain_code
from bookings.orders import baskets, items
from bookings.orders.box_office import KEPT_BY_STAFF
from bookings.orders.refund_plans import Way, for_staff, shares_of, way_of
from bookings.roles import MAY_REFUND, MAY_SELL
from venues.models import Fund


class FundFilter(admin.SimpleListFilter):
    title, parameter_name = "donation", "fund"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(str(fund.id), fund.name) for fund in Fund.objects.all()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        given = Item.objects.filter(fund=as_id(self.value()) or 0).exclude(paid_at=None)
        return queryset.filter(id__in=given.values("order")) if self.value() else queryset


@admin.register(Order)
class OrderAdmin(RecordAdmin):
    change_form_template = "admin/bookings/order/change_form.html"
    list_display = ["reference", "person", "contents", "made"]
    list_filter = [ShowFilter, FundFilter]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["name", "email", "made", *(["old_reference"] if obj and obj.old_reference else [])]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_view(request, Booking)

    def get_urls(self) -> list[URLPattern]:
        refund = staff_path(
            "items/<int:item_id>/refund/", refund_item, name="refund_item", needs=[MAY_REFUND], sees=Booking
        )
        return [refund, *super().get_urls()]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup == FundFilter.parameter_name or super().lookup_allowed(lookup, value, request)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Order]:
        orders = super().get_queryset(request).annotate(zone=zone_of(order=OuterRef("id")))
        return orders.prefetch_related(
            "bookings__show__production",
            "bookings__show__venue",
            "items__gift_entry__card",
            "items__fund",
            "items__plan",
            "bookings__series__production",
        )

    def of_bookings(self, bookings: QuerySet[Booking]) -> Q:
        return Q(id__in=bookings.values("order"))

    def matching(self, term: str) -> Q:
        of_items = Item.objects.filter(
            Q(name__icontains=term) | Q(email__icontains=term) | Q(gift_entry__card__code=plain_code(term))
        )
        return super().matching(term) | Q(reference=plain_code(term)) | Q(id__in=of_items.values("order"))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        order = context["original"]
        valid = Count("tickets", filter=Q(tickets__status=Ticket.Status.VALID))
        bookings = order.bookings.select_related("show__production", "show__venue").annotate(valid=valid)
        details: dict[str, Any] = {"bookings": bookings.order_by("id"), "whole_order": True}
        details["items"] = [
            (each, each.paid_at and items.refundable_minor(each))
            for each in order.items.exclude(kind=Item.Kind.INVOICE)
        ]
        details["subscriptions"] = Subscription.objects.filter(
            id__in=bookings.exclude(confirmed_at=None).values("subscription")
        )
        details["can_print"] = request.user.has_perm(MAY_SELL) and _has_several(order)
        details["is_for_the_till"] = any(
            each.channel in KEPT_BY_STAFF for each in baskets.of_order(order).bookings
        )
        details |= money_of(request, order, order.zone) | history_of(
            request, order.bookings.all(), order.zone, order
        )
        return super().render_change_form(request, context | details, *args, **kwargs)

    @admin.display(description="Buyer", ordering="name")
    def person(self, order: Order) -> str:
        return format_html('{} <span class="hint">{}</span>', order.name or "–", order.email)

    def contents(self, order: Order) -> str:
        bookings = sorted(order.bookings.all(), key=lambda each: each.id)
        # A series is one line, with the state of its last night.
        rows = {each.series if each.subscription_id else each: each for each in bookings}
        listed = [
            (each.series if each.subscription_id else each.show, booking_badge(each))
            for each in rows.values()
        ]
        paid = [(item, "") for item in order.items.all() if item.paid_at and item.kind != Item.Kind.INVOICE]
        return format_html_join("", "<div>{} {}</div>", [*listed, *paid])

    @admin.display(ordering="id")
    def made(self, order: Any) -> str:
        return local_time(order.created_at, order.zone)


def _has_several(order: Order) -> bool:
    """One booking is printed from its own page."""
    sold = order.bookings.filter(status=Booking.Status.CONFIRMED)
    return sold.count() > 1 or order.items.filter(Item.BOUGHT, nonce__gt="").exists()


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
        "invoices": Invoice.objects.filter(billing__order=order) if may_view(request, Invoice) else [],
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
        # A debt is no money. What pays it has rows of its own.
        if entry.payment.method == Payment.Method.INVOICE:
            continue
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


def history_of(
    request: HttpRequest, bookings: QuerySet[Booking], zone: str | None, order: Order | None = None
) -> dict[str, Any]:
    events = BookingEvent.objects.filter(booking__in=bookings).select_related("staff", "booking")
    mails = Mail.objects.none()
    if may_view(request, Mail):
        # With the ids spelt out, each side of the OR has its index.
        ids = list(bookings.values_list("id", flat=True))
        mails = Mail.objects.filter(Q(booking__in=ids) | Q(order=order.id if order else 0))
    return {
        "zone": zone or "UTC",
        "events": [(each, local_time(each.at, zone)) for each in events],
        "mails": [(each, local_time(each.sent_at, zone)) for each in mails],
    }
