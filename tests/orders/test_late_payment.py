import pytest

from bookings.inventory.releases import expire_overdue
from bookings.orders import waitlist
from tests.helpers import come_back, fresh, hold_standing, make_show, pass_deadline, press, start_paying
from tests.orders.steps import paid_back, wait_for


@pytest.mark.parametrize("offered", [False, True])
def test_a_late_payment_wins_over_a_waiting_party_until_that_has_its_offer(audited, offered):
    show = make_show(rows="", standing=1)
    booking = hold_standing(show, 1)
    party = wait_for(show, 1)
    press(payment := start_paying(booking))
    pass_deadline(booking)
    expire_overdue()
    if offered:
        waitlist.offer_places(show.id)
    come_back(payment)
    waitlist.offer_places(show.id)
    expected = ("expired", "offered", {"online": 2500}) if offered else ("confirmed", "waiting", {})
    assert (fresh(booking).status, fresh(party).status, paid_back()) == expected
