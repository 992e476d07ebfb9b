"""The list that a phone fetches, what it sends, and the manager's page."""

import gzip
import html
import json
import re
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest
from django.conf import settings
from django.utils import timezone

from bookings import modes
from bookings.admin.front_of_house import door
from bookings.admin.front_of_house.door_offline import files_of_the_page
from bookings.db import rows
from bookings.door import changes, guests
from bookings.door.phone_list import digest
from bookings.door.scans import ticket_with_code, undo
from bookings.door.traffic import conflicts
from bookings.models import Answer, DoorPhone, Line, Question, Scan, SeasonTicket, Ticket
from bookings.orders.box_office import correct_details
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking, refund_extras
from bookings.payments.attention import keep_test_tickets
from bookings.privacy.erasure import erase_person
from bookings.privacy.traces import find_traces
from bookings.seasons.subscribers import replace_code
from bookings.tickets.transfers import pass_on, take_back
from tests.admin.forms import submit, text
from tests.door.door_steps import PHONE_CLOCK, add_gate, queued, scan, send, usher
from tests.helpers import buy, fresh, hold_seats, make_show, run_sweeps
from tests.imports.steps import import_csv, import_seats, sales
from tests.orders.steps import add, make_extra, move
from tests.races.racing import uncommitted
from tests.seasons.steps import make_series, nights_of, scan_code, subscribe
from venues.models import Seat, Show
from venues.organiser import reload_organiser

ID, LINE, NAME, KIND, REFUSAL, GOOD, LOST, LATEST = 0, 1, 2, 5, 6, 7, 8, 9


class Phone:
    def __init__(self, client, show):
        self.client, self.base, self.cursor, self.bookings = client, f"/admin/door/{show.id}/", "", {}

    def page(self, **more):
        fields = {"door": "North", "salt": "salt", "cursor": self.cursor}
        return self.client.post(f"{self.base}guests/", fields | more)

    def take_page(self):
        said = self.page().json()
        self.cursor, self.head = said["cursor"], said["head"]
        self.bookings |= {booking[0]: booking for booking in said["bookings"]}
        for booking_id, by_line in said["passages"].items():
            *party, tickets = self.bookings[int(booking_id)]
            tickets = [[*row[:LATEST], by_line.get(str(row[LINE]))] for row in tickets]
            self.bookings[int(booking_id)] = [*party, tickets]
        return said["isLast"]

    def refresh(self):
        while not self.take_page():
            pass
        return self.bookings

    def row_with(self, code):
        known = [row for booking in self.bookings.values() for row in booking[-1]]
        return max((row for row in known if digest("salt", code) in row[GOOD] + row[LOST]), default=None)

    def sync(self, *scans, **more):
        state = {"phone": "one", "door": "North", "now": PHONE_CLOCK, "listAt": 0, "rejected": 0}
        state |= {"scans": scans, "unsent": len(scans)} | more
        return self.client.post(f"{self.base}sync/", {"state": json.dumps(state)})


@pytest.fixture
def show(db):
    return make_show()


@pytest.fixture
def new_phone(staff_client):
    return partial(Phone, staff_client("change_ticket"))


def ticket_for(show, label, **details):
    return buy(hold_seats(show, label), **details).tickets.get()


def test_the_list_finds_each_kind_of_code_as_the_server_does_and_holds_nothing_private(db, new_phone):
    series = make_series(2)
    show = nights_of(series)[0]
    import_csv(sales(series, "A1", "A2", "A3"))
    kept, lost, passed = SeasonTicket.objects.all()
    replace_code(ticket=lost, seen=0)
    night = Ticket.objects.get(line__season_ticket=passed, booking__show=show)
    pass_on(booking=night.booking, ticket_id=night.id, name="Bo Holder", email="bo@example.com")
    import_seats(show, "B1", order="X-2")
    import_seats(make_show(), "B1", "B2", order="X-3")
    single, refunded = ticket_for(show, "B3"), ticket_for(show, "B4")
    cancel_booking(booking=refunded.booking)
    Seat.objects.filter(id=single.line.seat_id).update(access="wheelchair")
    Line.objects.filter(id=single.line_id).update(guest_name="Gus Guest")
    question = Question.objects.create(label="Needs", at_door=True)
    Answer.objects.create(question=question, booking=single.booking, text="Epilepsy")

    phone = new_phone(show)
    stored = json.dumps([phone.refresh(), phone.head])
    held = Ticket.objects.get(holder_name="Bo Holder")
    old_codes = [kept.code, lost.code, passed.code, "OLDA1", "OLDA2", "OLDA3", "OLDB1"]
    for code in (*old_codes, fresh(lost).code, held.code, single.code, refunded.code):
        row = phone.row_with(code)
        assert row[ID] == ticket_with_code(code, show.id)
        is_replaced = digest("salt", code) in row[LOST] or row[REFUSAL] == "passed_on"
        expected = "replaced" if is_replaced else row[REFUSAL] or "admitted"
        assert scan_code(show, code).replace("used", "admitted") == expected
        assert code not in stored
    assert [phone.row_with(code) for code in ("OLDB2", night.code)] == [None, None]
    assert [phone.row_with(each.code)[NAME] for each in (held, single)] == ["Bo Holder", "Gus Guest"]
    assert (phone.row_with(single.code)[KIND], phone.bookings[single.booking_id][3]) == (
        "Adult, wheelchair space",
        1,
    )
    for private in (
        "example.com",
        "Epilepsy",
        single.booking.token,
        single.booking.reference,
        held.holder_token,
    ):
        assert private not in stored


def test_a_test_ticket_is_refused_in_the_list_until_staff_keep_it(show, new_phone, monkeypatch):
    ticket, phone = ticket_for(show, "A1"), new_phone(show)
    monkeypatch.setattr(modes, "is_live", lambda: True)
    phone.refresh()
    assert phone.row_with(ticket.code)[REFUSAL] == "test"
    assert send(show, queued(ticket)) == [conflicts().get(outcome="test")]
    keep_test_tickets(booking=ticket.booking, staff_id=usher())
    assert phone.page().json()["isStart"]
    phone.refresh()
    assert phone.row_with(ticket.code)[REFUSAL] == ""


def test_deltas_carry_every_change(transactional_db, new_phone):
    series = make_series(2)
    show = nights_of(series)[0]
    subscribe(series, "B1")
    first, second, third, untouched = (
        ticket_for(show, f"A{n}", email=f"{n}@example.com") for n in range(1, 5)
    )
    shirt, with_extra = make_extra(show), hold_seats(show, "A5")
    add(with_extra, extras={shirt: 1})
    with_extra = buy(with_extra)
    phone = new_phone(show)
    was = ("Ann Example", "1@example.com")
    for change in (
        lambda: ticket_for(show, "A6"),
        lambda: scan(show, first, "South"),
        lambda: scan(show, first, leaving=True),
        lambda: send(show, queued(first)),
        lambda: undo(scan=Scan.objects.latest("id"), staff_id=usher()),
        lambda: correct_details(booking=first.booking, name="Anne", email=was[1], was=was, staff_id=usher()),
        lambda: pass_on(booking=second.booking, ticket_id=second.id, name="Bo", email="bo@example.com"),
        lambda: move(third.booking, show, "A9"),
        lambda: cancel_booking(booking=third.booking),
        lambda: (run_sweeps(), erase_person(traces=find_traces(email="3@example.com"))),
        lambda: replace_code(ticket=SeasonTicket.objects.get(), seen=0),
        lambda: refund_extras(booking=with_extra, extra_ids=[with_extra.extra_lines.get().id]),
        lambda: Line.objects.filter(id=first.line_id).update(guest_name="Gus"),
    ):
        before = dict(phone.refresh())
        change()
        assert before != phone.refresh() == new_phone(show).refresh()
    assert not phone.page().json()["isStart"]

    add_gate(show, "North")
    add_gate(show, "South", sections=["Stalls"])
    cancel_show(show_id=show.id)
    show.venue.sections.update(name="Circle")
    assert "Circle, Row A, Seat 4" in phone.refresh()[untouched.booking_id][-1][0]
    assert (list(phone.head["elsewhere"].values()), phone.head["isCancelled"]) == (["Go to South."], True)


def test_an_entry_is_sent_without_its_booking_and_hides_no_other_change(transactional_db, new_phone):
    show = make_show()
    plain, moved, returned, erased, refunded = (ticket_for(show, f"A{n}") for n in range(1, 6))
    for each, email in ((returned, "bo@example.com"), (erased, "cy@example.com")):
        pass_on(booking=each.booking, ticket_id=each.id, name="A Friend", email=email)
    scan(show, refunded)
    unpaid, phone = hold_seats(show, "A6"), new_phone(show)
    run_sweeps()
    phone.refresh()
    # Exactly now, whatever else is running on this server.
    [[(now,)]] = rows.run("SELECT pg_current_xact_id()::text::bigint")
    phone.cursor = str(changes.Cursor(changes.survey_of(show).edition, since=now))

    move(moved.booking, show, "A9")
    take_back(booking=returned.booking, ticket_id=returned.booking.tickets.latest("id").id)
    erase_person(traces=find_traces(email="cy@example.com"))
    cancel_booking(booking=refunded.booking)
    buy(unpaid)
    for ticket in Ticket.objects.filter(status="valid"):
        assert scan(show, ticket).outcome == "admitted"
    scan(show, refunded, leaving=True)

    said = phone.page().json()
    assert (list(said["passages"]), len(said["bookings"])) == ([str(plain.booking_id)], 5)
    assert phone.refresh() == new_phone(show).refresh()


def test_a_change_that_commits_after_later_ones_is_not_missed(transactional_db, new_phone, monkeypatch):
    monkeypatch.setattr(changes, "TICKETS_PER_PAGE", 1)
    show = make_show()
    slow, quick = ticket_for(show, "A1"), ticket_for(show, "A2")
    phone, paging = new_phone(show), new_phone(show)
    with uncommitted(partial(cancel_booking, booking=slow.booking)):
        scan(show, quick)
        phone.refresh()
        assert phone.row_with(quick.code)[LATEST]
        assert not phone.row_with(slow.code)[REFUSAL]
        assert not paging.take_page()
    assert paging.take_page()
    for each in (phone, paging):
        each.refresh()
        assert each.row_with(slow.code)[REFUSAL] == "refunded"


def test_only_what_was_written_since_the_cursor_is_sent():
    def survey(oldest_running):
        # Booking 1 was written by transaction 50, and booking 2 by 95. Transaction 97 scanned booking 3.
        numbers = [*(1, 50, 50, 1), *(2, 5, 5, 1), *(3, 50, 3, 1)]
        return changes.Survey(timezone.now(), oldest_running, 100, numbers, "e", frozenset(), [], {})

    def next_page(oldest_running, cursor):
        page = changes.next_page(survey(oldest_running), cursor)
        return page.booking_ids, page.scanned_ids, str(page.cursor), page.is_start

    for unknown in ("", "old.96.0.0", "e.x"):
        assert next_page(90, unknown) == ([1, 2, 3], [], "e.90.0.0", True)
    assert next_page(99, "e.95.0.0") == ([2], [3], "e.99.0.0", False)
    assert next_page(99, "e.97.0.0") == ([], [3], "e.99.0.0", False)
    assert next_page(96, "e.99.0.0") == ([], [], "e.99.0.0", False)


def test_phones_share_what_was_read_unless_one_is_ahead_and_scans_are_always_fresh(show, new_phone, settings):
    settings.SNAPSHOT_SECONDS = 1e9
    ticket, first, second = ticket_for(show, "A1"), new_phone(show), new_phone(show)
    first.refresh()
    scan(show, ticket)
    Line.objects.update(guest_name="Gus")
    second.refresh()
    assert (second.row_with(ticket.code)[NAME], bool(second.row_with(ticket.code)[LATEST])) == ("", True)
    survey = changes.survey_of(show)
    ahead = changes.Cursor(survey.edition, since=survey.oldest_running + 1)
    assert (len(survey.parties), changes.next_page(survey, str(ahead)).parties) == (1, {})


def test_the_list_is_compressed_and_takes_few_queries(show, new_phone, django_assert_max_num_queries):
    for number in range(1, 6):
        ticket_for(show, f"A{number}")
    phone = new_phone(show)
    phone.client.defaults["HTTP_ACCEPT_ENCODING"] = "gzip"
    with django_assert_max_num_queries(18):
        response = phone.page()
    assert len(json.loads(gzip.decompress(response.content))["bookings"]) == 5
    assert [phone.page(**bad).status_code for bad in ({"salt": ""}, {"door": ""})] == [400, 400]


def test_there_is_no_list_when_it_is_turned_off_or_the_show_is_over_but_scans_are_taken(
    show, new_phone, admin_client
):
    phone, ticket, ended = new_phone(show), ticket_for(show, "A1"), timezone.now() - timedelta(hours=4)
    Show.objects.update(starts_at=ended - timedelta(hours=2), ends_at=ended)
    assert phone.page().json() == {"none": "over"}
    submit(admin_client, "/admin/venues/organisersettings/1/change/", offline_door=False)
    reload_organiser()
    assert phone.page().json() == {"none": "off"}
    assert "data-keeps-no-lists" in phone.client.get("/admin/door/").text
    assert phone.sync(queued(ticket)).json()["count"]["total"] == "1 of 1 in"


@pytest.mark.parametrize(
    "bad", [{"scans": [{}] * 51}, {"scans": ["x" * 70_000]}, {"scans": 1}, {"now": "1"}, {"phone": "\0"}]
)
def test_a_malformed_call_is_refused(show, new_phone, bad):
    response = new_phone(show).sync(**bad)
    assert (response.status_code, list(response.json()), DoorPhone.objects.count()) == (400, ["problem"], 0)


def test_a_manager_sees_gates_phones_and_conflicts_and_marks_only_what_they_saw(show, new_phone, role_client):
    add_gate(show, "North")
    add_gate(show, "West")
    ticket, phone, manager = ticket_for(show, "A1", name="Zoe <b>"), new_phone(show), role_client("Manager")
    scan(show, ticket, "South")
    said = phone.sync(queued(ticket, ago=600, door="north"), {"key": "bad"}, unsent=9).json()
    (conflict,) = said["receipts"][0]["conflicts"]
    assert re.fullmatch(r"First .*, north, by staff0\. Again .*, South, by usher\.", conflict["note"])
    assert said["receipts"][1]["problem"]
    DoorPhone.objects.update(heard_at=timezone.now() - timedelta(minutes=7))

    page = manager.get(f"{phone.base}entries/")
    shown = " ".join(text(page).split())
    for words in ("Let in twice: Stalls, Row A, Seat 1", "Zoe <b>", "Silent since", "7 unsent"):
        assert words in shown
    assert [(gate["name"], gate["total"]) for gate in page.context["gates"]] == [
        ("North", 1),
        ("West", 0),
        ("South", 1),
    ]
    assert [counts for _minute, counts in page.context["minutes"]] == [[0, 0, 1], [1, 0, 0]]
    assert "1 not recorded" in shown
    assert f"{phone.base}entries/" in manager.get(f"/admin/venues/show/{show.id}/change/").text

    phone.sync(queued(ticket))
    for left in (1, 0):
        assert "People let in on a used or void ticket" in text(manager.get("/admin/attention/"))
        manager.post(f"/admin/attention/conflicts-seen/{show.id}/", {"seen": page.context["unseen"]})
        assert conflicts().filter(seen_at=None).count() == left
        page = manager.get(f"{phone.base}entries/")
    assert "Nothing needs attention" in text(manager.get("/admin/attention/"))


def test_a_scan_does_not_wait_for_the_count_of_a_large_show(show, new_phone, monkeypatch):
    monkeypatch.setattr(guests, "COUNTED_AT_ONCE", 1)
    phone, counts = new_phone(show), []
    for label in ("A1", "A2"):
        fields = {"ticket": ticket_for(show, label).id, "door": "North", "key": label}
        counts.append(phone.client.post(f"{phone.base}scan/", fields).json()["count"])
    assert counts == [{"total": "1 of 1 in", "rooms": ""}, None]
    assert phone.sync().json()["count"]["total"] == "2 of 2 in"


def test_only_a_gate_of_the_shows_venue_can_be_chosen(show, new_phone):
    client, other = new_phone(show).client, make_show()
    assert 'name="gate"' not in client.get("/admin/door/").text
    add_gate(show, "North")
    chosen = {"gate": "North", "door": "Main door"}
    assert client.get("/admin/door/", chosen | {"show": show.id}).url.endswith(f"/{show.id}/?door=North")
    assert "no such gate" in client.get("/admin/door/", chosen | {"show": other.id}).text
    pages = [client.get(f"/admin/door/{show.id}/?door={door}") for door in ("north", "Nort")]
    assert ["none of the venue's gates" in text(each) for each in pages] == [False, True]


def test_changing_the_door_keeps_the_show_however_far_off_it_is(show, new_phone, monkeypatch):
    monkeypatch.setattr(door, "SHOWS_OFFERED", 1)
    client, later = new_phone(show).client, make_show()
    Show.objects.filter(id=later.id).update(starts_at=show.ends_at, ends_at=show.ends_at + timedelta(hours=2))
    page = client.get(f"/admin/door/{later.id}/?door=North").text
    change = html.unescape(re.search(r'href="([^"]+)">Change show or door', page)[1])
    for address in (change, f"/admin/door/{later.id}/"):
        context = client.get(address, follow=True).context
        assert (context["chosen"], context["shows"]) == (later.id, [later, show])


def test_a_phone_forgets_its_entry_of_a_night_that_was_broken_off(transactional_db, new_phone):
    ticket = ticket_for(show := make_show(), "A1")
    phone = new_phone(show)
    phone.refresh()
    [[(now,)]] = rows.run("SELECT pg_current_xact_id()::text::bigint")
    phone.cursor = str(changes.Cursor(changes.survey_of(show).edition, since=now))
    phone.sync(queued(ticket, showEnds=int((timezone.now() + timedelta(hours=1)).timestamp())))
    assert phone.page().json()["passages"] == {str(ticket.booking_id): {}}


def test_a_void_entry_names_whoever_has_the_seat_now(show, new_phone):
    refunded = ticket_for(show, "A1")
    cancel_booking(booking=refunded.booking)
    scan(show, ticket_for(show, "A2"), "West")
    scan(show, ticket_for(show, "A1"), "South")
    (conflict,) = new_phone(show).sync(queued(refunded)).json()["receipts"][0]["conflicts"]
    assert re.search(r"Someone also came in for this place at .*, South, by usher", conflict["note"])


def test_the_phone_keeps_every_script_that_the_page_imports():
    folder, found, waiting = Path(settings.ASSETS_DIR, "static"), set(), ["door/door.js"]
    while waiting:
        found.add(name := waiting.pop())
        for target in re.findall(r'(?:from |import\()"(\.[^"]+)"', (folder / name).read_text()):
            waiting += {str((folder / name).parent.joinpath(target).resolve().relative_to(folder))} - found
    assert {f"/static/{name}" for name in found} == {
        each for each in files_of_the_page() if each.endswith(".js")
    }
