"""How buyers' pages and redirects are made."""

import hashlib
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotModified, HttpResponseRedirect
from django.middleware.csrf import get_token
from django.template import Context, Engine
from django.utils.translation import get_language

from bookings.errors import Refused
from bookings.modes import has_test_key
from bookings.views.shells import Shell, blank
from venues.organiser import current_organiser
from venues.regions import without_region

NO_STORE = {"Cache-Control": "no-store"}

FOR_EVER = "public, max-age=31536000, immutable"
# Only by a proxy, which then spares the site a crowd that polls.
FOR_A_SECOND = "public, max-age=0, s-maxage=1"


class SeeOther(HttpResponseRedirect):
    status_code = 303


def _render(template: str, context: dict[str, Any]) -> str:
    """Without the request, so no context processor runs and none can touch the database."""
    organiser = context.get("organiser") or current_organiser()
    site = {
        "organiser": organiser,
        "site_name": organiser.name,
        "sandbox": settings.PAYMENT_PROVIDER == "sandbox",
        "language": without_region(get_language()),
        # All that the header and footer depend on.
        "frame": (
            organiser,
            organiser.name,
            settings.PAYMENT_PROVIDER,
            has_test_key(),
            settings.SITE_LANGUAGES,
        ),
    }
    # A decimal comma must never get into a form value or a coordinate. Text is formatted by filters.
    return Engine.get_default().get_template(template).render(Context(site | context, use_l10n=False))


def page(template: str, context: dict[str, Any], *, status: int = 200) -> HttpResponse:
    return HttpResponse(_render(template, context), status=status, headers=NO_STORE)


def form_page(
    request: HttpRequest, template: str, context: dict[str, Any], *, refusal: Refused | None = None
) -> HttpResponse:
    """A page with forms. After a refusal it has that status, and says why."""
    context = {"csrf_token": get_token(request), "problem": str(refusal or "")} | context
    return _answer(_render(template, context), refusal)


def make_shell(template: str, context: dict[str, Any], blanks: Iterable[str]) -> Shell:
    """For a page with forms that many see alike, but for the `blanks`."""
    return Shell(_render(template, context | {name: blank(name) for name in ("csrf_token", *blanks)}))


def shell_page(
    request: HttpRequest, shell: Shell, values: dict[str, Any], *, refusal: Refused | None = None
) -> HttpResponse:
    values = {"csrf_token": get_token(request)} | values
    if not (shell.is_large and "gzip" in request.META.get("HTTP_ACCEPT_ENCODING", "")):
        return _answer(shell.filled(values), refusal)
    response = _answer(shell.gzipped(values), refusal)
    response["Content-Encoding"], response["Vary"] = "gzip", "Accept-Encoding"
    return response


def _answer(content: str | bytes, refusal: Refused | None) -> HttpResponse:
    response = HttpResponse(content, status=refusal.http_status if refusal else 200, headers=NO_STORE)
    if refusal and refusal.retry_after_seconds:
        response["Retry-After"] = refusal.retry_after_seconds
    return response


def tag_of(body: bytes) -> str:
    return f'"{hashlib.blake2s(body, digest_size=8).hexdigest()}"'


def unless_known(
    request: HttpRequest, body: bytes, content_type: str, headers: dict[str, str]
) -> HttpResponse:
    """The body, or 304 if the request has the ETag that is in `headers`."""
    if headers["ETag"] in request.headers.get("If-None-Match", ""):
        return HttpResponseNotModified(headers=headers)
    return HttpResponse(body, content_type, headers=headers)
