"""Moves a plan between memory and the tables.

Nothing here knows about sales. A venue that may have some changes its plan through
`bookings.inventory.edits.replace_plan`, which wraps `store_plan`.
"""

from collections.abc import Iterable
from dataclasses import asdict

from django.db import connection, transaction
from django.db.models import F, ForeignObjectRel

from venues.models import Gate, Seat, Section, Venue, Zone
from venues.plans.arrange import arrange
from venues.plans.changes import Changes, compare
from venues.plans.gates import keep_gates_of_respelled
from venues.plans.plan import Plan, PlanError, PlanSeat, PlanZone, Shape

__all__ = ["Changes", "compare", "load_plan", "refuse_standing_names", "store_plan"]

# One array per column: the ORM would spend most of a stadium's import building this statement.
_UPSERT_SEATS = """
    INSERT INTO venues_seat (section_id, "row", number, zone_id, x, y, row_label, seat_label,
                             access, restricted_view, run, distance, sequence, retired)
    SELECT *, false FROM unnest(
        %s::bigint[], %s::text[], %s::text[], %s::bigint[], %s::float8[], %s::float8[], %s::text[],
        %s::text[], %s::text[], %s::boolean[], %s::integer[], %s::float8[], %s::integer[])
    ON CONFLICT (section_id, "row", number) DO UPDATE SET
        zone_id = excluded.zone_id, x = excluded.x, y = excluded.y, row_label = excluded.row_label,
        seat_label = excluded.seat_label, access = excluded.access,
        restricted_view = excluded.restricted_view, run = excluded.run, distance = excluded.distance,
        sequence = excluded.sequence, retired = false
    RETURNING sequence, id
"""
# In the order of PlanSeat's fields.
_SEAT_COLUMNS = (
    *("section__name", "row", "number", "zone__name", "x", "y", "row_label", "seat_label"),
    *("access", "restricted_view", "run", "distance", "id"),
)


def load_plan(venue: Venue) -> Plan:
    """The venue's seats in reading order, the zones that they are in, and its shapes."""
    stored = Seat.objects.filter(section__venue=venue, retired=False).order_by("sequence", "id")
    seats = [PlanSeat(*values) for values in stored.values_list(*_SEAT_COLUMNS)]
    in_use = {seat.zone for seat in seats}
    zones = Zone.objects.filter(venue=venue).values_list("name", "colour", "for_sale")
    # Read again, because the caller's copy of the venue may be older than its seats.
    shapes = Venue.objects.values_list("shapes", flat=True).get(pk=venue.pk)
    return Plan(
        seats=seats,
        zones=[
            PlanZone(name, colour.lower(), for_sale) for name, colour, for_sale in zones if name in in_use
        ],
        shapes=[Shape(**shape) for shape in shapes],
    )


@transaction.atomic
def store_plan(*, venue: Venue, plan: Plan) -> Changes:
    """Make `plan` the venue's plan. Its seats come back arranged, and with their ids."""
    arrange(plan)
    this_venue = Venue.objects.filter(pk=venue.pk)
    # First, so that the row lock makes a second import wait and then compare with this one's result.
    this_venue.update(plan_version=F("plan_version") + 1)
    old = load_plan(venue)
    changes = compare(old, plan)

    _store_seats(plan, old, _store_sections(venue, plan), _store_zones(venue, plan))
    Seat.objects.filter(id__in=[seat.id for seat in changes.removed]).update(retired=True)
    keep_gates_of_respelled(venue=venue, old=old, new=plan)
    _delete_zones_if_unused(venue, changes.zones_removed)
    this_venue.update(shapes=[asdict(shape) for shape in plan.shapes])
    venue.refresh_from_db(fields=["plan_version", "shapes"])
    return changes


def refuse_standing_names(venue: Venue, zone_names: Iterable[str]) -> None:
    standing = Zone.objects.filter(venue=venue, standing_capacity__isnull=False)
    seated = {name.casefold() for name in zone_names}
    for name in standing.values_list("name", flat=True):
        if name.casefold() in seated:
            raise PlanError(f"“{name}” is a standing zone of this venue. Give the seats' zone another name.")


def _store_sections(venue: Venue, plan: Plan) -> dict[str, int]:
    names = dict.fromkeys(seat.section for seat in plan.seats)
    Section.objects.bulk_create([Section(venue=venue, name=name) for name in names], ignore_conflicts=True)
    return dict(Section.objects.filter(venue=venue).values_list("name", "id"))


def _store_zones(venue: Venue, plan: Plan) -> dict[str, int]:
    zones = {zone.name: Zone(venue=venue, **asdict(zone)) for zone in plan.zones}
    for seat in plan.seats:
        if seat.zone not in zones:
            zones[seat.zone] = Zone(venue=venue, name=seat.zone)
    refuse_standing_names(venue, zones)
    stored = Zone.objects.bulk_create(
        zones.values(),
        update_conflicts=True,
        unique_fields=["venue", "name"],
        update_fields=["colour", "for_sale"],
    )
    return {zone.name: zone.id for zone in stored}


def _store_seats(plan: Plan, old: Plan, section_ids: dict[str, int], zone_ids: dict[str, int]) -> None:
    before = {seat.key: seat for seat in old.seats}
    old_sequences = dict(
        Seat.objects.filter(section_id__in=section_ids.values(), retired=False).values_list("id", "sequence")
    )
    rows = []
    for sequence, seat in enumerate(plan.seats):
        stored = before.get(seat.key)
        seat.id = stored.id if stored else 0
        if seat != stored or old_sequences[seat.id] != sequence:
            rows.append(
                (
                    *(section_ids[seat.section], seat.row, seat.number, zone_ids[seat.zone]),
                    *(float(seat.x), float(seat.y), seat.row_label, seat.seat_label, str(seat.access)),
                    *(seat.restricted_view, seat.run, float(seat.distance), sequence),
                )
            )
    if not rows:
        return
    with connection.cursor() as cursor:
        cursor.execute(_UPSERT_SEATS, [list(column) for column in zip(*rows, strict=True)])
        for sequence, seat_id in cursor.fetchall():
            plan.seats[sequence].id = seat_id


def _delete_zones_if_unused(venue: Venue, names: list[str]) -> None:
    """A zone stays for as long as a retired seat, a price or anything else but a gate names it."""
    if not names:
        return
    zones = Zone.objects.filter(venue=venue, name__in=names)
    for relation in Zone._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel) and relation.field.model not in (Gate, Gate.zones.through):
            column = relation.field.name
            users = relation.field.model._base_manager.filter(**{f"{column}__venue": venue})
            zones = zones.exclude(id__in=users.values(column))
    zones.delete()
