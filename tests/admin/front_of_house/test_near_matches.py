"""A name as it was heard finds the booking, at the box office, in the admin's list and at the door."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from bookings.admin.front_of_house.box_office.common import address
from bookings.models import Booking
from bookings.tickets.near_names import near_bookings
from bookings.tickets.transfers import pass_on
from tests.admin.forms import text
from tests.admin.sales.test_many_bookings import copy
from tests.helpers import buy, hold_seats, make_show

pytestmark = pytest.mark.django_db

NAMES = ["Katherine Meyer", "Jan Müller", "Ute Bär", "Tom Goetz", "Kathy Jones", "Sam Okafor"]


@pytest.fixture
def show():
    show = make_show()
    for number, name in enumerate(NAMES, 1):
        buy(hold_seats(show, f"A{number}"), name=name, email=f"{number}@example.com")
    return show


@pytest.fixture(params=["box office", "admin", "door"])
def find(request, admin_client, show):
    def names(term):
        if request.param == "door":
            answer = admin_client.post(f"/admin/door/{show.id}/search/", {"q": term})
            return [row["name"] for row in answer.json()["found"]]
        if request.param == "admin":
            page = admin_client.get("/admin/bookings/booking/", {"q": term})
            return [booking.name for booking in page.context["cl"].result_list]
        page = admin_client.get(address("search", q=term))
        return [row[0].name for row in [*page.context["rows"], *page.context["near"]]]

    return names


def test_a_name_as_it_was_heard_is_found_first(find):
    heard = {
        "Katherine Meyer": ["Mrs Meyer", "Mrs. Meier", "Kathy Meyer", "meier", "Meyer, Catherine", "K Meier"],
        "Jan Müller": ["mueller", "Herr MUELLER", "Müler"],
        "Ute Bär": ["baer"],
        "Tom Goetz": ["Götz"],
        "Sam Okafor": ["Samuel Okafur"],
    }
    for name, terms in heard.items():
        assert {term: find(term)[:1] for term in terms} == {term: [name] for term in terms}
    for term in ["Zimmermann", "exampel", "Mrs", "9@example.com", "%%%"]:
        assert find(term) == [], term


def test_what_matches_comes_before_what_is_near_and_half_a_name_is_left_out(find, show):
    buy(hold_seats(show, "B1"), name="Kathy Meier")
    buy(hold_seats(show, "B2"), name="Kathy Meyers")
    assert find("Kathy Meier")[0] == "Kathy Meier"
    first, *near = find("Kathy Meyer")
    assert (first, sorted(near)) == ("Kathy Meyers", ["Katherine Meyer", "Kathy Meier"])


def test_near_matches_are_marked_and_include_holders(admin_client, show):
    booking = Booking.objects.get(name="Sam Okafor")
    pass_on(booking=booking, ticket_id=booking.tickets.get().id, name="Eva Schmidt", email="e@example.org")
    assert "Near matches Sam Okafor" in text(admin_client.get(address("search", q="schmitt")))
    assert "Sam Okafor Near match" in text(admin_client.get("/admin/bookings/booking/?q=schmitt"))
    (row,) = admin_client.post(f"/admin/door/{show.id}/search/", {"q": "schmitt"}).json()["found"]
    assert (row["name"], row["note"]) == ("Eva Schmidt", "Near match · From Sam Okafor")


@pytest.mark.usefixtures("unworn_bookings")
def test_near_matches_use_the_index(show):
    copy(Booking.objects.first(), 3000, token="n", reference="to_hex(n)", name="md5(n::text)")
    with connection.cursor() as cursor:
        cursor.execute("SELECT gin_clean_pending_list('booking_by_words')")
    with CaptureQueriesContext(connection) as captured:
        near_bookings("Mrs Kathy Mueller", Booking.objects.all(), every_word=False)
    of_buyers = next(query["sql"] for query in captured if "SIMILARITY" in query["sql"])
    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN {of_buyers}")
        plan = str(cursor.fetchall())
    assert ("booking_by_words" in plan, "Index Cond" in plan, "Seq Scan" in plan) == (True, True, False)


@pytest.mark.parametrize("term", ["meyer " * 17, "x" * 255])
def test_a_search_that_is_too_long_is_refused_with_the_limit(admin_client, show, term):
    for answer in (
        admin_client.get(address("search", q=term)),
        admin_client.post(f"/admin/door/{show.id}/search/", {"q": term}),
    ):
        assert answer.status_code == 400
        assert "at most 16 words and 254 characters" in answer.text
