from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.db.models import F

from bookings.admin.pages import url_of
from bookings.inventory.catalog import get_catalog
from bookings.models import Booking
from bookings.onsale import figures
from bookings.orders.refunds import refund_amount
from tests.admin.forms import open_form, post_at_once, submit, text
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show, pass_deadline, place
from tests.visitor import Visitor
from venues.models import Show

pytestmark = pytest.mark.django_db


def live(show):
    return f"/admin/venues/show/{show.id}/on-sale/"


def logged():
    return list(LogEntry.objects.order_by("id").values_list("change_message", flat=True))


def test_the_show_form_saves_every_rule(admin_client):
    show = make_show()
    numbers = {"max_per_person": 4, "max_holds_per_address": 7, "queue_capacity": 50, "queue_per_minute": 30}
    switches = ["queue_paused", "queue_proof_of_work", "ordered_allocation", "avoid_single_seats"]
    wanted = numbers | dict.fromkeys(switches, True)
    submit(admin_client, show, **wanted)
    assert Show.objects.values(*wanted).get() == wanted


@pytest.mark.parametrize("name", ["queue_per_minute", "queue_paused", "queue_proof_of_work"])
def test_a_setting_of_a_waiting_room_that_is_not_there_is_refused(admin_client, name):
    show = make_show()
    assert "This needs a waiting room" in text(submit(admin_client, show, **{name: "1"}))
    assert fresh(show).version == show.version


def test_the_page_counts_the_queue_the_places_and_the_money(admin_client):
    show = make_show(standing=30)
    paid = buy(hold_seats(show, "A1", "A2"))
    refund_amount(booking=paid, amount_minor=100, nonce="n")
    earlier = buy(hold_standing(show, 3))
    Booking.objects.filter(id=earlier.id).update(confirmed_at=F("confirmed_at") - timedelta(minutes=10))
    hold_seats(show, "B1")
    pass_deadline(hold_seats(show, "B2"))
    Show.objects.update(queue_capacity=2)
    for _ in range(5):
        Visitor().open(show)

    page = text(admin_client.get(live(show)))
    assert "Waiting3 Shopping2 of 2 Free44 Held1 Sold5 Takings€124.00" in page
    assert "Stalls 2 sold, 1 held, 17 free Floor 3 sold, 0 held, 27 free" in page
    now = figures.get_figures(get_catalog(show.slug))
    assert [tickets for _minute, tickets in now.per_minute if tickets] == [3, 2]
    assert [now.states[place(show, seat).id] for seat in ("A1", "B1", "B2")] == ["sold", "held", "free"]


def test_a_large_hall_is_drawn_from_a_sample_and_counted_whole(
    admin_client, monkeypatch, settings, django_assert_num_queries
):
    monkeypatch.setattr(figures, "MOST_DOTS", 50)
    show = make_show(rows="ABCDEFGHIJ", per_row=30, queue_capacity=5)
    settings.SNAPSHOT_SECONDS = 60
    response = admin_client.get(live(show) + "?figures")
    assert 20 <= response.text.count("h0") <= 50
    assert "0 sold, 0 held, 300 free" in text(response)
    # The session, the user, the show and its zones' names. The figures are shared.
    with django_assert_num_queries(4):
        admin_client.get(live(show) + "?figures")


def test_the_controls_take_effect_bump_the_version_and_are_logged(admin_client):
    show = make_show(queue_capacity=1)
    visitors = [Visitor(), Visitor()]
    for visitor in visitors:
        visitor.open(show)
    opened_before = open_form(admin_client, live(show))
    for _ in range(2):
        admin_client.post(live(show), {"paused": "yes"})
    submit(admin_client, live(show), opened_before, queue_capacity=2, queue_per_minute=600)
    assert visitors[1].open(show).main["data-phase"] == "paused"
    admin_client.post(live(show), {"paused": "no"})
    Show.objects.update(queue_per_minute=None)
    assert "quantity" in visitors[1].open(show).forms
    assert fresh(show).version == show.version + 3
    assert logged() == [
        "Paused the queue.",
        "Set the waiting room to 2 at once, and 600 per minute.",
        "Resumed the queue.",
    ]


@pytest.mark.django_db(transaction=True)
def test_of_several_who_change_the_limits_at_once_one_wins(admin_user):
    show = make_show(queue_capacity=1)
    post_at_once(admin_user, [(live(show), {"seen_capacity": 1, "queue_capacity": n}) for n in range(2, 10)])
    assert logged() == [
        f"Set the waiting room to {fresh(show).queue_capacity} at once, and no limit per minute."
    ]
    assert fresh(show).version == show.version + 1


@pytest.mark.parametrize(
    "typed", [{"queue_capacity": ""}, {"queue_capacity": "0"}, {"queue_per_minute": "9" * 12}]
)
def test_limits_that_make_no_sense_change_nothing(admin_client, typed):
    show = make_show(queue_capacity=5)
    assert "errorlist" in submit(admin_client, live(show), **typed).text
    assert (fresh(show).version, logged()) == (show.version, [])


def test_only_a_published_show_with_a_room_can_be_paused(admin_client):
    answers = {
        "Publish the show first": make_show(publish=False, queue_capacity=1),
        "has no waiting room": make_show(),
        "is not on sale": (cancelled := make_show(queue_capacity=1)),
    }
    Show.objects.filter(id=cancelled.id).update(status="cancelled")
    for answer, show in answers.items():
        assert answer in text(admin_client.post(live(show), {"paused": "yes"}, follow=True))
    assert not Show.objects.filter(queue_paused=True).exists()


def test_staff_who_may_only_look_get_no_controls_and_no_takings(staff_client):
    show, viewer = make_show(queue_capacity=1), staff_client("view_show")
    for linking in (url_of(show), "/admin/venues/show/"):
        assert live(show) in viewer.get(linking).text
    page = text(viewer.get(live(show)))
    assert [word in page for word in ("Waiting", "Pause", "Save", "Takings")] == [True, False, False, False]
    assert viewer.post(live(show), {"paused": "yes"}).status_code == 403
