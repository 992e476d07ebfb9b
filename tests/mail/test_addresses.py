from importlib import import_module
from pkgutil import iter_modules

import pytest
from django.apps import apps
from django.core.exceptions import ValidationError

from bookings import migrations
from bookings.orders.limits import email_key
from bookings.privacy.traces import find_traces
from bookings.tickets.search import find_bookings
from tests.admin.forms import submit
from tests.helpers import buy, fresh, hold_seats, make_show
from tests.visitor import Visitor
from venues.emails import clean_email


def bought_as(email):
    visitor = Visitor()
    return visitor.pay(visitor.choose(visitor.open(make_show()), "A1"), email=email)


def find(email):
    visitor = Visitor()
    visitor.submit(visitor.get("/find/"), "find", email=email)


def test_tickets_for_a_domain_with_a_sharp_s_go_to_that_domain(post):
    assert "pat@straße.example" in bought_as("pat@straße.example").text
    assert [message.recipients for message in post.deliver()] == [["pat@xn--strae-oqa.example"]]
    assert email_key("pat@straße.example") != email_key("pat@strasse.example")


@pytest.mark.parametrize("bought", ["jo@müller.example", "jo@xn--mller-kva.example"])
@pytest.mark.parametrize("sought", ["Jo@MÜLLER.example", "jo@xn--mller-kva.example"])
def test_either_spelling_of_a_domain_is_shown_readably_and_found_by_the_other(post, bought, sought):
    page = bought_as(bought)
    assert "jo@müller.example" in page.text
    post.deliver()
    find(sought)
    assert [message.recipients for message in post.deliver()] == [["jo@xn--mller-kva.example"]]
    assert find_bookings(sought).count() == 1
    assert find_traces(email=sought).summary == "1 booking, 1 mail, 1 customer record"


@pytest.mark.parametrize(
    "typed", ["a@b.test", "a@b.invalid", "a@office.local", "a@localhost", "o'hara+1@b.org", "a@[127.0.0.1]"]
)
def test_unusual_addresses_are_kept_as_typed(typed):
    assert clean_email(f" {typed} ") == typed


@pytest.mark.parametrize(
    "typed",
    ["ann", "ann@gmail", "a b@c.org", "a@b.org\nBcc: c@d.org", "jö@b.org", "a\0@b.org", "a" * 10**6],
    ids=lambda typed: ascii(typed[:12]),
)
def test_what_cannot_be_mailed_is_refused(typed):
    with pytest.raises(ValidationError, match="does not look right"):
        clean_email(typed)


def test_a_staff_address_is_read_by_the_same_rule(admin_client, admin_user):
    submit(admin_client, admin_user, email="pat@xn--strae-oqa.example")
    assert fresh(admin_user).email == "pat@straße.example"


def test_no_form_lets_the_browser_rewrite_an_address(settings):
    folder = settings.TEMPLATES[0]["DIRS"][0]
    pages = {path.name: path.read_text() for path in folder.rglob("*.html")}
    assert 'inputmode="email"' in pages["find.html"]
    assert [name for name, html in pages.items() if 'type="email"' in html] == []


def test_addresses_stored_in_punycode_are_migrated(db):
    booking = buy(hold_seats(make_show(), "A1"), email="Jo+1@xn--mller-kva.example")
    (name,) = (each.name for each in iter_modules(migrations.__path__) if "readable_domains" in each.name)
    import_module(f"bookings.migrations.{name}").decode(apps, None)
    assert (fresh(booking).email, fresh(booking).email_key) == ("Jo+1@müller.example", "jo@müller.example")
    assert booking.payments.get().email == booking.mails.get().to == "Jo+1@müller.example"
