"""Joining the waitlist, and a party's own page."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import catalog_by_id, get_catalog
from bookings.mail.sender import send_mail
from bookings.models import Mail, WaitlistEntry
from bookings.orders import waitlist
from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.privacy.erasure import erase_person
from bookings.privacy.traces import find_traces
from tests.helpers import buy, fresh, grid_plan, hold_seats, hold_standing, make_show
from tests.pages.screen import Buyer, on_screen
from tests.visitor import Visitor
from venues.models import Show

pytestmark = pytest.mark.django_db


def join(show, size, email="pat@example.com", visitor=None, query=""):
    visitor = visitor or Visitor()
    get_availability(show.id, fresh=True)
    page = visitor.get(f"{show.get_absolute_url()}waitlist/{query}")
    return visitor.submit(page, "waitlist", size=str(size), email=email)


def button(show, **wish):
    return waitlist.join_url(get_catalog(show.slug), get_availability(show.id, fresh=True), **wish)


@pytest.fixture
def full():
    show = make_show(rows="", standing=3, max_per_person=3)
    show.hold = hold_standing(show, 3)
    return show


def test_joining_mails_the_link_once_however_often_it_is_sent(full, mailoutbox):
    for _again in range(3):
        join(full, 2)
        send_mail()
    (mail,) = mailoutbox
    assert (mail.to, "waiting for 2 tickets" in mail.body) == (["pat@example.com"], True)
    assert WaitlistEntry.objects.get().get_absolute_url() in mail.body


@pytest.mark.parametrize("same_browser", [True, False])
def test_joining_again_keeps_the_place_with_the_new_size(full, mailoutbox, same_browser):
    pat = Visitor()
    join(full, 2, visitor=pat)
    join(full, 1, "later@example.com")
    send_mail()
    page = join(full, 3, "PAT@example.com", pat if same_browser else None)
    send_mail()
    first = full.waitlist.first()
    assert list(full.waitlist.values_list("size", flat=True)) == [3, 1]
    assert (mailoutbox[-1].to, "waiting for 3 tickets" in mailoutbox[-1].body) == (["pat@example.com"], True)
    assert (first.token in page.html, "waiting for 3" in page.text) == (same_browser, same_browser)


def test_a_party_changes_its_size_on_its_own_page(full):
    pat = Visitor()
    page = join(full, 2, visitor=pat)
    assert pat.submit(page, "change", size="4").status == 409
    assert "waiting for 1 ticket." in pat.submit(page, "change", size="1").text
    pat.submit(page, "leave")
    assert pat.submit(page, "change", size="2").status == 409
    assert list(full.waitlist.values_list("size", "status")) == [(1, "left")]


def test_someone_at_the_limit_is_refused_and_so_is_a_second_wait_beside_an_offer():
    show = make_show(rows="", standing=4, max_per_person=3)
    buy(hold_standing(show, 2), email="pat@example.com")
    other = buy(hold_standing(show, 2))
    refused = join(show, 2, "Pat+x@example.com")
    assert (refused.status, "You already have 2" in refused.text, show.waitlist.count()) == (409, True, 0)
    join(show, 1)
    cancel_booking(booking=other)
    assert waitlist.make_offers() == 1
    hold_standing(show, 1)
    assert "You already have 3" in join(show, 1).text


def test_a_party_that_has_bought_meanwhile_is_told_and_the_next_gets_the_offer(full, mailoutbox):
    join(full, 2)
    join(full, 2, "next@example.com")
    buy(full.hold, email="pat@example.com")
    booking = fresh(full.hold)
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.first().id])
    Show.objects.update(max_per_person=2, version=F("version") + 1)
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.last().id])
    assert waitlist.make_offers() == 1
    pat, second = full.waitlist.all()
    assert (pat.status, second.status) == ("left", "offered")
    send_mail()
    assert sum("limit per person" in mail.body for mail in mailoutbox if mail.to == [pat.email]) == 1
    assert "limit per person" in Visitor().get(pat.get_absolute_url()).text


def test_a_party_waits_for_one_zone_while_the_others_are_on_sale():
    show = make_show(rows="A", per_row=4, standing=2)
    floor = show.venue.zones.get(name="Floor")
    assert button(show) == ""
    standing = buy(hold_standing(show, 2))
    assert (
        button(show)
        == button(show, zone_id=floor.id)
        == f"{show.get_absolute_url()}waitlist/?zone={floor.id}"
    )
    assert "Where: Floor" in join(show, 1).text
    seats = buy(hold_seats(show, "A1", "A2", "A3", "A4"))
    join(show, 1, "anywhere@example.com")
    cancel_booking(booking=seats)
    assert waitlist.make_offers() == 1
    assert hold_seats(show, "A4").status == "held"
    assert [entry.status for entry in show.waitlist.all()] == ["waiting", "offered"]
    cancel_booking(booking=standing)
    assert waitlist.make_offers() == 1
    assert show.waitlist.first().booking.lines.get().zone == floor


def test_a_party_that_shrinks_was_not_passed_over():
    show = make_show(rows="", standing=3)
    booking = buy(hold_standing(show, 3))
    join(show, 3)
    join(show, 1, "small@example.com")
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.first().id])
    assert waitlist.make_offers() == 1
    join(show, 1)
    assert list(show.waitlist.values_list("size", "status")) == [(1, "waiting"), (1, "offered")]


def test_the_waitlist_is_open_when_too_few_or_only_wheelchair_spaces_are_left():
    plan = grid_plan("A", 3)
    plan.seats[0].access, plan.seats[1].access = "wheelchair", "companion"
    show = make_show(plan=plan)
    assert (button(show), button(show, size=2)) == ("", f"{show.get_absolute_url()}waitlist/?size=2")
    hold_seats(show, "A3")
    assert button(show)
    assert "first in line" in join(show, 1).text


@pytest.mark.parametrize("zone", ["0", "x", "9" * 30])
def test_a_zone_that_the_show_does_not_have_is_refused(full, zone):
    pat = Visitor()
    page = pat.get(f"{full.get_absolute_url()}waitlist/?zone={zone}&size=%00")
    assert pat.submit(page, "waitlist", size="1", email="pat@example.com", zone=zone).status == 400


@pytest.mark.parametrize(
    "change", [{"offer_minutes": None}, {"sale_closes_at": timezone.now() - timedelta(1)}]
)
def test_no_one_is_first_in_a_line_that_has_closed(full, change):
    join(full, 1)
    Show.objects.update(**change)
    catalog_by_id(full.id, fresh=True)
    page = Visitor().get(full.waitlist.get().get_absolute_url())
    assert ("waitlist has closed" in page.text, "first in line" in page.text) == (True, False)


def test_a_party_learns_that_its_address_bounces(full):
    join(full, 1)
    Mail.objects.update(status="undeliverable", due_at=None)
    assert "could not be delivered" in Visitor().get(full.waitlist.get().get_absolute_url()).text


def test_erasing_a_party_takes_its_mail_with_it(full, mailoutbox):
    join(full, 1)
    erase_person(traces=find_traces(email="pat@example.com"))
    send_mail()
    assert (Mail.objects.count(), mailoutbox) == (0, [])


def test_without_scripts_another_language_keeps_the_form(full):
    pat = Buyer()
    page = pat.press(
        pat.get(f"{full.get_absolute_url()}waitlist/"), "Deutsch", size="3", email="pat@example.com"
    )
    form = on_screen(page, "waitlist")
    assert ('lang="de"' in page.html[:50], form["size"], form["email"]) == (True, "3", "pat@example.com")
    assert not full.waitlist.exists()


def test_without_scripts_another_language_keeps_a_change_that_is_not_saved(full):
    pat = Buyer()
    own = pat.press(pat.get(f"{full.get_absolute_url()}waitlist/"), "Join", size="2", email="pat@example.com")
    page = pat.press(own, "Deutsch", size="3")
    assert ('lang="de"' in page.html[:50], on_screen(page, "change")["size"]) == (True, "3")
    assert full.waitlist.get().size == 2
