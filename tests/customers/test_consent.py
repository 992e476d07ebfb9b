import csv
from io import StringIO

import pytest
from django.test import Client

from bookings.customers import consent
from bookings.models import Consent, Customer
from tests.customers.steps import ANN, BOB, MARKUP, letters, mailed_link, set_up

WORDING = f"Send me news {MARKUP}"


@pytest.fixture(autouse=True)
def _asked(db):
    set_up(news_wording=WORDING)


def pay(visitor, show, **fields):
    held = visitor.choose(visitor.open(show), "A1")
    assert ("news" in held.forms["pay"].values, MARKUP in held.html) == (False, False)
    visitor.submit(
        visitor.submit(held, "pay", **{"name": "Ann", "email": ANN} | fields), "sandbox", outcome="paid"
    )
    return held


def news_list(client):
    content = b"".join(client.get("/admin/bookings/customer/news.csv")).decode("utf-8-sig")
    return list(csv.DictReader(StringIO(content)))


def test_no_one_is_asked_until_there_is_a_wording(show, stranger):
    set_up(news_wording="")
    assert 'name="news"' not in pay(stranger, show, news="Anything").html
    assert (letters("consent"), Consent.objects.count()) == ([], 0)


def test_a_tick_counts_once_it_is_confirmed_by_mail_and_one_button_ends_it(show, stranger, manager):
    assert WORDING in pay(stranger, show, news=WORDING).text
    page = stranger.get(link := mailed_link("consent", ANN))
    assert news_list(manager) == []
    confirmed = stranger.submit(page, "confirm")
    (row,), given = news_list(manager), Consent.objects.get()
    assert (row["E-mail"], row["Wording"], row["How"]) == (ANN, WORDING, "By a mailed link")
    assert row["Consent given (UTC)"].startswith(f"{given.at:%Y-%m-%d %H:%M}")
    assert stranger.get(link).status == 410
    assert "You get our news" in stranger.get(row["Unsubscribe link"]).text
    assert "You do not get our news" in stranger.submit(confirmed, "withdraw").text
    assert news_list(manager) == []


def test_consent_is_only_to_the_words_that_were_read(show, stranger):
    pay(stranger, show, news=WORDING)
    page = stranger.get(mailed_link("consent", ANN))
    set_up(news_wording="News, and our sponsors' too")
    again = stranger.submit(page, "confirm")
    assert ("The wording has changed" in again.text, Consent.objects.count()) == (True, 0)
    stranger.submit(again, "confirm")
    assert Consent.objects.get().wording == "News, and our sponsors' too"


@pytest.mark.parametrize(("email", "given", "mails"), [(ANN, 1, 0), (BOB, 0, 1)])
def test_a_signed_in_buyer_needs_no_mail_for_her_own_address_only(ann, show, email, given, mails):
    pay(ann, show, news=WORDING, email=email)
    assert (consent.standing().count(), len(letters("consent"))) == (given, mails)


def test_a_purchase_with_an_empty_box_withdraws_nothing_but_a_mail_program_can(ann, show, stranger):
    ann.submit(ann.get("/account/"), "news")
    pay(stranger, show)
    customer, program = Customer.objects.get(), Client(enforce_csrf_checks=True)
    one_click = {"List-Unsubscribe": "One-Click"}
    assert program.post(f"/news/{customer.id}.wrong/", one_click).status_code == 404
    assert consent.of(customer).source == "account"
    for _twice in range(2):
        assert program.post(customer.news_path, one_click).status_code == 200
    assert list(Consent.objects.values_list("is_given", flat=True)) == [True, False]


def test_the_box_office_records_consent_but_cannot_take_the_list(counter):
    customer = Customer.objects.create(name="Ann", email=ANN)
    path = f"/admin/bookings/customer/{customer.id}/consent/"
    assert "News: wanted" in counter.post(path, {"news": WORDING}, follow=True).text
    assert consent.of(customer).staff
    assert counter.get("/admin/bookings/customer/news.csv").status_code == 403
    counter.post(path)
    assert consent.of(customer) is None
