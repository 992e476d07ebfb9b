from bookings.models.accounts import Account, AccountCode
from bookings.models.addons import (
    Bucket,
    Code,
    Counter,
    Extra,
    ExtraLine,
    GiftCard,
    GiftEntry,
    GiftUse,
    Promotion,
    StockUse,
    Variant,
)
from bookings.models.answers import FormAnswer
from bookings.models.api import ApiAnswer, ApiKey
from bookings.models.bookings import Booking, BookingEvent, Line
from bookings.models.customers import Consent, Customer, Membership
from bookings.models.door import DoorPhone, Remedy, Scan, Volunteer
from bookings.models.imports import ImportedTicket, Upload
from bookings.models.invoices import Billing, Invoice
from bookings.models.mail import Announcement, Mail, ShowChange
from bookings.models.money import LedgerEntry, Payment, PaymentPart, ProviderEvent, ProviderFeed, Refund
from bookings.models.onsale import Admission, PlaceRequest, Queue, QueueCounter, RateBucket
from bookings.models.orders import Item, Order
from bookings.models.places import Place, PlannedBlock, Ticket
from bookings.models.privacy import DataRequest, ErasedShow, PendingErasure
from bookings.models.questions import Answer, Question
from bookings.models.resales import Resale
from bookings.models.sandbox import SandboxRefund, SandboxSession
from bookings.models.seasons import LostCode, Renewal, SeasonTicket, Subscription
from bookings.models.tiers import Tier
from bookings.models.upkeep import AuditRun, Heartbeat
from bookings.models.waitlist import WaitlistEntry
from bookings.models.webhooks import Delivery, Receiver, SellOut

__all__ = [
    "Account",
    "AccountCode",
    "Admission",
    "Announcement",
    "Answer",
    "ApiAnswer",
    "ApiKey",
    "AuditRun",
    "Billing",
    "Booking",
    "BookingEvent",
    "Bucket",
    "Code",
    "Consent",
    "Counter",
    "Customer",
    "DataRequest",
    "Delivery",
    "DoorPhone",
    "ErasedShow",
    "Extra",
    "ExtraLine",
    "FormAnswer",
    "GiftCard",
    "GiftEntry",
    "GiftUse",
    "Heartbeat",
    "ImportedTicket",
    "Invoice",
    "Item",
    "LedgerEntry",
    "Line",
    "LostCode",
    "Mail",
    "Membership",
    "Order",
    "Payment",
    "PaymentPart",
    "PendingErasure",
    "Place",
    "PlaceRequest",
    "PlannedBlock",
    "Promotion",
    "ProviderEvent",
    "ProviderFeed",
    "Question",
    "Queue",
    "QueueCounter",
    "RateBucket",
    "Receiver",
    "Refund",
    "Remedy",
    "Renewal",
    "Resale",
    "SandboxRefund",
    "SandboxSession",
    "Scan",
    "SeasonTicket",
    "SellOut",
    "ShowChange",
    "StockUse",
    "Subscription",
    "Ticket",
    "Tier",
    "Upload",
    "Variant",
    "Volunteer",
    "WaitlistEntry",
]
