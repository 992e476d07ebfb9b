"""Finds a provider by name. A payment stays with the provider that took it."""

from bookings.models import Payment
from bookings.payments.provider import Provider
from bookings.payments.sandbox import Sandbox


def get_provider(name: str) -> Provider:
    if name not in Payment.PROVIDERS:
        raise LookupError(f"There is no payment provider called {name!r}.")
    if name == "sandbox":
        return Sandbox()
    # Imported here, so that a site without Stripe never loads its SDK.
    from bookings.payments.stripe.gateway import Stripe

    return Stripe()
