"""A chart and a snapshot put together: which seats a page shows as free."""

import base64
from collections.abc import Collection
from dataclasses import dataclass

from django.core.signing import BadSignature, Signer
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language

from bookings.inventory.availability import Availability
from bookings.inventory.catalog import Catalog
from bookings.inventory.halls import ShowSeat
from bookings.views.charts import Chart, charts_of, open_tags, overview_of


def _on_offer(entry: ShowSeat, catalog: Catalog, snapshot: Availability) -> bool:
    return entry.place_id in snapshot.free_seats and entry.zone_id in catalog.zones


def checkboxes(
    chart: Chart,
    catalog: Catalog,
    snapshot: Availability,
    *,
    ticked: Collection[int],
    own: Collection[int],
    gone: Collection[int],
) -> SafeString:
    """Everyone shares one list per snapshot. Only a buyer's own seats and losses are written anew."""
    tags = open_tags(chart, catalog)
    key = ("checkboxes", chart, catalog.show.version, tuple(catalog.zones), get_language())
    if key not in snapshot.derived:
        states = (">" if _on_offer(entry, catalog, snapshot) else " disabled>" for entry in chart.seats)
        snapshot.derived[key] = [tag + state for tag, state in zip(tags, states, strict=True)]
    boxes = list(snapshot.derived[key])
    for place_id in {*ticked, *own, *gone} & chart.positions.keys():
        state = (
            " disabled"
            if place_id in gone
            else " checked" * (place_id in ticked) + " data-own" * (place_id in own)
        )
        boxes[chart.positions[place_id]] = f"{tags[chart.positions[place_id]]}{state}>"
    return mark_safe("".join(boxes))


def free_bits(chart: Chart, catalog: Catalog, snapshot: Availability) -> str:
    """One bit per seat in the chart's order, the highest bit first, in base64."""
    key = ("bits", chart, catalog.show.version, tuple(catalog.zones))
    if key not in snapshot.derived:
        bits = bytearray((len(chart.seats) + 7) // 8)
        for position, entry in enumerate(chart.seats):
            bits[position // 8] |= _on_offer(entry, catalog, snapshot) << (7 - position % 8)
        snapshot.derived[key] = base64.b64encode(bits).decode()
    return snapshot.derived[key]


def signed_types(catalog: Catalog) -> str:
    """For the map's polls, if a code opens more zones. They then need no query, and a proxy may keep them."""
    public = catalog.without_code.zones
    opened = {zone.default_offer.ticket_type_id for zone in catalog.zones.values() if zone.id not in public}
    return _signer(catalog).sign_object(sorted(opened)) if opened else ""


def opened_by(signed: str, catalog: Catalog) -> Catalog:
    try:
        return catalog.unlocking(_signer(catalog).unsign_object(signed))
    except BadSignature:
        return catalog


def _signer(catalog: Catalog) -> Signer:
    return Signer(salt=f"opens:{catalog.show.id}")


@dataclass(frozen=True)
class SectionLeft:
    chart: Chart
    label: SafeString
    left: int
    lowest_minor: int
    colour: str
    # How many of those left are wheelchair spaces and companion seats.
    access: int = 0
    needs_code: bool = False
    is_free: bool = False


def sections_left(catalog: Catalog, snapshot: Availability) -> list[SectionLeft]:
    key = ("sections", catalog.hall, catalog.show.version, tuple(catalog.zones))
    if key not in snapshot.derived:
        pairs = zip(charts_of(catalog.hall), overview_of(catalog.hall).labels, strict=True)
        snapshot.derived[key] = [_section_left(chart, label, catalog, snapshot) for chart, label in pairs]
    return snapshot.derived[key]


def _section_left(chart: Chart, label: SafeString, catalog: Catalog, snapshot: Availability) -> SectionLeft:
    left = {
        zone_id: count
        for zone_id, place_ids in chart.by_zone.items()
        if zone_id in catalog.zones and (count := len(place_ids & snapshot.free_seats))
    }
    if not left:
        coded = {zone.id for zone in catalog.all_zones} - catalog.zones.keys()
        needs_code = any(chart.by_zone[each] & snapshot.free_seats for each in coded & chart.by_zone.keys())
        return SectionLeft(chart, label, 0, 0, "", needs_code=needs_code)
    access = sum(
        len(catalog.hall.access_by_zone.get(zone_id, set()) & chart.by_zone[zone_id] & snapshot.free_seats)
        for zone_id in left
    )
    cheapest = min(
        (catalog.zones[zone_id] for zone_id in left), key=lambda zone: zone.default_offer.now_minor
    )
    lowest_minor = cheapest.default_offer.now_minor
    return SectionLeft(
        chart, label, sum(left.values()), lowest_minor, cheapest.colour, access, is_free=catalog.is_free
    )
