"""Errors as RFC 9457 problems. Programs tell them apart by `code`."""

import json
import sys
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from bookings import errors
from bookings.db import outages
from bookings.orders.admissions import NotAdmitted
from bookings.orders.limits import OverLimit
from bookings.orders.season_holds import NightHasQueue
from bookings.orders.seats import NotTogether
from bookings.views import problems as pages

ROOT = "/api/v1/"
CONTENT_TYPE = "application/problem+json"


class Problem(errors.Refused):
    """A refusal that only the API has."""

    def __init__(self, code: str, detail: str, *, retry_after_seconds: int = 0, **more: Any) -> None:
        super().__init__(detail)
        self.code, self.more, self.http_status = code, more, CODES[code][0]
        self.retry_after_seconds = retry_after_seconds


# Each with its status and title.
CODES = {
    "invalid": (400, "The request makes no sense as it stands"),
    "unauthorized": (401, "The key is missing, unknown or revoked"),
    "forbidden": (403, "The key lacks the scope"),
    "queue": (403, "The show has a waiting room, which this key may not pass"),
    "not_found": (404, "There is no such thing"),
    "method_not_allowed": (405, "The address does not take this method"),
    "incomplete": (408, "The body did not arrive in time"),
    "seats_taken": (409, "Someone else has a seat that was asked for"),
    "sold_out": (409, "Too few places are left"),
    "not_together": (409, "The party can be seated only in groups"),
    "unavailable": (409, "What was asked for has gone"),
    "not_on_sale": (409, "The sale is not open"),
    "over_limit": (409, "That is more than one person may have"),
    "hold_ended": (409, "The hold has run out, been released or been paid"),
    "outdated": (409, "The amount or the booking has changed"),
    "refused": (409, "A rule forbids it"),
    "too_large": (413, "The body is too large"),
    "key_reused": (422, "The Idempotency-Key was used for another request"),
    "too_many": (429, "Too many requests or holds"),
    "fault": (500, "The site has a fault"),
    "busy": (503, "The site cannot answer just now"),
}
# The narrowest first.
_CODE_OF: dict[type[errors.Refused], str] = {
    errors.Invalid: "invalid",
    NotAdmitted: "queue",
    NightHasQueue: "queue",
    errors.SeatsTaken: "seats_taken",
    errors.SoldOut: "sold_out",
    NotTogether: "not_together",
    errors.Unavailable: "unavailable",
    errors.NotOnSale: "not_on_sale",
    OverLimit: "over_limit",
    errors.HoldEnded: "hold_ended",
    errors.Outdated: "outdated",
    errors.TooMany: "too_many",
    errors.Busy: "busy",
    errors.Refused: "refused",
}


def answer(code: str, detail: str, *, retry_after_seconds: int = 0, **more: Any) -> HttpResponse:
    status, title = CODES[code]
    body = {"type": f"{settings.SITE_URL}{ROOT}#{code}", "title": title, "status": status, "code": code}
    response = HttpResponse(json.dumps(body | {"detail": detail} | more), CONTENT_TYPE, status=status)
    if retry_after_seconds:
        response["Retry-After"] = retry_after_seconds
    if status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    return response


def of_refusal(refusal: errors.Refused) -> HttpResponse:
    more: dict[str, Any] = {}
    if isinstance(refusal, Problem):
        code, more = refusal.code, refusal.more
    else:
        code = next(code for kind, code in _CODE_OF.items() if isinstance(refusal, kind))
    if isinstance(refusal, errors.SoldOut):
        more = {"remaining": refusal.remaining}
    if isinstance(refusal, NotTogether):
        more = {"groups": len(refusal.sizes)}
    return answer(code, str(refusal), retry_after_seconds=refusal.retry_after_seconds, **more)


def unread(status: HTTPStatus, *, limit_bytes: int) -> HttpResponse:
    """For a request that the server turns away before Django sees it."""
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return answer("too_large", f"A body may have up to {limit_bytes:,} bytes.")
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        return answer("busy", "Buyers who are paying go first. Try again shortly.")
    code = "incomplete" if status == HTTPStatus.REQUEST_TIMEOUT else "invalid"
    return answer(code, "Only part of the body arrived, and nothing was changed.")


def server_error(request: HttpRequest) -> HttpResponse:
    """The whole site's. Outside the API it is the page."""
    if not request.path.startswith(ROOT):
        return pages.server_error(request)
    again = "Send the request again, with the same Idempotency-Key if it has one."
    if outages.is_outage(error := sys.exception()):
        outages.log_outage(error)
        return answer("busy", again, retry_after_seconds=pages.OUTAGE_RETRY_SECONDS)
    return answer("fault", f"{again} The site's log has it as {request.META.get('request_id', '')}.")
