"""Error pages. None of them needs the database."""

import sys
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from bookings.db import outages
from bookings.views import buyers
from bookings.views.pages import page
from venues.organiser import last_known_organiser

# About as long as PostgreSQL takes to restart.
OUTAGE_RETRY_SECONDS = 10


def problem(status: int, title: str, advice: str, **button: str) -> HttpResponse:
    """The button, a `link` and its `link_text`, leads to the programme unless given."""
    context = {"title": title, "advice": advice, "organiser": last_known_organiser(), **button}
    return page("problem.html", context, status=status)


def _way_out(request: HttpRequest) -> dict[str, str]:
    return _to_the_admin() if request.path.startswith(reverse("admin:index")) else {}


def _to_the_admin() -> dict[str, str]:
    return {"link": reverse("admin:index"), "link_text": _("Back to the admin")}


def unread(status: HTTPStatus, *, limit_bytes: int, is_staff: bool) -> HttpResponse:
    """For a form that was too large, did not arrive whole, or found no room."""
    button = _to_the_admin() if is_staff else {}
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        advice = _("This form takes up to %(size)d MB. Nothing was changed. Go back and send less.")
        return problem(status, _("That is too large"), advice % {"size": limit_bytes >> 20}, **button)
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        advice = _("We could not finish that. Wait a moment, then go back and try again.")
        return problem(status, _("Back in a moment"), advice, **button)
    advice = _("Only part of the form arrived, and nothing was changed. Go back and send it again.")
    return problem(status, _("We could not read that"), advice, **button)


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    advice = _("The request was too large or malformed, and nothing was changed. Go back and try again.")
    return problem(400, _("We could not read that"), advice, **_way_out(request))


def forbidden(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return problem(403, _("Not allowed"), _("You do not have permission to do that."), **_way_out(request))


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    advice = _("There is nothing at this address. If it came in a mail, check that you have all of the link.")
    return problem(404, _("Page not found"), advice, **_way_out(request))


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, whether a view or a middleware raised it."""
    if outages.is_outage(error := sys.exception()):
        outages.log_outage(error)
        return _outage(request)
    advice = _(
        "The fault is ours. Please try again. If you have paid, you will get your tickets or a refund."
    )
    if request_id := request.META.get("request_id"):
        advice += " " + _("If you write to us, please quote %s.") % request_id
    return problem(500, _("Something went wrong"), advice, **_way_out(request))


def _outage(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        advice = _("Bookings and payments are safe. This page tries again by itself.")
        button = {"link": f"?{request.META.get('QUERY_STRING', '')}", "link_text": _("Try again")}
        response = problem(503, _("Back in a moment"), advice, **button)
        response["Refresh"] = OUTAGE_RETRY_SECONDS
    else:
        # A refresh would lose the form, and the connection may have gone just after the commit.
        advice = _("We could not finish that. Wait a moment, then go back and try again.")
        response = problem(503, _("Back in a moment"), advice, **_way_out(request))
    response["Retry-After"] = OUTAGE_RETRY_SECONDS
    return response


def overloaded() -> HttpResponse:
    advice = _("We are letting those who are paying finish first. This page tries again in a few seconds.")
    return problem(503, _("We are very busy"), advice, link="?", link_text=_("Try again"))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if not request.COOKIES:
        return problem(403, _("Cookies are needed"), buyers.cookies_needed())
    advice = _("Nothing was changed. Check that cookies are allowed, go back, reload the page and try again.")
    return problem(403, _("That form has expired"), advice, **_way_out(request))
