"""Tells test money from real money, on a site that was tried out before it went live."""

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from bookings.models import Booking, BookingEvent, GiftCard, GiftEntry, Payment

Mode = Payment.Mode

# The entry in a booking's history by which staff let its tickets stand.
KEPT = "test_tickets_kept"


def mode_of(provider: str) -> str:
    """The money that the provider moves with today's key. Empty if that is not known."""
    if provider == "sandbox":
        return Mode.TEST
    if provider != "stripe" or not settings.STRIPE_SECRET_KEY:
        return ""
    return Mode.TEST if settings.STRIPE_SECRET_KEY.startswith(("sk_test_", "rk_test_")) else Mode.LIVE


def is_live() -> bool:
    return mode_of(settings.PAYMENT_PROVIDER) == Mode.LIVE


def has_test_key() -> bool:
    return settings.PAYMENT_PROVIDER == "stripe" and mode_of("stripe") == Mode.TEST


def is_left_from_testing(payment: Payment) -> bool:
    """Whether it was test money at a provider whose key is live, and so knows nothing of it."""
    return payment.mode == Mode.TEST and mode_of(payment.provider) == Mode.LIVE


def needs_live_key(payment: Payment) -> bool:
    """Whether it is real money, which the test key that is set cannot see."""
    return payment.mode == Mode.LIVE and mode_of(payment.provider) == Mode.TEST


def unpaid_bookings() -> QuerySet[Booking]:
    """On a live site, the bookings made with test money that staff have neither cancelled nor kept."""
    if not is_live():
        return Booking.objects.none()
    test_money = Payment.objects.filter(mode=Mode.TEST, applied=True, order=OuterRef("order"))
    return Booking.objects.filter(
        Exists(test_money),
        ~Exists(BookingEvent.objects.filter(booking=OuterRef("id"), kind=KEPT)),
        status=Booking.Status.CONFIRMED,
    )


def is_unpaid(booking_id: int) -> bool:
    return is_live() and unpaid_bookings().filter(id=booking_id).exists()


def is_test_card(card: GiftCard) -> bool:
    """On a live site, whether it was bought with test money, or is credit for some."""
    bought = Q(item__entries__payment__mode=Mode.TEST)
    earned = Q(kind=GiftEntry.Kind.RESALE, booking__entries__payment__mode=Mode.TEST)
    return is_live() and card.entries.filter(bought | earned).exists()
