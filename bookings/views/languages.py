"""The footer's language switcher."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import Resolver404, resolve, reverse
from django.views.decorators.http import require_http_methods

from bookings.views import attempts, buyers, flashes
from bookings.views.pages import SeeOther

# A refused form is shown at the address that it was sent to, which cannot be loaded again. Under a show or
# a booking, only these can.
_PAGES = {
    "show",
    "queue",
    "waitlist",
    "request",
    "booking",
    "pass-on",
    "cancel",
    "exchange",
    "series",
    "series-queue",
    "donate",
    "production",
}
_WAITLIST_FIELDS = ("size", "zone", "email")


@require_http_methods(["GET", "HEAD", "POST"])
def switch(request: HttpRequest, code: str) -> HttpResponse:
    """Pages are drawn once for many addresses, so the link cannot say where it is. The Referer does."""
    if code not in settings.SITE_LANGUAGES:
        raise Http404
    address = page_at(request.GET.get("next") or request.headers.get("Referer", ""))
    response = _with_the_form(request, address) or SeeOther(address)
    response["Cache-Control"] = "no-store"
    buyers.set_cookie(response, settings.LANGUAGE_COOKIE_NAME, code)
    return response


def _with_the_form(request: HttpRequest, address: str) -> HttpResponse | None:
    """Without scripts, a page's language buttons send its form, so that it comes back as it was."""
    page = resolve(urlsplit(address).path).url_name if request.method == "POST" else None
    if page in ("show", "series"):
        return flashes.redirect(address, vars(attempts.chosen_in(request.POST)))
    if page in ("waitlist", "waitlist-entry"):
        return flashes.redirect(address, {name: request.POST.get(name, "") for name in _WAITLIST_FIELDS})
    return None


def page_at(address: str) -> str:
    """Always one of this site's own routes, whatever host the address names."""
    try:
        parts = urlsplit(address)
        route = resolve(parts.path)
    except (ValueError, Resolver404):
        return reverse("programme")
    if route.url_name == "language":
        return reverse("programme")
    if route.url_name not in _PAGES:
        if "slug" in route.kwargs:
            return reverse("show", args=[route.kwargs["slug"]])
        if route.route.startswith("^bookings/"):
            return reverse("booking", args=[route.kwargs["token"]])
    return f"{parts.path}?{parts.query}" if parts.query else parts.path
