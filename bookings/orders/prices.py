"""The one home of what a ticket costs."""

from collections.abc import Iterable, Sequence

from bookings.inventory.catalog import Catalog, Offer
from bookings.inventory.nights import NightOnSale
from bookings.models import Line, SeasonTicket
from bookings.orders.choices import Wanted, check_type, find_zone
from venues.money import included_tax_minor


def offer_for(catalog: Catalog, wanted: Wanted) -> Offer:
    zone = find_zone(catalog, wanted.zone_id)
    check_type(zone, wanted.ticket_type_id)
    return zone.offers[wanted.ticket_type_id] if wanted.ticket_type_id else zone.default_offer


def price_line(catalog: Catalog, wanted: Wanted) -> Line:
    """An unsaved line at today's price."""
    offer, zone = offer_for(catalog, wanted), catalog.zones[wanted.zone_id]
    return Line(
        zone_id=zone.id,
        seat_id=wanted.seat_id,
        ticket_type_id=offer.ticket_type_id,
        price_minor=offer.amount_minor,
        fee_minor=offer.fee_minor,
        tax_rate=catalog.show.tax_rate,
        tax_minor=included_tax_minor(offer.amount_minor, catalog.show.tax_rate),
        compensation_minor=zone.compensation_minor,
    )


def set_chosen_price(line: Line, amount_minor: int) -> None:
    """Pay what you want: the amount becomes a new line's listed price."""
    line.price_minor, line.tax_minor = amount_minor, included_tax_minor(amount_minor, line.tax_rate)


def chosen_minor(catalog: Catalog, line: Line) -> int:
    """What the buyer wants to pay for it, if that is more than the least. Otherwise 0."""
    zone = catalog.zones.get(line.zone_id)
    offer = zone.offers.get(line.ticket_type_id) if zone else None
    return line.listed_minor if offer and offer.is_flexible and line.listed_minor > offer.amount_minor else 0


def season_line(night: NightOnSale, ticket: SeasonTicket, series_id: int) -> Line:
    """An unsaved line for one night of a season ticket, at that night's share of its price."""
    share = night.shares[ticket.zone_id, ticket.ticket_type_id]
    return Line(
        zone_id=ticket.zone_id,
        seat_id=ticket.seat_id,
        ticket_type_id=ticket.ticket_type_id,
        price_minor=share.amount_minor,
        discount_minor=max(0, share.single_minor - share.amount_minor),
        fee_minor=share.fee_minor,
        tax_rate=night.show.tax_rate,
        tax_minor=included_tax_minor(share.amount_minor, night.show.tax_rate),
        compensation_minor=night.promised.get(ticket.zone_id, 0),
        series_id=series_id,
        season_ticket_id=ticket.id,
    )


def price_lines(catalog: Catalog, wanted: Iterable[Wanted], *, existing: Sequence[Line] = ()) -> list[Line]:
    """A line per ticket. What the buyer already holds keeps its line, and so its type and price."""
    unused = list(existing)
    lines = []
    for item in wanted:
        line = price_line(catalog, item)
        kept = next((old for old in unused if _is_same_ticket(old, line, item)), None)
        if kept:
            unused.remove(kept)
        lines.append(kept or line)
    # An amount that the buyer chose goes with them to their new place.
    new = [line for line in lines if line.pk is None]
    for old in (each for each in unused if chosen_minor(catalog, each)):
        if heir := next((line for line in new if line.ticket_type_id == old.ticket_type_id), None):
            new = [line for line in new if line is not heir]
            set_chosen_price(heir, max(heir.price_minor, old.listed_minor))
    return lines


def total_minor(lines: Iterable[Line]) -> int:
    return sum(line.price_minor for line in lines)


def _is_same_ticket(old: Line, new: Line, wanted: Wanted) -> bool:
    any_type = wanted.seat_id is not None and wanted.ticket_type_id is None
    same_place = old.seat_id == new.seat_id and (old.seat_id is not None or old.zone_id == new.zone_id)
    return same_place and (any_type or old.ticket_type_id == new.ticket_type_id)
