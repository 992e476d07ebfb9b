import pytest

from bookings.audit import run_audit
from bookings.models import Refund
from bookings.tickets.passing import pass_on
from tests.helpers import place
from tests.tickets.reading import booked, valid
from tests.visitor import Visitor
from venues.models import Show


def test_a_buyer_who_cancels_twice_is_refunded_once(db):
    booking, visitor = booked("A1", "A2", cancel_until_hours=24), Visitor()
    page = visitor.get(booking.get_absolute_url())
    assert [visitor.submit(page, "cancel").state for _click in range(2)] == ["cancelled"] * 2
    assert list(Refund.objects.values_list("amount_minor", "reason")) == [(5000, "buyer")]
    assert (place(booking.show, "A1").status, run_audit().breaches) == ("free", [])


@pytest.mark.parametrize(
    "change",
    [
        lambda booking: Show.objects.update(cancel_until_hours=None),
        lambda booking: Show.objects.update(cancel_until_hours=32_000),
        lambda booking: pass_on(
            booking=booking, ticket_id=valid(booking)[0].id, name="Bob", email="b@example.com"
        ),
    ],
    ids=["no policy", "too late", "passed on"],
)
def test_a_form_opened_earlier_cannot_cancel_what_may_no_longer_be_cancelled(db, change):
    booking, visitor = booked(cancel_until_hours=24), Visitor()
    page = visitor.get(booking.get_absolute_url())
    change(booking)
    answer = visitor.submit(page, "cancel")
    assert (answer.status, answer.state, Refund.objects.count()) == (409, "confirmed", 0)
    assert "cannot be cancelled online" in answer.text
