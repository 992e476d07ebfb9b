"""Slows down the guessing of staff passwords."""

import hashlib
import unicodedata

from django.http import HttpRequest
from django.template.response import TemplateResponse

from bookings.admin.pages import page
from bookings.errors import TooMany
from bookings.onsale import rates
from bookings.views.buyers import address_of


def refusal(request: HttpRequest) -> TemplateResponse | None:
    """Count this try. Returns the page to answer with if it is one too many."""
    address = address_of(request)
    # As the login form reads it, so that another spelling is not another allowance.
    name = unicodedata.normalize("NFKC", request.POST.get("username", "").strip()).casefold()
    # The name counts only together with the address, or a stranger could lock its owner out.
    who = hashlib.sha256(f"{address}:{name}".encode()).hexdigest()
    try:
        rates.spend(rates.LOGIN, buyer=who, address=address)
    except TooMany as too_many:
        seconds = too_many.retry_after_seconds
        response = page(request, "too_many_logins.html", "Too many tries", None, seconds=seconds)
        response.status_code = too_many.http_status
        response["Retry-After"] = seconds
        response["Cache-Control"] = "no-store"
        return response
    return None
