"""What is told, once, and only if it happened."""

from datetime import timedelta
from functools import partial

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from bookings.customers import answers
from bookings.door.scans import undo
from bookings.inventory.blocks import set_block
from bookings.inventory.places import publish_show
from bookings.inventory.runs import Edit, edit_shows
from bookings.invoices.documents import release_tickets
from bookings.models import Delivery, Question, Receiver, Refund
from bookings.orders import baskets, gift_sales, items
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.payments.provider_refunds import mark_paid_by_hand
from bookings.seasons import subscribers
from bookings.tickets.transfers import pass_on, take_back
from bookings.upkeep.cleanup import prune
from bookings.webhooks.sell_outs import watch_sell_outs
from tests.admin.forms import price_field, submit
from tests.door.door_steps import queued, scan, send, usher
from tests.helpers import (
    buy,
    come_back,
    fresh,
    hold_seats,
    hold_standing,
    make_show,
    pass_deadline,
    place,
    press,
    run_sweeps,
    start_paying,
)
from tests.invoices.steps import sell_on_invoice
from tests.orders.steps import clerk, hold_at_counter, move, nonce, sell
from tests.privacy.steps import columns_with
from tests.races.racing import race, uncommitted
from tests.resale.steps import list_tickets, resale_show
from tests.seasons.steps import make_fund, make_series, order_of, pay_for, subscribe

pytestmark = pytest.mark.django_db


@pytest.fixture
def show():
    return make_show()


def changes(listener):
    return [(each["change"], len(each["tickets"])) for each in listener.news("ticket.changed")]


def test_a_purchase_is_told_once_and_names_no_one(show, listen):
    listener, booking = listen(), hold_seats(show, "A1", "A2")
    press(payment := start_paying(booking, name="Zelda Quokka", email="quokka@example.com"))
    assert listener.news() == []
    come_back(payment)
    come_back(payment)
    told = {
        "order": booking.reference,
        "bookings": [booking.reference],
        "items": [],
        "total_minor": 5000,
        "currency": "EUR",
    }
    assert listener.news("order.confirmed") == [told]
    run_sweeps()
    secrets = [booking.token, *(each.code for each in booking.tickets.all())]
    assert (listener.news(), [name for name in columns_with("quokka", *secrets) if "delivery" in name]) == (
        [],
        [],
    )


def test_every_way_to_buy_is_told(show, listen):
    series, listener = make_series(2), listen(topics=["order.confirmed"])
    season = subscribe(series, "A1")
    items.add_donation(buyer="b", nonce="n", fund=make_fund(), amount_minor=500)
    pay_for(baskets.of_buyer("b"))
    sell(hold_at_counter(show, "A1"), "comp")
    sell_on_invoice(hold_at_counter(show, "A2"))
    gift_sales.issue_card(amount_minor=700, currency="EUR", nonce=nonce(), staff_id=clerk(), method="cash")
    told = listener.news("order.confirmed")
    sizes = [(len(each["bookings"]), len(each["items"]), each["total_minor"]) for each in told]
    assert (told[0]["order"], sizes) == (
        order_of(season).reference,
        [(2, 0, 6000), (0, 1, 500), (1, 0, 0), (1, 0, 2500), (0, 1, 700)],
    )


def test_what_is_rolled_back_is_not_told(sound, listen):
    booking, listener = hold_at_counter(make_show(), "A1"), listen()
    with uncommitted(lambda: (sell(booking), transaction.set_rollback(True))):
        assert listener.news() == []
    assert (Delivery.objects.count(), fresh(booking).status) == (0, "held")


def test_a_late_payment_that_buys_nothing_is_only_a_refund(show, listen):
    press(payment := start_paying(booking := hold_seats(show, "A1")))
    pass_deadline(booking)
    hold_seats(show, "A1")
    listener = listen()
    come_back(payment)
    assert listener.news() == ["refund.created"]
    run_sweeps()
    assert [(each["status"], each["reason"]) for each in listener.news("refund.changed")] == [
        ("succeeded", "too_late")
    ]


def test_a_refund_by_hand_is_told_when_owed_and_when_paid(show, listen):
    booking, listener = sell(hold_at_counter(show, "A1")), listen()
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.get().id])
    assert [(each["status"], each["amount_minor"]) for each in listener.news("refund.created")] == [
        ("to_collect", 2500)
    ]
    mark_paid_by_hand(refund=Refund.objects.get(), staff_id=clerk())
    assert [each["status"] for each in listener.news("refund.changed")] == ["by_hand"]


def test_each_change_to_a_ticket_is_told(listen):
    show, question = resale_show(), Question.objects.create(label="Name", kind="name", per_ticket=True)
    booking, season = buy(hold_seats(show, "A1", "A2")), subscribe(make_series(2), "A1")
    billing, listener = sell_on_invoice(hold_at_counter(show, "B9"), withhold=True), listen()

    def first():
        return booking.tickets.filter(status="valid").first()

    pass_on(booking=booking, ticket_id=first().id, name="Ben", email="ben@example.com")
    take_back(booking=booking, ticket_id=first().id)
    answers.change(bookings=[fresh(booking)], typed={f"answer_{question.id}_{first().line_id}": "Cleo"})
    move(booking, show, "B1", tickets=[first()])
    move(booking, make_show(), "B1", tickets=[first()])
    assert changes(listener) == [
        ("passed_on", 2),
        ("taken_back", 2),
        ("renamed", 1),
        ("moved", 2),
        ("exchanged", 1),
    ]
    list_tickets(fresh(booking))
    buy(hold_seats(show, "A2"), email="ben@example.com")
    release_tickets(billing=billing, staff_id=clerk())
    subscribers.replace_code(ticket=season.tickets.get(), seen=0)
    assert changes(listener) == [("resold", 1), ("released", 1), ("new_code", 1), ("new_code", 1)]


def test_passages_are_told_online_or_offline_and_refusals_are_not(show, listen):
    ticket, listener = buy(hold_seats(show, "A1")).tickets.get(), listen()
    admitted = scan(show, ticket)
    scan(show, ticket)
    send(show, queued(ticket, "out"))
    undo(scan=admitted, staff_id=usher())
    told = [
        (each["ticket"], each["direction"], each["is_undone"]) for each in listener.news("ticket.scanned")
    ]
    assert told == [(ticket.id, "in", False), (ticket.id, "out", False), (ticket.id, "in", True)]


def test_each_edit_of_a_show_is_told_once_and_a_draft_never(sound, listen, admin_client):
    listener, show = listen(), make_show(publish=False)
    submit(admin_client, show, max_tickets="4")
    assert listener.news() == []
    later = f"{show.starts_at + timedelta(hours=1):%Y-%m-%dT%H:%M}"
    label = show.labels.create(name="Quiet")
    edits = [
        lambda: publish_show(show_id=show.id),
        lambda: submit(admin_client, fresh(show), **{price_field(show): "30"}),
        lambda: submit(admin_client, fresh(show), starts_at=later),
        lambda: submit(admin_client, fresh(show.production), summary="New"),
        lambda: submit(admin_client, fresh(show.venue), address="1 High Street"),
        lambda: submit(admin_client, label, name="Relaxed"),
        lambda: submit(admin_client, show.prices.first().ticket_type, name="Grown-up"),
        lambda: edit_shows(versions={show.id: fresh(show).version}, edit=Edit(values={"max_tickets": 5})),
    ]
    for number, edit in enumerate(edits):
        edit()
        assert listener.news("show.changed") == [
            {"id": show.id, "show": show.slug, "is_series": False, "status": "published"}
        ], number
    cancel_show(show_id=show.id)
    assert [each["status"] for each in listener.news("show.changed")] == ["cancelled"]


def test_a_series_changes_with_its_nights(listen):
    series, listener = make_series(3), listen()
    cancel_show(show_id=(night := series.nights.first().show).id)
    told = {each["id"]: each["status"] for each in listener.news("show.changed")}
    assert told == {night.id: "cancelled", series.id: "published"}


def test_a_show_is_sold_out_by_its_last_sale_and_not_by_a_hold(sound, listen):
    show, listener = make_show(rows="", standing=2), listen(topics=["show.sold_out", "show.available"])
    first, last = buy(hold_standing(show, 1)), hold_standing(show, 1)
    assert (watch_sell_outs(), listener.news()) == (0, [])
    buy(last)
    assert (listener.news("show.sold_out"), watch_sell_outs()) == ([{"show": show.slug}], 0)
    cancel_booking(booking=first, staff_id=clerk())
    assert (watch_sell_outs(), listener.news()) == (1, ["show.available"])
    buy(hold_standing(show, 1))
    assert listener.news() == ["show.sold_out"]


def test_blocking_the_last_seat_sells_a_show_out_too(listen):
    show, listener = make_show(rows="A", per_row=2), listen(topics=["show.sold_out"])
    buy(hold_seats(show, "A1"))
    set_block(show_id=show.id, place_ids=[place(show, "A2").id], reason="house")
    assert (watch_sell_outs(), listener.news()) == (1, ["show.sold_out"])


def test_the_last_places_sold_all_at_once_are_told_exactly(sound, listen):
    show = make_show(rows="", standing=20)
    payments, listener = [start_paying(hold_standing(show, 1)) for _ in range(20)], listen()
    for payment in payments:
        press(payment)
    race(*(partial(come_back, each) for each in payments * 2), *[watch_sell_outs] * 5)
    watch_sell_outs()
    assert sorted(listener.news()) == ["order.confirmed"] * 20 + ["show.sold_out"]


def test_a_receiver_gets_only_its_topics_and_nothing_while_it_is_off(show, listen):
    refunds, off = listen(topics=["refund.created"]), listen()
    Receiver.objects.filter(id=off.receiver.id).update(is_active=False)
    cancel_booking(booking=buy(hold_seats(show, "A1")), staff_id=clerk())
    assert (refunds.news(), off.calls, Delivery.objects.count()) == (["refund.created"], [], 1)


def test_with_no_receiver_a_purchase_and_a_scan_run_no_statement_for_webhooks(show):
    with CaptureQueriesContext(connection) as queries:
        scan(show, buy(hold_seats(show, "A1")).tickets.get())
    about = [
        each["sql"]
        for each in queries
        if any(name in each["sql"] for name in ("_receiver", "_delivery", "_sellout"))
    ]
    # The look at the receivers is part of the statement that takes the show's lock.
    assert ["pg_advisory_xact_lock_shared" in each for each in about] == [True] * 3


def test_deleting_a_receiver_during_a_purchase_fails_neither(sound, listen):
    booking, receiver = hold_at_counter(make_show(), "A1"), listen().receiver
    with uncommitted(lambda: sell(booking)):
        receiver.delete()
    assert (fresh(booking).status, Delivery.objects.count()) == ("confirmed", 1)
    prune()
    assert not Delivery.objects.exists()
