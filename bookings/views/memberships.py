"""The page that sells memberships. It puts one in the basket."""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from bookings.customers.memberships import benefits
from bookings.errors import NotOnSale, Refused
from bookings.onsale import rates
from bookings.orders import items
from bookings.views import buyers
from bookings.views.pages import SeeOther, form_page
from venues.organiser import current_organiser


@require_http_methods(["GET", "HEAD", "POST"])
def memberships(request: HttpRequest) -> HttpResponse:
    if not (plans := current_organiser().open_plans):
        raise Http404
    closed = (
        "" if settings.PAYMENT_PROVIDER else _("This is not on sale online. Please ask at the box office.")
    )
    refusal = None
    if request.method == "POST":
        try:
            if closed:
                raise NotOnSale(closed)
            buyer = buyers.posting_buyer(request)
            plan_id = buyers.whole_number(request.POST.get("plan", ""), _("Press one of the buttons."))
            rates.spend(rates.HOLD, buyer=buyer.id, ip_hash=buyer.ip_hash)
            items.add_membership(buyer=buyer.id, nonce=buyer.nonce, plan_id=plan_id)
            return SeeOther(reverse("basket"))
        except Refused as refused:
            refusal = refused
    context = {
        "plans": [(plan, benefits(plan)) for plan in plans],
        "nonce": buyers.new_random(),
        "closed": closed,
    }
    response = form_page(request, "account/memberships.html", context, refusal=refusal)
    buyers.recognise(request, response)
    return response
