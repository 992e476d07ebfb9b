"""The rows in which staff type tiers, for one show or for many."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils import timezone

from bookings.admin.fields import MoneyField, WallClockField, minor_of
from bookings.inventory.tier_edits import MAX_TIERS, UNLIMITED, Terms
from venues.models import TicketType, Venue
from venues.money import to_major
from venues.times import from_wall_clock, to_wall_clock

BLANK_ROWS = 2


class TierRows:
    """Adds its fields to a form."""

    def __init__(self, form: forms.BaseForm, stored: Sequence[Terms], *, venue: Venue, currency: str) -> None:
        self.form, self.stored, self.venue = form, stored, venue
        self._zones = list(venue.zones.order_by("id").values_list("id", "name"))
        self._types = list(TicketType.objects.filter(is_flexible=False).values_list("id", "name"))
        self._types += TicketType.objects.filter(
            is_flexible=True, id__in=[each.ticket_type_id for each in stored]
        ).values_list("id", "name")
        terms = [*stored, *[Terms("")] * BLANK_ROWS][:MAX_TIERS]
        self.rows = [self._row(number, each, currency) for number, each in enumerate(terms, 1)]

    def _row(self, number: int, terms: Terms, currency: str) -> dict[str, forms.BoundField]:
        def count(label: str, **limits: Any) -> forms.Field:
            return forms.IntegerField(label=label, required=False, **limits)

        def one_of(label: str, choices: list[tuple[int, str]]) -> forms.Field:
            return forms.TypedChoiceField(
                label=label, choices=[("", "All"), *choices], coerce=int, empty_value=None, required=False
            )

        fields = {
            "name": forms.CharField(label="Name", max_length=60, required=False),
            "price_minor": MoneyField(label="Price", required=False),
            "percent_off": count("or % off", min_value=1, max_value=100),
            "quantity": count("Tickets", min_value=1, max_value=UNLIMITED - 1),
            "ends_at": WallClockField(label="Until", required=False),
            "days_before": count("or days before", min_value=0, max_value=3650),
            "zone_id": one_of("Zone", self._zones),
            "ticket_type_id": one_of("Ticket type", self._types),
        }
        shown = terms._asdict()
        if terms.price_minor is not None:
            shown["price_minor"] = to_major(terms.price_minor, currency)
        if terms.ends_at:
            shown["ends_at"] = to_wall_clock(terms.ends_at, self.venue.timezone)
        if terms.name:
            fields["remove"] = forms.BooleanField(label="Remove", required=False)
        for name, field in fields.items():
            field.initial = shown.get(name)
            self.form.fields[f"tier_{number}_{name}"] = field
        return {name: self.form[f"tier_{number}_{name}"] for name in fields}

    @property
    def have_changed(self) -> bool:
        names = {field.name for row in self.rows for field in row.values()}
        return self.form.is_bound and not names.isdisjoint(self.form.changed_data)

    @property
    def names(self) -> str:
        return ", ".join(each.name for each in self.stored)

    def clean(self, currency: str) -> list[tuple[str, Terms]]:
        """Each with the name that it had. Mistakes become errors of their fields."""
        wanted: list[tuple[str, Terms]] = []
        for row in self.rows:
            typed = {name: self.form.cleaned_data.get(field.name) for name, field in row.items()}
            if typed.pop("remove", False) or all(value in (None, "") for value in typed.values()):
                continue
            typed["price_minor"] = minor_of(self.form, row["price_minor"].name, currency)
            try:
                typed["ends_at"] = typed["ends_at"] and from_wall_clock(typed["ends_at"], self.venue.timezone)
            except forms.ValidationError as error:
                self.form.add_error(row["ends_at"].name, error)
            terms = Terms._make(typed[name] for name in Terms._fields)
            if not any(field.errors for field in row.values()):
                self._check(row, terms, [each.name for _was, each in wanted])
            wanted.append((row["name"].initial or "", terms))
        return wanted

    def _check(self, row: dict[str, forms.BoundField], terms: Terms, names: list[str]) -> None:
        has_end = terms.ends_at is not None or terms.days_before is not None
        is_new_end = row["ends_at"].name in self.form.changed_data
        for name, is_wrong, problem in [
            (
                "ends_at",
                is_new_end and terms.ends_at and terms.ends_at < timezone.now(),
                "That is in the past. Check the year.",
            ),
            ("name", not terms.name, "Give a name that buyers will see, such as Early bird."),
            ("name", terms.name in names, "Another tier has this name."),
            (
                "price_minor",
                (terms.price_minor is None) == (terms.percent_off is None),
                "Give a price or a percentage, not both.",
            ),
            ("quantity", not (terms.quantity or has_end), "Give a number of tickets, an end, or both."),
            (
                "ends_at",
                terms.ends_at is not None and terms.days_before is not None,
                "Give a time or a number of days, not both.",
            ),
        ]:
            if is_wrong:
                self.form.add_error(row[name].name, problem)
