"""Who a hold is for, and the rows that a new one starts with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from bookings.db import rows
from bookings.db.locks import LockedPlace, LockedShow
from bookings.inventory import claims, stock
from bookings.inventory.catalog import Catalog
from bookings.models import ApiKey, Booking, BookingEvent, Code, Line
from bookings.orders import addons, discounts, prices
from bookings.orders.choices import Choice
from venues.models import Show


@dataclass(frozen=True)
class Buyer:
    """Who asks, and from which copy of the form."""

    id: str
    nonce: str
    language: str = "en"
    # A keyed hash of the network address.
    ip_hash: str = ""
    # One that `codes.find_code` has accepted for the show.
    code: Code | None = None
    channel: str = Booking.Channel.WEB
    staff_id: int | None = None
    # The cookie, where `id` is not that.
    browser: str = ""
    # The key that asks through the API, and whether it may pass the waiting room.
    api_key_id: int | None = None
    skips_queue: bool = False
    # The browser shows no sign of an earlier hold in the show. Only a hint, that a batch is worth trying.
    seems_new: bool = False

    def through(self, key: ApiKey) -> "Buyer":
        skips_queue = key.may(ApiKey.Scope.SKIP_QUEUE)
        return replace(self, channel=Booking.Channel.API, api_key_id=key.pk, skips_queue=skips_queue)


NewHold = tuple[Buyer, Choice, list[Line]]


def deadline(show: LockedShow) -> datetime:
    return show.now + timedelta(seconds=show.hold_seconds)


def count_tickets(lines: Sequence[Line]) -> str:
    return f"{len(lines)} ticket{'s' * (len(lines) != 1)}"


def new_booking(show: Show, buyer: Buyer, choice: Choice, total_minor: int, **fields: Any) -> Booking:
    return Booking(
        show=show,
        channel=buyer.channel,
        staff_id=buyer.staff_id,
        api_key_id=buyer.api_key_id,
        buyer=buyer.id,
        ip_hash=buyer.ip_hash,
        language=buyer.language,
        choice=choice.digest,
        nonces=[buyer.nonce],
        currency=show.currency,
        total_minor=total_minor,
        **fields,
    )


def open_bookings(
    catalog: Catalog, show: LockedShow, wanted: Sequence[NewHold], **fields: Any
) -> list[Booking]:
    """Store a held booking for each, and its lines. The caller gives them their places."""
    fields.setdefault("expires_at", deadline(show))
    bookings = [
        (new_booking(catalog.show, buyer, choice, prices.total_minor(lines), **fields), lines)
        for buyer, choice, lines in wanted
    ]
    return store_bookings(bookings)


def open_discounted(
    catalog: Catalog, show: LockedShow, wanted: Sequence[NewHold], *, overdue_too: bool = True, **fields: Any
) -> list[Booking]:
    """As `open_bookings`, with the tiers and the group discount that each has earned."""
    parties = [lines for _buyer, _choice, lines in wanted]
    if not discounts.may_apply(catalog, max(map(len, parties), default=0)):
        return open_bookings(catalog, show, wanted, **fields)
    discounts.give_out_first(parties, catalog, show.now, overdue_too=overdue_too)
    fields.setdefault("expires_at", deadline(show))
    new = []
    for buyer, choice, lines in wanted:
        for line in lines:
            addons.set_price(line, line.tiered_minor - line.group_minor)
        booking = new_booking(catalog.show, buyer, choice, prices.total_minor(lines), **fields)
        booking.has_addons = any(line.discount_minor for line in lines)
        new.append((booking, lines))
    bookings = store_bookings(new)
    for booking, lines in new:
        needs = [(counter_id, need.most) for counter_id, need in discounts.needs_of(lines).items()]
        if needs and not (len(needs) == 1 and stock.take_at_once(booking, *needs[0])):
            addons.reprice(booking, new=discounts.NewLines(catalog, {line.id for line in lines}, overdue_too))
    return bookings


def store_bookings(new: Sequence[tuple[Booking, list[Line]]]) -> list[Booking]:
    bookings = [booking for booking, _lines in new]
    # A single booking goes in the same round trip as the rows that point at it.
    alone = bookings if len(bookings) == 1 else []
    if not alone:
        rows.insert(bookings)
    events = []
    for booking, lines in new:
        detail, by = count_tickets(lines), booking.staff_id or booking.api_key_id
        events.append(BookingEvent(booking=booking, kind=booking.status, detail=detail, staff_id=by))
        for line in lines:
            line.booking = booking
    rows.insert(alone, [line for _booking, lines in new for line in lines], events)
    return bookings


def lock_all(show_id: int, wanted: Sequence[NewHold]) -> list[list[LockedPlace]]:
    """The places of each, for a caller that has the show's lock exclusively and has seen them free."""
    demands = [choice.demand(show_id) for _buyer, choice, _lines in wanted]
    if not all(places := claims.lock_for_each(demands)):
        raise claims.Short(*demands)
    return places


def open_with_places(
    catalog: Catalog,
    show: LockedShow,
    wanted: Sequence[NewHold],
    places: Sequence[Sequence[LockedPlace]],
    **options: Any,
) -> list[Booking]:
    """As `open_discounted`, and give each its locked places."""
    bookings = open_discounted(catalog, show, wanted, **options)
    pairs = zip(bookings, places, strict=True)
    claims.take_for_each({place.id: booking for booking, own in pairs for place in own})
    return bookings
