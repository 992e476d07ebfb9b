from bookings.models.bookings import Booking, BookingEvent, Line
from bookings.models.mail import Mail
from bookings.models.money import Payment, ProviderEvent, ProviderFeed, Refund
from bookings.models.onsale import Admission, PlaceRequest, Queue, QueueCounter, RateBucket
from bookings.models.places import Place, Ticket
from bookings.models.sandbox import SandboxRefund, SandboxSession

__all__ = [
    "Admission",
    "Booking",
    "BookingEvent",
    "Line",
    "Mail",
    "Payment",
    "Place",
    "PlaceRequest",
    "ProviderEvent",
    "ProviderFeed",
    "Queue",
    "QueueCounter",
    "RateBucket",
    "Refund",
    "SandboxRefund",
    "SandboxSession",
    "Ticket",
]
