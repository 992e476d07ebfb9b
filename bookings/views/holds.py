"""The two forms of the show page. A refusal shows that page again, with the reason and what is left."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from bookings.checkout.choices import choose_standing
from bookings.checkout.holding import hold
from bookings.checkout.seats import NotTogether, WouldStrand, hold_best_seats, hold_named_seats
from bookings.errors import Refused, SeatsTaken
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import Catalog, ShowSeat
from bookings.inventory.seating import nearest_equal
from bookings.views import buyers, quantities
from bookings.views.pages import SeeOther
from bookings.views.show import catalog_or_404, show_page


@require_POST
def hold_seats(request: HttpRequest, slug: str) -> HttpResponse:
    catalog = catalog_or_404(slug)
    place_ids: list[int] = []
    try:
        problem = _("One of the chosen seats does not belong to this show.")
        place_ids = [buyers.whole_number(value, problem) for value in request.POST.getlist("seat")]
        booking = hold_named_seats(catalog=catalog, buyer=buyers.posting_buyer(request), place_ids=place_ids)
    except SeatsTaken as loss:
        gone = [catalog.hall.seats[place_id] for place_id in sorted(loss.place_ids)]
        message = ngettext("Someone just took %s.", "Someone just took these seats: %s.", len(gone)) % _names(
            gone
        )
        if len(gone) < len(place_ids):
            message += " " + _("Your other seats are still ticked, but not held yet.")
        instead = _nearest(catalog, place_ids, loss.place_ids)
        return show_page(
            request,
            catalog,
            refusal=loss,
            ticked=place_ids,
            gone=loss.place_ids,
            problem=message,
            instead=instead,
        )
    except WouldStrand as refusal:
        instead = _nearest(catalog, place_ids, frozenset())
        return show_page(request, catalog, refusal=refusal, ticked=place_ids, instead=instead)
    except Refused as refusal:
        return show_page(request, catalog, refusal=refusal, ticked=place_ids)
    return SeeOther(booking.get_absolute_url())


def _names(seats: list[ShowSeat]) -> str:
    return "; ".join(entry.seat.name for entry in seats)


def _nearest(catalog: Catalog, place_ids: list[int], gone: frozenset[int]) -> list[ShowSeat] | None:
    free = (get_availability(catalog.show.id).free_seats | set(place_ids)) - gone
    chosen = [catalog.hall.seats[place_id] for place_id in place_ids]
    return nearest_equal(catalog.hall, chosen, free, tidy=catalog.show.avoid_single_seats)


@require_POST
def hold_quantity(request: HttpRequest, slug: str) -> HttpResponse:
    catalog = catalog_or_404(slug)
    try:
        buyer, asked = buyers.posting_buyer(request), quantities.read(request.POST, catalog)
        if asked.area.is_standing:
            choice = choose_standing(catalog, asked.area.zone_ids[0], asked.quantities)
            booking = hold(catalog=catalog, buyer=buyer, choice=choice)
        else:
            booking = hold_best_seats(
                catalog=catalog,
                buyer=buyer,
                zone_ids=asked.area.zone_ids,
                quantities=asked.quantities,
                wheelchairs=asked.wheelchairs,
                max_groups=asked.max_groups,
            )
    except NotTogether as refusal:
        return show_page(request, catalog, refusal=refusal, groups=len(refusal.sizes))
    except Refused as refusal:
        return show_page(request, catalog, refusal=refusal)
    return SeeOther(booking.get_absolute_url())
