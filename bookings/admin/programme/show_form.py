"""The form for a show: times on the venue's clock, a free slot, and a grid of prices by zone and type."""

from copy import copy
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from django import forms
from django.db.models import Count, Q
from django.utils import timezone

from bookings.admin.edit_pages import VersionedForm
from bookings.inventory.edits import Allowance, Charge, allowances_of
from bookings.onsale.controls import NEED_A_ROOM
from bookings.orders.show_changes import has_takers, times_that_follow
from venues.models import Show, TicketType, Venue, Zone
from venues.models.halls import MAX_PLACES
from venues.money import to_major, to_minor
from venues.slots import free_slug, refuse_overlap
from venues.times import from_wall_clock, to_wall_clock

TIMES = ("starts_at", "ends_at", "sale_opens_at", "sale_closes_at")
# Catches a slip in the year, and keeps far from the ends of the calendar.
FIRST_YEAR, LAST_YEAR = 2000, 2199


class MoneyField(forms.DecimalField):
    """An amount in major units. Empty is None, which is not the same as 0."""

    def __init__(self, *, label: str, placeholder: str = "", **options: Any) -> None:
        attrs = {"step": "any", "inputmode": "decimal", "placeholder": placeholder, "aria-label": label}
        super().__init__(label=label, min_value=0, max_digits=16, widget=forms.NumberInput(attrs), **options)


@dataclass
class Row:
    zone: Zone
    # For each ticket type: the type, its price and its fee.
    cells: list[tuple[TicketType, forms.BoundField, forms.BoundField]]
    # Only for standing room.
    capacity: forms.BoundField | None = None
    allowance: forms.BoundField | None = None
    compensation: forms.BoundField | None = None


class PriceGrid:
    """Adds its fields to the show's form, so that the show and its prices share one version and one save."""

    def __init__(self, form: forms.BaseForm, show: Show, *, only: list[Zone] | None = None) -> None:
        """A series has `only` some zones, and its capacities are its shows'."""
        self.form, self._has_capacities = form, only is None
        self.ticket_types = list(TicketType.objects.all())
        self._stored = {(price.zone_id, price.ticket_type_id): price for price in show.prices.all()}
        self._capacities = dict(show.standing_rooms.values_list("zone_id", "capacity"))
        self._allowances = allowances_of(show)
        in_show = {zone_id for zone_id, _type_id in self._stored} | set(self._capacities)
        zones = Zone.objects.filter(Q(for_sale=True) | Q(id__in=in_show), venue_id=show.venue_id)
        zones = zones.annotate(seat_total=Count("seats", filter=Q(seats__retired=False))).order_by("id")
        self.rows = [self._row(zone, show.currency) for zone in zones if only is None or zone in only]

    def _row(self, zone: Zone, currency: str) -> Row:
        cells = []
        for ticket_type in self.ticket_types:
            stored = self._stored.get((zone.id, ticket_type.id))
            key, label = f"{zone.id}_{ticket_type.id}", f"{zone}, {ticket_type}"
            price = MoneyField(label=f"Price: {label}", placeholder="Not sold", required=False)
            fee = MoneyField(label=f"Fee: {label}", placeholder="No fee", required=False)
            if stored:
                price.initial = to_major(stored.amount_minor, currency)
                fee.initial = to_major(stored.fee_minor, currency) if stored.fee_minor else None
            cells.append((ticket_type, self._add(f"price_{key}", price), self._add(f"fee_{key}", fee)))
        if not (zone.is_standing and self._has_capacities):
            return Row(zone, cells)
        label = f"Capacity: {zone}"
        capacity = forms.IntegerField(
            label=label,
            required=False,
            min_value=0,
            max_value=MAX_PLACES,
            initial=self._capacities.get(zone.id),
            widget=forms.NumberInput({"placeholder": zone.standing_capacity, "aria-label": label}),
        )
        return Row(zone, cells, self._add(f"capacity_{zone.id}", capacity), *self._oversell(zone, currency))

    def _oversell(self, zone: Zone, currency: str) -> tuple[forms.BoundField, forms.BoundField]:
        label = f"Oversell by: {zone}"
        widget = forms.NumberInput({"placeholder": "None", "aria-label": label})
        places = forms.IntegerField(
            label=label, required=False, min_value=0, max_value=MAX_PLACES, widget=widget
        )
        credit = MoneyField(label=f"Compensation: {zone}", required=False)
        if stored := self._allowances.get(zone.id):
            places.initial, credit.initial = stored.places, to_major(stored.compensation_minor, currency)
        return self._add(f"allowance_{zone.id}", places), self._add(f"compensation_{zone.id}", credit)

    def _add(self, name: str, field: forms.Field) -> forms.BoundField:
        self.form.fields[name] = field
        return self.form[name]

    def clean_prices(self, currency: str) -> dict[tuple[int, int], Charge]:
        """What was typed, by zone and ticket type. Mistakes become errors of their fields."""
        prices = {}
        for row in self.rows:
            for ticket_type, price, fee in row.cells:
                amount_minor, fee_minor = self._minor(price, currency), self._minor(fee, currency) or 0
                if amount_minor is None:
                    if fee_minor and not price.errors:
                        self.form.add_error(price.name, "Give a price, or empty the fee too.")
                elif fee_minor > amount_minor:
                    self.form.add_error(fee.name, "The fee is part of the price, so it cannot be larger.")
                else:
                    prices[row.zone.id, ticket_type.id] = Charge(amount_minor, fee_minor)
        return prices

    def clean_capacities(self) -> dict[int, int]:
        typed = {
            row.zone.id: self.form.cleaned_data.get(row.capacity.name) for row in self.rows if row.capacity
        }
        return {zone_id: capacity for zone_id, capacity in typed.items() if capacity is not None}

    def clean_allowances(self, currency: str) -> dict[int, Allowance]:
        allowances = {}
        for row in self.rows:
            if not (row.allowance and row.compensation):
                continue
            if not (places := self.form.cleaned_data.get(row.allowance.name)):
                continue
            if compensation_minor := self._minor(row.compensation, currency):
                allowances[row.zone.id] = Allowance(places, compensation_minor)
            elif not row.compensation.errors:
                problem = "To oversell, say how much credit comes with the refund if there is no room."
                self.form.add_error(row.compensation.name, problem)
        return allowances

    def _minor(self, field: forms.BoundField, currency: str) -> int | None:
        amount: Decimal | None = self.form.cleaned_data.get(field.name)
        try:
            return None if amount is None else to_minor(amount, currency)
        except forms.ValidationError as error:
            self.form.add_error(field.name, error)
            return None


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
        # The overlap constraint's condition reads these, and Django fails on one that is excluded.
        return super()._get_validation_exclusions() - {"status", "is_series"}  # type: ignore[misc]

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
