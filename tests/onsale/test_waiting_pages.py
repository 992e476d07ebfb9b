"""What the waiting page says and offers."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.inventory.places import publish_show
from bookings.inventory.releases import release
from bookings.models import Queue, WaitlistEntry
from bookings.orders.waitlist import make_offers
from tests.factories import PriceFactory, TicketTypeFactory, ZoneFactory
from tests.helpers import buy, grid_plan, hold_seats, hold_standing, make_show
from tests.onsale.test_waiting_room import arrive, position, room_for
from tests.orders.steps import make_code, wait_for
from tests.visitor import Visitor
from venues.models import Show

pytestmark = pytest.mark.usefixtures("audited")


def join_the_waitlist(visitor, page, show):
    address = f"{show.get_absolute_url()}waitlist/"
    assert f'href="{address}"' in page.html
    form = visitor.get(address)
    visitor.submit(form, next(name for name in form.forms if name), email="pat@example.com", size="1")
    assert WaitlistEntry.objects.filter(email="pat@example.com", status="waiting").exists()


def test_with_only_a_wheelchair_space_left_everyone_is_told_and_those_who_need_it_get_in(client):
    plan = grid_plan("A", 3)
    plan.seats[:2] = replace(plan.seats[0], access="companion"), replace(plan.seats[1], access="wheelchair")
    show = make_show(plan=plan, offer_minutes=60)
    buy(hold_seats(show, "A3"))
    Show.objects.update(queue_capacity=1)
    first, second = arrive(show, 2)
    # A line that has been moving, and so has an estimate.
    Queue.objects.update(calls=[[timezone.now().timestamp() - 60, 0], *Queue.objects.get().calls])
    page = second.open(show)
    assert "Only wheelchair spaces and companion seats are left." in page.text
    assert "min to go" not in page.text
    status = client.get(f"{show.get_absolute_url()}queue/status/").json()
    assert (status["places_left"], status["access_places_left"], status["per_second"] > 0) == (2, 2, True)
    join_the_waitlist(second, page, show)
    first.submit(first.open(show), "leave")
    assert second.choose(second.open(show), "A1", "A2").state == "held"


@pytest.mark.parametrize("state", ["an offer is out", "sold out"])
def test_the_waiting_page_leads_to_a_waitlist_that_takes_the_visitor(state):
    show = make_show(rows="", standing=1, offer_minutes=60)
    held = hold_standing(show, 1)
    if state == "sold out":
        buy(held)
    else:
        wait_for(show, 1)
        release(booking=held)
        assert make_offers() == 1
    Show.objects.update(queue_capacity=1)
    visitor = Visitor()
    join_the_waitlist(visitor, visitor.open(show), show)


def test_a_request_in_order_that_finds_too_few_left_leads_to_the_waitlist():
    show, visitor = make_show(rows="", standing=1, offer_minutes=60, ordered_allocation=True), Visitor()
    page = visitor.submit(visitor.open(show), "quantity", quantity="2")
    assert f'href="{show.get_absolute_url()}waitlist/?size=2' in page.html


def test_the_countdown_takes_a_presale_code():
    show, visitor = room_for(1, sale_opens_at=timezone.now() + timedelta(minutes=30)), Visitor()
    form = visitor.open(show).forms["presale"]
    page = visitor.get(f"{form.action}?code={make_code(opens_early=True).text}")
    assert "leave" not in page.forms
    assert visitor.submit(page, "quantity").state == "held"


def test_the_countdown_says_when_a_code_does_not_open_the_sale_and_takes_another():
    show, visitor = room_for(1, sale_opens_at=timezone.now() + timedelta(minutes=30)), Visitor()
    form = visitor.open(show).forms["presale"]
    page = visitor.get(f"{form.action}?code={make_code(percent_off=10).text}")
    assert ("does not open the sale early" in page.text, "presale" in page.forms) == (True, True)
    assert f'href="{show.get_absolute_url()}queue/"' in visitor.get(f"{form.action}?code=wrong").html


@pytest.mark.parametrize("ordered", [False, True])
def test_a_code_for_a_zone_of_its_own_gets_through_a_queue_that_is_sold_out(ordered):
    show = make_show(rows="", standing=1, publish=False)
    members, lounge = (
        TicketTypeFactory(name="Member", needs_code=True),
        ZoneFactory(venue=show.venue, standing_capacity=5),
    )
    PriceFactory(show=show, zone=lounge, ticket_type=members)
    publish_show(show_id=show.id)
    buy(hold_standing(show, 1))
    Show.objects.update(queue_capacity=1, ordered_allocation=ordered)
    code, first, second = make_code(unlocks=members), Visitor(), Visitor()
    for visitor in (first, second):
        visitor.client.get(show.get_absolute_url(), {"code": code.text})
    page = first.open(show)
    assert position(second, show) == 1
    assert "every ticket has been sold" in Visitor().open(show).text
    assert first.submit(page, "quantity").state == "held"


def test_opening_the_address_for_leaving_gives_up_nothing():
    show = room_for(1)
    _inside, waiting = arrive(show, 2)
    assert waiting.get(f"{show.get_absolute_url()}queue/leave/").main["data-turn"] == "2"
