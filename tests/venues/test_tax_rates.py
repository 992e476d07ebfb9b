from decimal import Decimal

import pytest

from bookings.models import Line
from tests.admin.forms import open_form, submit, text
from tests.helpers import buy, fresh, hold_seats, make_show


@pytest.mark.parametrize(("typed", "shown", "tax"), [("8.875", "8.875", 815), ("10", "10.00", 909)])
def test_a_rate_is_kept_from_the_form_to_the_ticket(admin_client, typed, shown, tax):
    show = make_show(price=10000)
    submit(admin_client, show, tax_rate=typed)
    assert open_form(admin_client, show)["tax_rate"] == shown
    buy(hold_seats(show, "A1"))
    assert [(str(line.tax_rate), line.tax_minor) for line in Line.objects.all()] == [(shown, tax)]


def test_a_fifth_decimal_is_refused_and_not_rounded(admin_client):
    show = make_show(tax_rate=7)
    assert "no more than 4 decimal places" in text(submit(admin_client, show, tax_rate="8.87512"))
    assert fresh(show).tax_rate == Decimal(7)
