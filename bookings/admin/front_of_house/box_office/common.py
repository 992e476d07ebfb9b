"""What the box office's pages share."""

import re
from typing import Any

from django.contrib.admin.models import CHANGE, LogEntry
from django.db.models import Model, QuerySet
from django.db.models.functions import Now
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import urlencode

from bookings.admin.pages import NONCE, page
from bookings.errors import Invalid, Refused, SeatsTaken
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.models import Booking, Place
from bookings.orders import baskets
from bookings.orders.baskets import Basket
from bookings.orders.box_office import KEPT_BY_STAFF
from bookings.views.buyers import whole_number
from bookings.views.pages import SeeOther
from venues.models import Show
from venues.plans.changes import name_some

# In the session: the nonce of a sale to which more is being added.
OPEN_BASKET = "box_office_basket"
DAMAGED = "The form was incomplete, so nothing was changed. Please try again from this page."


def screen(request: HttpRequest, template: str, *, status: int = 200, **context: Any) -> TemplateResponse:
    """A page of the counter, which has the buyers' stylesheet and no admin menu in the way."""
    return TemplateResponse(request, f"admin/box_office/{template}", context, status=status)


def admin_page(request: HttpRequest, template: str, title: str, about: Model, **context: Any) -> HttpResponse:
    """A form about a show or booking, in the admin's own frame."""
    response = page(request, template, title, about, **context)
    response.template_name = f"admin/box_office/{template}"
    return response


def address(name: str, *args: int | str, **query: Any) -> str:
    given = urlencode({key: value for key, value in query.items() if value}, doseq=True)
    return reverse(f"admin:box_office_{name}", args=args) + (f"?{given}" if given else "")


def go(name: str, *args: int | str, **query: Any) -> HttpResponse:
    return SeeOther(address(name, *args, **query))


def staff_id(request: HttpRequest) -> int:
    assert request.user.pk
    return request.user.pk


def nonce_in(sent: QueryDict) -> str:
    if not re.match(NONCE, nonce := sent.get("nonce", "")):
        raise Invalid(DAMAGED)
    return nonce


def numbers_in(sent: QueryDict, name: str) -> list[int]:
    return [whole_number(value, DAMAGED) for value in sent.getlist(name)]


def staff_catalog(show_id: int, *, or_series: bool = False) -> Catalog:
    try:
        catalog = catalog_by_id(show_id, fresh=True).for_staff
    except Show.DoesNotExist:
        raise Http404 from None
    if catalog.show.is_series and (not or_series or catalog.series.is_package):
        raise Http404
    return catalog


def booking_or_404(booking_id: int) -> Booking:
    """With `now` from the database's clock."""
    bookings = Booking.objects.annotate(now=Now()).select_related("show__venue", "show__production")
    return get_object_or_404(bookings, id=booking_id)


def open_basket(request: HttpRequest) -> tuple[str, Basket]:
    """The sale that this login has chosen to add more to, with its nonce. That is empty if there is none."""
    basket = baskets.of_buyer(nonce := request.session.get(OPEN_BASKET, ""), Booking.Channel.COUNTER)
    return nonce if basket else "", basket


def basket_address(booking: Booking) -> str:
    """Of the till for all that a live hold is paid with. Empty if it is alone, or in a buyer's own basket."""
    if booking.channel == Booking.Channel.COUNTER:
        basket, till = baskets.of_buyer(booking.buyer, booking.channel), ("basket", booking.buyer)
    elif booking.order and booking.channel in KEPT_BY_STAFF:
        basket, till = baskets.of_order(booking.order), ("order_till", str(booking.order.id))
    else:
        return ""
    return address(*till) if basket.has_more_than(booking) else ""


def is_live_hold(booking: Any) -> bool:
    return booking.is_live(booking.now)


def shows_on_sale() -> QuerySet[Show]:
    coming = Show.objects.filter(status=Show.Status.PUBLISHED, ends_at__gt=Now())
    return coming.select_related("production", "venue")


def explain(refusal: Refused, catalog: Catalog) -> str:
    if not isinstance(refusal, SeatsTaken):
        return str(refusal)
    return f"Already taken: {seat_names(catalog, sorted(refusal.place_ids))}. Nothing was changed."


def seat_names(catalog: Catalog, place_ids: list[int]) -> str:
    return name_some([catalog.hall.seats[place_id].seat.name for place_id in place_ids])


def cautions_on(places: QuerySet[Place]) -> dict[str, Any]:
    """The counter may sell a place that is blocked or listed for resale, but must know that it is."""
    found = places.exclude(block="", resale=None).select_related("seat__section", "zone").order_by("id")
    blocked = (f"{each} ({each.get_block_display().lower()})" for each in found if each.block)
    on_resale = (str(each) for each in found if each.resale_id)
    return {"blocked": list(dict.fromkeys(blocked)), "on_resale": list(dict.fromkeys(on_resale))}


def log(request: HttpRequest, shows: list[Show], what: str, action: int = CHANGE) -> None:
    """Into the shows' history, for what belongs to no booking."""
    LogEntry.objects.log_actions(staff_id(request), shows, action, what)


def pdf_to_print(content: bytes, name: str) -> HttpResponse:
    return HttpResponse(
        content, "application/pdf", headers={"Content-Disposition": f'inline; filename="{name}"'}
    )
