"""Answers that browsers and proxies may keep."""

import hashlib

from django.http import HttpRequest, HttpResponse, HttpResponseNotModified

FOR_EVER = "public, max-age=31536000, immutable"
# Only by a proxy, which then spares the site a crowd that polls.
FOR_A_SECOND = "public, max-age=0, s-maxage=1"


def tag_of(body: bytes) -> str:
    return f'"{hashlib.blake2s(body, digest_size=8).hexdigest()}"'


def unless_known(
    request: HttpRequest, body: bytes, content_type: str, headers: dict[str, str]
) -> HttpResponse:
    """The body, or 304 if the request has the ETag that is in `headers`."""
    if headers["ETag"] in request.headers.get("If-None-Match", ""):
        return HttpResponseNotModified(headers=headers)
    return HttpResponse(body, content_type, headers=headers)
