"""The quantity form, for standing room and best available: what it offers, and what it asked for."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from django.http import QueryDict
from django.utils.translation import gettext as _

from bookings.errors import Invalid
from bookings.inventory.availability import Availability
from bookings.inventory.catalog import Catalog, Offer
from bookings.orders.choices import Asked, Held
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
    def price(amount_minor: int) -> str:
        return format_money(amount_minor, catalog.show.currency)

    standing = [zone for zone in catalog.zones.values() if zone.is_standing]
    seated = [zone for zone in catalog.zones.values() if not zone.is_standing]
    found = [
        Area(str(z.id), f"{z.name}, {price(z.default_offer.amount_minor)}", (z.id,), True) for z in standing
    ]
    if seated:
        found.append(Area(ANY_SEATS, _("Best seats available"), tuple(zone.id for zone in seated)))
    found += [Area(str(z.id), f"{z.name}, {price(z.default_offer.amount_minor)}", (z.id,)) for z in seated]
    for limit in sorted({zone.default_offer.amount_minor for zone in seated}, reverse=True)[1:]:
        within = tuple(zone.id for zone in seated if zone.default_offer.amount_minor <= limit)
        if len(within) > 1:
            found.append(Area(f"{UP_TO}{limit}", _("Best seats up to %s") % price(limit), within))
    return found


def default_area(offered: list[Area], snapshot: Availability) -> Area | None:
    with_room = (area for area in offered if any(snapshot.by_zone.get(zone_id) for zone_id in area.zone_ids))
    return next(with_room, offered[0] if offered else None)


@lru_cache(maxsize=64)
def type_fields(catalog: Catalog) -> list[tuple[str, str]]:
    """The name and label of each number field. `quantity` is for each zone's first ticket type."""
    zones = catalog.zones.values()
    firsts = {zone.default_offer.name for zone in zones}
    others: dict[int, Offer] = {}
    for zone in zones:
        others |= {type_id: offer for type_id, offer in zone.offers.items() if offer != zone.default_offer}
    first = firsts.pop() if len(firsts) == 1 and others else ""
    return [("quantity", first), *((f"quantity_{type_id}", offer.name) for type_id, offer in others.items())]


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
