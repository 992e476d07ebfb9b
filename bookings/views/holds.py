"""The two forms of the show page. A refusal shows that page again, with the reason and what is left."""

from contextlib import suppress
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from bookings import rows, tallies
from bookings.checkout.admission import NotAdmitted
from bookings.checkout.choices import Asked
from bookings.checkout.opening import Buyer
from bookings.checkout.seats import NotTogether, WouldStrand
from bookings.errors import Busy, Refused, SeatsTaken
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import Catalog, ShowSeat
from bookings.inventory.seating import nearest_equal
from bookings.models import Booking, Code, PlaceRequest
from bookings.onsale import asking, ordered, room
from bookings.views import buyers, quantities
from bookings.views.pages import SeeOther, page
from bookings.views.show import catalog_and_code, catalog_or_404, show_page, was_let_in


@require_POST
def hold_seats(request: HttpRequest, slug: str) -> HttpResponse:
    catalog, code = catalog_and_code(request, slug)
    place_ids: list[int] = []
    try:
        problem = _("One of the chosen seats does not belong to this show.")
        place_ids = [buyers.whole_number(value, problem) for value in request.POST.getlist("seat")]
        buyer, returning = _buyer(request, catalog, code), buyers.has_booked(request)
        booking = asking.ask_for_seats(catalog=catalog, buyer=buyer, place_ids=place_ids, returning=returning)
    except SeatsTaken as loss:
        names = "; ".join(catalog.hall.seats[place_id].seat.name for place_id in sorted(loss.place_ids))
        lost = len(loss.place_ids)
        message = ngettext("Someone just took %s.", "Someone just took these seats: %s.", lost) % names
        if lost < len(place_ids):
            message += " " + _("Your other seats are still ticked, but not held yet.")
        advice = {"problem": message, "instead": _nearest(catalog, place_ids, loss.place_ids)}
        return _refused(request, catalog, loss, ticked=place_ids, gone=loss.place_ids, **advice)
    except WouldStrand as refusal:
        return _refused(request, catalog, refusal, ticked=place_ids, instead=_nearest(catalog, place_ids))
    except Refused as refusal:
        return _refused(request, catalog, refusal, ticked=place_ids)
    tallies.hold_won()
    return _onward(catalog, booking.get_absolute_url())


def _nearest(
    catalog: Catalog, place_ids: list[int], gone: frozenset[int] = frozenset()
) -> list[ShowSeat] | None:
    free = (get_availability(catalog.show.id).free_seats | set(place_ids)) - gone
    chosen = [catalog.hall.seats[place_id] for place_id in place_ids]
    return nearest_equal(catalog.hall, chosen, free, tidy=catalog.show.avoid_single_seats)


@require_POST
def hold_quantity(request: HttpRequest, slug: str) -> HttpResponse:
    catalog, code = catalog_and_code(request, slug)
    try:
        buyer, asked = _buyer(request, catalog, code), quantities.read(request.POST, catalog)
        answer = asking.ask_for_quantity(
            catalog=catalog, buyer=buyer, asked=asked, returning=buyers.has_booked(request)
        )
    except NotTogether as refusal:
        return _refused(request, catalog, refusal, groups=len(refusal.sizes))
    except Refused as refusal:
        return _refused(request, catalog, refusal)
    if not isinstance(answer, Booking):
        return _onward(catalog, reverse("request", args=[slug, answer]))
    tallies.hold_won()
    return _onward(catalog, answer.get_absolute_url())


@require_safe
def stored_request(request: HttpRequest, slug: str, request_id: int) -> HttpResponse:
    """Under ordered allocation, the page that waits for the writer. If there is none, it is the writer."""
    catalog = catalog_or_404(slug)
    theirs = "id = %s AND show_id = %s AND buyer = %s"
    if not (
        found := rows.select(PlaceRequest, theirs, request_id, catalog.show.id, buyers.buyer_id(request))
    ):
        raise Http404
    if found[0].status == PlaceRequest.Status.WAITING:
        with suppress(Busy):
            ordered.serve_up_to(catalog.show.id, request_id)
        found = rows.select(PlaceRequest, "id = %s", request_id)
    (stored,) = found
    if stored.booking:
        return SeeOther(stored.booking.get_absolute_url())
    if stored.status == PlaceRequest.Status.REFUSED:
        sent = quantities.as_form(Asked.from_json(stored.asked), catalog)
        return show_page(request, catalog, refusal=Refused(stored.answer), sent=sent, groups=stored.groups)
    response = page("requested.html", {"show": catalog.show})
    response["Refresh"] = 1
    return response


def _buyer(request: HttpRequest, catalog: Catalog, code: Code | None) -> Buyer:
    buyer = buyers.posting_buyer(request, code)
    if room.has_queue(catalog, timezone.now()) and not was_let_in(request, catalog):
        raise NotAdmitted
    return buyer


def _onward(catalog: Catalog, address: str) -> HttpResponse:
    response = SeeOther(address)
    buyers.set_cookie(response, buyers.BOOKED_COOKIE, "1", path=catalog.show.get_absolute_url())
    return response


def _refused(request: HttpRequest, catalog: Catalog, refusal: Refused, **context: Any) -> HttpResponse:
    tallies.hold_lost(refusal)
    if not isinstance(refusal, NotAdmitted):
        return show_page(request, catalog, refusal=refusal, **context)
    way_on = {"link": reverse("queue", args=[catalog.show.slug]), "link_text": _("Go to the queue")}
    return page(
        "problem.html", {"title": _("Not your turn"), "advice": refusal, **way_on}, status=refusal.http_status
    )
