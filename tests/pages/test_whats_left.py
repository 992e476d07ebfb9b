"""What the pages say is left, and the way from there to the waitlist."""

from datetime import UTC, datetime

import pytest

from bookings.inventory.releases import release
from bookings.models import Booking
from tests.helpers import buy, grid_plan, hold_seats, hold_standing, make_show
from tests.pages.test_choosing import held_seats
from tests.visitor import Visitor

ONLY_ACCESS = "Only wheelchair spaces and companion seats are left."


def row_of(kinds, **fields):
    """One row, written like "CW-": a companion seat, a wheelchair space and an ordinary seat."""
    plan = grid_plan("A", len(kinds))
    for seat, kind in zip(plan.seats, kinds, strict=True):
        seat.access = {"C": "companion", "W": "wheelchair", "-": ""}[kind]
    return make_show(plan=plan, **fields)


def waitlist_link(page):
    return page.html.partition("/waitlist/")[2].partition('"')[0] if "/waitlist/" in page.html else None


def test_when_only_a_wheelchair_space_and_its_companion_are_left_every_page_says_so(ann):
    show = row_of("CW-", offer_minutes=30)
    buy(hold_seats(show, "A3"))
    page = ann.open(show)
    refused = ann.submit(page, "quantity")
    for each in (page, refused):
        assert ONLY_ACCESS in each.text
        assert "2 left wheelchair and companion only" in each.text
        assert "Sold out" not in each.text
        assert waitlist_link(each) is not None
    assert refused.status == 409
    assert "Only wheelchair and companion seats left" in ann.get("/").text
    assert ann.client.get("/shows.json").json()["shows"][0]["places_left"] == 2
    assert ann.submit(page, "quantity", quantity="2", wheelchairs="1").state == "held"


@pytest.mark.parametrize("wanted", ["3", "5"])
def test_a_refusal_agrees_with_what_the_page_says_is_left(ann, wanted):
    page = ann.submit(ann.open(row_of("CW--")), "quantity", quantity=wanted)
    assert "Only 2 places remain. That does not count wheelchair spaces" in page.text
    assert "4 left including 2 wheelchair or companion seats" in page.text


@pytest.mark.parametrize(
    ("kinds", "tickets", "spaces", "seats"),
    [
        ("CW---", 2, 1, ["A1", "A2"]),
        ("---WC", 2, 1, ["A4", "A5"]),
        ("CW---", 1, 1, ["A2"]),
        ("CW---", 3, 1, ["A1", "A2", "A3"]),
        ("CW--W--", 2, 1, ["A1", "A2"]),
        ("WCWC---", 4, 2, ["A1", "A2", "A3", "A4"]),
        ("WCWC---", 2, 1, ["A3", "A4"]),
    ],
)
@pytest.mark.parametrize("tidy", [False, True])
def test_best_available_gives_a_wheelchair_space_with_its_companion_seat(
    ann, kinds, tickets, spaces, seats, tidy
):
    page = ann.open(row_of(kinds, avoid_single_seats=tidy))
    ann.submit(page, "quantity", quantity=str(tickets), wheelchairs=str(spaces))
    assert held_seats(Booking.objects.get()) == seats


def test_a_companion_seat_is_not_sold_alone_while_its_space_is_free(ann, bob):
    show = row_of("CW-")
    page = ann.open(show)
    for seats in (["A1"], ["A1", "A3"]):
        refused = ann.choose(page, *seats)
        assert (refused.status, "is the companion seat of" in refused.text) == (409, True)
    assert ann.choose(page, "A1", "A2").state == "held"
    assert ann.choose(page, "A1").status == 409
    ann.pay(ann.choose(page, "A3"))
    hold_seats(show, "A2")
    assert bob.choose(bob.open(show), "A1").state == "held"


def test_a_companion_seat_between_two_spaces_goes_with_the_one_that_has_no_other(ann):
    show = row_of("WCWC")
    hold_seats(show, "A1")
    assert ann.choose(ann.open(show), "A4").status == 409
    assert ann.choose(ann.open(show), "A2").state == "held"


@pytest.mark.parametrize("ordered", [False, True])
def test_a_sold_out_zone_is_named_and_has_a_waitlist(ann, ordered):
    show = make_show(standing=2, offer_minutes=30, ordered_allocation=ordered)
    floor = show.venue.zones.get(name="Floor")
    buy(hold_standing(show, 2))
    page = ann.open(show)
    refused = ann.submit(page, "quantity", zone=floor.id)
    for each in (page, refused):
        assert "Floor is sold out." in each.text
        assert "no places remain" not in each.text
        assert waitlist_link(each) == f"?zone={floor.id}"


@pytest.mark.parametrize("ordered", [False, True])
def test_a_party_that_is_too_large_for_what_is_left_is_offered_the_waitlist(ann, ordered):
    page = ann.open(make_show(rows="", standing=2, offer_minutes=30, ordered_allocation=ordered))
    assert "Need more than are left?" in page.text
    refused = ann.submit(page, "quantity", quantity="4")
    assert (refused.status, "Only 2 places remain." in refused.text) == (409, True)
    assert waitlist_link(refused) == "?size=4"


def test_the_waitlist_can_be_joined_while_an_offer_is_out(ann, bob):
    show = make_show(rows="", standing=1, offer_minutes=30)
    first = hold_standing(show, 1)
    path = f"{show.get_absolute_url()}waitlist/"
    bob.submit(bob.get(path), "waitlist", size="1", email="bob@example.com")
    release(booking=first)
    assert waitlist_link(ann.open(show)) == ""
    assert Booking.objects.filter(channel="waitlist", status="held").count() == 1


def test_a_show_with_room_says_nothing_of_the_waitlist(ann):
    assert waitlist_link(ann.open(make_show(offer_minutes=30))) is None


def test_kept_pages_give_each_buyer_their_own_clock_and_a_long_shows_last_day(settings):
    settings.SNAPSHOT_SECONDS = 3600
    year = datetime.now(UTC).year + 1
    start, end = datetime(year, 5, 1, 19, 30, tzinfo=UTC), datetime(year, 5, 3, 22, tzinfo=UTC)
    show = make_show(starts_at=start, ends_at=end)
    for path in ("/", show.get_absolute_url()):
        for language, expected in (("en-GB", ["19:30", "3 May"]), ("en-US", ["7:30 PM", "May 3"])):
            text = Visitor(HTTP_ACCEPT_LANGUAGE=language).get(path).text
            assert [each for each in expected if each in text] == expected
