"""Last season's subscribers from a file. They take no places: they are there to be offered renewals."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from bookings.db import transactions
from bookings.imports import people
from bookings.imports.halls import Hall, Spot
from bookings.imports.people import People, Person
from bookings.imports.reports import Report
from bookings.imports.tables import BadLine, Table
from bookings.models import ImportedTicket, Order, SeasonTicket, Subscription
from bookings.orders.choices import digest
from venues.models import Production, Series, TicketType, Venue
from venues.plans.plan import PlanError
from venues.plans.validate import quoted

USUAL_NAME = "Last season"


class _Place(NamedTuple):
    line: int
    season: str
    person: Person
    order: str
    spot: Spot
    type_id: int
    key: str


def _venue(name: str) -> Venue:
    venues = list(Venue.objects.filter(name__iexact=name) if name else Venue.objects.all()[:2])
    if len(venues) != 1:
        raise PlanError(
            f"There is no venue called {quoted(name)}." if name else "Say which venue they sit in."
        )
    return venues[0]


def import_subscribers(table: Table, report: Report, *, venue_name: str, save: bool) -> Iterator[None]:
    """Yields after each batch."""
    if not table.columns.keys() & {"name", "last_name", "email"}:
        raise PlanError("No column has names or e-mail addresses. Say which does.")
    if not (usual := TicketType.objects.order_by("needs_code", "position", "id").first()):
        raise PlanError("Add a ticket type first.")
    venue = _venue(venue_name)
    parties: dict[tuple[str, str], list[_Place]] = defaultdict(list)
    places = list(_read(table, Hall(venue), usual.id, report))
    done = _done(venue, places)
    for place in places:
        report.already += place.key in done
        if place.key not in done:
            parties[place.season, place.person.key].append(place)
    for batch in people.batches(list(parties.values())):
        new = [each for party in batch for each in party]
        stored = _store(venue, batch) if save else new
        report.already += len(new) - len(stored)
        for place in stored:
            report.new += 1
            report.note([place.season, place.spot.name, place.person.name, place.person.email])
        yield


def _read(table: Table, hall: Hall, usual_type_id: int, report: Report) -> Iterator[_Place]:
    readers, seen, counts = People(), dict[str, int](), Counter[object]()
    for record in table.records:
        try:
            record.require_whole()
            person, season = readers.on(record), record.text("show", 150) or USUAL_NAME
            if not (person.name or person.email):
                raise BadLine("It has no name and no valid e-mail address.")
            type_id, order = hall.type_of(record)[0] or usual_type_id, record.text("order", 60)
            for spot in hall.spots(record):
                what = (season, spot.seat_id) if spot.seat_id else (season, spot.zone_id, person.key)
                counts[what] += not spot.seat_id
                if (key := digest(what, counts[what])) in seen:
                    raise BadLine(f"{spot.name} is on line {seen[key]} too.")
                seen[key] = record.line
                yield _Place(record.line, season, person, order, spot, type_id, key)
        except BadLine as problem:
            report.left_out.append((record.line, str(problem)))
    readers.warn(report)


def _slug(venue: Venue, season: str) -> str:
    return f"previous-system-{digest(venue.id, season)}"


def _done(venue: Venue, places: Sequence[_Place]) -> set[str]:
    slugs = [_slug(venue, season) for season in {each.season for each in places}]
    found = ImportedTicket.objects.filter(show__slug__in=slugs, key__in=[each.key for each in places])
    return set(found.values_list("key", flat=True))


def _series(venue: Venue, season: str) -> Series:
    """A draft with no shows, which only the page of renewals offers."""
    if found := Series.objects.filter(slug=_slug(venue, season)).first():
        return found
    now = timezone.now()
    return Series.objects.create(
        production=Production.objects.create(title=f"{season} (previous system)"),
        venue=venue,
        slug=_slug(venue, season),
        is_series=True,
        starts_at=now - timedelta(days=1),
        ends_at=now,
    )


@transactions.whole_transaction
def _store(venue: Venue, batch: Sequence[list[_Place]]) -> list[_Place]:
    people.lock_imports()
    done = _done(venue, [each for party in batch for each in party])
    parties = [new for party in batch if (new := [each for each in party if each.key not in done])]
    people.add_missing(party[0].person for party in parties)
    customers = people.known(party[0].person for party in parties)
    seasons = {name: _series(venue, name) for name in {party[0].season for party in parties}}
    for party in parties:
        person, series = party[0].person, seasons[party[0].season]
        order = Order.objects.create(
            name=person.name,
            email=person.email,
            language=person.language,
            currency=series.currency,
            customer=customers.get(person.key),
            old_reference=party[0].order,
        )
        subscription = Subscription.objects.create(series=series, former_order=order)
        SeasonTicket.objects.bulk_create(
            SeasonTicket(
                subscription=subscription,
                zone_id=each.spot.zone_id,
                seat_id=each.spot.seat_id,
                ticket_type_id=each.type_id,
            )
            for each in party
        )
        ImportedTicket.objects.bulk_create(ImportedTicket(show=series, key=each.key) for each in party)
    return [each for party in parties for each in party]
