"""A code given on the show page, or in a link to it. A cookie keeps it until there is a hold."""

from contextlib import suppress

from django.core.signing import BadSignature, Signer
from django.http import HttpRequest

from bookings.checkout.codes import find_code
from bookings.errors import Refused
from bookings.inventory.catalog import Catalog
from bookings.models import Code

COOKIE = "code"
SALT = "bookings.code"


def signed(code: Code) -> str:
    return Signer(salt=SALT).sign_object(code.text)


def remembered_code(request: HttpRequest, catalog: Catalog) -> Code | None:
    """The cookie is signed, so that codes can be tried only where the rate limit counts the tries."""
    if cookie := request.COOKIES.get(COOKIE):
        with suppress(BadSignature, Refused):
            return find_code(Signer(salt=SALT).unsign_object(cookie), catalog.show)
    return None


def as_seen_with(code: Code | None, catalog: Catalog) -> Catalog:
    return catalog.for_presale if code and code.promotion.opens_early else catalog
