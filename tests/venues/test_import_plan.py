import io
import json

import pytest
from django.core.management import CommandError, call_command

from tests.helpers import fresh, hold_seats, make_show, pass_deadline
from venues.models import Seat, Venue

pytestmark = pytest.mark.django_db


@pytest.fixture
def run(tmp_path):
    def run(content, *options, venue="Old Hall"):
        path, out = tmp_path / "hall.csv", io.StringIO()
        path.write_text(content)
        call_command("import_plan", str(path), "--venue", venue, *options, stdout=out)
        return out.getvalue()

    return run


def test_a_new_name_makes_a_venue_and_the_same_name_in_any_case_updates_it(run):
    assert "Old Hall has 1 seat." in run("row,seat\nA,1", "--timezone", "Europe/Berlin")
    result = json.loads(run("row,seat,x,y\nA,1,0,99\nA,2,30,99", "--json", venue="old hall"))
    assert (result["seats"], result["warnings"], Seat.objects.count()) == (2, [], 2)
    venue = Venue.objects.get()
    assert (venue.timezone, venue.shapes[0]["text"]) == ("Europe/Berlin", "Stage")


def test_a_dry_run_saves_nothing(run):
    assert "2 seats added" in run("row,seat\nA,1\nA,2", "--dry-run")
    assert not Venue.objects.exists()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("row,seat\nA,1\nA,1", [], "Line 3"),
        ("row,seat\nA,1", ["--timezone", "Berlin"], "not a time zone"),
        ("row,seat\nA,1", ["--venue", " "], "name cannot be used"),
    ],
)
def test_a_failed_run_leaves_no_venue(run, content, options, message):
    with pytest.raises(CommandError, match=message):
        run(content, *options)
    assert not Venue.objects.exists()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CommandError, match=r"Cannot read .*gone\.csv"):
        call_command("import_plan", str(tmp_path / "gone.csv"), "--venue", "Hall")


def test_only_a_live_hold_is_in_the_way_and_a_dry_run_expires_none(run):
    show = make_show(rows="A", per_row=2)
    booking, smaller = hold_seats(show, "A2"), "section,row,seat,zone\nStalls,A,1,Stalls"
    with pytest.raises(CommandError, match=booking.reference):
        run(smaller, venue=show.venue.name)
    pass_deadline(booking)
    for options, status in [(["--dry-run"], "held"), ([], "expired")]:
        run(smaller, *options, venue=show.venue.name)
        assert fresh(booking).status == status
