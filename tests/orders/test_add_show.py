import json
from datetime import UTC, datetime
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.factories import VenueFactory
from tests.helpers import grid_plan
from tests.visitor import Visitor
from venues.models import Show, Venue
from venues.plans.store import store_plan

pytestmark = pytest.mark.django_db


def add_show(**options):
    options = {"venue": "Club", "title": "Gig", "starts": "2127-05-01 19:30", "price": "25.00"} | options
    output = StringIO()
    call_command(
        "add_show", "--json", *(f"--{name}={value}" for name, value in options.items()), stdout=output
    )
    return json.loads(output.getvalue())


def test_a_new_name_makes_a_venue_and_the_show_is_on_sale():
    result = add_show(
        standing=50, timezone="Europe/Berlin", currency="jpy", price="3000", **{"hold-seconds": 30}
    )
    show = Show.objects.get()
    assert (show.starts_at, show.hold_seconds) == (datetime(2127, 5, 1, 17, 30, tzinfo=UTC), 30)
    assert result["places"] == 50
    visitor = Visitor()
    assert "Pay ¥3,000" in visitor.submit(visitor.get(result["url"]), "quantity").text


def test_each_show_has_its_own_standing_capacity_beside_the_seats():
    store_plan(venue=VenueFactory(name="Club"), plan=grid_plan())
    days = {"2127-05-01 19:30": 5, "2127-05-02 19:30": 9, "2127-05-03 19:30": 0}
    assert [add_show(venue="club", starts=day, standing=n)["places"] for day, n in days.items()] == [
        25,
        29,
        20,
    ]


def test_shows_may_be_back_to_back_but_not_overlap():
    first, second = add_show(standing=5), add_show(standing=5, starts="2127-05-01 21:30")
    assert first["url"] != second["url"]
    with pytest.raises(CommandError, match="already has “Gig"):
        add_show(standing=5, starts="2127-05-01 18:00")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"standing": 0}, "has no seats"),
        ({"standing": -1}, "whole number"),
        ({"price": "cheap"}, "not an amount"),
        ({"price": "25.001"}, "2 decimal places"),
        ({"price": "-1"}, "from 0"),
        ({"starts": "tomorrow"}, "not a date"),
        ({"starts": "2027-10-31 02:30", "timezone": "Europe/Berlin"}, "happens twice"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"currency": "XYZ"}, "not a currency"),
        ({"minutes": 0}, "whole number"),
        ({"title": "x" * 201}, "at most 200"),
    ],
)
def test_bad_options_name_their_cause_and_leave_nothing_behind(options, reason):
    with pytest.raises(CommandError, match=reason):
        add_show(**{"standing": 5} | options)
    assert not Venue.objects.exists()
