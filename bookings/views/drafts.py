"""What was typed on a booking's page, and why it was refused, carried over a redirect in a signed cookie.

A browser is never left on the answer to a POST, where Back or a reload would ask to send the form again.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponse

from bookings.errors import Refused

COOKIE = "draft"
KEPT_SECONDS = 24 * 3600
# nginx allows 4 kB for all of an answer's headers.
MAX_COOKIE_BYTES = 2500
# The longest that any field takes, which is a gift card's message.
MAX_VALUE = 300

_DETAILS = ("name", "email", "access", "give_", "donation_", "amount", "recipient", "message", "news")
_CHOICES = ("type_", "extra_", "pays_")


@dataclass(frozen=True)
class Draft:
    # The page that it is for.
    path: str = ""
    typed: dict[str, str] = field(default_factory=dict)
    # The types and quantities in `typed` are for this revision of the booking.
    revision: int = 0
    # The rest is shown once. `at` names the part of the page that was being used.
    at: str = ""
    problem: str = ""
    status: int = 200
    retry_after_seconds: int = 0
    invalid: list[str] = field(default_factory=list)

    @property
    def refusal(self) -> Refused | None:
        if not self.problem:
            return None
        refusal = Refused(self.problem)
        refusal.http_status, refusal.retry_after_seconds = self.status, self.retry_after_seconds
        return refusal

    def refused(self, refusal: Refused) -> "Draft":
        wait = refusal.retry_after_seconds
        return replace(self, problem=str(refusal), status=refusal.http_status, retry_after_seconds=wait)

    def once_shown(self) -> "Draft":
        return Draft(self.path, self.typed, self.revision)

    def typed_for(self, revision: int) -> dict[str, str]:
        if revision == self.revision:
            return self.typed
        return {name: value for name, value in self.typed.items() if not name.startswith(_CHOICES)}


def of_form(
    request: HttpRequest, path: str, *, choices: bool = True, code: bool = True, **more: Any
) -> Draft:
    """What the form has, less the parts that the booking has taken over."""
    typed = {
        name: str(value)[:MAX_VALUE]
        for name, value in request.POST.items()
        if name.startswith(_DETAILS) or (code and name == "code") or (choices and name.startswith(_CHOICES))
    }
    revision = request.POST.get("revision", "")
    is_number = revision.isascii() and revision.isdigit() and len(revision) < 10
    return Draft(path, typed, int(revision) if is_number else 0, **more)


def is_browser(request: HttpRequest) -> bool:
    """Scripts and other clients have no Back button, and are told of a refusal at once."""
    return "text/html" in request.headers.get("Accept", "")


def kept(request: HttpRequest) -> Draft:
    if cookie := request.COOKIES.get(COOKIE):
        try:
            draft = Draft(**signing.loads(cookie, salt=__name__, max_age=KEPT_SECONDS))
        except signing.BadSignature:
            return Draft()
        if draft.path == request.path:
            return draft
    return Draft()


def keep(request: HttpRequest, response: HttpResponse, draft: Draft, *, under: str) -> HttpResponse:
    """Until the browser closes, for the pages under one booking's address. An empty draft is forgotten."""
    if draft.typed or draft.problem or draft.at:
        cookie = _packed(draft)
        if len(cookie) > MAX_COOKIE_BYTES:
            cookie = _packed(replace(draft, typed={}))
        secure = settings.SITE_URL.startswith("https://")
        response.set_cookie(COOKIE, cookie, path=under, secure=secure, httponly=True, samesite="Lax")
    elif COOKIE in request.COOKIES:
        response.delete_cookie(COOKIE, path=under, samesite="Lax")
    return response


def _packed(draft: Draft) -> str:
    return signing.dumps(asdict(draft), salt=__name__, compress=True)
