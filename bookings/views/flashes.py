"""What one request hands to the page that it redirects to, in a signed cookie that is read once."""

from typing import Any

from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from bookings.views import buyers
from bookings.views.pages import SeeOther

COOKIE = "flash"
SALT = "bookings.flash"
# Enough for a redirect on a bad connection.
LASTS_SECONDS = 60
# nginx allows 4 kB for all of an answer's headers.
MAX_CHARACTERS = 2500


def redirect(address: str, details: dict[str, Any]) -> HttpResponse | None:
    """None if the details are too long to hand over."""
    value = signing.dumps(details, salt=SALT, compress=True)
    if len(value) > MAX_CHARACTERS:
        return None
    response = SeeOther(address)
    buyers.set_cookie(response, COOKIE, value, path=address.partition("?")[0])
    return response


def read(request: HttpRequest) -> dict[str, Any]:
    if not (value := request.COOKIES.get(COOKIE)):
        return {}
    try:
        return signing.loads(value, salt=SALT, max_age=LASTS_SECONDS)
    except signing.BadSignature:
        return {}


def clear(request: HttpRequest, response: HttpResponseBase) -> None:
    if COOKIE in request.COOKIES:
        response.delete_cookie(COOKIE, path=request.path, samesite="Lax")
