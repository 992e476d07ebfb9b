"""Bookings: the list, and one page with all that is known about each."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern
from django.utils.html import format_html

from bookings.admin import refunding
from bookings.admin.pages import link, may_view, url_of
from bookings.admin.records import RecordAdmin, ShowFilter, local_time
from bookings.checkout.refunding import refundable_minor
from bookings.models import Booking, Mail, Payment, Refund
from venues.money import format_money


@admin.register(Booking)
class BookingAdmin(RecordAdmin):
    change_form_template = "admin/bookings/booking/change_form.html"
    list_display = ["reference", "state", "person", "show_and_date", "total", "made"]
    list_filter = ["status", "channel", ShowFilter]
    fields = ["state", "for_show", "name", "email", "total", "channel", "made"]

    def get_urls(self) -> list[URLPattern]:
        return [*refunding.urls(), *super().get_urls()]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*self.fields, "confirmed" if obj.confirmed_at else "hold_ends"]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        return super().render_change_form(
            request, context | _details(request, context["original"]), *args, **kwargs
        )

    @admin.display(description="Buyer", ordering="name")
    def person(self, booking: Booking) -> str:
        return format_html('{} <span class="hint">{}</span>', booking.name or "–", booking.email)

    @admin.display(description="Show", ordering="show__starts_at")
    def show_and_date(self, booking: Booking) -> str:
        return format_html('{} <span class="hint">{}</span>', booking.show.production, booking.show.when)

    @admin.display(description="Show")
    def for_show(self, booking: Booking) -> str:
        return link(url_of(booking.show), booking.show)

    @admin.display(ordering="total_minor")
    def total(self, booking: Booking) -> str:
        return format_money(booking.total_minor, booking.currency)

    @admin.display(ordering="id")
    def made(self, booking: Booking) -> str:
        return local_time(booking.created_at, booking)

    def confirmed(self, booking: Booking) -> str:
        return local_time(booking.confirmed_at, booking)

    def hold_ends(self, booking: Booking) -> str:
        return local_time(booking.expires_at, booking)


def _details(request: HttpRequest, booking: Booking) -> dict[str, Any]:
    """The page's tables. Each row is a record, followed by its amounts and times as text."""

    def money(amount_minor: int) -> str:
        return format_money(amount_minor, booking.currency)

    lines = booking.lines.select_related("seat__section", "zone", "ticket_type").prefetch_related("tickets")
    payments = list(booking.payments.all())
    refunds = Refund.objects.filter(payment__booking=booking).select_related("payment")
    details = {
        "lines": [
            (line, money(line.price_minor), money(line.fee_minor), money(line.tax_minor)) for line in lines
        ],
        "events": [
            (event, local_time(event.at, booking)) for event in booking.events.select_related("staff")
        ],
        "refundable": refundable_minor(payments),
    }
    if may_view(request, Payment):
        details["payments"] = [
            (
                each,
                format_money(each.amount_minor or each.asked_minor, each.currency),
                local_time(each.created_at, booking),
            )
            for each in payments
        ]
    if may_view(request, Refund):
        details["refunds"] = [
            (
                each,
                format_money(each.amount_minor, each.payment.currency),
                local_time(each.created_at, booking),
            )
            for each in refunds
        ]
    if may_view(request, Mail):
        details["mails"] = [(each, local_time(each.sent_at, booking)) for each in booking.mails.all()]
    return details
