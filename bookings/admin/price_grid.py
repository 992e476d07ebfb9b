"""A show's prices as a grid: a row for each zone of its venue, and a column for each ticket type."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django import forms
from django.db.models import Count, Q

from bookings.inventory.edits import Allowance, Charge, allowances_of
from venues.models import Show, TicketType, Zone
from venues.models.halls import MAX_PLACES
from venues.money import to_major, to_minor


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

    def __init__(self, form: forms.BaseForm, show: Show) -> None:
        self.form = form
        self.ticket_types = list(TicketType.objects.all())
        self._stored = {(price.zone_id, price.ticket_type_id): price for price in show.prices.all()}
        self._capacities = dict(show.standing_rooms.values_list("zone_id", "capacity"))
        self._allowances = allowances_of(show)
        in_show = {zone_id for zone_id, _type_id in self._stored} | set(self._capacities)
        zones = Zone.objects.filter(Q(for_sale=True) | Q(id__in=in_show), venue_id=show.venue_id)
        zones = zones.annotate(seat_total=Count("seats", filter=Q(seats__retired=False))).order_by("id")
        self.rows = [self._row(zone, show.currency) for zone in zones]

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
        if not zone.is_standing:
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
