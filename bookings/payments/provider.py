"""What the site needs from a payment provider. Every method may call out: never use one in a transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from bookings.db.leases import LONGEST_RETRY, TryLater
from bookings.models import Payment, Refund
from bookings.orders.settlement import PaymentReport


class ProviderUnavailable(TryLater):
    """No usable answer. The provider may or may not have acted."""


class ProviderFailed(ProviderUnavailable):
    """The provider broke down on this request, and may give that answer to every repeat under its key."""

    longest_retry = LONGEST_RETRY


class ProviderRefused(Exception):
    """The provider understood and said no. It did not act, and asking again will not help."""


class ProviderLacks(ProviderRefused):
    """The provider knows no such payment: it was made on another account, or in another mode."""


class WrongKey(Exception):
    def __str__(self) -> str:
        return "It was paid with real money, and STRIPE_SECRET_KEY is a test key. Set the live key."


@dataclass(frozen=True)
class PayPage:
    session_ref: str
    url: str


@dataclass(frozen=True)
class RefundReport:
    ref: str
    charge_ref: str
    # Our `Refund.key`. Empty for a refund that someone made at the provider.
    key: str
    status: Refund.Status
    amount_minor: int
    failure: str = ""
    # See `Refund.obstacle`.
    obstacle: str = ""


@dataclass(frozen=True)
class DisputeReport:
    ref: str
    charge_ref: str
    # In Stripe's words: see `Payment.DISPUTE_OPEN`.
    status: str
    amount_minor: int


def dispute_status(disputes: Sequence[DisputeReport]) -> str:
    """A payment's, from its disputes, newest first. An open one counts most. Empty if there are none."""
    statuses = [each.status for each in disputes]
    return min(statuses, key=lambda status: status not in Payment.DISPUTE_OPEN, default="")


class Provider(Protocol):
    def minimum_minor(self, currency: str) -> int:
        """The smallest amount that can be charged. Makes no call."""

    def step_minor(self, currency: str) -> int:
        """Only multiples of this can be charged or refunded. Makes no call."""

    def start(self, payment: Payment) -> PayPage:
        """Open a pay page from `payment.request`. The same payment always gets the same page."""

    def look_up(self, payment: Payment) -> PaymentReport: ...

    def close(self, payment: Payment) -> PaymentReport:
        """Close the pay page if that is still possible, and say how the payment stands."""

    def refund(self, refund: Refund) -> RefundReport:
        """Send the money back. The same refund is made once."""

    def refunds_of(self, payment: Payment) -> list[RefundReport]: ...

    def disputes_of(self, payment: Payment) -> list[DisputeReport]: ...

    def payments_since(self, since: datetime) -> Iterator[tuple[str, PaymentReport]]:
        """This site's payments as the provider has them, each with its `Payment.key`."""

    def refunds_since(self, since: datetime) -> Iterator[RefundReport]: ...

    def disputes_since(self, since: datetime) -> Iterator[DisputeReport]: ...
