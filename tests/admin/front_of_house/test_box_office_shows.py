from datetime import UTC, datetime

import pytest
from django.contrib.admin.models import LogEntry

from bookings.admin.front_of_house.box_office.common import address
from bookings.mail.sender import send_mail
from bookings.models import Announcement, Extra, Mail
from bookings.orders.cancellations import cancel_show, refund_cancelled_shows
from bookings.orders.refunds import cancel_booking
from bookings.tickets.transfers import pass_on
from tests.admin.forms import open_form, post_at_once, submit, text
from tests.admin.front_of_house.counter import sell
from tests.helpers import buy, hold_seats, make_show
from venues.models import Show
from venues.times import to_wall_clock

pytestmark = pytest.mark.django_db


@pytest.fixture
def show():
    """A Friday at 19:30 in Berlin, two nights before the clocks go forward."""
    return make_show(
        standing=5,
        timezone="Europe/Berlin",
        starts_at=datetime(2037, 3, 27, 18, 30, tzinfo=UTC),
        max_per_person=8,
    )


def copies_of(show):
    return list(Show.objects.exclude(id=show.id))


def on_the_clock(instant):
    return f"{to_wall_clock(instant, 'Europe/Berlin'):%d %H:%M}"


def test_copies_keep_the_offer_and_the_wall_clock_across_a_clock_change(admin_client, admin_user, show):
    Show.objects.update(sale_opens_at=datetime(2037, 3, 26, 9, tzinfo=UTC))
    show.standing_rooms.update(capacity=7, allowance=2, compensation_minor=500)
    Extra.objects.create(name="Parking").shows.add(show)
    run = {"first": "2037-03-28", "last": "2037-03-31", "weekdays": [5, 0]}
    for _twice in range(2):
        submit(admin_client, address("copy", show.id), dates="2037-03-29 15:00\r\n", publish="on", **run)
    copies = copies_of(show)
    assert [tuple(map(on_the_clock, (c.sale_opens_at, c.starts_at, c.ends_at))) for c in copies] == [
        ("27 10:00", "28 19:30", "28 21:30"),
        ("28 05:30", "29 15:00", "29 17:00"),
        ("29 10:00", "30 19:30", "30 21:30"),
    ]
    for each in copies:
        assert (each.status, each.max_per_person, each.places.count()) == ("published", 8, 29)
        assert (each.prices.count(), each.extras.get().name) == (2, "Parking")
    assert LogEntry.objects.filter(user=admin_user).count() == 3


def test_a_copy_is_a_draft_unless_staff_may_publish_it(staff_client, show):
    submit(staff_client("view_show", "add_show"), address("copy", show.id), dates="2037-04-01", publish="on")
    assert [(each.status, each.places.count()) for each in copies_of(show)] == [("draft", 0)]


def test_every_clash_is_named_and_nothing_is_copied(admin_client, show):
    dates = "2037-04-01\n2037-03-27 20:00\n2037-03-29 02:30\n2037-04-01 20:00\n2001-01-01"
    page = text(submit(admin_client, address("copy", show.id), dates=dates))
    assert "27 Mar 2037, 20:00" not in page
    for problem in ("does not exist", "1 Apr 2037, 20:00: Hall", "in the past"):
        assert problem in page
    assert copies_of(show) == []


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"dates": "soon"}, "“soon” cannot be used"),
        ({"first": "2037-04-01", "last": "9999-01-01"}, "at most a year"),
        ({}, "from 1 to 366 dates"),
    ],
)
def test_dates_that_make_no_sense_are_refused(admin_client, show, fields, problem):
    assert problem in text(submit(admin_client, address("copy", show.id), **fields))


def test_everyone_with_a_ticket_is_mailed_once_and_the_text_stays_text(admin_client, show, mailoutbox):
    ann = buy(hold_seats(show, "A1", "A2"))
    buy(hold_seats(show, "A3"), email="ANN@example.com")
    pass_on(booking=ann, ticket_id=ann.tickets.first().id, name="Zoë", email="zoe@example.com")
    cancel_booking(booking=buy(hold_seats(show, "A4"), email="gone@example.com"))
    sell(admin_client, show, "A5")
    Mail.objects.update(due_at=None)
    url = address("mail", show.id)
    form = open_form(admin_client, url) | {"subject": "Doors\r\nBcc: x", "text": "<b>{{ 7 }}</b>\r\nsharp"}
    assert "Send 2 mails" in text(submit(admin_client, url, form))
    assert not Announcement.objects.exists()
    for _twice in range(2):
        assert "on its way: 2 mails" in text(submit(admin_client, url, form, confirmed="yes"))
    assert "another message" in text(submit(admin_client, url, form, text="Else", confirmed="yes"))
    send_mail()
    to_ann, to_zoe = sorted(mailoutbox, key=lambda mail: mail.to)
    assert (to_ann.to, to_zoe.to) == (["ANN@example.com"], ["zoe@example.com"])
    assert to_zoe.subject.startswith("Doors Bcc: x: The Tempest")
    assert ("<b>{{ 7 }}</b>\nsharp" in to_zoe.body, ann.token in to_zoe.body) == (True, False)
    assert "&lt;b&gt;{{ 7 }}&lt;/b&gt;<br>sharp" in to_zoe.alternatives[0].content


def test_the_audience_of_a_cancelled_show_can_still_be_mailed(admin_client, show, mailoutbox):
    message = {"subject": "A new date", "text": "In May.", "confirmed": "yes"}
    assert "nothing was sent" in text(submit(admin_client, address("mail", show.id), **message))
    buy(hold_seats(show, "A1"))
    cancel_show(show_id=show.id)
    refund_cancelled_shows()
    submit(admin_client, address("mail", show.id), **message)
    send_mail()
    assert [mail.to for mail in mailoutbox if "In May." in mail.body] == [["ann@example.com"]]


@pytest.mark.django_db(transaction=True)
def test_double_clicks_copy_and_mail_once(admin_client, admin_user, show):
    buy(hold_seats(show, "A1"))
    copy, mail = address("copy", show.id), address("mail", show.id)
    copying = (copy, open_form(admin_client, copy) | {"dates": "2037-04-01"})
    mailing = (mail, open_form(admin_client, mail) | {"subject": "S", "text": "T", "confirmed": "yes"})
    assert {answer.status_code for answer in post_at_once(admin_user, [copying, mailing] * 3)} == {302}
    assert (len(copies_of(show)), Mail.objects.filter(kind="announcement").count()) == (1, 1)
