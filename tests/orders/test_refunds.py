from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.core.exceptions import ValidationError

from bookings.audit import run_audit
from bookings.db import locks
from bookings.errors import Invalid, Refused, SeatsTaken
from bookings.models import Refund, SandboxRefund
from bookings.orders.refunds import cancel_booking, refund_amount, refund_tickets
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show, place, run_sweeps
from venues.money import included_tax_minor, to_minor
from venues.times import from_wall_clock

pytestmark = pytest.mark.django_db


def refunded():
    run_sweeps()
    assert run_audit().breaches == []
    return sorted(SandboxRefund.objects.values_list("amount_minor", flat=True))


def test_refunding_the_only_ticket_and_then_its_booking_frees_one_place_and_refunds_once():
    show = make_show(rows="", standing=1)
    booking = buy(hold_standing(show, 1))
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.get().id])
    cancel_booking(booking=booking)
    assert refunded() == [2500]
    assert (fresh(booking).status, show.places.get().status) == ("cancelled", "free")


def test_a_ticket_is_refunded_at_the_price_paid():
    show = make_show(price=2000)
    booking = buy(hold_seats(show, "A1"))
    show.prices.update(amount_minor=3000)
    cancel_booking(booking=booking)
    assert refunded() == [2000]


def test_a_refunded_seat_can_be_kept_off_sale():
    show = make_show()
    booking = buy(hold_seats(show, "A1", "A2"))
    refund_tickets(
        booking=booking, ticket_ids=[booking.tickets.get(place=place(show, "A1")).id], keep_off_sale=True
    )
    with pytest.raises(SeatsTaken):
        hold_seats(show, "A1")
    assert (refunded(), fresh(booking).status) == ([2500], "confirmed")


def test_refunds_by_amount_and_by_ticket_never_pass_what_was_paid():
    booking = buy(hold_seats(make_show(), "A1", "A2"))
    for _click in range(2):
        refund_amount(booking=booking, amount_minor=4000, nonce="first")
    with pytest.raises(Refused, match=r"Only €10\.00 is left"):
        refund_amount(booking=booking, amount_minor=1001, nonce="second")
    cancel_booking(booking=booking)
    assert refunded() == [1000, 4000]


def test_another_bookings_ticket_cannot_be_refunded():
    show = make_show()
    mine, theirs = buy(hold_seats(show, "A1")), buy(hold_seats(show, "A2"))
    with pytest.raises(Invalid):
        refund_tickets(booking=mine, ticket_ids=[theirs.tickets.get().id])
    assert not Refund.objects.exists()


@pytest.mark.parametrize(("price", "rate", "tax"), [(9900, 22, 1785), (3, 100, 2), (2500, 0, 0)])
def test_tax_is_rounded_half_up_per_ticket(price, rate, tax):
    assert included_tax_minor(price, Decimal(rate)) == tax


@pytest.mark.parametrize(
    ("amount", "currency", "minor"), [("25.5", "EUR", 2550), ("3000", "JPY", 3000), ("1.250", "KWD", 1250)]
)
def test_amounts_are_stored_in_the_currencys_minor_unit(amount, currency, minor):
    assert to_minor(Decimal(amount), currency) == minor


@pytest.mark.parametrize(
    "amount", ["25.005", "-1", "NaN", "Infinity", "1e30", "1.00000000000000000000000000000001"]
)
def test_an_amount_that_cannot_be_charged_exactly_is_refused(amount):
    with pytest.raises(ValidationError):
        to_minor(Decimal(amount), "EUR")


@pytest.mark.parametrize(("day", "why"), [("2027-10-31", "happens twice"), ("2027-03-28", "does not exist")])
def test_half_past_two_on_the_night_the_clocks_change_is_refused(day, why):
    with pytest.raises(ValidationError, match=why):
        from_wall_clock(datetime.fromisoformat(f"{day} 02:30"), "Europe/Berlin")


def test_a_hold_across_the_clock_change_lasts_its_minutes(monkeypatch):
    change = datetime(2127, 10, 26, 1, tzinfo=UTC)
    show = make_show(timezone="Europe/Berlin", starts_at=change + timedelta(days=1))
    real = locks.lock_show
    monkeypatch.setattr(
        locks, "lock_show", lambda *a, **k: real(*a, **k)._replace(now=change - timedelta(minutes=5))
    )
    assert fresh(hold_seats(show, "A1")).expires_at == change + timedelta(minutes=5)
