import json
import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from bookings.admin.pages import url_of
from bookings.admin.programme import plan_builder
from bookings.audit import run_audit
from tests.admin.forms import post_at_once, text
from tests.factories import VenueFactory
from tests.helpers import buy, fresh, grid_plan, hold_seats, make_show, pass_deadline, place
from venues.models import PlanProposal, Seat
from venues.plans import proposals
from venues.plans.changes import compare
from venues.plans.export import export_csv, export_json
from venues.plans.plan import PlanZone
from venues.plans.store import load_plan, store_plan
from venues.plans.validate import MAX_FILE_BYTES

pytestmark = pytest.mark.django_db

CONFIRM = 'id="confirm"'


def plan_url(venue, tail=""):
    return f"/admin/venues/venue/{venue.id}/plan/{tail}"


def upload(client, venue, plan, name="hall.csv"):
    content = plan if isinstance(plan, bytes) else export_csv(plan)
    return client.post(plan_url(venue), {"file": SimpleUploadedFile(name, content)}, follow=True)


def address(preview):
    return preview.redirect_chain[-1][0]


def confirm(client, preview):
    return client.post(address(preview), follow=True)


def without(label, plan):
    plan.seats = [seat for seat in plan.seats if seat.row + seat.number != label]
    return plan


def seat_count(venue):
    return len(load_plan(venue).seats)


def test_nothing_is_saved_until_the_preview_is_confirmed(admin_client):
    venue = VenueFactory()
    preview = upload(admin_client, venue, b"section,row,seat\nStalls,A,1\nStalls,A,2\n")
    assert "2 seats from hall.csv" in text(preview)
    assert "laid out in plain rows" in text(preview)
    assert CONFIRM in preview.text
    assert (Seat.objects.count(), venue.zones.count(), fresh(venue).plan_version) == (0, 0, 1)
    assert "has 2 seats" in text(confirm(admin_client, preview))
    assert seat_count(venue) == 2


def test_the_preview_marks_each_kind_of_change_and_names_unpriced_zones(admin_client):
    show = make_show()
    plan = without("A2", grid_plan("ABC"))
    plan.zones += [PlanZone("<b>Box", "#112233"), PlanZone("House", "#445566", for_sale=False)]
    plan.seats[0].zone, plan.seats[1].zone = "<b>Box", "House"
    preview = upload(admin_client, show.venue, plan)
    marks = re.findall(r'class="mark (\w+)" stroke-width="[^"]*" d="([^"]*)"', preview.text)[:3]
    assert {kind: path.count("M") for kind, path in marks} == {"added": 10, "changed": 2, "removed": 1}
    assert "1 seat removed: Stalls, Row A, Seat 2." in text(preview)
    assert "not for sale there: &lt;b&gt;Box (1 seat)</span>" in preview.text
    assert url_of(show) in preview.text
    assert "<b>Box" not in preview.text


def test_a_wide_plan_repeats_its_marks_large_enough_to_tell_apart(admin_client):
    venue = VenueFactory()
    store_plan(venue=venue, plan=grid_plan(per_row=150))
    preview = upload(admin_client, venue, without("A2", grid_plan(per_row=150)))
    seat_sized, large = re.findall(r'class="mark removed" stroke-width="([^"]*)" d="M60,100', preview.text)
    assert float(large) > 4 * float(seat_sized)


@pytest.mark.parametrize("take", [buy, fresh], ids=["sold", "held"])
def test_a_plan_without_a_booked_seat_is_refused_in_the_preview_and_after_it(admin_client, take):
    show = make_show()
    booking = take(hold_seats(show, "A2"))
    preview = upload(admin_client, show.venue, without("A2", grid_plan()))
    assert f"Seat 2 is {place(show, 'A2').status} in booking {booking.reference}" in text(preview)
    assert CONFIRM not in preview.text
    assert confirm(admin_client, preview).status_code == 409
    assert seat_count(show.venue) == 20
    assert not run_audit().breaches


def test_a_seat_sold_after_the_preview_stops_the_confirmation(admin_client):
    show = make_show()
    preview = upload(admin_client, show.venue, without("A2", grid_plan()))
    assert CONFIRM in preview.text
    booking = buy(hold_seats(show, "A2"))
    assert f"booking {booking.reference}" in text(confirm(admin_client, preview))
    assert seat_count(show.venue) == 20


def test_an_overdue_hold_is_not_in_the_way(admin_client):
    show = make_show()
    booking = hold_seats(show, "A2")
    pass_deadline(booking)
    preview = upload(admin_client, show.venue, without("A2", grid_plan()))
    assert CONFIRM in preview.text
    confirm(admin_client, preview)
    assert (seat_count(show.venue), fresh(booking).status) == (19, "expired")


def test_a_new_row_reaches_the_show_and_a_sold_seat_stays_sold(admin_client):
    show = make_show()
    booking = buy(hold_seats(show, "A2"))
    confirm(admin_client, upload(admin_client, show.venue, grid_plan("ABC")))
    assert (place(show, "A2").status, place(show, "A2").booking) == ("sold", booking)
    assert buy(hold_seats(show, "C1")).status == "confirmed"
    assert not run_audit().breaches


def test_a_standing_zones_name_is_refused_in_the_preview(admin_client):
    venue = make_show(standing=5).venue
    preview = upload(admin_client, venue, b"row,seat,zone\nA,1,floor\n")
    assert "is a standing zone" in text(preview)
    assert CONFIRM not in preview.text


def test_the_second_of_two_people_is_told_and_may_compare_again(admin_client):
    venue = make_show().venue
    first, second = (upload(admin_client, venue, grid_plan(rows)) for rows in ("ABC", "A"))
    confirm(admin_client, first)
    assert "Someone changed this venue's plan" in text(confirm(admin_client, second))
    again = admin_client.post(f"{address(second)}again/", follow=True)
    assert "20 seats removed" in text(again)
    assert confirm(admin_client, second).status_code == 409
    assert seat_count(venue) == 30
    confirm(admin_client, again)
    assert seat_count(venue) == 10


@pytest.mark.django_db(transaction=True)
def test_of_plans_confirmed_at_once_one_wins_and_a_double_click_counts_once(admin_client, admin_user):
    venue = fresh(make_show().venue)
    previews = [upload(admin_client, venue, grid_plan(per_row=size)) for size in (11, 12, 13)]
    responses = post_at_once(admin_user, [(address(preview), {}) for preview in previews * 2])
    statuses = [response.status_code for response in responses]
    assert sorted(statuses) == [302, 302, 409, 409, 409, 409]
    assert seat_count(venue) == 22 + 2 * statuses.index(302)
    assert fresh(venue).plan_version == venue.plan_version + 1
    assert not run_audit().breaches


def test_old_and_surplus_previews_are_dropped_and_say_so(admin_client, monkeypatch):
    monkeypatch.setattr(proposals, "KEEP_PER_VENUE", 2)
    venue = VenueFactory()
    old = upload(admin_client, venue, grid_plan())
    PlanProposal.objects.update(created_at=timezone.now() - timedelta(days=8))
    upload(admin_client, venue, grid_plan())
    assert "That preview has gone" in text(confirm(admin_client, old))
    for _ in range(3):
        upload(admin_client, venue, grid_plan())
    assert (PlanProposal.objects.count(), seat_count(venue)) == (2, 0)


def test_a_preview_belongs_to_its_venue(admin_client):
    venue, other = VenueFactory(), VenueFactory()
    upload(admin_client, venue, grid_plan())
    admin_client.post(plan_url(other, f"{PlanProposal.objects.get().id}/"))
    assert Seat.objects.count() == 0


def test_an_oversized_upload_is_refused_unread(admin_client):
    # The body is not there at all, so any attempt to read it would fail.
    response = admin_client.post(plan_url(VenueFactory()), CONTENT_LENGTH=str(50 * MAX_FILE_BYTES))
    assert "larger than 20 MB" in text(admin_client.get(response.url))


@pytest.mark.parametrize("tail", ["", "builder/"])
def test_uploads_need_the_csrf_token(admin_user, tail):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)
    file = SimpleUploadedFile("hall.csv", export_csv(grid_plan()))
    assert client.post(plan_url(VenueFactory(), tail), {"file": file, "plan_version": 1}).status_code == 403


def test_viewing_a_venue_allows_export_but_no_change(admin_client, staff_client, client):
    venue = make_show().venue
    preview = address(upload(admin_client, venue, grid_plan("A")))
    viewer, stranger = staff_client("view_venue"), staff_client()
    for url in (plan_url(venue), plan_url(venue, "builder/"), preview, f"{preview}again/"):
        assert (viewer.get(url).status_code, viewer.post(url).status_code) == (403, 403)
        assert "/admin/login/" in client.post(url).url
    for url in (plan_url(venue, tail) for tail in ("export.csv", "export.json", "drawing/")):
        assert [who.get(url).status_code for who in (viewer, stranger, client)] == [200, 403, 302]
    page = text(viewer.get(url_of(venue)))
    assert "Export as CSV" in page
    assert "Edit in the builder" not in page
    assert staff_client("change_venue").post(preview).status_code == 302
    assert seat_count(venue) == 10


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_an_export_imports_again_unchanged(admin_client, kind):
    venue, plan = VenueFactory(name='Théâtre "Nord"'), grid_plan()
    plan.seats[0].access, plan.seats[1].restricted_view, plan.seats[2].section = "wheelchair", True, "=1+1"
    store_plan(venue=venue, plan=plan)
    export = admin_client.get(plan_url(venue, f"export.{kind}"))
    assert export["Content-Disposition"].endswith(f'-nord.{kind}"')
    preview = upload(admin_client, venue, export.content, f"hall.{kind}")
    assert "None: this is the plan that the venue has" in text(preview)
    confirm(admin_client, preview)
    assert not compare(plan, load_plan(venue))


def test_a_venue_without_seats_has_nothing_to_export(admin_client):
    response = admin_client.get(plan_url(VenueFactory(), "export.csv"), follow=True)
    assert "no seats to export" in text(response)
    assert "Draw the hall" in text(response)


def test_the_builders_work_is_checked_and_keeps_the_version_it_started_from(admin_client):
    venue = fresh(make_show().venue)

    def hand_in(content):
        work = {"file": SimpleUploadedFile("plan.json", content), "plan_version": venue.plan_version}
        return admin_client.post(plan_url(venue, "builder/"), work)

    assert "no seats" in hand_in(json.dumps({"zones": []}).encode()).json()["error"]
    assert admin_client.post(plan_url(venue, "builder/")).status_code == 400
    store_plan(venue=fresh(venue), plan=grid_plan("ABC"))
    preview = admin_client.get(hand_in(export_json(grid_plan("A"))).json()["url"])
    assert "Someone changed this venue's plan" in text(preview)


def test_above_its_limit_the_builder_points_to_files(admin_client, monkeypatch):
    monkeypatch.setattr(plan_builder, "MAX_BUILDER_SEATS", 19)
    page = admin_client.get(plan_url(make_show().venue, "builder/?proposal=nonsense"))
    assert "takes up to 19 seats" in text(page)
    assert 'id="canvas"' not in page.text


def test_a_file_in_capitals_keeps_the_sold_seats_of_a_section(admin_client):
    show = make_show()
    buy(hold_seats(show, "A1"))
    shouted = export_csv(load_plan(show.venue)).replace(b"Stalls", b"STALLS")
    preview = text(upload(admin_client, show.venue, shouted))
    assert "The section “STALLS” was taken to be “Stalls”." in preview
    assert "removed" not in preview


def test_staff_choose_the_encoding_of_an_upload(admin_client):
    venue = VenueFactory()
    file = SimpleUploadedFile("hall.csv", "section,row,seat\nPřízemí,A,1\n".encode("cp1250"))
    confirm(
        admin_client, admin_client.post(plan_url(venue), {"file": file, "encoding": "cp1250"}, follow=True)
    )
    assert [seat.section for seat in load_plan(venue).seats] == ["Přízemí"]
