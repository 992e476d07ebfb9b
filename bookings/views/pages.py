"""How buyers' pages and redirects are made."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import get_token
from django.template.loader import get_template
from django.utils.translation import get_language

from bookings.errors import Refused


class SeeOther(HttpResponseRedirect):
    status_code = 303


def page(template: str, context: dict[str, Any], *, status: int = 200) -> HttpResponse:
    """Rendered without the request, so no context processor runs and none can touch the database."""
    site = {
        "site_name": settings.SITE_NAME,
        "sandbox": settings.PAYMENT_PROVIDER == "sandbox",
        "language": get_language(),
    }
    response = HttpResponse(get_template(template).render(site | context), status=status)
    response["Cache-Control"] = "no-store"
    return response


def form_page(
    request: HttpRequest, template: str, context: dict[str, Any], *, refusal: Refused | None = None
) -> HttpResponse:
    """A page with forms. After a refusal it has that status, and says why."""
    context = {"csrf_token": get_token(request), "problem": str(refusal or "")} | context
    response = page(template, context, status=refusal.http_status if refusal else 200)
    if refusal and refusal.retry_after_seconds:
        response["Retry-After"] = refusal.retry_after_seconds
    return response
