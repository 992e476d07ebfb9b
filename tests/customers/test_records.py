from importlib import import_module

import pytest
from django.db import connection

from bookings.admin.pages import url_of
from bookings.customers import records
from bookings.models import Customer
from bookings.orders import baskets, items
from tests.admin.forms import open_form, submit, text
from tests.admin.front_of_house.counter import hold, till
from tests.customers.steps import ANN, BOB, MARKUP, ask_for_link, is_signed_in, mailed_link, sign_in
from tests.helpers import buy, fresh, hold_seats, start_paying
from tests.seasons.steps import pay_for

LIST = "/admin/bookings/customer/"


@pytest.fixture
def known(db):
    return Customer.objects.create(
        name="Małgorzata Kowalczyk", email="gosia@example.com", phone="+44 20 7946 0123", access_needs=MARKUP
    )


def test_the_till_finds_a_half_remembered_name_and_fills_in_the_sale(known, counter, show):
    booking = hold(counter, show, "A1")
    for typed in ("kowalchyk", "malgorzata", "020 7946 0123", "gosia@"):
        assert till(counter, booking, "find", name=typed).context["matches"] == [known]
    assert "No one has that name" in text(till(counter, booking, "find", name="Zebedee %"))
    picked = till(counter, booking, "", pick=known.id)
    assert (f"Access: {MARKUP}" in text(picked), MARKUP in picked.text) == (True, False)
    till(counter, booking, "cash")
    assert (fresh(booking).status, fresh(booking).email) == ("confirmed", known.email)
    assert url_of(booking) in counter.get(url_of(known)).text


def test_a_customer_with_no_address_gets_a_sale_unless_another_name_is_typed(counter, show):
    walker = Customer.objects.create(name="Walter Walker")
    own = hold(counter, show, "A1")
    till(counter, own, "", pick=walker.id)
    till(counter, own, "cash")
    till(counter, other := hold(counter, show, "A2"), "", pick=walker.id)
    till(counter, other, "cash", name="Someone Else")
    assert (fresh(other).status, list(records.bookings_of(walker))) == ("confirmed", [own])


def test_the_list_is_searched_and_filtered(known, counter):
    twin = Customer.objects.create(name=known.name)
    Customer.objects.create(name="Bob")
    expected = {"q=kowalchyk": {known, twin}, "kind=twins": {known, twin}, "kind=access": {known}}
    for query, found in (expected | {"kind=news": set(), "kind=members": set()}).items():
        assert set(counter.get(f"{LIST}?{query}").context["cl"].result_list) == found
    assert counter.get(f"{LIST}?login_key__startswith=a").status_code == 400


def test_staff_add_a_customer_but_not_with_an_address_in_use(known, counter):
    refused = submit(counter, f"{LIST}add/", name="Twin", email_address=known.email.upper())
    assert "has that address" in text(refused)
    submit(counter, f"{LIST}add/", name="Bob", email_address=BOB)
    assert list(Customer.objects.order_by("id").values_list("email", flat=True)) == [known.email, BOB]


def test_a_form_of_staff_does_not_overwrite_what_she_has_changed_since(ann, counter):
    form = open_form(counter, customer := Customer.objects.get())
    ann.submit(ann.get("/account/"), "details", phone="555")
    assert "was changed after you opened it" in text(submit(counter, customer, form, notes="Late"))
    assert fresh(customer).phone == "555"


def test_merging_keeps_the_history_and_words_of_both(ann, booking, show, manager, counter, stranger):
    other = buy(hold_seats(show, "A1"), name="Anne Example", email="anne@example.com")
    anne = sign_in(other.email)
    keep, duplicate = Customer.objects.order_by("id")
    records.change_details(customer=duplicate, phone="555", notes="Likes the aisle")
    path, chosen = f"{LIST}{keep.id}/merge/", {"other": duplicate.id, "keep": "this"}
    assert counter.post(path, chosen).status_code == 403
    assert manager.get(path).context["found"] == [duplicate]
    for _twice in range(2):
        manager.post(path, chosen)
    assert records.everyone().values_list("phone", "notes").get() == (
        "555",
        "Likes the aisle\nOther name: Anne Example",
    )
    assert (manager.get(url_of(duplicate)).url, records.find("anne@")) == (url_of(keep), [keep])
    assert (other.token in ann.get("/account/").html, is_signed_in(anne)) == (True, False)
    stranger.submit(stranger.get("/account/"), "sign-in", email=other.email)
    assert mailed_link("sign_in", ANN)


def test_staff_give_a_former_address_back_to_its_real_owner(booking, show, counter):
    customer = Customer.objects.get()
    submit(counter, customer, email_address=BOB)
    bob = sign_in(BOB)
    assert booking.token in bob.get("/account/").html
    assert 'name="not_theirs"' in counter.get(url_of(customer)).text
    submit(counter, customer, not_theirs=ANN)
    assert booking.token not in bob.get("/account/").html
    assert records.of_address(ANN).name == "Ann Example"
    assert booking.token in sign_in(ANN).get("/account/").html


def test_an_upgrade_makes_one_record_for_each_address_that_has_paid(booking, show):
    buy(hold_seats(show, "A1"), name="Later Name", email=ANN.upper())
    start_paying(hold_seats(show, "A2"), email="never.paid@example.com")
    gift = items.add_gift_card(buyer="b" * 16, nonce="n", amount_minor=900, currency="EUR")
    pay_for(baskets.Basket([], [gift]), name="Bob", email=BOB)
    Customer.objects.all().delete()
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; DROP INDEX customer_by_words")
        cursor.execute(import_module("bookings.migrations.0017_customers_from_orders").CUSTOMERS)
    assert set(Customer.objects.values_list("name", "email")) == {("Ann Example", ANN), ("Bob", BOB)}
    assert len({key for keys in Customer.objects.values_list("token", "login_key") for key in keys}) == 4


def test_a_link_that_was_mailed_to_a_duplicate_ends_with_the_merge(booking, show, stranger):
    buy(hold_seats(show, "B2"), email="slip@example.com")
    link = ask_for_link(stranger, "slip@example.com")
    records.merge(keep=records.row_of(ANN), duplicate=records.row_of("slip@example.com"))
    assert stranger.get(link).status == 410
