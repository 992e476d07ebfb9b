"""Runs inside the upgraded site "0.1.0-money", and finishes the work that it had under way."""

import json

from django.db.models import Sum

from bookings.mail.mime import write_letter
from bookings.models import Booking, GiftCard, Mail, Order, Refund
from bookings.orders import ledger
from bookings.orders.refunds import cancel_booking
from bookings.reports.cash_up import cash_up, totals_of
from bookings.reports.scope import Scope
from tests.helpers import buy, come_back, fresh, press, run_sweeps
from tests.orders.steps import clerk, sell
from tests.reports.months import TILLS, figures
from tests.upgrades.kept import EXPECTED, RELEASES
from venues.models import Production
from venues.slots import is_made_from

STORIES = json.loads((RELEASES / "0.1.0-money" / EXPECTED).read_text())["stories"]


def story(name):
    return Booking.objects.get(reference=STORIES[name])


def held(booking):
    return {payment.method: amount for payment, amount in ledger.balance_of(booking).items()}


def refunds(booking):
    own = Refund.objects.filter(entries__booking=booking).annotate(taken=Sum("entries__amount_minor"))
    return sorted((each.method, each.status, -each.taken) for each in own)


def finish():
    _check_orders()
    owed = story("show cancelled, online, refund owed")
    letter = write_letter(Mail.objects.get(booking=owed, kind="show_cancelled"))
    assert "€50.00 goes back the way that you paid online" in " ".join(letter.body.split())
    _pay_for_the_exchange()
    run_sweeps()
    _check_cancellation()
    _pay_what_was_open()
    _refund_around_disputes()
    _check_the_pack()


def _check_orders():
    last = story("online, two of three dearer, then cheaper, one refunded")
    assert [each.state for each in last.order.bookings.order_by("id")] == [
        "confirmed",
        "exchanged",
        "confirmed",
    ]
    assert (last.order.reference, last.order.email) == (last.replaces.replaces.reference, "ann@example.com")
    assert (held(last), refunds(last)) == ({"online": 500, "terminal": 3000}, [("online", "succeeded", 3500)])
    assert story("erased").order.email == ""
    sold = Order.objects.filter(items__isnull=False).order_by("id")
    assert [(each.items.get().kind, each.payments.get().amount_minor) for each in sold] == [
        ("gift_card", 3000),
        ("gift_card", 5000),
        ("cash_out", 1000),
        ("gift_card", 2000),
    ]


def _check_cancellation():
    wanted = {
        "online, refund owed": [("online", "succeeded", 5000)],
        "cash, to hand back": [("cash", "to_collect", 5000)],
        "not reached: passed on": [("online", "succeeded", 10000)],
        "not reached: exchanged": [("cash", "to_collect", 5000)],
        "not reached: gift card": [("gift", "succeeded", 2000), ("terminal", "to_collect", 3000)],
        "not reached: reservation": [],
    }
    bookings = {name: story(f"show cancelled, {name}") for name in wanted}
    assert {name: refunds(booking) for name, booking in bookings.items()} == wanted
    assert {booking.ended_by for booking in bookings.values()} == {"show_cancelled"}
    assert GiftCard.objects.get(uses__booking=bookings["not reached: gift card"]).balance_minor == 2000


def _pay_what_was_open():
    paying = story("reservation, payment open")
    press(payment := paying.payments.get())
    come_back(payment)
    assert (fresh(paying).status, held(paying)) == ("confirmed", {"online": 5000})
    assert held(sell(story("reservation"))) == {"cash": 5000}


def _pay_for_the_exchange():
    exchange = story("exchange, link unpaid")
    # Its link lasted a day from when the site was made.
    Booking.objects.filter(id=exchange.id).update(expires_at=exchange.show.starts_at)
    exchange = buy(fresh(exchange))
    assert (exchange.status, exchange.replaces.state) == ("confirmed", "exchanged")
    assert sorted(ledger.balance_of(exchange).values()) == [1500, 5000]


def _refund_around_disputes():
    lost, undecided = story("dispute lost"), story("dispute open")
    for booking in (lost, undecided):
        cancel_booking(booking=booking, staff_id=clerk())
    run_sweeps()
    assert list(lost.payments.get().refunds.values_list("reason", "amount_minor")) == [("dispute", 5000)]
    assert refunds(undecided) == [("online", "owed", 5000)]


def _check_the_pack():
    """What the first release stored adds up in the books, and its productions have addresses."""
    pack, tills = figures(always := Scope("UTC")), totals_of(cash_up(always))
    for till in (each for each in tills if each.method in TILLS):
        assert pack[till.currency, "Money by method", TILLS[till.method], "Net"] == till.net_minor
    on_cards = sum(GiftCard.objects.filter(currency="EUR").values_list("balance_minor", flat=True))
    on_cards += sum(Booking.objects.filter(status="held").values_list("gift_minor", flat=True))
    assert pack["EUR", "Gift cards and credit", "At the end", "Amount"] == on_cards > 0
    assert all(is_made_from(each.slug, each.title) for each in Production.objects.all())
