"""A late payment claims again all that its hold had, if need be from the same buyer's newer hold."""

from collections import Counter

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from bookings import locks
from bookings.checkout import reserving
from bookings.errors import Unavailable
from bookings.inventory import claiming
from bookings.inventory.freeing import end_hold
from bookings.locks import LockedPlace
from bookings.models import Booking, Line, Payment, Place


def may_have_newer_hold(booking: Booking) -> bool:
    return booking.channel == Booking.Channel.WEB and bool(booking.buyer)


def lock_newer_hold(booking: Booking) -> Booking | None:
    """The live hold that the buyer made after this locked booking ended. Its id is higher, as the order asks.

    Raises Unavailable if it is being paid: then it is the one to get the tickets.
    """
    theirs = Q(show_id=booking.show_id, buyer=booking.buyer, channel=Booking.Channel.WEB, id__gt=booking.id)
    for newer in locks.lock_bookings(theirs & Q(status=Booking.Status.HELD, expires_at__gt=Now())):
        if newer.payments.filter(status__in=Payment.UNDECIDED, revision=newer.revision).exists():
            raise Unavailable(f"Booking {newer} is being paid.")
        return newer
    return None


def claim_again(
    booking: Booking, lines: list[Line], *, alongside: frozenset[int], newer: Booking | None, wait: bool
) -> list[LockedPlace]:
    """All or nothing: `newer` is released only if that is enough, and no rival gets in between."""
    seats = Place.objects.filter(
        show_id=booking.show_id, seat__in=[line.seat_id for line in lines if line.seat_id]
    )
    standing = Counter(line.zone_id for line in lines if not line.seat_id)
    demand = claiming.Demand(
        booking.show_id, frozenset(seats.values_list("id", flat=True)), standing, alongside=alongside
    )
    # The savepoint undoes a partial claim, and lets go of its locks.
    with transaction.atomic():
        claim = claiming.lock_demand(demand, owner=newer, wait=wait)
        if newer:
            reserving.lock_for_both(ending=newer, taking=booking)
            end_hold(newer, Booking.Status.RELEASED, f"The buyer's payment for {booking.reference} arrived")
            claim = claiming.Claim([place._replace(booking_id=None) for place in claim.places], [])
        claiming.take(claim, booking)
        reserving.take_again(booking)
    return claim.places
