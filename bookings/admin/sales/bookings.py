"""Bookings: the list, and one page with all that is known about each."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ORDER_VAR
from django.db.models import Case, Q, QuerySet, When
from django.http import HttpRequest
from django.urls import URLPattern
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from bookings.admin.pages import badge, link, may_view, new_nonce, url_of
from bookings.admin.sales.orders import booking_badge, history_of, money_of
from bookings.admin.sales.records import RecordAdmin, ShowFilter, local_time
from bookings.admin.sales.refunds import urls
from bookings.customers import answers, records
from bookings.invoices import groups
from bookings.models import Booking, Customer
from bookings.orders import ledger, resales, trade_ins
from bookings.tickets.near_names import near_bookings
from venues.money import format_money


@admin.register(Booking)
class BookingAdmin(RecordAdmin):
    change_form_template = "admin/bookings/booking/change_form.html"
    list_display = ["reference", "state", "person", "show_and_date", "total", "made"]
    list_filter = ["status", "channel", ShowFilter]
    fields = ["state", "for_show", "name", "email", "total", "channel", "made"]

    def get_urls(self) -> list[URLPattern]:
        return [*urls(), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Booking]:
        return super().get_queryset(request).select_related("show__venue", "show__production")

    def of_bookings(self, bookings: QuerySet[Booking]) -> Q:
        return Q(id__in=bookings.values("id"))

    def of_show(self, show_id: int) -> Q:
        return Q(show_id=show_id)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        """Near matches follow the others, the nearest first."""
        if not (term := search_term.strip()):
            return queryset, False
        matching = queryset.filter(self.matching(term))
        others = queryset.exclude(id__in=matching.values("id"))
        near = near_bookings(term, others, every_word=matching.exists())
        if not near:
            return matching, False
        # A union, because an OR would use no index.
        ids = matching.order_by().values("id").union(Booking.objects.filter(id__in=near).values("id"))
        rank = Case(*(When(id=each, then=index) for index, each in enumerate(near, 1)), default=0)
        found = queryset.filter(id__in=ids).annotate(near_rank=rank)
        return found if ORDER_VAR in request.GET else found.order_by("near_rank", "-id"), False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        optional = {
            "in_order": obj.order_id,
            "customer": may_view(request, Customer) and _customer_of(obj),
            "made_by": obj.staff_id or obj.api_key_id,
            "code_used": obj.code_id,
            "in_exchange_for": obj.replaces_id,
            "exchanged_for": _replacements(obj).exists(),
            "confirmed": obj.confirmed_at,
            "hold_ends": not obj.confirmed_at,
        }
        return [*self.fields, *(name for name, applies in optional.items() if applies)]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        return super().render_change_form(
            request, context | _details(request, context["original"]), *args, **kwargs
        )

    @admin.display(description="Buyer", ordering="name")
    def person(self, booking: Booking) -> str:
        near = badge("near", "Near match") if getattr(booking, "near_rank", 0) else ""
        return format_html('{} {}<span class="hint">{}</span>', booking.name or "–", near, booking.email)

    @admin.display(description="Show", ordering="show__starts_at")
    def show_and_date(self, booking: Booking) -> str:
        return format_html('{} <span class="hint">{}</span>', booking.show.production, booking.show.when)

    @admin.display(description="Show")
    def for_show(self, booking: Booking) -> str:
        return link(url_of(booking.show), booking.show)

    @admin.display(ordering="total_minor")
    def total(self, booking: Booking) -> str:
        return "Comp" if booking.is_comp else format_money(booking.total_minor, booking.currency)

    @admin.display(description="Status", ordering="status")
    def state(self, booking: Booking) -> str:
        return booking_badge(booking)

    @admin.display(description="Order")
    def in_order(self, booking: Booking) -> str:
        return link(url_of(booking.order), booking.order) if booking.order else ""

    def customer(self, booking: Booking) -> str:
        return link(url_of(found), found) if (found := _customer_of(booking)) else ""

    def made_by(self, booking: Booking) -> str:
        return str(booking.api_key.account if booking.api_key else booking.staff)

    @admin.display(description="Code")
    def code_used(self, booking: Booking) -> str:
        return str(booking.code)

    def in_exchange_for(self, booking: Booking) -> str:
        return _links(Booking.objects.filter(id=booking.replaces_id or 0))

    def exchanged_for(self, booking: Booking) -> str:
        return _links(_replacements(booking))

    @admin.display(ordering="id")
    def made(self, booking: Booking) -> str:
        return local_time(booking.created_at, booking.show.venue.timezone)

    def confirmed(self, booking: Booking) -> str:
        return local_time(booking.confirmed_at, booking.show.venue.timezone)

    def hold_ends(self, booking: Booking) -> str:
        return local_time(booking.expires_at, booking.show.venue.timezone)


def _customer_of(booking: Booking) -> Customer | None:
    if booking.email:
        return records.of_address(booking.email)
    return booking.order.customer if booking.order else None


def _replacements(booking: Booking) -> QuerySet[Booking]:
    # Naming the order lets its index serve.
    found = booking.replacements.filter(order=booking.order_id or 0)
    return found.exclude(status__in=[Booking.Status.EXPIRED, Booking.Status.RELEASED]).order_by("id")


def _links(bookings: QuerySet[Booking]) -> str:
    shown = bookings.select_related("show__production", "show__venue")
    rows = ((link(url_of(each), each), each.show, each.state) for each in shown)
    return format_html_join("", "<div>{} · {} ({})</div>", rows)


def _details(request: HttpRequest, booking: Booking) -> dict[str, Any]:
    zone = booking.show.venue.timezone
    extras = list(booking.extra_lines.select_related("variant__extra"))
    return {
        "lines": booking.lines.select_related("seat__section", "zone", "ticket_type").prefetch_related(
            "tickets"
        ),
        "resales": resales.standing([booking]),
        "refundable": bool(ledger.balance_of(booking)),
        "extras": extras,
        "has_extras_to_refund": any(not extra.refunded for extra in extras),
        "is_live_hold": (is_live := booking.is_live(timezone.now())),
        "has_lapsed": is_live and trade_ins.has_lapsed(booking),
        "nonce": new_nonce(),
        "by_count": (is_live or booking.status == Booking.Status.CONFIRMED) and not groups.why_not(booking),
        "has_questions": answers.still_open([booking], by_staff=True),
        "answers": booking.answers.select_related("question", "line__zone", "line__seat__section"),
        **(money_of(request, booking.order, zone) if booking.order else {}),
        **history_of(request, Booking.objects.filter(id=booking.id), zone),
    }
