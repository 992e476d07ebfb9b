"""The widget for the venue's own website: its script, its data, and the address that its links lead to."""

import gzip
import json
from datetime import timedelta
from functools import cache
from urllib.parse import quote

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.urls import resolve
from django.utils import translation
from django.views.decorators.http import require_safe

from bookings.inventory.cache import Recent
from bookings.views import buyers, feeds, widget_rows
from bookings.views.languages import page_at
from bookings.views.pages import NO_STORE, SeeOther, tag_of, unless_known
from venues.accents import DARK_PAPER
from venues.organiser import Organiser, current_organiser
from venues.regions import with_region, without_region

# The script's address never changes, so this is how long an upgrade takes to reach visitors.
SCRIPT_SECONDS = 600
BACK_COOKIE = "back"
# Enough for a long queue and then a payment.
BACK_LASTS = timedelta(hours=12)
# Quoting can treble an address, and a cookie holds 4,096 bytes.
MAX_BACK_BYTES = 1000

# Apart from the feeds' cache, which a site with many buttons would empty.
_written: Recent[tuple[bytes, str]] = Recent(size=512, lifetimes=feeds.LIFETIMES)


@cache
def _script(*, packed: bool) -> tuple[bytes, str]:
    source = (settings.ASSETS_DIR / "static/js/widget.js").read_bytes()
    body = gzip.compress(source, mtime=0) if packed else source
    return body, tag_of(body)


@require_safe
def script(request: HttpRequest) -> HttpResponse:
    packed = "gzip" in request.headers.get("Accept-Encoding", "")
    body, tag = _script(packed=packed)
    headers = {"ETag": tag, "Cache-Control": f"public, max-age={SCRIPT_SECONDS}", "Vary": "Accept-Encoding"}
    response = unless_known(request, body, "text/javascript; charset=utf-8", feeds.OPEN_TO_ALL | headers)
    if packed and response.content:
        response["Content-Encoding"] = "gzip"
    return response


@require_safe
def data(request: HttpRequest) -> HttpResponse:
    """What to show in place of a link to `page`. It is the same for everyone, as a feed is."""
    language, organiser = _language_asked(request) or settings.SITE_LANGUAGES[0], current_organiser()
    try:
        route = resolve(request.GET.get("page", "").removesuffix("/") + "/")
        kind, slug = route.url_name, route.kwargs.get("slug", "")
        key = (kind, slug, language, organiser)
        return feeds.shared(request, key, "application/json", lambda: _write(*key), kept=_written)
    except Http404:
        # The script may read this, and so tell a page that has gone from a site that is down.
        return JsonResponse({"error": "No such page."}, status=404, headers=feeds.OPEN_TO_ALL | NO_STORE)


def _write(kind: str | None, slug: str, language: str, organiser: Organiser) -> bytes:
    with translation.override(language):
        match kind:
            case "programme":
                contents = widget_rows.of_programme()
            case "production":
                contents = widget_rows.of_production(slug)
            case "show" | "series":
                contents = widget_rows.of_sale(slug)
            case _:
                raise Http404
    answer = contents._asdict() | {
        "rows": [row._asdict() for row in contents.rows],
        "language": without_region(language),
        # A button's fill and its text.
        "on_light": [organiser.accent.on_light, "#ffffff"],
        "on_dark": [organiser.accent.on_dark, DARK_PAPER],
    }
    return json.dumps(answer, ensure_ascii=False, separators=(",", ":")).encode()


def _language_asked(request: HttpRequest) -> str:
    """The first of the host page's language tags that the site offers, with its region's clock."""
    for tag in map(str.lower, request.GET.getlist("language")):
        for code in (tag, tag.partition("-")[0]):
            if code in settings.SITE_LANGUAGES:
                return with_region(code, tag)
    return ""


@require_safe
def arrive(request: HttpRequest) -> HttpResponse:
    """Notes the language and the way back in cookies, so that the pages stay the same for everyone."""
    response = SeeOther(page_at(request.GET.get("page", "")), headers=NO_STORE)
    if language := _language_asked(request):
        buyers.set_cookie(response, settings.LANGUAGE_COOKIE_NAME, without_region(language))
    if back := _way_back(request.GET.get("back", "")):
        secure = settings.SITE_URL.startswith("https://")
        response.set_cookie(BACK_COOKIE, quote(back, safe=""), BACK_LASTS, secure=secure, samesite="Lax")
    elif BACK_COOKIE in request.COOKIES:
        response.delete_cookie(BACK_COOKIE)
    return response


def _way_back(address: str) -> str:
    roots = (root for website in current_organiser().websites for root in website.roots)
    root = next((each for each in roots if address.startswith(each)), "")
    return address if root and len(address.encode()) <= MAX_BACK_BYTES else root
