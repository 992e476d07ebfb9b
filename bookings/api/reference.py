"""Reads the schema into the rows of the reference page, which needs no script."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.conf import settings
from django.utils.html import format_html
from django.utils.safestring import SafeString

from bookings.api import problems
from bookings.models import ApiAnswer, ApiKey
from venues.descriptions import to_html

Schema = dict[str, Any]


class Row(NamedTuple):
    name: str
    kind: SafeString
    is_required: bool
    notes: str


def contents(schema: Schema) -> dict[str, Any]:
    shapes, groups = schema["components"]["schemas"], dict[str, list[Any]]()
    for path, methods in schema["paths"].items():
        for method, each in methods.items():
            groups.setdefault(each["tags"][0], []).append(_operation(shapes, path, method, each))
    hooks = [
        {
            "topic": topic,
            "summary": each["post"]["summary"],
            "data": _kind(_body(shapes, each["post"])["properties"]["data"]),
        }
        for topic, each in schema["webhooks"].items()
    ]
    used = json.dumps(
        [[each["responses"] for methods in schema["paths"].values() for each in methods.values()], shapes]
    )
    return {
        "language": "en",
        "root": settings.SITE_URL + problems.ROOT,
        "groups": groups.items(),
        "hooks": hooks,
        "shapes": [
            (name, list(_fields(each))) for name, each in sorted(shapes.items()) if f'/{name}"' in used
        ],
        "scopes": ApiKey.Scope.choices,
        "codes": problems.CODES.items(),
        "kept_days": ApiAnswer.KEPT_FOR.days,
    }


def _operation(shapes: Schema, path: str, method: str, operation: Schema) -> dict[str, Any]:
    status, answer = min(operation["responses"].items())
    sent = [
        _row(each["name"], each["schema"], each["required"])
        for each in operation["parameters"]
        if each["in"] == "query"
    ]
    return {
        "id": operation["operationId"],
        "method": method.upper(),
        "path": path.removeprefix(problems.ROOT),
        "summary": operation["summary"],
        "description": to_html(operation.get("description", "")),
        "scopes": operation["x-scopes"],
        "sent": list(_fields(_body(shapes, operation))) if "requestBody" in operation else sent,
        "status": status,
        "answer": _kind(answer["content"]["application/json"]["schema"]),
    }


def _body(shapes: Schema, operation: Schema) -> Schema:
    return shapes[_name(operation["requestBody"]["content"]["application/json"]["schema"])]


def _name(schema: Schema) -> str:
    return schema["$ref"].rpartition("/")[2]


def _fields(shape: Schema) -> Iterator[Row]:
    for name, each in shape["properties"].items():
        yield _row(name, each, name in shape.get("required", ()))


def _row(name: str, schema: Schema, is_required: bool) -> Row:
    own = schema | schema.get("anyOf", [{}])[0]
    notes = [own.get("description", "")]
    if values := own.get("enum"):
        notes.append("One of " + ", ".join(f"`{each}`" for each in values if each) + ".")
    if (most := own.get("maximum", own.get("maxItems", own.get("maxLength", 0)))) and most < 2**31:
        notes.append(f"At most {most:,.0f}{' characters' * ('maxLength' in own)}.")
    if own.get("default"):
        notes.append(f"The default is `{json.dumps(own['default'])}`.")
    return Row(name, _kind(schema), is_required, to_html(" ".join(notes)))


def _kind(schema: Schema) -> SafeString:
    if "$ref" in schema:
        return format_html('<a href="#{0}">{0}</a>', _name(schema))
    if "anyOf" in schema:
        return format_html("{} or {}", *map(_kind, schema["anyOf"]))
    if schema["type"] == "array":
        return format_html("list of {}", _kind(schema["items"]))
    return format_html("{}", "time" if schema.get("format") == "date-time" else schema["type"])
