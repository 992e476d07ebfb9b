"""Finding a booking at the counter: what matches, and then the names that nearly do."""

from typing import Any

from django.db.models import Case, F, Q, QuerySet, Sum, When
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from bookings.admin.edit_pages import as_id
from bookings.admin.front_of_house.box_office.common import is_live_hold, screen
from bookings.errors import Invalid
from bookings.models import Booking, LedgerEntry, Place, Refund, Resale, Ticket
from bookings.orders import resales
from bookings.tickets.near_names import MAX_NEAR, near_bookings
from bookings.tickets.search import check_length, find_bookings

# More than this is no help at a counter: another word narrows it faster than scrolling.
MAX_FOUND = 40


@require_safe
def search(request: HttpRequest) -> HttpResponse:
    """The show being sold comes first, then those still to come, the nearest first."""
    term, show_id = request.GET.get("q", "").replace("\0", "").strip(), as_id(request.GET.get("show"))
    try:
        check_length(term)
    except Invalid as refusal:
        return screen(request, "search.html", status=refusal.http_status, problem=refusal, show_id=show_id)
    matching = find_bookings(term)
    ranked = matching.order_by(
        Case(When(show_id=show_id or 0, then=0), default=1),
        Case(When(show__ends_at__gt=Now(), then=F("show__starts_at"))),
        Case(When(Q(status__in=[Booking.Status.HELD, Booking.Status.CONFIRMED]), then=0), default=1),
        "-id",
    )
    found = list(_loaded(ranked)[: MAX_FOUND + 1])
    near = _near(term, Booking.objects.exclude(id__in=matching.values("id")), every_word=bool(found))
    rows = _rows([*found[:MAX_FOUND], *near])
    exact = len(rows) - len(near)
    context: dict[str, Any] = {"rows": rows[:exact], "near": rows[exact:], "more": len(found) > MAX_FOUND}
    return screen(request, "search.html", term=term, show_id=show_id, **context)


def _loaded(bookings: QuerySet[Booking]) -> QuerySet[Booking]:
    return bookings.annotate(now=Now()).select_related("show__production", "show__venue")


def _near(term: str, others: QuerySet[Booking], *, every_word: bool) -> list[Booking]:
    """Shows to come are asked first, so that years of namesakes cannot crowd out tonight's guest."""
    ids = near_bookings(term, others.filter(show__ends_at__gt=Now()), every_word=every_word)
    if len(ids) < MAX_NEAR:
        ids += near_bookings(term, others.filter(show__ends_at__lte=Now()), every_word=every_word)
    ids = ids[:MAX_NEAR]
    return sorted(_loaded(Booking.objects.filter(id__in=ids)), key=lambda booking: ids.index(booking.id))


def _rows(found: list[Booking]) -> list[tuple[Any, ...]]:
    places: dict[int | None, list[str]] = {}
    owned = Place.objects.filter(booking__in=found).select_related("seat__section", "zone")
    for place in owned.order_by("id"):
        places.setdefault(place.booking_id, []).append(str(place))
    for resale in resales.standing(found):
        if resale.status == Resale.Status.LISTED:
            places.setdefault(resale.ticket.booking_id, []).append(f"{resale.ticket} (listed for resale)")
    holders: dict[int, set[str]] = {}
    passed_on = Ticket.objects.filter(booking__in=found, status=Ticket.Status.VALID).exclude(holder_email="")
    for ticket in passed_on:
        holders.setdefault(ticket.booking_id, set()).add(ticket.holder_name or ticket.holder_email)
    waiting = LedgerEntry.objects.filter(booking__in=found, refund__status=Refund.Status.TO_COLLECT)
    owed = dict(waiting.order_by().values_list("booking").annotate(owed=-Sum("amount_minor")))
    return [
        (
            each,
            places.get(each.id, []),
            sorted(holders.get(each.id, [])),
            is_live_hold(each),
            int(owed.get(each.id, 0)),
        )
        for each in found
    ]
