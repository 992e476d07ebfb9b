from bookings.models.bookings import Booking, BookingEvent, Line
from bookings.models.mail import Mail
from bookings.models.money import Payment, ProviderEvent, ProviderFeed, Refund
from bookings.models.places import Place, Ticket
from bookings.models.sandbox import SandboxRefund, SandboxSession

__all__ = [
    "Booking",
    "BookingEvent",
    "Line",
    "Mail",
    "Payment",
    "Place",
    "ProviderEvent",
    "ProviderFeed",
    "Refund",
    "SandboxRefund",
    "SandboxSession",
    "Ticket",
]
