from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.mail.reminders import queue_reminders
from bookings.orders.box_office import correct_details
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking
from bookings.tickets.transfers import pass_on
from tests.helpers import buy, hold_seats, make_show
from tests.orders.steps import clerk, hold_at_counter, sell
from tests.privacy.steps import columns_with, erase, put_in_the_past
from tests.seasons.steps import make_nights, make_series, subscribe
from venues.models import Production, Show


def start_in(show, **time):
    starts_at = timezone.now() + timedelta(**time)
    Show.objects.filter(id=show.id).update(starts_at=starts_at, ends_at=starts_at + timedelta(hours=5))


def reminders(post):
    queue_reminders()
    return [each for each in post.deliver() if each["Subject"].startswith("Reminder")]


def reminded(post):
    return sorted(each["To"].addresses[0].username for each in reminders(post))


def text_of(message):
    return " ".join(message.get_body(["plain"]).get_content().split())


@pytest.fixture
def show(db):
    return make_show(production__reminder_hours=24, production__reminder_text="Doors at <7>.\r\n\r\nNo bags.")


def buy_for(show, name, *seats):
    return buy(hold_seats(show, *seats), email=f"{name}@example.com")


def give(booking, name):
    ticket = booking.tickets.filter(status="valid", holder_token="").first()
    pass_on(booking=booking, ticket_id=ticket.id, name=name, email=f"{name}@example.com")


def test_everyone_with_a_ticket_is_reminded_once_whenever_they_got_it(post, show):
    ann = buy_for(show, "ann", "A1", "A2", "A3")
    give(ann, "holder")
    give(buy_for(show, "giver", "A4"), "friend")
    cancel_booking(booking=buy_for(show, "refunded", "A5"))
    sell(hold_at_counter(show, "A6"))
    hold_seats(show, "A7")
    start_in(show, hours=25)
    assert reminded(post) == []

    start_in(show, hours=23)
    assert reminded(post) == ["ann", "friend", "holder"]
    buy_for(show, "late", "B1")
    buy_for(show, "ANN", "B2")
    give(ann, "latecomer")
    assert (reminded(post), reminded(post)) == (["late", "latecomer"], [])


def test_after_a_move_each_gets_one_for_the_new_time_and_no_one_after_the_start(post, show):
    buy_for(show, "ann", "A1")
    start_in(show, hours=23)
    assert queue_reminders() == 1
    start_in(show, hours=2)
    buy_for(show, "late", "A2")
    sent, start = reminders(post), Show.objects.get().starts_at
    assert [f"{start:%H:%M}" in text_of(each) for each in sent] == [True, True]

    buy_for(show, "last", "A3")
    assert queue_reminders() == 1
    start_in(show, minutes=-1)
    assert reminded(post) == []


def test_one_that_waits_for_the_mail_server_is_dropped_at_the_start(post, show, monkeypatch):
    buy_for(show, "ann", "A1")
    start_in(show, hours=1)
    assert queue_reminders() == 1
    later = timezone.now() + timedelta(hours=1)
    monkeypatch.setattr("bookings.mail.reminders.timezone", type("Clock", (), {"now": lambda: later}))
    assert reminded(post) == []


def test_it_has_the_productions_words_and_all_the_bookings_of_its_address(post, show):
    bookings = [buy_for(show, "ann", seat) for seat in ("A1", "B9")]
    start_in(show, hours=3)
    (message,) = reminders(post)
    assert all(
        part in text_of(message) for part in ("Doors at <7>. No bags.", *(each.token for each in bookings))
    )
    assert "Doors at &lt;7&gt;." in message.get_body(["html"]).get_content()


def test_a_subscriber_is_reminded_of_each_night_that_has_reminders(post):
    shows = make_nights(2)
    subscribe(make_series(shows), "A1")
    Production.objects.filter(shows=shows[0]).update(reminder_hours=48)
    start_in(shows[0], hours=20)
    start_in(shows[1], hours=30)
    assert ["Play 1" in each["Subject"] for each in reminders(post)] == [True]


def test_no_one_is_reminded_of_a_cancelled_show(post, show):
    buy_for(show, "ann", "A1")
    start_in(show, hours=3)
    queue_reminders()
    cancel_show(show_id=show.id)
    assert reminded(post) == []


def test_a_corrected_address_and_a_move_back_each_get_a_reminder(post, show):
    booking = buy_for(show, "anm", "A1")
    start_in(show, hours=3)
    assert reminded(post) == ["anm"]
    correct_details(
        booking=booking,
        name="Ann",
        email="ann@example.com",
        was=(booking.name, booking.email),
        staff_id=clerk(),
    )
    assert reminded(post) == ["ann"]
    first = Show.objects.values("starts_at", "ends_at").get()
    start_in(show, hours=20)
    assert reminded(post) == ["ann"]
    Show.objects.update(**first)
    assert (reminded(post), reminded(post)) == (["ann"], [])


def test_someone_who_was_passed_two_tickets_gets_one_mail_with_both(post, show):
    booking = buy_for(show, "ann", "A1", "A2")
    give(booking, "bo"), give(booking, "bo")
    start_in(show, hours=3)
    (message,) = reminders(post)
    tokens = [*booking.tickets.filter(status="valid").values_list("holder_token", flat=True), booking.token]
    assert [each in text_of(message) for each in tokens] == [True, True, False]


def test_erasure_takes_the_address_out_of_a_reminder(post, show):
    buy_for(show, "erased", "A1")
    start_in(show, hours=3)
    assert reminded(post) == ["erased"]
    put_in_the_past(show)
    erase("erased@example.com")
    assert columns_with("erased@example.com") == set()
