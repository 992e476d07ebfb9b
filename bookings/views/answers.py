"""The page on which a buyer changes their answers, until the show."""

from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from bookings.customers import answers
from bookings.errors import Refused
from bookings.models import Booking, Order
from bookings.views.aftersale import bought_or_404
from bookings.views.pages import SeeOther, form_page
from bookings.views.problems import problem


@require_http_methods(["GET", "HEAD", "POST"])
def of_booking(request: HttpRequest, token: str) -> HttpResponse:
    booking = bought_or_404(token)
    return _page(request, [booking], booking.get_absolute_url())


@require_http_methods(["GET", "HEAD", "POST"])
def of_order(request: HttpRequest, token: str) -> HttpResponse:
    order = get_object_or_404(Order, token=token)
    sold = order.bookings.filter(confirmed_at__isnull=False).select_related("show__production", "show__venue")
    return _page(request, list(sold.order_by("id")), order.get_absolute_url())


def _page(request: HttpRequest, bookings: Sequence[Booking], back: str) -> HttpResponse:
    bookings, refusal = answers.still_open(bookings), None
    if not (fields := answers.fields_for(bookings)):
        button = {"link": back, "link_text": _("Go to your booking")}
        return problem(410, _("Your answers"), _("These answers can no longer be changed."), **button)
    if request.method == "POST":
        try:
            answers.change(bookings=bookings, typed=request.POST.dict())
            return SeeOther(f"{request.path}?saved")
        except Refused as refused:
            refusal = refused
            for box in fields:
                box.typed = request.POST.get(box.name)
    context = {"questions": fields, "path": request.path, "back": back, "saved": "saved" in request.GET}
    return form_page(request, "booking/answers.html", context, refusal=refusal)
