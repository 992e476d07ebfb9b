"""A sale's locks are taken here, or by the update of a row, and in this order:

1. the venue, to change its plan
2. all shows and series, by id: shared, or exclusive to change one or to serve it in order
3. the buyer, e-mail, IP address and card; like the shows', these are advisory locks
4. the show's queue, then admissions
5. orders, by id
6. bookings by id, then items by id
7. places, by id, those of all shows in one statement
8. counter buckets by id, then gift cards by id
9. payments and refunds, by the update that changes them
10. the show's door, to count who is inside an oversold zone
11. customers, by id
12. the run of invoice numbers

Nothing is left on the connection after COMMIT, so a transaction pooler may sit in between.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import connection, models
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from bookings.db import rows, show_state
from bookings.db.show_state import LockedShow as LockedShow
from bookings.db.transactions import StartAgain, WaitFirst, require_transaction, timeouts
from bookings.models import (
    Booking,
    Bucket,
    Customer,
    GiftCard,
    Item,
    Order,
    Payment,
    PaymentPart,
    Place,
    Queue,
)
from bookings.models.money import naming
from bookings.models.places import SELLING_ORDER
from venues.models import Venue

SHOW, BUYER, EMAIL, IP_HASH, CARD, WRITER, INTAKE, FORM, DOOR, INVOICE_NUMBER = range(1, 11)


class Person(NamedTuple):
    """The ways to tell that two bookings are one person's. Any may be empty."""

    buyer: str = ""
    email_key: str = ""
    card: str = ""


_TRY_EACH = f"""ARRAY(
    SELECT pg_try_advisory_xact_lock({BUYER}, hashtext(buyer))
           AND (ip_hash = '' OR pg_try_advisory_xact_lock({IP_HASH}, hashtext(ip_hash)))
    FROM unnest(%s::text[], %s::text[]) WITH ORDINALITY AS person (buyer, ip_hash, n) ORDER BY n)"""


def lock_show(show_id: int, *, exclusive: bool = False, buyer: str = "", ip_hash: str = "") -> LockedShow:
    return lock_shows([show_id], exclusive=exclusive, buyer=buyer, ip_hash=ip_hash)[show_id]


def lock_shows(
    show_ids: Collection[int],
    *,
    exclusive: bool = False,
    buyer: str = "",
    ip_hash: str = "",
    look_for_receivers: bool = False,
) -> dict[int, LockedShow]:
    """The first step of every transaction that changes places. One round trip."""
    steps = []
    if buyer:
        steps.append(f"pg_advisory_xact_lock({BUYER}, hashtext(%(buyer)s))")
    if ip_hash:
        steps.append(f"pg_advisory_xact_lock({IP_HASH}, hashtext(%(ip_hash)s))")
    reading = show_state.reading(
        show_ids, buyer=bool(buyer), ip_hash=bool(ip_hash), receivers=look_for_receivers
    )
    _locks, shows = rows.run(
        _locking_shows(show_ids, steps, exclusive=exclusive) + reading, {"buyer": buyer, "ip_hash": ip_hash}
    )
    return {show[0]: LockedShow(*show) for show in shows}


def lock_show_for_batch(show_id: int, people: Sequence[tuple[str, str]]) -> tuple[LockedShow, list[bool]]:
    """The show, and each buyer with their IP hash, if any. It waits for no person, and says whom it got."""
    buyers, ip_hashes = map(list, zip(*people, strict=True))
    statements = _locking_shows([show_id], [_TRY_EACH]) + show_state.reading([show_id])
    (first,), (show,) = rows.run(statements, [buyers, ip_hashes])
    return LockedShow(*show), first[-1]


def _locking_shows(show_ids: Collection[int], then: Sequence[str], *, exclusive: bool = False) -> str:
    """A statement of its own, as what is read next needs a snapshot taken after the locks were granted."""
    require_transaction()
    steps = [
        f"pg_advisory_xact_lock{'' if exclusive else '_shared'}({SHOW}, {n:d})" for n in sorted(show_ids)
    ]
    return f"SELECT {', '.join([timeouts(), *steps, *then])};"


def lock_venue(venue_id: int) -> Venue:
    """Taken before the locks of the venue's shows, by whatever changes its plan or publishes on it."""
    require_transaction()
    rows.run(f"SELECT {timeouts()}")
    return Venue.objects.select_for_update(no_key=True, of=("self",)).get(id=venue_id)


def lock_venues(condition: Q) -> None:
    for venue_id in Venue.objects.filter(condition).order_by("id").values_list("id", flat=True):
        lock_venue(venue_id)


def _sql_of(locking: QuerySet[Any, Any]) -> tuple[str, tuple[Any, ...]]:
    """Compiling a busy lock costs more than running it, so its callers keep the result."""
    return locking.query.sql_with_params()


def _among(column: str) -> RawSQL:
    """A condition for `_sql_of` whose one parameter, a list of ids, is given at each run."""
    return RawSQL(f"{column} = ANY(%s)", [[]], models.BooleanField())


_BOOKINGS_BY_ID = Booking.objects.select_for_update(no_key=True, of=("self",)).order_by("id")


def lock_bookings(condition: Q) -> list[Booking]:
    require_transaction()
    return list(_BOOKINGS_BY_ID.filter(condition))


@cache
def _by_id(model: type[Order | Booking | Item]) -> str:
    return _sql_of(model.objects.select_for_update(no_key=True).filter(_among("id")).order_by("id"))[0]


def lock_orders(ids: Collection[int | None]) -> None:
    if known := [order_id for order_id in ids if order_id]:
        require_transaction()
        rows.run(_by_id(Order), [known])


def lock_order(order_id: int) -> None:
    """The only lock that is needed to move an order's money without touching its places."""
    rows.run(f"SELECT {timeouts()}")
    lock_orders([order_id])


class Locked(NamedTuple):
    shows: dict[int, LockedShow]
    # Those that were named, in the same order and as they now stand; and those that `also` found.
    bookings: list[Booking]
    others: list[Booking]
    items: list[Item]
    now: datetime


def lock_together(
    bookings: Sequence[Booking],
    items: Sequence[Item] = (),
    *,
    person: Person | None = None,
    show_ids: Collection[int] = (),
    order_ids: Collection[int] = (),
    also: Q | None = None,
) -> Locked:
    """Lock bookings and items with their shows and orders, and `person` if a limit counts their tickets.

    Which locks those are is read from the rows as they were. If that has changed by the time they are
    locked, they are brought up to date and the transaction starts again.
    """
    deciding = ("order_id", "code_id", "email_key", "in_package") if person else ("order_id",)
    seen: dict[Booking | Item, dict[str, Any]] = {each: {"order_id": each.order_id} for each in items}
    seen |= {each: {name: getattr(each, name) for name in deciding} for each in bookings}
    # An exchange that is not paid yet will void tickets of the booking that it replaces.
    replaced = [each.replaces for each in bookings if not each.confirmed_at and each.replaces]
    shows = lock_shows(
        {*show_ids, *(each.show_id for each in [*bookings, *replaced])}, look_for_receivers=True
    )
    if person and any(
        each.code_id or each.series_id or each.in_package or shows[each.show_id].max_per_person is not None
        for each in bookings
    ):
        _lock_person(person)
    lock_orders({*order_ids, *(values["order_id"] for values in seen.values())})
    ids = {each.id for each in [*bookings, *replaced]}
    locked = lock_bookings(Q(id__in=ids) | also) if also else rows.read(Booking, _by_id(Booking), [list(ids)])
    found = {each: each for each in locked}
    found_items = {each: each for each in lock_items([each.id for each in items])}
    current: dict[Any, Any] = {**found, **found_items}
    changed = {each: {name: getattr(current[each], name) for name in seen[each]} for each in seen}
    if changed != seen:
        for stale, values in changed.items():
            for name, value in values.items():
                setattr(stale, name, value)
        raise StartAgain
    now = next(iter(shows.values())).now if shows else rows.run("SELECT clock_timestamp()")[0][0][0]
    others = [each for each in locked if each.id not in ids]
    return Locked(
        shows, [found[each] for each in bookings], others, [found_items[each] for each in items], now
    )


def lock_items(ids: Collection[int]) -> list[Item]:
    require_transaction()
    return rows.read(Item, _by_id(Item), [list(ids)]) if ids else []


def lock_booking(booking: Booking) -> tuple[LockedShow, Booking]:
    locked = lock_together([booking])
    return locked.shows[booking.show_id], locked.bookings[0]


def _lock_person(person: Person) -> None:
    if keys := {kind: key for kind, key in zip((BUYER, EMAIL, CARD), person, strict=True) if key}:
        steps = ", ".join(f"pg_advisory_xact_lock({kind}, hashtext(%s))" for kind in keys)
        rows.run(f"SELECT {steps}", list(keys.values()))


def lock_buckets(condition: Q) -> list[Bucket]:
    require_transaction()
    return list(Bucket.objects.select_for_update(no_key=True, of=("self",)).filter(condition).order_by("id"))


def lock_any_bucket(counter_id: int, at_least: int) -> int | None:
    """The id of the fullest that has so many, and that no one else has locked."""
    require_transaction()
    (found,) = rows.run(*_any_bucket(counter_id, at_least))
    return found[0][0] if found else None


@lru_cache(maxsize=256)
def _any_bucket(counter_id: int, at_least: int) -> tuple[str, tuple[Any, ...]]:
    unlocked = Bucket.objects.select_for_update(no_key=True, skip_locked=True).order_by("-remaining")
    return _sql_of(unlocked.filter(counter=counter_id, remaining__gte=at_least).values("id")[:1])


def lock_gift_cards(ids: Collection[int]) -> list[GiftCard]:
    require_transaction()
    return list(
        GiftCard.objects.select_for_update(no_key=True, of=("self",)).filter(id__in=ids).order_by("id")
    )


def lock_out_of_turn(*wanted: QuerySet[Any]) -> None:
    """Rows that come before locks already taken, such as the seller's of a place. Give them in order.

    They are never waited for, which rules out deadlock. If someone has one, the transaction starts again.
    """
    require_transaction()
    for each in wanted:
        ids = list(each.values_list("id", flat=True))
        found = each.model.objects.filter(id__in=ids).order_by("id").values("id")
        if ids and len(found.select_for_update(no_key=True, skip_locked=True)) < len(ids):
            raise WaitFirst(partial(list, found.select_for_update(no_key=True)))


def lock_open_payments(things: Collection[Booking | Item]) -> None:
    """Before several bookings or items close their pay pages, which other shows may share."""
    require_transaction()
    theirs = PaymentPart.objects.filter(naming(things)).values("payment")
    still_open = Payment.objects.filter(id__in=theirs, status=Payment.Status.OPEN)
    list(still_open.select_for_update(no_key=True, of=("self",)).order_by("id").values("id"))


def lock_form(nonce: str) -> None:
    """Makes the copies of one staff form take turns. Only they share it, so it may come at any point."""
    require_transaction()
    rows.run(f"SELECT {timeouts()}, pg_advisory_xact_lock({FORM}, hashtext(%s))", [nonce])


def lock_staff(user_id: int) -> None:
    """Makes one person's second-factor codes and changes take turns. No other lock is taken with it."""
    require_transaction()
    list(User.objects.select_for_update(no_key=True).filter(id=user_id).values("id"))


def lock_door(show_id: int) -> None:
    require_transaction()
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_xact_lock({DOOR}, %s)", [show_id])


def lock_customers(ids: Collection[int]) -> list[Customer]:
    require_transaction()
    return list(Customer.objects.select_for_update(no_key=True).filter(id__in=ids).order_by("id"))


def lock_invoice_numbers() -> None:
    """Everyone who writes an invoice shares it, so no hold or payment of a buyer ever takes it."""
    require_transaction()
    rows.run(f"SELECT pg_advisory_xact_lock({INVOICE_NUMBER}, 0)")


def lock_queue(show_id: int, *, wait: bool) -> Queue | None:
    """Without `wait`, None if someone else has it."""
    require_transaction()
    return next(iter(rows.read(Queue, _queue_of_show(wait), [show_id])), None)


@cache
def _queue_of_show(wait: bool) -> str:
    return _sql_of(Queue.objects.select_for_update(no_key=True, skip_locked=not wait).filter(pk=0))[0]


def become_writer(show_id: int) -> bool:
    """True for one transaction at a time per show. Never waits, so it may come before the show's lock."""
    require_transaction()
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_try_advisory_xact_lock({WRITER}, %s)", [show_id])
        return cursor.fetchone()[0]


def intake_statement(*, exclusive: bool) -> str:
    """Shared to store a request, exclusive to see that none is half stored. Held for one round trip."""
    return f"SELECT pg_advisory_xact_lock{'' if exclusive else '_shared'}({INTAKE}, %(show)s)"


class LockedPlace(NamedTuple):
    id: int
    zone_id: int
    seat_id: int | None
    booking_id: int | None
    show_id: int
    resale_id: int | None


_PLACES = Place.objects.values_list(*LockedPlace._fields)
_PLACES_BY_ID = _PLACES.select_for_update(no_key=True, of=("self",)).order_by("id")
# Locks that are never waited for may come in any order, so they come in that of the free places' index.
_UNLOCKED_PLACES = _PLACES.select_for_update(no_key=True, of=("self",), skip_locked=True).order_by(
    *SELLING_ORDER
)


def lock_places(condition: Q, *, first_unlocked: int | None = None) -> list[LockedPlace]:
    """Lock the places in id order; or, with `first_unlocked`, that many that no one else has locked."""
    require_transaction()
    if first_unlocked:
        return [LockedPlace(*row) for row in rows.run(*_first_unlocked(condition, first_unlocked))[0]]
    return [LockedPlace(*row) for row in _PLACES_BY_ID.filter(condition)]


def lock_places_of(booking_ids: Collection[int], *, alongside: Collection[int] = ()) -> list[LockedPlace]:
    """Those that the bookings have, and any others by id."""
    if alongside:
        return lock_places(Q(booking_id__in=booking_ids) | Q(id__in=alongside))
    return lock_places_among(booking_ids, Q(), column="booking_id")


def lock_places_among(
    ids: Collection[int], condition: Q, *, column: str = "id", wait: bool = True
) -> list[LockedPlace]:
    """Like `lock_places`, for a condition that a whole crowd shares but for the ids."""
    require_transaction()
    statement, values = _places_among(column, condition, wait)
    return [LockedPlace(*row) for row in rows.run(statement, [*values[:-1], list(ids)])[0]]


@lru_cache(maxsize=256)
def _places_among(column: str, condition: Q, wait: bool) -> tuple[str, tuple[Any, ...]]:
    places = _PLACES_BY_ID if wait else _UNLOCKED_PLACES.order_by("id")
    return _sql_of(places.filter(condition).filter(_among(column)))


@lru_cache(maxsize=256)
def _first_unlocked(condition: Q, count: int) -> tuple[str, tuple[Any, ...]]:
    """A crowd asks the same."""
    return _sql_of(_UNLOCKED_PLACES.filter(condition)[:count])
