"""Takes over a batch of sold tickets: it claims their places, holds them, and settles them as paid."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models.functions import Now

from bookings.db import locks, rows, transactions
from bookings.db.locks import LockedPlace
from bookings.imports import people
from bookings.imports.halls import Spot
from bookings.imports.people import Person
from bookings.inventory import claims
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.models import Booking, ImportedTicket, Line, Order, Payment, SeasonTicket, Subscription
from bookings.models.base import new_reference, new_token
from bookings.orders import confirmation
from bookings.orders.limits import email_key
from bookings.orders.new_bookings import store_bookings
from venues.models import Show, TicketType
from venues.money import included_tax_minor, split_minor


class Sold(NamedTuple):
    """One ticket of a file. If its show is a series, it is a season ticket."""

    line: int
    show: Show
    spot: Spot
    type_id: int | None
    price_minor: int
    person: Person
    guest: str
    order: str
    barcode: str
    key: str


def nights_of(show: Show) -> list[Show]:
    if not show.is_series:
        return [show]
    coming = Show.objects.filter(in_series__series=show.id, status=Show.Status.PUBLISHED, ends_at__gt=Now())
    return list(coming.select_related("production", "venue"))


@transactions.whole_transaction
def take_over(
    parties: Sequence[list[Sold]], *, mail: bool, staff_id: int | None
) -> tuple[list[Sold], list[Sold]]:
    """Returns those that are new, and those whose place someone has taken since the file was checked."""
    wanted = [each for party in parties for each in party]
    nights = {show: nights_of(show) for show in {each.show for each in wanted}}
    shows = locks.lock_shows({night.id for own in nights.values() for night in own})
    people.lock_imports()
    found = ImportedTicket.objects.filter(show__in=list(nights), key__in=[each.key for each in wanted])
    done = set(found.values_list("show", "key"))
    wanted = [each for each in wanted if (each.show.id, each.key) not in done]
    running = {each.id for each in shows.values() if each.status == Show.Status.PUBLISHED}
    places = _claim([each for each in wanted if {night.id for night in nights[each.show]} <= running], nights)
    if kept := [new for party in parties if (new := [each for each in party if each in places])]:
        _Batch(nights, places, staff_id).store(kept, now=next(iter(shows.values())).now, mail=mail)
    return list(places), [each for each in wanted if each not in places]


def _claim(wanted: list[Sold], nights: dict[Show, list[Show]]) -> dict[Sold, list[LockedPlace]]:
    """A locked place in each of its nights, for those that can have all of theirs."""
    keys = {
        each: [(n.id, each.spot.seat_id, each.spot.zone_id) for n in nights[each.show]] for each in wanted
    }
    every = [key for own in keys.values() for key in own]
    seats = {(show_id, seat_id) for show_id, seat_id, _zone in every if seat_id}
    named = claims.places_of_seats({show_id for show_id, _ in seats}, {seat_id for _, seat_id in seats})
    standing = Counter((show_id, zone_id) for show_id, seat_id, zone_id in every if not seat_id)
    free: dict[tuple[int, int | None, int], list[LockedPlace]] = defaultdict(list)
    ids = [named[each].id for each in seats if each in named]
    for place in claims.lock_what_is_free(ids, standing, blocked_too=True):
        free[place.show_id, place.seat_id, place.zone_id].append(place)
    return {
        each: [free[key].pop() for key in own]
        for each, own in keys.items()
        if own and all(map(free.get, own))
    }


class _Batch:
    def __init__(
        self, nights: dict[Show, list[Show]], places: dict[Sold, list[LockedPlace]], staff_id: int | None
    ) -> None:
        self.nights, self.places, self.staff_id = nights, places, staff_id
        self.catalogs: dict[int, Catalog] = {}
        self.usual_type = TicketType.objects.order_by("needs_code", "position", "id")[0].id
        self.sales: list[tuple[Booking, list[Line], list[LockedPlace]]] = []
        self.lines: dict[Sold, Line] = {}
        self.season_tickets: dict[Sold, SeasonTicket] = {}

    def store(self, parties: list[list[Sold]], *, now: datetime, mail: bool) -> None:
        buyers = [_buyer_of(party) for party in parties]
        # With only a name, there is no telling two people apart.
        people.add_missing(
            each for each in buyers if each.email or (each.name and (each.phone or each.address))
        )
        customers = people.known(each for each in buyers if not each.email and (each.phone or each.address))
        orders = [
            Order(
                reference=new_reference(),
                currency=party[0].show.currency,
                old_reference=party[0].order,
                customer=customers.get(buyer.key),
                name=buyer.name,
                email=buyer.email,
                language=buyer.language,
            )
            for party, buyer in zip(parties, buyers, strict=True)
        ]
        rows.insert(orders)
        for party, order in zip(parties, orders, strict=True):
            self._add_bookings(party, order, now)
        store_bookings([(booking, lines) for booking, lines, _places in self.sales])
        claims.take_for_each({place.id: booking for booking, _lines, own in self.sales for place in own})
        issued = confirmation.confirm_paid_elsewhere(self.sales, Payment.Method.PREVIOUS, now=now, mail=mail)
        tickets = {ticket.line.id: ticket.id for ticket in issued}
        rows.insert(
            [
                ImportedTicket(
                    show_id=each.show.id,
                    key=each.key,
                    barcode=each.barcode,
                    ticket_id=None if each.show.is_series else tickets[self.lines[each].id],
                    season_ticket=self.season_tickets.get(each),
                )
                for each in self.places
            ]
        )

    def _add_bookings(self, party: list[Sold], order: Order, now: datetime) -> None:
        first, buyer = len(self.sales), new_token()
        for show in dict.fromkeys(each.show for each in party):
            own = [each for each in party if each.show == show]
            season = self._subscribe(show, own) if show.is_series else {}
            shares = {each: self._shares(each) for each in own}
            for index, night in enumerate(self.nights[show]):
                lines = [self._line(each, night, shares[each][index], order) for each in own]
                booking = Booking(
                    show_id=night.id,
                    order_id=order.id,
                    channel=Booking.Channel.IMPORT,
                    staff_id=self.staff_id,
                    buyer=buyer,
                    email_key=email_key(order.email),
                    total_minor=sum(line.price_minor for line in lines),
                    expires_at=now,
                    **{name: getattr(order, name) for name in ("name", "email", "language", "currency")},
                    **season,
                )
                self.sales.append((booking, lines, [self.places[each][index] for each in own]))
        self.sales[first][0].reference = order.reference

    def _subscribe(self, series: Show, own: list[Sold]) -> dict[str, int]:
        subscription = Subscription(series_id=series.id)
        for each in own:
            self.season_tickets[each] = SeasonTicket(
                subscription=subscription,
                zone_id=each.spot.zone_id,
                seat_id=each.spot.seat_id,
                ticket_type_id=self._listed(each, self.nights[series][0])[0],
            )
        rows.insert([subscription], [self.season_tickets[each] for each in own])
        return {"series_id": series.id, "subscription_id": subscription.id}

    def _listed(self, ticket: Sold, night: Show) -> tuple[int, int, int]:
        """Its ticket type, that type's price here, and what its zone promises if it is oversold."""
        if night.id not in self.catalogs:
            self.catalogs[night.id] = catalog_by_id(night.id).for_staff
        if not (zone := self.catalogs[night.id].zones.get(ticket.spot.zone_id)):
            return ticket.type_id or self.usual_type, 0, 0
        type_id = ticket.type_id or zone.default_offer.ticket_type_id
        return type_id, zone.offers.get(type_id, zone.default_offer).amount_minor, zone.compensation_minor

    def _shares(self, ticket: Sold) -> list[int]:
        weights = [self._listed(ticket, night)[1] for night in self.nights[ticket.show]]
        return split_minor(ticket.price_minor, weights)

    def _line(self, ticket: Sold, night: Show, price_minor: int, order: Order) -> Line:
        type_id, listed_minor, compensation_minor = self._listed(ticket, night)
        season_ticket = self.season_tickets.get(ticket)
        self.lines[ticket] = Line(
            zone_id=ticket.spot.zone_id,
            seat_id=ticket.spot.seat_id,
            ticket_type_id=type_id,
            price_minor=price_minor,
            # So that a move to a seat of the same price costs nothing.
            discount_minor=max(0, listed_minor - price_minor),
            fee_minor=0,
            tax_rate=night.tax_rate,
            tax_minor=included_tax_minor(price_minor, night.tax_rate),
            compensation_minor=compensation_minor,
            guest_name="" if ticket.guest == order.name else ticket.guest,
            series_id=ticket.show.id if season_ticket else None,
            season_ticket_id=season_ticket.id if season_ticket else None,
        )
        return self.lines[ticket]


def _buyer_of(party: list[Sold]) -> Person:
    person = party[0].person
    return person._replace(name=person.name or party[0].guest)
