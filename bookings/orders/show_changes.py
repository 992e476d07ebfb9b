"""The one path for an edit of what tickets say: whom it concerns, which times follow it, and telling them."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from bookings import history
from bookings.audience import PARTS, Audience, audience_of
from bookings.db import locks
from bookings.door.scans import admissions
from bookings.inventory.edits import replace_plan
from bookings.inventory.new_shows import shifted
from bookings.models import (
    Booking,
    BookingEvent,
    Mail,
    Payment,
    Place,
    Promotion,
    ShowChange,
    Ticket,
    WaitlistEntry,
)
from bookings.models.bookings import live_hold
from bookings.outbox import queue_for_each
from bookings.tickets.changes import Difference, seat_as_printed
from bookings.webhooks import topics
from venues.models import Show, Venue
from venues.plans.changes import Changes, counted, name_some
from venues.plans.plan import Plan
from venues.plans.store import load_plan
from venues.times import STAMP, format_local, to_wall_clock

# A reservation that ends this shortly before its show was set by the show's time, however late it was made.
SAME_DAY = timedelta(hours=24)


def coming_shows() -> QuerySet[Show]:
    """Those whose tickets are still to be used."""
    coming = Show.objects.filter(status=Show.Status.PUBLISHED, ends_at__gt=Now())
    return coming.select_related("production", "venue").order_by("id")


def has_takers(show: Show) -> bool:
    """Whether anyone has ever had a ticket for it, or is about to."""
    paying = Exists(Payment.objects.filter(bookings=OuterRef("id"), status__in=Payment.UNDECIDED))
    holding = live_hold()
    return (
        show.bookings.filter(Q(confirmed_at__isnull=False) | holding | paying).exists()
        or show.waitlist.filter(status=WaitlistEntry.Status.WAITING).exists()
    )


def concerned_by(show_id: int, differences: Sequence[Difference]) -> Audience:
    if not differences or any(each.what not in PARTS for each in differences):
        return audience_of(show_id)
    having = {part: [each.row_id for each in differences if each.what == part] for part in PARTS}
    return audience_of(show_id, having=having)


def announce_change(*, show_id: int, differences: Sequence[Difference]) -> int:
    """Record it for their pages, queue the mails and return how many. The caller has the exclusive lock."""
    if any(each.is_move for each in differences):
        return announce_move(show_id=show_id, differences=differences)
    return _announce(show_id, differences, Mail.Kind.SHOW_CHANGED, "details_version")


def announce_move(*, show_id: int, differences: Sequence[Difference] = ()) -> int:
    return _announce(show_id, differences, Mail.Kind.SHOW_MOVED, "schedule_version")


def _announce(show_id: int, differences: Sequence[Difference], kind: str, counter: str) -> int:
    show = Show.objects.filter(id=show_id)
    show.update(**{counter: F(counter) + 1})
    topics.shows_changed(Q(id=show_id))
    change = ShowChange.objects.create(show_id=show_id, differences=list(differences))
    version = show.values_list(counter, flat=True).get()
    return queue_for_each(
        concerned_by(show_id, differences), kind=kind, occasion=version, change_id=change.id
    )


def _shift(old: datetime, new: datetime, zone: str) -> timedelta:
    before, after = (to_wall_clock(each, zone).replace(second=0, microsecond=0) for each in (old, new))
    return after - before


def times_that_follow(show: Show, *, starts_at: datetime, now: datetime) -> dict[str, datetime]:
    """The stored show's other times if it starts then. They apply where staff have typed nothing else."""
    zone = show.venue.timezone
    shift = _shift(show.starts_at, starts_at, zone)
    length = show.ends_at - show.starts_at
    following = {}
    # After a smaller move, the same end can be meant.
    if abs(shift) >= length:
        following["ends_at"] = starts_at + length
    if closes := shifted(show.sale_closes_at, shift, zone):
        following["sale_closes_at"] = closes
    if opens := _still_to_come(show.sale_opens_at, shift, zone, now):
        following["sale_opens_at"] = opens
    return following


def _still_to_come(instant: datetime | None, shift: timedelta, zone: str, now: datetime) -> datetime | None:
    """None where it has to stay: a move neither shuts what is open, nor opens anything unannounced."""
    moved = shifted(instant, shift, zone)
    return moved if instant and moved and min(instant, moved) > now else None


def move_presales(*, before: Show, after: Show, now: datetime) -> list[Promotion]:
    """A presale for this show alone keeps its distance from the sale's opening. Returns those that moved."""
    if not (before.sale_opens_at and after.sale_opens_at and before.sale_opens_at != after.sale_opens_at):
        return []
    zone = after.venue.timezone
    shift = _shift(before.sale_opens_at, after.sale_opens_at, zone)
    for_others = Promotion.shows.through.objects.filter(promotion=OuterRef("id")).exclude(show=after)
    moved = []
    for presale in Promotion.objects.filter(~Exists(for_others), shows=after, opens_early=True).order_by(
        "id"
    ):
        starts_at = _still_to_come(presale.starts_at, shift, zone, now) or presale.starts_at
        ends_at = _still_to_come(presale.ends_at, shift, zone, now) or presale.ends_at
        is_a_window = not (starts_at and ends_at) or starts_at < ends_at
        as_read = Promotion.objects.filter(id=presale.id, version=presale.version)
        if (
            is_a_window
            and (starts_at, ends_at) != (presale.starts_at, presale.ends_at)
            and as_read.update(starts_at=starts_at, ends_at=ends_at, version=F("version") + 1)
        ):
            moved.append(presale)
    return moved


def reopen_used_tickets(*, before: Show, after: Show, now: datetime, staff_id: int | None = None) -> int:
    """A show that was broken off and is played anew admits everyone again. Returns how many had come in."""
    if after.starts_at < before.ends_at:
        return 0
    used = Ticket.objects.filter(booking__show=after, admitted_at__isnull=False)
    count = used.filter(status=Ticket.Status.VALID).count()
    BookingEvent.objects.bulk_create(
        BookingEvent(booking_id=booking_id, kind="admission_undone", detail="A new date", staff_id=staff_id)
        for booking_id in set(used.values_list("booking_id", flat=True))
    )
    admissions().filter(show=after).update(undone_at=now)
    topics.tickets_changed(Q(id__in=used.values("id")), "unused_again")
    used.update(admitted_at=None)
    return count


def move_deadlines(*, before: Show, after: Show, now: datetime, staff_id: int | None = None) -> int:
    """Of reservations and offers. The caller has the show's lock exclusively. Returns how many moved."""
    # The nights of a season ticket share one deadline, which no one show may move.
    kept = Q(live_hold(), show=after, subscription=None)
    moved = 0
    for booking in locks.lock_bookings(
        kept & Q(channel__in=[Booking.Channel.PHONE, Booking.Channel.WAITLIST])
    ):
        if (until := _deadline(booking, before, after, now)) != booking.expires_at:
            history.change(booking, expires_at=until)
            detail = f"Until {format_local(until, after.venue.timezone, STAMP)}"
            history.record(booking.id, "deadline_moved", detail, staff_id=staff_id)
            moved += 1
    return moved


def _deadline(booking: Booking, before: Show, after: Show, now: datetime) -> datetime:
    """A deadline follows if it is nearer to the show than to the day of booking. None outlasts the show."""
    until = booking.expires_at
    if until == before.ends_at:
        return after.ends_at
    latest = after.starts_at if until <= before.starts_at and after.starts_at > now else after.ends_at
    is_reservation = booking.channel == Booking.Channel.PHONE and not booking.replaces_id
    if is_reservation and before.starts_at - until < max(until - booking.created_at, SAME_DAY):
        zone = after.venue.timezone
        until = _still_to_come(until, _shift(before.starts_at, after.starts_at, zone), zone, now) or until
    return min(until, latest)


@transaction.atomic
def save_plan(*, venue: Venue, plan: Plan) -> Changes:
    """`replace_plan`, and everyone whose seat reads differently is told. The plan's warnings say who."""
    relabelled = _relabelled(locks.lock_venue(venue.id), plan)
    changes = replace_plan(venue=venue, plan=plan)
    # The shows are locked by then, so no booking is missed.
    for show, differences in _booked(venue, relabelled).items():
        announce_change(show_id=show.id, differences=differences)
        plan.warnings.append(_who_is_told(show, differences))
    return changes


def preview(venue: Venue, plan: Plan) -> list[str]:
    """A sentence for each show whose tickets `save_plan` would change."""
    return [_who_is_told(*each) for each in _booked(venue, _relabelled(venue, plan)).items()]


def _relabelled(venue: Venue, plan: Plan) -> dict[int, Difference]:
    if not coming_shows().filter(venue=venue).exists():
        return {}
    new = {seat.key: seat for seat in plan.seats}
    pairs = ((seat, new.get(seat.key, seat)) for seat in load_plan(venue).seats)
    return {
        old.id: Difference("seat", before, after, old.id)
        for old, seat in pairs
        if (before := seat_as_printed(old)) != (after := seat_as_printed(seat))
    }


def _booked(venue: Venue, relabelled: dict[int, Difference]) -> dict[Show, list[Difference]]:
    shows = coming_shows().filter(venue=venue).in_bulk() if relabelled else {}
    places = Place.objects.filter(Place.TAKEN, show__in=shows, seat__in=relabelled)
    booked: dict[Show, list[Difference]] = {}
    for show_id, seat_id in places.order_by("show_id", "id").values_list("show", "seat"):
        booked.setdefault(shows[show_id], []).append(relabelled[seat_id])
    return booked


def _who_is_told(show: Show, differences: Sequence[Difference]) -> str:
    people = concerned_by(show.id, differences)
    sentence = (
        f"{show}: the label or marks of {counted(len(differences), 'booked seat')} change. "
        f"Saving tells their holders: {counted(people.count_mails(), 'mail')}."
    )
    if references := [booking.reference for booking in people.bookings_without_address()]:
        sentence += f" These bookings have no e-mail address: {name_some(references)}."
    return sentence
