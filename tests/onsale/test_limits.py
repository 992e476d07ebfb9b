from collections import Counter
from functools import partial

import pytest

from bookings.errors import TooMany
from bookings.inventory.releases import expire_overdue
from bookings.models import Booking, Mail, Payment, Refund, SandboxSession, Ticket
from bookings.orders.limits import OverLimit, email_key
from bookings.payments import sandbox
from tests.helpers import (
    buy,
    come_back,
    fresh,
    hold_standing,
    make_show,
    new_buyer,
    pass_deadline,
    run_sweeps,
    start_paying,
)
from tests.onsale.processes import race_processes
from tests.onsale.steps import ask, buyer_at
from tests.races.racing import race, tally

RIVALS = 12


def limited(**fields):
    return make_show(rows="", standing=100, max_per_person=4, **fields)


def spelling(number):
    name, host = ("Ann.Example", "annexample")[number % 2], ("gmail", "GoogleMail")[number % 3 > 0]
    return f"{name}+{number}@{host}.com"


def pay(payment, card=""):
    sandbox.decide(SandboxSession.objects.get(key=payment.key), "paid", card)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Ann@Example.com", "ann+tickets@example.com", True),
        ("a.n.n@gmail.com", "ann+1@googlemail.com", True),
        ("a.nn@example.com", "ann@example.com", False),
        ("+ann@example.com", "+bob@example.com", False),
        ("ann@example.com", "ann@example.org", False),
    ],
)
def test_spellings_of_one_mailbox_are_one_person(one, other, same):
    assert (email_key(one) == email_key(other)) == same


def test_one_buyer_who_races_whole_purchases_gets_no_more_than_the_limit(sound):
    show, buyer = limited(price=0), new_buyer()

    def purchase(number):
        return buy(hold_standing(show, 2, new_buyer(buyer)), email=f"{number}@example.com")

    # Copies that meet share one hold, so it takes a second round to be sure of reaching the limit.
    for _round in range(2):
        race(*(partial(purchase, number) for number in range(RIVALS)))
    assert Ticket.objects.count() == 4
    with pytest.raises(OverLimit, match="You already have 4"):
        hold_standing(show, 1, new_buyer(buyer))


@pytest.mark.parametrize("price", [2500, 0])
def test_of_many_browsers_with_one_mailbox_only_those_within_the_limit_may_pay(sound, price):
    show = limited(price=price)
    holds = [hold_standing(show, 2) for _ in range(RIVALS)]
    results = race(*(partial(start_paying, each, email=spelling(n)) for n, each in enumerate(holds)))
    assert tally(results)["OverLimit"] == RIVALS - 2
    assert (Payment.objects.count(), Ticket.objects.count()) == ((2, 0) if price else (0, 4))


@pytest.mark.parametrize(
    ("same", "late"), [("card", False), ("card", True), ("e-mail", True), ("buyer", True)]
)
def test_payments_that_race_over_the_limit_are_refunded_and_told(sound, same, late):
    show, buyer, payments = limited(), new_buyer(), []
    for number in range(RIVALS):
        booking = hold_standing(show, 2, new_buyer(buyer if same == "buyer" else None))
        payments.append(
            start_paying(booking, email=spelling(number) if same == "e-mail" else f"{number}@example.com")
        )
        pay(payments[-1], "4242" if same == "card" else str(number))
        if late:
            pass_deadline(booking)
            expire_overdue()
    assert tally(race(*(partial(come_back, payment) for payment in payments))) == {"NoneType": RIVALS}
    assert (Ticket.objects.count(), show.places.filter(status="free").count()) == (4, 96)
    assert Counter(Refund.objects.values_list("reason", "amount_minor")) == {("over_limit", 5000): RIVALS - 2}
    assert Counter(Mail.objects.values_list("kind", flat=True)) == {
        "confirmed": 2,
        "payment_returned": RIVALS - 2,
    }


def test_one_card_at_stripe_is_one_person_though_the_webhook_does_not_name_it(audited, stripe, mailoutbox):
    show = limited()
    bookings = [hold_standing(show, 3) for _ in range(3)]
    for number, (booking, card) in enumerate(zip(bookings, ["4242", "4242", "1881"], strict=True)):
        stripe.pay(start_paying(booking, email=f"{number}@example.com").session_ref, card=card)
        stripe.deliver()
        run_sweeps()
    assert [fresh(booking).status for booking in bookings] == ["confirmed", "released", "confirmed"]
    assert stripe.refunded() == [7500]
    (told,) = [mail for mail in mailoutbox if mail.to == ["1@example.com"]]
    assert "over the limit per person" in " ".join(told.body.split())


def test_the_limit_is_per_show(audited):
    buyer = new_buyer()
    for show in (limited(), limited()):
        assert buy(hold_standing(show, 4, new_buyer(buyer))).status == "confirmed"


def test_the_cap_on_holds_per_address_stands_under_a_race(sound, maybe_redis):
    show = make_show(rows="", standing=100, max_holds_per_address=5)
    buyers = [buyer_at("one address") for _ in range(48)]
    results = race_processes(lambda index: type(ask(show, 1, buyers[index])).__name__, 48, threads=6)
    assert Counter(results) == {"Booking": 5, "TooMany": 43}
    winner = buyers[results.index("Booking")]
    changed = ask(show, 2, winner)
    assert ask(show, 1, buyer_at("another"))
    with pytest.raises(TooMany):
        ask(show, 1, buyer_at("one address"))
    pass_deadline(changed)
    assert isinstance(ask(show, 1, buyer_at("one address")), Booking)
