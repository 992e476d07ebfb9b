from decimal import Decimal

import pytest
from babel import numbers
from django.core.exceptions import ValidationError

from venues import money
from venues.money import decimal_places, format_money, format_rate, to_major, to_minor


@pytest.fixture
def another_babel(monkeypatch):
    """One that gives every currency one decimal place."""
    known = numbers.get_global

    def get_global(key):
        return {"DEFAULT": (1, 0, 1, 0)} if key == "currency_fractions" else known(key)

    monkeypatch.setattr(numbers, "get_global", get_global)
    assert numbers.get_currency_precision("HUF") == 1
    money._format.cache_clear()


@pytest.mark.parametrize(
    ("currency", "typed", "stored", "english", "german"),
    [
        ("HUF", "4500", 4500, "HUF4,500", "4.500\xa0HUF"),
        ("COP", "80000", 80000, "COP80,000", "80.000\xa0COP"),
        ("IDR", "150000", 150000, "IDR150,000", "150.000\xa0IDR"),
        ("RSD", "1200.50", 120050, "RSD1,200.50", "1.200,50\xa0RSD"),
        ("JPY", "3000", 3000, "¥3,000", "3.000\xa0¥"),
        ("KWD", "1.250", 1250, "KWD1.250", "1,250\xa0KWD"),
        ("EUR", "25.00", 2500, "€25.00", "25,00\xa0€"),
    ],
)
def test_stored_money_means_the_same_whatever_babel_says(
    another_babel, currency, typed, stored, english, german
):
    assert to_minor(Decimal(typed), currency) == stored
    assert str(to_major(stored, currency)) == typed
    assert [format_money(stored, currency, language=each) for each in ("en", "de")] == [english, german]


def test_a_fraction_of_a_forint_is_refused(another_babel):
    with pytest.raises(ValidationError, match="HUF has 0 decimal places"):
        to_minor(Decimal("4500.5"), "HUF")


def test_the_decimal_places_are_those_that_the_first_release_stored_its_amounts_in():
    whole = (
        "ADP AFN ALL BIF BYR CLP COP DJF ESP GNF HUF IDR IQD IRR ISK ITL JPY KMF KPW KRW LAK LBP LUF "
        "MGA MGF MMK MRO PYG RWF SLL SOS STD SYP TMM TRL UGX UYI VND VUV XAF XOF XPF YER ZMK ZWD"
    )
    unusual = {0: whole, 3: "BHD JOD KWD LYD OMR TND", 4: "CLF UYW"}
    for places, codes in unusual.items():
        having = sorted(code for code in numbers.list_currencies() if decimal_places(code) == places)
        assert " ".join(having) == codes


def test_a_region_changes_no_amount():
    assert format_money(123450, "USD", language="en-au") == "$1,234.50"


def test_a_tax_rate_is_written_with_all_its_decimals():
    assert [format_rate(Decimal(rate)) for rate in ("19.00", "8.875", "8.0625")] == ["19", "8.875", "8.0625"]
