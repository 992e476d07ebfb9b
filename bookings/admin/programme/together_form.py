"""The form that changes many shows at once. What is left empty stays as each show has it."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django import forms

from bookings.admin.fields import HoldTimeField, WallClockField, clock_field
from bookings.admin.programme.seat_lines import SeatLines
from bookings.admin.programme.tier_rows import TierRows
from bookings.inventory.blocks import REASONS
from bookings.inventory.runs import Edit, SaleTime
from bookings.inventory.tier_edits import terms_of
from bookings.models import Extra
from bookings.onsale.controls import NEED_A_ROOM
from venues.models import Label, PriceList, Seat, Show

AS_IT_IS = ("", "Leave as it is")
ADD_OR_NOT = [AS_IT_IS, ("add", "Add"), ("remove", "Take away")]
PRICING = ("tax_rate", "group_size", "group_percent")
LIMITS = ("max_tickets", "max_per_person", "hold_seconds", "cancel_until_hours", "queue_capacity")
# The settings that can be switched off, and what that is called.
NONE = {
    "group_size": "No group discount",
    "max_per_person": "No limit",
    "cancel_until_hours": "Only staff may cancel",
    "queue_capacity": "No waiting room",
}


def _choice(label: str, *choices: tuple[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=choices, required=False)


class TogetherForm(forms.Form):
    opens_at = WallClockField(label="At one moment", required=False)
    opens_days = forms.IntegerField(
        label="or days before each show", required=False, min_value=0, max_value=3650
    )
    opens_clock = clock_field("on that day at", required=False)
    opens_none = forms.BooleanField(label="or as soon as it is published", required=False)
    closes_at = WallClockField(label="At one moment", required=False)
    closes_minutes = forms.IntegerField(
        label="or minutes before each show", required=False, min_value=0, max_value=525_600
    )
    new_label = forms.CharField(label="Add a new label", required=False, max_length=40)
    block = _choice(
        "Keep them as",
        *((each.value, f"{each.label} seats") for each in REASONS),
        ("free", "Put them back on sale"),
    )

    def __init__(self, data: Any, *, shows: Sequence[Show], may_block: bool, may_delete: bool) -> None:
        super().__init__(data)
        first = shows[0]
        self.edit, self.currency = Edit(), first.currency
        self.seats: list[Seat] = []
        # Lists, zones and seats are a venue's own.
        self.has_one_venue = all(
            (show.venue_id, show.currency) == (first.venue_id, first.currency) for show in shows
        )
        lists = PriceList.objects.filter(venue=first.venue_id if self.has_one_venue else 0)
        self._add("price_list", forms.ModelChoiceField(lists, required=False, empty_label=AS_IT_IS[1]))
        delete = [("delete", "Delete them")] if may_delete else []
        self._add(
            "then", _choice("Drafts", ("", "Leave them as drafts"), ("publish", "Publish them"), *delete)
        )
        self.pricing = [self._setting(name, shows) for name in PRICING]
        self.limits = [self._setting(name, shows) for name in LIMITS]
        rules = [(value or "off", label) for value, label in Show.Resale.choices]
        resale = self._add("resale", _choice("Buyers may resell", AS_IT_IS, *rules))
        self.limits += [[resale], self._setting("resale_fee_percent", shows)]
        self.labels = {
            each: self._add(f"label_{each.id}", _choice(each.name, *ADD_OR_NOT))
            for each in Label.objects.all()
        }
        self.extras = {
            each: self._add(f"extra_{each.id}", _choice(each.name, *ADD_OR_NOT))
            for each in Extra.objects.all()
        }
        self.seat_lines = SeatLines(self, first.venue) if self.has_one_venue and may_block else None
        terms = [terms_of(show) for show in shows]
        self.tiers_differ = any(each != terms[0] for each in terms)
        shared = [] if self.tiers_differ else terms[0]
        self.tier_rows = (
            TierRows(self, shared, venue=first.venue, currency=first.currency) if self.has_one_venue else None
        )
        self.no_tiers = (
            self._add("no_tiers", forms.BooleanField(label="Remove all their tiers", required=False))
            if self.tiers_differ
            else None
        )

    def _add(self, name: str, field: forms.Field) -> forms.BoundField:
        self.fields[name] = field
        return self[name]

    def _setting(self, name: str, shows: Sequence[Show]) -> list[forms.BoundField]:
        column: Any = Show._meta.get_field(name)
        field = (
            HoldTimeField(initial=None)
            if name == "hold_seconds"
            else column.formfield(help_text="", initial=None)
        )
        field.required = False
        field.validators += [] if name == "hold_seconds" else column.validators
        now = {getattr(show, name) for show in shows}
        shown = "Varies" if len(now) > 1 else field.prepare_value(now.pop())
        field.widget.attrs["placeholder"] = "None" if shown is None else shown
        off = (
            [self._add(f"no_{name}", forms.BooleanField(label=NONE[name], required=False))]
            if name in NONE
            else []
        )
        return [self._add(name, field), *off]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        self.seats = self.seat_lines.clean() if self.seat_lines else []
        currency = data["price_list"].currency if data.get("price_list") else self.currency
        tiers = self.tier_rows.clean(currency) if self.tier_rows and self.tier_rows.have_changed else None
        labels = self._links(self.labels)
        if name := data.get("new_label"):
            labels.append((Label.objects.filter(name__iexact=name).first() or Label(name=name), True))
        self.edit = Edit(
            values=self._values(),
            times=self._times(),
            price_list=data.get("price_list"),
            tiers=[] if tiers is None and data.get("no_tiers") else tiers,
            labels=labels,
            extras=self._links(self.extras),
            seat_ids=[seat.id for seat in self.seats],
            block="" if data.get("block") == "free" or not self.seats else data.get("block") or REASONS[0],
            publish=data.get("then") == "publish",
            delete=data.get("then") == "delete",
        )
        if self.edit.is_empty and not self.errors:
            raise forms.ValidationError("Say what is to change.")
        return data

    def _links(self, fields: dict[Any, forms.BoundField]) -> list[tuple[Any, bool]]:
        chosen = {row: self.cleaned_data.get(field.name) for row, field in fields.items()}
        return [(row, choice == "add") for row, choice in chosen.items() if choice]

    def _values(self) -> dict[str, Any]:
        data = self.cleaned_data
        values = {
            name: data[name]
            for name in (*PRICING, *LIMITS, "resale_fee_percent")
            if data.get(name) is not None
        }
        if rule := data.get("resale"):
            values["resale"] = Show.Resale.OFF if rule == "off" else rule
        for name in NONE:
            if data.get(f"no_{name}") and name in values:
                self.add_error(name, f"Give a number or tick “{NONE[name]}”, not both.")
            elif data.get(f"no_{name}"):
                values[name] = None
        if data.get("no_group_size"):
            values["group_percent"] = None
        if data.get("no_queue_capacity"):
            values |= {name: getattr(Show(), name) for name in NEED_A_ROOM}
        return values

    def _times(self) -> dict[str, SaleTime]:
        data, times = self.cleaned_data, {}
        days, minutes = data.get("opens_days"), data.get("closes_minutes")
        if (days is None) != (data.get("opens_clock") is None):
            self.add_error(
                "opens_clock" if days is not None else "opens_days", "Give both the days and the time of day."
            )
        ways = {
            "opens": [
                (data.get("opens_at"), SaleTime(at=data.get("opens_at"))),
                (days is not None, SaleTime(before=timedelta(days=days or 0), clock=data.get("opens_clock"))),
                (data.get("opens_none"), SaleTime()),
            ],
            "closes": [
                (data.get("closes_at"), SaleTime(at=data.get("closes_at"))),
                (minutes is not None, SaleTime(before=timedelta(minutes=minutes) if minutes else None)),
            ],
        }
        for name, offered in ways.items():
            chosen = [time for is_chosen, time in offered if is_chosen]
            if len(chosen) > 1:
                self.add_error(f"{name}_at", f"Say in only one way when the sale {name}.")
            elif chosen:
                times[f"sale_{name}_at"] = chosen[0]
        return times
