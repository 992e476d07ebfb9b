from functools import partial

import pytest

from bookings.audit import run_audit
from bookings.models import Refund
from bookings.orders.refunds import cancel_as_buyer, refund_amount, refund_tickets
from bookings.tickets.transfers import pass_on
from tests.helpers import buy, grid_plan, hold_seats, make_show, place, run_sweeps
from tests.orders.steps import add, balance, left, make_card, make_code, make_extra, paid_back
from tests.pages.screen import Buyer
from tests.races.racing import race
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


def review(visitor, booking, *tickets):
    page = visitor.get(booking.get_absolute_url())
    return visitor.press(page, "See the refund", ticket=[ticket.id for ticket in tickets])


def refunds():
    return list(Refund.objects.values_list("amount_minor", flat=True))


def test_one_ticket_is_cancelled_once_after_its_sum_is_shown_though_another_was_passed_on(db, mailoutbox):
    booking, ann = booked("A1", "A2", cancel_until_hours=24), Buyer()
    first, second = valid(booking)
    pass_on(booking=booking, ticket_id=first.id, name="Bob", email="b@example.com")
    (passed_on,) = (ticket for ticket in valid(booking) if ticket.holder_token)
    page = ann.get(booking.get_absolute_url())
    assert ("take it back first" in page.text, passed_on.printed_code in page.text) == (True, False)
    assert [review(ann, booking, *chosen).status for chosen in ([], [first], [passed_on])] == [400, 409, 409]
    page = review(ann, booking, second)
    assert ("To refund€25.00" in page.text, refunds()) == (True, [])
    for _click in range(2):
        done = ann.press(page, "Cancel and refund")
        assert (done.status, done.state, "cancelled part of" in done.text) == (200, "confirmed", True)
    assert (refunds(), valid(booking), place(booking.show, "A2").status) == ([2500], [passed_on], "free")
    run_sweeps()
    assert len([mail for mail in mailoutbox if "€25.00 goes back" in " ".join(mail.body.split())]) == 1
    assert run_audit().breaches == []


def test_the_sum_counts_codes_and_extras_and_goes_to_the_gift_card_first(db):
    show, ann = make_show(cancel_until_hours=24), Buyer()
    code, shirt, card = make_code(uses=2, percent_off=20), make_extra(show, stock=1), make_card(3000)
    booking = buy(add(hold_seats(show, "A1", "A2"), code=code, extras={shirt: 1}, card=card))
    first, last = valid(booking)
    assert "To refund €55.00" in ann.get(booking.get_absolute_url()).text
    assert "To refund€55.00" in review(ann, booking, first, last).text
    page = ann.press(review(ann, booking, first), "Cancel and refund")
    assert (balance(card), left(code), left(shirt), "To refund €35.00" in page.text) == (2000, 1, 0, True)
    assert ann.press(page, "Cancel and refund").state == "cancelled"
    assert (paid_back(), left(shirt), run_audit().breaches) == ({"gift": 3000, "online": 2500}, 1, [])


def test_nothing_is_cancelled_for_another_sum_than_the_buyer_saw(db):
    booking, ann = booked("A1", "A2", cancel_until_hours=24), Buyer()
    pages = [review(ann, booking, valid(booking)[0]), ann.get(booking.get_absolute_url())]
    refund_amount(booking=booking, amount_minor=4000, nonce="goodwill")
    assert [ann.press(page, "Cancel and refund").status for page in pages] == [409, 409]
    assert (len(valid(booking)), "To refund€10.00" in review(ann, booking, *valid(booking)).text) == (2, True)


def test_a_ticket_of_another_booking_cannot_be_named(db):
    booking, other, ann = booked(cancel_until_hours=24), booked(cancel_until_hours=24), Buyer()
    page = ann.get(booking.get_absolute_url())
    for named in (valid(other)[0].id, "", "one"):
        assert ann.press(page, "Cancel and refund", ticket=named).status == 400
    assert refunds() == []


def test_a_wheelchair_space_is_not_cancelled_without_its_companion_seat(db):
    plan, ann = grid_plan(), Buyer()
    plan.seats[0].access, plan.seats[1].access = "wheelchair", "companion"
    booking = booked("A1", "A2", plan=plan, cancel_until_hours=24)
    space, companion = sorted(valid(booking), key=lambda ticket: ticket.line.seat.number)
    chosen = ([space], [companion], [space, companion])
    assert [review(ann, booking, *each).status for each in chosen] == [409, 200, 200]


def test_copies_of_one_cancellation_and_a_refund_by_staff_pay_back_once(transactional_db):
    booking = booked("A1", "A2", cancel_until_hours=24)
    chosen = {"booking": booking, "ticket_ids": [valid(booking)[0].id]}
    race(*[partial(cancel_as_buyer, **chosen), partial(refund_tickets, **chosen)] * 6)
    assert (refunds(), len(valid(booking)), run_audit().breaches) == ([2500], 1, [])
