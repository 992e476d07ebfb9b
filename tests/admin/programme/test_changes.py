"""Edits that change what tickets say, and cancellations: the preview, and who is told what."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from bookings.admin.pages import url_of
from bookings.audit import run_audit
from bookings.inventory.catalog import catalog_by_id
from bookings.mail.sender import send_mail
from bookings.models import Booking, Mail, Promotion
from bookings.orders import box_office, waitlist
from bookings.orders.cancellations import refund_cancelled_shows
from bookings.orders.refunds import cancel_booking
from bookings.tickets.transfers import pass_on
from bookings.tickets.wallets import holders_path
from tests.admin.forms import _Fields, open_form, post_at_once, submit, text
from tests.door.door_steps import scan
from tests.factories import ProductionFactory, TicketTypeFactory
from tests.helpers import (
    buy,
    fresh,
    grid_plan,
    hold_seats,
    hold_standing,
    make_show,
    new_buyer,
    pass_deadline,
)
from tests.orders.steps import add, clerk, make_extra
from tests.visitor import Visitor
from venues.models import Show
from venues.plans.export import export_csv

pytestmark = pytest.mark.django_db

# 19:30 in Berlin.
FRIDAY = datetime(2037, 5, 1, 17, 30, tzinfo=UTC)
HOUR, WEEK = timedelta(hours=1), timedelta(days=7)
A_WEEK_LATER = {"starts_at": "2037-05-08T19:30", "ends_at": "2037-05-08T21:30"}
MOVED = "The start has changed from Friday 1 May 2037, 19:30 to Friday 8 May 2037, 19:30."
EVERYONE = {f"{name}@example.com" for name in ("ann", "holder", "phone", "offer", "party")}


def friday_show(**fields):
    return make_show(timezone="Europe/Berlin", starts_at=FRIDAY, **{"rows": "A", "per_row": 6} | fields)


def reserve(booking, until, name="Pat Phone", email=""):
    box_office.reserve(booking=booking, revision=1, until=until, staff_id=clerk(), name=name, email=email)
    return fresh(booking)


def wait(show, email, size=1):
    catalog = catalog_by_id(show.id, fresh=True)
    return waitlist.join(catalog=catalog, buyer=new_buyer(), email=email, size=size)


def confirm(client, preview):
    fields = _Fields()
    fields.feed(preview.text)
    return client.post(preview.request["PATH_INFO"], fields.values | {"confirmed": "yes"}, follow=True)


@pytest.fixture
def letters(mailoutbox):
    """Sends what waits, and returns it by address."""

    def send():
        mailoutbox.clear()
        send_mail()
        assert len({mail.to[0] for mail in mailoutbox}) == len(mailoutbox)
        return {mail.to[0]: mail for mail in mailoutbox}

    return send


@pytest.fixture
def show():
    """Sold out, with one of each kind of person, and two who have no address. All have had their mail."""
    show = friday_show()
    show.ann = buy(hold_seats(show, "A1", "A2"))
    pass_on(booking=show.ann, ticket_id=show.ann.tickets.last().id, name="Bo", email="holder@example.com")
    show.phone = reserve(hold_seats(show, "A3"), FRIDAY - HOUR, email="phone@example.com")
    show.silent = reserve(hold_seats(show, "A4"), FRIDAY - HOUR, name="Sam Silent")
    box_office.sell(
        booking=hold_seats(show, "A5"), revision=1, method="cash", staff_id=clerk(), name="Cy Cash"
    )
    gone = buy(hold_seats(show, "A6"), email="gone@example.com")
    show.offer, show.party = wait(show, "offer@example.com"), wait(show, "party@example.com")
    waitlist.leave(entry=wait(show, "left@example.com"))
    cancel_booking(booking=gone)
    assert waitlist.make_offers() == 1
    Mail.objects.update(status="sent", due_at=None)
    return show


def pages_of(show):
    catalog_by_id(show.id, fresh=True)
    paths = [each.get_absolute_url() for each in (show.ann, show.phone, show.offer, show.party)]
    paths.append(holders_path(show.ann.tickets.get(holder_name="Bo")))
    return [Visitor().get(path).text for path in paths]


def test_a_move_is_previewed_and_then_told_to_everyone_by_mail(admin_client, show, letters):
    preview = submit(admin_client, show, **A_WEEK_LATER)
    for words in (MOVED, "Save and send 5 mails", "no e-mail address: 2", "Sam Silent", "Cy Cash"):
        assert words in text(preview)
    assert "correct the error" not in text(preview)
    assert (fresh(show).starts_at, fresh(show.phone).expires_at, letters()) == (FRIDAY, FRIDAY - HOUR, {})

    saved = text(confirm(admin_client, preview))
    assert "being told: 5 mails" in saved
    assert f"Sam Silent {show.silent.reference}" in saved
    told = letters()
    assert set(told) == EVERYONE
    assert all(MOVED in mail.body and "UTC" not in mail.body for mail in told.values())
    assert "until Fri 8 May 2037, 18:30" in told["phone@example.com"].body
    assert show.party.get_absolute_url() in told["party@example.com"].body
    assert show.ann.token not in told["holder@example.com"].body


def test_the_mail_of_a_move_says_who_can_cancel_online_and_until_when(admin_client, show, letters):
    confirm(admin_client, submit(admin_client, show, cancel_until_hours="2", **A_WEEK_LATER))
    told = letters()
    assert "cancel on your booking’s page until Fri 8 May 2037, 17:30" in told["ann@example.com"].body
    assert "ask at the box office" in told["holder@example.com"].body


def test_a_move_is_on_the_page_of_everyone_who_came_before_it(admin_client, show):
    submit(admin_client, show, confirmed="yes", **A_WEEK_LATER)
    assert [MOVED in page for page in pages_of(show)] == [True] * 5
    assert "has changed" not in Visitor().get(wait(show, "later@example.com").get_absolute_url()).text


def test_a_cancellation_is_told_to_everyone_and_lists_those_with_no_address(admin_client, show, letters):
    base = f"/admin/venues/show/{show.id}"
    preview = admin_client.get(f"{base}/cancel/")
    assert (preview.context["outlook"].mails, "Sam Silent" in text(preview)) == (5, True)
    for _twice in range(2):
        admin_client.post(f"{base}/cancel/", {"confirmed": "yes"})
        refund_cancelled_shows()
    told = letters()
    assert set(told) == EVERYONE
    assert all("has been cancelled" in mail.body for mail in told.values())
    assert "its tickets" not in told["phone@example.com"].body
    assert all("has been cancelled" in page and "first in line" not in page for page in pages_of(show))
    assert "Mails sent 5 of 5" in text(admin_client.get(f"{base}/cancellation/"))
    listed = text(admin_client.get(f"{base}/no-address/"))
    assert ("Sam Silent" in listed, "Cy Cash" in listed, "Pat Phone" in listed) == (True, True, False)


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_message_reaches_the_same_people(admin_client, show, letters, cancelled):
    if cancelled:
        admin_client.post(f"/admin/venues/show/{show.id}/cancel/", {"confirmed": "yes"})
        refund_cancelled_shows()
        letters()
    url = reverse("admin:box_office_mail", args=[show.id])
    assert "Sam Silent" in text(admin_client.get(url))
    submit(admin_client, url, subject="Parking", text="The car park is shut.", confirmed="yes")
    assert {to for to, mail in letters().items() if "car park" in mail.body} == EVERYONE


def test_staff_who_may_not_see_bookings_get_the_count_without_names(staff_client, show):
    client = staff_client("change_show")
    preview = text(submit(client, show, **A_WEEK_LATER))
    assert ("no e-mail address: 2" in preview, "Sam Silent" in preview) == (True, False)
    assert client.get(f"/admin/venues/show/{show.id}/no-address/").status_code == 403


def test_an_edit_under_the_preview_is_previewed_again_and_a_stale_one_is_refused(admin_client, show):
    fields = _Fields()
    fields.feed(submit(admin_client, show, **A_WEEK_LATER).text)
    again = submit(admin_client, show, fields.values, ends_at="2037-05-08T23:00", confirmed="yes")
    assert "to Friday 8 May 2037, 23:00" in text(again)
    submit(admin_client, show, max_tickets="4")
    assert "was changed after you opened it" in text(confirm(admin_client, again))
    assert fresh(show).starts_at == FRIDAY


@pytest.mark.parametrize(
    "typed",
    [{"starts_at": "2020-05-01T19:30", "ends_at": "2020-05-01T21:30"}, {"starts_at": "2020-05-01T19:30"}],
)
def test_a_show_with_sales_cannot_move_into_the_past(admin_client, show, letters, typed):
    assert "That is in the past" in text(submit(admin_client, show, confirmed="yes", **typed))
    assert (fresh(show).starts_at, letters()) == (FRIDAY, {})


@pytest.mark.parametrize(
    "taker", [buy, lambda booking: booking, lambda each: cancel_booking(booking=buy(each))]
)
def test_a_booked_show_keeps_its_production(admin_client, taker):
    show, other = friday_show(), ProductionFactory(title="Hamlet")
    taker(hold_seats(show, "A1"))
    assert "cannot become another" in text(submit(admin_client, show, production=other.id, confirmed="yes"))
    assert fresh(show).production == show.production


def test_a_show_that_concerns_no_one_is_changed_at_once(admin_client):
    show, other = friday_show(), ProductionFactory(title="Hamlet")
    pass_deadline(hold_seats(show, "A1"))
    submit(admin_client, show, production=other.id, **A_WEEK_LATER)
    assert (fresh(show).production, fresh(show).starts_at) == (other, FRIDAY + WEEK)


def test_a_new_end_alone_is_not_called_a_move(admin_client, show, letters):
    submit(admin_client, show, ends_at="2037-05-01T22:15", confirmed="yes")
    mail = letters()["ann@example.com"]
    assert "The end has changed from Friday 1 May 2037, 21:30 to Friday 1 May 2037, 22:15." in mail.body
    assert (mail.subject.startswith("New end time"), "moved" in mail.body, "start" in mail.body) == (
        True,
        False,
        False,
    )


def test_changes_that_wait_together_are_one_mail_and_one_that_was_undone_is_none(admin_client, show, letters):
    for day in ("15", "08"):
        submit(admin_client, show, starts_at=f"2037-05-{day}T19:30", confirmed="yes")
    assert MOVED in letters()["ann@example.com"].body
    for day in ("22", "08"):
        submit(admin_client, show, starts_at=f"2037-05-{day}T19:30", confirmed="yes")
    assert letters() == {}
    submit(admin_client, show, starts_at="2037-05-29T19:30", confirmed="yes")
    assert "from Friday 8 May 2037, 19:30 to Friday 29 May" in letters()["party@example.com"].body


def test_the_sale_and_its_own_presale_follow_on_the_venues_clock(admin_client):
    show = friday_show(sale_opens_at=FRIDAY - 4 * WEEK, sale_closes_at=FRIDAY - HOUR)
    window = {"starts_at": FRIDAY - 5 * WEEK + 2 * HOUR, "ends_at": show.sale_opens_at, "opens_early": True}
    own, shared = (Promotion.objects.create(name=name, **window) for name in ("Friends", "Season"))
    own.shows.add(show)
    shared.shows.add(show, make_show())
    saved = text(submit(admin_client, show, starts_at="2037-11-06T19:30"))
    form = open_form(admin_client, show)
    assert [form[name] for name in ("ends_at", "sale_opens_at", "sale_closes_at")] == [
        "2037-11-06T21:30",
        "2037-10-09T19:30",
        "2037-11-06T18:30",
    ]
    assert "“Sale closes” moves with the start, to Fri 6 Nov 2037, 18:30" in saved
    assert (fresh(own).ends_at, fresh(shared).ends_at) == (fresh(show).sale_opens_at, show.sale_opens_at)
    assert fresh(own).starts_at == datetime(2037, 10, 2, 18, 30, tzinfo=UTC)


def test_an_open_sale_stays_open_and_a_typed_time_is_kept(admin_client):
    show = friday_show(sale_opens_at=timezone.now() - HOUR, sale_closes_at=FRIDAY - HOUR)
    submit(admin_client, show, sale_closes_at="2037-05-07T12:00", **A_WEEK_LATER)
    assert fresh(show).sale_opens_at == show.sale_opens_at
    assert fresh(show).sale_closes_at == datetime(2037, 5, 7, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("times", "outcome"), [(A_WEEK_LATER, "admitted"), ({"starts_at": "2037-05-01T20:00"}, "used")]
)
def test_a_used_ticket_admits_again_on_a_new_date_but_not_after_a_delay(admin_client, times, outcome):
    show = friday_show()
    ticket = buy(hold_seats(show, "A1")).tickets.get()
    scan(show, ticket)
    preview = submit(admin_client, show, **times)
    assert ("admit again on the new date: 1" in text(preview)) == (outcome == "admitted")
    assert fresh(ticket).admitted_at
    confirm(admin_client, preview)
    assert scan(show, ticket).outcome == outcome
    assert run_audit().breaches == []


def test_a_move_to_within_the_cancelling_deadline_says_that_it_is_over(admin_client):
    show = friday_show(cancel_until_hours=72)
    buy(hold_seats(show, "A1"))
    start = timezone.now() + 48 * HOUR
    times = {"starts_at": f"{start:%Y-%m-%dT%H:%M}", "ends_at": f"{start + HOUR:%Y-%m-%dT%H:%M}"}
    assert "Buyers cannot cancel online" in text(submit(admin_client, show, **times))


def test_a_reservations_deadline_follows_only_if_the_show_set_it(admin_client):
    show, soon = friday_show(cancel_until_hours=24), timezone.now() + WEEK
    deadlines = [FRIDAY - HOUR, show.ends_at, soon]
    kept = [reserve(hold_seats(show, f"A{n}"), until) for n, until in enumerate(deadlines, 1)]
    preview = submit(admin_client, show, **A_WEEK_LATER)
    assert "with a new deadline: 2" in text(preview)
    assert "may cancel until Thu 7 May 2037, 19:30" in text(preview)
    confirm(admin_client, preview)
    assert [fresh(each).expires_at for each in kept] == [FRIDAY + WEEK - HOUR, show.ends_at + WEEK, soon]

    tomorrow = f"{timezone.now() + timedelta(days=2):%Y-%m-%d}T19:30"
    submit(admin_client, show, starts_at=tomorrow, confirmed="yes")
    show = fresh(show)
    assert [fresh(each).expires_at for each in kept] == [show.starts_at - HOUR, show.ends_at, show.starts_at]


@pytest.mark.parametrize(
    ("row", "typed", "sentence"),
    [
        ("production", {"title": "Storm <b>"}, "The title has changed from “The Tempest” to “Storm <b>”."),
        ("venue", {"name": "Old Mill"}, "to “Old Mill”."),
        ("venue", {"address": "1 Quay"}, "The address is 1 Quay."),
        ("venue", {"timezone": "Europe/London"}, "from Friday 1 May 2037, 19:30 to Friday 1 May 2037, 18:30"),
    ],
)
def test_whatever_else_every_ticket_says_is_previewed_and_told(
    admin_client, show, letters, row, typed, sentence
):
    target = getattr(show, row)
    preview = submit(admin_client, target, **typed)
    assert (sentence in text(preview), fresh(target).version, letters()) == (True, target.version, {})
    confirm(admin_client, preview)
    assert {to for to, mail in letters().items() if sentence in mail.body} == EVERYONE
    assert sentence in Visitor().get(show.party.get_absolute_url()).text
    assert (fresh(show).schedule_version, fresh(show).details_version) == (0, 1)


def test_a_new_name_for_a_standing_zone_or_ticket_type_is_told_to_those_who_have_one(admin_client, letters):
    show, child = friday_show(standing=2), TicketTypeFactory(name="Child")
    buy(hold_standing(show, 1), email="standing@example.com")
    seated = buy(hold_seats(show, "A1"), email="seated@example.com")
    seated.lines.update(ticket_type=child)
    letters()
    confirm(admin_client, submit(admin_client, show.venue, **{"zones-0-name": "Gold", "zones-1-name": "Pit"}))
    ((to, mail),) = letters().items()
    assert (to, "“Floor” is now called “Pit”." in mail.body) == ("standing@example.com", True)
    confirm(admin_client, submit(admin_client, child, name="Under 16"))
    ((to, mail),) = letters().items()
    assert (to, "“Child” is now called “Under 16”." in mail.body) == ("seated@example.com", True)
    assert "Pit" not in mail.body


def test_an_edit_that_is_on_no_ticket_or_only_on_past_ones_tells_no_one(admin_client, show, letters):
    submit(admin_client, show.production, summary="An island")
    Show.objects.update(starts_at=timezone.now() - WEEK, ends_at=timezone.now() - HOUR)
    submit(admin_client, show.production, title="Storm")
    production = fresh(show.production)
    assert (production.summary, production.title, letters()) == ("An island", "Storm", {})


def test_a_new_name_for_an_extra_is_told_to_those_who_have_it(admin_client, letters):
    show = friday_show()
    shirt = make_extra(show)
    buy(add(hold_seats(show, "A1"), extras={shirt: 1}))
    buy(hold_seats(show, "A2"), email="plain@example.com")
    letters()
    preview = submit(admin_client, shirt.extra, name="Hat")
    assert ("send 1 mail" in text(preview), fresh(shirt.extra).name) == (True, "Shirt")
    confirm(admin_client, preview)
    ((to, mail),) = letters().items()
    assert (to, "“Shirt” is now called “Hat”." in mail.body) == ("ann@example.com", True)


@pytest.mark.parametrize("by_command", [False, True])
def test_a_plan_that_marks_a_booked_seat_differently_tells_its_holder(
    admin_client, show, letters, tmp_path, by_command
):
    plan, file = grid_plan("A", 6), tmp_path / "hall.csv"
    plan.seats[2].restricted_view = True
    file.write_bytes(export_csv(plan))
    if by_command:
        call_command("import_plan", file, venue=show.venue.name, dry_run=True)
        assert letters() == {}
        call_command("import_plan", file, venue=show.venue.name)
    else:
        upload = {"file": SimpleUploadedFile(file.name, file.read_bytes())}
        preview = admin_client.post(f"/admin/venues/venue/{show.venue_id}/plan/", upload, follow=True)
        assert ("tells their holders: 1 mail" in text(preview), letters()) == (True, {})
        admin_client.post(preview.redirect_chain[-1][0])
    ((to, mail),) = letters().items()
    assert (to, "is now “Stalls, Row A, Seat 3, restricted view”" in mail.body) == ("phone@example.com", True)


@pytest.mark.django_db(transaction=True)
def test_of_eight_confirmations_at_once_one_moves_the_show_and_mails(admin_client, admin_user):
    show = friday_show()
    buy(hold_seats(show, "A1"))
    form = open_form(admin_client, show) | A_WEEK_LATER | {"confirmed": "yes"}
    post_at_once(admin_user, [(url_of(show), form)] * 8)
    assert (fresh(show).starts_at, Mail.objects.filter(kind="show_moved").count()) == (FRIDAY + WEEK, 1)


def test_every_mail_gives_its_times_on_the_venues_clock(show, mailoutbox):
    Booking.objects.filter(status="held").update(expires_at=FRIDAY - HOUR)
    Mail.objects.update(status="waiting", due_at=timezone.now())
    send_mail()
    bodies = [f"{mail.subject} {mail.body} {mail.alternatives[0].content}" for mail in mailoutbox]
    assert {time for body in bodies for time in re.findall(r"\b\d\d:\d\d\b|UTC", body)} == {"18:30", "19:30"}
    assert sum("until Fri 1 May 2037, 18:30" in body for body in bodies) == 2
