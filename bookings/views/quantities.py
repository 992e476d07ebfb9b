"""The quantity form, for standing room and best available: what it offers, and what it asked for."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from django.http import QueryDict
from django.utils.translation import gettext as _

from bookings.errors import Invalid
from bookings.inventory.availability import Availability
from bookings.inventory.catalog import Catalog, Offer, ZoneOnSale
from bookings.orders.choices import Asked, Held
from bookings.views import price_words
from bookings.views.buyers import whole_number
from venues.models import Seat
from venues.money import format_money

ANY_SEATS = "any"
UP_TO = "up-to-"


@dataclass(frozen=True)
class Area:
    """One answer to "where?": a standing zone, or seated zones to find the best seats in."""

    value: str
    label: str
    zone_ids: tuple[int, ...]
    is_standing: bool = False


def areas(catalog: Catalog) -> list[Area]:
    currency = catalog.show.currency

    def of_zone(zone: ZoneOnSale) -> Area:
        offer = zone.default_offer
        label = f"{zone.name}, {offer.name} {price_words.price_now(offer, currency)}"
        return Area(
            str(zone.id), label if len(catalog.zones) > 1 else zone.name, (zone.id,), zone.is_standing
        )

    seated = [zone for zone in catalog.zones.values() if not zone.is_standing]
    found = [of_zone(zone) for zone in catalog.zones.values() if zone.is_standing]
    if seated:
        found.append(Area(ANY_SEATS, _("Best seats available"), tuple(zone.id for zone in seated)))
    found += map(of_zone, seated)
    # The value has the listed price, so that a form still means the same once a tier has ended.
    for limit in sorted({zone.default_offer.amount_minor for zone in seated}, reverse=True)[1:]:
        within = [zone for zone in seated if zone.default_offer.amount_minor <= limit]
        if len(within) > 1:
            most = format_money(max(zone.default_offer.now_minor for zone in within), currency)
            found.append(
                Area(f"{UP_TO}{limit}", _("Best seats up to %s") % most, tuple(z.id for z in within))
            )
    return found


def default_area(offered: list[Area], snapshot: Availability) -> Area | None:
    with_room = (area for area in offered if any(snapshot.by_zone.get(zone_id) for zone_id in area.zone_ids))
    return next(with_room, offered[0] if offered else None)


class Box(NamedTuple):
    """A number field. The one named `quantity` is for each zone's first ticket type."""

    name: str
    label: str
    price: str
    # JSON for the script, which narrows the price down to the area that is chosen.
    by_area: str


def boxes(catalog: Catalog, offered: list[Area]) -> list[Box]:
    by_box: dict[str, dict[int, Offer]] = {"quantity": {}}
    for zone in catalog.zones.values():
        for type_id, offer in zone.offers.items():
            name = "quantity" if offer is zone.default_offer else f"quantity_{type_id}"
            by_box.setdefault(name, {})[zone.id] = offer
    return [
        _box(name, offers, offered, catalog, is_alone=len(by_box) == 1) for name, offers in by_box.items()
    ]


def _box(
    name: str, offers: dict[int, Offer], offered: list[Area], catalog: Catalog, *, is_alone: bool
) -> Box:
    names = {offer.name for offer in offers.values()}
    label = names.pop() if len(names) == 1 and not is_alone else ""

    def price_in(zone_ids: Iterable[int]) -> str:
        there = [offers[zone_id] for zone_id in zone_ids if zone_id in offers]
        types = "" if label else " / ".join(dict.fromkeys(offer.name for offer in there))
        return " · ".join(filter(None, [types, price_words.span_of(there, catalog.show.currency)]))

    by_area = {area.value: price_in(area.zone_ids) for area in offered}
    varies = len(set(by_area.values())) > 1
    return Box(name, label, price_in(offers), json.dumps(by_area, ensure_ascii=False) if varies else "")


def read(form: QueryDict, catalog: Catalog) -> Asked:
    offered = areas(catalog)
    value = form.get("zone") or (offered[0].value if offered else "")
    if not (area := next((area for area in offered if area.value == value), None)):
        raise Invalid(_("That zone is not on sale for this show."))
    problem = _("Give the number of tickets in digits, from 1 to %d.") % catalog.show.max_tickets
    quantities: dict[int | None, int] = {}
    for name in form:
        if name == "quantity" or name.startswith("quantity_"):
            type_id = None if name == "quantity" else whole_number(name.removeprefix("quantity_"), problem)
            if len(form.getlist(name)) > 1:
                raise Invalid(problem)
            if count := whole_number(form.get(name) or "0", problem):
                quantities[type_id] = count
    wheelchairs = whole_number(form.get("wheelchairs") or "0", _("Give the wheelchair spaces in digits."))
    groups = whole_number(form.get("groups") or "1", problem)
    return Asked(area.zone_ids, quantities, area.is_standing, 0 if area.is_standing else wheelchairs, groups)


def as_form(asked: Asked, catalog: Catalog) -> dict[str, str]:
    """The fields that would ask for it again."""
    zone = next((area.value for area in areas(catalog) if area.zone_ids == asked.zone_ids), "")
    counts = {
        f"quantity_{type_id}" if type_id else "quantity": str(n) for type_id, n in asked.quantities.items()
    }
    return {"zone": zone, "wheelchairs": str(asked.wheelchairs), "quantity": "0"} | counts


def form_of_hold(held: Held, catalog: Catalog) -> dict[str, str]:
    """The fields that ask for what is held: in the area first asked for, or else the smallest that has it."""
    counts: Counter[int | None] = Counter()
    for zone_id, type_id in held.tickets:
        zone = catalog.zones.get(zone_id)
        is_another_type = zone and type_id in zone.offers and type_id != zone.default_offer.ticket_type_id
        counts[type_id if is_another_type else None] += 1
    seats = [catalog.hall.seats[each].seat for each in held.place_ids if each in catalog.hall.seats]
    wheelchairs = sum(seat.access == Seat.Access.WHEELCHAIR for seat in seats)
    zone_ids = {zone_id for zone_id, _type in held.tickets}
    ways = [
        Asked(area.zone_ids, counts, area.is_standing, wheelchairs)
        for area in areas(catalog)
        if zone_ids.issubset(area.zone_ids)
    ]
    ways.sort(key=lambda asked: (asked.digest != held.choice, len(asked.zone_ids)))
    return as_form(ways[0] if ways else Asked((), counts), catalog)
