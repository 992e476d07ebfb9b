"""Find my tickets."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import get_language
from django.views.decorators.http import require_http_methods

from bookings.errors import Invalid, Refused
from bookings.onsale import rates
from bookings.outbox import ONE_MAIL_PER
from bookings.tickets.lost import ask_for_links
from bookings.views.buyers import buyer_id, ip_hash_of, recognise
from bookings.views.forms import AddressForm
from bookings.views.pages import SeeOther, form_page


@require_http_methods(["GET", "HEAD", "POST"])
def find(request: HttpRequest) -> HttpResponse:
    response = _answer(request)
    # This may be the browser's first page, and the limit per buyer needs the cookie.
    recognise(request, response)
    return response


def _answer(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        context = {"asked": "asked" in request.GET, "minutes": ONE_MAIL_PER.seconds // 60}
        return form_page(request, "find.html", context)
    form = AddressForm(request.POST)
    try:
        if not form.is_valid():
            raise Invalid(form.problems)
        rates.spend(rates.FIND, buyer=buyer_id(request), ip_hash=ip_hash_of(request))
    except Refused as refusal:
        return form_page(request, "find.html", {"details": request.POST}, refusal=refusal)
    ask_for_links(email=form.cleaned_data["email"], language=get_language())
    return SeeOther(reverse("find") + "?asked")
