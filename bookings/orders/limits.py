"""How much one person, or one network address, may take of a show."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.db.locks import LockedShow, Person
from bookings.errors import Refused, TooMany
from bookings.models import Booking, Line, Payment, Ticket
from bookings.models.bookings import live_hold
from venues.models import Show

# At these hosts, dots in the name make no difference to where mail goes.
DOTLESS_HOSTS = {"gmail.com", "googlemail.com"}
ADDRESS_RETRY_SECONDS = 60


class OverLimit(Refused):
    pass


def email_key(email: str) -> str:
    """The same for every spelling of one mailbox."""
    name, _at, host = email.lower().rpartition("@")
    name = name.partition("+")[0] or name
    return f"{name.replace('.', '')}@gmail.com" if host in DOTLESS_HOSTS else email and f"{name}@{host}"


def require_within_limit(
    show: LockedShow, person: Person, wanted: int, *, paying_for: Booking | None = None
) -> None:
    """The caller holds the person's locks. Before money moves, other bookings being paid count too."""
    if show.max_per_person is None:
        return
    theirs = bookings_of(person).filter(show_id=show.id)
    had = Ticket.objects.filter(booking__in=theirs, status=Ticket.Status.VALID).count()
    if paying_for:
        undecided = Payment.objects.filter(
            bookings=OuterRef("id"), status__in=Payment.UNDECIDED, closing=False
        )
        being_paid = theirs.filter(live_hold(), Exists(undecided))
        had += Line.objects.filter(booking__in=being_paid.exclude(id=paying_for.id)).count()
    require_room_for(show, had=had, wanted=wanted)


def require_room_for(show: LockedShow | Show, *, had: int, wanted: int) -> None:
    if (limit := show.max_per_person) is not None and had + wanted > limit:
        message = ngettext(
            "This show is limited to %d ticket per person.",
            "This show is limited to %d tickets per person.",
            limit,
        )
        raise OverLimit(message % limit + (" " + _("You already have %d.") % had if had else ""))


def counts_by_card(booking: Booking) -> bool:
    """A limit per person binds the booking, so its payment must not be settled until the card is known."""
    if booking.show.max_per_person is not None:
        return True
    return booking.code is not None and booking.code.promotion.max_per_person is not None


def bookings_of(person: Person) -> QuerySet[Booking]:
    same = Q(pk__in=[])
    if person.buyer:
        same |= Q(buyer=person.buyer)
    if person.email_key:
        same |= Q(email_key=person.email_key)
    if person.card:
        same |= Q(
            id__in=list(
                Payment.objects.filter(card=person.card, applied=True).values_list("bookings", flat=True)
            )
        )
    return Booking.objects.filter(same)


def require_room_at_ip(limit: int | None, holds: int) -> None:
    if limit is not None and holds >= limit:
        message = _("Too many tickets are being held from your network. Please try again in a few minutes.")
        raise TooMany(ADDRESS_RETRY_SECONDS, message)
