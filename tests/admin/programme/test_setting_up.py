from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from bookings.admin.pages import url_of
from tests.admin.forms import open_form, post_at_once, submit, text
from tests.factories import ProductionFactory, TicketTypeFactory, VenueFactory, ZoneFactory
from tests.helpers import buy, fresh, hold_seats, make_show
from venues.models import Picture, Seat, Venue
from venues.plans.colours import PALETTE

pytestmark = pytest.mark.django_db

EDITABLE = [(VenueFactory, "name"), (ProductionFactory, "title"), (TicketTypeFactory, "name")]


def import_plan(client, venue, content):
    upload = SimpleUploadedFile("plan.csv", content)
    preview = client.post(f"/admin/venues/venue/{venue.id}/plan/", {"file": upload}, follow=True)
    return client.post(preview.redirect_chain[-1][0], follow=True) if preview.redirect_chain else preview


def test_the_home_page_is_branded_and_hides_the_task_queue(admin_client):
    page = text(admin_client.get("/admin/"))
    assert "Box Office Staff" in page
    assert "Put your first show on sale" in page
    assert "Sandbox: payments are pretend" in page
    assert admin_client.get("/admin/django_q/schedule/").status_code == 404
    make_show()
    assert "Put your first show on sale" not in text(admin_client.get("/admin/"))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("factory", "field"), EDITABLE)
def test_of_six_saves_at_once_one_wins(admin_client, admin_user, factory, field):
    row = factory()
    form = open_form(admin_client, row)
    responses = post_at_once(admin_user, [(url_of(row), form | {field: f"Name {n}"}) for n in range(6)])
    (winner,) = [n for n, response in enumerate(responses) if response.status_code == 302]
    assert sum("was changed after you opened it" in text(response) for response in responses) == 5
    assert (getattr(fresh(row), field), fresh(row).version) == (f"Name {winner}", 2)


@pytest.mark.django_db(transaction=True)
def test_a_double_click_adds_one_venue_and_gets_a_message(admin_client, admin_user):
    add = "/admin/venues/venue/add/"
    form = open_form(admin_client, add) | {"name": "Apollo", "timezone": "Europe/London"}
    responses = post_at_once(admin_user, [(add, form)] * 6)
    assert Venue.objects.count() == 1
    assert sum("already a venue with this name" in text(response) for response in responses) == 5


def test_a_venue_with_standing_room_needs_only_the_venue_permission(staff_client):
    client = staff_client("add_venue", "view_venue")
    zone = {"zones-0-name": "Floor", "zones-0-standing_capacity": "300"}
    response = submit(client, "/admin/venues/venue/add/", name="Club", timezone="Asia/Tokyo", **zone)
    assert Venue.objects.get().zones.get().standing_capacity == 300
    assert "Next step: Add a ticket type" in text(response)


def test_editing_a_zone_outdates_the_drawn_plan(admin_client):
    venue = fresh(make_show().venue)
    submit(admin_client, venue, address="1 High Street")
    assert fresh(venue).plan_version == venue.plan_version
    submit(admin_client, venue, **{"zones-0-colour": "#112233"})
    assert (fresh(venue).plan_version, venue.zones.get().colour) == (venue.plan_version + 1, "#112233")


def test_a_zone_in_use_keeps_its_kind_and_cannot_be_deleted(admin_client):
    venue = make_show(standing=5).venue
    unused = ZoneFactory(venue=venue)
    assert "in use as seats" in text(submit(admin_client, venue, **{"zones-0-standing_capacity": "9"}))
    assert "in use as standing room" in text(submit(admin_client, venue, **{"zones-1-standing_capacity": ""}))
    submit(admin_client, venue, **{"zones-2-standing_capacity": "9", "zones-0-DELETE": "on"})
    assert (fresh(unused).standing_capacity, venue.zones.count()) == (9, 3)


def test_two_zones_cannot_share_a_name(admin_client):
    venue = make_show().venue
    response = submit(admin_client, venue, **{"zones-1-name": "Stalls", "zones-1-standing_capacity": "9"})
    assert "Please correct the error" in text(response)
    assert venue.zones.count() == 1


def test_a_show_form_opened_on_the_old_clock_cannot_move_the_show(admin_client):
    show = make_show()
    form = open_form(admin_client, show)
    assert "their clock times differ" in text(submit(admin_client, show.venue, timezone="Asia/Tokyo"))
    assert "was changed after you opened it" in text(submit(admin_client, show, form))
    assert fresh(show).starts_at == show.starts_at


def test_a_plan_is_imported_and_outdates_an_open_venue_form(admin_client):
    venue = VenueFactory()
    form = open_form(admin_client, venue)
    response = import_plan(admin_client, venue, b"section,row,seat\nStalls,A,1\nStalls,A,2\nCircle,A,1\n")
    assert "has 3 seats" in text(response)
    assert "Stalls 2 seats" in text(response)
    assert "was changed after you opened it" in text(submit(admin_client, venue, form))


def test_a_plan_without_a_sold_seat_is_refused_naming_the_booking(admin_client):
    show = make_show()
    booking = buy(hold_seats(show, "A2"))
    page = text(import_plan(admin_client, show.venue, b"section,row,seat\nStalls,A,1\n"))
    assert f"booking {booking.reference}" in page
    assert "Nothing was imported" in text(import_plan(admin_client, show.venue, b"\x00\x01nonsense"))
    assert Seat.objects.filter(retired=False).count() == 20


def test_a_picture_is_uploaded_kept_and_removed(admin_client):
    production, image = ProductionFactory(), BytesIO()
    Image.new("RGB", (40, 30), "red").save(image, "PNG")
    assert "not a readable" in text(
        submit(admin_client, production, upload=SimpleUploadedFile("a.png", b"<svg>"))
    )
    submit(admin_client, production, upload=SimpleUploadedFile("a.png", image.getvalue()))
    submit(admin_client, production, summary="A storm")
    assert fresh(production).picture == Picture.objects.get()
    submit(admin_client, production, remove_picture="on")
    assert fresh(production).picture is None


def test_what_a_show_uses_cannot_be_deleted(admin_client):
    show = make_show()
    for row in (show.venue, show.production, show.prices.get().ticket_type):
        response = admin_client.post(url_of(row).replace("change", "delete"), {"post": "yes"})
        assert f"Show: {show}" in text(response)
        assert fresh(row)


def test_an_unused_venue_is_deleted_with_its_seats(admin_client):
    venue = VenueFactory()
    import_plan(admin_client, venue, b"section,row,seat\nStalls,A,1\n")
    admin_client.post(f"/admin/venues/venue/{venue.id}/delete/", {"post": "yes"})
    assert (Venue.objects.count(), Seat.objects.count()) == (0, 0)


def test_the_builder_does_not_start_with_the_colour_of_standing_room(admin_client):
    venue = ZoneFactory(standing_capacity=10, colour=PALETTE[0]).venue
    start = admin_client.get(f"/admin/venues/venue/{venue.id}/plan/builder/").context["start"]
    assert start["palette"] == [*PALETTE[1:], PALETTE[0]]
