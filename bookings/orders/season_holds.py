"""Holds the same places in every night of a series: one claim, all or nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from bookings.db import locks, rows, transactions
from bookings.db.locks import LockedPlace, LockedShow, Person
from bookings.errors import Busy, HoldEnded, NotOnSale, Refused, SeatsTaken, Unavailable
from bookings.inventory import claims, sale
from bookings.inventory.catalog import Catalog, current_catalog, get_catalog
from bookings.inventory.claims import Demand, SeatPlace
from bookings.inventory.nights import NightOnSale
from bookings.inventory.releases import end_holds
from bookings.inventory.stock import Lacking
from bookings.models import Booking, Line, SeasonTicket, Subscription
from bookings.orders import admissions, holds, limits, prices, waitlist
from bookings.orders.choices import Choice, Wanted
from bookings.orders.new_bookings import Buyer, deadline, new_booking, store_bookings

# What the bookings of a new choice take over from those that it replaces.
_INHERITED = ("expires_at", "extended", "created_at", "order_id", "name", "email", "email_key")


class NightHasQueue(Refused):
    def __init__(self, night: NightOnSale) -> None:
        message = _(
            "%s is being sold through a queue. Join that queue, and come back here when it is your turn."
        )
        super().__init__(message % night.show)


class NewSubscription(NamedTuple):
    buyer: Buyer
    # With every ticket type named.
    choice: Choice
    # The locked places, of all nights.
    places: Sequence[LockedPlace]
    # For its bookings.
    fields: Mapping[str, Any]
    renewal_id: int | None = None


def hold_season(*, catalog: Catalog, buyer: Buyer, choice: Choice) -> Booking:
    """Like `holds.hold`, for a series' catalog. Returns the booking of the first night."""
    try:
        sale.require_open(catalog, catalog.show, timezone.now())
        for _restart in range(holds.MAX_RESTARTS + len(catalog.nights)):
            try:
                return _claim(catalog, buyer, choice)
            except holds.ShowChanged:
                catalog = get_catalog(catalog.show.slug, fresh=True).seen_like(catalog)
                choice = holds.in_current_zones(catalog, choice)
                sale.require_open(catalog, catalog.show, timezone.now())
            except holds.WaitlistFirst as first:
                waitlist.offer_places(first.show_id)
    except (Unavailable, NotOnSale, admissions.NotAdmitted, NightHasQueue):
        if answer := holds.earlier_answer(catalog, buyer, choice.digest):
            return answer
        raise
    raise Busy


def demands_for(
    show_ids: Sequence[int],
    wanted: Sequence[Wanted],
    places: Mapping[tuple[int, int], SeatPlace],
    *,
    blocked_too: bool,
) -> list[Demand]:
    seat_ids = [item.seat_id for item in wanted if item.seat_id]
    if missing := {seat for seat in seat_ids for show_id in show_ids if (show_id, seat) not in places}:
        raise SeatsTaken(missing)
    standing = Counter(item.zone_id for item in wanted if not item.seat_id)
    return [
        Demand(show_id, frozenset(places[show_id, seat].id for seat in seat_ids), standing, blocked_too)
        for show_id in show_ids
    ]


def as_seats(loss: SeatsTaken, places: Mapping[tuple[int, int], SeatPlace]) -> SeatsTaken:
    """With the ids that a series' hall has."""
    return SeatsTaken(seat_id for (_show, seat_id), place in places.items() if place.id in loss.place_ids)


def _claim(catalog: Catalog, buyer: Buyer, choice: Choice) -> Booking:
    show_ids = [night.show.id for night in catalog.nights]
    places = claims.places_of_seats(show_ids, [item.seat_id for item in choice.wanted if item.seat_id])
    demands = demands_for(show_ids, choice.wanted, places, blocked_too=catalog.is_staff)
    try:
        # Most losers get their answer here, with no lock and no write.
        if not all(place.is_free for place in places.values()):
            claims.clear_the_way(*demands, buyer=buyer.id)
        return claims.keep_trying(lambda wait: _hold(catalog, buyer, choice, demands, wait), buyer=buyer.id)
    except SeatsTaken as loss:
        raise as_seats(loss, places) from None


def lock_nights(catalog: Catalog, *, buyer: str = "", ip_hash: str = "") -> dict[int, LockedShow]:
    """The series and its nights, or ShowChanged if the catalog is no longer true of them."""
    known = [catalog.show, *(night.show for night in catalog.nights)]
    shows = locks.lock_shows([each.id for each in known], buyer=buyer, ip_hash=ip_hash)
    if any(
        (shows[each.id].version, shows[each.id].stock_version) != (each.version, each.stock_version)
        for each in known
    ) or any(night.closes_at <= shows[night.show.id].now for night in catalog.nights):
        raise holds.ShowChanged
    return shows


@transactions.whole_transaction
def _hold(catalog: Catalog, buyer: Buyer, choice: Choice, demands: list[Demand], wait: bool) -> Booking:
    shows = lock_nights(catalog, buyer=buyer.id, ip_hash=buyer.ip_hash)
    series = catalog.as_sold(shows[catalog.show.id])
    if not catalog.is_staff:
        _require_turn(catalog, shows, series, buyer)
    current = _lock_current(catalog, shows, buyer, choice)
    if current and (current[0].confirmed_at or _is_repeat(current, catalog, choice)):
        if not current[0].confirmed_at and buyer.nonce not in current[0].nonces:
            nonces = [*current[0].nonces, buyer.nonce][-holds.MAX_NONCES :]
            Booking.objects.filter(id__in=[each.id for each in current]).update(nonces=nonces)
        return current[0]
    if catalog.renewing and not current:
        raise HoldEnded
    sale.require_open(catalog, series, series.now)
    if not catalog.is_staff:
        _require_within_limits(catalog, shows, buyer, len(choice.wanted), is_new=not current)
    wanted = holds.with_types_kept(catalog, choice, list(current[0].lines.all()) if current else [])
    choice = Choice(tuple(_with_type(catalog, item) for item in wanted), choice.digest)

    owners = {each.show_id: each for each in current}
    found = claims.lock_demands([(each, owners.get(each.show_id)) for each in demands], wait=wait)
    for demand, claim in zip(demands, found, strict=True):
        show = shows[demand.show_id]
        may_pass_someone = show.has_waitlist and not catalog.is_staff and claim.has_new_places
        if may_pass_someone and waitlist.someone_fits(current_catalog(show)):
            raise holds.WaitlistFirst(show.id)

    fields, renewal_id = {"expires_at": deadline(series)}, None
    if current:
        fields = {name: getattr(current[0], name) for name in _INHERITED}
        renewal_id = current[0].subscription.renewal_id if current[0].subscription else None
        end_holds(current, Booking.Status.RELEASED, "Another choice took its place")
        # A pay page that is still open must not buy the earlier choice as well.
        Booking.objects.filter(id__in=[each.id for each in current]).update(revision=F("revision") + 1)
    places = [place for claim in found for place in claim.places]
    return open_subscriptions(catalog, [NewSubscription(buyer, choice, places, fields, renewal_id)])[0][0]


def _with_type(catalog: Catalog, item: Wanted) -> Wanted:
    return item._replace(ticket_type_id=prices.offer_for(catalog, item).ticket_type_id)


def _is_repeat(current: list[Booking], catalog: Catalog, choice: Choice) -> bool:
    is_whole = {each.show_id for each in current} == {night.show.id for night in catalog.nights}
    return is_whole and current[0].choice == choice.digest


def nights_with_queue(catalog: Catalog) -> list[NightOnSale]:
    """Those whose own sale is open, and goes through a waiting room."""
    return [night for night in catalog.nights if night.show.queue_capacity and _is_open(night)]


def _is_open(night: NightOnSale) -> bool:
    return sale.sale_state(night.show, timezone.now(), costs_money=False) == sale.Sale.OPEN


def _require_turn(catalog: Catalog, shows: dict[int, LockedShow], series: LockedShow, buyer: Buyer) -> None:
    for night in catalog.nights:
        if night.show.ordered_allocation and _is_open(night):
            message = _(
                "%s is being sold in order of arrival. For the whole series, please ask at the box office."
            )
            raise Refused(message % night.show)
    if buyer.skips_queue:
        return
    queues = {night.show.id: night for night in nights_with_queue(catalog)}
    for show_id in sorted({*queues, *([series.id] if series.queue_capacity else [])}):
        try:
            # Someone who renews is known to a night's queue by their browser.
            admissions.keep_inside(show_id, [buyer.browser or buyer.id], deadline(series))
        except admissions.NotAdmitted:
            if show_id in queues:
                raise NightHasQueue(queues[show_id]) from None
            raise


def _lock_current(
    catalog: Catalog, shows: dict[int, LockedShow], buyer: Buyer, choice: Choice
) -> list[Booking]:
    """What this request has already bought, or else the buyer's hold of the series."""
    if not any(show.buyer_has_bookings for show in shows.values()):
        return []
    bought = holds.bought_by(buyer) & Q(choice=choice.digest, series=catalog.show.id)
    theirs = Q(show_id__in=list(shows), buyer=buyer.id, channel=buyer.channel)
    bookings = locks.lock_bookings(theirs & (Q(status=Booking.Status.HELD) | bought))
    if confirmed := [each for each in bookings if each.confirmed_at]:
        return confirmed
    now = shows[catalog.show.id].now
    if overdue := [(each.show_id, each.id) for each in bookings if each.is_overdue(now)]:
        raise Lacking(Unavailable(), overdue)
    if other := next((each for each in bookings if each.series_id != catalog.show.id), None):
        message = _(
            "Your basket has tickets for %s, which is part of this series. Pay for them or remove them first."
        )
        raise Refused(message % other.show)
    return bookings


def _require_within_limits(
    catalog: Catalog, shows: dict[int, LockedShow], buyer: Buyer, wanted: int, *, is_new: bool
) -> None:
    person = Person(buyer.id if any(show.buyer_has_bookings for show in shows.values()) else "")
    limits.require_within_series_limit(catalog.series, person, wanted)
    for night in catalog.nights:
        show = shows[night.show.id]
        limits.require_within_limit(show, person, wanted)
        for each in (catalog.show, night.show) if is_new else ():
            limits.require_room_at_ip(each.max_holds_per_address, show.holds_at_ip)


def open_subscriptions(catalog: Catalog, new: Sequence[NewSubscription]) -> list[list[Booking]]:
    """Store each with its season tickets and a booking for each night, and give those their places."""
    subscriptions = [Subscription(series_id=catalog.show.id, renewal_id=each.renewal_id) for each in new]
    alone = subscriptions if len(new) == 1 else []
    if not alone:
        rows.insert(subscriptions)
    tickets = [
        [
            SeasonTicket(subscription=row, zone_id=zone_id, seat_id=seat_id, ticket_type_id=type_id or 0)
            for zone_id, type_id, _place, seat_id in each.choice.wanted
        ]
        for row, each in zip(subscriptions, new, strict=True)
    ]
    rows.insert(alone, [ticket for own in tickets for ticket in own])

    stored: list[tuple[Booking, list[Line]]] = []
    bookings: list[dict[int, Booking]] = []
    for row, own, each in zip(subscriptions, tickets, new, strict=True):
        bookings.append({})
        fields = {"series_id": row.series_id, "subscription_id": row.id, **each.fields}
        for night in catalog.nights:
            lines = [prices.season_line(night, ticket, row.series_id) for ticket in own]
            booking = new_booking(night.show, each.buyer, each.choice, prices.total_minor(lines), **fields)
            bookings[-1][night.show.id] = booking
            stored.append((booking, lines))
    store_bookings(stored)
    claims.take_for_each(
        {
            place.id: by_show[place.show_id]
            for by_show, each in zip(bookings, new, strict=True)
            for place in each.places
        }
    )
    return [list(by_show.values()) for by_show in bookings]
