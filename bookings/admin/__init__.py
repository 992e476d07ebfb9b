"""The staff side. Importing a module registers its pages."""

from bookings.admin import bookings, ledgers, productions, shows, site, venues

__all__ = ["bookings", "ledgers", "productions", "shows", "site", "venues"]
