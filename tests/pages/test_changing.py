"""The show page starts from what the buyer chose, and can be loaded again after a refusal."""

import pytest

from bookings.models import Booking
from bookings.views import charts
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import hold_seats, make_show, pass_deadline
from tests.pages.test_choosing import held_seats
from tests.visitor import Page, Visitor

BROWSER = {"HTTP_UPGRADE_INSECURE_REQUESTS": "1"}


@pytest.fixture
def reduced(show):
    ticket_type = TicketTypeFactory(name="Reduced", position=1)
    for zone in show.venue.zones.all():
        PriceFactory(show=show, zone=zone, ticket_type=ticket_type, amount_minor=1000)
    return f"quantity_{ticket_type.id}"


def fields(page, *names):
    return [page.forms["quantity"].values[name][0] for name in names]


def types():
    return sorted(Booking.objects.get().lines.values_list("ticket_type__name", flat=True))


@pytest.mark.parametrize("where", ["Floor", "any"])
def test_change_starts_from_the_zone_and_types_of_the_hold(ann, show, reduced, where):
    zone = where if where == "any" else str(show.venue.zones.get(name=where).id)
    ann.submit(ann.open(show), "quantity", zone=zone, quantity="2", **{reduced: "1"})
    page = ann.open(show)
    assert fields(page, "zone", "quantity", reduced) == [zone, "2", "1"]
    ann.submit(page, "quantity")
    assert (types(), Booking.objects.get().revision) == (["Adult", "Adult", "Reduced"], 1)
    ann.submit(page, "quantity", quantity="3", **{reduced: "0"})
    assert types() == ["Adult"] * 3


def test_other_seats_take_over_the_ticket_types(ann, show, reduced):
    ann.submit(ann.open(show), "quantity", zone="any", quantity="1", **{reduced: "1"})
    ann.choose(ann.open(show), "B1", "B2", "B3")
    assert (held_seats(Booking.objects.get()), types()) == (["B1", "B2", "B3"], ["Adult", "Adult", "Reduced"])


def test_numbers_that_were_asked_for_once_can_be_had_again_after_the_types_were_changed(ann, show, reduced):
    held = ann.submit(ann.open(show), "quantity", zone="any", quantity="2")
    line = Booking.objects.get().lines.first()
    form = "types" if "types" in held.forms else "pay"
    values = held.forms[form].values | {f"type_{line.id}": reduced.removeprefix("quantity_")}
    ann.client.post(f"{Booking.objects.get().get_absolute_url()}types/", values)
    page = ann.open(show)
    assert fields(page, "quantity", reduced) == ["1", "1"]
    ann.submit(page, "quantity", quantity="2", **{reduced: "0"})
    assert types() == ["Adult", "Adult"]


def test_change_in_a_large_hall_opens_the_section_of_the_hold(ann, monkeypatch):
    monkeypatch.setattr(charts, "MAX_SEATS_AT_ONCE", 25)
    show = make_show(rows="ABCD")
    ann.choose(ann.get(f"{show.get_absolute_url()}?section=1"), "D1")
    assert "checked" in ann.open(show).seat("D1")
    assert "Choose a section" in ann.get(f"{show.get_absolute_url()}?section=all").text


def test_an_open_page_can_learn_that_its_hold_has_ended(ann, bob, show):
    ann.choose(ann.open(show), "A1")
    booking, path = Booking.objects.get(), f"{show.get_absolute_url()}hold/"
    assert ann.client.get(path).json()["places"] == [booking.places.get().id]
    assert bob.client.get(path).json() == {"seconds": 0, "places": []}
    page = ann.open(show)
    pass_deadline(booking)
    hold_seats(show, "A1")
    assert ann.client.get(path).json() == {"seconds": 0, "places": []}
    lost = ann.submit(page, "seats")
    assert (lost.status, "You are holding" in lost.text) == (409, False)


@pytest.mark.parametrize("form", ["seats", "quantity"])
def test_loading_the_address_of_a_form_leads_to_the_show(ann, show, form):
    answer = ann.client.get(f"{show.get_absolute_url()}{form}/")
    assert (answer.status_code, answer["Location"]) == (303, show.get_absolute_url())


def test_a_browser_without_scripts_reads_its_refusal_on_a_page_that_it_can_reload(show):
    ann = Visitor(**BROWSER)
    page = ann.open(show)
    hold_seats(show, "A2")
    answer = ann.send(page, "seats", seat=[page.seat(label)["value"] for label in ("A1", "A2")])
    assert (answer.status_code, answer["Location"]) == (303, show.get_absolute_url())
    lost = ann.open(show)
    assert (lost.status, "Someone just took Stalls, Row A, Seat 2." in lost.text) == (409, True)
    assert ("checked" in lost.seat("A1"), "nearest" in lost.forms) == (True, True)
    assert ann.open(show).status == 200
    assert fields(ann.submit(page, "quantity", quantity="9"), "quantity") == ["9"]


def test_a_browser_with_scripts_is_refused_in_one_request(show):
    ann = Visitor(**BROWSER)
    form = ann.open(show).forms["quantity"]
    del form.values["noscript"]
    refused = Page(ann.client.post(form.action, form.values | {"quantity": "9"}))
    assert (refused.status, refused.main["data-address"]) == (409, show.get_absolute_url())


def test_without_scripts_another_language_keeps_the_ticks(ann, show):
    page = ann.open(show)
    path = f"/language/de/?next={show.get_absolute_url()}"
    assert f'form="seats" formaction="{path}"' in page.html
    values = page.forms["seats"].values | {"seat": page.seat("B2")["value"]}
    german = Page(ann.client.post(path, values, follow=True))
    assert ('lang="de"' in german.html[:50], german.forms["seats"].values["seat"]) == (True, [values["seat"]])
