import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from bookings.admin.site import MAX_LENGTH, MAX_WORDS, TOO_LONG
from tests.helpers import make_show

MANY_WORDS = " ".join(f"word{number}" for number in range(3000))


def lists():
    return [
        reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        for model, pages in admin.site._registry.items()
        if pages.search_fields
    ]


@pytest.mark.parametrize(
    "search",
    [MANY_WORDS, "word " * (MAX_WORDS + 1), "word" + "s" * MAX_LENGTH],
    ids=["huge", "words", "length"],
)
def test_every_list_refuses_a_long_search_without_running_it(admin_client, search):
    assert len(lists()) >= 10
    for path in lists():
        with CaptureQueriesContext(connection) as queries:
            response = admin_client.get(path, {"q": search, "o": "1"})
        assert response.url == f"{path}?o=1"
        assert not any("'%word" in query["sql"] for query in queries)
        assert TOO_LONG in admin_client.get(response.url).text


def test_a_search_at_the_limit_finds_its_show(admin_client):
    show = make_show()
    search = " ".join([show.production.title.split()[0]] * MAX_WORDS)
    response = admin_client.get(reverse("admin:venues_show_changelist"), {"q": search})
    assert list(response.context["cl"].result_list) == [show]


def test_autocomplete_has_the_same_limit(admin_client):
    field = {"app_label": "venues", "model_name": "show", "field_name": "production"}
    assert admin_client.get(reverse("admin:autocomplete"), field | {"term": "word"}).status_code == 200
    response = admin_client.get(reverse("admin:autocomplete"), field | {"term": MANY_WORDS})
    assert (response.status_code, response.text) == (400, TOO_LONG)
