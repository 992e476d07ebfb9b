from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from bookings.customers import links
from bookings.models import Customer, Mail
from tests.admin.forms import submit
from tests.customers.steps import (
    ANN,
    BOB,
    ask_for_link,
    is_signed_in,
    letters,
    mailed_link,
    make_member,
    make_plan,
    sign_in,
)
from tests.helpers import buy, hold_seats
from tests.races.racing import race, tally
from tests.visitor import Visitor

NEW = "ann@new.example"


def counted(act):
    with CaptureQueriesContext(connection) as queries:
        answer = act()
    return answer, len(queries)


def test_a_link_works_once_even_after_a_mail_scanner_has_opened_it(booking, stranger):
    link, scanner = ask_for_link(stranger), Visitor()
    assert scanner.client.head(link).status_code == 200
    seen = scanner.get(link)
    assert not is_signed_in(scanner)
    page = stranger.get(link)
    assert booking.token in stranger.submit(page, "enter").html
    assert "details" in stranger.submit(page, "enter").forms
    assert (scanner.submit(seen, "enter").status, is_signed_in(scanner)) == (410, False)


def test_a_link_that_is_used_by_many_at_once_lets_one_in(sound):
    Customer.objects.create(email=ANN)
    token = ask_for_link(Visitor()).split("/")[2]
    assert tally(race(*[lambda: links.sign_in(token=token)] * 6)) == {"Customer": 1, "Spent": 5}


def test_a_link_that_is_old_altered_or_of_another_kind_opens_nothing(booking, stranger):
    link = ask_for_link(stranger)
    for wrong in (f"{link[:-2]}_/", link.replace("/sign-in/", "/news/") + "confirm/"):
        assert stranger.get(wrong).status == 410
    for minutes, status in ((20, 200), (11, 410)):
        Mail.objects.update(sent_at=F("sent_at") - timedelta(minutes=minutes))
        assert stranger.get(link).status == status


def test_the_form_answers_alike_for_known_and_unknown_addresses(booking):
    answers = set()
    for email in (ANN, "nobody@example.com"):
        page = (visitor := Visitor()).get("/account/")
        sent, queries = counted(lambda: visitor.send(page, "sign-in", email=email))  # noqa: B023
        answers.add((sent.status_code, sent.url, tuple(sent.cookies), queries, visitor.get(sent.url).text))
    assert len(answers) == 1
    assert [letter.to for letter in letters("sign_in")] == [[ANN]]
    assert not Mail.objects.filter(to__startswith="nobody").exists()


def test_being_a_signed_in_member_adds_no_query_to_the_busy_pages(show, stranger):
    make_member(make_plan(early_days=7))
    ann = sign_in()
    for path in ("/", show.get_absolute_url()):
        stranger.get(path)
        (page, hers), (_page, theirs) = (counted(lambda: each.get(path)) for each in (ann, stranger))  # noqa: B023
        assert hers == theirs
    assert "Your membership “Friend” counts" in page.text
    assert "Your membership" not in stranger.open(show).text


def test_signing_out_ends_every_login(ann):
    phone = sign_in()
    form = phone.get("/account/")
    ann.submit(ann.get("/account/"), "sign-out")
    phone.send(form, "details", name="Mallory")
    assert (is_signed_in(ann), is_signed_in(phone)) == (False, False)
    assert Customer.objects.get().name == "Ann Example"


@pytest.mark.parametrize(
    ("onward", "reached"),
    [("/basket/", "/basket/"), ("//elsewhere.example/", "/account/"), ("/日本%0A", "/%E6%97%A5%E6%9C%AC%0A")],
)
def test_signing_in_leads_back_only_to_this_site(db, stranger, onward, reached):
    Customer.objects.create(email=ANN)
    link = ask_for_link(stranger, path=f"/account/?next={onward}")
    # A header with other letters cannot be sent.
    assert stranger.client.cookies.output().isascii()
    assert stranger.send(stranger.get(link), "enter").url == reached


def test_a_new_address_counts_only_in_the_browser_that_asked(ann, booking, show):
    buy(hold_seats(show, "A1"), name="Bob", email=BOB)
    bob = sign_in(BOB)
    ann.submit(ann.get("/account/"), "address", email=NEW)
    link = mailed_link("sign_in", NEW)
    for other in (bob, Visitor()):
        assert "in the browser in which you asked" in other.submit(other.get(link), "enter").text
    page = ann.submit(ann.get(link), "enter")
    assert (NEW in page.text, booking.token in page.html) == (True, True)
    # The old mailbox may be someone else's by now.
    (later := Visitor()).submit(later.get("/account/"), "sign-in", email=ANN)
    assert mailed_link("sign_in", NEW)


def test_moving_to_an_address_that_has_bought_joins_the_two(ann, booking, show):
    other = buy(hold_seats(show, "A1"), name="A. Example", email=NEW)
    ann.submit(ann.get("/account/"), "address", email=NEW)
    page = ann.submit(ann.get(mailed_link("sign_in", NEW)), "enter")
    assert (booking.token in page.html, other.token in page.html) == (True, True)
    assert Customer.objects.values_list("name", "email").get(merged_into=None) == ("Ann Example", NEW)


def test_links_and_logins_of_an_address_end_when_staff_replace_it(ann, counter, stranger):
    page = stranger.get(ask_for_link(stranger))
    submit(counter, Customer.objects.get(), email_address=NEW)
    assert (stranger.submit(page, "enter").status, is_signed_in(ann)) == (410, False)
