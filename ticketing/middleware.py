from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import HttpRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

STAFF_PREFIX = "/admin/"
# No form-action: browsers apply it to redirects, and paying redirects to the provider.
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; object-src 'none'"
)

Handler = Callable[[HttpRequest], HttpResponseBase]


def content_security_policy(get_response: Handler) -> Handler:
    def add_policy(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        return response

    return add_policy


class StaffPagesOnly(MiddlewareMixin):
    """Buyers have no session, user or messages, so their requests skip the work."""

    def __call__(self, request: HttpRequest) -> Any:
        if request.path_info.startswith(STAFF_PREFIX):
            return super().__call__(request)
        return self.get_response(request)


class StaffSessions(StaffPagesOnly, SessionMiddleware):
    pass


class StaffAuthentication(StaffPagesOnly, AuthenticationMiddleware):
    pass


class StaffMessages(StaffPagesOnly, MessageMiddleware):
    pass
