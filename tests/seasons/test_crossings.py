"""Where a basket or a season meets codes, queues, disputes, erasure and the door."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from bookings.door import guests
from bookings.inventory.catalog import get_catalog
from bookings.models import Booking, Payment, Promotion, Renewal, Ticket
from bookings.orders import admissions
from bookings.seasons import fixtures, subscribers
from tests.helpers import fresh, make_show, run_sweeps
from tests.orders.steps import make_code
from tests.privacy.steps import columns_with, erase, put_in_the_past
from tests.seasons.steps import (
    make_nights,
    make_series,
    next_season,
    nights,
    nights_of,
    offer_renewals,
    pass_deadlines,
    subscribe,
)
from tests.seasons.test_basket import fill
from tests.seasons.test_subscribers import move_for_good, other_date, seats
from tests.tickets.reading import files_of, scan_pdf, text_of, valid
from venues.models import Show


def test_a_codes_limit_per_person_holds_over_the_whole_basket(ann):
    code = make_code(percent_off=100, max_per_person=1)
    ann.pay(ann.press(fill(ann, make_nights()), "change", code=code.text))
    assert (Ticket.objects.filter(line__code=code).count(), Payment.objects.get().amount_minor) == (1, 5000)


def test_a_codes_limit_is_checked_for_the_whole_basket_again_when_paying(ann):
    page = ann.press(fill(ann, make_nights()), "change", code=make_code(percent_off=100).text)
    Promotion.objects.update(max_per_person=2)
    refused = ann.submit(page, "pay", name="Ann", email="ann@example.com")
    assert ("limited to 2 per person" in refused.text, Ticket.objects.count()) == (True, 0)


def test_a_night_that_was_held_early_for_a_package_is_not_sold_alone_once_its_queue_opens(ann):
    shows = make_nights(2, sale_opens_at=timezone.now() + timedelta(hours=1), queue_capacity=1)
    ann.open(make_series(shows, price="30.00", package_size=2))
    held = ann.choose(ann.open(shows[0]), "A1")
    Show.objects.update(sale_opens_at=timezone.now(), version=F("version") + 1)
    assert "held for the package" in ann.submit(held, "pay", name="Ann", email="ann@example.com").text
    assert not Payment.objects.exists()


def test_the_rest_of_a_basket_paid_under_another_address_gets_none_of_the_first_tickets(ann, post):
    shows = make_nights()
    ann.submit(fill(ann, shows), "pay", name="Ann", email="ann@example.com")
    first = Booking.objects.get(show=shows[0])
    ann.pay(ann.get(first.get_absolute_url()))
    post.deliver()
    assert ann.pay(ann.get("/basket/"), name="Bob", email="bob@example.com").state == "confirmed"
    (message,) = post.deliver()
    assert (message["To"], fresh(first).order.email) == ("bob@example.com", "ann@example.com")
    assert first.order.token not in text_of(message)
    theirs = Ticket.objects.exclude(booking=first).values_list("code", flat=True)
    assert sorted(scan_pdf(files_of(message)["tickets.pdf"])) == sorted(theirs)


def test_an_exchange_paid_under_another_address_leaves_the_season_with_its_subscriber(ann, post):
    season = subscribe(make_series(exchange_until_hours=1), "A1", "A2")
    night = nights(season)[0]
    other = other_date(night.show, 3500)
    page = ann.get(f"{night.get_absolute_url()}exchange/?ticket={valid(night)[1].id}")
    done = ann.pay(ann.submit(page, f"to-{other.id}"), name="Bob", email="bob@example.com")
    assert done.state == "confirmed"
    assert night.order.token not in "".join(
        text_of(m) for m in post.deliver() if m["To"] == "bob@example.com"
    )
    subscribers.replace_code(ticket=season.tickets.first(), seen=0)
    assert [each["To"] for each in post.deliver()] == ["ann@example.com"]


def test_an_exchange_uses_up_a_turn_in_the_queue_and_can_be_repeated(ann):
    night = nights(subscribe(make_series(exchange_until_hours=1), "A1"))[0]
    ann.open(other := other_date(night.show, queue_capacity=1))
    page = ann.get(f"{night.get_absolute_url()}exchange/")
    assert [ann.submit(page, f"to-{other.id}").state for _twice in range(2)] == ["confirmed"] * 2
    assert not admissions.admitted(other.id, [ann.client.cookies["buyer"].value])


@pytest.mark.parametrize("what", ["fixture", "renewal", "new code"])
def test_what_is_made_while_an_erasure_waits_is_erased_too(what):
    season = subscribe(series := make_series(), "A1", name="Zora Quill", email="zora@example.com")
    run_sweeps()
    put_in_the_past(nights_of(series)[0], days=30)
    erase("zora@example.com")
    if what == "fixture":
        fixtures.add_fixture(series=series, show=make_show(venue=series.venue))
    elif what == "renewal":
        offer_renewals(next_season(series), series)
    else:
        subscribers.replace_code(ticket=season.tickets.get(), seen=0)
    run_sweeps()
    pass_deadlines()
    for days, show in enumerate(nights_of(series), 10):
        put_in_the_past(show, days=days)
    run_sweeps()
    run_sweeps()
    assert not columns_with("Zora Quill", "zora@example.com")
    assert not Renewal.objects.exists()


def test_a_subscriber_moves_tonight_too_though_its_sale_has_closed():
    season = subscribe(series := make_series(), "A1", "A2")
    tonight = Show.objects.filter(id=nights_of(series)[0].id)
    tonight.update(sale_closes_at=timezone.now(), version=F("version") + 1)
    get_catalog(series.slug, fresh=True)
    move_for_good(season, "B1", "B2")
    assert seats(season) == ["B1B2"] * 3


def test_the_doors_search_and_list_know_the_code_on_the_card(admin_client):
    season = subscribe(make_series(), "A1")
    night, code = nights(season)[0], season.tickets.get().code
    assert guests.search(show_id=night.show_id, text=code) == (valid(night), 1)
    assert f"<code>{code[-4:]}</code>" in admin_client.get(f"/admin/door/{night.show_id}/list/").text
