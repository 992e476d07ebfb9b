"""Joining the waitlist, and one party's own page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from bookings.checkout import waitlist
from bookings.errors import Invalid, Refused
from bookings.models import WaitlistEntry
from bookings.onsale import rates
from bookings.views import buyers
from bookings.views.forms import AddressForm
from bookings.views.pages import SeeOther, form_page
from bookings.views.show import catalog_or_404


@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, slug: str) -> HttpResponse:
    catalog = catalog_or_404(slug)
    if not waitlist.takes_entries(catalog):
        return SeeOther(catalog.show.get_absolute_url())
    context = {
        "show": catalog.show,
        "path": request.path,
        "nonce": buyers.new_random(),
        "details": request.POST,
    }
    refusal = None
    if request.method == "POST":
        try:
            buyer, form = buyers.posting_buyer(request), AddressForm(request.POST)
            size = buyers.whole_number(
                request.POST.get("size", ""), _("Give the size of your party in digits.")
            )
            if not form.is_valid():
                raise Invalid(form.problems)
            rates.spend(rates.WAITLIST, buyer=buyer.id, address=buyer.address)
            entry = waitlist.join(catalog=catalog, buyer=buyer, email=form.cleaned_data["email"], size=size)
            return SeeOther(entry.get_absolute_url() if entry else f"{request.path}?joined")
        except Refused as refused:
            refusal = refused
    response = form_page(
        request, "waitlist.html", context | {"joined": "joined" in request.GET}, refusal=refusal
    )
    buyers.recognise(request, response)
    return response


@require_http_methods(["GET", "HEAD", "POST"])
def entry(request: HttpRequest, token: str) -> HttpResponse:
    found = get_object_or_404(
        WaitlistEntry.objects.select_related("booking", "show__venue", "show__production"), token=token
    )
    if request.method == "POST":
        waitlist.leave(entry=found)
        return SeeOther(request.path)
    if found.booking:
        return SeeOther(found.booking.get_absolute_url())
    ahead = WaitlistEntry.objects.filter(
        show=found.show, status=WaitlistEntry.Status.WAITING, id__lt=found.id
    )
    context = {"show": found.show, "path": request.path, "entry": found, "ahead": ahead.count()}
    return form_page(request, "waitlist.html", context)
