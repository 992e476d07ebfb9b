"""Each story is stopped just before and just after each of its outside calls. No webhook ever comes."""

from contextlib import suppress
from itertools import count

import pytest
from django.db import transaction

from bookings.models import Mail, Payment, Refund, SandboxSession, Ticket
from bookings.orders.refunds import refund_amount
from bookings.payments.pay_pages import start_payment
from tests.faults.outside import around_outside_calls
from tests.helpers import come_back, fresh, hold_seats, make_show, pass_deadline, start_paying
from tests.payments.steps import assert_books_agree, let_time_pass, sweep


class Killed(BaseException):
    pass


def pay(remote, booking):
    # If the site died under them, the buyer presses Pay again.
    with suppress(Killed):
        start_payment(bookings=[booking], name="Ann Example", email="ann@example.com")
    remote.pay(payment := start_paying(booking))
    return payment


def buying(remote, booking):
    payment = pay(remote, booking)
    with suppress(Killed):
        come_back(payment)


def walking_away(remote, booking):
    with suppress(Killed):
        start_paying(booking)
    pass_deadline(booking)


def paying_too_late(remote, booking):
    pay(remote, booking)
    pass_deadline(booking)
    hold_seats(booking.show, "A1")


def refunding_a_part(remote, booking):
    buying(remote, booking)
    with suppress(Killed):
        sweep()
    let_time_pass()
    with suppress(Killed):
        sweep()
    refund_amount(booking=booking, amount_minor=1000, nonce="once")


# Per story: the booking's status, valid tickets, charges, refunds and mails at its end.
ENDINGS = {
    buying: ("confirmed", 1, [2500], [], ["confirmed"]),
    walking_away: ("expired", 0, [], [], []),
    paying_too_late: ("expired", 0, [2500], [2500], ["payment_returned"]),
    refunding_a_part: ("confirmed", 1, [2500], [1000], ["confirmed", "refunded"]),
}


def killer(at):
    """Moments are counted from 0: before the first call, after it, before the second, and so on."""
    moments, died = count(), []

    def wrapper(name, proceed):
        if next(moments) == at:
            died.append(f"before {name}")
            raise Killed
        try:
            return proceed()
        finally:
            if next(moments) == at:
                died.append(f"after {name}")
                raise Killed

    return wrapper, died


def forget_keys(remote):
    """Stripe does after a day, so finishing must not depend on a refund's key."""
    if remote.name == "stripe":
        for request in remote.stand_in.asked("refund"):
            remote.stand_in.remembered.pop(request.key, None)


@pytest.mark.parametrize("story", ENDINGS)
def test_work_stopped_around_any_outside_call_is_finished_by_the_sweeps(remote, inbox, story):
    show, deaths = make_show(per_row=1), []
    for moment in count():
        savepoint = transaction.savepoint()
        booking = hold_seats(show, "A1")
        wrapper, died = killer(moment)
        with around_outside_calls(wrapper):
            story(remote, booking)
            let_time_pass()
            with suppress(Killed):
                sweep()
        forget_keys(remote)
        let_time_pass()
        sweep()

        mails = list(Mail.objects.filter(status="sent").values_list("kind", flat=True))
        tickets = Ticket.objects.filter(status="valid").count()
        ending = (fresh(booking).status, tickets, remote.charged(), remote.refunded(), mails)
        assert ending == ENDINGS[story], died
        assert len({message["Message-ID"] for message in inbox}) == len(mails), died
        assert remote.open_pages() == 0, died
        assert not any(model.objects.exclude(due_at=None) for model in (Payment, Refund, Mail)), died
        assert_books_agree(remote.name)
        if not died:
            break
        deaths += died
        transaction.savepoint_rollback(savepoint)
        assert not SandboxSession.objects.exists()
        inbox.clear()
        if remote.name == "stripe":
            for table in ("sessions", "intents", "refunds", "events"):
                getattr(remote.stand_in, table).clear()
    assert len(deaths) >= 4
    assert ("after SMTP.sendmail" in deaths) == bool(mails)
