import pytest

from bookings.errors import Invalid, Refused, Unavailable
from bookings.inventory import gift_cards
from bookings.inventory.releases import expire_overdue, release
from bookings.inventory.stock import make_counters
from bookings.models import Refund, Variant
from bookings.orders.amendments import drop_gift_cards
from bookings.orders.cancellations import cancel_show, outlook
from bookings.orders.refunds import cancel_booking, refund_amount, refund_extras, refund_tickets
from tests.helpers import (
    buy,
    come_back,
    fresh,
    hold_standing,
    make_show,
    new_buyer,
    pass_deadline,
    press,
    run_sweeps,
    start_paying,
)
from tests.orders.steps import add, balance, clerk, left, make_card, make_code, make_extra, paid_back

pytestmark = pytest.mark.usefixtures("audited")


@pytest.fixture
def show(db):
    return make_show(rows="", standing=10)


def test_extras_keep_their_price_and_a_refused_change_leaves_them_alone(show):
    shirt = make_extra(show, stock=3, max_per_booking=4, tax_rate=25)
    booking = add(hold_standing(show, 1), extras={shirt: 1})
    Variant.objects.update(price_minor=2000)
    assert add(booking, extras={shirt: 2}).total_minor == 2500 + 1500 + 2000
    for extras, error in [
        ({shirt: 4}, Unavailable),
        ({shirt: 5}, Invalid),
        ({shirt: -1}, Invalid),
        ({make_extra(): 1}, Invalid),
        ({make_extra(show, currency="JPY"): 1}, Invalid),
    ]:
        with pytest.raises(error):
            add(booking, extras=extras)
    assert (list(booking.extra_lines.values_list("tax_minor", flat=True)), left(shirt)) == ([300, 400], 1)


def test_an_extra_is_refunded_once_and_the_rest_go_with_the_last_ticket(show):
    shirt = make_extra(show, stock=3)
    booking = buy(add(hold_standing(show, 2), extras={shirt: 2}))
    one = [booking.extra_lines.first().id]
    assert [refund_extras(booking=booking, extra_ids=one) for _twice in range(2)] == [1500, 0]
    amounts = [refund_tickets(booking=booking, ticket_ids=[each.id]) for each in booking.tickets.all()]
    assert (amounts, left(shirt)) == ([2500, 4000], 3)


def test_a_refund_takes_no_stock_of_an_extra_that_was_limited_after_the_sale(show):
    shirt = make_extra(show)
    booking = buy(add(hold_standing(show, 2), extras={shirt: 2}))
    Variant.objects.update(counter=make_counters(1)[0])
    assert refund_tickets(booking=booking, ticket_ids=[booking.tickets.first().id]) == 2500
    cancel_booking(booking=booking)
    assert left(fresh(shirt)) == 1


def test_cards_pay_in_turn_and_get_back_what_a_smaller_total_no_longer_needs(show):
    ann, small, large = new_buyer(), make_card(3000), make_card(9000)
    booking = add(add(hold_standing(show, 2, ann), card=small), card=large)
    assert (booking.due_minor, balance(small), balance(large)) == (0, 0, 7000)
    for card, message in [(make_card(1), "nothing left to pay"), (make_card(1, "JPY"), "another currency")]:
        with pytest.raises(Refused, match=message):
            add(booking, card=card)
    hold_standing(show, 1, new_buyer(ann))
    assert (balance(small), balance(large)) == (500, 9000)
    drop_gift_cards(booking=booking)
    assert (fresh(booking).due_minor, balance(small)) == (2500, 3000)


def test_an_overdue_hold_does_not_keep_a_cards_money(show):
    card = make_card(2000)
    first, second = add(hold_standing(show, 1), card=card), hold_standing(show, 1)
    with pytest.raises(Unavailable, match=r"no money left.*Another unpaid booking"):
        add(second, card=card)
    pass_deadline(first)
    assert add(second, card=card).due_minor == 500


def test_a_payment_does_not_count_once_entering_a_card_again_has_changed_the_total(show):
    code, card = make_code(uses=2, percent_off=50), make_card(1000)
    rival = add(hold_standing(show, 1), code=code)
    booking = add(hold_standing(show, 2), code=code, card=card)
    payment = start_paying(booking)
    press(payment)
    release(booking=rival)
    assert (payment.asked_minor, add(booking, card=card).due_minor) == (2750, 1500)
    come_back(payment)
    assert (fresh(booking).status, Refund.objects.get().reason) == ("held", "changed")


def test_gift_money_goes_back_first_and_to_its_card(show):
    card = make_card(3000)
    booking = buy(add(hold_standing(show, 3), card=card))
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.first().id])
    assert (balance(card), paid_back()) == (2500, {"gift": 2500})
    for _twice in range(2):
        refund_amount(booking=booking, amount_minor=600, nonce="form")
    assert (balance(card), paid_back()) == (3000, {"gift": 3000, "online": 100})
    assert outlook(show.id).refund_minor == 4400
    cancel_show(show_id=show.id)
    run_sweeps()
    assert (balance(card), paid_back()) == (3000, {"gift": 3000, "online": 4500})


def test_a_form_issues_or_adjusts_once_and_never_below_zero():
    card, again = (gift_cards.issue(amount_minor=1000, currency="EUR", nonce="new") for _twice in range(2))
    for _twice in range(2):
        gift_cards.adjust(card=card, amount_minor=-400, nonce="less", staff_id=clerk())
    with pytest.raises(Refused):
        gift_cards.adjust(card=card, amount_minor=-601, nonce="more", staff_id=clerk())
    assert (again, balance(card)) == (card, 600)


@pytest.mark.parametrize("gone", ["", "code", "extras", "card"])
def test_a_late_payment_takes_everything_again_or_nothing(show, gone):
    code, shirt, card = make_code(uses=1, percent_off=20), make_extra(show, stock=1), make_card(1000)
    everything = {"code": code, "extras": {shirt: 1}, "card": card}
    booking = add(hold_standing(show, 1), **everything)
    payment = start_paying(booking)
    press(payment)
    pass_deadline(booking)
    expire_overdue()
    if gone:
        add(hold_standing(show, 1), **{gone: everything[gone]})
    come_back(payment)
    remaining = {"code": left(code), "extras": left(shirt), "card": balance(card)}
    if gone:
        assert (fresh(booking).status, paid_back()) == ("expired", {"online": 2500})
        assert remaining == {"code": 1, "extras": 1, "card": 1000, gone: 0}
    else:
        assert (fresh(booking).status, paid_back(), set(remaining.values())) == ("confirmed", {}, {0})
