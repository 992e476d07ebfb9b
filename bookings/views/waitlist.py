"""Joining the waitlist, and one party's own page."""

from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from bookings.errors import Invalid, Refused
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.mail.notices import over_the_limit
from bookings.models import Mail, WaitlistEntry
from bookings.onsale import rates
from bookings.orders import waitlist
from bookings.views import buyers, flashes
from bookings.views.buyers import ip_hash_of
from bookings.views.forms import AddressForm
from bookings.views.pages import SeeOther, form_page
from bookings.views.show import catalog_or_404

USUAL_SIZE = 2


@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, slug: str) -> HttpResponse:
    catalog = catalog_or_404(slug)
    if not waitlist.takes_entries(catalog):
        return SeeOther(catalog.show.get_absolute_url())
    refusal, given = None, flashes.read(request) or request.GET.dict()
    if request.method == "POST":
        try:
            buyer, form, wish = buyers.posting_buyer(request), AddressForm(request.POST), _wish(request)
            if not form.is_valid():
                raise Invalid(form.problems)
            rates.spend(rates.WAITLIST, buyer=buyer.id, ip_hash=buyer.ip_hash)
            entry = waitlist.join(catalog=catalog, buyer=buyer, email=form.cleaned_data["email"], **wish)
            return SeeOther(entry.get_absolute_url() if entry else f"{request.path}?joined")
        except Refused as refused:
            refusal = refused
    context = {
        "show": catalog.show,
        "path": request.path,
        "nonce": buyers.new_random(),
        "joined": "joined" in request.GET,
        **_form(catalog, request.POST if refusal else _suggested(catalog) | given),
    }
    response = form_page(request, "waitlist.html", context, refusal=refusal)
    flashes.clear(request, response)
    buyers.recognise(request, response)
    return response


def _wish(request: HttpRequest) -> dict[str, Any]:
    size, zone = request.POST.get("size", ""), request.POST.get("zone")
    return {
        "size": buyers.whole_number(size, _("Give the size of your party in digits.")),
        "zone_id": buyers.whole_number(zone, _("That zone is not on sale for this show.")) if zone else None,
    }


def _suggested(catalog: Catalog) -> dict[str, Any]:
    """Any zone if all are full, and otherwise the first that is."""
    show, stock = catalog.show, get_availability(catalog.show.id)
    size = min(USUAL_SIZE, show.max_tickets, show.max_per_person or USUAL_SIZE)
    wishes = (None, *waitlist.public_zones(catalog))
    full = (each for each in wishes if waitlist.may_join(catalog, stock, size=size, zone_id=each))
    return {"size": str(size), "zone": str(next(full, None) or "")}


def _form(catalog: Catalog, details: Mapping[str, Any]) -> dict[str, Any]:
    zones = [(str(zone.id), zone.name) for zone in catalog.zones.values()]
    return {"details": details, "zones": zones if len(zones) > 1 else []}


@require_http_methods(["GET", "HEAD", "POST"])
def entry(request: HttpRequest, token: str) -> HttpResponse:
    found = get_object_or_404(
        WaitlistEntry.objects.select_related("booking", "zone", "show__venue", "show__production"),
        token=token,
    )
    refusal = None
    if request.method == "POST" and not found.booking:
        try:
            if "size" in request.POST:
                rates.spend(rates.WAITLIST, buyer=f"party-{found.id}", ip_hash=ip_hash_of(request))
                waitlist.change(entry=found, **_wish(request))
            else:
                waitlist.leave(entry=found)
            return SeeOther(request.path)
        except Refused as refused:
            refusal = refused
    if found.booking:
        return SeeOther(found.booking.get_absolute_url())
    catalog, mails = catalog_by_id(found.show_id), list(found.mails.all())
    stored = {"size": str(found.size), "zone": str(found.zone_id or "")}
    context = {
        "show": found.show,
        "path": request.path,
        "entry": found,
        "ahead": waitlist.parties_ahead(found),
        "is_open": waitlist.may_yet_offer(catalog),
        "last_mail": mails[-1] if mails else None,
        "taken_off": any(mail.kind == Mail.Kind.OVER_LIMIT for mail in mails) and over_the_limit(),
        **_form(catalog, request.POST if refusal else stored | flashes.read(request)),
    }
    response = form_page(request, "waitlist.html", context, refusal=refusal)
    flashes.clear(request, response)
    response["X-Robots-Tag"] = "noindex"
    return response
