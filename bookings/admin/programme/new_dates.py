"""The part of a production's form that adds dates, by weekday and time."""

from datetime import datetime
from typing import Any

from django import forms

from bookings.admin.fields import WEEKDAYS, clock_field, day_field, days_from
from bookings.admin.programme.show_form import offer_lists
from bookings.inventory.new_shows import NewDate
from venues.models import Label, PriceList, Production, Show, Venue

# Weekdays, Fridays and Saturdays, a matinée and one more.
KINDS_OF_DAY = 4
USUAL_MINUTES = 120


def _likely_venue(last: Show | None) -> int | None:
    """That of the show that was added last, unless only others have price lists."""
    with_lists = list(PriceList.objects.values_list("venue", flat=True))
    return (
        last.venue_id
        if last and (last.venue_id in with_lists or not with_lists)
        else next(iter(with_lists), None)
    )


class NewDates:
    """Adds its fields to the form. Left alone, they add no date."""

    def __init__(self, form: forms.BaseForm, production: Production) -> None:
        self.form = form
        own = production.shows.last() if production.pk else None
        last = own or Show.objects.order_by("id").last()
        venues = Venue.objects.defer("shapes").order_by("name")
        self.has_venues, self.has_lists = venues.exists(), PriceList.objects.exists()
        self.has_labels = Label.objects.exists()
        minutes = int((own.ends_at - own.starts_at).total_seconds() // 60) if own else USUAL_MINUTES
        tax_rate: Any = Show._meta.get_field("tax_rate")
        self.run = self._add(
            "run",
            venue=forms.ModelChoiceField(
                venues, label="Venue", empty_label=None, initial=own.venue_id if own else _likely_venue(last)
            ),
            first=day_field("First day"),
            last=day_field("Last day"),
            minutes=forms.IntegerField(
                label="Length (minutes)", min_value=1, max_value=366 * 24 * 60, initial=minutes
            ),
            tax_rate=tax_rate.formfield(
                initial=last.tax_rate if last else 0, help_text="", min_value=0, max_value=100
            ),
        )
        self.kinds = [self._kind(number) for number in range(1, KINDS_OF_DAY + 1)]
        count = forms.IntegerField(label="How many of the first dates", min_value=0)
        self.previews = self._add("previews", count=count, **self._sold_as())

    def _kind(self, number: int) -> dict[str, forms.BoundField]:
        days = [(index, name[:3]) for index, name in enumerate(WEEKDAYS)]
        weekdays = forms.TypedMultipleChoiceField(
            label="On", choices=days, coerce=int, widget=forms.CheckboxSelectMultiple
        )
        return self._add(f"kind_{number}", weekdays=weekdays, at=clock_field("Starts at"), **self._sold_as())

    def _sold_as(self) -> dict[str, Any]:
        fields = {}
        if self.has_lists:
            fields["list"] = forms.ModelChoiceField(PriceList.objects.none(), label="Price list")
            offer_lists(fields["list"], None)
        return fields | (
            {"label": forms.ModelChoiceField(Label.objects.all(), label="Label")} if self.has_labels else {}
        )

    def _add(self, prefix: str, **fields: forms.Field) -> dict[str, forms.BoundField]:
        for name, field in fields.items():
            field.required = False
            self.form.fields[f"{prefix}_{name}"] = field
        return {name: self.form[f"{prefix}_{name}"] for name in fields}

    def _typed(self, part: dict[str, forms.BoundField]) -> dict[str, Any]:
        return {name: self.form.cleaned_data.get(field.name) for name, field in part.items()}

    @property
    def are_asked_for(self) -> bool:
        telling = [
            self.run["first"],
            self.run["last"],
            *(kind[name] for kind in self.kinds for name in ("weekdays", "at")),
        ]
        return self.form.is_bound and any(field.data for field in telling)

    def clean(self) -> dict[str, Any]:
        """The arguments for `add_dates`, or none. Mistakes become errors of their fields."""
        if not self.are_asked_for or self.form.errors:
            return {}
        run = self._typed(self.run)
        for name in ("venue", "minutes", "tax_rate"):
            if run[name] is None:
                self.form.add_error(self.run[name].name, "This is needed to add dates.")
        try:
            dates = self._dates(days_from(run["first"], run["last"] or run["first"]))
        except forms.ValidationError as error:
            self.form.add_error(self.run["first"].name, error)
            return {}
        return {"dates": dates} | {name: run[name] for name in ("venue", "minutes", "tax_rate")}

    def _dates(self, days: list[Any]) -> list[NewDate]:
        dates = []
        for part in self.kinds:
            kind = self._typed(part)
            # One day needs no weekday.
            weekdays = kind["weekdays"] or ([days[0].weekday()] if len(days) == 1 and kind["at"] else [])
            if bool(weekdays) != (kind["at"] is not None):
                self.form.add_error(part["at"].name, "Tick the weekdays and give the time.")
            elif weekdays:
                labels = [kind["label"]] if kind.get("label") else []
                starts = (
                    datetime.combine(day, kind["at"]).replace(second=0, microsecond=0)
                    for day in days
                    if day.weekday() in weekdays
                )
                dates += [NewDate(start, kind.get("list"), labels) for start in starts]
        if not dates and not self.form.errors:
            raise forms.ValidationError("No ticked weekday falls between the first day and the last.")
        dates.sort(key=lambda each: each.start)
        previews = self._typed(self.previews)
        for index, date in enumerate(dates[: previews["count"] or 0]):
            labels = [*date.labels, *filter(None, [previews.get("label")])]
            dates[index] = NewDate(date.start, previews.get("list") or date.price_list, labels)
        return dates
