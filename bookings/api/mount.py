"""The one route of the API. Its libraries take memory, so a worker loads them for its first such request."""

from django.http import HttpRequest, HttpResponseBase
from django.urls import Resolver404, is_valid_path, resolve
from django.views.decorators.csrf import csrf_exempt

from bookings.api import problems

ROUTES = "bookings.api.routes"


@csrf_exempt
def api(request: HttpRequest) -> HttpResponseBase:
    try:
        found = resolve(request.path_info, ROUTES)
    except Resolver404:
        hint = " It needs a / at its end." if is_valid_path(f"{request.path_info}/", ROUTES) else ""
        return problems.answer("not_found", f"The API has no such address.{hint}")
    response: HttpResponseBase = found.func(request, *found.args, **found.kwargs)
    if response.status_code == 405:
        allowed = response["Allow"]
        response = problems.answer("method_not_allowed", f"It takes {allowed}.")
        response["Allow"] = allowed
    response.setdefault("Cache-Control", "no-store")
    return response
