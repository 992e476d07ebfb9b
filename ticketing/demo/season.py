"""Puts the sample programme on sale."""

import calendar
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from bookings.db import locks
from bookings.inventory.places import publish_show
from bookings.inventory.tier_edits import Terms, store_tiers
from bookings.seasons.series import follow_shows, publish, set_shows
from ticketing.demo import offers
from ticketing.demo.audience import sell_nearly_out
from ticketing.demo.organiser import add_organiser
from ticketing.demo.posters import poster
from ticketing.demo.programme import (
    AT_THE_CLUB,
    AT_THE_THEATRE,
    FLOOR,
    GALLERY,
    LABELS,
    SERIES,
    Sample,
    SampleSeries,
)
from ticketing.demo.theatre import theatre_plan
from venues.models import Label, Price, Production, Series, Show, TicketType, Venue, Zone
from venues.pictures import store_picture
from venues.plans.store import store_plan
from venues.slots import free_production_slug, free_slug
from venues.times import from_wall_clock, to_wall_clock

TIMEZONE = "Europe/Berlin"
TAX_RATE = Decimal(7)
FEE_MINOR = 150
EARLY_PRICE = Terms("Early bird", percent_off=20, quantity=30, days_before=7)
PUBLIC_SALE_LASTS = timedelta(days=7)
# Each ticket type's share of the adult price.
SHARES = {"Adult": 1.0, "Reduced": 0.7}


def populate() -> None:
    """Add what is missing. A venue gets new dates only when it has no show left to come."""
    with transaction.atomic():
        add_organiser()
        offers.add_codes_and_gift_card()
        offers.add_fund()
        offers.add_membership_and_question()
        # Both venues are locked before any show.
        theatre, club = _theatre(), _club()
        shows = _schedule(theatre, AT_THE_THEATRE) | _schedule(club, AT_THE_CLUB)
        for sample in SERIES:
            _add_series(sample, shows)
    # Buying talks to the payment provider, which never happens inside a transaction.
    for title in (each.title for each in (*AT_THE_THEATRE, *AT_THE_CLUB) if each.nearly_sold_out):
        for show in shows.get(title, ()):
            sell_nearly_out(show)


def _venue(name: str, address: str) -> tuple[Venue, bool]:
    details = {"name": name, "address": address, "timezone": TIMEZONE}
    venue, is_new = Venue.objects.get_or_create(name__iexact=name, defaults=details)
    return locks.lock_venue(venue.id), is_new


def _theatre() -> Venue:
    venue, is_new = _venue("Lantern Theatre", "Laternenplatz 1, Berlin")
    if is_new:
        store_plan(venue=venue, plan=theatre_plan())
    return venue


def _club() -> Venue:
    venue, is_new = _venue("The Boiler House", "Am Kesselhof 12, Berlin")
    if is_new:
        Zone.objects.create(venue=venue, name=FLOOR, colour="#9a5bc7", standing_capacity=350)
        Zone.objects.create(venue=venue, name=GALLERY, colour="#168aa8", standing_capacity=60)
    return venue


def _schedule(venue: Venue, samples: Sequence[Sample]) -> dict[str, list[Show]]:
    """Returns the shows that it has put on sale, by title."""
    if venue.shows.filter(ends_at__gt=timezone.now()).exists():
        return {}
    today = to_wall_clock(timezone.now(), venue.timezone).date()
    shows: dict[str, list[Show]] = {}
    for sample in samples:
        production = _production(sample)
        later = (calendar.SATURDAY - today.weekday() - sample.dates[0][0]) % 7 if sample.from_saturday else 0
        for index, (days, clock) in enumerate(sample.dates):
            day = today + timedelta(days + later)
            starts_at = from_wall_clock(datetime.combine(day, clock), venue.timezone)
            show = Show(production=production, venue=venue, starts_at=starts_at, tax_rate=TAX_RATE)
            show.ends_at = starts_at + timedelta(minutes=sample.minutes)
            show.queue_capacity = sample.queue_capacity
            if sample.nearly_sold_out:
                show.resale, show.resale_fee_percent = Show.Resale.ALWAYS, 5
            if sample.last_date_in_presale and (days, clock) == sample.dates[-1]:
                show.sale_opens_at = starts_at - PUBLIC_SALE_LASTS
            show.slug = free_slug(show)
            show.save()
            if name := sample.labels.get(index):
                show.labels.add(
                    Label.objects.get_or_create(name=name, defaults={"description": LABELS[name]})[0]
                )
            if sample.has_early_price:
                store_tiers(show, [("", EARLY_PRICE)])
            if sample.has_extras:
                offers.offer_extras(show)
            # Staff may have replaced the sample zones since the last season.
            if _price(show, sample.euros):
                publish_show(show_id=show.id)
                shows.setdefault(sample.title, []).append(show)
    return shows


def _add_series(sample: SampleSeries, new: dict[str, list[Show]]) -> None:
    if not sample.dates.keys() <= new.keys():
        return
    shows = [new[title][index] for title, indexes in sample.dates.items() for index in indexes]
    production = Production.objects.create(
        title=sample.title, summary=sample.summary, picture=shows[-1].production.picture
    )
    kind = Series.Kind.PASS if FLOOR in sample.euros else Series.Kind.SEASON
    series = Series(production=production, package_size=sample.package_size, exchange_until_hours=2)
    series.kind = Series.Kind.PACKAGE if sample.package_size else kind
    follow_shows(series, shows)
    series.save()
    set_shows(series, shows)
    _price(series, sample.euros)
    publish(series)


def _production(sample: Sample) -> Production:
    return Production.objects.filter(title=sample.title).first() or Production.objects.create(
        title=sample.title,
        slug=free_production_slug(sample.title),
        summary=sample.summary,
        text=sample.text,
        picture=store_picture(poster(sample.painter)),
    )


def _price(show: Show, euros: dict[str, int]) -> list[Price]:
    prices = []
    for position, (name, share) in enumerate(SHARES.items()):
        ticket_type, _ = TicketType.objects.get_or_create(name=name, defaults={"position": position})
        for zone in show.venue.zones.filter(name__in=euros):
            amount = 100 * round(euros[zone.name] * share)
            prices.append(
                Price(show=show, zone=zone, ticket_type=ticket_type, amount_minor=amount, fee_minor=FEE_MINOR)
            )
    return Price.objects.bulk_create(prices)
