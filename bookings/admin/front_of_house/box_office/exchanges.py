"""Moving tickets to other places or another show: choose, see the difference, confirm."""

from typing import NamedTuple

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_safe

from bookings.admin.edit_pages import as_id
from bookings.admin.front_of_house.box_office import common, seat_map
from bookings.admin.front_of_house.box_office.common import DAMAGED, booking_or_404, go, screen, staff_catalog
from bookings.admin.pages import new_nonce, url_of
from bookings.admin.sales.outcomes import Outcome
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import resale_places, sale
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import Catalog
from bookings.models import Booking, Line, Place, Ticket
from bookings.models.bookings import live_hold
from bookings.models.places import SELLING_ORDER
from bookings.orders import choices, exchanges, prices, trade_ins
from bookings.orders.choices import Choice
from bookings.orders.exchanges import Difference
from bookings.orders.refund_plans import for_staff, plan_refund
from bookings.roles import MAY_REFUND
from bookings.tickets.wallets import with_places
from venues.money import format_money
from venues.plans.changes import counted


class Quote(NamedTuple):
    lines: list[Line]
    # Above zero the buyer pays; below, money goes back.
    difference_minor: int
    ways_back: list[str]
    # The part of a fall in price that an earlier refund has paid already.
    already_back_minor: int


def _valid_tickets(booking: Booking) -> list[Ticket]:
    return list(with_places(booking.tickets.filter(status=Ticket.Status.VALID)))


@require_safe
def choose(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = booking_or_404(booking_id)
    valid, shows = _valid_tickets(booking), list(common.shows_on_sale().filter(currency=booking.currency))
    if not valid or not shows:
        lacking = "No show is on sale to move to." if valid else "This booking has no valid tickets to move."
        messages.info(request, lacking)
        return redirect(url_of(booking))
    by_id = {show.id: show for show in shows}
    target = by_id.get(as_id(request.GET.get("show")) or booking.show_id, shows[0])
    catalog, snapshot = staff_catalog(target.id), get_availability(target.id, fresh=True)
    moving = [ticket for ticket in valid if str(ticket.id) in request.GET.getlist("ticket")] or valid
    own = [ticket.place_id for ticket in moving]
    context = seat_map.map_context(request, catalog, own=own) | {"most": len(moving)}
    return screen(
        request,
        "move.html",
        booking=booking,
        show=catalog.show,
        shows=shows,
        tickets=valid,
        moving=moving,
        any_used=any(ticket.admitted_at for ticket in moving),
        strands_extras=trade_ins.strands_extras(booking, moving),
        standing=[(z, snapshot.by_zone.get(z.id, 0)) for z in catalog.zones.values() if z.is_standing],
        **context,
    )


def review(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = booking_or_404(booking_id)
    sent = request.POST if request.method == "POST" else request.GET
    catalog = staff_catalog(as_id(sent.get("show")) or booking.show_id)
    try:
        ticket_ids = sorted(set(common.numbers_in(sent, "ticket")))
        choice = choice_in(sent, catalog, len(ticket_ids))
        ticket_ids, choice = _only_what_moves(booking, ticket_ids, choice)
        if request.method == "POST":
            return _confirm(request, booking, catalog, ticket_ids, choice)
        return _review(request, booking, catalog, ticket_ids, choice)
    except Refused as refusal:
        messages.error(request, common.explain(refusal, catalog))
        again = {"show": catalog.show.id, "ticket": sent.getlist("ticket"), "section": sent.get("section")}
        return go("move", booking.id, **again)


def choice_in(sent: QueryDict, catalog: Catalog, tickets: int) -> Choice:
    if zone_id := as_id(sent.get("zone")):
        return choices.choose_standing(catalog, zone_id, {None: tickets})
    if len(place_ids := common.numbers_in(sent, "seat")) != tickets:
        raise Invalid(f"Choose {counted(tickets, 'seat')}, one for each ticket that moves.")
    return choices.choose_seats(catalog, place_ids)


def _only_what_moves(booking: Booking, ticket_ids: list[int], choice: Choice) -> tuple[list[int], Choice]:
    """Void tickets count too, so that the second half of a double click asks for the same."""
    tickets = list(booking.tickets.filter(id__in=ticket_ids))
    moving, choice = exchanges.leave_in_place(tickets, choice)
    staying = {ticket.id for ticket in tickets if ticket not in moving}
    return [each for each in ticket_ids if each not in staying], choice


def _quote(booking: Booking, catalog: Catalog, ticket_ids: list[int], choice: Choice) -> Quote | None:
    """None once one of the tickets is no longer valid."""
    tickets = [ticket for ticket in _valid_tickets(booking) if ticket.id in ticket_ids]
    if len(tickets) < len(ticket_ids):
        return None
    lines = exchanges.quote(catalog, tickets, choice)
    credit_minor = trade_ins.credit_for(lines)
    plan = plan_refund(booking, tickets=tickets, credit_minor=credit_minor, at_counter=True)
    # Extras that would be left over keep the move from being made, so they are not in its sum.
    cheaper_minor = sum(each.line.price_minor for each in tickets) - credit_minor
    back_minor = min(plan.amount_minor, cheaper_minor)
    difference_minor = prices.total_minor(lines) - credit_minor - back_minor
    return Quote(lines, difference_minor, for_staff(plan.shares), cheaper_minor - back_minor)


def _same_prices(lines: list[Line]) -> bool:
    return all(line.replaces and line.price_minor == line.replaces.line.price_minor for line in lines)


def _ways(request: HttpRequest, booking: Booking, difference_minor: int) -> dict[Difference, str]:
    amount = format_money(abs(difference_minor), booking.currency)
    if difference_minor > 0:
        return {
            Difference.CASH: f"Take {amount} in cash",
            Difference.TERMINAL: f"Take {amount} on the card terminal",
            Difference.PAY_LINK: "Give a pay link",
            Difference.KEEP_PRICE: "Move at no charge",
        }
    # With nothing to take, any way of paying settles it.
    if not difference_minor:
        return {Difference.CASH: "Move the tickets"}
    refund = {Difference.CASH: f"Move and refund {amount}"} if request.user.has_perm(MAY_REFUND) else {}
    return refund | {Difference.KEEP_PRICE: "Move with no refund"}


def _places_for(catalog: Catalog, choice: Choice) -> QuerySet[Place]:
    """The seats that were chosen, or the standing places that would be sold next."""
    places = catalog.show.places
    if seats := [item.place_id for item in choice.wanted if item.place_id]:
        return places.filter(id__in=seats)
    free = places.filter(zone=choice.wanted[0].zone_id, status=Place.Status.FREE).order_by(*SELLING_ORDER)
    return places.filter(id__in=free.values("id")[: len(choice.wanted)])


def _review(
    request: HttpRequest, booking: Booking, catalog: Catalog, ticket_ids: list[int], choice: Choice
) -> HttpResponse:
    if not (quote := _quote(booking, catalog, ticket_ids, choice)):
        raise Outdated("One of those tickets has just been refunded or replaced. Choose again.")
    ways = _ways(request, booking, quote.difference_minor)
    # All that would refuse the move is said before any money is asked for.
    now, tickets = timezone.now(), [line.replaces for line in quote.lines if line.replaces]
    sale.require_open(catalog, catalog.show, now)
    resale_places.require_not_listed(tickets)
    obstacle, stays_in_show = (
        exchanges.why_not_rebook(booking, tickets),
        catalog.show.id == booking.show_id,
    )
    if obstacle and not stays_in_show:
        raise Refused(obstacle)
    if stays_in_show and _same_prices(quote.lines):
        obstacle = ""
    elif obstacle:
        ways = {Difference.KEEP_PRICE: ways.get(Difference.KEEP_PRICE, "Move the tickets")}
    chosen = _places_for(catalog, choice)
    taken = chosen.filter(Q(status=Place.Status.SOLD) | live_hold("booking__"))
    return screen(
        request,
        "move_review.html",
        booking=booking,
        show=catalog.show,
        quote=quote,
        amount_minor=abs(quote.difference_minor) + quote.already_back_minor,
        ways=ways.items(),
        some_stay=len(set(request.GET.getlist("ticket"))) > len(ticket_ids),
        obstacle=obstacle,
        extras_in_the_way=obstacle == trade_ins.EXTRAS_IN_THE_WAY,
        taken=common.seat_names(catalog, taken_ids) if (taken_ids := [place.id for place in taken]) else "",
        **common.cautions_on(chosen),
        fields=[(name, each) for name in ("ticket", "seat", "zone") for each in request.GET.getlist(name)],
        nonce=new_nonce(),
    )


def _confirm(
    request: HttpRequest, booking: Booking, catalog: Catalog, ticket_ids: list[int], choice: Choice
) -> HttpResponse:
    if (way := request.POST.get("settle", "")) not in list(Difference):
        raise Invalid(DAMAGED)
    # With no quote this is the second half of a double click, or a refusal: `exchange` tells which.
    if quote := _quote(booking, catalog, ticket_ids, choice):
        if request.POST.get("quoted") != str(quote.difference_minor):
            raise Outdated("The price has changed since you saw it, so nothing was moved. Choose again.")
        if way not in [*_ways(request, booking, quote.difference_minor), Difference.KEEP_PRICE]:
            raise PermissionDenied
    asked = exchanges.Exchange(
        booking=booking,
        ticket_ids=ticket_ids,
        show_id=catalog.show.id,
        choice=choice,
        difference=Difference(way),
        staff_id=common.staff_id(request),
        nonce=common.nonce_in(request.POST),
    )
    outcome = Outcome(booking, asked.staff_id)
    moved = exchanges.exchange(asked)
    if Booking.objects.filter(id=moved.id, status=Booking.Status.CONFIRMED).exists():
        what = f"{counted(len(ticket_ids), 'ticket')} moved. The old codes are void."
        messages.success(request, f"{what} {outcome.money()}".strip())
    return go("done", moved.id, refund=outcome.refund_ids())
