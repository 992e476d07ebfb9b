"""Listed and resold tickets at a door that is offline, or at the wrong gate."""

import pytest

from bookings.door.traffic import conflicts
from tests.admin.forms import text
from tests.admin.front_of_house.test_door_offline import REFUSAL, Phone
from tests.door.door_steps import add_gate, oversold_show, queued, scan, send
from tests.helpers import buy, fresh, hold_seats, hold_standing, place
from tests.orders.steps import paid_back
from tests.resale.steps import allow_resale, list_tickets, resale_show, states, valid


@pytest.fixture
def show(db):
    return resale_show(standing=1)


@pytest.fixture
def listed(show):
    return list_tickets(buy(hold_seats(show, "A1")))[0]


def test_a_seller_let_in_offline_comes_off_sale_when_the_phone_syncs(show, listed):
    held = hold_seats(show, "A1")
    assert send(show, queued(listed.ticket))[0].outcome == "admitted"
    assert (states([listed]), fresh(held).status, place(show, "A1").status) == (
        ["withdrawn"],
        "released",
        "sold",
    )


def test_a_seller_let_in_offline_after_the_sale_is_reported_and_the_buyer_gets_in(show, listed, admin_client):
    (new,) = valid(buy(hold_seats(show, "A1")))
    (wrongly,) = send(show, queued(listed.ticket, code=listed.ticket.code))
    assert (list(conflicts()), scan(show, new).outcome, paid_back()) == (
        [wrongly],
        "admitted",
        {"online": 2500},
    )
    assert "The ticket has been resold." in text(admin_client.get(f"/admin/door/{show.id}/entries/"))


def test_the_server_and_the_phones_list_both_call_it_resold(show, listed, admin_client):
    (new,) = valid(buy(hold_seats(show, "A1")))
    phone = Phone(admin_client, show)
    phone.refresh()
    words = phone.head["words"][phone.row_with(listed.ticket.code)[REFUSAL]]
    said = admin_client.post(
        f"{phone.base}scan/", {"code": listed.ticket.code, "door": "North", "key": "k"}
    ).json()
    assert (words["heading"], said["heading"], phone.row_with(new.code)[REFUSAL]) == ("Resold", "Resold", "")


def test_a_scan_that_lets_no_one_in_leaves_it_on_sale(show, listed):
    add_gate(show, "North", zones=["Floor"])
    add_gate(show, "South", sections=["Stalls"])
    answers = [
        scan(show, listed.ticket),
        scan(show, listed.ticket, leaving=True),
        scan(resale_show(), listed.ticket),
    ]
    assert ([each.outcome for each in answers], states([listed])) == (
        ["wrong_gate", "not_in", "wrong_show"],
        ["listed"],
    )


def test_a_seller_is_let_in_to_an_oversold_zone_while_someone_holds_their_place(db):
    show, (ticket, _other) = oversold_show(1, 1, parties=[2])
    allow_resale(show)
    list_tickets(ticket.booking, [ticket])
    held = hold_standing(show, 1)
    assert (scan(show, ticket).outcome, fresh(held).ended_by) == ("admitted", "seller_came")


def test_a_ticket_that_was_let_in_says_so_and_offers_nothing_more(show, listed, client):
    scan(show, listed.ticket)
    page = text(client.get(listed.ticket.booking.get_absolute_url()))
    assert [each in page for each in ("Used at the door", "Pass on", "Resell")] == [True, False, False]
