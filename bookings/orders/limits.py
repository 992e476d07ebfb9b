"""How much one person, or one network address, may take of a show."""

import math
from collections.abc import Sequence

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.db.locks import LockedShow, Person
from bookings.errors import Refused, TooMany
from bookings.inventory import sale
from bookings.inventory.catalog import Catalog
from bookings.models import Booking, Line, Payment, Ticket
from bookings.models.bookings import live_hold
from venues.models import Series, Show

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


def require_may_hold(catalog: Catalog, show: LockedShow, buyer: str, wanted: int, *, is_new: bool) -> None:
    """The show is on sale, and that many tickets keep the buyer and their IP address within its limits."""
    sale.require_open(catalog, show, show.now)
    if not catalog.is_staff:
        require_within_limit(show, Person(buyer if show.buyer_has_bookings else ""), wanted)
    if is_new:
        require_room_at_ip(catalog.show.max_holds_per_address, show.holds_at_ip)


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


def left_of_series(series: Series, person: Person) -> int | None:
    """How many more season tickets or packages the person may have. None for no limit."""
    if series.max_per_person is None:
        return None
    theirs = Line.objects.filter(
        booking__in=bookings_of(person), series=series, tickets__status=Ticket.Status.VALID
    )
    if series.package_size:
        had = math.ceil(theirs.count() / series.package_size)
    else:
        had = theirs.exclude(season_ticket=None).values("season_ticket").order_by().distinct().count()
    return max(0, series.max_per_person - had)


def require_within_series_limit(series: Series, person: Person, wanted: int) -> None:
    if (left := left_of_series(series, person)) is not None and wanted > left:
        message = _("%(series)s is limited to %(most)d per person.")
        raise OverLimit(message % {"series": series, "most": series.max_per_person})


def require_within_series_limits(bookings: Sequence[Booking], person: Person) -> None:
    """For all that one payment buys. The limits do not bind the box office, or a renewal."""
    bound = [
        each
        for each in bookings
        if (each.subscription_id or each.in_package)
        and each.channel in (Booking.Channel.WEB, Booking.Channel.API)
    ]
    if not bound:
        return
    lines = Line.objects.filter(booking__in=bound, series__max_per_person__isnull=False).order_by()
    counts = lines.values_list("series").annotate(Count("id"), Count("season_ticket", distinct=True))
    for series_id, tickets, season_tickets in counts:
        series = Series.objects.get(id=series_id)
        require_within_series_limit(series, person, season_tickets or tickets // (series.package_size or 1))


def counts_by_card(booking: Booking) -> bool:
    """A limit per person binds the booking, so its payment must not be settled until the card is known."""
    if booking.show.max_per_person is not None:
        return True
    in_series = booking.subscription_id or booking.in_package
    if in_series and booking.lines.filter(series__max_per_person__isnull=False).exists():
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
