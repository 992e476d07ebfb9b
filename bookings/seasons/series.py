"""Sets a series up: its shows, and putting it on sale."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Count, F, Q
from django.utils import timezone

from bookings.db import locks
from bookings.errors import Invalid
from bookings.webhooks import topics
from venues.models import Night, Price, Production, Series, Show, TicketType, Zone
from venues.models.series import MAX_NIGHTS
from venues.money import to_minor
from venues.slots import free_slug


def check_shows(shows: Sequence[Show], *, package_size: int | None = None) -> None:
    if not 2 <= len(shows) <= MAX_NIGHTS:
        raise Invalid(f"A series needs from 2 to {MAX_NIGHTS} different shows.")
    if draft := next((show for show in shows if show.status == Show.Status.DRAFT), None):
        raise Invalid(f"“{draft}” is a draft. Publish it first: its own sale can open later.")
    for show in shows:
        if (show.venue_id, show.currency) != (shows[0].venue_id, shows[0].currency):
            raise Invalid(f"“{show}” and “{shows[0]}” differ in venue or currency. A series has one of each.")
    if (productions := len({show.production_id for show in shows})) < (package_size or 0):
        raise Invalid(
            f"A package of {package_size} needs as many productions, and these shows have {productions}."
        )


def follow_shows(series: Series, shows: Sequence[Show]) -> None:
    """Fill in what a series that is about to be stored takes from its shows. It has no waitlist."""
    series.is_series, series.offer_minutes = True, None
    series.venue, series.currency = shows[0].venue, shows[0].currency
    series.starts_at, series.ends_at = min(s.starts_at for s in shows), max(s.ends_at for s in shows)
    series.slug = series.slug or free_slug(series)


def set_shows(series: Series, shows: Sequence[Show]) -> None:
    series.nights.exclude(show__in=shows).delete()
    Night.objects.bulk_create([Night(series=series, show=show) for show in shows], ignore_conflicts=True)


def zones_in_all(shows: Sequence[Show]) -> list[Zone]:
    """Those that have a price in each of the shows. No other can be sold for the whole series."""
    priced = Zone.objects.filter(prices__show__in=shows).annotate(count=Count("prices__show", distinct=True))
    return list(priced.filter(count=len(shows)).order_by("id"))


def publish(series: Series) -> None:
    """The caller has the series' lock exclusively."""
    if not series.prices.exists():
        raise Invalid("This series has no prices yet. Give at least one zone a price, then publish.")
    draft = Show.with_series.filter(id=series.id, status=Show.Status.DRAFT)
    draft.update(status=Show.Status.PUBLISHED, version=F("version") + 1)
    topics.shows_changed(Q(id=series.id))


@transaction.atomic
def add_series(*, title: str, shows: Sequence[Show], price: Decimal, **fields: Any) -> Series:
    """On sale at once, at one price in every zone. Raises ValidationError or Refused."""
    check_shows(shows, package_size=fields.get("package_size"))
    if ended := next((show for show in shows if show.status == Show.Status.CANCELLED), None):
        raise Invalid(f"“{ended}” has been cancelled.")
    locks.lock_venue(shows[0].venue_id)
    if not (zones := zones_in_all(shows)):
        raise Invalid("No zone has a price in all of these shows.")
    production = Production(title=title)
    production.full_clean()
    production.save()
    kind = Series.Kind.PASS if all(zone.is_standing for zone in zones) else Series.Kind.SEASON
    fields = {
        "kind": Series.Kind.PACKAGE if fields.get("package_size") else kind,
        "sale_opens_at": timezone.now(),
        "hold_seconds": min(show.hold_seconds for show in shows),
    } | fields
    series = Series(production=production, **fields)
    follow_shows(series, shows)
    series.save()
    set_shows(series, shows)
    ticket_type = TicketType.objects.filter(prices__show__in=shows).order_by("needs_code", "position", "id")[
        0
    ]
    amount_minor = to_minor(price, series.currency)
    Price.objects.bulk_create(
        Price(show=series, zone=zone, ticket_type=ticket_type, amount_minor=amount_minor) for zone in zones
    )
    publish(series)
    series.refresh_from_db()
    return series
