"""Old and new prices side by side, for a preview."""

from typing import NamedTuple

from bookings.inventory.edits import Charge
from bookings.inventory.price_lists import Charges
from venues.models import TicketType, Venue
from venues.money import format_money


class PriceChanges(NamedTuple):
    # What it is for, the old price and the new.
    rows: list[tuple[str, str, str]]
    # The zones that are left with no price at all.
    off_sale: list[str]


def price_changes(before: Charges, after: Charges, venue: Venue, currency: str) -> PriceChanges:
    def words(charge: Charge | None) -> str:
        if not charge:
            return "Not sold"
        amount, fee = (format_money(each, currency) for each in charge)
        return f"{amount} (fee {fee})" if charge.fee_minor else amount

    zones, types = list(venue.zones.order_by("id")), list(TicketType.objects.all())
    rows = [
        (f"{zone}, {kind}", words(before.get(key)), words(after.get(key)))
        for zone in zones
        for kind in types
        if before.get(key := (zone.id, kind.id)) != after.get(key)
    ]
    gone = {zone_id for zone_id, _type in before} - {zone_id for zone_id, _type in after}
    return PriceChanges(rows, [zone.name for zone in zones if zone.id in gone])
