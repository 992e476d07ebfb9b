"""A code given on the show page, or in a link to it. A cookie keeps it for the buyer's holds."""

from contextlib import suppress
from typing import NamedTuple

from django.core.signing import BadSignature, Signer
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext as _

from bookings.customers import memberships
from bookings.errors import Refused
from bookings.inventory import sale
from bookings.inventory.catalog import Catalog
from bookings.models import Code
from bookings.orders import codes
from bookings.orders.choices import read_held
from bookings.views import buyers, logins

COOKIE = "code"
SALT = "bookings.code"


class Verdict(NamedTuple):
    """The code that counts, if any, and what the page says of it."""

    code: Code | None = None
    words: str = ""
    is_on_hold: bool = False

    @property
    def has_lapsed(self) -> bool:
        return bool(self.words) and not self.code


def signed(code: Code) -> str:
    return Signer(salt=SALT).sign_object(code.text)


def _remembered_text(request: HttpRequest) -> str:
    """The cookie is signed, so that codes can be tried only where the rate limit counts the tries."""
    if cookie := request.COOKIES.get(COOKIE):
        with suppress(BadSignature):
            return Signer(salt=SALT).unsign_object(cookie)
    return ""


def remembered_code(request: HttpRequest, catalog: Catalog) -> Code | None:
    if text := _remembered_text(request):
        with suppress(Refused):
            return codes.find_code(text, catalog.show)
    return None


def code_of_hold(request: HttpRequest, catalog: Catalog) -> Code | None:
    """A hold keeps its code through a new choice, wherever it was typed. Read only where it may matter."""
    if not buyers.has_booked(request) or not (catalog.has_coded_types or COOKIE in request.COOKIES):
        return None
    held = read_held(catalog.show, buyers.buyer_id(request))
    return Code.objects.select_related("promotion").get(id=held.code_id) if held and held.code_id else None


def code_to_hold_with(request: HttpRequest, catalog: Catalog) -> Code | None:
    """A code comes before a membership, unless only the membership can book yet."""
    code = code_of_hold(request, catalog) or remembered_code(request, catalog)
    if code and not _must_wait(code, catalog):
        return code
    return logins.member_code(request, catalog.show) or code


def judge(request: HttpRequest, catalog: Catalog) -> Verdict:
    """For the page, which must not promise a code that has run out since it was given."""
    if (code := code_of_hold(request, catalog)) and not code.is_membership:
        return Verdict(code, _("Your booking has the code %s, and a new choice keeps it.") % code, True)
    if not (text := _remembered_text(request)):
        return _as_a_member(request, catalog) or Verdict()
    try:
        code, tickets = codes.usable_code(text, catalog.show, buyer=buyers.buyer_id(request))
    except Refused as refusal:
        return Verdict(None, f"{text}: {refusal}")
    words = _("Your code %(code)s will be applied to your booking.") % {"code": code}
    if _must_wait(code, catalog):
        if verdict := _as_a_member(request, catalog):
            return verdict
        words = _("Your code does not open the sale early. We keep it for your booking.")
    if tickets is not None and tickets < catalog.show.max_tickets:
        words += " " + codes.cover_in_words(code, tickets)
    return Verdict(code, words)


def _as_a_member(request: HttpRequest, catalog: Catalog) -> Verdict | None:
    if not (plan := logins.plan_for(request, catalog.show)):
        return None
    words = _("Your membership “%s” counts for this show.") % plan
    return Verdict(memberships.look_alike(plan), f"{words} {' · '.join(memberships.benefits(plan))}")


def _must_wait(code: Code, catalog: Catalog) -> bool:
    return sale.state_for(catalog.with_code(code), catalog.show, timezone.now()) == sale.Sale.NOT_YET


def forget(response: HttpResponseBase, catalog: Catalog) -> None:
    response.delete_cookie(COOKIE, path=catalog.show.get_absolute_url(), samesite="Lax")
