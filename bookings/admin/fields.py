"""Form fields that several staff pages share: money, times and minutes."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from django import forms

from venues.models import Show
from venues.models.programme import MAX_HOLD_SECONDS
from venues.money import to_minor

# Catches a slip in the year, and keeps far from the ends of the calendar.
FIRST_YEAR, LAST_YEAR = 2000, 2199


WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


class MoneyField(forms.DecimalField):
    """An amount in major units. Empty is None, which is not the same as 0."""

    def __init__(self, *, label: str, placeholder: str = "", **options: Any) -> None:
        attrs = {"step": "any", "inputmode": "decimal", "placeholder": placeholder, "aria-label": label}
        super().__init__(label=label, min_value=0, max_digits=16, widget=forms.NumberInput(attrs), **options)


def minor_of(form: forms.BaseForm, name: str, currency: str) -> int | None:
    """What a MoneyField has. An amount that the currency cannot have becomes the field's error."""
    amount: Decimal | None = form.cleaned_data.get(name)
    try:
        return None if amount is None else to_minor(amount, currency)
    except forms.ValidationError as error:
        form.add_error(name, error)
        return None


class HoldTimeField(forms.DecimalField):
    """Typed in minutes, and kept in seconds."""

    def __init__(self, **options: Any) -> None:
        widget = forms.NumberInput({"step": "any"})
        options.setdefault("initial", Show().hold_seconds)
        super().__init__(
            label="Hold time (minutes)",
            min_value=0,
            max_value=MAX_HOLD_SECONDS // 60,
            widget=widget,
            **options,
        )

    def prepare_value(self, value: Any) -> Any:
        return f"{value / 60:.2f}".rstrip("0").rstrip(".") if isinstance(value, int) else value

    def clean(self, value: Any) -> int | None:
        minutes = super().clean(value)
        if minutes is not None and round(minutes * 60) < 1:
            raise forms.ValidationError("Give a time above zero.")
        return None if minutes is None else round(minutes * 60)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(initial and Decimal(self.prepare_value(initial)), data)


def day_field(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))


def clock_field(label: str, **options: Any) -> forms.TimeField:
    return forms.TimeField(label=label, widget=forms.TimeInput({"type": "time"}, "%H:%M"), **options)


def days_from(first: date | None, last: date | None) -> list[date]:
    if not first or not last or not 0 <= (last - first).days <= 365:
        raise forms.ValidationError("Give the first and the last day of the run, at most a year apart.")
    if first.year < FIRST_YEAR or last.year > LAST_YEAR:
        raise forms.ValidationError(f"Give years from {FIRST_YEAR} to {LAST_YEAR}.")
    return [first + timedelta(days=offset) for offset in range((last - first).days + 1)]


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
