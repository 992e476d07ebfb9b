"""The API as a whole: its endpoints, how errors are answered, its schema and its reference page."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from pydantic import BaseModel, Field

from bookings.api import codes, customers, door, events, holds, money, orders, problems, programme, reference
from bookings.api.endpoints import one_of
from bookings.errors import Refused
from bookings.models.webhooks import Topic
from bookings.views.pages import page

# A body with a thousand wrong ids needs no longer an answer.
MAX_NAMED = 10


class Problem(BaseModel):
    type: str
    title: str
    status: int
    code: str = one_of(list(problems.CODES))
    detail: str = Field(description="In words. What a buyer might read follows `Accept-Language`.")
    fields: list[str] = Field([], description="With `invalid`: where the mistakes are.")
    seats: list[int] = Field([], description="With `seats_taken`: which.")
    remaining: int = Field(0, description="With `sold_out`: how many places are left.")
    groups: int = Field(0, description="With `not_together`: the least `max_groups` that would do.")


api = NinjaAPI(
    title="Ticketing API",
    version=version("ticketing"),
    description="Amounts are in the currency's minor unit. Later releases may add fields and values.",
    openapi_url=None,
    docs_url=None,
    urls_namespace="api",
)
for each in (programme, holds, orders, customers, money, door, codes):
    api.add_router("", each.router)
for topic in Topic:
    api.webhook(topic.value, summary=topic.label, tags=["Webhooks"])(events.event_of(topic))


@api.exception_handler(Refused)
def _refused(request: HttpRequest, refusal: Any) -> HttpResponse:
    return problems.of_refusal(refusal)


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, error: Any) -> HttpResponse:
    return problems.answer("invalid", "The body is not JSON.")


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: Any) -> HttpResponse:
    mistakes = {_field(each["loc"]): each["msg"] for each in error.errors[:MAX_NAMED]}
    detail = " ".join(f"{field}: {message}." for field, message in mistakes.items())
    return problems.answer("invalid", detail, fields=list(mistakes))


def _field(location: tuple[object, ...]) -> str:
    """Without the parts that say only whether it is in the body or the query."""
    return ".".join(str(part)[:40] for part in location if part not in ("body", "query", "path")) or "body"


@cache
def schema() -> dict[str, Any]:
    described = json.loads(json.dumps(api.get_openapi_schema(path_prefix=problems.ROOT)))
    described["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    return described


@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    body = json.dumps(schema() | {"servers": [{"url": settings.SITE_URL}]})
    return HttpResponse(body, "application/json", headers={"Access-Control-Allow-Origin": "*"})


@require_safe
def reference_page(request: HttpRequest) -> HttpResponse:
    return page("api/reference.html", reference.contents(schema()))


_ROOT = problems.ROOT.lstrip("/")
urlpatterns = [path(_ROOT, reference_page), path(f"{_ROOT}openapi.json", openapi), path(_ROOT, api.urls)]
