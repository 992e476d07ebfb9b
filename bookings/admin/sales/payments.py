"""Payments, refunds and mail. Keys and pay-page addresses are secrets, and are never shown."""

from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet
from django.http import HttpRequest

from bookings.admin.pages import link, url_of
from bookings.admin.sales.orders import refund_badge
from bookings.admin.sales.records import RecordAdmin, ShowFilter, local_time, zone_of
from bookings.models import Booking, LedgerEntry, Mail, Payment, Refund
from venues.money import format_money


@admin.register(Payment)
class PaymentAdmin(RecordAdmin):
    list_display = ["__str__", "for_order", "state", "asked", "received", "refunded", "method", "started"]
    list_filter = ["status", "method", "mode", "review", ShowFilter]
    fields = [
        *("for_order", "state", "asked", "received", "refunded", "applied", "method", "provider", "email"),
        *(
            "mode",
            "session_ref",
            "charge_ref",
            "dispute_status",
            "review",
            "started",
            "paid",
            "failures",
            "last_error",
        ),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Payment]:
        payments = super().get_queryset(request).select_related("order")
        return payments.annotate(zone=zone_of(order=OuterRef("order")))

    def of_bookings(self, bookings: QuerySet[Booking]) -> Q:
        return Q(order__in=bookings.values("order"))

    def matching(self, term: str) -> Q:
        return super().matching(term) | Q(email__iexact=term)

    @admin.display(description="Order")
    def for_order(self, payment: Payment) -> str:
        return link(url_of(payment.order), payment.order)

    def asked(self, payment: Payment) -> str:
        return format_money(payment.asked_minor, payment.currency)

    def received(self, payment: Payment) -> str:
        return format_money(payment.amount_minor, payment.currency)

    def refunded(self, payment: Payment) -> str:
        return format_money(payment.refunded_minor, payment.currency)

    @admin.display(ordering="id")
    def started(self, payment: Any) -> str:
        return local_time(payment.created_at, payment.zone)

    def paid(self, payment: Any) -> str:
        return local_time(payment.paid_at, payment.zone)


@admin.register(Refund)
class RefundAdmin(RecordAdmin):
    list_display = ["__str__", "for_order", "state", "amount", "method", "why", "made"]
    list_filter = ["status", ShowFilter]
    fields = [
        "for_order",
        "payment",
        "method",
        "state",
        "amount",
        "why",
        "made",
        "staff",
        "provider_ref",
        "obstacle",
        "last_error",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Refund]:
        refunds = super().get_queryset(request).select_related("payment__order")
        return refunds.annotate(zone=zone_of(order=OuterRef("payment__order")))

    def of_bookings(self, bookings: QuerySet[Booking]) -> Q:
        return Q(id__in=LedgerEntry.objects.filter(booking__in=bookings.values("id")).values("refund"))

    @admin.display(description="Order")
    def for_order(self, refund: Refund) -> str:
        return link(url_of(refund.payment.order), refund.payment.order)

    @admin.display(description="Status", ordering="status")
    def state(self, refund: Refund) -> str:
        return refund_badge(refund)

    def amount(self, refund: Refund) -> str:
        return format_money(refund.amount_minor, refund.payment.currency)

    @admin.display(description="Reason given to the buyer", ordering="reason")
    def why(self, refund: Refund) -> str:
        return refund.get_reason_display()

    @admin.display(ordering="id")
    def made(self, refund: Any) -> str:
        return local_time(refund.created_at, refund.zone)


@admin.register(Mail)
class MailAdmin(RecordAdmin):
    list_display = ["kind", "to", "for_booking", "state", "queued", "sent"]
    list_filter = ["status", "kind", ShowFilter]
    fields = ["kind", "to", "for_booking", "state", "queued", "sent", "failures", "last_error"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Mail]:
        mails = super().get_queryset(request).select_related("booking")
        return mails.annotate(zone=zone_of(id=OuterRef("booking")))

    def matching(self, term: str) -> Q:
        return super().matching(term) | Q(to__icontains=term)

    @admin.display(description="Booking")
    def for_booking(self, mail: Mail) -> str:
        return link(url_of(mail.booking), mail.booking) if mail.booking else "–"

    @admin.display(ordering="id")
    def queued(self, mail: Any) -> str:
        return local_time(mail.created_at, mail.zone)

    def sent(self, mail: Any) -> str:
        return local_time(mail.sent_at, mail.zone)
