"""Moving the last ticket of a booking that has extras."""

import pytest

from bookings.admin.front_of_house.box_office.common import address
from tests.admin.forms import text
from tests.admin.front_of_house.counter import ids
from tests.helpers import make_show
from tests.orders.steps import add, hold_at_counter, make_extra, sell

pytestmark = pytest.mark.django_db


def review(client, booking, show):
    chosen = {"show": show.id, "ticket": booking.tickets.get().id, "seat": ids(show, "A2")}
    return text(client.get(address("move_review", booking.id, **chosen), follow=True))


def test_no_money_is_asked_for_an_exchange_that_extras_rule_out(admin_client):
    show = make_show()
    booking = sell(add(hold_at_counter(show, "A1"), extras={make_extra(show): 1}))
    assert "Refund the extras first" in review(admin_client, booking, make_show(price=4000))
    assert "Move the tickets" in review(admin_client, booking, show)
    show.prices.update(amount_minor=4000)
    type(show).objects.filter(id=show.id).update(version=99)
    page = review(admin_client, booking, show)
    assert ("Move at no charge" in page, "refund them first" in page, "in cash" in page) == (
        True,
        True,
        False,
    )


def test_extras_in_the_way_are_named_with_a_link_before_seats_are_chosen(admin_client):
    show = make_show()
    booking = sell(add(hold_at_counter(show, "A1", "A2"), extras={make_extra(show): 1}))
    link = address("refund_extras", booking.id)
    assert link in admin_client.get(address("move", booking.id)).text
    assert link not in admin_client.get(address("move", booking.id, ticket=booking.tickets.first().id)).text
