from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache


@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    """To anyone without the token, there is no such page."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    expected = settings.METRICS_TOKEN
    if not (expected and scheme.lower() == "bearer" and constant_time_compare(token.strip(), expected)):
        raise Http404
    from ticketing.metrics.scrape import CONTENT_TYPE, scrape

    return HttpResponse(scrape(), content_type=CONTENT_TYPE)
