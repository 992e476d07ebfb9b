import pytest
from django.contrib import admin

pytestmark = pytest.mark.django_db


def menu_of(client):
    sections = client.get("/admin/").context["app_list"]
    for url in {section["app_url"] for section in sections}:
        assert client.get(url, follow=True).status_code == 200
    return {section["name"]: [str(entry["name"]) for entry in section["models"]] for section in sections}


def test_the_menu_has_every_list_and_the_pages_of_daily_work(admin_client):
    menu = menu_of(admin_client)
    assert menu.pop("Front of house") == ["Box office", "Door", "Cash-up", "Reports", "The books"]
    assert menu["Site"] == [
        "Settings",
        "Widget",
        "API keys",
        "Webhooks",
        "People’s data",
        "Move in",
        "Users",
        "Groups",
    ]
    listed = {name.lower() for names in menu.values() for name in names}
    assert {str(model._meta.verbose_name_plural).lower() for model in admin.site._registry} <= listed


@pytest.mark.parametrize(
    ("permission", "expected"),
    [
        ("change_ticket", {"Front of house": ["Door"]}),
        ("view_booking", {"Front of house": ["Box office"], "Sales": ["Orders", "Bookings", "Subscribers"]}),
        ("handle_personal_data", {"Site": ["People’s data"]}),
        ("change_organisersettings", {"Site": ["Settings", "Widget"]}),
    ],
)
def test_the_menu_has_only_what_a_person_may_open(staff_client, permission, expected):
    assert menu_of(staff_client(permission)) == expected
