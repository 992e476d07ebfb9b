"""The form for a show: times on the venue's clock, a free slot, and prices."""

from copy import copy
from datetime import datetime
from typing import Any

from django import forms
from django.utils import timezone

from bookings.admin.guarded import VersionedForm
from bookings.admin.price_grid import PriceGrid
from bookings.inventory.edits import Allowance, Charge
from bookings.onsale.controls import NEED_A_ROOM
from bookings.orders.show_changes import has_takers, times_that_follow
from venues.models import Show, Venue
from venues.slots import free_slug, refuse_overlap
from venues.times import from_wall_clock, to_wall_clock

TIMES = ("starts_at", "ends_at", "sale_opens_at", "sale_closes_at")
# Catches a slip in the year, and keeps far from the ends of the calendar.
FIRST_YEAR, LAST_YEAR = 2000, 2199


class WallClockField(forms.Field):
    """A date and time with no zone. The form knows the venue, and turns it into an instant."""

    FORMAT = "%Y-%m-%dT%H:%M"

    def __init__(self, *, label: str, required: bool = True, help_text: str = "") -> None:
        widget = forms.DateTimeInput({"type": "datetime-local"}, format=self.FORMAT)
        super().__init__(label=label, required=required, help_text=help_text, widget=widget)

    def to_python(self, value: Any) -> datetime | None:
        if value in self.empty_values:
            return None
        try:
            typed = datetime.fromisoformat(value.strip())
        except ValueError as error:
            raise forms.ValidationError("Give a date and time, such as 2027-05-01 19:30.") from error
        if typed.tzinfo:
            raise forms.ValidationError("Give the time on the venue's clock, with no offset.")
        if not FIRST_YEAR <= typed.year <= LAST_YEAR:
            raise forms.ValidationError(f"Give a year from {FIRST_YEAR} to {LAST_YEAR}.")
        return typed.replace(second=0, microsecond=0)


class ShowForm(VersionedForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        show = self.instance
        self.grid = PriceGrid(self, show) if show.pk else None
        self.prices: dict[tuple[int, int], Charge] = {}
        self.capacities: dict[int, int] = {}
        self.allowances: dict[int, Allowance] = {}
        # Checking the form writes what was typed onto the instance.
        self.before = copy(show)
        # The times that were left alone, and have moved with the start.
        self.followed: list[str] = []
        for name in TIMES:
            if show.pk and (instant := getattr(show, name)):
                self.initial[name] = to_wall_clock(instant, show.venue.timezone).replace(
                    second=0, microsecond=0
                )
        if slug := self.fields.get("slug"):
            slug.required = False
            slug.label = "Web address"
            slug.help_text = "The end of the show's web address. Leave empty to have one made."
            if show.status == Show.Status.PUBLISHED:
                slug.help_text = (
                    "The end of the show's web address. Changing it breaks links that people have."
                )

    def _get_validation_exclusions(self) -> set[str]:
        # The overlap constraint's condition reads the status, and Django fails on one that is excluded.
        return super()._get_validation_exclusions() - {"status"}  # type: ignore[misc]

    def clean_currency(self) -> str:
        return self.cleaned_data["currency"].upper()

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        show = self.instance
        venue = data.get("venue") if "venue" in self.fields else show.venue
        self._place_times(venue)
        self._protect_sales()
        self._check_waiting_room()
        if venue and data.get("starts_at") and data.get("ends_at"):
            self._fit_in(venue)
        # Prices belong to a venue's zones, so a show that changes venue starts with none.
        if self.grid and venue == show.venue:
            self.prices = self.grid.clean_prices(data.get("currency", show.currency))
            self.capacities = self.grid.clean_capacities()
            self.allowances = self.grid.clean_allowances(data.get("currency", show.currency))
        return data

    def _protect_sales(self) -> None:
        data, show, now = self.cleaned_data, self.before, timezone.now()
        if show.status != Show.Status.PUBLISHED:
            return
        problems: dict[str, str] = {
            name: "That is in the past, and people are booked for this show. Check the date and the year."
            for name in ("starts_at", "ends_at")
            if name in self.changed_data and data.get(name) and data[name] <= now
        }
        if "production" in self.changed_data and data.get("production"):
            problems["production"] = (
                f"People are booked for “{show.production}”, so this show cannot become another production. "
                "Cancel it and add a new show, or correct the title on the production's own page."
            )
        if problems and has_takers(show):
            for name, problem in problems.items():
                self.add_error(name, problem)

    def _check_waiting_room(self) -> None:
        if self.cleaned_data.get("queue_capacity") or "queue_capacity" in self.errors:
            return
        for name in filter(self.cleaned_data.get, NEED_A_ROOM):
            self.add_error(name, "This needs a waiting room. Say how many may shop at once, or clear it.")

    def _place_times(self, venue: Venue | None) -> None:
        data, show = self.cleaned_data, self.instance
        for name in TIMES:
            if not data.get(name):
                continue
            if not venue:
                del data[name]
            elif show.pk and venue == show.venue and name not in self.changed_data:
                # The stored instant may have seconds, or fall in an hour that happens twice.
                data[name] = getattr(show, name)
            else:
                try:
                    data[name] = from_wall_clock(data[name], venue.timezone)
                except forms.ValidationError as error:
                    self.add_error(name, error)
        if show.pk and venue == show.venue and "starts_at" in self.changed_data and data.get("starts_at"):
            following = times_that_follow(show, starts_at=data["starts_at"], now=timezone.now())
            self.followed = [name for name in following if name not in self.changed_data]
            data |= {name: following[name] for name in self.followed}
        opens, closes = data.get("sale_opens_at"), data.get("sale_closes_at") or data.get("starts_at")
        if opens and closes and opens >= closes and "sale_closes_at" not in self.errors:
            self.add_error(
                "sale_opens_at", "The sale must open before it closes, by default when the show starts."
            )

    def _fit_in(self, venue: Venue) -> None:
        data, show = self.cleaned_data, self.instance
        if data["ends_at"] <= data["starts_at"]:
            self.add_error("ends_at", "The show must end after it starts.")
            return
        wanted = Show(id=show.pk, venue=venue, starts_at=data["starts_at"], ends_at=data["ends_at"])
        if data.get("slug") == "" and data.get("production"):
            wanted.production = data["production"]
            data["slug"] = show.slug if show.status == Show.Status.PUBLISHED else free_slug(wanted)
        try:
            refuse_overlap(wanted)
        except forms.ValidationError as error:
            self.add_error("starts_at", error)
