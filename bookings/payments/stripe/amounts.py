"""Converts between the minor unit of `venues.money` and Stripe's. They differ for HUF, ISK and others."""

from decimal import Decimal
from math import ceil

from bookings.payments.provider import ProviderRefused
from venues.money import decimal_places, format_money

# Stripe counts every other currency in hundredths, ISK and UGX included.
_PLACES = {
    **dict.fromkeys(("BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA"), 0),
    **dict.fromkeys(("PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"), 0),
    **dict.fromkeys(("BHD", "JOD", "KWD", "OMR", "TND"), 3),
}
# Stripe's published minimums. One that depends on an exchange rate is left for Stripe to refuse.
_MINIMUMS = {
    **dict.fromkeys(("ARS", "AUD", "BRL", "CAD", "CHF", "COP", "EUR", "IDR", "ILS"), "0.50"),
    **dict.fromkeys(("INR", "NZD", "PHP", "RUB", "SGD", "USD", "ZAR"), "0.50"),
    **dict.fromkeys(("AED", "MYR", "PLN", "RON"), "2"),
    **{"CZK": "15", "DKK": "2.50", "GBP": "0.30", "HKD": "4", "HUF": "175", "JPY": "50", "KRW": "50"},
    **{"MXN": "10", "NOK": "3", "SEK": "3", "THB": "10"},
}


def step_minor(currency: str) -> int:
    """Stripe moves nothing finer than a hundredth, even where it counts in thousandths."""
    return 10 ** max(0, decimal_places(currency) - min(_places(currency), 2))


def minimum_minor(currency: str) -> int:
    published = Decimal(_MINIMUMS.get(currency, 0)).scaleb(decimal_places(currency))
    return max(ceil(published), step_minor(currency))


def to_stripe(amount_minor: int, currency: str) -> int:
    if amount_minor % (step := step_minor(currency)):
        raise ProviderRefused(f"Stripe moves only multiples of {format_money(step, currency)}.")
    return amount_minor * 10 ** _places(currency) // 10 ** decimal_places(currency)


def from_stripe(amount: int, currency: str) -> int:
    """Rounds down: a refund typed in at Stripe can have a fraction of a forint, which we cannot record."""
    return amount * 10 ** decimal_places(currency) // 10 ** _places(currency)


def _places(currency: str) -> int:
    return _PLACES.get(currency, 2)
