"""The log's two formats. Neither lets a secret through: whoever has a booking's address has its tickets."""

import json
import logging
import os
import re
from contextvars import ContextVar
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

SECRET_PARENTS = (
    "bookings",
    "orders",
    "payments",
    "tickets",
    "sandbox",
    "waiting",
    "invoices",
    "news",
    "sign-in",
)
SECRET_SETTINGS = ("SECRET_KEY", "STRIPE_SECRET_KEY", "STRIPE_WEBHOOK_SECRET", "METRICS_TOKEN")
# A shorter value would match ordinary words.
SHORTEST_SECRET = 8
REDACTED = "[redacted]"

_AFTER_A_PARENT = "|".join(f"(?<=/{name}/)|(?<=%2F{name}%2F)" for name in SECRET_PARENTS)
# The source folders have the same names, so a traceback's file names are matched first and kept.
_SOURCE_OR_SECRET = re.compile(
    rf"""(?P<source>^[ |]+File "[^"\n]+\.py", line \d+)|(?:{_AFTER_A_PARENT})/*[^/\s'"]+""",
    re.IGNORECASE | re.MULTILINE,
)
# Each keeps its first group and loses the rest.
_LABELLED_SECRETS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"(://[^/\s:@]*:)[^/\s]+(?=@)",
        r"\b([sr]k_(?:live|test)_|whsec_|Bearer )[^\s'\"]+",
        r"([?&](?:code|token|password)=)[^&\s'\"]+",
        # PostgreSQL's errors quote rows and statements, with their tokens and buyers' names.
        r"(Key \(.+?\)=|Failing row contains |^LINE \d+: ).*",
    )
]

request_id: ContextVar[str] = ContextVar("request_id", default="")


def redact(text: str) -> str:
    for secret in _configured_secrets():
        text = text.replace(secret, REDACTED)
    for pattern in _LABELLED_SECRETS:
        text = pattern.sub(rf"\1{REDACTED}", text)
    return _SOURCE_OR_SECRET.sub(lambda match: match["source"] or REDACTED, text)


def _configured_secrets() -> list[str]:
    from django.conf import settings  # which imports this module

    try:
        values = [getattr(settings, name, "") for name in SECRET_SETTINGS] if settings.configured else []
    except Exception:  # the secret key is not there yet
        values = []
    values += [os.environ.get(name, "") for name in SECRET_SETTINGS]
    return [value for value in values if len(value) >= SHORTEST_SECRET]


def _request_of(record: logging.LogRecord) -> dict[str, str]:
    return getattr(getattr(record, "request", None), "META", {})


def _request_id_of(record: logging.LogRecord) -> str:
    # Django logs some failed answers after they have left the middleware.
    return request_id.get() or _request_of(record).get("request_id", "")


class RedactingFormatter(logging.Formatter):
    """Text for people."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s%(request_tag)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        record.request_tag = f" [{found}]" if (found := _request_id_of(record)) else ""
        return redact(super().format(record))


class JsonFormatter(logging.Formatter):
    """One object per line. `extra={"facts": {...}}` adds fields."""

    def format(self, record: logging.LogRecord) -> str:
        request = _request_of(record)
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "pid": record.process,
            "request_id": _request_id_of(record),
            "method": request.get("REQUEST_METHOD"),
            "path": request.get("PATH_INFO"),
            "status": getattr(record, "status_code", None),
            **getattr(record, "facts", {}),
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
        }
        # Field by field: escaped for JSON, a secret might no longer look like one.
        return json.dumps({name: _safe(value) for name, value in fields.items() if value not in (None, "")})


FORMATTERS = {"text": RedactingFormatter, "json": JsonFormatter}


def _safe(value: Any) -> Any:
    return value if isinstance(value, int) else redact(str(value))


def is_unexpected(record: logging.LogRecord) -> bool:
    """A deliberate "busy" is an answer like any other, and comes by the thousand in a rush."""
    return getattr(record, "status_code", None) != HTTPStatus.SERVICE_UNAVAILABLE


def point_to_site_url(record: logging.LogRecord) -> bool:
    """Django's own advice for an unknown host is a traceback and a setting that operators do not have."""
    host = _request_of(record).get("HTTP_HOST")
    record.msg, record.args = "Refused a request for the host %r, which is not the one in SITE_URL.", (host,)
    record.exc_info = None
    return True
