"""The staff side. Importing a module registers its pages."""

from bookings.admin import site
from bookings.admin.programme import productions, shows, venues
from bookings.admin.sales import bookings, extras, gift_cards, payments, promotions, waitlist
from bookings.admin.setup import organiser, staff

__all__ = [
    "bookings",
    "extras",
    "gift_cards",
    "organiser",
    "payments",
    "productions",
    "promotions",
    "shows",
    "site",
    "staff",
    "venues",
    "waitlist",
]
