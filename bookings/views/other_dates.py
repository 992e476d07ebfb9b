"""A subscriber exchanges one night for another date of the same production."""

from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.models import Booking, Ticket
from bookings.models.bookings import live_hold
from bookings.onsale import rates
from bookings.orders import exchanges
from bookings.orders.choices import Choice, Wanted
from bookings.seasons import other_dates
from bookings.tickets.wallets import with_places
from bookings.views import buyers, drafts, staff_links
from bookings.views.aftersale import NotForStaff, bought_or_404
from bookings.views.pages import SeeOther, form_page
from venues.models import Show


@require_http_methods(["GET", "HEAD", "POST"])
def exchange(request: HttpRequest, token: str) -> HttpResponse:
    booking, draft = bought_or_404(token), drafts.kept(request)
    path = booking.get_absolute_url()
    if request.method == "POST":
        try:
            return SeeOther(_exchange(request, booking).get_absolute_url())
        except Refused as refusal:
            draft = drafts.Draft(request.path).refused(refusal)
            if drafts.is_browser(request):
                return drafts.keep(request, SeeOther(request.path), draft, under=path)
    until = exchanges.exchanges_end_at(booking)
    valid = with_places(booking.tickets.filter(status=Ticket.Status.VALID, admitted_at=None))
    own = [each for each in valid if each.is_on_season_ticket] if until and timezone.now() < until else []
    moving = [each for each in own if str(each.id) in request.GET.getlist("ticket")] or own
    context = {
        "booking": booking,
        "show": booking.show,
        "path": path,
        "until": until,
        "tickets": own,
        "moving": moving,
        "pending": not staff_links.is_staff_link(booking)
        and booking.replacements.filter(live_hold()).first(),
        "dates": [(each, buyers.new_random()) for each in other_dates.other_dates(booking, moving)]
        if own
        else [],
    }
    response = form_page(request, "booking/exchange.html", context, refusal=draft.refusal)
    response["X-Robots-Tag"] = "noindex"
    buyers.recognise(request, response)
    return drafts.keep(request, response, drafts.Draft(), under=path)


def _numbers(form: QueryDict, name: str) -> list[int]:
    problem = _("The form was incomplete. Please try again from this page.")
    return [buyers.whole_number(each, problem) for each in form.getlist(name)]


def _exchange(request: HttpRequest, booking: Booking) -> Booking:
    if staff_links.is_staff_link(booking):
        raise NotForStaff(_("Staff take payment at the till."))
    buyer, form = buyers.posting_buyer(request), request.POST
    rates.spend(rates.HOLD, buyer=buyer.id, ip_hash=buyer.ip_hash)
    tickets = list(with_places(booking.tickets.filter(id__in=_numbers(form, "ticket"))))
    show = Show.objects.filter(id__in=_numbers(form, "show"), status=Show.Status.PUBLISHED).first()
    if not (tickets and show):
        raise Invalid(_("The form was incomplete. Please try again from this page."))
    catalog = catalog_by_id(show.id, fresh=True)
    date = other_dates.priced(catalog, tickets, _wanted(catalog, tickets, _numbers(form, "seat")))
    if not date.wanted or form.get("quoted") != str(date.difference_minor):
        raise Outdated(
            _("The price has changed since you saw it, so nothing was changed. Please choose again.")
        )
    asked = exchanges.Exchange(
        booking=booking,
        ticket_ids=[each.id for each in tickets],
        show_id=show.id,
        choice=Choice(tuple(date.wanted), ""),
        difference=exchanges.Difference.PAY_LINK,
        staff_id=None,
        nonce=buyer.nonce,
        browser=buyer.id,
    )
    return exchanges.exchange(asked)


def _wanted(catalog: Catalog, tickets: list[Ticket], place_ids: list[int]) -> list[Wanted]:
    if not any(each.line.seat_id for each in tickets):
        return [Wanted(each.line.zone_id) for each in tickets]
    seats = [catalog.hall.seats[each] for each in dict.fromkeys(place_ids) if each in catalog.hall.seats]
    # Wheelchair spaces and companion seats go only to a party that has a wheelchair space.
    had_access = any(each.line.seat and each.line.seat.access for each in tickets)
    if len(seats) != len(tickets) or (any(entry.seat.access for entry in seats) and not had_access):
        raise Invalid(_("The form was incomplete. Please try again from this page."))
    return [Wanted(entry.zone_id, None, entry.place_id, entry.seat.id) for entry in seats]
