"""The admin as a whole: its name, its menu, its home page and the pages that belong to no one model."""

import hashlib
import unicodedata
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path

from bookings.admin import home, menu, replays
from bookings.admin.front_of_house import books, door, reports
from bookings.admin.front_of_house.box_office import routes as box_office
from bookings.admin.pages import page
from bookings.admin.programme import price_lists
from bookings.admin.sales import attention
from bookings.admin.setup import imports, privacy, second_factor, widget
from bookings.errors import TooMany
from bookings.onsale import rates
from bookings.views.buyers import ip_hash_of
from venues.organiser import current_organiser

# The longest e-mail address, and a long title.
MAX_LENGTH = 254
MAX_WORDS = 16
TOO_LONG = f"Nothing was searched for: a search may have up to {MAX_WORDS} words and {MAX_LENGTH} characters."


class StaffSite(admin.AdminSite):
    index_title = "Home"
    index_template = "admin/staff/home.html"
    # It removes the door's lists from the browser.
    logout_template = "admin/door/signed_out.html"

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        organiser = current_organiser()
        return super().each_context(request) | {
            "organiser": organiser,
            "site_header": organiser.name,
            "site_title": organiser.name,
            "payment_provider": settings.PAYMENT_PROVIDER,
        }

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        """Every staff route passes through here, so none can forget the second factor or a double click."""

        @wraps(view)
        def after_second_factor(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            detour = second_factor.detour(request) or _search_too_long(request)
            return detour or replays.answer_once(request, lambda: view(request, *args, **kwargs))

        return super().admin_view(after_second_factor, cacheable)

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> TemplateResponse:
        return super().index(request, {"panels": home.panels(request), **(extra_context or {})})

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if request.method == "POST" and (refusal := _too_many_logins(request)):
            return refusal
        return super().login(request, extra_context)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        sections = menu.arrange(request, super().get_app_list(request))
        return [section for section in sections if app_label in (None, section["app_label"])]

    def get_urls(self) -> list[URLResolver | URLPattern]:
        # Django's "view on site" route checks no permission, and would give any booking's secret address.
        replaced = ("view_on_site", "logout")
        stock = [url for url in super().get_urls() if getattr(url, "name", "") not in replaced]
        # Also for a login that has expired: its page removes the door's lists.
        logout = path("logout/", self.logout, name="logout")
        people = path("people/", self.admin_view(privacy.people), name="people")
        own = (attention, door, box_office, books, reports, price_lists, second_factor, imports, widget)
        return [people, logout, *(url for pages in own for url in pages.urls()), *stock]


def _too_many_logins(request: HttpRequest) -> TemplateResponse | None:
    """Count this try. Returns the page to answer with if it is one too many."""
    ip_hash = ip_hash_of(request)
    # As the login form reads it, so that another spelling is not another allowance.
    name = unicodedata.normalize("NFKC", request.POST.get("username", "").strip()).casefold()
    # The name counts only together with the address, or a stranger could lock its owner out.
    who = hashlib.sha256(f"{ip_hash}:{name}".encode()).hexdigest()
    try:
        rates.spend(rates.LOGIN, buyer=who, ip_hash=ip_hash)
    except TooMany as too_many:
        seconds = too_many.retry_after_seconds
        response = page(request, "too_many_logins.html", "Too many tries", None, seconds=seconds)
        response.status_code = too_many.http_status
        response["Retry-After"] = seconds
        response["Cache-Control"] = "no-store"
        return response
    return None


def _search_too_long(request: HttpRequest) -> HttpResponse | None:
    route = (request.resolver_match and request.resolver_match.url_name) or ""
    if route == "autocomplete" and _is_too_long(request.GET.get("term", "")):
        return HttpResponse(TOO_LONG, status=400, content_type="text/plain")
    if route.endswith("_changelist") and _is_too_long(request.GET.get("q", "")):
        messages.error(request, TOO_LONG)
        filters = request.GET.copy()
        del filters["q"]
        return redirect(f"{request.path}?{filters.urlencode()}")
    return None


def _is_too_long(search: str) -> bool:
    return len(search) > MAX_LENGTH or len(search.split()) > MAX_WORDS
