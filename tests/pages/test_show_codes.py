"""Codes that are given on the show page, or in a link to it."""

import base64
import re
from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone

from bookings.models import Booking, WaitlistEntry
from bookings.views import charts
from tests.factories import TicketTypeFactory
from tests.helpers import buy, grid_plan, hold_seats, hold_standing, make_show
from tests.orders.steps import add, make_card, make_code
from tests.pages.test_choosing import held_seats
from venues.plans.plan import PlanZone


def with_code(visitor, show, code):
    return visitor.get(f"{show.get_absolute_url()}?code={code.text}")


def members_show(**fields):
    """Row B is a zone and a section that only members can book."""
    plan = grid_plan("AB", 4)
    plan.zones.append(PlanZone("Lounge", "#884488"))
    for seat in plan.seats[4:]:
        seat.zone = seat.section = "Lounge"
    show = make_show(plan=plan, **fields)
    member = TicketTypeFactory(name="Member", needs_code=True)
    show.prices.filter(zone__name="Lounge").update(ticket_type=member, amount_minor=800)
    return show, make_code(unlocks=member)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_code_puts_its_zone_on_sale(ann, ordered):
    show, code = members_show(ordered_allocation=ordered)
    assert "Pay €16.00" in ann.submit(with_code(ann, show, code), "quantity", quantity="2").text
    assert held_seats(Booking.objects.get()) == ["B2", "B3"]


def test_the_seats_that_a_code_opens_are_free_only_for_its_holder(ann, bob, settings):
    settings.SNAPSHOT_SECONDS = 3600
    show, code = members_show()

    def polled(page):
        address = unescape(re.search('data-availability="([^"]+)"', page.html)[1])
        return base64.b64decode(bob.client.get(address).json()["free"])[0]

    public, opened = bob.open(show), with_code(ann, show, code)
    assert ("disabled" in opened.seat("B1"), "disabled" in bob.open(show).seat("B1")) == (False, True)
    assert (polled(opened).bit_count(), polled(public).bit_count()) == (8, 4)
    assert "presale" in public.forms
    assert bob.choose(public, "B1").status == 400
    assert "Pay €8.00" in ann.choose(opened, "B1").text


def test_a_section_that_needs_a_code_is_not_called_full(ann, monkeypatch):
    monkeypatch.setattr(charts, "MAX_SEATS_AT_ONCE", 5)
    show, code = members_show()
    assert "Lounge: Only with a code" in ann.open(show).text
    assert "Lounge: 4 left, from €8.00" in with_code(ann, show, code).text


def test_a_show_that_is_sold_only_with_a_code_is_not_called_sold_out(ann):
    show, code = members_show()
    show.prices.filter(zone__name="Stalls").delete()
    assert "Sold out" not in ann.open(show).text + ann.get("/").text
    assert ann.choose(with_code(ann, show, code), "B1").state == "held"


def test_a_waitlist_does_not_keep_a_code_from_its_zone(ann):
    show, code = members_show(offer_minutes=30)
    buy(hold_seats(show, "A1", "A2", "A3", "A4"))
    WaitlistEntry.objects.create(show=show, size=1, email="w@example.com", email_key="w@example.com")
    assert ann.choose(with_code(ann, show, code), "B1").state == "held"


def test_change_keeps_what_a_code_typed_on_the_booking_opened(ann):
    show, code = members_show()
    ann.choose(ann.open(show), "A1")
    add(Booking.objects.get(), code=code)
    page = ann.open(show)
    assert f"Your booking has the code {code}" in page.text
    assert "Pay €8.00" in ann.choose(page, "B1").text
    assert "has another code" in with_code(ann, show, make_code(percent_off=10)).text


def test_a_used_up_code_is_refused_at_once_and_another_can_be_typed(ann, show):
    code = make_code(uses=1, percent_off=50)
    buy(add(hold_standing(show, 1), code=code))
    page = with_code(ann, show, code)
    assert (page.status, "used up" in page.text, "will be applied" in page.text) == (409, True, False)
    assert "presale" in page.forms
    assert "Pay €20.00" in ann.submit(with_code(ann, show, make_code(percent_off=20)), "quantity").text


def test_a_presale_code_that_runs_out_is_forgotten_and_the_field_comes_back(ann, bob):
    show = make_show(sale_opens_at=timezone.now() + timedelta(days=1))
    code = make_code(uses=1, opens_early=True)
    page = with_code(ann, show, code)
    bob.pay(bob.choose(with_code(bob, show, code), "A1"))
    refused = ann.choose(page, "A2")
    assert (refused.status, "used up" in refused.text, "presale" in refused.forms) == (409, True, True)
    later = ann.open(show)
    assert (list(later.forms), "used up" in later.text) == (["presale"], False)


def test_a_part_used_code_says_how_many_tickets_it_covers(ann, show):
    code = make_code(uses=3, percent_off=50)
    buy(add(hold_standing(show, 1), code=code))
    assert "covers 2 tickets" in with_code(ann, show, code).text


def test_a_wrong_code_in_front_of_a_queue_can_be_typed_again(ann):
    show = make_show(queue_capacity=5, sale_opens_at=timezone.now() + timedelta(minutes=10))
    page = ann.get(f"{show.get_absolute_url()}?code=NOPE")
    assert (page.status, "presale" in page.forms, "Go to the queue" in page.text) == (400, True, True)
    assert ann.choose(with_code(ann, show, make_code(opens_early=True)), "A1").state == "held"


def test_a_code_that_the_buyer_removes_does_not_come_back_with_a_new_choice(ann, show):
    page = ann.choose(with_code(ann, show, make_code(percent_off=10)), "A1")
    ann.submit(page, "remove", remove="code")
    assert "Pay €50.00" in ann.choose(ann.open(show), "A1", "A2").text


def test_a_gift_card_in_the_field_for_codes_is_called_a_gift_card(ann, show):
    assert "That is a gift card" in ann.get(f"{show.get_absolute_url()}?code={make_card(100).code}").text


def test_a_code_that_does_not_open_the_sale_says_so(ann):
    show = make_show(sale_opens_at=timezone.now() + timedelta(days=1))
    assert "does not open the sale early" in with_code(ann, show, make_code(percent_off=10)).text


def test_a_code_for_a_type_that_the_held_places_lack_says_so(ann):
    show, code = members_show()
    page = ann.get(add(hold_seats(show, "A1"), code=code).get_absolute_url())
    assert "Member, which these places do not have" in page.text
