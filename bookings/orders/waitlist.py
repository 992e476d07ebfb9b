"""The waitlist: places that come back are offered, as holds, to the earliest party that they are enough for.

Nothing is set aside. A public claim yields while a waiting party fits what is free, and makes the offers
itself, so the order holds with every background process stopped.
"""

from collections import Counter
from copy import copy
from datetime import timedelta

from django.db import connection
from django.db.models import F, Q
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks, rows, transactions
from bookings.db.leases import BATCH
from bookings.db.locks import Person
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import best_seats, sale
from bookings.inventory.availability import Availability, get_availability, read_free
from bookings.inventory.best_seats import Party
from bookings.inventory.catalog import Catalog, catalog_by_id, current_catalog
from bookings.inventory.releases import expire, expire_all_of
from bookings.models import Booking, Line, Mail, Ticket, WaitlistEntry
from bookings.models.bookings import live_hold, overdue_hold
from bookings.orders import choices, limits, prices
from bookings.orders.choices import Choice, Wanted
from bookings.orders.new_bookings import Buyer, lock_all, open_with_places
from bookings.outbox import ONE_MAIL_PER, queue_for_party, queue_mail
from venues.models import Show

Status = WaitlistEntry.Status
# For each zone that is waited for, and for "any zone".
_SMALLEST_PARTIES = """SELECT zone_id, min(size) AS size FROM bookings_waitlistentry
    WHERE show_id = %(show)s AND status = 'waiting' GROUP BY zone_id"""


def takes_entries(catalog: Catalog) -> bool:
    state = sale.sale_state(catalog.show, timezone.now(), costs_money=catalog.costs_money)
    return has_waitlist(catalog.show, state)


def has_waitlist(show: Show, state: sale.Sale) -> bool:
    return bool(show.offer_minutes) and state == sale.Sale.OPEN


def may_yet_offer(catalog: Catalog) -> bool:
    """Whether waiting can still lead to an offer, also while staff have put the sale off."""
    state = sale.sale_state(catalog.show, timezone.now(), costs_money=catalog.costs_money)
    return bool(catalog.show.offer_minutes) and state not in (sale.Sale.CLOSED, sale.Sale.CANCELLED)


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


def join(
    *, catalog: Catalog, buyer: Buyer, email: str, size: int, zone_id: int | None = None
) -> WaitlistEntry | None:
    """Joining again keeps the first place, with the new size and zone. The address is mailed its link.

    Returns the entry only to the browser that made it.
    """
    wish = WaitlistEntry(
        show=catalog.show,
        size=size,
        zone_id=zone_id,
        email=email,
        email_key=limits.email_key(email),
        buyer=buyer.id,
        language=buyer.language,
    )
    _require_reason_to_wait(catalog, wish)
    entry = _enter(wish)
    return entry if entry.buyer == buyer.id else None


def change(*, entry: WaitlistEntry, size: int, zone_id: int | None) -> None:
    """From the party's own page."""
    wish = copy(entry)
    wish.size, wish.zone_id = size, zone_id
    _require_reason_to_wait(catalog_by_id(entry.show_id), wish)
    _enter(wish)


def _require_reason_to_wait(catalog: Catalog, wish: WaitlistEntry) -> None:
    _require_waitlist(catalog)
    choices.ticket_types(catalog, {None: wish.size})
    if wish.zone_id is not None and wish.zone_id not in public_zones(catalog):
        raise Invalid(_("That zone is not on sale for this show."))
    _require_within_limit(catalog.show, Person(wish.buyer, wish.email_key), wish.size)
    if not may_join(catalog, stock_after_offers(catalog), size=wish.size, zone_id=wish.zone_id):
        raise Refused(_("There are enough tickets now, so you can book straight away."))


def _require_waitlist(catalog: Catalog) -> None:
    if not takes_entries(catalog):
        raise Refused(_("This show has no waitlist."))


def _require_within_limit(show: Show, person: Person, size: int) -> None:
    """An offer that is out counts, because the next one could not be paid for as well."""
    if show.max_per_person is None:
        return
    theirs = limits.bookings_of(person).filter(show=show)
    offers = theirs.filter(live_hold(), channel=Booking.Channel.WAITLIST)
    had = Ticket.objects.filter(booking__in=theirs, status=Ticket.Status.VALID).count()
    limits.require_room_for(show, had=had + Line.objects.filter(booking__in=offers).count(), wanted=size)


@transactions.whole_transaction
def _enter(wish: WaitlistEntry) -> WaitlistEntry:
    # Offers and cancelling take the exclusive lock, so neither can miss an entry that is not yet committed.
    show = locks.lock_show(wish.show_id)
    _require_waitlist(current_catalog(show))
    waiting = WaitlistEntry.objects.filter(show_id=show.id, email_key=wish.email_key, status=Status.WAITING)
    if wish.pk:
        waiting = waiting.filter(id=wish.pk)
    else:
        WaitlistEntry.objects.bulk_create([wish], ignore_conflicts=True)
    wanted = {"size": wish.size, "zone": wish.zone_id}
    waiting.exclude(**wanted).update(**wanted, revision=F("revision") + 1)
    if not (entry := waiting.first()):
        raise Outdated(_("You are no longer on the waitlist, so nothing was changed."))
    # Asking again for the same sends the link again, but cannot fill an inbox.
    period = int(show.now.timestamp() // ONE_MAIL_PER.total_seconds())
    lately = entry.mails.filter(kind=Mail.Kind.WAITLISTED, created_at__gt=show.now - ONE_MAIL_PER)
    if not lately.filter(key__contains=f":{entry.revision}-").exists():
        queue_for_party(Mail.Kind.WAITLISTED, entry, occasion=f"{entry.revision}-{period}")
    return entry


def parties_ahead(entry: WaitlistEntry) -> int:
    """Those who could be offered the same places first."""
    earlier = WaitlistEntry.objects.filter(show=entry.show_id, status=Status.WAITING, id__lt=entry.id)
    return earlier.filter(Q(zone=None) | Q(zone=entry.zone_id) if entry.zone_id else Q()).count()


@transactions.whole_transaction
def leave(*, entry: WaitlistEntry) -> None:
    locks.lock_show(entry.show_id)
    WaitlistEntry.objects.filter(id=entry.id, status=Status.WAITING).update(status=Status.LEFT)


def someone_fits(catalog: Catalog) -> bool:
    """Whether the free places are enough for a waiting party. Accessible seats are not offered."""
    if not takes_entries(catalog):
        return False
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT EXISTS (SELECT FROM ({_SMALLEST_PARTIES}) party WHERE size = (
                    SELECT count(*) FROM (
                        SELECT FROM bookings_place p LEFT JOIN venues_seat seat ON seat.id = p.seat_id
                        WHERE p.show_id = %(show)s AND p.zone_id = ANY(%(zones)s) AND p.status = 'free'
                          AND p.zone_id = coalesce(party.zone_id, p.zone_id)
                          AND coalesce(seat.access, '') = ''
                        LIMIT party.size) enough))""",
            {"show": catalog.show.id, "zones": public_zones(catalog)},
        )
        return bool(cursor.fetchone()[0])


def stock_after_offers(catalog: Catalog) -> Availability:
    """The snapshot for the public, who see returned places only once the waitlist has had its pick."""
    snapshot = get_availability(catalog.show.id)
    if snapshot.smallest_party and snapshot.smallest_party <= snapshot.left_in(catalog.zones):
        if "offers" not in snapshot.derived:
            (parties,) = rows.run(_SMALLEST_PARTIES, {"show": catalog.show.id})
            snapshot.derived["offers"] = any(
                _offerable(catalog, snapshot, zone_id) >= size for zone_id, size in parties
            )
        if snapshot.derived["offers"] and takes_entries(catalog):
            offer_places(catalog.show.id)
            return get_availability(catalog.show.id, fresh=True)
    return snapshot


def _zones_for(catalog: Catalog, zone_id: int | None) -> list[int]:
    return [each for each in public_zones(catalog) if zone_id in (None, each)]


def _offerable(catalog: Catalog, stock: Availability, zone_id: int | None = None) -> int:
    return stock.left(catalog, _zones_for(catalog, zone_id)).ordinary


def make_offers() -> int:
    waiting = WaitlistEntry.objects.filter(
        status=Status.WAITING, show__status=Show.Status.PUBLISHED, show__ends_at__gt=Now()
    )
    return sum(map(offer_places, waiting.order_by().values_list("show", flat=True).distinct()))


def offer_places(show_id: int) -> int:
    overdue = Booking.objects.filter(overdue_hold(), show_id=show_id)
    for booking_id in overdue.values_list("id", flat=True)[:BATCH]:
        expire(show_id=show_id, booking_id=booking_id)
    made = 0
    while someone_fits(catalog_by_id(show_id)) and (count := _offer_batch(show_id)):
        made += count
    return made


@transactions.whole_transaction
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
    made = 0
    while made < BATCH:
        stock = read_free(show.id)
        fits = Q(zone=None, size__lte=_offerable(catalog, stock))
        for zone_id in public_zones(catalog):
            fits |= Q(zone=zone_id, size__lte=_offerable(catalog, stock, zone_id))
        if not (entry := WaitlistEntry.objects.filter(fits, show_id=show.id, status=Status.WAITING).first()):
            break
        waiting = WaitlistEntry.objects.filter(id=entry.id, status=Status.WAITING)
        try:
            _require_within_limit(catalog.show, Person(email_key=entry.email_key), entry.size)
        except limits.OverLimit:
            # They have bought tickets since they joined, so an offer would only keep places from the next.
            history.expect_rows(waiting.update(status=Status.LEFT), 1)
            queue_for_party(Mail.Kind.OVER_LIMIT, entry)
            continue
        choice = Choice(tuple(_places_for(catalog, stock, entry.size, entry.zone_id)), "")
        buyer = Buyer("", "", entry.language, channel=Booking.Channel.WAITLIST)
        offer = [(buyer, choice, prices.price_lines(catalog, choice.wanted))]
        terms = {"expires_at": until, "email": entry.email, "email_key": entry.email_key}
        (booking,) = open_with_places(
            catalog, show, offer, lock_all(show.id, offer), overdue_too=False, **terms
        )
        history.expect_rows(waiting.update(status=Status.OFFERED, booking=booking), 1)
        queue_mail(Mail.Kind.OFFERED, booking)
        made += 1
    return made


def _places_for(catalog: Catalog, stock: Availability, size: int, in_zone: int | None) -> list[Wanted]:
    """Seats in as few groups as can be; else one standing zone; else some of each."""
    zone_ids = frozenset(_zones_for(catalog, in_zone))
    seated = zone_ids & {zone.id for zone in catalog.all_zones if not zone.is_standing}
    groups = best_seats.fewest_groups(catalog.hall, Party(size, seated), stock.free_seats)
    seats = [
        Wanted(entry.zone_id, None, entry.place_id, entry.seat.id) for group in groups for entry in group
    ]
    room = Counter({zone_id: stock.by_zone.get(zone_id, 0) for zone_id in zone_ids - seated})
    standing = [Wanted(zone_id) for zone_id, count in room.most_common() for _each in range(min(count, size))]
    return (seats if len(seats) == size else standing + seats)[:size]
