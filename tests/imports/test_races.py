"""An import during a sale, and beside another import."""

from functools import partial

import pytest

from bookings.imports import people
from bookings.models import Booking, Customer, GiftCard, ImportedTicket, Payment, Ticket
from tests.helpers import hold_seats, hold_standing, make_show, place
from tests.imports.steps import HEADER, import_csv, sales
from tests.races.conftest import sound  # noqa: F401
from tests.races.racing import overtake, race

pytestmark = pytest.mark.usefixtures("sound")


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(people, "BATCH", 4)


def full_house(show):
    """Ten seats and ten standing places, each in an order of its own."""
    spots = [*(f"A,{n}" for n in range(1, 11)), *[","] * 10]
    lines = (f"{show.slug},{spot},Buyer,b{n}@example.com,20,{n:04},X{n}" for n, spot in enumerate(spots))
    return [HEADER, *lines]


def test_each_place_goes_to_the_import_or_to_one_web_buyer():
    show = make_show(rows="A", standing=10)
    buyers = [partial(hold_seats, show, f"A{n % 10 + 1}") for n in range(20)]
    buyers += [partial(hold_standing, show, 1)] * 15
    report, *results = race(partial(import_csv, "\n".join(full_house(show))), *buyers)
    held = sum(isinstance(each, Booking) for each in results)
    assert (report.new + held, len(report.left_out), report.is_finished) == (20, held, True)
    assert [show.places.filter(status=each).count() for each in ("sold", "held")] == [report.new, held]
    assert sum(Payment.objects.values_list("amount_minor", flat=True)) == 2000 * report.new


def test_a_seat_that_a_buyer_takes_after_the_check_is_named():
    show = make_show()
    (report,) = overtake(partial(hold_seats, show, "A1"), partial(import_csv, sales(show, "A1", "A2")))
    assert (report.new, place(show, "A1").status, Payment.objects.get().amount_minor) == (1, "held", 2000)
    assert "has just been taken" in report.problems[0]


def test_two_imports_at_once_add_everything_once():
    header, *lines = full_house(make_show(rows="A", standing=10))
    files = ["\n".join([header, *each]) for each in (lines, lines[::-1])]
    cards = "code,balance,email\n" + "".join(f"GIFT-000{n},5,b{n}@example.com\n" for n in range(8))
    reports = race(*(partial(import_csv, each) for each in [*files, cards, cards]))
    assert [(each.new + each.already, each.problems) for each in reports] == [(20, [])] * 2 + [(8, [])] * 2
    assert sum(each.new for each in reports) == 28
    assert [each.objects.count() for each in (Ticket, ImportedTicket, Customer)] == [20, 20, 20]
    assert list(GiftCard.objects.values_list("balance_minor", flat=True)) == [500] * 8
