"""A late payment claims again all that its holds had, if need be from the same buyer's newer holds."""

from collections import Counter
from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from bookings.db.locks import LockedPlace
from bookings.errors import Unavailable
from bookings.inventory import claims
from bookings.inventory.releases import end_holds
from bookings.models import Booking, Line, Payment, PaymentPart, Place
from bookings.models.bookings import live_hold
from bookings.orders import addons


def web_buyer_of(bookings: Sequence[Booking]) -> str:
    """The browser that may have made newer holds. Empty if there is none."""
    return next((each.buyer for each in bookings if each.channel == Booking.Channel.WEB), "")


def newer_holds(bookings: Sequence[Booking]) -> Q:
    """A buyer has one live hold per show, so any beside these bookings was made after they ended."""
    shows = [each.show_id for each in bookings if each.channel == Booking.Channel.WEB]
    return Q(live_hold(), show_id__in=shows, buyer=web_buyer_of(bookings), channel=Booking.Channel.WEB)


def claim_again(
    wanted: Mapping[Booking, list[Line]], *, alongside: frozenset[int], newer: list[Booking], wait: bool
) -> list[list[LockedPlace]]:
    """The places of each locked booking, in one claim over all their shows.

    It is all or nothing: a hold in `newer` is released only if that is enough, and no rival gets in between.
    """
    newer_in = {each.show_id: each for each in newer}
    ended = [booking for booking in wanted if booking.status != Booking.Status.HELD]
    demands = [
        (_demand(booking, lines, alongside), newer_in.get(booking.show_id))
        if booking in ended
        else (claims.Demand(booking.show_id), booking)
        for booking, lines in wanted.items()
    ]
    # The savepoint undoes a partial claim, and lets go of its locks.
    with transaction.atomic():
        found = dict(zip(wanted, claims.lock_demands(demands, wait=wait), strict=True))
        owners = {place.booking_id for booking in ended for place in found[booking].places}
        needs_addons = any(booking.has_addons for booking in ended)
        in_the_way = [each for each in newer if each.id in owners or (each.has_addons and needs_addons)]
        for hold in in_the_way:
            _require_not_being_paid(hold)
        addons.lock_for_all(ending=in_the_way, taking=ended)
        why = f"The buyer's payment for {ended[0].reference} arrived"
        end_holds(in_the_way, Booking.Status.RELEASED, why)
        for booking in ended:
            unowned = [place._replace(booking_id=None) for place in found[booking].places]
            claims.take(claims.Claim(unowned, []), booking)
            addons.take_again(booking)
    # A booking that is still held demanded nothing, so all that it owns is surplus to the claim.
    return [claim.places if booking in ended else claim.surplus for booking, claim in found.items()]


def _demand(booking: Booking, lines: list[Line], alongside: frozenset[int]) -> claims.Demand:
    seat_ids = [line.seat_id for line in lines if line.seat_id]
    seats = Place.objects.filter(show_id=booking.show_id, seat__in=seat_ids).values_list("id", flat=True)
    standing = Counter(line.zone_id for line in lines if not line.seat_id)
    return claims.Demand(booking.show_id, frozenset(seats), standing, alongside=alongside)


def _require_not_being_paid(hold: Booking) -> None:
    """One that is being paid is the one to get the tickets."""
    current = PaymentPart.objects.filter(booking=hold, revision=hold.revision)
    if current.filter(payment__status__in=Payment.UNDECIDED).exists():
        raise Unavailable(f"Booking {hold} is being paid.")


def lost_lines(wanted: Mapping[Booking, list[Line]]) -> list[int]:
    """After a claim has come up short: the ids of the lines whose places others have, to tell the buyer."""
    lost = []
    for booking, lines in wanted.items():
        if booking.status != Booking.Status.HELD:
            places = Place.objects.filter(show_id=booking.show_id)
            free = places.filter(status=Place.Status.FREE)
            seats = places.filter(seat__in=[line.seat_id for line in lines if line.seat_id])
            gone = set(seats.exclude(status=Place.Status.FREE).values_list("seat", flat=True))
            standing = Counter(line.zone_id for line in lines if not line.seat_id)
            full = {
                zone for zone, count in standing.items() if free.filter(zone=zone)[:count].count() < count
            }
            lost += [
                line.id for line in lines if (line.seat_id in gone if line.seat_id else line.zone_id in full)
            ]
    return lost


def lost_in_words(payment: Payment) -> str:
    """Empty unless it came too late for some places."""
    if not payment.lost_line_ids:
        return ""
    lines = Line.objects.filter(id__in=payment.lost_line_ids).select_related(
        "booking__show", "seat__section", "zone"
    )
    names = dict.fromkeys(f"{line} ({line.booking.show})" for line in lines)
    return _("No longer free: %(seats)s.") % {"seats": "; ".join(names)} if names else ""
