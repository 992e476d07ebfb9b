"""The waitlist: places that come back are offered, as holds, to the earliest party that they are enough for.

Nothing is set aside. A public claim yields while a waiting party fits what is free, and makes the offers
itself, so the order holds with every background process stopped.
"""

from collections import Counter
from datetime import timedelta

from django.db import connection
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from bookings import history, locks
from bookings.checkout import choices, limits, pricing
from bookings.checkout.choices import Choice, Wanted
from bookings.checkout.opening import Buyer, hold_together
from bookings.errors import Refused
from bookings.inventory import sale, seating
from bookings.inventory.availability import Availability, get_availability, read_free
from bookings.inventory.catalog import Catalog, catalog_by_id, current_catalog
from bookings.inventory.freeing import expire, expire_all_of
from bookings.inventory.seating import Party
from bookings.leases import BATCH
from bookings.models import Booking, Mail, WaitlistEntry
from bookings.tickets.outbox import queue_mail
from venues.models import Show

Status = WaitlistEntry.Status


def takes_entries(catalog: Catalog) -> bool:
    state = sale.sale_state(catalog.show, timezone.now(), costs_money=catalog.costs_money)
    return bool(catalog.show.offer_minutes) and state == sale.Sale.OPEN


def may_join(catalog: Catalog, stock: Availability, *, size: int = 1, zone_id: int | None = None) -> bool:
    """Whether a party cannot have its places now, in that zone or in any, and may wait for them.

    Places in holds and offers are not to be had, nor are accessible seats. Runs no query.
    """
    if not takes_entries(catalog) or (zone_id is not None and zone_id not in public_zones(catalog)):
        return False
    return _offerable(catalog, stock, zone_id) < size


def join_url(catalog: Catalog, stock: Availability, *, size: int = 1, zone_id: int | None = None) -> str:
    """Where a waitlist button leads, or nothing if the party would be refused there.

    With no zone given, a zone that is too full for the party is reason enough.
    """
    wishes = [None, *public_zones(catalog)] if zone_id is None else [None, zone_id]
    for wish in wishes:
        if may_join(catalog, stock, size=size, zone_id=wish):
            query = {"size": size if size > 1 else None, "zone": wish}
            given = {name: value for name, value in query.items() if value}
            return reverse("waitlist", args=[catalog.show.slug], query=given)
    return ""


def public_zones(catalog: Catalog) -> list[int]:
    """A zone that takes a code has no waitlist, because an offer comes with no code."""
    return [zone.id for zone in catalog.all_zones if not zone.default_offer.needs_code]


def join(*, catalog: Catalog, buyer: Buyer, email: str, size: int) -> WaitlistEntry | None:
    """Joining twice keeps the first place. Returns the entry only to the browser that made it."""
    if not takes_entries(catalog):
        raise Refused(_("This show has no waitlist."))
    choices.ticket_types(catalog, {None: size})
    limits.require_room_for(catalog.show, had=0, wanted=size)
    if _offerable(catalog, get_availability(catalog.show.id)) >= size:
        raise Refused(_("There are enough tickets now, so you can book straight away."))
    key = limits.email_key(email)
    entry = WaitlistEntry(
        show=catalog.show, size=size, email=email, email_key=key, buyer=buyer.id, language=buyer.language
    )
    _enter(entry)
    return (
        WaitlistEntry.objects.filter(show=catalog.show, email_key=key, buyer=buyer.id)
        .exclude(status=Status.LEFT)
        .last()
    )


@locks.whole_transaction
def _enter(entry: WaitlistEntry) -> None:
    # Offers are made under the exclusive lock, so none can pass over an entry that is not yet committed.
    locks.lock_show(entry.show_id)
    WaitlistEntry.objects.bulk_create([entry], ignore_conflicts=True)


@locks.whole_transaction
def leave(*, entry: WaitlistEntry) -> None:
    locks.lock_show(entry.show_id)
    WaitlistEntry.objects.filter(id=entry.id, status=Status.WAITING).update(status=Status.LEFT)


def someone_fits(catalog: Catalog) -> bool:
    """Whether the free places are enough for a waiting party. Accessible seats are not offered."""
    if not takes_entries(catalog):
        return False
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT min(size) <= (
                   SELECT count(*) FROM bookings_place p LEFT JOIN venues_seat seat ON seat.id = p.seat_id
                   WHERE p.show_id = %(show)s AND p.zone_id = ANY(%(zones)s) AND p.status = 'free'
                     AND coalesce(seat.access, '') = '')
               FROM bookings_waitlistentry WHERE show_id = %(show)s AND status = 'waiting'""",
            {"show": catalog.show.id, "zones": list(catalog.zones)},
        )
        return bool(cursor.fetchone()[0])


def stock_after_offers(catalog: Catalog) -> Availability:
    """The snapshot for the public, who see returned places only once the waitlist has had its pick."""
    snapshot = get_availability(catalog.show.id)
    if snapshot.smallest_party and snapshot.smallest_party <= snapshot.left_in(catalog.zones):
        if "offers" not in snapshot.derived:
            snapshot.derived["offers"] = _offerable(catalog, snapshot) >= snapshot.smallest_party
        if snapshot.derived["offers"] and takes_entries(catalog):
            offer_places(catalog.show.id)
            return get_availability(catalog.show.id, fresh=True)
    return snapshot


def _offerable(catalog: Catalog, stock: Availability, zone_id: int | None = None) -> int:
    if "offerable" not in stock.derived:
        seats = (catalog.hall.seats.get(place_id) for place_id in stock.free_seats)
        set_apart = Counter(entry.zone_id for entry in seats if entry and entry.seat.access)
        stock.derived["offerable"] = Counter(stock.by_zone) - set_apart
    zone_ids = [each for each in public_zones(catalog) if zone_id in (None, each)]
    return sum(stock.derived["offerable"][each] for each in zone_ids)


def make_offers() -> int:
    waiting = WaitlistEntry.objects.filter(
        status=Status.WAITING, show__status=Show.Status.PUBLISHED, show__ends_at__gt=Now()
    )
    return sum(map(offer_places, waiting.order_by().values_list("show", flat=True).distinct()))


def offer_places(show_id: int) -> int:
    overdue = Booking.objects.filter(show_id=show_id, status=Booking.Status.HELD, expires_at__lte=Now())
    for booking_id in overdue.values_list("id", flat=True)[:BATCH]:
        expire(show_id=show_id, booking_id=booking_id)
    made = 0
    while someone_fits(catalog_by_id(show_id)) and (count := _offer_batch(show_id)):
        made += count
    return made


@locks.whole_transaction
def _offer_batch(show_id: int) -> int:
    show = locks.lock_show(show_id, exclusive=True)
    expire_all_of(show_id)
    return offer_locked(current_catalog(show), show)


def offer_locked(catalog: Catalog, show: locks.LockedShow) -> int:
    """Make up to a batch of offers. The caller has the show's lock exclusively."""
    if not show.has_waitlist or not takes_entries(catalog):
        return 0
    lasts = timedelta(minutes=catalog.show.offer_minutes or 0)
    until = max(
        min(show.now + lasts, show.starts_at), show.now + min(lasts, timedelta(seconds=show.hold_seconds))
    )
    for made in range(BATCH):
        stock = read_free(show.id)
        fitting = WaitlistEntry.objects.filter(
            show_id=show.id, status=Status.WAITING, size__lte=_offerable(catalog, stock)
        )
        if not (entry := fitting.first()):
            return made
        choice = Choice(tuple(_places_for(catalog, stock, entry.size)), "")
        buyer = Buyer("", "", entry.language, channel=Booking.Channel.WAITLIST)
        order = (buyer, choice, pricing.price_lines(catalog, choice.wanted))
        (booking,) = hold_together(
            catalog, show, [order], expires_at=until, email=entry.email, email_key=entry.email_key
        )
        waiting = WaitlistEntry.objects.filter(id=entry.id, status=Status.WAITING)
        history.expect_rows(waiting.update(status=Status.OFFERED, booking=booking), 1)
        queue_mail(Mail.Kind.OFFERED, booking)
    return BATCH


def _places_for(catalog: Catalog, stock: Availability, size: int) -> list[Wanted]:
    """Seats in as few groups as can be; else one standing zone; else some of each."""
    seated = frozenset(zone.id for zone in catalog.zones.values() if not zone.is_standing)
    groups = seating.fewest_groups(catalog.hall, Party(size, seated), stock.free_seats)
    seats = [
        Wanted(entry.zone_id, None, entry.place_id, entry.seat.id) for group in groups for entry in group
    ]
    room = Counter({zone_id: stock.by_zone.get(zone_id, 0) for zone_id in catalog.zones.keys() - seated})
    standing = [Wanted(zone_id) for zone_id, count in room.most_common() for _each in range(min(count, size))]
    return (seats if len(seats) == size else standing + seats)[:size]
