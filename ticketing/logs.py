"""Whoever has a booking's address has its tickets, so such addresses stay out of the log."""

import logging
import re
from http import HTTPStatus

SECRET_PARENTS = ("bookings", "payments", "tickets", "sandbox", "waiting")
_AFTER_A_PARENT = "|".join(f"(?<=/{name}/)|(?<=%2F{name}%2F)" for name in SECRET_PARENTS)
# The source folders have the same names, so a traceback's file names are matched first and kept.
_SOURCE_OR_SECRET = re.compile(
    rf"""(?P<source>^[ |]+File "[^"\n]+\.py", line \d+)|(?:{_AFTER_A_PARENT})/*[^/\s'"]+""",
    re.IGNORECASE | re.MULTILINE,
)


def redact(text: str) -> str:
    return _SOURCE_OR_SECRET.sub(lambda match: match["source"] or "[redacted]", text)


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def is_unexpected(record: logging.LogRecord) -> bool:
    """A deliberate "busy" is an answer like any other, and comes by the thousand in a rush."""
    return getattr(record, "status_code", None) != HTTPStatus.SERVICE_UNAVAILABLE


def point_to_site_url(record: logging.LogRecord) -> bool:
    """Django's own advice for an unknown host is a traceback and a setting that operators do not have."""
    host = getattr(getattr(record, "request", None), "META", {}).get("HTTP_HOST")
    record.msg, record.args = "Refused a request for the host %r, which is not the one in SITE_URL.", (host,)
    record.exc_info = None
    return True
