"""The admin's menu, arranged by the work that staff do rather than by Django's apps."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from bookings.admin import home
from bookings.admin.front_of_house import books
from bookings.admin.pages import may_view
from bookings.admin.programme import price_lists
from bookings.admin.setup import imports, privacy, widget
from bookings.models import Booking
from bookings.roles import MAY_ERASE, MAY_IMPORT, MAY_PRICE, MAY_REPORT
from venues.models import OrganiserSettings, Venue

# By app label, since the same words head the breadcrumbs.
APP_HEADINGS = {"venues": "What is on", "bookings": "Sales", "auth": "Site"}
HEADINGS = {
    "front_of_house": "Front of house",
    **{label: APP_HEADINGS[label] for label in ("venues", "bookings")},
    "audience": "Audience",
    "auth": APP_HEADINGS["auth"],
}
# Models by their class names, and pages of our own by their routes.
ENTRIES = {
    "front_of_house": ["box_office_shows", "door", "cash_up", "reports", "books"],
    "venues": ["Production", "Show", "Series", "price_lists", "Venue", "TicketType", "Label"],
    "bookings": [
        *("Order", "Booking", "Subscription", "Invoice", "Payment", "Refund", "Mail", "WaitlistEntry"),
        *("Promotion", "Code", "Extra", "GiftCard", "Fund"),
    ],
    "audience": ["Customer", "Membership", "MembershipPlan", "Question"],
    "auth": ["OrganiserSettings", "widget", "ApiKey", "Receiver", "people", "imports", "User", "Group"],
}


def arrange(request: HttpRequest, apps: list[Any]) -> list[Any]:
    """Takes Django's list of what this person may see, and gives one of the same shape."""
    allowed = {model["object_name"]: model for app in apps for model in app["models"]} | _own_pages(request)
    app_urls = {app["app_label"]: app["app_url"] for app in apps}
    return [
        {
            "name": heading,
            "app_label": label,
            "app_url": app_urls.get(label) or entries[0]["admin_url"],
            "models": entries,
        }
        for label, heading in HEADINGS.items()
        if (entries := [allowed[name] for name in ENTRIES[label] if name in allowed])
    ]


def _own_pages(request: HttpRequest) -> dict[str, Any]:
    titles = {each.route.removeprefix("admin:"): each.title for each in home.entrances_for(request)}
    # Looking at the map takes less than selling does.
    titles.pop("box_office_shows", None)
    if may_view(request, Booking):
        titles["box_office_shows"] = "Box office"
    if request.user.has_perm(MAY_REPORT):
        titles["books"] = books.TITLE
    if request.user.has_perm(MAY_PRICE) and may_view(request, Venue):
        titles["price_lists"] = price_lists.TITLE
    if may_view(request, OrganiserSettings):
        titles["widget"] = widget.TITLE
    if request.user.has_perm(MAY_ERASE):
        titles["people"] = privacy.TITLE
    if request.user.has_perm(MAY_IMPORT):
        titles["imports"] = imports.TITLE
    return {
        route: {
            "name": title,
            "object_name": route,
            "admin_url": reverse(f"admin:{route}"),
            "view_only": True,
        }
        for route, title in titles.items()
    }
