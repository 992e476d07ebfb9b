"""Holds places for a buyer, in place of what they held before."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks, rows, transactions
from bookings.db.batches import Batcher
from bookings.db.locks import LockedShow
from bookings.errors import Busy, HoldEnded, NotOnSale, Refused, Unavailable
from bookings.inventory import claims, sale
from bookings.inventory.availability import looks_short
from bookings.inventory.catalog import Catalog, get_catalog
from bookings.inventory.releases import close_open_payments, expire
from bookings.models import Booking, Code, Line
from bookings.models.bookings import LIVE_HOLD
from bookings.orders import addons, admissions, discounts, limits, prices, waitlist
from bookings.orders.choices import Choice, Wanted, find_zone, own_bookings
from bookings.orders.hold_batches import Ask, hold_each, may_join
from bookings.orders.new_bookings import Buyer, count_tickets, deadline, open_bookings, open_discounted

# More tabs than anyone opens. The oldest is forgotten first.
MAX_NONCES = 20
MAX_RESTARTS = 8


class WaitlistFirst(Exception):
    def __init__(self, show_id: int) -> None:
        self.show_id = show_id


class ShowChanged(Exception):
    pass


class _OwnHoldOverdue(Exception):
    def __init__(self, booking_id: int) -> None:
        self.booking_id = booking_id


def hold(*, catalog: Catalog, buyer: Buyer, choice: Choice) -> Booking:
    """Hold the choice in place of the buyer's earlier one. If it is refused, the earlier one stands."""
    try:
        sale.require_open(catalog, catalog.show, timezone.now())
        ask = Ask(catalog, buyer, choice)
        return (may_join(ask) and _waiting.ask(catalog.show.id, ask)) or _hold_alone(ask)
    except (Unavailable, NotOnSale, admissions.NotAdmitted):
        # The winner may be this very request, sent twice.
        if answer := earlier_answer(catalog, buyer, choice.digest):
            return answer
        raise


def _hold_alone(ask: Ask) -> Booking:
    _turn_losers_away(*ask)
    return _hold_with_current_catalog(*ask)


# For one buyer, a batch would only cost a statement more.
_waiting = Batcher[Ask, Booking](lambda asks: hold_each(asks) if len(asks) > 1 else [_hold_alone(asks[0])])


def earlier_answer(catalog: Catalog, buyer: Buyer, digest: str) -> Booking | None:
    """The booking that this request has already made, if that choice still stands."""
    answers = rows.select(
        Booking,
        f"""{own_bookings(catalog.show)} AND buyer = %s AND channel = %s AND choice = %s
           AND ({LIVE_HOLD} OR status = 'confirmed' AND %s = ANY(nonces))""",
        *(buyer.id, buyer.channel, digest, buyer.nonce),
    )
    return next(iter(answers), None)


def _owned_by(buyer: Buyer, catalog: Catalog) -> Q:
    return Q(show_id=catalog.show.id, buyer=buyer.id, channel=buyer.channel)


def bought_by(buyer: Buyer) -> Q:
    return Q(status=Booking.Status.CONFIRMED, nonces__contains=[buyer.nonce])


def _turn_losers_away(catalog: Catalog, buyer: Buyer, choice: Choice) -> None:
    """A courtesy and not the guard: most losers get their answer with no lock and no write."""
    demand = _demand(catalog, choice)
    if demand.seats or any(looks_short(demand.show_id, *wanted) for wanted in demand.standing.items()):
        claims.clear_the_way(demand, buyer=buyer.id)


def _hold_with_current_catalog(catalog: Catalog, buyer: Buyer, choice: Choice) -> Booking:
    def attempt(wait: bool) -> Booking:
        return _hold(catalog, buyer, choice, wait)

    for _restart in range(MAX_RESTARTS):
        try:
            return claims.keep_trying(attempt, buyer=buyer.id)
        except ShowChanged:
            catalog = get_catalog(catalog.show.slug, fresh=True).seen_like(catalog)
            choice = in_current_zones(catalog, choice)
        except WaitlistFirst:
            waitlist.offer_places(catalog.show.id)
        except _OwnHoldOverdue as overdue:
            expire(show_id=catalog.show.id, booking_id=overdue.booking_id)
    raise Busy


def in_current_zones(catalog: Catalog, choice: Choice) -> Choice:
    """A new plan may have moved a chosen seat to another zone."""
    wanted = []
    for item in choice.wanted:
        entry = catalog.hall.seats.get(item.place_id or 0)
        wanted.append(item._replace(zone_id=entry.zone_id) if entry else item)
    return replace(choice, wanted=tuple(wanted))


@transactions.whole_transaction
def _hold(catalog: Catalog, buyer: Buyer, choice: Choice, wait: bool) -> Booking:
    # The buyer's lock makes the copies of a double click take turns.
    ip_hash = buyer.ip_hash if catalog.show.max_holds_per_address else ""
    show = locks.lock_show(catalog.show.id, buyer=buyer.id, ip_hash=ip_hash)
    return hold_locked(catalog, show, buyer, choice, wait=wait)


def hold_locked(catalog: Catalog, show: LockedShow, buyer: Buyer, choice: Choice, *, wait: bool) -> Booking:
    """The hold itself, once the show, the buyer and the address are locked."""
    is_public = not catalog.is_staff
    is_presale = sale.is_presale(catalog, show, show.now)
    if show.queue_capacity and is_public and not (is_presale or buyer.skips_queue):
        admissions.keep_inside(show.id, [buyer.id], deadline(show))
    package = catalog.package if is_presale else None
    if package and package.queue_capacity:
        admissions.keep_inside(package.id, [buyer.id], deadline(show))
    current = _lock_current(catalog, buyer, choice) if show.buyer_has_bookings else None
    if current and current.status == Booking.Status.CONFIRMED:
        return current
    if current and current.is_overdue(show.now):
        raise _OwnHoldOverdue(current.id)
    if current and current.subscription_id:
        raise Refused(
            _("Your basket has a season ticket or pass for this show. Pay for it or remove it first.")
        )
    new_code = buyer.code if current and not current.code_id else None
    if current and current.choice == choice.digest and not new_code:
        if buyer.nonce not in current.nonces:
            history.change(current, nonces=[*current.nonces, buyer.nonce][-MAX_NONCES:])
        return current

    if not catalog.is_current(show):
        raise ShowChanged
    limits.require_may_hold(catalog, show, buyer.id, len(choice.wanted), is_new=not current)
    # Priced before the places are locked, to keep them locked as briefly as possible.
    old_lines = list(current.lines.all()) if current else []
    lines = prices.price_lines(catalog, with_types_kept(catalog, choice, old_lines), existing=old_lines)
    claim = claims.lock_demand(_demand(catalog, choice), owner=current, wait=wait)
    may_pass_someone = show.has_waitlist and is_public and claim.has_new_places
    if may_pass_someone and waitlist.someone_fits(catalog.without_code):
        raise WaitlistFirst(show.id)

    if booking := current:
        replace_lines(
            catalog, booking, old_lines, lines, new_code=new_code, choice=choice.digest, nonces=[buyer.nonce]
        )
    else:
        early: dict[str, Any] = {"series_id": package.id} if package else {"is_presale": is_presale}
        if buyer.code:
            (booking,) = open_bookings(catalog, show, [(buyer, choice, lines)], code=buyer.code, **early)
            addons.reprice(booking, new=discounts.NewLines(catalog, {line.id for line in lines}))
        else:
            (booking,) = open_discounted(catalog, show, [(buyer, choice, lines)], **early)
    claims.take(claim, booking)
    return booking


def with_types_kept(catalog: Catalog, choice: Choice, old_lines: list[Line]) -> Sequence[Wanted]:
    """Seats are named without ticket types, so a new seat takes over the type of one that is given up."""
    had = [(line.seat_id, line.ticket_type_id) for line in old_lines] or choice.had
    if not had or not choice.names_seats:
        return choice.wanted
    type_of, new_seats = dict(had), {item.seat_id for item in choice.wanted}
    spare = [type_id for seat_id, type_id in had if seat_id not in new_seats]
    wanted = []
    for item in choice.wanted:
        offers = find_zone(catalog, item.zone_id).offers
        candidates = [type_of[item.seat_id]] if item.seat_id in type_of else spare
        if type_id := next((each for each in candidates if each in offers), None):
            candidates.remove(type_id)
        wanted.append(item._replace(ticket_type_id=type_id))
    return wanted


def _demand(catalog: Catalog, choice: Choice) -> claims.Demand:
    return choice.demand(catalog.show.id, blocked_too=catalog.is_staff)


def _lock_current(catalog: Catalog, buyer: Buyer, choice: Choice) -> Booking | None:
    """What this request has already bought, or else the buyer's hold."""
    either = Q(status=Booking.Status.HELD) | (bought_by(buyer) & Q(choice=choice.digest))
    bookings = locks.lock_bookings(_owned_by(buyer, catalog) & either)
    return min(bookings, key=lambda booking: booking.status == Booking.Status.HELD, default=None)


def replace_lines(
    catalog: Catalog,
    booking: Booking,
    old: list[Line],
    new: list[Line],
    *,
    new_code: Code | None = None,
    **values: object,
) -> None:
    dropped = [line.id for line in old if line not in new]
    added = [line for line in new if line.pk is None]
    if new_code:
        history.change(booking, code=new_code, has_addons=True)
    elif not dropped and not added:
        history.change(booking, **values)
        return
    Line.objects.filter(id__in=dropped).delete()
    for line in added:
        line.booking = booking
    Line.objects.bulk_create(added)
    if booking.has_addons or discounts.may_apply(catalog, len(new)):
        is_other = bool(added or dropped)
        fresh = discounts.NewLines(catalog, {line.id for line in added}) if is_other else None
        addons.reprice(booking, new=fresh)
    else:
        values["total_minor"] = prices.total_minor(new)
    history.change(booking, revision=booking.revision + 1, **values)
    history.record(booking.id, "changed", count_tickets(new))
    close_open_payments(booking)


def lock_live_hold(booking: Booking) -> tuple[LockedShow, Booking]:
    show, booking = locks.lock_booking(booking)
    require_live(show, booking)
    return show, booking


def require_live(show: LockedShow, booking: Booking) -> None:
    """The locked booking is still held, for a show that still takes place."""
    if not booking.is_live(show.now):
        raise HoldEnded
    if show.status == "cancelled":
        raise NotOnSale(sale.explain(sale.Sale.CANCELLED, booking.show))
