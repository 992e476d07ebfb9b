"""The footer's language switcher."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import Resolver404, resolve, reverse
from django.views.decorators.http import require_http_methods

from bookings.errors import Invalid
from bookings.views import attempts, buyers, flashes
from bookings.views.pages import SeeOther

# A refused form is shown at the address that it was sent to, which cannot be loaded again. Under a show or
# a booking, only these can.
_PAGES = {"show", "queue", "waitlist", "request", "booking", "pass-on", "cancel"}


@require_http_methods(["GET", "HEAD", "POST"])
def switch(request: HttpRequest, code: str) -> HttpResponse:
    """Pages are drawn once for many addresses, so the link cannot say where it is. The Referer does."""
    if code not in settings.SITE_LANGUAGES:
        raise Http404
    address = _page_at(request.GET.get("next") or request.headers.get("Referer", ""))
    response = _with_the_form(request, address) or SeeOther(address)
    response["Cache-Control"] = "no-store"
    buyers.set_cookie(response, settings.LANGUAGE_COOKIE_NAME, code)
    return response


def _with_the_form(request: HttpRequest, address: str) -> HttpResponse | None:
    """Without scripts, the show page's language buttons send its form, so that it comes back as it was."""
    if request.method != "POST" or resolve(urlsplit(address).path).url_name != "show":
        return None
    ticked = None
    if not (sent := attempts.quantity_fields(request.POST)):
        try:
            ticked = [buyers.whole_number(value, "") for value in request.POST.getlist("seat")]
        except Invalid:
            return None
    return flashes.redirect(address, vars(attempts.Attempt(sent, ticked)))


def _page_at(address: str) -> str:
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
