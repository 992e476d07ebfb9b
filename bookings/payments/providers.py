"""Finds a provider by name. A payment stays with the provider that took it."""

from bookings.payments.provider import Provider
from bookings.payments.sandbox import Sandbox


def get_provider(name: str) -> Provider:
    if name == "sandbox":
        return Sandbox()
    if name == "stripe":
        # Imported here, so that a site without Stripe never loads its SDK.
        from bookings.payments.stripe.gateway import Stripe

        return Stripe()
    raise LookupError(f"There is no payment provider called {name!r}.")
