"""Moves a subscriber to other places for the rest of the season."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from bookings.admin.front_of_house.box_office import common, seat_map
from bookings.admin.front_of_house.box_office.common import go, screen, staff_catalog
from bookings.admin.front_of_house.box_office.exchanges import choice_in
from bookings.admin.pages import new_nonce, url_of
from bookings.errors import Refused
from bookings.inventory.availability import get_availability
from bookings.seasons import subscribers
from venues.plans.changes import counted


def move(request: HttpRequest, subscription_id: int) -> HttpResponse:
    subscription = get_object_or_404(subscribers.sold(), id=subscription_id)
    catalog = staff_catalog(subscription.series_id, or_series=True)
    tickets = list(subscribers.season_tickets().filter(subscription=subscription))
    if not (tickets and catalog.nights):
        messages.info(request, "This subscriber has no nights left to move.")
        return redirect(url_of(subscription))
    if request.method == "POST":
        sent = request.POST
        try:
            ids = set(common.numbers_in(sent, "ticket"))
            subscribers.move(
                subscription=subscription,
                ticket_ids=ids,
                catalog=catalog,
                choice=choice_in(sent, catalog, len(ids)),
                nonce=common.nonce_in(sent),
                staff_id=common.staff_id(request),
            )
        except Refused as refusal:
            messages.error(request, common.explain(refusal, catalog))
            return go(
                "move_subscriber", subscription_id, ticket=sent.getlist("ticket"), section=sent.get("section")
            )
        messages.success(
            request,
            f"{counted(len(ids), 'season ticket')} moved for the rest of the season, with the same codes.",
        )
        return redirect(url_of(subscription))
    moving = [each for each in tickets if str(each.id) in request.GET.getlist("ticket")] or tickets
    context = seat_map.map_context(request, catalog, own=[each.seat_id for each in moving if each.seat_id])
    left = get_availability(catalog.show.id, fresh=True).by_zone
    return screen(
        request,
        "move_subscriber.html",
        subscription=subscription,
        show=catalog.show,
        nights=catalog.nights,
        tickets=tickets,
        moving=moving,
        nonce=new_nonce(),
        standing=[(zone, left.get(zone.id, 0)) for zone in catalog.zones.values() if zone.is_standing],
        **context | {"most": len(moving)},
    )
