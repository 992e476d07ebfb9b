"""What the holders of an oversold zone's tickets are due, for the pages and letters that say so."""

from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Greatest

from bookings.models import Booking, GiftCard, Ticket
from venues.models import StandingRoom


def unused_standing(show_id: int) -> QuerySet[Ticket]:
    """Each has `due_minor`: the credit promised at its sale, on volunteering or today, whichever is most."""
    room = StandingRoom.objects.filter(show_id=show_id, zone_id=OuterRef("line__zone_id"))
    tickets = Ticket.objects.filter(
        booking__show_id=show_id, status=Ticket.Status.VALID, admitted_at=None, line__seat=None
    )
    return tickets.annotate(
        due_minor=Greatest(
            F("line__compensation_minor"),
            F("volunteer__compensation_minor"),
            Subquery(room.values("compensation_minor")),
        )
    )


def asked_to_volunteer(show_id: int) -> QuerySet[Ticket]:
    """A ticket that was passed on is not the buyer's to give up."""
    asking = StandingRoom.objects.filter(show_id=show_id, allowance__gt=0, volunteers_asked=True)
    return unused_standing(show_id).filter(holder_token="", line__zone_id__in=asking.values("zone_id"))


def due_minor(ticket: Any) -> int:
    """Of a ticket from `unused_standing`."""
    return ticket.due_minor


def credit_given(booking: Booking) -> QuerySet[Any]:
    """Gift cards, each with `given_minor`."""
    cards = GiftCard.objects.filter(remedies__ticket__booking=booking).order_by("id")
    return cards.annotate(given_minor=Sum("remedies__compensation_minor"))
