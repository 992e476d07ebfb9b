"""The programme, and its pictures."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Max, Min
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_safe

from bookings.inventory.availability import count_available
from bookings.inventory.recent import Recent
from bookings.inventory.sale import Sale, sale_state
from bookings.views.pages import page
from venues.models import Picture, Production, Show
from venues.money import format_money

SHOWS_PER_PAGE = 60
FEW_LEFT = 20
FOR_EVER = "public, max-age=31536000, immutable"


@dataclass(frozen=True)
class Listing:
    show: Show
    lowest_minor: int
    highest_minor: int
    left: int

    @property
    def price(self) -> str:
        if not self.highest_minor:
            return _("Free")
        lowest = format_money(self.lowest_minor, self.show.currency)
        return lowest if self.lowest_minor == self.highest_minor else _("from %s") % lowest

    @property
    def note(self) -> str:
        state = sale_state(self.show, timezone.now(), costs_money=bool(self.highest_minor))
        if state == Sale.OPEN and self.left <= FEW_LEFT:
            return ngettext("%d left", "%d left", self.left) % self.left if self.left else _("Sold out")
        notes = {
            Sale.NOT_YET: _("On sale soon"),
            Sale.CLOSED: _("Sale closed"),
            Sale.OFFLINE: _("Box office only"),
        }
        return notes.get(state, "")


_pages: Recent[list[Listing]] = Recent(size=16)


@require_safe
def programme(request: HttpRequest) -> HttpResponse:
    asked = request.GET.get("page", "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 4 else 1
    listings = _pages.get(number, lambda: upcoming((number - 1) * SHOWS_PER_PAGE, SHOWS_PER_PAGE + 1))
    productions: dict[Production, list[Listing]] = {}
    for listing in listings[:SHOWS_PER_PAGE]:
        productions.setdefault(listing.show.production, []).append(listing)
    more = len(listings) > SHOWS_PER_PAGE
    context = {"productions": productions.items(), "earlier": number - 1, "later": more and number + 1}
    return page("programme.html", context)


def upcoming(skip: int, count: int) -> list[Listing]:
    coming = Show.objects.filter(status=Show.Status.PUBLISHED, ends_at__gt=Now()).select_related(
        "production", "venue"
    )
    priced = coming.annotate(lowest=Min("prices__amount_minor"), highest=Max("prices__amount_minor"))
    shows: list[Any] = list(priced.order_by("starts_at", "id")[skip : skip + count])
    left = count_available([show.id for show in shows])
    return [Listing(show, show.lowest or 0, show.highest or 0, left[show.id]) for show in shows]


@require_safe
def picture(request: HttpRequest, digest: str) -> HttpResponse:
    found = get_object_or_404(Picture, digest=digest)
    return HttpResponse(bytes(found.content), found.content_type, headers={"Cache-Control": FOR_EVER})
