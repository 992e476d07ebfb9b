"""The organiser's terms, privacy notice, logo and colour."""

import re

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from bookings.views.pages import FOR_EVER, page
from venues.accents import Accent
from venues.organiser import current_organiser, last_known_organiser

_HEADING = re.compile(r"^#+[ \t]+(.+)$", re.MULTILINE)


@require_safe
def terms(request: HttpRequest) -> HttpResponse:
    return _text_page(_("Terms of sale"), current_organiser().terms)


@require_safe
def privacy(request: HttpRequest) -> HttpResponse:
    return _text_page(_("Privacy notice"), current_organiser().privacy)


def _text_page(title: str, text: str) -> HttpResponse:
    if not text:
        raise Http404
    pieces = ["", *(piece.strip() for piece in _HEADING.split(text))]
    return page("text.html", {"title": title, "sections": zip(pieces[::2], pieces[1::2], strict=True)})


@require_safe
def accent(request: HttpRequest, colour: str) -> HttpResponse:
    return HttpResponse(Accent(f"#{colour}").stylesheet, "text/css", headers={"Cache-Control": FOR_EVER})


@require_safe
def logo(request: HttpRequest) -> HttpResponse:
    """An old mail, or a process that is seconds ahead, names another logo. It gets the one that we have."""
    found = last_known_organiser().logo
    if not (found and found.path == request.path) and not (found := current_organiser().logo):
        raise Http404
    cache = FOR_EVER if found.path == request.path else "no-store"
    return HttpResponse(found.png, "image/png", headers={"Cache-Control": cache})
