"""Makes a show's places, and keeps them in step with its plan and capacities."""

from django.db import connection
from django.db.models import F, Q

from bookings.db import locks, transactions
from bookings.errors import Invalid, Refused
from bookings.inventory.availability import note_more_places
from bookings.inventory.releases import expire_all_of
from bookings.inventory.standing_room import inside
from bookings.models import Place
from bookings.webhooks import topics
from venues.models import Seat, Show, StandingRoom, Zone

# In one web request, and under the venue's lock.
MAX_PLACES_PUBLISHED = 300_000

# Every seat gets a place, priced or not, so that pricing a zone later is all it takes to sell it.
_ADD_SEATS = """
    INSERT INTO bookings_place (show_id, zone_id, seat_id, status, block)
    SELECT %(show)s, seat.zone_id, seat.id, 'free', ''
    FROM venues_seat seat JOIN venues_section section ON section.id = seat.section_id
    WHERE section.venue_id = %(venue)s AND NOT seat.retired
    ORDER BY seat.sequence
    ON CONFLICT (show_id, seat_id) DO NOTHING
"""
_FOLLOW_SEATS = """
    UPDATE bookings_place place SET zone_id = seat.zone_id
    FROM venues_seat seat
    WHERE place.show_id = %(show)s AND seat.id = place.seat_id AND place.zone_id <> seat.zone_id
"""
_ADD_STANDING = """
    INSERT INTO bookings_place (show_id, zone_id, status, block)
    SELECT %s, %s, 'free', '' FROM generate_series(1, %s)
"""

_WITHDRAWN = Q(block=Place.Block.WITHDRAWN)


@transactions.all_or_busy()
def publish_show(*, show_id: int) -> None:
    """Put a draft on sale. Publishing twice, even at once, is publishing once."""
    locks.lock_venue(Show.objects.values_list("venue_id", flat=True).get(id=show_id))
    status = locks.lock_show(show_id, exclusive=True).status
    if status == Show.Status.CANCELLED:
        raise Refused("A cancelled show cannot be published again. Add a new show instead.")
    if status == Show.Status.PUBLISHED:
        return
    show = Show.objects.get(id=show_id)
    if not show.prices.exists():
        raise Invalid("This show has no prices yet. Give at least one zone a price, then publish.")
    sync_places(show)
    if not show.places.filter(status=Place.Status.FREE, zone__in=show.prices.values("zone")).exists():
        raise Invalid(
            "The zones that have a price have no seats or standing room, so there is nothing to sell."
        )
    _block_as_planned(show)
    draft = Show.objects.filter(id=show_id, status=Show.Status.DRAFT)
    draft.update(status=Show.Status.PUBLISHED, version=F("version") + 1)
    topics.shows_changed(Q(id=show_id))


def _block_as_planned(show: Show) -> None:
    planned = list(show.planned_blocks.values_list("block", "seat"))
    for reason in {reason for reason, _seat in planned}:
        seat_ids = [seat_id for each, seat_id in planned if each == reason]
        free = Place.objects.filter(show=show, seat__in=seat_ids, status=Place.Status.FREE)
        free.update(status=Place.Status.BLOCKED, block=reason)
    if planned:
        show.planned_blocks.all().delete()


def places_in(show: Show) -> int:
    """How many publishing it makes, at most."""
    rooms = {room.zone_id: room.capacity + room.allowance for room in show.standing_rooms.all()}
    seats = Seat.objects.filter(section__venue=show.venue_id, retired=False).count()
    return seats + sum(rooms.get(zone.id, zone.standing_capacity or 0) for zone in show.venue.zones.all())


def sync_places(show: Show) -> None:
    """Make the places match the venue. The caller holds the show's lock exclusively."""
    expire_all_of(show.id)
    follow_plan(show)


def follow_plan(show: Show) -> None:
    """Add, move and withdraw places. They are never deleted, since refunded tickets point at them."""
    places = Place.objects.filter(show=show)
    with connection.cursor() as cursor:
        cursor.execute(_ADD_SEATS, {"show": show.id, "venue": show.venue_id})
        cursor.execute(_FOLLOW_SEATS, {"show": show.id})
    # Ids are read apart here and below. Inside an update, old statistics can make such a join take minutes.
    gone = Seat.objects.filter(section__venue_id=show.venue_id, retired=True)
    retired = list(gone.values_list("id", flat=True))
    unowned = places.filter(seat_id__in=retired, booking=None, resale=None).exclude(_WITHDRAWN)
    unowned.update(status=Place.Status.BLOCKED, block=Place.Block.WITHDRAWN)
    back = places.filter(_WITHDRAWN, seat__isnull=False).exclude(seat_id__in=retired)
    back.update(status=Place.Status.FREE, block="")

    rooms = {room.zone_id: room for room in StandingRoom.objects.filter(show=show)}
    for zone in Zone.objects.filter(venue_id=show.venue_id, standing_capacity__isnull=False):
        if zone.id in rooms:
            _resize(rooms[zone.id], zone)
        elif show.prices.filter(zone=zone).exists():
            # From here on the show keeps its own figure, whatever becomes of the venue's.
            _resize(show.standing_rooms.create(zone=zone, capacity=zone.standing_capacity or 0), zone)
    Show.objects.filter(id=show.id).update(stock_version=F("stock_version") + 1)
    note_more_places(show.id)
    topics.shows_changed(Q(id=show.id))


def _resize(room: StandingRoom, zone: Zone) -> None:
    places = Place.objects.filter(show_id=room.show_id, zone=zone)
    if room.allowance and (people := inside(room.show_id).filter(line__zone=zone).count()) > room.capacity:
        raise Refused(f"{zone.name} cannot go down to {room.capacity}: {people} people are inside.")
    wanted = room.capacity + room.allowance
    missing = wanted - places.exclude(_WITHDRAWN).count()
    if missing > 0:
        returning = places.filter(
            id__in=list(places.filter(_WITHDRAWN).values_list("id", flat=True)[:missing])
        )
        missing -= returning.update(status=Place.Status.FREE, block="")
        with connection.cursor() as cursor:
            cursor.execute(_ADD_STANDING, [room.show_id, zone.id, missing])
    elif missing < 0:
        spare = (
            places.filter(status=Place.Status.FREE, resale=None)
            .order_by("-id")
            .values_list("id", flat=True)[:-missing]
        )
        withdrawn = places.filter(id__in=list(spare)).update(
            status=Place.Status.BLOCKED, block=Place.Block.WITHDRAWN
        )
        if withdrawn < -missing:
            taken = wanted - missing - withdrawn
            raise Refused(
                f"{zone.name} cannot go down to {wanted}: {taken} places are sold, held or blocked."
            )
