import pytest

from bookings.admin.pages import url_of
from bookings.admin.programme.plan_preview import preview_url
from tests.admin.forms import open_form, submit, text
from tests.helpers import buy, hold_standing
from tests.tickets.reading import booked
from tests.venues.test_gates import add_gate, plan_of, venue_with
from venues.models import Gate, Show
from venues.plans.proposals import propose

pytestmark = pytest.mark.django_db


@pytest.fixture
def manager(role_client):
    return role_client("Manager")


@pytest.fixture
def venue():
    return venue_with(("Stalls", "Front"), ("Circle", "Back"))


def gates(venue, tail=""):
    return f"/admin/venues/venue/{venue.id}/gates/{tail and f'{tail}/'}"


def confirm(client, preview, **form):
    digest = preview.context["unconfirmed"].digest
    seen = preview.context["seen_version"]
    return client.post(
        preview.wsgi_request.path, form | {"confirmed": digest, "seen_version": seen}, follow=True
    )


def test_a_manager_names_a_gate_and_sees_which_places_have_none(manager, venue):
    assert gates(venue) in manager.get(url_of(venue)).text
    stalls = venue.sections.get(name="Stalls")
    page = text(submit(manager, gates(venue, "add"), name=" North \t side ", sections=[stalls.id]))
    assert (stalls.gates.get().name, "Sections: Stalls" in page) == ("North side", True)
    assert "their tickets print none. Circle" in page
    assert "Nothing is ticked, so it admits only" in text(submit(manager, gates(venue, "add"), name="East"))


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("STRASSE", "has a gate called “Straße” already"),
        ("No\u202erth", "only characters that can be printed"),
        ("N" * 41, "at most 40 characters"),
        ("  ", "is required"),
    ],
)
def test_a_bad_name_is_refused(manager, venue, name, error):
    add_gate(venue, "Straße")
    assert error in text(submit(manager, gates(venue, "add"), name=name))
    assert venue.gates.count() == 1


def test_a_gate_can_change_its_own_capitals(manager, venue):
    submit(manager, gates(venue, add_gate(venue, "north").id), name="North")
    assert venue.gates.get().name == "North"


def test_nothing_of_another_venue_can_be_ticked_or_changed(manager, venue):
    other = venue_with(("Gods", "High"))
    ticks = {"sections": other.sections.get().id, "zones": other.zones.get().id}
    for name, row_id in ticks.items():
        assert f"Tick only {name}" in text(submit(manager, gates(venue, "add"), name="N", **{name: row_id}))
    theirs = add_gate(other, "Theirs")
    submit(manager, gates(venue, theirs.id), open_form(manager, gates(other, theirs.id)), delete="yes")
    assert list(Gate.objects.all()) == [theirs]


def test_two_people_can_change_different_gates_but_not_overwrite_one(manager, venue):
    north, east = (gates(venue, add_gate(venue, name).id) for name in ("North", "East"))
    opened = {path: open_form(manager, path) for path in (north, east)}
    submit(manager, north, zones=[venue.zones.first().id])
    submit(manager, east, opened[east], name="West")
    for change in ({"name": "South"}, {"delete": "yes"}):
        assert "changed after you opened it" in text(submit(manager, north, opened[north], **change))
    assert list(venue.gates.values_list("name", "zones__name")) == [("North", "Front"), ("West", None)]
    opened_again = open_form(manager, east)
    submit(manager, east, delete="yes")
    assert "That gate has been deleted" in text(submit(manager, east, opened_again))


def test_a_change_to_issued_tickets_is_shown_first_and_then_reaches_their_pages(manager, client):
    booking = booked("A1", "A2", standing=5)
    buy(hold_standing(booking.show, 1))
    venue, path = booking.show.venue, booking.get_absolute_url()
    form = {"name": "North", "sections": [venue.sections.get().id]}
    preview = submit(manager, gates(venue, "add"), **form)
    assert "changes the gate on 2 tickets already issued" in text(preview)
    assert "Not saved yet" in text(confirm(manager, preview, **form | {"name": "Edited since"}))
    assert not venue.gates.exists()
    assert f"/admin/box-office/shows/{booking.show_id}/mail/" in confirm(manager, preview, **form).text
    assert "Gate: North" in text(client.get(path))

    gate, form["name"] = gates(venue, venue.gates.get().id), "East"
    confirm(manager, submit(manager, gate, **form), **form)
    assert "Gate: East" in text(client.get(path))

    preview = submit(manager, gate, delete="yes")
    assert ("Not deleted yet" in text(preview), venue.gates.count()) == (True, 1)
    confirm(manager, preview, delete="yes")
    assert "Gate" not in text(client.get(path))


def test_tickets_of_a_cancelled_show_need_no_second_look(manager):
    venue = booked().show.venue
    Show.objects.update(status="cancelled")
    assert "The gate was saved" in text(
        submit(manager, gates(venue, "add"), name="N", sections=[venue.sections.get().id])
    )


def test_each_change_needs_its_own_permission(staff_client, venue):
    gate = gates(venue, add_gate(venue, "North").id)
    looker, editor = staff_client("view_venue"), staff_client("view_venue", "change_gate")
    assert "North" in text(looker.get(gates(venue)))
    refused = [looker.post(gate), editor.post(gates(venue, "add")), submit(editor, gate, delete="yes")]
    assert [response.status_code for response in refused] == [403] * 3


def test_a_plans_preview_names_a_new_section_that_has_no_gate(manager, venue):
    add_gate(venue, "North", "Stalls")
    plan = plan_of(("Stalls", "Front"), ("Gods", "Back"))
    proposal = propose(venue=venue, plan=plan, plan_version=venue.plan_version, filename="hall.csv")
    assert "No gate names Gods (Back)." in text(manager.get(preview_url(proposal)))


def test_a_venue_is_deleted_with_its_gates(manager, venue):
    add_gate(venue, "North", "Stalls", "Back")
    manager.post(url_of(venue).replace("change", "delete"), {"post": "yes"})
    assert not Gate.objects.exists()
