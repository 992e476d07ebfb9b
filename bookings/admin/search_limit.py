"""One limit for the search box of every admin list. Each word is a further condition on every column."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

# The longest e-mail address, and a long title.
MAX_LENGTH = 254
MAX_WORDS = 16
TOO_LONG = f"Nothing was searched for: a search may have up to {MAX_WORDS} words and {MAX_LENGTH} characters."


def refusal(request: HttpRequest) -> HttpResponse | None:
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
