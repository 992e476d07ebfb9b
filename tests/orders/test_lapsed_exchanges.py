"""An exchange whose difference is not paid yet, after something has happened to either side."""

import pytest
from django.urls import reverse

from bookings.errors import Refused
from bookings.mail.sender import send_mail
from bookings.orders.cancellations import cancel_show, refund_cancelled_shows
from bookings.orders.refunds import cancel_booking
from tests.admin.forms import text
from tests.door.door_steps import scan
from tests.helpers import buy, hold_seats, make_show, start_paying
from tests.orders.steps import move
from tests.visitor import Visitor


@pytest.fixture
def pending(db):
    return move(buy(hold_seats(make_show(), "A1")), make_show(price=4000), "A1", difference="pay_link")


def cancel_its_show(booking):
    cancel_show(show_id=booking.show_id)
    refund_cancelled_shows()


@pytest.mark.parametrize(
    "spoil",
    [cancel_its_show, lambda old: cancel_booking(booking=old), lambda old: scan(old.show, old.tickets.get())],
    ids=["show cancelled", "refunded", "used"],
)
def test_no_one_is_asked_for_money_once_the_old_tickets_are_gone(pending, spoil, admin_client):
    till = reverse("admin:box_office_till", args=[pending.id])
    assert "pay" in Visitor().get(pending.get_absolute_url()).forms
    assert "Take no money" not in text(admin_client.get(till))
    spoil(pending.replaces)
    page = Visitor().get(pending.get_absolute_url())
    assert ("cannot go ahead" in page.text, "pay" in page.forms) == (True, False)
    assert "Take no money" in text(admin_client.get(till))
    staff_page = text(admin_client.get(reverse("admin:bookings_booking_change", args=[pending.id])))
    assert ("Release it to put" in staff_page, "Take to the till" in staff_page) == (True, False)
    with pytest.raises(Refused, match="cannot go ahead"):
        start_paying(pending)
    assert not pending.payments.exists()


def test_cancelling_the_new_show_says_that_the_old_tickets_stand_and_promises_no_refund(pending, mailoutbox):
    send_mail()
    mailoutbox.clear()
    cancel_its_show(pending)
    send_mail()
    (letter,) = mailoutbox
    for said in (" ".join(letter.body.split()), Visitor().get(pending.get_absolute_url()).text):
        assert ("earlier tickets are not affected" in said, "refunded" in said) == (True, False)
