"""The home page is a list of panels. To add one, write a function and name it in PANELS."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib import messages
from django.db.models.functions import Now
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from bookings.admin.front_of_house.report_pictures import day_chart
from bookings.admin.pages import link, may_view, url_of
from bookings.admin.sales.troubles import visible_breaches, visible_troubles
from bookings.inventory.availability import count_places
from bookings.invoices import debts
from bookings.models import Invoice
from bookings.reports.houses import todays_shows, with_houses
from bookings.reports.scope import Scope, today_in, venue_timezones
from bookings.reports.takings import Row, takings
from bookings.roles import MAY_ADMIT, MAY_REPORT, MAY_SELL
from bookings.sweeps import minutes_without_tasks
from venues.models import Price, Production, Seat, Show, TicketType, Venue, Zone

COMING_UP = 8
SALES_DAYS = 14


class Entrance(NamedTuple):
    title: str
    hint: str
    route: str
    any_of: list[str]


ENTRANCES = [
    Entrance("Box office", "Sell and reserve", "admin:box_office_shows", [MAY_SELL]),
    Entrance("Door", "Scan tickets", "admin:door", [MAY_ADMIT]),
    Entrance("Reports", "See the takings", "admin:reports", [MAY_REPORT]),
    Entrance("Cash-up", "Count the till", "admin:cash_up", [MAY_REPORT, MAY_SELL]),
]


class Panel(NamedTuple):
    template: str
    data: Any = None


class Step(NamedTuple):
    title: str
    hint: str
    done: bool
    # Empty until the step before makes it possible.
    url: str


def first_steps() -> list[Step]:
    """From an empty site to a show on sale. There are none once a show has been published."""
    if _has_opened():
        return []
    venue, show = Venue.objects.order_by("id").last(), Show.objects.order_by("id").last()
    has_places = (
        Seat.objects.filter(retired=False).exists() or Zone.objects.filter(standing_capacity__gt=0).exists()
    )
    has_production = Production.objects.exists()
    show_url = url_of(show) if show else ""
    return [
        Step("Add your venue", "Its name and time zone.", bool(venue), reverse("admin:venues_venue_add")),
        Step(
            "Give it seats or standing room",
            "Draw the hall, import a seating plan, or say how many may stand.",
            has_places,
            reverse("admin:venues_venue_plan", args=[venue.id]) if venue else "",
        ),
        Step(
            "Add a ticket type",
            "One is enough. Child or Student can follow.",
            TicketType.objects.exists(),
            reverse("admin:venues_tickettype_add"),
        ),
        Step(
            "Add a production",
            "The title, text and picture that buyers see.",
            has_production,
            reverse("admin:venues_production_add"),
        ),
        Step(
            "Add a show",
            "One date of the production.",
            bool(show),
            reverse("admin:venues_show_add") if venue and has_production else "",
        ),
        Step("Set its prices", "For each zone that you want to sell.", Price.objects.exists(), show_url),
        Step("Publish it", "It then appears on the programme page.", False, show_url),
    ]


def next_step(steps: list[Step]) -> Step | None:
    return next((step for step in steps if not step.done), None)


def suggest_next_step(request: HttpRequest) -> None:
    if step := next_step(first_steps()):
        messages.info(request, format_html("Next step: {}. {}", link(step.url, step.title), step.hint))


def _tasks_stopped(request: HttpRequest) -> Panel | None:
    minutes = minutes_without_tasks()
    return Panel("admin/staff/tasks_stopped.html", minutes) if minutes else None


def _no_provider(request: HttpRequest) -> Panel | None:
    return None if settings.PAYMENT_PROVIDER else Panel("admin/staff/no_provider.html")


def _getting_started(request: HttpRequest) -> Panel | None:
    if request.user.has_perm("venues.add_show") and (steps := first_steps()):
        return Panel("admin/staff/getting_started.html", {"steps": steps, "next": next_step(steps)})
    return None


def _needs_attention(request: HttpRequest) -> Panel | None:
    counts = [trouble.find().count() for trouble in visible_troubles(request)]
    total = sum(counts) + len(visible_breaches(request))
    return Panel("admin/staff/attention_count.html", total) if counts else None


def _overdue_invoices(request: HttpRequest) -> Panel | None:
    if not may_view(request, Invoice):
        return None
    late = debts.overdue(today_in(venue_timezones()[0]))
    count = debts.with_open_amounts(Invoice.objects.all()).filter(late).count()
    return Panel("admin/staff/overdue.html", count) if count else None


def entrances_for(request: HttpRequest) -> list[Entrance]:
    return [each for each in ENTRANCES if any(map(request.user.has_perm, each.any_of))]


def _entrances(request: HttpRequest) -> Panel | None:
    allowed = entrances_for(request)
    return Panel("admin/staff/entrances.html", allowed) if allowed and _has_opened() else None


def _has_opened() -> bool:
    return Show.objects.exclude(status=Show.Status.DRAFT).exists()


def _today(request: HttpRequest) -> Panel | None:
    shows = todays_shows() if may_view(request, Show) else []
    return Panel("admin/staff/today.html", with_houses(shows)) if shows else None


def _sales(request: HttpRequest) -> Panel | None:
    if not (request.user.has_perm(MAY_REPORT) and _has_opened()):
        return None
    zone = venue_timezones()[0]
    today = today_in(zone)
    first = today - timedelta(SALES_DAYS - 1)
    currencies = [
        (
            each,
            next((row for row in each.by["day"] if row.about == today), Row("")),
            day_chart(each, first, today),
        )
        for each in takings(Scope(zone, first, today), ("day",))
    ]
    return Panel("admin/staff/sales.html", {"zone": zone, "days": SALES_DAYS, "currencies": currencies})


def _coming_up(request: HttpRequest) -> Panel | None:
    if not may_view(request, Show):
        return None
    coming = Show.objects.filter(ends_at__gt=Now()).exclude(status=Show.Status.CANCELLED)
    shows = list(coming.select_related("production", "venue")[:COMING_UP])
    counts = count_places([show.id for show in shows])
    return Panel("admin/staff/coming_up.html", [(show, counts[show.id]) for show in shows]) if shows else None


PANELS: list[Callable[[HttpRequest], Panel | None]] = [
    _tasks_stopped,
    _no_provider,
    _getting_started,
    _entrances,
    _needs_attention,
    _overdue_invoices,
    _today,
    _sales,
    _coming_up,
]


def panels(request: HttpRequest) -> list[Panel]:
    return [panel for build in PANELS if (panel := build(request))]
