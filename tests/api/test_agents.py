"""Sales that are paid elsewhere, and refunds: where the money is, and who must pay it back."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core import mail

from bookings.admin.pages import url_of
from bookings.models import ApiKey, Payment, Refund
from bookings.orders import agents
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking
from bookings.reports.cash_up import cash_up
from bookings.reports.movements import read_movements
from bookings.reports.scope import Scope
from bookings.tickets.transfers import pass_on
from tests.admin.forms import text
from tests.api.steps import Program, all_but, booking_of
from tests.helpers import buy, come_back, fresh, hold_seats, make_show, press, run_sweeps, start_paying
from tests.orders.steps import add, balance, clerk, hold_at_counter, make_card, make_extra, move, sell
from tests.privacy.steps import columns_with, erase, put_in_the_past
from tests.resale.steps import list_tickets, resale_show
from tests.seasons.steps import make_series
from tests.visitor import Visitor

pytestmark = pytest.mark.django_db


def ids(sale):
    return [each["id"] for each in sale["tickets"]]


def all_days():
    today = datetime.now(UTC).date()
    return Scope("UTC", today - timedelta(1), today + timedelta(1))


def in_the_books(account):
    movements = read_movements(all_days(), datetime.now(UTC) + timedelta(hours=1))
    return -sum(each.credited(account) for each in movements)


def test_an_agents_sale_has_tickets_and_is_in_the_books_but_in_no_till(api, show, admin_client):
    sale = api.sell(show, "A1", "A2")
    booking = booking_of(sale)
    assert [each["code"] for each in sale["tickets"]] == [each.code for each in booking.tickets.all()]
    assert Visitor().get(sale["tickets_url"]).state == "confirmed"
    run_sweeps()
    assert [each.to for each in mail.outbox] == [["ann@example.com"]]
    assert (cash_up(all_days()), in_the_books("agent"), agents.takings_of(api.key.pk)) == (
        [],
        5000,
        {"EUR": 5000},
    )
    assert f"Made by: {api.key.account}" in text(admin_client.get(url_of(booking)))
    assert "Paid to an agent" in text(admin_client.get("/admin/reports/"))
    assert "Taken by agents" in text(admin_client.get("/admin/books/?month=" + f"{datetime.now(UTC):%Y-%m}"))


def test_the_buyer_is_written_to_in_the_language_of_the_hold(api, show):
    headers = {"Idempotency-Key": "once", "Accept-Language": "de"}
    hold = api.send("POST", "holds/", {"show": show.slug, "quantity": 1}, **headers).data
    api.confirm(hold, email="ann@example.com")
    run_sweeps()
    assert "Karte" in mail.outbox[0].subject


def test_it_is_sold_only_for_the_amount_due_and_only_once(api, show):
    hold = api.hold(show, "A1")
    path = f"holds/{hold['reference']}/confirm/"
    add(booking_of(hold), extras={make_extra(show): 1}, card=(card := make_card(500)))
    assert api.refused(path, amount_minor=2500) == (409, "outdated")
    assert api.do(path, amount_minor=3500)["status"] == "confirmed"
    assert "sold this hold already" in api.post(path, amount_minor=3500).data["detail"]
    assert dict(Payment.objects.values_list("method", "amount_minor")) == {"agent": 3500, "gift": 500}
    assert balance(card) == 0


def test_an_agent_is_told_not_to_take_money_for_what_is_paid_online(api, show):
    hold = api.hold(show, "A1")
    buy(booking_of(hold))
    assert (
        "Do not take money"
        in api.post(f"holds/{hold['reference']}/confirm/", amount_minor=2500).data["detail"]
    )


def test_a_pay_page_that_is_paid_after_the_agents_sale_is_refunded(api, show):
    hold = api.hold(show, "A1")
    payment = start_paying(booking_of(hold))
    press(payment)
    api.confirm(hold)
    come_back(payment)
    assert (Refund.objects.get().payment, booking_of(hold).tickets.count()) == (payment, 1)
    assert booking_of(hold).email == "ann@example.com"


def test_the_limit_per_person_binds_an_agent_across_channels(api):
    show = make_show(max_per_person=2)
    assert api.refused("holds/", show=show.slug, quantity=3) == (409, "over_limit")
    buy(hold_seats(show, "A1", "A2"), email="ann@example.com")
    path = f"holds/{api.hold(show, 'B1')['reference']}/confirm/"
    assert api.refused(path, amount_minor=2500, email="Ann+more@example.com") == (409, "over_limit")
    assert api.do(path, amount_minor=2500, email="ben@example.com")["status"] == "confirmed"


def test_a_season_ticket_has_one_code_and_its_limit(api):
    series = make_series(2)
    type(series).objects.filter(id=series.id).update(max_per_person=1)
    sale = api.sell(series, "A1")
    assert len({each["code"] for each in sale["tickets"]}) == 1
    night = sale["tickets"][1]
    assert api.do("scans/", show=night["show"], code=night["code"])["is_entry"]
    path = f"holds/{api.hold(series, 'B1')['reference']}/confirm/"
    assert api.refused(path, amount_minor=6000, email="ann@example.com") == (409, "over_limit")


def test_a_free_show_needs_no_money(api):
    sale = api.sell(make_show(price=0), "A1", email="")
    assert (bool(sale["tickets"][0]["code"]), Payment.objects.count()) == (True, 0)
    assert api.do("refunds/", booking=sale["reference"], tickets=ids(sale))["booking_status"] == "cancelled"


def test_the_code_of_a_ticket_that_was_passed_on_is_not_the_agents(api, show):
    sale = api.sell(show, "A1")
    pass_on(booking=booking_of(sale), ticket_id=ids(sale)[0], name="Ben", email="ben@example.com")
    assert api.get(f"holds/{sale['reference']}/")["tickets"][0]["code"] is None


def test_an_agent_who_sells_a_listed_seat_pays_its_seller(api):
    show = resale_show()
    seller = buy(hold_seats(show, "A1"), email="ben@example.com")
    list_tickets(seller)
    api.sell(show, "A1")
    assert (Refund.objects.get().amount_minor, Refund.objects.get().reason) == (2500, "resale")
    assert [each["status"] for each in api.all("tickets/")] == ["resold", "valid"]


def test_a_seller_who_bought_from_an_agent_is_told_who_pays(api):
    page = Visitor().get(api.sell(resale_show(), "A1")["tickets_url"] + "resell/").text
    assert ("through the agent" in page, "by the box office" in page) == (True, False)


def test_an_agent_refunds_only_their_own_sales_and_pays_back_themselves(api, show):
    agent = Program(all_but("refunds"), name="Kiosk")
    own, others = agent.sell(show, "A1", "A2"), api.sell(show, "B1")
    paid_online = buy(booking_of(agent.hold(show, "B5")))
    for reference in (others["reference"], paid_online.reference):
        assert agent.refused("refunds/", booking=reference, amount_minor=1) == (404, "not_found")
    back = agent.do("refunds/", booking=own["reference"], tickets=ids(own)[:1])
    assert (back["amount_minor"], back["booking_status"], back["refunds"][0]["status"]) == (
        2500,
        "confirmed",
        "by_hand",
    )
    assert (agents.takings_of(agent.key.pk), in_the_books("agent"), cash_up(all_days())) == (
        {"EUR": 2500},
        5000,
        [],
    )
    assert "goes back through the agent" in Visitor().get(own["tickets_url"]).text
    assert agent.refused("refunds/", booking=own["reference"], tickets=ids(own)) == (409, "refused")
    assert booking_of(own).tickets.filter(status="valid").count() == 1


@pytest.mark.parametrize("by", ["staff", "another key", "cancelling the show", "a cheaper exchange"])
def test_any_other_refund_of_an_agents_money_waits_for_staff(api, show, by, admin_client):
    sale = api.sell(show, "A1")
    if by == "staff":
        cancel_booking(booking=booking_of(sale), staff_id=clerk())
    elif by == "another key":
        Program().do("refunds/", booking=sale["reference"], tickets=ids(sale))
    elif by == "a cheaper exchange":
        move(booking_of(sale), make_show(price=0), "A1")
    else:
        cancel_show(show_id=show.id)
    run_sweeps()
    refund = Refund.objects.get()
    assert (refund.status, refund.amount_minor, agents.takings_of(api.key.pk)) == (
        "to_collect",
        2500,
        {"EUR": 2500},
    )
    assert f"Paid to an agent: {api.key.account}" in text(admin_client.get("/admin/attention/"))
    ApiKey.objects.update(scopes=["holds", "agent"])
    owed = api.get("refunds/")
    assert [(each["order"], each["status"]) for each in owed["results"]] == [(sale["order"], "to_collect")]
    assert Program(["holds", "agent"]).all("refunds/") == []
    said = text(admin_client.post(f"/admin/attention/handed-back/{refund.id}/", follow=True))
    assert "recorded as paid back. It is in no cash-up." in said
    assert [each["status"] for each in api.all(f"refunds/?changed_since={owed['as_of']}")] == ["by_hand"]
    assert (agents.takings_of(api.key.pk), in_the_books("agent"), in_the_books("owed")) == ({"EUR": 0}, 0, 0)


def test_a_refund_goes_back_the_way_that_it_came_and_no_key_hands_over_cash(api, show):
    online, cash = buy(hold_seats(show, "A1")), sell(hold_at_counter(show, "A2"))
    for booking, status in ((online, "owed"), (cash, "to_collect")):
        back = api.do("refunds/", booking=booking.reference.lower(), amount_minor=500)
        assert [(each["status"], each["amount_minor"]) for each in back["refunds"]] == [(status, 500)]
        assert booking.events.last().staff_id == api.key.pk
        assert (
            "Only €20.00 is left"
            in api.post("refunds/", booking=booking.reference, amount_minor=2001).data["detail"]
        )
    rest = api.do("refunds/", booking=online.reference, tickets=[online.tickets.get().id])
    assert (rest["amount_minor"], fresh(online).status) == (2000, "cancelled")
    assert api.refused("refunds/", booking=cash.reference, tickets=[online.tickets.get().id]) == (
        400,
        "invalid",
    )
    assert api.refused("refunds/", booking=cash.reference) == (400, "invalid")
    assert api.refused("refunds/", booking=hold_seats(show, "B1").reference, amount_minor=1) == (
        409,
        "refused",
    )


def test_nothing_that_the_api_keeps_outlasts_an_erasure(api, show):
    person = {"name": "Zelda Quokka", "email": "quokka@example.com"}
    api.confirm(api.hold(show, "A1"), **person)
    other = api.hold(show, "A5")
    api.do(f"holds/{other['reference']}/pay-link/", amount_minor=2500, **person)
    api.post(f"holds/{other['reference']}/pay-link/", amount_minor=2500, name="Quokka", email="quokka@")
    press(payment := Payment.objects.get(method="online"))
    come_back(payment)
    run_sweeps()
    since = api.get("customers/")["as_of"]
    put_in_the_past(show)
    erase(person["email"])
    assert columns_with("quokka") == set()
    assert [each["is_erased"] for each in api.all(f"customers/?changed_since={since}")] == [True]
    assert [each["name"] for each in api.all(f"orders/?changed_since={since}")] == ["", ""]
