"""What the read-only lists of orders, bookings, payments, refunds and mail share."""

from datetime import datetime, timedelta
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now
from django.http import HttpRequest

from bookings.admin.edit_pages import as_id
from bookings.admin.pages import badge
from bookings.models import Booking, Order
from bookings.reports.scope import timezones_by_use
from bookings.tickets.search import find_bookings
from venues.models import Show
from venues.times import STAMP, format_local

# The filter offers the nearest shows. Any other is reached from its own page.
SHOWS_IN_FILTER = 20
RECENT = timedelta(days=7)


def local_time(instant: datetime | None, zone: str | None) -> str:
    """On the clock of the venue, if the record has one."""
    if not instant:
        return "–"
    return format_local(instant, zone, STAMP) if zone else format_local(instant, "UTC", f"{STAMP} 'UTC'")


def zone_of(**booking: OuterRef) -> Coalesce:
    """For `local_time`: the time zone of the first booking that matches, or else the organiser's."""
    zones = Booking.objects.filter(**booking).order_by("id").values("show__venue__timezone")
    return Coalesce(Subquery(zones[:1]), Subquery(timezones_by_use()[:1]))


class ShowFilter(admin.SimpleListFilter):
    title = "show"
    parameter_name = "show"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.model_admin = model_admin
        near = Show.objects.exclude(status=Show.Status.DRAFT).filter(ends_at__gt=Now() - RECENT)
        offered = Q(id__in=near.values("id")[:SHOWS_IN_FILTER]) | Q(id=as_id(self.value()) or 0)
        return [
            (str(show.id), str(show))
            for show in Show.objects.filter(offered).select_related("production", "venue")
        ]

    def has_output(self) -> bool:
        # Django skips a filter that has no choices, which would list every booking for an unknown show.
        return super().has_output() or self.value() is not None

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return (
            queryset.filter(self.model_admin.of_show(as_id(self.value()) or 0)) if self.value() else queryset
        )


class RecordAdmin(admin.ModelAdmin):
    """Records change only through the rules, never through a form."""

    ordering = ["-id"]
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    view_on_site = False
    search_fields = ["id"]  # Turns the search box on. `matching` does the search.
    search_help_text = "Booking reference, name, e-mail, ticket code, seat or the provider's reference."

    def of_bookings(self, bookings: QuerySet[Booking]) -> Q:
        """The records that concern those bookings."""
        return Q(booking__in=bookings.values("id"))

    def of_show(self, show_id: int) -> Q:
        return self.of_bookings(Booking.objects.filter(show_id=show_id))

    def matching(self, term: str) -> Q:
        return self.of_bookings(find_bookings(term))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        term = search_term.strip()
        return queryset.filter(self.matching(term)) if term else queryset, False

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django would filter on any column, and ?token__startswith= would spell out a secret.
        offered = [*self.list_filter, ShowFilter.parameter_name]
        return lookup.split("__")[0] in offered and lookup.count("__") <= 1

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        row = context["original"]
        title = f"{type(row).__name__} {row}" if isinstance(row, Booking | Order) else str(row)
        return super().render_change_form(
            request, context | {"title": title, "subtitle": None}, *args, **kwargs
        )

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display(description="Status", ordering="status")
    def state(self, row: Any) -> str:
        return badge(row.status, row.get_status_display())
