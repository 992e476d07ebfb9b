from datetime import timedelta

import pytest
from django.db.models import F

from bookings.audit import run_audit
from bookings.models import Booking, Mail, Place, Ticket
from bookings.orders import amendments
from tests.helpers import fresh, hold_seats
from tests.orders import amending
from tests.visitor import Visitor
from ticketing.demo import offers, populate
from ticketing.demo.theatre import theatre_plan
from venues.models import Production, Series, Show
from venues.plans.advice import advice
from venues.plans.arrange import arrange
from venues.plans.validate import validate_plan


def test_the_theatre_is_a_sound_plan_with_a_companion_beside_each_wheelchair_space():
    plan = theatre_plan()
    validate_plan(plan)
    arrange(plan)
    assert advice(plan) == []
    assert len({seat.run for seat in plan.seats if seat.section == "Stalls"}) == 12 * 3
    wheelchairs, companions = (
        [seat.run for seat in plan.seats if seat.access == access] for access in ("wheelchair", "companion")
    )
    assert len(wheelchairs) == 4
    assert wheelchairs == companions


@pytest.mark.django_db(transaction=True)
def test_the_samples_go_on_sale_once_with_one_show_nearly_sold_out(settings):
    settings.PAYMENT_PROVIDER = "sandbox"
    populate()
    bookings = Booking.objects.count()
    populate()

    assert Booking.objects.filter(status=Booking.Status.CONFIRMED).count() == bookings
    assert Show.objects.filter(status=Show.Status.PUBLISHED).count() == Show.objects.count() == 13
    assert Production.objects.exclude(picture=None).count() == 6
    assert Place.objects.filter(seat=None).count() == 3 * 410
    places = Place.objects.filter(show__production__title="Carmen in Concert")
    sold = places.filter(status=Place.Status.SOLD).count()
    assert 0.9 * places.count() < sold < places.count()
    assert Ticket.objects.count() == sold
    assert not Mail.objects.exists()
    assert run_audit().breaches == []

    home = Visitor().get("/").html
    assert sorted(Series.objects.values_list("kind", flat=True)) == ["package", "pass", "season"]
    links = [each.get_absolute_url() for each in Series.objects.all()]
    assert [link for link in (*links, "/donate/youth-theatre/", "/gift-cards/") if link not in home] == []

    queued = Show.objects.get(queue_capacity__isnull=False)
    pages = [Visitor().open(queued) for _ in range(3)]
    assert [page.main.get("data-position") for page in pages] == [None, "1", "2"]


@pytest.mark.django_db(transaction=True)
def test_new_dates_follow_once_the_old_ones_have_passed(settings):
    settings.PAYMENT_PROVIDER = ""
    populate()
    year = timedelta(days=365)
    Show.objects.update(starts_at=F("starts_at") - year, ends_at=F("ends_at") - year)
    populate()
    assert (Show.objects.count(), Production.objects.count(), Booking.objects.count()) == (26, 6, 0)


@pytest.mark.django_db(transaction=True)
def test_the_codes_that_the_samples_name_work(monkeypatch):
    monkeypatch.setattr("ticketing.demo.season.sell_nearly_out", lambda show: None)
    populate()
    populate()
    tempest = Show.objects.filter(production__title="The Tempest").first()
    booking = hold_seats(tempest, "C5")
    full_price = booking.total_minor
    programme = amendments.variants_for(booking)[0]
    amending.set_extras(booking=booking, quantities={programme.id: 1})
    for typed in (offers.DISCOUNT_CODE, offers.GIFT_CODE):
        assert typed in tempest.production.text
        amendments.redeem(booking=fresh(booking), typed=typed)
    total = full_price * 9 // 10 + programme.price_minor
    assert (fresh(booking).total_minor, fresh(booking).gift_minor) == (total, min(total, offers.GIFT_MINOR))

    later, visitor = Show.objects.get(sale_opens_at__isnull=False), Visitor()
    assert offers.PRESALE_CODE in later.production.text
    assert "seats" not in visitor.open(later).forms
    assert "seats" in visitor.get(f"{later.get_absolute_url()}?code={offers.PRESALE_CODE}").forms
