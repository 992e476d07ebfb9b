"""The grid of prices by zone and ticket type, in the form of a show, a series or a price list."""

from collections.abc import Mapping
from dataclasses import dataclass

from django import forms
from django.db.models import Count, Q

from bookings.admin.fields import MoneyField, minor_of
from bookings.inventory.edits import Allowance, Charge, allowances_of, charges_of
from venues.models import Show, TicketType, Zone
from venues.models.halls import MAX_PLACES
from venues.money import to_major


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
    """Adds its fields to a form, so that the prices share its version and its save."""

    def __init__(
        self,
        form: forms.BaseForm,
        *,
        venue_id: int,
        currency: str,
        stored: Mapping[tuple[int, int], Charge],
        rooms_of: Show | None = None,
        only: list[Zone] | None = None,
        prefix: str = "",
    ) -> None:
        """A show has standing capacities too. A series has `only` some zones."""
        self.form, self._has_capacities, self._prefix, self._stored = form, bool(rooms_of), prefix, stored
        self.ticket_types = list(TicketType.objects.all())
        self._capacities = (
            dict(rooms_of.standing_rooms.values_list("zone_id", "capacity")) if rooms_of else {}
        )
        self._allowances = allowances_of(rooms_of) if rooms_of else {}
        in_use = {zone_id for zone_id, _type_id in stored} | set(self._capacities)
        zones = Zone.objects.filter(Q(for_sale=True) | Q(id__in=in_use), venue_id=venue_id)
        zones = zones.annotate(seat_total=Count("seats", filter=Q(seats__retired=False))).order_by("id")
        self.rows = [self._row(zone, currency) for zone in zones if only is None or zone in only]

    @classmethod
    def of(cls, form: forms.BaseForm, show: Show, *, only: list[Zone] | None = None) -> "PriceGrid":
        rooms_of = None if show.is_series else show
        return cls(
            form,
            venue_id=show.venue_id,
            currency=show.currency,
            stored=charges_of(show),
            rooms_of=rooms_of,
            only=only,
        )

    @property
    def has_fees(self) -> bool:
        return any(fee.value() or fee.errors for row in self.rows for _type, _price, fee in row.cells)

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
        self.form.fields[self._prefix + name] = field
        return self.form[self._prefix + name]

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
        return minor_of(self.form, field.name, currency)
