"""What all endpoints share: the key with its scope and rate, replays of writes, and the schema's entries."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

from django.http import HttpRequest, HttpResponse
from ninja import Path, Router
from ninja.security import HttpBearer
from pydantic import BaseModel, ConfigDict, Field

from bookings.api import keys, problems, replays
from bookings.api.problems import Problem
from bookings.errors import Invalid
from bookings.models import ApiKey

Scope = ApiKey.Scope
Endpoint = Callable[..., BaseModel]

MAX_ID = 2**63 - 1
SLUG, REFERENCE = "^[A-Za-z0-9_-]{1,120}$", "^[A-Za-z0-9]{8,9}$"
Id = Annotated[int, Field(ge=1, le=MAX_ID)]
Slug = Annotated[str, Field(pattern=SLUG)]
IdInPath = Annotated[int, Path(ge=1, le=MAX_ID)]
SlugInPath = Annotated[str, Path(pattern=SLUG)]
ReferenceInPath = Annotated[str, Path(pattern=REFERENCE)]

_ALWAYS = (400, 401, 403, 404, 429, 503)
_OF_WRITES = (409, 413, 422)
_IDEMPOTENCY_KEY = {
    "in": "header",
    "name": replays.HEADER,
    "required": True,
    "description": "New for each thing that you ask, such as a UUID, and the same when you ask it again.",
    "schema": {"type": "string", "pattern": replays.WELL_FORMED},
}


class Asked(BaseModel):
    """A body. A misspelt field or a number in quotes is refused, and never guessed at."""

    model_config = ConfigDict(extra="forbid", strict=True)


def one_of(values: list[str], description: str | None = None) -> Any:
    return Field(description=description, json_schema_extra={"enum": [*values]})


def not_found(what: str) -> Problem:
    return Problem("not_found", f"There is no such {what}.")


class Key(HttpBearer):
    """Made by staff in the admin, under Site."""

    def __init__(self, scopes: tuple[Scope, ...]) -> None:
        super().__init__()
        self.scopes = scopes

    def __call__(self, request: HttpRequest) -> ApiKey:
        if not (key := super().__call__(request)):
            raise Problem("unauthorized", "Send a key that is not revoked, as Authorization: Bearer KEY.")
        keys.spend(key)
        if not any(map(key.may, self.scopes)):
            raise Problem("forbidden", f"This needs the scope {' or '.join(self.scopes)}.")
        return key

    def authenticate(self, request: HttpRequest, token: str) -> ApiKey | None:
        return keys.find_key(token.strip())


def reads(router: Router, path: str, *scopes: Scope) -> Callable[[Endpoint], Endpoint]:
    """The endpoint gets the key first, and then what the address says."""

    def add(endpoint: Endpoint) -> Endpoint:
        def view(request: Any, **values: Any) -> HttpResponse:
            known = type(values["query"]).model_fields if "query" in values else {}
            if unknown := request.GET.keys() - known.keys():
                raise Invalid(f"This address has no parameter {min(unknown)[:40]!r}.")
            return _answer(endpoint(request.auth, **values), 200)

        return _register(router, "GET", path, scopes, endpoint, view, 200)

    return add


def writes(router: Router, path: str, *scopes: Scope, status: int = 201) -> Callable[[Endpoint], Endpoint]:
    """The endpoint gets a `Write` first, and must be safe to run twice with its nonce."""

    def add(endpoint: Endpoint) -> Endpoint:
        def view(request: Any, **values: Any) -> HttpResponse:
            asked = values["body"].model_dump_json(exclude_defaults=True) if "body" in values else ""
            return replays.answer_once(
                request, request.auth, asked, lambda write: _answer(endpoint(write, **values), status)
            )

        return _register(router, "POST", path, scopes, endpoint, view, status)

    return add


def _answer(shape: BaseModel, status: int) -> HttpResponse:
    return HttpResponse(shape.model_dump_json(), "application/json", status)


def _register(
    router: Router,
    method: str,
    path: str,
    scopes: tuple[Scope, ...],
    endpoint: Endpoint,
    view: Any,
    status: int,
) -> Endpoint:
    # django-ninja reads what to parse from the view's signature.
    signature = inspect.signature(endpoint)
    first, *rest = signature.parameters.values()
    view.__signature__ = signature.replace(parameters=[first.replace(name="request"), *rest])
    summary, _blank, description = (inspect.getdoc(endpoint) or "").partition("\n\n")
    refusals = {
        each: {
            "description": "; ".join(title for code, title in problems.CODES.values() if code == each),
            "content": {problems.CONTENT_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
        }
        for each in sorted([*_ALWAYS, *(_OF_WRITES if method == "POST" else ())])
    }
    extra = {"responses": refusals, "x-scopes": [each.value for each in scopes]}
    router.add_api_operation(
        path,
        [method],
        view,
        auth=Key(scopes),
        response={status: get_type_hints(endpoint)["return"]},
        operation_id=endpoint.__name__,
        url_name=endpoint.__name__,
        summary=summary.rstrip("."),
        description=" ".join(description.split()),
        openapi_extra=extra | ({"parameters": [_IDEMPOTENCY_KEY]} if method == "POST" else {}),
    )
    return endpoint
