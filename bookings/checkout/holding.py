"""Holds places for a buyer, and changes a hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from bookings import history, locks
from bookings.checkout import admission, limits, pricing
from bookings.checkout.choices import Choice, Wanted
from bookings.errors import Busy, HoldEnded, Invalid, NotOnSale, Outdated, Unavailable
from bookings.inventory import claiming, sale
from bookings.inventory.availability import looks_short
from bookings.inventory.catalog import Catalog, get_catalog
from bookings.inventory.freeing import close_open_payments, expire
from bookings.locks import LockedShow, Person
from bookings.models import Booking, BookingEvent, Line

# More tabs than anyone opens. The oldest is forgotten first.
MAX_NONCES = 20
MAX_RESTARTS = 4


@dataclass(frozen=True)
class Buyer:
    """Who asks, and from which copy of the form."""

    id: str
    nonce: str
    language: str = "en"
    # A keyed hash of the network address.
    address: str = ""


class _ShowChanged(Exception):
    pass


class _OwnHoldOverdue(Exception):
    def __init__(self, booking_id: int) -> None:
        self.booking_id = booking_id


def hold(*, catalog: Catalog, buyer: Buyer, choice: Choice) -> Booking:
    """Hold the choice in place of the buyer's earlier one. If it is refused, the earlier one stands."""
    try:
        sale.require_open(catalog, catalog.show, timezone.now())
        _turn_losers_away(catalog, buyer, choice)
        return _hold_with_current_catalog(catalog, buyer, choice)
    except (Unavailable, NotOnSale, admission.NotAdmitted):
        # The winner may be this very request, sent twice.
        if answer := earlier_answer(catalog, buyer, choice.digest):
            return answer
        raise


def earlier_answer(catalog: Catalog, buyer: Buyer, digest: str) -> Booking | None:
    """The booking that this request has already made, if that choice still stands."""
    stands = Q(status=Booking.Status.HELD, expires_at__gt=Now()) | _bought_by(buyer)
    answers = Booking.objects.filter(stands, _owned_by(buyer, catalog), choice=digest)
    return answers.order_by("id").first()


def _owned_by(buyer: Buyer, catalog: Catalog) -> Q:
    return Q(show_id=catalog.show.id, buyer=buyer.id, channel=Booking.Channel.WEB)


def _bought_by(buyer: Buyer) -> Q:
    return Q(status=Booking.Status.CONFIRMED, nonces__contains=[buyer.nonce])


def _turn_losers_away(catalog: Catalog, buyer: Buyer, choice: Choice) -> None:
    """A courtesy and not the guard: most losers get their answer with no lock and no write."""
    demand = choice.demand(catalog.show.id)
    if demand.seats or any(looks_short(demand.show_id, *wanted) for wanted in demand.standing.items()):
        claiming.clear_the_way(demand, buyer=buyer.id)


def _hold_with_current_catalog(catalog: Catalog, buyer: Buyer, choice: Choice) -> Booking:
    def attempt(wait: bool) -> Booking:
        return _hold(catalog, buyer, choice, wait)

    for _restart in range(MAX_RESTARTS):
        try:
            return claiming.keep_trying(attempt, buyer=buyer.id)
        except _ShowChanged:
            catalog = get_catalog(catalog.show.slug, fresh=True)
            choice = _in_current_zones(catalog, choice)
        except _OwnHoldOverdue as overdue:
            expire(show_id=catalog.show.id, booking_id=overdue.booking_id)
    raise Busy


def _in_current_zones(catalog: Catalog, choice: Choice) -> Choice:
    """A new plan may have moved a chosen seat to another zone."""
    wanted = []
    for item in choice.wanted:
        entry = catalog.hall.seats.get(item.place_id or 0)
        wanted.append(item._replace(zone_id=entry.zone_id) if entry else item)
    return Choice(tuple(wanted), choice.digest)


@locks.whole_transaction
def _hold(catalog: Catalog, buyer: Buyer, choice: Choice, wait: bool) -> Booking:
    # The buyer's lock makes the copies of a double click take turns.
    address = buyer.address if catalog.show.max_holds_per_address else ""
    show = locks.lock_show(catalog.show.id, buyer=buyer.id, address=address)
    return hold_locked(catalog, show, buyer, choice, wait=wait)


def hold_locked(catalog: Catalog, show: LockedShow, buyer: Buyer, choice: Choice, *, wait: bool) -> Booking:
    """The hold itself, once the show, the buyer and the address are locked."""
    if show.queue_capacity:
        admission.keep_inside(show.id, [buyer.id], deadline(show))
    current = _lock_current(catalog, buyer, choice) if show.buyer_has_bookings else None
    if current and current.status == Booking.Status.CONFIRMED:
        return current
    if current and current.expires_at <= show.now:
        raise _OwnHoldOverdue(current.id)
    if current and current.choice == choice.digest:
        if buyer.nonce not in current.nonces:
            history.change(current, nonces=[*current.nonces, buyer.nonce][-MAX_NONCES:])
        return current

    if not is_current(catalog, show):
        raise _ShowChanged
    sale.require_open(catalog, show, show.now)
    limits.require_within_limit(show, Person(buyer.id), len(choice.wanted))
    if not current:
        limits.require_room_at_address(catalog.show.max_holds_per_address, show.holds_at_address)
    # Priced before the places are locked, to keep them locked as briefly as possible.
    old_lines = list(current.lines.all()) if current else []
    lines = pricing.price_lines(catalog, choice.wanted, existing=old_lines)
    claim = claiming.lock_demand(choice.demand(show.id), owner=current, wait=wait)
    if current:
        _replace_lines(current, old_lines, lines, choice=choice.digest, nonces=[buyer.nonce])
    booking = current or open_bookings(catalog, show, [(buyer, choice, lines)])[0]
    claiming.take(claim, booking)
    return booking


def is_current(catalog: Catalog, show: LockedShow) -> bool:
    return (show.version, show.stock_version) == (catalog.show.version, catalog.show.stock_version)


def deadline(show: LockedShow) -> datetime:
    return show.now + timedelta(seconds=show.hold_seconds)


def _lock_current(catalog: Catalog, buyer: Buyer, choice: Choice) -> Booking | None:
    """What this request has already bought, or else the buyer's hold."""
    either = Q(status=Booking.Status.HELD) | (_bought_by(buyer) & Q(choice=choice.digest))
    bookings = locks.lock_bookings(_owned_by(buyer, catalog) & either)
    return min(bookings, key=lambda booking: booking.status == Booking.Status.HELD, default=None)


def open_bookings(
    catalog: Catalog, show: LockedShow, orders: Sequence[tuple[Buyer, Choice, list[Line]]]
) -> list[Booking]:
    """Store a held booking for each order, in three statements. The caller gives them their places."""
    bookings = [
        Booking(
            show=catalog.show,
            buyer=buyer.id,
            address=buyer.address,
            language=buyer.language,
            choice=choice.digest,
            nonces=[buyer.nonce],
            currency=catalog.show.currency,
            total_minor=pricing.total_minor(lines),
            expires_at=deadline(show),
        )
        for buyer, choice, lines in orders
    ]
    Booking.objects.bulk_create(bookings)
    events = []
    for booking, (_buyer, _choice, lines) in zip(bookings, orders, strict=True):
        events.append(BookingEvent(booking=booking, kind=Booking.Status.HELD, detail=_count(lines)))
        for line in lines:
            line.booking = booking
    Line.objects.bulk_create(line for _buyer, _choice, lines in orders for line in lines)
    BookingEvent.objects.bulk_create(events)
    return bookings


def _replace_lines(booking: Booking, old: list[Line], new: list[Line], **values: object) -> None:
    dropped = [line.id for line in old if line not in new]
    added = [line for line in new if line.pk is None]
    if not dropped and not added:
        history.change(booking, **values)
        return
    Line.objects.filter(id__in=dropped).delete()
    for line in added:
        line.booking = booking
    Line.objects.bulk_create(added)
    history.change(booking, revision=booking.revision + 1, total_minor=pricing.total_minor(new), **values)
    history.record(booking.id, "changed", _count(new))
    close_open_payments(booking)


def _count(lines: list[Line]) -> str:
    return f"{len(lines)} ticket{'s' * (len(lines) != 1)}"


def lock_live_hold(booking: Booking, person: Person | None = None) -> tuple[LockedShow, Booking]:
    """Lock a booking that must still be held, for a show that still takes place."""
    show, booking = locks.lock_booking(booking, person)
    if booking.status != Booking.Status.HELD or booking.expires_at <= show.now:
        raise HoldEnded
    if show.status == "cancelled":
        raise NotOnSale(sale.explain(sale.Sale.CANCELLED, booking.show))
    return show, booking


def change_ticket_types(*, booking: Booking, revision: int, types: Mapping[int, int]) -> None:
    """`types` gives a ticket type per line id. The places and the deadline stay as they are."""
    _retype(get_catalog(booking.show.slug, fresh=True), booking, revision, types)


@locks.whole_transaction
def _retype(catalog: Catalog, booking: Booking, revision: int, types: Mapping[int, int]) -> None:
    _show, booking = lock_live_hold(booking)
    old = list(booking.lines.all())
    if revision != booking.revision:
        # The second half of a double click finds its work done.
        if sorted(types.values()) == sorted(line.ticket_type_id for line in old):
            return
        raise Outdated(_("Your tickets were changed in another window. Please check them again."))
    if not types.keys() <= {line.id for line in old}:
        raise Invalid(_("One of those tickets is not in this booking."))
    new = list(old)
    for index, line in enumerate(old):
        if (ticket_type_id := types.get(line.id, line.ticket_type_id)) != line.ticket_type_id:
            new[index] = pricing.price_line(
                catalog, Wanted(line.zone_id, ticket_type_id, seat_id=line.seat_id)
            )
    if new != old:
        # Named seats are asked for without types, so their request still stands. A quantity does not.
        _replace_lines(booking, old, new, choice=booking.choice if old[0].seat_id else "")
