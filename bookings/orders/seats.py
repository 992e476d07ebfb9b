"""Holds seats: those that the buyer named, or the best available."""

import random
import threading
from collections.abc import Collection, Sequence

from django.utils import timezone
from django.utils.translation import gettext as _

from bookings.errors import Busy, Invalid, NotOnSale, Refused, SeatsTaken, SoldOut, Unavailable
from bookings.inventory import best_seats, sale
from bookings.inventory.availability import Availability, get_availability, owned_among
from bookings.inventory.best_seats import Block, Party
from bookings.inventory.catalog import Catalog
from bookings.inventory.halls import ShowSeat
from bookings.models import Booking
from bookings.orders import choices
from bookings.orders.choices import Asked, Choice, Had, Wanted
from bookings.orders.holds import earlier_answer, hold
from bookings.orders.new_bookings import Buyer
from bookings.orders.season_holds import hold_season

# After each lost race, a block is picked at random from this many times more of the best ones. Otherwise
# buyers in other processes would keep choosing the same block.
SPREAD_PER_LOSS, WIDEST_SPREAD = 4, 256
MAX_LOSSES = 40
CHECKED_BLOCKS = 64

_choosing = threading.Lock()


class NotTogether(Unavailable):
    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = sizes
        groups = " + ".join(map(str, sizes))
        message = _("There are no %(size)d seats together. We can seat you in %(count)d groups: %(groups)s.")
        super().__init__(message % {"size": sum(sizes), "count": len(sizes), "groups": groups})


class WouldStrand(Refused):
    def __init__(self, seat: ShowSeat) -> None:
        super().__init__(_("That would leave %s on its own. Please move along, or add it.") % seat.seat.name)


class LoneCompanion(Refused):
    def __init__(self, companion: ShowSeat, space: ShowSeat) -> None:
        message = _(
            "%(seat)s is the companion seat of the wheelchair space at %(space)s. "
            "Please choose both, or another seat."
        )
        super().__init__(message % {"seat": companion.seat.name, "space": space.seat.name})


def hold_choice(*, catalog: Catalog, buyer: Buyer, choice: Choice) -> Booking:
    """In one show, or in every night of a series."""
    if not catalog.show.is_series:
        return hold(catalog=catalog, buyer=buyer, choice=choice)
    if catalog.series.is_package:
        raise Invalid(_("For a package, choose a date of each production, and then your places."))
    return hold_season(catalog=catalog, buyer=buyer, choice=choice)


def hold_named_seats(*, catalog: Catalog, buyer: Buyer, place_ids: Sequence[int], had: Had = ()) -> Booking:
    choice = choices.choose_seats(catalog, place_ids, had)
    try:
        if not catalog.is_staff:
            _refuse_lone_companions(catalog, buyer, place_ids)
        if catalog.show.avoid_single_seats:
            _refuse_to_strand(catalog, buyer, place_ids)
    except (LoneCompanion, WouldStrand):
        if answer := earlier_answer(catalog, buyer, choice.digest):
            return answer
        raise
    return hold_choice(catalog=catalog, buyer=buyer, choice=choice)


def _refuse_lone_companions(catalog: Catalog, buyer: Buyer, place_ids: Sequence[int]) -> None:
    hall = catalog.hall
    # Only a choice that has a companion seat without its space is worth a query.
    if not best_seats.lone_companions(hall, place_ids, hall.seats):
        return
    free = get_availability(catalog.show.id, fresh=True).free_seats | _own_places(catalog, buyer)
    for companion in best_seats.lone_companions(hall, place_ids, free):
        space = hall.seats[hall.space_of[companion.place_id]]
        if space.zone_id in catalog.zones and companion.place_id in free:
            raise LoneCompanion(companion, space)


def _refuse_to_strand(catalog: Catalog, buyer: Buyer, place_ids: Sequence[int]) -> None:
    hall, own = catalog.hall, _own_places(catalog, buyer)
    chosen = [hall.seats[place_id] for place_id in place_ids]
    if any(entry.seat.access for entry in chosen):
        return
    # An old picture may let a choice through, but only a new one may refuse it.
    for fresh in (False, True):
        free = get_availability(catalog.show.id, fresh=fresh).free_seats | own
        left_alone = [
            entry for entry in best_seats.stranded(hall, place_ids, free) if entry.zone_id in catalog.zones
        ]
        if not left_alone or not free.issuperset(place_ids):
            return
    party = Party(len(chosen), frozenset(entry.zone_id for entry in chosen))
    other_ways = best_seats.free_blocks(hall, party, free)
    if any(not best_seats.stranded(hall, best_seats.place_ids(block), free) for block in other_ways):
        raise WouldStrand(left_alone[0])


def hold_best_seats(*, catalog: Catalog, buyer: Buyer, asked: Asked) -> Booking:
    party = make_party(catalog, asked)
    try:
        sale.require_open(catalog, catalog.show, timezone.now())
        own = frozenset() if buyer.seems_new else _own_places(catalog, buyer)
        for losses in range(MAX_LOSSES):
            seats = _pick(catalog, party, own, losses) or _pick_afresh(catalog, buyer, party, asked, losses)
            try:
                return hold_choice(catalog=catalog, buyer=buyer, choice=_as_choice(catalog, asked, seats))
            except SeatsTaken:
                continue
    except (Unavailable, NotOnSale):
        if answer := earlier_answer(catalog, buyer, asked.digest):
            return answer
        raise
    raise Busy


def best_choice(catalog: Catalog, asked: Asked, free: Collection[int]) -> Choice:
    """The very best, for a caller that has no rivals."""
    party = make_party(catalog, asked)
    return _as_choice(catalog, asked, _choose_from(catalog, party, free, max_groups=asked.max_groups))


def make_party(catalog: Catalog, asked: Asked) -> Party:
    types = choices.ticket_types(catalog, asked.quantities)
    if not 0 <= asked.wheelchairs <= len(types):
        raise Invalid(_("There cannot be more wheelchair spaces than tickets."))
    zones = [choices.find_zone(catalog, zone_id) for zone_id in asked.zone_ids]
    suitable = frozenset(zone.id for zone in zones if zone.offers.keys() >= set(types) - {None})
    if not suitable:
        raise Invalid(_("Those ticket types are not offered together in that part of the hall."))
    return Party(len(types), suitable, asked.wheelchairs)


def _as_choice(catalog: Catalog, asked: Asked, seats: Block) -> Choice:
    def first_type(entry: ShowSeat) -> int:
        # Named, because a seat that the buyer holds already would otherwise keep its old type.
        return catalog.zones[entry.zone_id].default_offer.ticket_type_id

    pairs = zip(seats, choices.ticket_types(catalog, asked.quantities), strict=True)
    wanted = (
        Wanted(entry.zone_id, type_id or first_type(entry), entry.place_id, entry.seat.id)
        for entry, type_id in pairs
    )
    return Choice(tuple(wanted), asked.digest)


def _own_places(catalog: Catalog, buyer: Buyer) -> frozenset[int]:
    channel = buyer.channel if catalog.show.is_series or buyer.api_key_id else Booking.Channel.WEB
    held = choices.read_held(catalog.show, buyer.id, channel)
    return frozenset(held.place_ids if held else ())


def _pick(catalog: Catalog, party: Party, own: frozenset[int], losses: int) -> Block | None:
    snapshot = get_availability(catalog.show.id)
    if losses:
        _catch_up(catalog, party, snapshot)
    return _draw(catalog, party, snapshot, own, _spread(snapshot, losses))


def _pick_afresh(catalog: Catalog, buyer: Buyer, party: Party, asked: Asked, losses: int) -> Block:
    """A no is said only from a new picture, in which what this process handed out counts for nothing."""
    spread = _spread(get_availability(catalog.show.id), losses)
    free = get_availability(catalog.show.id, fresh=True).free_seats | _own_places(catalog, buyer)
    return _choose_from(catalog, party, free, spread=spread, max_groups=asked.max_groups)


def _spread(snapshot: Availability, losses: int) -> int:
    """Once there is a rival process, going for the very best block first would only meet it there."""
    return min(SPREAD_PER_LOSS ** (losses + 2 * ("contested" in snapshot.derived)), WIDEST_SPREAD)


def _unpromised(snapshot: Availability) -> set[int]:
    if "unpromised" not in snapshot.derived:
        snapshot.derived["unpromised"] = set(snapshot.free_seats)
    return snapshot.derived["unpromised"]


def _catch_up(catalog: Catalog, party: Party, snapshot: Availability) -> None:
    """After a loss, strike out the good seats that others have taken. A new snapshot would cost more."""
    with _choosing:
        snapshot.derived["contested"] = True
        blocks = best_seats.good_blocks(
            catalog.hall, party, _unpromised(snapshot), count=CHECKED_BLOCKS, tidy=False
        )
    taken = owned_among(catalog, [entry.place_id for block in blocks for entry in block])
    with _choosing:
        _unpromised(snapshot).difference_update(taken)


def _draw(
    catalog: Catalog, party: Party, snapshot: Availability, own: frozenset[int], spread: int
) -> Block | None:
    """Take a block out of this process's copy of the snapshot, so that its next buyer gets another."""
    with _choosing:
        unpromised = _unpromised(snapshot)
        free = unpromised | own if own else unpromised
        blocks = best_seats.good_blocks(
            catalog.hall, party, free, count=spread, tidy=catalog.show.avoid_single_seats
        )
        if not blocks:
            return None
        block = random.choice(blocks)
        unpromised.difference_update(best_seats.place_ids(block))
        return block


def _choose_from(
    catalog: Catalog, party: Party, free: Collection[int], *, spread: int = 1, max_groups: int
) -> Block:
    """The party's seats among `free`, or the reason why there are none."""
    tidy = catalog.show.avoid_single_seats
    if blocks := best_seats.good_blocks(catalog.hall, party, free, count=spread, tidy=tidy):
        return random.choice(blocks)
    if party.wheelchairs:
        raise Unavailable(
            _("There are not that many seats together with wheelchair spaces. Try the seat map.")
        )
    groups = best_seats.fewest_groups(catalog.hall, party, free)
    if (found := sum(map(len, groups))) < party.size:
        raise SoldOut(zone_id=None, remaining=found)
    if len(groups) > max_groups:
        raise NotTogether([len(group) for group in groups])
    return [entry for group in groups for entry in group]
