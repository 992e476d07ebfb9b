"""Django's CSRF token, made with two calls for randomness where `get_token` makes sixty-four.

Each such call lets go of the interpreter, and together they cost more than drawing the show page.
Django's own middleware still sets the cookie and checks every POST.
"""

import secrets

from django.http import HttpRequest
from django.middleware.csrf import CSRF_ALLOWED_CHARS, CSRF_SECRET_LENGTH

_INDEX = {character: index for index, character in enumerate(CSRF_ALLOWED_CHARS)}


def _random_text() -> str:
    drawn = secrets.token_bytes(CSRF_SECRET_LENGTH)
    return "".join([CSRF_ALLOWED_CHARS[byte % len(_INDEX)] for byte in drawn])


def csrf_token(request: HttpRequest) -> str:
    """The browser's secret under a new mask, so that no two pages have the same token."""
    if "CSRF_COOKIE" not in request.META:
        request.META.update(CSRF_COOKIE=_random_text(), CSRF_COOKIE_NEEDS_UPDATE=True)
    mask = _random_text()
    pairs = zip(request.META["CSRF_COOKIE"], mask, strict=True)
    return mask + "".join(
        [CSRF_ALLOWED_CHARS[(_INDEX[one] + _INDEX[other]) % len(_INDEX)] for one, other in pairs]
    )
