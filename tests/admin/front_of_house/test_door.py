import re
import secrets
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from bookings.door.scans import undo
from bookings.errors import Refused
from bookings.inventory.catalog import get_catalog
from bookings.models import Booking, Extra, ExtraLine, Scan
from bookings.orders.box_office import reserve
from bookings.orders.cancellations import cancel_show
from bookings.orders.choices import choose_seats, choose_standing
from bookings.orders.exchanges import Difference, Exchange, exchange
from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.tickets.transfers import pass_on
from tests.admin.forms import text
from tests.door.door_steps import floor, oversold_show, scan, usher
from tests.helpers import buy, fresh, hold_seats, make_show, pass_deadline, place
from tests.orders.steps import hold_at_counter
from venues.models import Show
from venues.times import format_local


@pytest.fixture
def show(db):
    return make_show(timezone="Europe/Berlin")


@pytest.fixture
def send(staff_client, show):
    client = staff_client("change_ticket")

    def send_(route, **values):
        values = {"door": "North", "key": secrets.token_hex(8)} | values
        return client.post(f"/admin/door/{show.id}/{route}/", values)

    send_.client = client
    return send_


def ticket_for(show, label, **details):
    return buy(hold_seats(show, label), **details).tickets.get()


def move(ticket, show, choice=None, label=""):
    choice = choice or choose_seats(get_catalog(show.slug), [place(show, label).id])
    nonce = secrets.token_hex(8)
    return exchange(
        Exchange(ticket.booking, [ticket.id], show.id, choice, Difference.KEEP_PRICE, usher(), nonce)
    )


def test_a_typed_code_admits_once_and_then_says_when_where_and_by_whom(show, send):
    ticket = ticket_for(show, "A1")
    variant = Extra.objects.create(name="Parking").variants.create(price_minor=0)
    ExtraLine.objects.create(booking=ticket.booking, variant=variant, price_minor=0, tax_rate=0, tax_minor=0)
    Booking.objects.update(has_addons=True)
    first = send("scan", code=f" {ticket.printed_code.lower()}\n", key="one").json()
    assert [first[part] for part in ("heading", "place", "kind", "name", "note")] == [
        "Come in",
        "Stalls, Row A, Seat 1",
        "Adult",
        "Ann Example",
        "Extras for the whole booking: 1 × Parking",
    ]
    second = send("scan", code=ticket.code, door="South").json()
    at = format_local(fresh(ticket).admitted_at, "Europe/Berlin", "HH:mm")
    assert second["heading"] == "Already used"
    assert f"at {at}" in second["note"]
    assert second["note"].endswith("North, by staff0.")
    assert send("scan", code=ticket.code, key="one").json() == first


def test_every_ticket_that_is_no_good_is_refused_with_its_reason(show, send):
    other = make_show()
    refunded, passed, swapped, sound = (ticket_for(show, f"A{n}") for n in range(1, 5))
    cancel_booking(booking=refunded.booking)
    pass_on(booking=passed.booking, ticket_id=passed.id, name="Bo", email="bo@example.com")
    elsewhere = move(swapped, other, label="A1").tickets.get()
    codes = [refunded.code, passed.code, swapped.code, elsewhere.code, "", "\0", "https://example.com/é" * 99]
    answers = [send("scan", code=code).json() for code in codes]
    assert [a["outcome"] for a in answers] == [
        "refunded",
        "replaced",
        "exchanged",
        "wrong_show",
        *["unknown"] * 3,
    ]
    assert other.when in answers[3]["note"]
    cancel_show(show_id=show.id)
    assert send("scan", code=sound.code).json()["outcome"] == "cancelled"
    assert [fresh(each).admitted_at for each in (sound, elsewhere)] == [None, None]


@pytest.mark.parametrize(
    "bad", [{"door": " "}, {"door": "x" * 41}, {"door": "a\0"}, {"key": ""}, {"key": "\0"}]
)
def test_a_malformed_scan_admits_no_one(show, send, bad):
    response = send("scan", code=ticket_for(show, "A1").code, **bad)
    assert (response.status_code, list(response.json()), Scan.objects.count()) == (400, ["problem"], 0)


def test_a_key_never_gives_its_yes_to_another_ticket(show, send):
    send("scan", code=ticket_for(show, "A1").code, key="one")
    assert send("scan", code=ticket_for(show, "A2").code, key="one").status_code == 400


def test_an_undo_takes_back_its_own_admission_and_no_later_one(show, send):
    ticket = ticket_for(show, "A1")
    first = send("scan", code=ticket.code, key="one").json()
    assert send("undo", scan=first["scan"]).json()["outcome"] == "undone"
    assert send("scan", code=ticket.code, key="one").json()["outcome"] == "undone"
    assert send("scan", code=ticket.code).json()["outcome"] == "admitted"
    send("undo", scan=first["scan"])
    used = send("scan", code=ticket.code).json()
    assert used["outcome"] == "used"
    assert send("undo", scan=used["scan"]).status_code == 400


def test_an_admission_follows_its_ticket_to_another_seat(show, send):
    ticket = ticket_for(show, "A1")
    first = send("scan", code=ticket.code).json()
    moved = move(ticket, show, label="B1").tickets.get(status="valid")
    assert "North" in send("scan", code=moved.code).json()["note"]
    send("undo", scan=first["scan"])
    assert send("scan", code=moved.code).json()["outcome"] == "admitted"


def test_only_an_undo_makes_room_in_a_full_zone(db):
    show, (first, second) = oversold_show(1, 2, parties=[1, 1], rows="A")
    seated = ticket_for(show, "A1")
    admission = scan(show, first)
    assert (scan(show, second).outcome, scan(show, seated).outcome) == ("full", "admitted")
    with pytest.raises(Refused, match="That zone is full"):
        move(seated, show, choose_standing(get_catalog(show.slug), floor(show).id, {None: 1}))
    refund_tickets(booking=first.booking, ticket_ids=[first.id])
    assert scan(show, second).outcome == "full"
    undo(scan=admission, staff_id=usher())
    assert scan(show, second).outcome == "admitted"


def test_names_are_found_whatever_their_case_or_accents(show, send):
    names = ["Łukasz Müller", "Дмитрий", "王小明", "Sean O'Brien-Strauß"]
    tickets = [ticket_for(show, f"A{n}", name=name) for n, name in enumerate(names, 1)]
    ticket_for(make_show(), "A1", name="Lukasz Muller")
    queries = ["MULLER lukasz", "дмит", "小明", "obrien strauss", tickets[0].booking.reference.lower()]
    found = [[row["name"] for row in send("search", q=q).json()["found"]] for q in queries]
    assert found == [[name] for name in [*names, names[0]]]
    assert send("search", q=tickets[2].printed_code).json()["found"][0]["name"] == names[2]
    assert send("search", q="% \0").json() == {"found": [], "total": 0}
    admitted = send("scan", ticket=tickets[1].id).json()
    assert send("search", q="дмит").json()["found"][0]["scan"] == admitted["scan"]
    assert send.client.get(f"/admin/door/{show.id}/count/").json()["total"] == "1 of 4 in"


def test_door_staff_see_names_and_seats_and_nothing_private(show, send, django_assert_max_num_queries):
    ticket = ticket_for(show, "A1", name="Zoe <b>")
    for n in range(2, 9):
        ticket_for(show, f"A{n}", name="Émile")
    with django_assert_max_num_queries(7):
        printed = send.client.get(f"/admin/door/{show.id}/list/")
    assert text(printed).rindex("Émile") < text(printed).index("Zoe <b>")
    home = send.client.get("/admin/")
    assert "Scan tickets" in text(home)
    seen = "".join(r.text for r in (home, printed, send("search", q="zoe"), send("scan", code=ticket.code)))
    for private in (ticket.booking.token, ticket.code, "example.com", "25.00", "2500"):
        assert private not in seen


@pytest.mark.parametrize("route", ["", "{}/", "{}/scan/", "{}/undo/", "{}/search/", "{}/count/", "{}/list/"])
def test_the_door_is_closed_to_strangers_and_to_other_staff(show, staff_client, route):
    url, other = f"/admin/door/{route.format(show.id)}", staff_client("view_booking", "view_show")
    assert (other.get(url).status_code, other.post(url).status_code) == (403, 403)
    assert Client().post(url).url.startswith("/admin/login/")


def test_undoing_an_old_row_says_that_the_guest_is_still_in(show, send):
    ticket = ticket_for(show, "A1")
    first = send("scan", code=ticket.code, key="one").json()
    assert [send("undo", scan=first["scan"]).json()["heading"] for _twice in range(2)] == ["Undone"] * 2
    send("scan", code=ticket.code, door="South")
    for answer in (send("undo", scan=first["scan"]), send("scan", code=ticket.code, key="one")):
        assert (answer.json()["heading"], "South" in answer.json()["note"]) == ("Still in", True)
    assert fresh(ticket).admitted_at


def test_an_undo_does_not_promise_entry_to_a_ticket_that_was_refunded(show, send):
    ticket = ticket_for(show, "A1")
    first = send("scan", code=ticket.code).json()
    cancel_booking(booking=ticket.booking)
    assert send("undo", scan=first["scan"]).json()["note"] == "This ticket is no longer valid."


def test_an_unpaid_reservation_is_named_and_cannot_be_let_in(show, send):
    booking = hold_at_counter(show, "A1")
    reserve(booking=booking, revision=1, until=show.starts_at, staff_id=usher(), name="Jan Müller")
    for q in ("muller", "mueller", booking.reference):
        (row,) = send("search", q=q).json()["found"]
        assert (row["name"], row["place"], row["ticket"]) == ("Jan Müller", "Reserved, not paid", None)
        assert f"Kept until {format_local(show.starts_at, 'Europe/Berlin')}" in row["note"]
    assert send("scan", code=booking.reference).json()["heading"] == "Reserved, not paid"
    paid = buy(hold_seats(show, "B9"))
    assert send("scan", code=paid.reference).json()["heading"] == "A booking reference"
    assert not paid.tickets.get().admitted_at
    pass_deadline(booking)
    assert "It ran out" in send("search", q="muller").json()["found"][0]["note"]


@pytest.mark.parametrize(
    ("hours", "expected"),
    [
        ([(-5, -2), (0.6, 3), (24, 26)], 1),
        ([(-3, 0.2), (0.6, 3)], 1),
        ([(-0.3, 2), (3, 5)], 0),
        ([(-50, 5), (20, 22)], 0),
        ([(-5, -2), (100, 102)], 1),
        ([(-3, -1)], 0),
    ],
)
def test_the_show_whose_doors_are_open_or_else_the_next_is_preselected(db, staff_client, hours, expected):
    now, shows = timezone.now(), [make_show(rows="A", per_row=1) for _each in hours]
    for show, (starts, ends) in zip(shows, hours, strict=True):
        times = {"starts_at": now + timedelta(hours=starts), "ends_at": now + timedelta(hours=ends)}
        Show.objects.filter(id=show.id).update(**times)
    page = staff_client("change_ticket").get("/admin/door/").text
    assert re.findall(r'value="(\d+)" required checked', page) == [str(shows[expected].id)]


def test_later_shows_are_folded_away_but_never_the_chosen_one(db, staff_client):
    venue, client = make_show(rows="A", per_row=1).venue, staff_client("change_ticket")
    for _later in range(4):
        make_show(venue=venue)
    ids = [str(each.id) for each in Show.objects.all()]

    def offered(**query):
        page = client.get("/admin/door/", query).text
        return [re.findall(r'value="(\d+)" required', part) for part in page.split("Later shows")]

    assert (offered(), offered(show=ids[3])) == ([ids[:3], ids[3:]], [ids])
