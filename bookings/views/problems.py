"""Error pages. None of them needs the database."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from bookings.views import buyers
from bookings.views.pages import page


def problem(status: int, title: str, advice: str) -> HttpResponse:
    return page("problem.html", {"title": title, "advice": advice}, status=status)


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    advice = _("The request was too large or malformed, and nothing was changed. Go back and try again.")
    return problem(400, _("We could not read that"), advice)


def forbidden(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return problem(403, _("Not allowed"), _("You do not have permission to do that."))


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    advice = _("There is nothing at this address. If it came in a mail, check that you have all of the link.")
    return problem(404, _("Page not found"), advice)


def server_error(request: HttpRequest) -> HttpResponse:
    advice = _(
        "The fault is ours. Please try again. If you have paid, you will get your tickets or a refund."
    )
    return problem(500, _("Something went wrong"), advice)


def overloaded() -> HttpResponse:
    advice = _("We are letting those who are paying finish first. This page tries again in a few seconds.")
    return page(
        "problem.html",
        {"title": _("We are very busy"), "advice": advice, "link": "?", "link_text": _("Try again")},
        status=503,
    )


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if not request.COOKIES:
        return problem(403, _("Cookies are needed"), buyers.cookies_needed())
    advice = _("Nothing was changed. Check that cookies are allowed, go back, reload the page and try again.")
    return problem(403, _("That form has expired"), advice)
