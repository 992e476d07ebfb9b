"""Payments, refunds and mail. Keys and pay-page addresses are secrets, and are never shown."""

from django.contrib import admin
from django.db.models import Q

from bookings.admin.pages import link, url_of
from bookings.admin.sales.records import RecordAdmin, ShowFilter, local_time
from bookings.models import Mail, Payment, Refund
from venues.money import format_money


@admin.register(Payment)
class PaymentAdmin(RecordAdmin):
    booking_path = "booking__"
    list_display = ["__str__", "for_booking", "state", "asked", "received", "refunded", "provider", "started"]
    list_filter = ["status", "method", "mode", "review", ShowFilter]
    fields = [
        *("for_booking", "state", "asked", "received", "refunded", "applied", "method", "provider", "email"),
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

    def matching(self, term: str) -> Q:
        return super().matching(term) | Q(email__iexact=term)

    @admin.display(description="Booking")
    def for_booking(self, payment: Payment) -> str:
        return link(url_of(payment.booking), payment.booking)

    def asked(self, payment: Payment) -> str:
        return format_money(payment.asked_minor, payment.currency)

    def received(self, payment: Payment) -> str:
        return format_money(payment.amount_minor, payment.currency)

    def refunded(self, payment: Payment) -> str:
        return format_money(payment.refunded_minor, payment.currency)

    @admin.display(ordering="id")
    def started(self, payment: Payment) -> str:
        return local_time(payment.created_at, payment.booking)

    def paid(self, payment: Payment) -> str:
        return local_time(payment.paid_at, payment.booking)


@admin.register(Refund)
class RefundAdmin(RecordAdmin):
    booking_path = "payment__booking__"
    list_display = ["__str__", "for_booking", "state", "amount", "why", "made"]
    list_filter = ["status", ShowFilter]
    fields = [
        "for_booking",
        "payment",
        "state",
        "amount",
        "why",
        "made",
        "staff",
        "provider_ref",
        "obstacle",
        "last_error",
    ]

    @admin.display(description="Booking")
    def for_booking(self, refund: Refund) -> str:
        return link(url_of(refund.payment.booking), refund.payment.booking)

    def amount(self, refund: Refund) -> str:
        return format_money(refund.amount_minor, refund.payment.currency)

    @admin.display(description="Reason given to the buyer", ordering="reason")
    def why(self, refund: Refund) -> str:
        return refund.get_reason_display()

    @admin.display(ordering="id")
    def made(self, refund: Refund) -> str:
        return local_time(refund.created_at, refund.payment.booking)


@admin.register(Mail)
class MailAdmin(RecordAdmin):
    booking_path = "booking__"
    list_display = ["kind", "to", "for_booking", "state", "queued", "sent"]
    list_filter = ["status", "kind", ShowFilter]
    fields = ["kind", "to", "for_booking", "state", "queued", "sent", "failures", "last_error"]

    def matching(self, term: str) -> Q:
        return super().matching(term) | Q(to__icontains=term)

    @admin.display(description="Booking")
    def for_booking(self, mail: Mail) -> str:
        return link(url_of(mail.booking), mail.booking) if mail.booking else "–"

    @admin.display(ordering="id")
    def queued(self, mail: Mail) -> str:
        return local_time(mail.created_at, mail.booking)

    def sent(self, mail: Mail) -> str:
        return local_time(mail.sent_at, mail.booking)
