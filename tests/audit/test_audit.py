import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from bookings import audit
from bookings.audit import CHECKS, MAX_NAMED, Report, run_audit
from bookings.inventory.releases import release
from bookings.models import Place
from bookings.onsale.ordered import serve_requests
from bookings.orders.box_office import correct_details
from bookings.orders.cancellations import cancel_show
from bookings.orders.gift_sales import adjust_card, issue_card
from bookings.orders.refunds import cancel_booking, refund_extras, refund_tickets
from bookings.orders.waitlist import make_offers
from tests.audit.corruptions import CORRUPTIONS, INVOICE_CORRUPTIONS, RESALE_CORRUPTIONS
from tests.audit.steps import corrupt, unreported
from tests.audit.test_door import DOOR_CORRUPTIONS
from tests.audit.test_seasons import SEASON_CORRUPTIONS
from tests.helpers import (
    buy,
    come_back,
    hold_seats,
    hold_standing,
    make_show,
    pass_deadline,
    press,
    run_sweeps,
    start_paying,
)
from tests.onsale.steps import ask, let_in
from tests.orders.steps import (
    add,
    clerk,
    hold_at_counter,
    make_card,
    make_code,
    make_extra,
    move,
    nonce,
    sell,
    wait_for,
)
from tests.prices.steps import early, set_tiers
from tests.races.racing import race
from tests.resale.steps import list_tickets, resale_show, valid, withdraw
from venues.models import Show


def start_an_on_sale():
    """Two requests served, the first of them changed, and one waiting. Then staff lower every limit."""
    show = make_show(rows="A", queue_capacity=3, ordered_allocation=True)
    first, second, third = (let_in(show) for _ in range(3))
    for buyer, quantity in ((first, 2), (second, 2), (first, 3)):
        ask(show, quantity, buyer)
    serve_requests()
    ask(show, 2, third)
    Show.objects.filter(id=show.id).update(queue_capacity=1, max_per_person=1)


def run_a_box_office():
    """A hold with a code, an extra and gift money; a sale like it, exchanged twice; a card; a waitlist."""
    show, dearer = make_show(rows="A"), make_show(rows="A", price=4000)
    code, shirt = make_code(uses=5, percent_off=10), make_extra(show, stock=5)
    laden, first = (
        add(hold_seats(show, seat), code=code, extras={shirt: 1}, card=make_card(2000))
        for seat in ("A1", "A2")
    )
    refund_extras(booking=buy(first), extra_ids=[first.extra_lines.get().id])
    second = move(first, dearer, "A1")
    cancel_booking(booking=move(second, show, "A3"))

    sold = {"nonce": nonce(), "staff_id": clerk()}
    card = issue_card(amount_minor=5000, currency="EUR", method="terminal", **sold)
    adjust_card(card=card, amount_minor=-1000, method="cash", **sold | {"nonce": nonce()})

    full = make_show(rows="", standing=2)
    taken = hold_standing(full, 2)
    for size in (3, 1, 1, 1):
        wait_for(full, size)
    release(booking=taken)
    make_offers()
    set_tiers(tiered := make_show(rows="A"), early(3))
    return {"laden": laden, "first": first, "second": second, "early": hold_seats(tiered, "A1", "A2")}


@pytest.fixture
def sale(db):
    """A sound sale with a booking in every state and no sweep run yet, as ids by name."""
    show = make_show(standing=6)
    yesterday = timezone.now() - timedelta(days=1)
    past_show = make_show(rows="A", starts_at=yesterday)
    sold = buy(hold_seats(show, "A1", "A2"))
    held = hold_seats(show, "A3")
    start_paying(held)
    standing = hold_standing(show, 2)
    pass_deadline(standing)
    partly = buy(hold_seats(show, "A4", "A5"))
    refund_tickets(booking=partly, ticket_ids=[partly.tickets.first().id], keep_off_sale=True)
    cancelled = buy(hold_seats(show, "B1"))
    cancel_booking(booking=cancelled)
    late = hold_seats(show, "B2")
    payment = start_paying(late)
    pass_deadline(late)
    hold_seats(show, "B2")
    press(payment)
    come_back(payment)
    box_office = run_a_box_office()
    start_an_on_sale()
    rows = {"show": show, "past_show": past_show, "sold": sold, "held": held, "standing": standing}
    rows |= {"partly": partly, "cancelled": cancelled, "late": late} | box_office
    return {name: row.id for name, row in rows.items()}


def test_unswept_work_is_no_breach(sale):
    assert run_audit() == Report([], valid_tickets=3)
    cancel_show(show_id=sale["show"])
    assert run_audit() == Report([], valid_tickets=3)
    run_sweeps()
    assert run_audit() == Report([], valid_tickets=0)


def test_an_address_given_after_a_counter_sale_and_its_refund_is_no_breach(db):
    booking = sell(hold_at_counter(make_show(), "A1"))
    cancel_booking(booking=booking, staff_id=clerk())
    correct_details(booking=booking, name="", email="ann@example.com", was=("", ""), staff_id=clerk())
    assert run_audit().breaches == []


def test_every_check_has_a_corruption_of_its_own():
    cases = CORRUPTIONS | DOOR_CORRUPTIONS | SEASON_CORRUPTIONS | INVOICE_CORRUPTIONS | RESALE_CORRUPTIONS
    assert sorted(check.name for check in CHECKS) == sorted(name for name in cases if cases[name])


def test_every_corruption_is_reported_by_its_check(sale):
    assert unreported(CORRUPTIONS, sale) == []
    assert run_audit().breaches == []


def test_a_widespread_breach_is_counted_rather_than_listed(db):
    make_show(per_row=40)
    Place.objects.all().delete()
    *named, rest = run_audit().breaches
    assert len(named) == MAX_NAMED
    assert rest.message == f"There are {80 - MAX_NAMED} more of this kind."


def test_the_command_reports_a_sound_site(sale, capsys):
    call_command("audit", "--json")
    assert json.loads(capsys.readouterr().out) == {"breaches": [], "valid_tickets": 3}
    call_command("audit")
    assert capsys.readouterr().out == f"All {len(CHECKS)} checks passed.\nValid tickets: 3\n"


def test_the_command_names_a_breach_and_fails(sale, capsys):
    corrupt(CORRUPTIONS["not_told_of_tickets"][0].format(**sale))
    with pytest.raises(CommandError, match="1 of") as failure:
        call_command("audit", "--json")
    assert failure.value.returncode == 1
    (breach,) = json.loads(capsys.readouterr().out)["breaches"]
    assert (breach["promise"], breach["check"]) == (2, "not_told_of_tickets")
    with pytest.raises(CommandError):
        call_command("audit")
    assert f"Money always lands:\n  {breach['message']}" in capsys.readouterr().out


def test_a_sale_made_during_the_audit_is_neither_blocked_nor_seen(transactional_db, monkeypatch):
    booking = hold_seats(make_show(), "A1")
    run_check = audit._run

    def sell_after_the_first(cursor, check):
        if check is CHECKS[1]:
            race(lambda: buy(booking))
        return run_check(cursor, check)

    with monkeypatch.context() as patch:
        patch.setattr(audit, "_run", sell_after_the_first)
        assert run_audit() == Report([], valid_tickets=0)
    assert run_audit() == Report([], valid_tickets=1)


def resell_some():
    """One ticket resold for money, one for credit, one withdrawn and one still listed."""
    show = resale_show(fee=10, rows="A")
    seller = buy(hold_seats(show, "A1", "A2", "A3", "A4"))
    list_tickets(seller, valid(seller)[:1])
    withdraw(list_tickets(seller, valid(seller)[1:], as_credit=True)[1])
    buy(hold_seats(show, "A1", "A2"))


def test_every_corruption_of_a_resale_is_reported_by_its_check(db):
    resell_some()
    assert run_audit().breaches == []
    assert unreported(RESALE_CORRUPTIONS, {}) == []
