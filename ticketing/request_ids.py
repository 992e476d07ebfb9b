"""Gives each request an id, which its log lines and its answer carry."""

import os
import re

from django.http import HttpRequest, HttpResponseBase

from bookings.views.buyers import comes_from_trusted_proxy
from ticketing import logs
from ticketing.middleware import Handler

HEADER = "X-Request-ID"
_WELL_FORMED = re.compile(r"[A-Za-z0-9_-]{8,64}")


def id_for(request: HttpRequest) -> str:
    name = request.META.get("HTTP_X_REQUEST_ID")
    if name and _WELL_FORMED.fullmatch(name) and comes_from_trusted_proxy(request):
        return name
    return os.urandom(8).hex()


def identify_request(get_response: Handler) -> Handler:
    def identify(request: HttpRequest) -> HttpResponseBase:
        request.META["request_id"] = name = id_for(request)
        before = logs.request_id.set(name)
        try:
            response = get_response(request)
        finally:
            logs.request_id.reset(before)
        response.headers[HEADER] = name
        return response

    return identify
