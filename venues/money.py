"""Amounts are integers in the currency's minor unit. This module converts, formats and taxes them."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

from babel import Locale, numbers
from django.core.exceptions import ValidationError
from django.utils.translation import get_language, gettext, to_locale

from venues.regions import without_region

# Far above any ticket, and a full booking at this price still fits a 64-bit column.
MAX_AMOUNT_MINOR = 10**11

# Stored amounts mean what this table says, so no entry may ever change or be added without a migration.
# It is what Babel 2.19 gives, whose own table changes between releases. Every other currency has two.
_CURRENCIES_BY_PLACES = {
    0: (
        "ADP AFN ALL BIF BYR CLP COP DJF ESP GNF HUF IDR IQD IRR ISK ITL JPY KMF KPW KRW LAK LBP LUF "
        "MGA MGF MMK MRO PYG RWF SLL SOS STD SYP TMM TRL UGX UYI VND VUV XAF XOF XPF YER ZMK ZWD"
    ),
    3: "BHD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_PLACES = {code: places for places, codes in _CURRENCIES_BY_PLACES.items() for code in codes.split()}


def validate_currency(code: str) -> None:
    if not numbers.is_currency(code):
        raise ValidationError("“%(code)s” is not a currency code such as EUR or USD.", params={"code": code})


def decimal_places(currency: str) -> int:
    return _PLACES.get(currency, 2)


def to_minor(amount: Decimal, currency: str) -> int:
    """Convert exactly, or raise ValidationError: a price is never rounded silently."""
    places = decimal_places(currency)
    if not amount.is_finite() or not 0 <= amount <= to_major(MAX_AMOUNT_MINOR, currency):
        raise ValidationError(f"Give an amount from 0 to {format_money(MAX_AMOUNT_MINOR, currency)}.")
    if amount != round(amount, places):
        raise ValidationError(f"{currency} has {places} decimal places, so {amount} cannot be charged.")
    return int(amount.scaleb(places))


def to_major(amount_minor: int, currency: str) -> Decimal:
    return Decimal(amount_minor).scaleb(-decimal_places(currency))


def format_money(amount_minor: int, currency: str, *, language: str = "") -> str:
    """In the active language, unless one is given."""
    return _format(amount_minor, currency, language or get_language() or "en")


@lru_cache(maxsize=4096)
def _format(amount_minor: int, currency: str, language: str) -> str:
    locale = Locale.parse(to_locale(without_region(language)))
    pattern = locale.currency_formats["standard"].pattern.replace("0.00", f"{0:.{decimal_places(currency)}f}")
    amount = to_major(amount_minor, currency)
    return numbers.format_currency(amount, currency, pattern, locale, currency_digits=False)


def format_rate(percent: Decimal) -> str:
    locale = to_locale(without_region(get_language() or "en"))
    return numbers.format_decimal(percent, locale=locale, decimal_quantization=False)


def included_tax_minor(price_minor: int, rate_percent: Decimal) -> int:
    """The one rounding rule: tax is worked out per ticket, half up, and totals add those figures."""
    tax = price_minor * rate_percent / (100 + rate_percent)
    return int(tax.quantize(Decimal(1), ROUND_HALF_UP))


def format_price(amount_minor: int, currency: str) -> str:
    return format_money(amount_minor, currency) if amount_minor else gettext("Free")


def percent_of(amount_minor: int, percent: Decimal | int) -> int:
    """Rounded half up, as tax is."""
    return int((amount_minor * Decimal(percent) / 100).quantize(Decimal(1), ROUND_HALF_UP))


def split_minor(amount_minor: int, weights: Sequence[int]) -> list[int]:
    """Shares that add up exactly. What rounding leaves goes to the largest remainders, earliest first."""
    weights = weights if any(weights) else [1] * len(weights)
    whole = sum(weights)
    shares = [amount_minor * weight // whole for weight in weights]
    by_remainder = sorted(range(len(weights)), key=lambda index: -(amount_minor * weights[index] % whole))
    for index in by_remainder[: amount_minor - sum(shares)]:
        shares[index] += 1
    return shares
