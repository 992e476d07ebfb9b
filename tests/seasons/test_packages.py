"""Any few of a series' productions, at the package's price."""

from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.errors import Outdated, Refused
from bookings.models import Booking, Line, Payment
from bookings.orders.refunds import cancel_as_buyer
from tests.helpers import make_show, start_paying
from tests.orders.steps import make_card, make_code
from tests.seasons.steps import make_nights, make_series
from tests.seasons.test_basket import fill


@pytest.fixture
def shows():
    shows = make_nights(prices=[2000, 3000, 4000], cancel_until_hours=1)
    make_series(shows, title="Any two", price="35.00", package_size=2)
    return shows


def prices():
    return list(
        Line.objects.filter(booking__status__in=["held", "confirmed"]).values_list("price_minor", flat=True)
    )


def test_the_price_comes_once_the_basket_qualifies_and_goes_when_it_no_longer_does(ann, shows):
    assert "Add 1 more production" in fill(ann, shows[:1]).text
    page = fill(ann, shows[1:2])
    assert ("Pay €35.00" in page.text, prices()) == (True, [1400, 2100])
    assert "Chosen so far: 2 of 2" in ann.get("/series/any-two/").text
    page = ann.press(page, "change", remove=f"b{Booking.objects.last().id}")
    assert ("Pay €20.00" in page.text, prices()) == (True, [2000])


def test_each_person_needs_a_ticket_for_each_production_and_the_dearest_count(ann, shows):
    fill(ann, shows[:1], "A1", "A2")
    assert ann.pay(fill(ann, shows[1:2])).state == "confirmed"
    assert prices() == [1400, 2000, 2100]
    Booking.objects.update(buyer="")
    fill(ann, shows, "B1")
    assert prices()[3:] == [2000, 1500, 2000]


def test_two_dates_of_one_production_are_no_package(ann):
    first, second = make_nights(2)
    again = make_show(venue=first.venue, production=first.production)
    make_series([first, second, again], price="30.00", package_size=2)
    assert "Pay €50.00" in fill(ann, [first, again]).text


def test_one_booking_of_a_package_cannot_be_paid_or_cancelled_at_the_packages_price(ann, shows):
    fill(ann, shows[:2])
    booking = Booking.objects.earliest("id")
    with pytest.raises(Outdated):
        start_paying(booking)
    warned = ann.submit(ann.get(booking.get_absolute_url()), "pay", name="Ann", email="ann@example.com")
    assert ("the total is €20.00" in warned.text, Payment.objects.count()) == (True, 0)
    ann.pay(ann.get("/basket/"))
    assert Payment.objects.get().amount_minor == 3500
    with pytest.raises(Refused, match="cannot be cancelled online"):
        cancel_as_buyer(booking=booking)


def test_a_gift_card_pays_the_packages_price_and_a_code_adds_nothing_to_it(ann, shows):
    page = ann.press(fill(ann, shows[:2]), "change", code=make_card(1000).code)
    assert "Pay €25.00" in page.text
    assert "makes no difference" in ann.press(page, "change", code=make_code(percent_off=50).text).text
    assert prices() == [1400, 2100]


def test_a_code_that_stands_in_the_way_of_a_cheaper_package_is_named_and_can_be_removed(ann, shows):
    code = make_code(percent_off=10)
    ann.press(fill(ann, shows[:1]), "change", code=code.text)
    page = fill(ann, shows[1:2])
    assert all(words in page.text for words in ("Pay €48.00", "pay €13.00 less", f"Remove code {code}"))
    page = ann.press(page, "change", remove=f"c{code.id}")
    assert ("Pay €35.00" in page.text, "Remove code" in page.text, prices()) == (True, False, [1400, 2100])


def test_a_code_that_saves_more_than_the_package_is_left_in_peace(ann, shows):
    ann.press(fill(ann, shows[:1]), "change", code=make_code(percent_off=90).text)
    page = fill(ann, shows[1:2])
    assert ("Pay €32.00" in page.text, "Without the code" in page.text) == (True, False)


def test_a_package_is_never_dearer_than_its_tickets(ann):
    shows = make_nights(prices=[1000, 1000])
    make_series(shows, price="35.00", package_size=2)
    assert "Pay €20.00" in fill(ann, shows).text


def test_its_limit_and_its_sale_window_hold(ann):
    shows = make_nights(2)
    package = make_series(shows, price="30.00", package_size=2, max_per_person=1)
    assert "Pay €80.00" in fill(ann, shows, "A1", "A2").text
    package.sale_opens_at = timezone.now() + timedelta(days=1)
    package.save()
    assert "Pay €100.00" in ann.get("/basket/").text


def test_before_the_single_nights_it_sells_only_whole_packages(ann, bob):
    shows = make_nights(2, sale_opens_at=timezone.now() + timedelta(days=3))
    package = make_series(shows, price="30.00", package_size=2)
    assert "seats" not in bob.open(shows[0]).forms
    ann.open(package)
    alone = ann.submit(ann.choose(ann.open(shows[0]), "A1"), "pay", name="Ann", email="ann@example.com")
    assert (alone.status, "held for the package" in alone.text) == (409, True)
    assert (
        ann.submit(fill(ann, shows[1:], "A1", "A2"), "pay", name="Ann", email="ann@example.com").status == 409
    )
    assert ann.pay(fill(ann, shows[1:], "A1")).state == "confirmed"

    make_code(opens_early=True, shows=shows[:1])
    assert "seats" not in ann.open(shows[0]).forms


def test_an_early_package_has_its_waiting_room(ann, bob):
    shows = make_nights(2, sale_opens_at=timezone.now() + timedelta(days=3))
    package = make_series(shows, price="30.00", package_size=2, queue_capacity=1)
    ann.open(package)
    assert ann.choose(ann.open(shows[0]), "A1").state == "held"
    assert bob.open(package).main["data-position"] == "1"
    bob.client.cookies["package"] = package.slug
    assert bob.choose(bob.open(shows[0]), "A2").status == 403


def test_a_packages_own_address_holds_nothing(ann, shows):
    values = ann.open(shows[0]).forms["quantity"].values
    assert ann.client.post("/series/any-two/quantity/", values).status_code in (400, 409)
    assert not Booking.objects.exists()


def test_the_nights_of_a_season_ticket_do_not_count_as_chosen(ann, shows):
    ann.choose(ann.open(make_series(shows)), "A1")
    assert "2 of 2" not in ann.get("/series/any-two/").text
