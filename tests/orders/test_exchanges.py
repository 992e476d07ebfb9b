import pytest
from django.utils import timezone

from bookings.errors import Refused, SeatsTaken
from bookings.inventory.releases import expire_overdue
from bookings.models import Payment, Promotion, Refund
from bookings.orders import ledger
from bookings.orders.cancellations import cancel_show, outlook
from bookings.orders.exchanges import exchange
from bookings.orders.receipts import receipt_parts
from bookings.orders.refunds import cancel_booking, refund_amount, refund_extras, refund_tickets
from bookings.payments.provider import RefundReport
from bookings.payments.provider_refunds import record_refunds
from bookings.privacy.export import export_person
from bookings.privacy.traces import find_traces
from bookings.tickets.lost import ask_for_links
from tests.helpers import (
    buy,
    come_back,
    fresh,
    hold_seats,
    make_show,
    pass_deadline,
    place,
    press,
    run_sweeps,
    start_paying,
)
from tests.orders.steps import (
    add,
    balance,
    hold_at_counter,
    left,
    make_card,
    make_code,
    make_extra,
    move,
    order_to_move,
    paid_back,
    sell,
)

pytestmark = pytest.mark.usefixtures("audited")


def show_at(price):
    return make_show(rows="A", per_row=4, price=price)


def paid(booking):
    """What it holds, by the method that brought it."""
    return {payment.method: amount for payment, amount in ledger.balance_of(booking).items()}


def test_a_move_at_the_same_price_stays_in_its_booking_and_happens_once():
    show = show_at(2500)
    booking = buy(hold_seats(show, "A1"))
    hold_seats(show, "A2")
    with pytest.raises(SeatsTaken):
        move(booking, show, "A2")
    order = order_to_move(booking, show, "A3")
    assert exchange(order) == exchange(order) == booking
    assert [place(show, label).status for label in ("A1", "A3")] == ["free", "sold"]
    assert (booking.tickets.count(), paid(booking)) == (2, {"online": 2500})


@pytest.mark.parametrize(
    ("price", "difference", "payments", "back"),
    [
        (4000, "terminal", {"terminal": 1500, "online": 2500}, {}),
        (4000, "keep_price", {"online": 2500}, {}),
        (1000, "keep_price", {"online": 2500}, {}),
        (1000, "pay_link", {"online": 1000}, {"online": 1500}),
        (0, "cash", {}, {"online": 2500}),
    ],
)
def test_the_difference_is_settled_once(price, difference, payments, back):
    old = buy(hold_seats(show_at(2500), "A1"))
    order = order_to_move(old, show_at(price), "A1", difference=difference)
    new = exchange(order)
    assert exchange(order) == new
    assert (fresh(old).status, fresh(new).status) == ("cancelled", "confirmed")
    assert (paid(new), paid_back()) == (payments, back)


def test_after_a_chain_of_exchanges_a_cancelled_show_sends_all_money_back_the_way_it_came():
    card, first, second, last = make_card(1000), show_at(2500), show_at(4000), show_at(4500)
    booking = buy(add(hold_seats(first, "A1", "A2"), card=card))
    booking = buy(move(move(booking, second, "A1", "A2"), last, "A1", "A2", difference="pay_link"))
    for show in (first, second):
        cancel_show(show_id=show.id)
    run_sweeps()
    assert (paid_back(), outlook(last.id).refund_minor) == ({}, 9000)
    refund_amount(booking=booking, amount_minor=700, nonce="form")
    assert paid_back() == {"gift": 700}
    cancel_show(show_id=last.id)
    run_sweeps()
    assert (paid_back(), balance(card)) == ({"gift": 1000, "online": 5000, "cash": 3000}, 1000)
    assert set(Refund.objects.filter(payment__method="online").values_list("status")) == {("succeeded",)}


def test_the_old_booking_can_refund_only_what_stayed_with_it():
    old = buy(hold_seats(show_at(2500), "A1", "A2"))
    new = move(old, show_at(2500), "A1")
    with pytest.raises(Refused, match="left to refund"):
        refund_amount(booking=old, amount_minor=2501, nonce="form")
    with pytest.raises(Refused, match="just been replaced"):
        refund_tickets(booking=old, ticket_ids=[old.tickets.get(status="exchanged").id])
    for booking, total in ((old, 2500), (new, 5000)):
        cancel_booking(booking=booking)
        assert paid_back() == {"online": total}


@pytest.mark.parametrize(
    ("price", "difference", "held", "back"),
    [
        (5000, "cash", {"online": 3000}, 2000),
        (6500, "keep_price", {"online": 3000}, 2000),
        (6500, "cash", {"online": 3000, "cash": 1500}, 2000),
        (3500, "cash", {"online": 1500}, 3500),
        (1000, "cash", {}, 5000),
    ],
)
def test_a_goodwill_refund_is_neither_charged_again_nor_paid_again(price, difference, held, back):
    old = buy(hold_seats(show_at(5000), "A1"))
    refund_amount(booking=old, amount_minor=2000, nonce="form")
    new = move(old, show_at(price), "A1", difference=difference)
    assert (paid(new), paid_back()) == (held, {"online": back})


@pytest.mark.parametrize(
    ("terms", "price", "total", "due", "back"),
    [
        ({"percent_off": 10}, 5000, 9000, 0, 0),
        ({"percent_off": 10}, 3500, 6300, 0, 2700),
        ({"percent_off": 10}, 6500, 11700, 2700, 0),
        ({"amount_off_minor": 500}, 6500, 12000, 3000, 0),
        ({"amount_off_minor": 4000}, 3500, 0, 0, 2000),
    ],
)
def test_a_discount_follows_its_ticket(terms, price, total, due, back):
    first = show_at(5000)
    old = buy(add(hold_seats(first, "A1", "A2"), code=make_code(shows=[first], **terms)))
    new = move(old, show_at(price), "A1", "A2")
    assert (new.total_minor, new.due_minor, sum(paid_back().values())) == (total, due, back)


def test_discounted_tickets_and_comps_move_within_their_show_for_nothing():
    show = make_show(rows="A", price=5000)
    coded = buy(add(hold_seats(show, "A1", "A2"), code=make_code(percent_off=10)))
    comp = sell(hold_at_counter(show, "A3"), "comp")
    assert (move(coded, show, "A4", "A5"), move(comp, show, "A1")) == (coded, comp)


def test_a_comp_stays_a_comp_on_any_night():
    new = move(sell(hold_at_counter(show_at(5000), "A1", "A2"), "comp"), show_at(6500), "A1", "A2")
    assert (new.status, new.is_comp, new.total_minor, paid(new)) == ("confirmed", True, 0, {})


def test_a_move_at_no_charge_is_not_charged_for_later_and_is_never_paid_out():
    upgraded = move(buy(hold_seats(show_at(5000), "A1")), show_at(6500), "A1", difference="keep_price")
    totals = []
    for price in (6500, 7000, 5000):
        upgraded = move(upgraded, show_at(price), "A1")
        totals.append(upgraded.total_minor)
    assert (totals, sum(paid(upgraded).values())) == ([5000, 5500, 5000], 5000)


def test_moved_money_that_was_refunded_at_the_provider_is_not_refunded_again():
    show = show_at(2500)
    old = buy(hold_seats(show, "A1", "A2"))
    new, payment = move(old, show_at(2500), "A1"), old.payments.get()
    record_refunds(payment, [RefundReport("re_1", payment.charge_ref, "", "succeeded", 4000)])
    # It comes off the newest booking first.
    assert (paid(new), outlook(show.id).refund_minor) == ({}, 1000)
    cancel_booking(booking=old)
    cancel_booking(booking=new)
    assert paid_back() == {"online": 5000}


@pytest.mark.parametrize("difference", ["cash", "pay_link", "keep_price"])
def test_the_last_ticket_is_not_exchanged_until_its_extras_are_refunded(difference):
    show, other = show_at(2500), show_at(4000)
    old = sell(add(hold_at_counter(show, "A1"), extras={make_extra(show): 1}))
    with pytest.raises(Refused, match="Refund the extras first"):
        move(old, other, "A1", difference=difference)
    assert move(old, show, "A2") == old
    assert (paid_back(), old.extra_lines.get().refunded, place(other, "A1").status) == ({}, False, "free")
    refund_extras(booking=old, extra_ids=[old.extra_lines.get().id])
    assert move(old, other, "A1", difference=difference).replaces == old


def test_a_difference_is_returned_if_its_ticket_has_become_the_last_beside_extras():
    show = show_at(2500)
    old = sell(add(hold_at_counter(show, "A1", "A2"), extras={make_extra(show): 1}))
    new = move(old, show_at(4000), "A1", difference="pay_link")
    press(payment := start_paying(new))
    refund_tickets(booking=old, ticket_ids=[old.tickets.order_by("id").last().id])
    come_back(payment)
    assert payment.refunds.values_list("reason", "amount_minor").get() == ("not_exchanged", 1500)
    assert (fresh(old).status, old.extra_lines.get().refunded) == ("confirmed", False)


@pytest.mark.parametrize("difference", ["keep_price", "pay_link"])
def test_a_use_of_a_code_follows_its_ticket_until_that_is_refunded(difference):
    code = make_code(uses=2, amount_off_minor=500)
    old = buy(add(hold_seats(show_at(2500), "A1", "A2"), code=code))
    new = move(old, show_at(4000), "A1", difference=difference)
    if difference == "pay_link":
        buy(new)
    last = move(new, show_at(4000), "A1", difference="keep_price")
    assert (left(code), last.lines.get().code) == (0, code)
    for booking, uses in ((last, 1), (old, 2)):
        cancel_booking(booking=booking)
        assert left(code) == uses


def test_cash_is_handed_back_when_the_exchange_is_made_at_the_counter():
    move(sell(hold_at_counter(show_at(2500), "A1")), show_at(1000), "A1")
    assert Refund.objects.values_list("amount_minor", "status").get() == (1500, "by_hand")


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [("", ""), ("taken", "too_late"), ("used", "not_exchanged"), ("part refunded", "")],
)
def test_a_difference_paid_late_completes_the_exchange_or_is_refunded(meanwhile, reason):
    old, show = buy(hold_seats(show_at(2500), "A1")), show_at(4000)
    new = move(old, show, "A1", difference="pay_link")
    with pytest.raises(Refused, match="waiting to be paid"):
        move(old, show, "A2")
    payment = start_paying(new)
    press(payment)
    pass_deadline(new)
    expire_overdue()
    if meanwhile == "taken":
        hold_seats(show, "A1")
    elif meanwhile == "used":
        old.tickets.update(admitted_at=timezone.now())
    elif meanwhile:
        refund_amount(booking=old, amount_minor=1, nonce="form")
    come_back(payment)
    assert list(payment.refunds.values_list("reason", "amount_minor")) == ([(reason, 1500)] if reason else [])
    assert (old.tickets.get().status, new.tickets.count()) == (("valid", 0) if reason else ("exchanged", 1))


@pytest.mark.parametrize(("listed", "price"), [(5500, 5000), (4800, 4500), (4000, 4000)])
def test_a_promotion_made_more_generous_since_the_sale_pays_nothing_out(listed, price):
    old = buy(add(hold_seats(show_at(5000), "A1"), code=make_code(percent_off=10)))
    Promotion.objects.update(percent_off=50)
    assert move(old, show_at(listed), "A1").total_minor == price


def test_no_mail_calls_an_exchanged_booking_cancelled(mailoutbox):
    old = buy(hold_seats(show_at(2500), "A1"))
    move(old, show_at(2500), "A1")
    ask_for_links(email=old.email, language="en")
    run_sweeps()
    said = " ".join(mail.body for mail in mailoutbox)
    assert (f"Booking {old.reference}, exchanged" in said, "cancelled" in said) == (True, False)


def test_an_export_has_nothing_of_others_in_the_same_order():
    ann = buy(hold_seats(show_at(2500), "A1", "A2"))
    link = move(ann, show_at(4000), "A1", difference="pay_link")
    buy(link, name="Bob Other", email="bob@example.com")
    Payment.objects.filter(email=ann.email).update(card="card-of-ann")
    anns, bobs = (export_person(traces=find_traces(email=each)) for each in (ann.email, "bob@example.com"))
    assert [word in anns for word in ("card-of-ann", "Bob", "bob@")] == [True, False, False]
    assert [word in bobs for word in ("Bob", "card-of-ann", ann.name, ann.email)] == [
        True,
        False,
        False,
        False,
    ]


def test_the_buyer_is_told_that_part_of_the_price_went_back_before_the_exchange(mailoutbox, client):
    old = buy(hold_seats(show_at(2500), "A1"))
    refund_amount(booking=old, amount_minor=2000, nonce="goodwill")
    new = move(old, show_at(2500), "A1")
    cancel_booking(booking=new)
    run_sweeps()
    page, letter = client.get(new.get_absolute_url()).text, " ".join(mailoutbox[-1].body.split())
    for said in (page, letter, str(receipt_parts(fresh(new)))):
        assert "€20.00 of the price had been refunded before the exchange." in said
    assert "Exchanged" in receipt_parts(fresh(old))[0][1][0].note


def test_each_refund_mail_speaks_only_of_its_own_tickets(mailoutbox):
    booking = buy(hold_seats(show_at(2500), "A1", "A2", "A3"))

    def letter():
        run_sweeps()
        return next(" ".join(each.body.split()) for each in mailoutbox[::-1] if "goes back" in each.body)

    refund_tickets(booking=booking, ticket_ids=[booking.tickets.first().id])
    assert "No longer valid: Stalls, Row A, Seat 1." in letter()
    refund_amount(booking=booking, amount_minor=100, nonce="goodwill")
    assert ("€1.00 goes back" in letter(), "valid" in letter()) == (True, False)
    move(booking, show_at(1000), "A1")
    assert ("exchanged for cheaper ones" in letter(), "valid" in letter()) == (True, False)
