from datetime import UTC, date, datetime, timedelta

import pytest
from django.db.models import F, Sum
from django.db.models.functions import Now

from bookings.inventory import gift_cards
from bookings.models import Booking, ExtraLine, LedgerEntry, Payment, Refund, Ticket
from bookings.orders.refunds import refund_amount, refund_tickets
from bookings.payments.provider_refunds import retry_refund
from bookings.reports import exports, sums
from bookings.reports.cash_up import cash_up
from bookings.reports.houses import House, houses_by_zone, todays_shows
from bookings.reports.scope import Scope
from bookings.reports.takings import BOUGHT_NOTHING, BY_AMOUNT, takings
from tests.helpers import (
    buy,
    come_back,
    fresh,
    hold_standing,
    pass_deadline,
    press,
    rewriting_the_ledger,
    start_paying,
)
from tests.orders import amending
from tests.reports.steps import (
    clerk,
    counter_hold,
    make_shirt,
    mix_of_everything,
    mix_of_invoices_and_imports,
    move,
    sell,
    standing_show,
    valid_ids,
)
from venues.money import to_major

pytestmark = pytest.mark.django_db

ALWAYS = Scope("UTC", date(2000, 1, 1), date(2199, 1, 1))


def amounts(scope, dimension):
    (report,) = takings(scope)
    return {row.label: row.takings_minor for row in report.by[dimension]}


def backdate(at, **which):
    with rewriting_the_ledger():
        LedgerEntry.objects.filter(**which).update(at=at)


def total(rows, expression):
    return rows.aggregate(sum=Sum(expression))["sum"] or 0


def assert_all_breakdowns_total(scope, expected_of):
    reports = takings(scope)
    assert reports
    for report in reports:
        totals = {name: sum(row.takings_minor for row in rows) for name, rows in report.by.items()}
        assert totals == dict.fromkeys(sums.DIMENSIONS, expected_of(report.currency))
        assert report.total.takings_minor == expected_of(report.currency)


def test_every_breakdown_totals_the_payments_less_the_refunds():
    shows = mix_of_everything(seed=1)
    assert set(Payment.objects.values_list("method", flat=True)) == {*Payment.Method.values} - {
        *Payment.OUTSIDE_THE_TILL
    }
    assert Payment.objects.filter(applied=False, amount_minor__gt=0).exists()
    assert Booking.objects.filter(replaces__replaces__isnull=False, entries__kind="exchange").exists()
    assert LedgerEntry.objects.filter(booking__replaces__isnull=False, kind="refund").exists()
    assert ExtraLine.objects.filter(refunded=True).exists()
    new_money = Payment.objects.all()
    kept = F("amount_minor") - F("refunded_minor")

    assert [report.currency for report in takings(ALWAYS)] == ["EUR", "JPY"]
    assert_all_breakdowns_total(ALWAYS, lambda currency: total(new_money.filter(currency=currency), kept))
    exported = sum(row[4] for row in exports.money(ALWAYS).rows if row[3] == "EUR")
    assert exported * 100 == total(new_money.filter(currency="EUR"), kept)
    for show in shows:
        its_own = total(LedgerEntry.objects.filter(booking__show=show), "amount_minor")
        assert sum(row[4] for row in exports.money(Scope.of_show(show)).rows) == to_major(
            its_own, show.currency
        )
        assert_all_breakdowns_total(Scope.of_show(show), lambda _currency, its_own=its_own: its_own)
        valid = Ticket.objects.filter(booking__show=show, status="valid")
        (report,) = takings(Scope.of_show(show))
        by_zone = {row.label: (row.tickets, row.takings_minor) for row in report.by["zone"]}
        assert by_zone["Floor"] == (valid.count(), total(valid, "line__price_minor"))

    # A range that cuts through bookings: some payments and refunds fall before it.
    earlier = datetime(2020, 1, 1, tzinfo=UTC)
    Payment.objects.annotate(third=F("id") % 3).filter(third=0, status="paid").update(paid_at=earlier)
    Refund.objects.annotate(half=F("id") % 2).filter(half=0).update(created_at=earlier)
    backdate(earlier, kind="payment", payment__paid_at=earlier)
    backdate(earlier, refund__created_at=earlier)

    def since_then(currency):
        payments = new_money.filter(currency=currency)
        refunds = Refund.objects.filter(payment__in=payments, created_at__gt=earlier)
        return total(payments.filter(paid_at__gt=earlier), "amount_minor") - total(refunds, "amount_minor")

    assert_all_breakdowns_total(Scope("UTC", date(2021, 1, 1), ALWAYS.last), since_then)


def test_so_does_each_with_invoices_and_imports_whose_money_counts_once_or_never():
    shows = mix_of_invoices_and_imports(seed=2)
    assert {*Payment.objects.values_list("method", flat=True)} >= {*Payment.OUTSIDE_THE_TILL}
    assert LedgerEntry.objects.filter(payment__method="previous", kind="exchange").exists()
    ours = LedgerEntry.objects.filter(item=None).exclude(payment__method="previous")
    assert_all_breakdowns_total(ALWAYS, lambda _currency: total(ours, "amount_minor"))
    for show in shows:
        its_own = total(ours.filter(booking__show=show), "amount_minor")
        assert_all_breakdowns_total(Scope.of_show(show), lambda _currency, its_own=its_own: its_own)


def test_what_no_ticket_explains_has_a_row_of_its_own():
    show = standing_show(tax_rate=7)
    booking, shirt = hold_standing(show, 2), make_shirt(show)
    amending.set_extras(booking=booking, quantities={shirt.id: 1})
    amending.use_gift_card(
        booking=fresh(booking), card=gift_cards.issue(amount_minor=1000, currency="EUR", nonce="n")
    )
    booking = buy(fresh(booking))
    refund_amount(booking=booking, amount_minor=300, nonce="sorry")
    scope = Scope.of_show(show)

    assert amounts(scope, "zone") == {"Floor": 5000, "Extra: Shirt": 1999, BY_AMOUNT: -300}
    assert amounts(scope, "type") == {"Adult": 5000, "Extra: Shirt, M": 1999, BY_AMOUNT: -300}
    assert amounts(scope, "method") == {"Online": 5999, "Gift card": 700}
    rates = [(row.label, row.tax_minor) for row in takings(scope)[0].by["rate"]]
    assert rates == [("7%", 328), ("19%", 319), (BY_AMOUNT, 0)]


def test_a_payment_that_bought_nothing_shows_until_the_day_of_its_refund():
    show = standing_show()
    booking = hold_standing(show, 1)
    payment = start_paying(booking)
    amending.set_extras(booking=fresh(booking), quantities={make_shirt(show).id: 1})
    press(payment)
    come_back(payment)
    backdate(datetime(2020, 1, 1, tzinfo=UTC), kind="payment")
    assert amounts(Scope("UTC", date(2020, 1, 1), date(2020, 1, 1)), "zone") == {BOUGHT_NOTHING: 2500}
    assert amounts(ALWAYS, "zone") == {}


def test_an_exchange_carries_its_money_to_the_new_show_and_adds_only_the_difference():
    first, dearer = standing_show(), standing_show(price=3000)
    booking = buy(hold_standing(first, 2))
    move(booking, valid_ids(booking)[:1], dearer)
    assert amounts(Scope.of_show(first), "method") == {"Online": 2500}
    assert amounts(Scope.of_show(dearer), "method") == {"Cash": 500, "Online": 2500}
    assert amounts(ALWAYS, "method") == {"Online": 5000, "Cash": 500}
    assert amounts(ALWAYS, "zone") == {"Floor": 5500}


def test_a_refund_that_is_tried_again_counts_once():
    booking = buy(hold_standing(standing_show(), 2))
    refund_tickets(booking=booking, ticket_ids=valid_ids(booking)[:1])
    Refund.objects.update(status="failed")
    retry_refund(refund=Refund.objects.get(), staff_id=clerk().id)
    assert amounts(ALWAYS, "zone") == {"Floor": 2500}
    assert [(row[4], row[6]) for row in exports.money(ALWAYS).rows] == [
        (50, "paid"),
        (-25, "replaced"),
        (25, "replaced"),
        (-25, "owed"),
    ]


def test_a_day_is_on_the_chosen_clock_and_a_later_refund_leaves_it_alone():
    booking = buy(hold_standing(standing_show(), 2))
    # The last half hour of the day on which Berlin's clocks go back, which has 25 hours.
    sold_at = datetime(2020, 10, 25, 22, 30, tzinfo=UTC)
    Booking.objects.update(confirmed_at=sold_at)
    backdate(sold_at)
    refund_tickets(booking=booking, ticket_ids=valid_ids(booking)[:1])
    day = date(2020, 10, 25)
    assert amounts(Scope("Europe/Berlin", day, day), "zone") == {"Floor": 5000}
    assert takings(Scope("Asia/Tokyo", day, day)) == []
    assert amounts(Scope("Asia/Tokyo", day, day + timedelta(1)), "day") == {"2020-10-26": 5000}
    assert amounts(Scope("Europe/Berlin", day + timedelta(1), ALWAYS.last), "zone") == {"Floor": -2500}


def test_the_house_counts_each_place_once():
    show = standing_show(standing=20)
    sold, comp = buy(hold_standing(show, 4)), sell(counter_hold(show, 2), "comp")
    hold_standing(show, 3)
    pass_deadline(hold_standing(show, 5))
    Ticket.objects.filter(id__in=[valid_ids(sold)[0], valid_ids(comp)[0]]).update(admitted_at=Now())
    refund_tickets(booking=sold, ticket_ids=valid_ids(sold)[:1], keep_off_sale=True)
    house = houses_by_zone([show.id])[show.id]["Floor"]
    assert (house, house.free) == (House(places=20, sold=5, held=3, blocked=1, comps=2, admitted=2), 11)


def test_today_is_each_venues_own(monkeypatch):
    starts_at = datetime(2040, 5, 1, 18, tzinfo=UTC)
    london, _tokyo = (
        standing_show(timezone=zone, starts_at=starts_at) for zone in ("Europe/London", "Asia/Tokyo")
    )
    monkeypatch.setattr("django.utils.timezone.now", lambda: starts_at - timedelta(hours=8))
    assert todays_shows() == [london]


def test_cash_up_counts_a_refund_for_whoever_handed_it_back():
    show, early, late = standing_show(), clerk("early"), clerk("late")
    cash = sell(counter_hold(show, 3, early), "cash", early)
    sell(counter_hold(show, 1, early), "terminal", early)
    sell(counter_hold(show, 1, early), "comp", early)
    online = buy(hold_standing(show, 1))
    for booking in (cash, online):
        refund_tickets(booking=booking, ticket_ids=valid_ids(booking)[:1], staff_id=late.id)
    tills = [(till.staff, till.label, till.net_minor) for till in cash_up(ALWAYS)]
    assert tills == [("early", "Cash", 7500), ("early", "Card terminal", 2500), ("late", "Cash", -2500)]
    assert [till.staff for till in cash_up(ALWAYS, staff_id=late.id)] == ["late"]
