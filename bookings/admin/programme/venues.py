"""Venues and their zones."""

from functools import cached_property
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Now
from django.http import HttpRequest
from django.urls import URLPattern
from django.utils.html import format_html, format_html_join

from bookings.admin.edit_pages import GuardedAdmin, VersionedForm
from bookings.admin.programme.changes import preview_or_tell, renamed
from bookings.admin.programme.gates import gate_urls
from bookings.admin.programme.plan_urls import plan_urls
from bookings.db import locks
from bookings.inventory.edits import note_venue_edit, zones_in_use
from bookings.orders.show_changes import coming_shows
from bookings.tickets.changes import Difference, time_differences, times_of
from venues.models import Seat, Show, Venue, Zone
from venues.plans.changes import counted, name_some
from venues.times import timezone_names


def _timezones() -> list[tuple[str, str]]:
    return [("", "Choose…"), *((name, name.replace("_", " ")) for name in timezone_names())]


class VenueForm(VersionedForm):
    timezone = forms.ChoiceField(
        label="Time zone", choices=_timezones, help_text="Show times are typed and shown on this clock."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.pk:
            # A default of UTC would be overlooked, and every calendar entry would be off.
            self.initial["timezone"] = ""

    def current_version(self) -> str:
        # Importing a plan changes zones too.
        return f"{self.instance.version}.{self.instance.plan_version}"


class ZoneForm(forms.ModelForm):
    def clean_standing_capacity(self) -> int | None:
        zone, capacity = self.instance, self.cleaned_data["standing_capacity"]
        turns = zone.pk and zone.is_standing != (capacity is not None)
        if turns and zones_in_use(zone.venue_id).filter(id=zone.id).exists():
            kind = "standing room" if zone.is_standing else "seats"
            raise forms.ValidationError(f"This zone is in use as {kind}, and must stay so. Add another zone.")
        return capacity


class ZoneFormSet(forms.BaseInlineFormSet):
    @cached_property
    def in_use(self) -> set[int]:
        return set(zones_in_use(self.instance.pk).values_list("id", flat=True)) if self.instance.pk else set()

    def add_fields(self, form: Any, index: int | None) -> None:
        super().add_fields(form, index)
        if "DELETE" in form.fields and form.instance.pk in self.in_use:
            form.fields["DELETE"].disabled = True


class ZoneInline(admin.TabularInline):
    """Zones are part of their venue, so they go by its permissions."""

    model = Zone
    form = ZoneForm
    formset = ZoneFormSet
    fields = ["name", "colour", "standing_capacity", "for_sale", "seat_count"]
    readonly_fields = ["seat_count"]
    verbose_name_plural = "Price zones: seats come from the plan, standing room is added here"
    extra = 1

    def get_queryset(self, request: HttpRequest) -> QuerySet[Zone]:
        seats = Count("seats", filter=Q(seats__retired=False))
        return super().get_queryset(request).annotate(seat_total=seats).order_by("id")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "colour":
            kwargs["widget"] = forms.TextInput({"type": "color"})
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    @admin.display(description="Seats")
    def seat_count(self, zone: Zone) -> str:
        return f"{total:,}" if (total := getattr(zone, "seat_total", 0)) else "–"

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.admin_site.get_model_admin(Venue).has_view_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("venues.change_venue" if obj else "venues.add_venue")

    has_add_permission = has_delete_permission = has_change_permission


def _changes_to_tickets(form: Any, formsets: Any) -> dict[Show, list[Difference]]:
    names = renamed(form, name="venue", address="address")
    for formset in formsets:
        standing = (each for each in formset.initial_forms if each.instance.is_standing)
        names += [difference for each in standing for difference in renamed(each, name="zone")]
    return {
        show: time_differences(times_of(show, form.initial["timezone"]), times_of(show)) + names
        for show in coming_shows().filter(venue=form.instance)
    }


@admin.register(Venue)
class VenueAdmin(GuardedAdmin):
    form = VenueForm
    inlines = [ZoneInline]
    change_form_template = "admin/venues/venue/change_form.html"
    list_display = ["name", "address", "timezone", "seats", "standing"]
    search_fields = ["name"]
    readonly_fields = ["sections"]

    def get_urls(self) -> list[URLPattern]:
        return [*plan_urls(), *gate_urls(), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Venue]:
        seats = Seat.objects.filter(section__venue=OuterRef("id"), retired=False).values("section__venue")
        zones = Zone.objects.filter(venue=OuterRef("id")).order_by().values("venue")
        return (
            super()
            .get_queryset(request)
            .annotate(
                seat_total=Subquery(seats.annotate(total=Count("id")).values("total")),
                standing_total=Subquery(zones.annotate(total=Sum("standing_capacity")).values("total")),
            )
        )

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["name", "address", "timezone", *(["sections"] if obj else [])]

    def lock(self, request: HttpRequest, row_id: int | None) -> None:
        if row_id and Venue.objects.filter(id=row_id).exists():
            locks.lock_venue(row_id)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not change:
            return
        venue = form.instance
        zones_changed = any(formset.has_changed() for formset in formsets)
        note_venue_edit(venue=venue, changed=[*form.changed_data, *(["zones"] if zones_changed else [])])
        preview_or_tell(request, _changes_to_tickets(form, formsets))
        coming = venue.shows.filter(ends_at__gt=Now()).exclude(status=Show.Status.CANCELLED)
        if "timezone" in form.changed_data and coming.exists():
            messages.warning(
                request,
                "Its shows start at the same moment as before, so their clock times differ. Check each one.",
            )
        still_sold = venue.zones.filter(for_sale=False, prices__show__in=coming).distinct()
        if zones_changed and (names := [zone.name for zone in still_sold]):
            messages.warning(
                request,
                f"Shows that have a price for {name_some(names)} still sell it. Empty those prices to stop.",
            )

    @admin.display(ordering="seat_total")
    def seats(self, venue: Any) -> str:
        return f"{venue.seat_total or 0:,}"

    @admin.display(ordering="standing_total")
    def standing(self, venue: Any) -> str:
        return f"{venue.standing_total or 0:,}"

    def sections(self, venue: Venue) -> str:
        sections = venue.sections.filter(seats__retired=False).annotate(total=Count("seats")).order_by("id")
        items = [(section.name, counted(section.total, "seat")) for section in sections]
        if not items:
            return "No seats yet. Draw or import a seating plan, or add standing room below."
        return format_html('<ul class="chips">{}</ul>', format_html_join("", "<li><b>{}</b> {}</li>", items))
