"""The staff side. Importing a module registers its pages."""

from bookings.admin import (
    bookings,
    extras,
    gift_cards,
    ledgers,
    organiser,
    productions,
    promotions,
    shows,
    site,
    staff,
    venues,
    waitlist,
)

__all__ = [
    "bookings",
    "extras",
    "gift_cards",
    "ledgers",
    "organiser",
    "productions",
    "promotions",
    "shows",
    "site",
    "staff",
    "venues",
    "waitlist",
]
