"""Staff on a buyer's page. Its address can cancel for a refund, so those who may not refund get another."""

from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.middleware import SessionMiddleware
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from bookings.models import Booking
from bookings.roles import MAY_REFUND

# A staff token is the booking's reference and a signature. A buyer's token is shorter.
REFERENCE_LENGTH, TOKEN_LENGTH = 8, 32


def page_for(user: Any, booking: Booking) -> str:
    token = booking.token if user.has_perm(MAY_REFUND) else _staff_token(booking)
    return reverse("booking", args=[token])


def _staff_token(booking: Booking) -> str:
    signature = salted_hmac(__name__, booking.token, algorithm="sha256").hexdigest()
    return (booking.reference + signature)[:TOKEN_LENGTH]


def bookings_at(token: str) -> list[Booking]:
    """The booking of a staff token. It carries that token, so no link or redirect gives the buyer's away."""
    if len(token) != TOKEN_LENGTH:
        return []
    named = Booking.objects.filter(reference=token[:REFERENCE_LENGTH]).annotate(now=Now())
    signed: list[Booking] = [
        booking for booking in named if constant_time_compare(token, _staff_token(booking))
    ]
    for booking in signed:
        booking.token = token
    return signed


def is_staff_link(booking: Booking) -> bool:
    return len(booking.token) == TOKEN_LENGTH and booking.token.startswith(booking.reference)


def signed_in_staff(request: HttpRequest) -> Any:
    """Who is signed in to the admin in this browser, or None. Buyers' pages do not read the session."""
    if settings.SESSION_COOKIE_NAME not in request.COOKIES:
        return None
    SessionMiddleware(lambda _request: HttpResponse()).process_request(request)
    user: Any = auth.get_user(request)
    return user if user.is_staff else None
