import pytest

from bookings.audit import run_audit
from tests.helpers import come_back, fresh, hold_standing, make_show, run_sweeps, start_paying
from tests.orders.steps import add, make_code


@pytest.mark.parametrize("first", ["webhook", "return"])
def test_one_card_gets_a_code_for_one_person_once_whatever_news_comes_first(stripe, first):
    show, code = make_show(rows="", standing=5), make_code(percent_off=20, max_per_person=1)
    bookings = [add(hold_standing(show, 1), code=code) for _each in range(3)]
    payments = [start_paying(each, email=f"{number}@example.com") for number, each in enumerate(bookings)]
    for payment in payments:
        stripe.pay(payment.session_ref, card="4242")
        if first == "return":
            come_back(payment)
        stripe.deliver()
    run_sweeps()
    run_sweeps()
    assert sorted(fresh(booking).status for booking in bookings) == ["confirmed", "released", "released"]
    assert (stripe.refunded(), run_audit().breaches) == ([2000, 2000], [])
