"""A basket as its page and the till list it: one entry for each show, season ticket or item."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from django.utils import timezone
from django.utils.translation import ngettext

from bookings.inventory import sale
from bookings.inventory.catalog import Offer, catalog_by_id
from bookings.models import Booking, Code, GiftUse, Item, Line, SeasonTicket
from bookings.orders import baskets, discounts, packages
from bookings.orders.baskets import Basket
from bookings.orders.choices import digest
from bookings.tickets.phrases import extras_of
from venues.models import Series


@dataclass
class Entry:
    key: str
    price_minor: int
    item: Item | None = None
    # A season ticket has one for each night.
    bookings: list[Booking] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    # Each with its price, and the ticket types that it may be changed to.
    season_tickets: list[tuple[SeasonTicket, int, list[Offer]]] = field(default_factory=list)

    @property
    def booking(self) -> Booking:
        return self.bookings[0]

    @property
    def extras_minor(self) -> int:
        return self.price_minor - sum(line.price_minor for line in self.lines)

    @property
    def tier_notes(self) -> list[str]:
        return discounts.notes_for(self.lines, catalog_by_id(self.booking.show_id))

    @property
    def promises(self) -> dict[str, int]:
        return {line.zone.name: line.compensation_minor for line in self.lines if line.compensation_minor}


def entries_of(basket: Basket, *, by_staff: bool = False) -> list[Entry]:
    lines = Line.objects.filter(booking__in=basket.bookings)
    lines = lines.select_related("zone", "seat__section", "ticket_type", "series__production", "tier", "code")
    by_booking: dict[int, list[Line]] = {}
    for line in lines:
        by_booking.setdefault(line.booking_id, []).append(line)
    entries = []
    for key, things in basket.entries.items():
        if isinstance(item := things[0], Item):
            entries.append(Entry(key, item.price_minor, item))
            continue
        bookings = sorted(
            (each for each in things if isinstance(each, Booking)), key=lambda b: b.show.starts_at
        )
        own = [line for each in bookings for line in by_booking.get(each.id, [])]
        entry = Entry(
            key, sum(each.total_minor for each in bookings), None, bookings, own, extras_of(bookings[0])
        )
        if entry.booking.subscription_id:
            entry.season_tickets = _season_tickets(entry, by_staff)
        entries.append(entry)
    return entries


def _season_tickets(entry: Entry, by_staff: bool) -> list[tuple[SeasonTicket, int, list[Offer]]]:
    catalog = baskets.catalog_of(entry.booking, by_staff=by_staff)
    entry.booking.series = catalog.series
    tickets = SeasonTicket.objects.filter(subscription=entry.booking.subscription_id or 0)
    found = []
    for ticket in tickets.select_related("seat__section", "zone", "ticket_type"):
        price_minor = sum(line.price_minor for line in entry.lines if line.season_ticket_id == ticket.id)
        offers = catalog.zones[ticket.zone_id].offers if ticket.zone_id in catalog.zones else {}
        # Its own type is listed at the price that it is held at.
        own = Offer(ticket.ticket_type_id, ticket.ticket_type.name, price_minor, 0)
        found.append((ticket, price_minor, list((offers | {own.ticket_type_id: own}).values())))
    return found


def as_seen(basket: Basket, entries: list[Entry]) -> str:
    """For a form to say what it showed: the basket, and the prices of the ticket types on offer."""
    return digest(
        basket.digest, [offers for each in entries for _ticket, _price, offers in each.season_tickets]
    )


def about(basket: Basket, entries: list[Entry]) -> dict[str, Any]:
    lines = [line for each in entries for line in each.lines]
    uses = GiftUse.objects.filter(booking__in=[each for each in basket.bookings if each.has_addons])
    cards = Counter[Any]()
    for use in uses.select_related("card"):
        cards[use.card] += use.amount_minor
    return {
        "basket": basket,
        "entries": entries,
        "seen": as_seen(basket, entries),
        "currency": basket.currency,
        "gift_cards": list(cards.items()),
        "codes": Code.objects.filter(id__in={each.code_id for each in basket.bookings} - {None}).order_by(
            "id"
        ),
        "saving_minor": packages.saving_without_codes(basket.bookings, lines),
        "has_access_seats": any(line.seat and line.seat.access for line in lines),
        "nearly_packages": _nearly_packages(basket, lines),
    }


def _nearly_packages(basket: Basket, lines: list[Line]) -> list[tuple[Series, str]]:
    """Packages that a few more productions would earn."""
    singles = [each for each in basket.bookings if not each.subscription_id]
    nearly = []
    for package in packages.packages_for(singles) if singles else ():
        shows = set(package.nights.values_list("show", flat=True))
        productions = {each.show.production_id for each in singles if each.show_id in shows}
        missing = (package.package_size or 0) - len(productions)
        catalog = catalog_by_id(package.id)
        is_open = sale.state_for(catalog, catalog.show, timezone.now()) == sale.Sale.OPEN
        if missing > 0 and is_open and not any(line.series_id for line in lines if not line.season_ticket_id):
            words = ngettext(
                "Add %d more production for the package’s price.",
                "Add %d more productions for the package’s price.",
                missing,
            )
            nearly.append((package, words % missing))
    return nearly
