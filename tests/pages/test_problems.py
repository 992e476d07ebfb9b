import pytest
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import OperationalError
from django.http import Http404
from django.urls import path

from tests.visitor import Page
from ticketing import urls

FAILURES = {400: BadRequest, 403: PermissionDenied, 404: Http404, 500: ValueError, 503: OperationalError}


def fail(request, status):
    raise FAILURES[status]("An inner detail")


urlpatterns = [path("fail/<int:status>/", fail), path("admin/fail/<int:status>/", fail), *urls.urlpatterns]
handler400, handler403 = urls.handler400, urls.handler403
handler404, handler500 = urls.handler404, urls.handler500

pytestmark = [pytest.mark.urls(__name__), pytest.mark.django_db]


@pytest.fixture
def get(client):
    client.raise_request_exception = False
    return lambda address: Page(client.get(address))


@pytest.mark.parametrize("prefix", ["", "/admin"])
@pytest.mark.parametrize("status", FAILURES)
def test_an_error_page_looks_like_the_site_and_keeps_its_cause_to_itself(get, prefix, status):
    page = get(f"{prefix}/fail/{status}/")
    assert page.status == status
    assert "css/site.css" in page.html
    assert "inner detail" not in page.html
    assert ('href="/admin/"' in page.html) is (bool(prefix) and status != 503)


def test_trying_again_after_an_outage_keeps_the_query(get):
    assert 'href="?section=B&amp;page=2"' in get("/fail/503/?section=B&page=2").html
