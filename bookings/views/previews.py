"""What search engines and link previews read about a show: schema.org data and Open Graph tags."""

import json
import re
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language

from bookings.inventory.availability import Availability, get_availability
from bookings.inventory.catalog import Catalog
from bookings.inventory.listings import Listing, PublicPrice, listing_of
from bookings.inventory.sale import Sale
from bookings.views import buyers
from bookings.views.pages import NO_STORE, page
from venues.models import Production, Show
from venues.money import to_major
from venues.organiser import current_organiser
from venues.times import format_iso

SCHEMA = "https://schema.org"
_CRAWLER = re.compile(
    r"bot\b|bot-|crawler|spider|preview|facebookexternalhit|whatsapp|mastodon|cardyb|google-"
)
# The longest crawler's name comes well before this.
_AGENT_CHARACTERS = 300
# With these escaped, no text can end the script element or open a comment in it.
_IN_SCRIPT = {ord(character): f"\\u{ord(character):04x}" for character in "<>&"}
_AVAILABILITY = {
    Sale.OPEN: "InStock",
    Sale.NOT_YET: "PreOrder",
    Sale.OFFLINE: "InStoreOnly",
    Sale.CLOSED: "OutOfStock",
    Sale.CANCELLED: "Discontinued",
}


def address_of_show(show: Show) -> str:
    return settings.SITE_URL + show.get_absolute_url()


def address_of_picture(production: Production) -> str:
    digest = production.picture_id
    return settings.SITE_URL + reverse("picture", args=[digest]) if digest else ""


def link_preview(show: Show) -> SafeString:
    return _preview(show.production, address_of_show(show), f"{show.when} · {show.venue.name}")


def preview_of_production(production: Production) -> SafeString:
    return _preview(production, settings.SITE_URL + production.get_absolute_url())


def _preview(production: Production, address: str, where: str = "") -> SafeString:
    context = {
        "title": production.title,
        "address": address,
        "picture": address_of_picture(production),
        "description": " · ".join(filter(None, [where, production.summary])),
        "site_name": current_organiser().name,
    }
    return render_to_string("show/link_preview.html", context)


def head_of(catalog: Catalog, snapshot: Availability) -> SafeString:
    """The tags for a show page's head, written once per snapshot."""
    key = ("head", catalog.show.version, get_language())
    if key not in snapshot.derived:
        event = json.dumps(_event(listing_of(catalog, snapshot)), separators=(",", ":")).translate(_IN_SCRIPT)
        script = mark_safe(f'<script type="application/ld+json">{event}</script>')
        snapshot.derived[key] = link_preview(catalog.show) + script
    return snapshot.derived[key]


def _event(listing: Listing) -> dict[str, Any]:
    show, venue, state = listing.show, listing.show.venue, listing.state
    running = "EventRescheduled" if show.schedule_version else "EventScheduled"
    organiser = current_organiser()
    event = {
        "@context": SCHEMA,
        "@type": "Event",
        "name": show.production.title,
        "description": show.production.summary,
        "image": address_of_picture(show.production),
        "url": address_of_show(show),
        "startDate": format_iso(show.starts_at, venue.timezone),
        "endDate": format_iso(show.ends_at, venue.timezone),
        "eventStatus": f"{SCHEMA}/{'EventCancelled' if state == Sale.CANCELLED else running}",
        "eventAttendanceMode": f"{SCHEMA}/OfflineEventAttendanceMode",
        # Search engines refuse an event with no address, and can look a name up.
        "location": {"@type": "Place", "name": venue.name, "address": venue.address or venue.name},
        "organizer": {"@type": "Organization", "name": organiser.name, "url": f"{settings.SITE_URL}/"},
        "offers": [_offer(listing, price, state) for price in listing.prices],
    }
    return _known(event)


def _offer(listing: Listing, price: PublicPrice, state: Sale) -> dict[str, Any]:
    show = listing.show
    gone = state in (Sale.OPEN, Sale.OFFLINE) and not listing.left_by_zone.get(price.zone_id)
    offer = {
        "@type": "Offer",
        "name": f"{price.zone}, {price.ticket_type}",
        "price": str(to_major(price.amount_minor, show.currency)),
        "priceCurrency": show.currency,
        "availability": f"{SCHEMA}/{'SoldOut' if gone else _AVAILABILITY[state]}",
        "validFrom": show.sale_opens_at and format_iso(show.sale_opens_at, show.venue.timezone),
        "url": address_of_show(show),
    }
    return _known(offer)


def _known(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value}


def is_crawler(request: HttpRequest) -> bool:
    """Anyone may claim to be one. All that it gets them is a page that sells nothing."""
    if buyers.buyer_id(request):
        return False
    return bool(_CRAWLER.search(request.META.get("HTTP_USER_AGENT", "")[:_AGENT_CHARACTERS].lower()))


def page_for_crawlers(request: HttpRequest, catalog: Catalog) -> HttpResponse:
    """In place of the waiting room, where a crawler would take a number and never get in.

    Someone who was taken for one gets their cookie here, and the page's button leads them to the queue.
    """
    snapshot = get_availability(catalog.show.id)
    key = ("for crawlers", catalog.show.version, get_language())
    if key not in snapshot.derived:
        context = {"show": catalog.show, "head": head_of(catalog, snapshot)}
        snapshot.derived[key] = page("show/behind_queue.html", context).content
    response = HttpResponse(snapshot.derived[key], headers=NO_STORE)
    buyers.recognise(request, response)
    return response
