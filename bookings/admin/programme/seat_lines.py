"""Lines in which staff name seats by row and number, for shows that may have no seat map yet."""

import re

from django import forms
from django.db.models import Min

from venues.models import Seat, Venue

LINES = 3


class SeatLines:
    """Adds its fields to a form."""

    def __init__(self, form: forms.BaseForm, venue: Venue) -> None:
        self.form, self._seats = form, Seat.objects.filter(section__venue=venue, retired=False)
        rows = self._seats.values_list("section__name", "row", "row_label").annotate(
            first=Min("id"), order=Min("sequence")
        )
        # A row is known by its first seat.
        choices = [
            (first, ", ".join(filter(None, [section, label or (row and f"Row {row}")])) or "All seats")
            for section, row, label, first, _order in rows.order_by("order")
        ]
        self.lines = []
        for number in range(1, LINES + 1 if choices else 1):
            row, seats = f"seats_{number}_row", f"seats_{number}_numbers"
            form.fields[row] = forms.ChoiceField(
                label="Row", choices=[("", "---------"), *choices], required=False
            )
            widget = forms.TextInput({"placeholder": "All, or such as 1-4, 9"})
            form.fields[seats] = forms.CharField(label="Seats", required=False, max_length=500, widget=widget)
            self.lines.append((form[row], form[seats]))

    def clean(self) -> list[Seat]:
        """Mistakes become errors of their fields."""
        found: list[Seat] = []
        for row, numbers in self.lines:
            first_id, typed = (self.form.cleaned_data.get(each.name, "") for each in (row, numbers))
            if typed and not first_id:
                self.form.add_error(row.name, "Choose the row of these seats.")
            elif first_id:
                first = self._seats.get(id=first_id)
                in_row = self._seats.filter(section=first.section_id, row=first.row).select_related("section")
                try:
                    found += _named(list(in_row.order_by("sequence")), typed)
                except forms.ValidationError as error:
                    self.form.add_error(numbers.name, error)
        return list(dict.fromkeys(found))


def _named(row: list[Seat], typed: str) -> list[Seat]:
    if typed.casefold() in ("", "all"):
        return row
    by_number = {seat.number.casefold(): seat for seat in row}
    found = []
    for part in filter(None, map(str.strip, re.split("[,;]", typed))):
        span = re.fullmatch(r"([0-9]{1,9})\s*[-–]\s*([0-9]{1,9})", part)
        if seat := by_number.get(part.casefold()):
            found.append(seat)
        elif span and all(end in by_number for end in span.groups()):
            low, high = sorted(map(int, span.groups()))
            found += [each for each in row if each.number.isdecimal() and low <= int(each.number) <= high]
        else:
            raise forms.ValidationError(
                f"This row has no “{part}”. Its seats go from {row[0].number} to {row[-1].number}."
            )
    return found
