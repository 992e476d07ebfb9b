from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from bookings.models import Mail
from bookings.outbox import ONE_MAIL_PER
from bookings.tickets import lost
from bookings.tickets.transfers import pass_on
from tests.helpers import hold_seats, make_show, start_paying
from tests.tickets.reading import booked, html_of, text_of, valid
from tests.visitor import Visitor


def ask(email):
    visitor = Visitor()
    return visitor.submit(visitor.get("/find/"), "find", email=email)


def test_tickets_bought_as_Ann_are_found_as_ann_along_with_those_passed_on_to_her(post):
    own, bobs = booked(email="Ann@Example.com"), booked("A1", "A2", email="bob@example.com")
    pass_on(booking=bobs, ticket_id=valid(bobs)[0].id, name="Ann", email="ANN@example.com")
    post.deliver()
    ask("ann@example.com")
    (message,) = post.deliver()
    assert message.recipients == ["Ann@Example.com"]
    for body in (text_of(message), html_of(message)):
        assert own.get_absolute_url() in body
        assert f"/tickets/{valid(bobs)[0].holder_token}/" in body
        assert bobs.token not in body


def test_a_known_and_an_unknown_address_get_the_same_answer_for_the_same_work(post):
    booked()
    start_paying(hold_seats(make_show(), "A1"), email="unpaid@example.com")
    post.deliver()
    answers = set()
    for email in ("ann@example.com", "nobody@example.com", "unpaid@example.com"):
        with CaptureQueriesContext(connection) as queries:
            page = ask(email)
        rate_limit, *work = (query["sql"] for query in queries)
        assert "bookings_ratebucket" in rate_limit
        assert {"bookings_mail" in statement for statement in work} == {True}
        answers.add((page.status, page.text))
    assert len(answers) == 1
    assert [message.recipients for message in post.deliver()] == [["ann@example.com"]]
    assert list(Mail.objects.filter(status="not_needed").values_list("to", flat=True)) == ["", ""]


def test_an_address_gets_one_mail_in_a_few_minutes_even_across_two_periods(db, monkeypatch):
    now = timezone.now()
    for moment, email in [(now, "ann@x.org"), (now, "ANN@x.org"), (now + ONE_MAIL_PER, "Ann@x.org")]:
        monkeypatch.setattr(timezone, "now", lambda moment=moment: moment)
        lost.ask_for_links(email=email, language="en")
    assert Mail.objects.count() == 1
    Mail.objects.update(created_at=now - ONE_MAIL_PER - timedelta(seconds=1))
    lost.ask_for_links(email="ann@x.org", language="en")
    assert Mail.objects.count() == 2


def test_a_mistyped_address_is_shown_again_with_the_reason(db):
    page = ask("ann@example\0")
    assert (page.status, page.forms["find"].values["email"]) == (400, ["ann@example"])
    assert "does not look right" in page.text
    assert not Mail.objects.exists()


def test_a_browser_that_has_seen_no_other_page_may_ask_five_times(db):
    visitor = Visitor()
    page = visitor.get("/find/")
    answers = [visitor.send(page, "find", email="ann@example.com").status_code for _ in range(7)]
    assert answers == [303] * 5 + [429] * 2
