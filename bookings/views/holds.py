"""The two forms of the show page. A refusal shows that page again, with the reason and what is left."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods, require_safe

from bookings import tallies
from bookings.db import rows
from bookings.errors import Refused, SeatsTaken, SoldOut, Unavailable
from bookings.inventory.availability import get_availability
from bookings.inventory.best_seats import nearest_equal
from bookings.inventory.catalog import Catalog
from bookings.models import Booking, Code, PlaceRequest
from bookings.onsale import ordered, requests, room
from bookings.orders import purchases
from bookings.orders.admissions import NotAdmitted
from bookings.orders.choices import Asked
from bookings.orders.new_bookings import Buyer
from bookings.orders.seats import NotTogether, WouldStrand
from bookings.views import again, attempts, buyers, flashes, quantities, series_access, shortages
from bookings.views.attempts import Attempt
from bookings.views.booking import address_of_season
from bookings.views.pages import SeeOther, page
from bookings.views.show import catalog_and_code, show_page, was_let_in

# After a refusal, the form's address may be in the browser's history. Loading it leads to the show.
_form_or_way_back = require_http_methods(["GET", "HEAD", "POST"])


@_form_or_way_back
def hold_seats(request: HttpRequest, slug: str) -> HttpResponse:
    if request.method != "POST":
        return SeeOther(reverse("show", args=[slug]))
    catalog, code = catalog_and_code(request, slug)
    if paid := again.paid_after_all(ended := again.named_by_cookie(request, catalog.show)):
        return _onward(request, catalog, paid.get_absolute_url())
    place_ids: list[int] = []
    try:
        problem = _("One of the chosen seats does not belong to this show.")
        place_ids = [buyers.whole_number(value, problem) for value in request.POST.getlist("seat")]
        buyer, returning = _buyer(request, catalog, code), _may_hold_already(request, catalog)
        booking = requests.ask_for_seats(
            catalog=catalog,
            buyer=buyer,
            place_ids=place_ids,
            returning=returning,
            had=again.tickets_of(ended),
        )
    except SeatsTaken as loss:
        gone = sorted(loss.place_ids)
        names = "; ".join(catalog.hall.seats[place_id].seat.name for place_id in gone)
        message = ngettext("Someone just took %s.", "Someone just took these seats: %s.", len(gone)) % names
        if len(gone) < len(place_ids):
            message += " " + _("Your other seats are still ticked, but not held yet.")
        advice = {"problem": message, "instead": _nearest(catalog, place_ids, loss.place_ids)}
        return _refused(request, catalog, loss, ticked=place_ids, gone=gone, **advice)
    except WouldStrand as refusal:
        return _refused(request, catalog, refusal, ticked=place_ids, instead=_nearest(catalog, place_ids))
    except Refused as refusal:
        return _refused(request, catalog, refusal, ticked=place_ids)
    tallies.hold_won()
    return _onward(request, catalog, _address_of(request, booking))


def _nearest(catalog: Catalog, place_ids: list[int], gone: frozenset[int] = frozenset()) -> list[int]:
    free = (get_availability(catalog.show.id).free_seats | set(place_ids)) - gone
    chosen = [catalog.hall.seats[place_id] for place_id in place_ids]
    block = nearest_equal(catalog.hall, chosen, free, tidy=catalog.show.avoid_single_seats)
    return [entry.place_id for entry in block or ()]


@_form_or_way_back
def hold_quantity(request: HttpRequest, slug: str) -> HttpResponse:
    if request.method != "POST":
        return SeeOther(reverse("show", args=[slug]))
    catalog, code = catalog_and_code(request, slug)
    if paid := again.paid_after_all(again.named_by_cookie(request, catalog.show)):
        return _onward(request, catalog, paid.get_absolute_url())
    sent, returning = attempts.quantity_fields(request.POST), _may_hold_already(request, catalog)
    try:
        buyer, asked = _buyer(request, catalog, code), quantities.read(request.POST, catalog)
        answer = requests.ask_for_quantity(catalog=catalog, buyer=buyer, asked=asked, returning=returning)
    except NotTogether as refusal:
        return _refused(request, catalog, refusal, sent=sent, groups=len(refusal.sizes))
    except SoldOut as refusal:
        problem = shortages.too_few(catalog, asked, refusal.remaining, is_exact=returning)
        return _refused(request, catalog, refusal, sent=sent, problem=problem, **_party(asked))
    except Refused as refusal:
        return _refused(request, catalog, refusal, sent=sent)
    if not isinstance(answer, Booking):
        if token := ordered.serve_up_to(catalog.show.id, answer).booking_token:
            return _onward(request, catalog, reverse("booking", args=[token]))
        return _onward(request, catalog, reverse("request", args=[slug, answer]))
    tallies.hold_won()
    return _onward(request, catalog, _address_of(request, answer))


def _party(asked: Asked) -> dict[str, Any]:
    return {"party": asked.size, "zone_id": asked.zone_ids[0] if len(asked.zone_ids) == 1 else None}


@require_safe
def stored_request(request: HttpRequest, slug: str, request_id: int) -> HttpResponse:
    """Under ordered allocation, the page that waits for the writer. If there is none, it is the writer."""
    catalog, _code = catalog_and_code(request, slug)
    theirs = "id = %s AND show_id = %s AND buyer = %s"
    if not (
        found := rows.select(PlaceRequest, theirs, request_id, catalog.show.id, buyers.buyer_id(request))
    ):
        raise Http404
    (stored,) = found
    if stored.status == PlaceRequest.Status.WAITING:
        stored = ordered.serve_up_to(catalog.show.id, request_id)
    if stored.booking:
        return SeeOther(stored.booking.get_absolute_url())
    if stored.status == PlaceRequest.Status.REFUSED:
        return show_page(request, catalog, _refused_request(catalog, stored))
    response = page("requested.html", {"show": catalog.show})
    response["Refresh"] = 1
    return response


def _refused_request(catalog: Catalog, stored: PlaceRequest) -> Attempt:
    asked = Asked.from_json(stored.asked)
    details: dict[str, Any] = {"sent": quantities.as_form(asked, catalog), "groups": stored.groups}
    if stored.remaining is not None:
        problem = shortages.too_few(catalog, asked, stored.remaining, is_exact=True)
        details |= {"problem": problem, **_party(asked)}
    return Attempt.refused(Refused(stored.answer), **details)


def _buyer(request: HttpRequest, catalog: Catalog, code: Code | None) -> Buyer:
    buyer = buyers.posting_buyer(request, code)
    if room.has_queue(catalog, timezone.now()) and not was_let_in(request, catalog):
        raise NotAdmitted
    return series_access.asking_as(request, catalog, buyer)


def _may_hold_already(request: HttpRequest, catalog: Catalog) -> bool:
    return buyers.has_booked(request) or bool(catalog.renewing)


def _address_of(request: HttpRequest, booking: Booking) -> str:
    if not booking.subscription_id:
        return booking.get_absolute_url()
    return purchases.address_of([booking]) if booking.confirmed_at else address_of_season(request, booking)


def _onward(request: HttpRequest, catalog: Catalog, address: str) -> HttpResponse:
    response = SeeOther(address)
    buyers.set_cookie(response, buyers.BOOKED_COOKIE, "1", path=catalog.show.get_absolute_url())
    again.forget(request, response, catalog.show)
    return response


def _refused(request: HttpRequest, catalog: Catalog, refusal: Refused, **details: Any) -> HttpResponse:
    tallies.hold_lost(refusal)
    attempt = Attempt.refused(refusal, is_out_of_turn=isinstance(refusal, NotAdmitted), **details)
    # A script takes the form out of the browser's history. Without one only a redirect can, which costs a
    # second request.
    if attempts.runs_no_scripts(request) and (
        response := flashes.redirect(catalog.show.get_absolute_url(), vars(attempt))
    ):
        return response
    return show_page(request, catalog, attempt, is_alike=_told_alike(refusal))


def _told_alike(refusal: Refused) -> Callable[[str], bool] | None:
    """Whether another buyer would be refused in the same words now. Each who is counts as a lost hold."""
    if not (isinstance(refusal, Unavailable) and (stands_for := refusal.stands_for)):
        return None

    def is_alike(buyer: str) -> bool:
        if stands := stands_for(buyer):
            tallies.hold_lost(refusal)
        return stands

    return is_alike
