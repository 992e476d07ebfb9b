"""The place of a ticket that is listed for resale: free to be claimed, until it is sold or goes back.

A listing changes only under the locks of its seller's booking and of its place.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress

from django.db import IntegrityError, transaction
from django.db.models import Case, F, Q, Value, When
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks
from bookings.db.locks import LockedPlace
from bookings.db.transactions import StartAgain
from bookings.errors import Refused
from bookings.inventory.availability import note_more_places
from bookings.inventory.releases import end_hold
from bookings.models import Booking, Mail, Place, Resale, Ticket, WaitlistEntry
from bookings.outbox import queue_mail

Status = Resale.Status


def put_on_sale(booking: Booking, resales: Sequence[Resale]) -> None:
    """Store the listings, and take their places from the locked booking."""
    locks.lock_places(Q(id__in=[each.ticket.place_id for each in resales]))
    for resale in Resale.objects.bulk_create(resales):
        sold = Place.objects.filter(id=resale.ticket.place_id, booking=booking, status=Place.Status.SOLD)
        history.expect_rows(sold.update(status=Place.Status.FREE, booking=None, resale=resale), 1)
    history.change(booking, has_resales=True)
    note_more_places(booking.show_id)


def give_back(booking: Booking, place: LockedPlace) -> None:
    """End the listing of a locked place that no one holds. It is its seller's again."""
    free = Place.objects.filter(id=place.id, status=Place.Status.FREE, resale=place.resale_id)
    history.expect_rows(free.update(status=Place.Status.SOLD, booking=booking, resale=None), 1)
    _withdraw([place])


def leave_to_the_house(places: Collection[LockedPlace], *, block: str) -> None:
    """The tickets of these locked places are void. Whoever holds one keeps it, and buys it from us."""
    if places:
        listed = Place.objects.filter(id__in=[each.id for each in places], resale__isnull=False)
        off_sale = Case(When(booking=None, then=Value(Place.Status.BLOCKED)), default="status")
        changes = {"status": off_sale, "block": block} if block else {}
        history.expect_rows(listed.update(resale=None, **changes), len(places))
        _withdraw(places)


def _withdraw(places: Collection[LockedPlace]) -> None:
    listed = Resale.objects.filter(id__in=[each.resale_id for each in places], status=Status.LISTED)
    listed.update(status=Status.WITHDRAWN, ended_at=Now())


def any_listed(tickets: Collection[Ticket]) -> bool:
    return Resale.objects.filter(ticket__in=list(tickets), status=Status.LISTED).exists()


def resold_among(ticket_ids: Collection[int]) -> set[int]:
    return set(
        Resale.objects.filter(ticket__in=ticket_ids, status=Status.SOLD).values_list("ticket", flat=True)
    )


def require_not_listed(tickets: Collection[Ticket]) -> None:
    if any_listed(tickets):
        raise Refused(_("A ticket that is listed for resale cannot be changed. Withdraw it first."))


def take_off_sale(ticket: Ticket) -> None:
    """For a ticket that is being let in, under its booking's lock. No one has paid for its place yet.

    So if it is listed, its seller keeps the place, and a hold on it ends.
    """
    if not ticket.booking.has_resales:
        return
    if not (seen := Place.objects.filter(id=ticket.place_id, resale__ticket=ticket).first()):
        return
    holders = Booking.objects.filter(id=seen.booking_id or 0)
    locks.lock_out_of_turn(holders)
    places = locks.lock_places_of([seen.booking_id or 0], alongside=[seen.id])
    place = next(each for each in places if each.id == seen.id)
    if place.booking_id != seen.booking_id:
        raise StartAgain
    for hold in holders:
        why = "The seller of one of its places came in"
        end_hold(hold, Booking.Status.RELEASED, why, ended_by=Booking.EndedBy.SELLER_CAME)
        if hold.channel == Booking.Channel.WAITLIST:
            _wait_again(hold)
        # These were mailed a deadline. Anyone else is looking at their hold.
        if hold.channel in (Booking.Channel.PHONE, Booking.Channel.WAITLIST):
            queue_mail(Mail.Kind.SELLER_CAME, hold)
    give_back(ticket.booking, place)
    history.record(ticket.booking_id, "resale_withdrawn", f"{history.names([ticket])}; at the door")


def _wait_again(offer: Booking) -> None:
    """The party did not let its offer go, so it has its old place back, unless erased or joined anew."""
    party = WaitlistEntry.objects.filter(booking=offer).exclude(email="")
    with suppress(IntegrityError), transaction.atomic():
        party.update(status=WaitlistEntry.Status.WAITING, booking=None, revision=F("revision") + 1)
