"""Every way in which money moves, for the sample site. Each story is a booking's reference, under a name."""

from datetime import UTC, datetime
from decimal import Decimal
from unittest.mock import patch

from bookings.models import Refund, SandboxRefund
from bookings.orders import box_office, cancellations, gift_sales, refunds
from bookings.payments import provider_refunds
from bookings.payments.provider import DisputeReport, ProviderRefused
from bookings.payments.sandbox import Sandbox
from bookings.privacy.erasure import erase_person
from bookings.privacy.traces import find_traces
from bookings.tickets.transfers import pass_on
from tests.door import door_steps
from tests.helpers import booking_of, buy, fresh, hold_seats, hold_standing, make_show, start_paying
from tests.orders.steps import add, clerk, hold_at_counter, make_code, make_extra, move, nonce, sell

RESERVED_UNTIL = datetime(2099, 5, 1, tzinfo=UTC)


def night(day, price, **fields):
    starts_at = datetime(2099, 6, day, 19, 30, tzinfo=UTC)
    return make_show(starts_at=starts_at, price=price, tax_rate=Decimal("8.1"), **fields)


def sold_card(amount, method):
    return gift_sales.issue_card(
        amount_minor=amount, currency="EUR", nonce=nonce(), method=method, staff_id=clerk()
    )


def refund_one(booking):
    first = refunds.valid_tickets(booking)[0]
    refunds.refund_tickets(booking=fresh(booking), ticket_ids=[first.id], staff_id=clerk())
    return booking


def goodwill(booking, amount):
    refunds.refund_amount(booking=booking, amount_minor=amount, nonce=nonce(), staff_id=clerk())
    return booking


def exchanges(usual, dear, cheap):
    up = move(buy(hold_seats(usual, "A1", "A2")), dear, "A1", "A2")
    down = move(sell(hold_at_counter(usual, "A3", "A4")), cheap, "A3", "A4")
    chain = move(buy(hold_seats(usual, "A5", "A6", "A7")), dear, "A5", "A6", difference="terminal")
    linked = move(sell(hold_at_counter(usual, "A8"), "terminal"), dear, "A8", difference="pay_link")
    coded = buy(add(hold_seats(usual, "B1", "B2"), code=make_code(percent_off=10)))
    return {
        "online, dearer in cash, one refunded": refund_one(up),
        "cash, cheaper": down,
        "online, two of three dearer, then cheaper, one refunded": refund_one(move(chain, cheap, "A5", "A6")),
        "terminal, dearer by link": buy(linked),
        "code, dearer": move(coded, dear, "B1", "B2"),
        "comp, price kept": move(
            sell(hold_at_counter(usual, "B3"), "comp"), dear, "B3", difference="keep_price"
        ),
        "goodwill, then cheaper": move(goodwill(buy(hold_seats(usual, "B4")), 2000), cheap, "B4"),
    }


def gift_cards_and_extras(show):
    by_cash, by_terminal, shirt = (
        sold_card(3000, "cash"),
        sold_card(5000, "terminal"),
        make_extra(show, stock=9),
    )
    gift_sales.adjust_card(
        card=by_terminal, amount_minor=-1000, nonce=nonce(), staff_id=clerk(), method="cash"
    )
    mixed = sell(add(hold_at_counter(show, "A1", "A2"), extras={shirt: 2}, card=by_cash))
    shirted = buy(add(hold_seats(show, "A3"), extras={shirt: 1}, card=by_terminal))
    refunds.refund_extras(booking=shirted, extra_ids=[shirted.extra_lines.get().id], staff_id=clerk())
    return {
        "gift card and cash, one refunded": refund_one(mixed),
        "gift card and online, extra refunded": shirted,
    }


def failed_refund(show, seat):
    booking = buy(hold_seats(show, seat))
    provider_refunds.send_refunds()
    refunds.cancel_booking(booking=booking, staff_id=clerk())
    with patch.object(Sandbox, "refund", side_effect=ProviderRefused("The card has been closed.")):
        provider_refunds.send_refunds()
    return Refund.objects.get(payment__bookings=booking, status="failed")


def disputed(show, seat, status):
    payment = buy(hold_seats(show, seat)).payments.get()
    provider_refunds.record_refunds(
        payment, [], disputes=[DisputeReport("dp", payment.charge_ref, status, payment.amount_minor)]
    )
    return booking_of(payment)


def trouble_at_the_provider(show):
    failed, by_hand, retried = (failed_refund(show, seat) for seat in ("B1", "B2", "B3"))
    provider_refunds.mark_paid_by_hand(refund=by_hand, staff_id=clerk())
    provider_refunds.retry_refund(refund=retried, staff_id=clerk())
    outside = buy(hold_seats(show, "B4")).payments.get()
    SandboxRefund.objects.create(session_id=outside.charge_ref, key="", amount_minor=700)
    provider_refunds.record_refunds(outside, Sandbox().refunds_of(outside))
    return {
        "refund failed": booking_of(failed.payment),
        "refund failed, paid by hand": booking_of(by_hand.payment),
        "refund failed, sent again": booking_of(retried.payment),
        "refunded at the provider": booking_of(outside),
        "dispute open": disputed(show, "B5", "needs_response"),
        "dispute lost": disputed(show, "B6", "lost"),
    }


def remedy():
    _show, tickets = door_steps.oversold_show(
        2, 1, parties=[2, 1], starts_at=datetime(2099, 6, 9, tzinfo=UTC)
    )
    door_steps.ask(tickets[0].booking.show)
    door_steps.volunteer(tickets[0])
    door_steps.remedy(tickets[0])
    return tickets[0].booking


def reserved(show, seat):
    held = hold_at_counter(show, seat)
    who = {"name": "Cy Example", "email": "cy@example.com"}
    box_office.reserve(booking=held, revision=held.revision, until=RESERVED_UNTIL, staff_id=clerk(), **who)
    return fresh(held)


def finished_business():
    usual, dear, cheap, other = night(1, 5000), night(2, 6500), night(3, 3500), night(4, 5000)
    yen = night(5, 4000, rows="", standing=5, currency="JPY")
    return {
        **exchanges(usual, dear, cheap),
        **gift_cards_and_extras(other),
        **trouble_at_the_provider(other),
        "remedy": remedy(),
        "yen": goodwill(buy(hold_standing(yen, 2)), 333),
    }


def erased():
    gone = buy(
        hold_standing(night(6, 5000, rows="", standing=2), 1), name="Di Example", email="di@example.com"
    )
    refunds.cancel_booking(booking=gone)
    provider_refunds.send_refunds()
    return gone


def erase(booking):
    erase_person(traces=find_traces(email=booking.email))
    assert fresh(booking).email == ""


def unfinished_business():
    """No sweep may run after this."""
    show, dear, off = night(7, 5000), night(8, 6500), night(10, 5000)
    paying = reserved(show, "A2")
    start_paying(paying, name=paying.name, email=paying.email)
    passed = buy(hold_seats(off, "A4", "A5"))
    pass_on(booking=passed, ticket_id=passed.tickets.first().id, name="Bo Example", email="bo@example.com")
    done = {
        "show cancelled, online, refund owed": buy(hold_seats(off, "A1")),
        "show cancelled, cash, to hand back": sell(hold_at_counter(off, "A2")),
    }
    stories = {
        "reservation": reserved(show, "A1"),
        "reservation, payment open": paying,
        "exchange, link unpaid": move(buy(hold_seats(show, "A3")), dear, "A3", difference="pay_link"),
        "show cancelled, not reached: passed on": passed,
        "show cancelled, not reached: exchanged": move(sell(hold_at_counter(show, "A4")), off, "A6"),
        "show cancelled, not reached: gift card": sell(
            add(hold_at_counter(off, "A7"), card=sold_card(2000, "cash")), "terminal"
        ),
        "show cancelled, not reached: reservation": reserved(off, "A8"),
    }
    cancellations.cancel_show(show_id=off.id)
    for booking in done.values():
        cancellations._cancel_with_show(booking)
    return stories | done
