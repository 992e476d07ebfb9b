"""A seller's pages: listing tickets for resale, what has become of them, and withdrawing them."""

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from bookings.errors import Refused
from bookings.inventory.catalog import catalog_by_id
from bookings.models import Booking
from bookings.orders import resales
from bookings.orders.refund_plans import Way, way_back
from bookings.roles import MAY_REFUND
from bookings.views import drafts, staff_links
from bookings.views.aftersale import NotForStaff, bought_or_404, ids_in, number_in
from bookings.views.booking import booking_page, posted_from_booking
from bookings.views.pages import SeeOther, form_page

# What was ticked is kept in a cookie.
MAX_KEPT = 60


@require_http_methods(["GET", "HEAD", "POST"])
def resell(request: HttpRequest, token: str) -> HttpResponse:
    booking = bought_or_404(token)
    if request.method != "POST":
        return _page(request, booking, drafts.kept(request))
    staff = staff_links.signed_in_staff(request)
    try:
        if staff_links.is_staff_link(booking) or (staff and not staff.has_perm(MAY_REFUND)):
            raise NotForStaff(
                _("Staff who may not refund cannot list tickets for resale. Nothing was changed.")
            )
        resales.list_tickets(
            booking=booking,
            ticket_ids=ids_in(request.POST),
            as_credit=request.POST.get("paid_as") == "credit",
            fee_percent=number_in(request.POST.get("fee", "")),
            staff_id=staff and staff.id,
        )
    except Refused as refusal:
        ticked = {f"ticket-{each[:18]}": "yes" for each in request.POST.getlist("ticket")[:MAX_KEPT]}
        typed = ticked | {"paid_as": request.POST.get("paid_as", "")[:10]}
        draft = drafts.Draft(request.path, typed).refused(refusal)
        if drafts.is_browser(request):
            return drafts.keep(request, SeeOther(request.path), draft, under=booking.get_absolute_url())
        return _page(request, booking, draft)
    return SeeOther(f"{booking.get_absolute_url()}#resale")


def _page(request: HttpRequest, booking: Booking, draft: drafts.Draft) -> HttpResponse:
    catalog, path = catalog_by_id(booking.show_id), booking.get_absolute_url()
    tickets = [each for each in resales.valid_tickets(booking) if not each.place.resale_id]
    if not (tickets or draft.refusal):
        return SeeOther(path)
    plan = resales.plan_for_all(booking)
    choices = [
        {
            "ticket": each,
            "why_not": resales.why_not(catalog, booking, each),
            "gets_minor": resales.would_get_minor(plan, each, resales.fee_for(catalog.show, each)),
            "is_ticked": f"ticket-{each.id}" in draft.typed
            or (not draft.typed and (len(tickets) == 1 or request.GET.get("ticket") == str(each.id))),
        }
        for each in tickets
    ]
    context = {
        "booking": booking,
        "show": catalog.show,
        "path": path,
        "closed": resales.why_not_now(catalog, timezone.now()),
        "choices": choices,
        "may_list": any(not each["why_not"] for each in choices),
        "earlier_minor": plan.worth_minor - plan.amount_minor,
        "has_extras": bool(plan.extras),
        "may_take_credit": Way.CREDIT in map(plan.way_for, plan.back),
        "ways": {way_back(each, at_counter=False) for each in plan.back},
        "methods": {each.method for each in plan.back},
        "wants_credit": draft.typed.get("paid_as") == "credit",
    }
    response = form_page(request, "booking/resell.html", context, refusal=draft.refusal)
    response["X-Robots-Tag"] = "noindex"
    return drafts.keep(request, response, draft.once_shown(), under=path)


@posted_from_booking
def withdraw(request: HttpRequest, token: str) -> HttpResponse:
    booking, staff = bought_or_404(token), staff_links.signed_in_staff(request)
    try:
        resales.withdraw(
            booking=booking, resale_id=number_in(request.POST.get("resale", "")), staff_id=staff and staff.id
        )
    except Refused as refusal:
        return booking_page(request, token, refusal=refusal)
    return SeeOther(f"{booking.get_absolute_url()}?withdrawn=1")
