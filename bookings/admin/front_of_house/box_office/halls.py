"""Choosing a show and its places, to sell them or to block them."""

import re
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from bookings import history
from bookings.admin.edit_pages import as_id
from bookings.admin.front_of_house.box_office import common, customers, seat_map
from bookings.admin.front_of_house.box_office.common import go, screen, staff_catalog
from bookings.admin.pages import NONCE, new_nonce
from bookings.errors import Busy, Invalid, Refused
from bookings.inventory import blocks, sale
from bookings.inventory.availability import count_places, get_availability, places_behind
from bookings.inventory.catalog import Catalog
from bookings.inventory.listings import announced_series
from bookings.models import Booking, Place
from bookings.models.bookings import live_hold
from bookings.orders import baskets, box_office, choices, seats
from bookings.orders.choices import held_by
from bookings.views import again, charts, price_words, quantities
from bookings.views.buyers import whole_number
from venues.models import Series
from venues.plans.changes import counted
from venues.times import to_wall_clock

SHOWS_PER_PAGE = 30
# The newest are listed beside the map. Search finds the rest.
OPEN_HOLDS_SHOWN = 12
# In the session: the hold that this login last took to the till.
LAST_SALE = "box_office_sale"


@require_safe
def choose_show(request: HttpRequest) -> HttpResponse:
    page = Paginator(common.shows_on_sale(), SHOWS_PER_PAGE).get_page(request.GET.get("page"))
    counts, now = count_places([show.id for show in page]), timezone.now()
    rows = []
    for show in page:
        day, today = (to_wall_clock(at, show.venue.timezone).date() for at in (show.starts_at, now))
        rows.append((show, counts[show.id], day <= today))
    if "new" in request.GET:
        request.session.pop(common.OPEN_BASKET, None)
    nonce, basket = common.open_basket(request)
    seasons = announced_series().exclude(kind=Series.Kind.PACKAGE).select_related("production", "venue")
    context: dict[str, Any] = {
        "basket": basket,
        "sale": nonce or new_nonce(),
        "seasons": seasons if page.number == 1 else [],
    }
    return screen(request, "shows.html", page=page, rows=rows, **context)


@require_safe
def hall(request: HttpRequest, show_id: int) -> HttpResponse:
    """`sale` names a hold whose places are being changed. So does `form`, the nonce that made it.

    `again` names one that has run out.
    """
    catalog = staff_catalog(show_id, or_series=True)
    live = Booking.objects.filter(live_hold(), show_id=show_id).exclude(channel=Booking.Channel.RENEWAL)
    basket_nonce, basket = common.open_basket(request)
    named = Q(id=as_id(request.GET.get("sale")) or 0) | Q(buyer__in=[basket_nonce] if basket else [])
    if re.match(NONCE, form := request.GET.get("form", "")):
        named |= Q(buyer=form)
    changing = _open_sales(show_id).filter(named).first()
    left_open = None if changing or basket else _last_sale(request, show_id)
    own = _seats_of(changing)
    snapshot, areas = get_availability(show_id, fresh=True), quantities.areas(catalog)
    ended = None if changing else _ended_hold(request.GET, show_id)
    earlier = again.earlier_hold(ended, catalog, snapshot.free_seats)
    ticked = list(filter(None, map(as_id, request.GET.getlist("seat")))) or (earlier.free if earlier else own)
    asked = request.GET.dict()
    start = held_by(changing) if changing else earlier and earlier.held
    if start and "zone" not in asked:
        asked = quantities.form_of_hold(start, catalog)
    default = quantities.default_area(areas, snapshot)
    kept_off = blocks.standing_kept_off(show_id).values("zone_id", "zone__name")
    return screen(
        request,
        "hall.html",
        show=catalog.show,
        closed=sale.explain(sale.state_for(catalog, catalog.show, timezone.now()), catalog.show),
        changing=changing,
        left_open=left_open,
        ended=ended,
        earlier=earlier,
        paid_after_all=again.paid_after_all(ended),
        asked=asked,
        basket=basket,
        sale=basket_nonce,
        nonce=changing.buyer if changing else basket_nonce or new_nonce(),
        figures=seat_map.figures(catalog),
        zones=[(zone, snapshot.by_zone.get(zone.id, 0)) for zone in catalog.zones.values()],
        areas=areas,
        chosen_area=asked.get("zone") or (default and default.value),
        type_fields=[
            (box, asked.get(box.name, "1" if box.name == "quantity" else "0"))
            for box in quantities.boxes(catalog, areas)
        ],
        tier_lines=price_words.tier_lines(catalog),
        has_wheelchair_spaces=any("wheelchair" in chart.marks for chart in charts.charts_of(catalog.hall)),
        reasons=blocks.REASONS,
        kept_off=kept_off.annotate(count=Count("id")).order_by("zone__name"),
        holds=live.exclude(staff=None).order_by("-id")[:OPEN_HOLDS_SHOWN],
        **seat_map.map_context(request, catalog, ticked=ticked, own=own, regainable=_seats_of(left_open)),
    )


def _open_sales(show_id: int) -> QuerySet[Booking]:
    own = Q(show_id=show_id, subscription=None) | Q(series_id=show_id)
    return Booking.objects.filter(live_hold(), own, channel=Booking.Channel.COUNTER, replaces=None)


def _ended_hold(sent: QueryDict, show_id: int) -> Booking | None:
    named = Booking.objects.filter(
        id=as_id(sent.get("again")) or 0, show_id=show_id, replaces=None, subscription=None
    )
    ended = named.exclude(live_hold())
    return ended.first() if "again" in sent else None


def _last_sale(request: HttpRequest, show_id: int) -> Booking | None:
    """By login and not by user, because two tills may share an account."""
    booking_id = request.session.get(LAST_SALE)
    return _open_sales(show_id).filter(id=booking_id).first() if booking_id else None


def _seats_of(booking: Booking | None) -> list[int]:
    """By the ids that its map has."""
    if not booking:
        return []
    return list(
        booking.places.exclude(seat=None).values_list("seat" if booking.subscription_id else "id", flat=True)
    )


@require_POST
def hold(request: HttpRequest, show_id: int) -> HttpResponse:
    catalog = staff_catalog(show_id, or_series=True)
    if paid := again.paid_after_all(ended := _ended_hold(request.POST, show_id)):
        return go("hall", show_id, again=paid.id)
    try:
        booking = _hold(request, catalog, ended)
    except seats.NotTogether as refusal:
        messages.error(request, f"{refusal} Tick “May sit apart” to take them.")
    except Refused as refusal:
        messages.error(request, common.explain(refusal, catalog))
    else:
        request.session[LAST_SALE] = booking.id
        with suppress(Busy):
            baskets.align_deadlines(basket := baskets.of_buyer(booking.buyer, booking.channel))
            customers.follow(basket.things)
        return go("till", booking.id)
    kept = ("seat", "section", "sale", "again", "zone", "quantity", "wheelchairs", "groups")
    fields = {key: each for key, each in request.POST.lists() if key.startswith(kept)}
    if left_open := _sale_gone_back_from(request, show_id):
        fields["sale"] = [str(left_open.id)]
    return go("hall", show_id, **fields)


def _sale_gone_back_from(request: HttpRequest, show_id: int) -> Booking | None:
    """After Back the map has a new nonce. Seats of this login's open sale then mean that sale."""
    last = None if "sale" in request.POST else _last_sale(request, show_id)
    return last if set(_seats_of(last)) & set(map(as_id, request.POST.getlist("seat"))) else None


def _hold(request: HttpRequest, catalog: Catalog, ended: Booking | None) -> Booking:
    nonce = common.nonce_in(request.POST)
    if left_open := _sale_gone_back_from(request, catalog.show.id):
        nonce = left_open.buyer
    buyer = box_office.staff_buyer(staff_id=common.staff_id(request), nonce=nonce)
    if "quantity" not in request.POST:
        place_ids = common.numbers_in(request.POST, "seat")
        kept_off = places_behind(catalog, place_ids).filter(status=Place.Status.BLOCKED)
        blocked = common.cautions_on(kept_off)["blocked"]
        had = again.tickets_of(ended)
        booking = seats.hold_named_seats(catalog=catalog, buyer=buyer, place_ids=place_ids, had=had)
        if blocked:
            history.record(booking.id, "blocked_seats_taken", "; ".join(blocked), staff_id=buyer.staff_id)
        return booking
    asked = quantities.read(request.POST, catalog)
    if not asked.is_standing:
        return seats.hold_best_seats(catalog=catalog, buyer=buyer, asked=asked)
    choice = choices.choose_standing(catalog, asked.zone_ids[0], asked.quantities)
    return seats.hold_choice(catalog=catalog, buyer=buyer, choice=choice)


@require_POST
def block(request: HttpRequest, show_id: int) -> HttpResponse:
    """With no reason, it releases."""
    catalog, reason = staff_catalog(show_id), request.POST.get("reason", "")
    try:
        place_ids = sorted(set(common.numbers_in(request.POST, "seat")))
        if not place_ids or not catalog.hall.seats.keys() >= set(place_ids):
            raise Invalid("Choose seats of this show on the map first.")
        changed = blocks.set_block(show_id=show_id, place_ids=place_ids, reason=reason)
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        done = f"{counted(changed, 'seat')} {f'blocked ({reason})' if reason else 'released'}."
        if changed:
            names = "; ".join(catalog.hall.seats[place_id].seat.name for place_id in place_ids)
            common.log(request, [catalog.show], f"{done} Chosen: {names}.")
        if left := len(place_ids) - changed:
            already = "blocked for that reason" if reason else "free"
            listed = Place.objects.filter(id__in=place_ids, resale__isnull=False).exists()
            taken = "sold, held, listed for resale" if listed else "sold, held"
            done += f" {counted(left, 'seat')} left alone: {taken} or already {already}."
        messages.success(request, done)
    return go("hall", show_id, section=request.POST.get("section"))


@require_POST
def put_back(request: HttpRequest, show_id: int) -> HttpResponse:
    """Standing places that were refunded and kept off sale. They are on no map, so they go by number."""
    catalog = staff_catalog(show_id)
    try:
        zone_id, count, seen = (
            whole_number(request.POST.get(name, ""), common.DAMAGED) for name in ("zone", "count", "seen")
        )
        blocks.put_back_standing(show_id=show_id, zone_id=zone_id, count=count, seen=seen)
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        zone = catalog.show.venue.zones.get(id=zone_id)
        done = f"{zone.name}: {counted(count, 'standing place')} put back on sale."
        common.log(request, [catalog.show], done)
        messages.success(request, done)
    return go("hall", show_id)
