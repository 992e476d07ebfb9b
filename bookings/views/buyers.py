"""Tells one browser from another with a random cookie. Buyers have no account and no session row."""

import re
import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from bookings.checkout.opening import Buyer
from bookings.errors import Invalid
from bookings.models import Code
from bookings.views.addresses import address_of

COOKIE = "buyer"
# Set for a show's path once the browser has held something there. Only then is that worth a query.
BOOKED_COOKIE = "booked"
COOKIE_SECONDS = 30 * 24 * 3600

_RANDOM = re.compile(r"[A-Za-z0-9_-]{16,32}")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,18}")


def new_random() -> str:
    return secrets.token_urlsafe(16)


def buyer_id(request: HttpRequest) -> str:
    value = request.COOKIES.get(COOKIE, "")
    return value if _RANDOM.fullmatch(value) else ""


def set_cookie(response: HttpResponseBase, name: str, value: str, *, path: str = "/") -> None:
    secure = settings.SITE_URL.startswith("https://")
    response.set_cookie(name, value, COOKIE_SECONDS, path=path, secure=secure, httponly=True, samesite="Lax")


def has_booked(request: HttpRequest) -> bool:
    return BOOKED_COOKIE in request.COOKIES


def recognise(request: HttpRequest, response: HttpResponseBase) -> None:
    if not buyer_id(request):
        set_cookie(response, COOKIE, new_random())


def cookies_needed() -> str:
    return _("Nothing was held, because your browser did not send our cookie. Allow cookies and try again.")


def posting_buyer(request: HttpRequest, code: Code | None = None) -> Buyer:
    if not (known_as := buyer_id(request)):
        raise Invalid(cookies_needed())
    if not _RANDOM.fullmatch(nonce := request.POST.get("nonce", "")):
        raise Invalid(_("The form was incomplete. Please try again from this page."))
    return Buyer(known_as, nonce, get_language(), address_of(request), code)


def whole_number(text: str, problem: str) -> int:
    """Stricter than int(), which also takes signs, underscores and other scripts' digits."""
    if not _WHOLE_NUMBER.fullmatch(text := text.strip()):
        raise Invalid(problem)
    return int(text)
