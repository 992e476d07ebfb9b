"""Orders over two shows, whose locks are wanted from both ends at once."""

from collections import Counter
from functools import partial

import pytest
from django.db.models import Sum
from django.db.models.functions import Now

from bookings.errors import NotOnSale, Refused
from bookings.inventory import gift_cards
from bookings.inventory.releases import expire_overdue, release
from bookings.models import Booking, LedgerEntry, Payment, Refund, SandboxRefund, SandboxSession, Ticket
from bookings.orders.cancellations import cancel_show, refund_cancelled_shows
from bookings.orders.refunds import cancel_booking, refund_amount, refund_tickets
from bookings.orders.settlement import settle
from bookings.payments.comparison import compare_books
from bookings.payments.pay_pages import start_payment
from bookings.payments.provider_refunds import record_refunds, send_refunds
from bookings.payments.reconciler import reconcile_payments
from bookings.payments.sandbox import Sandbox
from tests.helpers import fresh, hold_seats, hold_standing, make_show, new_buyer, pass_deadline, press
from tests.orders import steps
from tests.races.racing import overtake, race, tally

pytestmark = pytest.mark.usefixtures("sound")

PRICE, OFF, SHIRT, GIFT = 2500, 500, 1500, 700


@pytest.fixture
def shows(transactional_db):
    return [make_show(rows="A", per_row=12, standing=12, price=PRICE) for _ in range(2)]


def either_way(shows, number):
    return shows[:: -1 if number % 2 else 1]


def hold_both(shows, *wanted):
    """For one buyer, in each show a seat like "A1" or a number of standing places."""
    buyer = new_buyer()
    return [
        (hold_standing if isinstance(what, int) else hold_seats)(show, what, buyer=new_buyer(same_as=buyer))
        for show, what in zip(shows, wanted, strict=True)
    ]


def pay(*bookings):
    """The site has not heard of it yet."""
    page = start_payment(bookings=bookings, name="Ann", email="ann@example.com")
    press(payment := Payment.objects.get(url=page))
    return payment


def hear(payment):
    settle(payment=fresh(payment), report=Sandbox().look_up(payment))


def call_off(show):
    cancel_show(show_id=show.id)
    refund_cancelled_shows()


def total(rows):
    return rows.aggregate(total=Sum("amount_minor", default=0))["total"]


def refunded(payment):
    """By the provider's own books."""
    return total(SandboxRefund.objects.filter(session__key=payment.key))


def bought(payment):
    return [booking.confirmed_at is not None for booking in payment.bookings.all()]


def finish_refunds():
    Refund.objects.filter(status="owed").update(due_at=Now())
    send_refunds()
    comparison = compare_books(provider_name="sandbox")
    assert (comparison.differences, comparison.under_way) == ([], 0)
    assert not Refund.objects.filter(status__in=Refund.UNFINISHED).exists()


@pytest.mark.parametrize("cancelling", [False, True], ids=["both shows run", "one is cancelled"])
def test_orders_that_pay_lapse_and_are_refunded_at_once_leave_exact_totals(shows, cancelling):
    """Twelve baskets have all of the code, the shirts and the card. Twelve rivals want what they let go."""
    code, shirt = steps.make_code(uses=24, amount_off_minor=OFF), steps.make_extra(*shows, stock=12)
    card, baskets = steps.make_card(GIFT), []

    def fill(number):
        seated, standing = hold_both(either_way(shows, number), f"A{number + 1}", 1)
        return steps.add(seated, code=code, extras={shirt: 1}), steps.add(standing, code=code, card=card)

    def rival_for_everything(number):
        hear(pay(*fill(number)))

    def rival(number):
        basket = hold_both(either_way(shows, number), f"A{number + 1}", 2)
        hear(pay(*[steps.add(booking, code=code) for booking in basket]))

    for number in range(12):
        if number:
            gift_cards.adjust(card=card, amount_minor=GIFT, nonce=steps.nonce(), staff_id=steps.clerk())
        baskets.append(fill(number))
    punctual, overdue, half_gone, gone, unpaid, sold = (baskets[at : at + 2] for at in range(0, 12, 2))
    in_time, late = ([pay(*basket) for basket in each] for each in (punctual, overdue + half_gone + gone))
    for basket in sold:
        hear(pay(*basket))
    for booking in [*(basket[0] for basket in half_gone), *(each for basket in gone for each in basket)]:
        release(booking=booking)
    for booking in (each for basket in overdue + unpaid for each in basket):
        pass_deadline(booking)

    own = [partial(hear, payment) for payment in (in_time + late) * 2]
    own += [partial(cancel_booking, booking=booking) for basket in sold for booking in basket]
    own += [expire_overdue, expire_overdue, send_refunds, *[partial(call_off, shows[1])] * cancelling]
    rivals = [partial(rival, number) for number in range(2, 12)]
    results = race(*own, *rivals, partial(rival_for_everything, 6), partial(rival_for_everything, 7))
    assert not any(isinstance(result, Refused) for result in results[: len(own)])
    assert "Busy" not in tally(results)

    for booking in Booking.objects.filter(status="held"):
        release(booking=booking)
    finish_refunds()
    for payment in Payment.objects.filter(method="online"):
        assert bought(payment) == [payment.applied] * 2
        kept = sum(booking.due_minor for booking in payment.bookings.filter(status="confirmed"))
        assert refunded(payment) == payment.asked_minor - (kept if payment.applied else 0)
    confirmed, tickets = Booking.objects.filter(status="confirmed"), Ticket.objects.filter(status="valid")
    coded = tickets.exclude(line__code=None).count()
    shirts = sum(booking.extra_lines.count() for booking in confirmed)
    assert (steps.left(code), steps.left(shirt)) == (24 - coded, 12 - shirts)
    assert steps.balance(card) == 12 * GIFT - sum(booking.gift_minor for booking in confirmed)
    assert total(LedgerEntry.objects) == tickets.count() * PRICE - coded * OFF + shirts * SHIRT
    assert sum(show.places.exclude(status="free").count() for show in shows) == tickets.count()
    assert not confirmed.filter(id__in=[each.id for basket in unpaid + sold for each in basket]).exists()
    if cancelling:
        assert not confirmed.filter(show=shows[1]).exists()
    else:
        assert all(fresh(payment).applied for payment in in_time)


def test_baskets_that_waited_for_the_cancellation_of_one_show_buy_nothing_in_the_other(shows):
    payments = [pay(*hold_both(either_way(shows, n), f"A{n + 1}", 1)) for n in range(4)]
    unpaid = hold_both(shows, "A9", 1)
    news = [partial(hear, payment) for payment in payments]
    *heard, started = overtake(partial(cancel_show, show_id=shows[1].id), *news, partial(pay, *unpaid))
    assert (heard, type(started), Ticket.objects.count()) == ([None] * 4, NotOnSale, 0)
    finish_refunds()
    assert [refunded(payment) for payment in payments] == [2 * PRICE] * 4


@pytest.mark.parametrize("first", ["alone", "basket"])
def test_of_a_booking_paid_alone_and_in_a_basket_the_first_payment_buys(shows, first):
    one, other = hold_both(shows, "A1", "A1")
    payments = {"alone": pay(one), "basket": pay(one, other)}
    winner, (loser,) = payments.pop(first), payments.values()
    assert overtake(partial(hear, winner), *[partial(hear, loser)] * 5) == [None] * 5
    finish_refunds()
    assert (one.tickets.count(), other.tickets.count()) == (1, first == "basket")
    assert (refunded(winner), refunded(loser)) == (0, loser.asked_minor)
    assert Refund.objects.get().reason == "duplicate"


def test_starting_to_pay_alone_and_in_a_basket_at_once_gives_one_set_of_tickets_and_one_refund(shows):
    baskets = [hold_both(either_way(shows, n), f"A{n + 1}", 1) for n in range(6)]
    starts = [
        partial(pay, *map(fresh, each))
        for n, basket in enumerate(baskets)
        for each in ([basket[n // 3]], basket)
    ]
    payments = race(*starts, expected=())
    race(*[partial(hear, payment) for payment in payments] * 3, expected=())
    finish_refunds()
    for alone, whole in zip(payments[::2], payments[1::2], strict=True):
        tickets = Ticket.objects.filter(booking__payments=whole).count()
        assert (tickets, refunded(alone), refunded(whole)) in [(2, PRICE, 0), (1, 0, 2 * PRICE)]
    assert Refund.objects.count() == 6


@pytest.mark.parametrize(("wanted", "winners"), [(("A1", "A1"), 1), ((4, 3), 3)], ids=["seats", "standing"])
def test_12_late_payments_for_the_same_places_get_both_shows_or_neither(shows, wanted, winners):
    payments = []
    for number in range(12):
        basket = hold_both(either_way(shows, number), *either_way(wanted, number))
        payments.append(pay(*basket))
        for booking in basket:
            release(booking=booking)
    race(*[partial(hear, payment) for payment in payments] * 2, expected=())
    finish_refunds()
    outcomes = Counter((*bought(payment), refunded(payment)) for payment in payments)
    assert outcomes == {(True, True, 0): winners, (False, False, payments[0].asked_minor): 12 - winners}
    each_has = [1 if isinstance(what, str) else what for what in wanted]
    assert [show.places.exclude(status="free").count() for show in shows] == [winners * n for n in each_has]


def hear_of_refunds(payment):
    provider = Sandbox()
    record_refunds(payment, provider.refunds_of(payment), disputes=provider.disputes_of(payment))


@pytest.mark.parametrize(
    ("in_dashboard", "dispute"), [(1000, ""), (4 * PRICE, ""), (0, "lost"), (1000, "lost")]
)
def test_money_gone_back_at_the_provider_is_not_paid_again_by_staff_or_a_cancellation(
    shows, in_dashboard, dispute
):
    payments, work = [], [partial(call_off, shows[1]), *[reconcile_payments, send_refunds] * 2]
    for number in range(3):
        basket = hold_both(either_way(shows, number), 2, 2)
        hear(payment := pay(*basket))
        payments.append(fresh(payment))
        session = SandboxSession.objects.filter(key=payment.key)
        session.update(dispute_status=dispute)
        if in_dashboard:
            session.get().refunds.create(key=steps.nonce(), amount_minor=in_dashboard)
        work += [partial(hear_of_refunds, payments[-1])] * 2
        for booking in map(fresh, basket):
            about = {"booking": booking, "staff_id": steps.clerk()}
            work += [
                partial(refund_amount, amount_minor=900, nonce=steps.nonce(), **about),
                partial(refund_tickets, ticket_ids=[booking.tickets.first().id], **about),
                partial(cancel_booking, **about),
            ]
    Payment.objects.update(due_at=Now())
    assert "Busy" not in tally(race(*work))
    finish_refunds()
    assert not Ticket.objects.filter(status="valid").exists()
    # A dispute is of the whole payment, so what the dashboard gave as well has gone back twice.
    twice = in_dashboard if dispute else 0
    for payment in map(fresh, payments):
        assert refunded(payment) == (in_dashboard if dispute else 4 * PRICE)
        assert (payment.refunded_minor, payment.overpaid_minor) == (4 * PRICE + twice, twice)
        assert total(payment.entries.exclude(kind="overpaid")) == 0
