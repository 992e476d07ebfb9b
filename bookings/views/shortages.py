"""What the show page says of places that are few or gone, and where its waitlist buttons lead."""

from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.errors import SoldOut
from bookings.inventory.availability import Availability, get_availability
from bookings.inventory.catalog import Catalog
from bookings.orders import waitlist
from bookings.orders.choices import Asked, Held
from bookings.views.attempts import Attempt
from bookings.views.dates import FEW_LEFT


def about_what_is_left(
    catalog: Catalog, stock: Availability, attempt: Attempt, held: Held | None
) -> dict[str, Any]:
    left = stock.left(catalog)
    zones = [(zone, stock.left(catalog, [zone.id])) for zone in catalog.zones.values()]
    full = [zone for zone, in_zone in zones if not in_zone.places]
    sold_out = bool(zones) and not left.places
    if attempt.party:
        join_url = waitlist.join_url(catalog, stock, size=attempt.party, zone_id=attempt.zone_id)
    else:
        join_url = "" if held else waitlist.join_url(catalog, stock)
    too_many = left.ordinary + 1
    return {
        "zones": zones,
        "few": FEW_LEFT,
        "sold_out": sold_out,
        "only_access": left.only_access,
        "full_zones": [] if sold_out else [zone.name for zone in full],
        "may_come_back": stock.held > 0,
        "join_url": join_url,
        "join_url_for_more": not join_url
        and too_many <= catalog.show.max_tickets
        and waitlist.join_url(catalog, stock, size=too_many),
    }


def too_few(catalog: Catalog, asked: Asked, remaining: int, *, is_exact: bool) -> str:
    """The refusal in words that name the zone, and that agree with what the page says is left.

    The gate counts wheelchair spaces for every party, so its figure is not exact.
    """
    left = get_availability(catalog.show.id).left(catalog, asked.zone_ids)
    if apart := left.access and not asked.wheelchairs:
        remaining = remaining if is_exact else min(remaining, left.ordinary)
    names = [zone.name for zone in catalog.zones.values() if zone.id in asked.zone_ids]
    is_a_part = 0 < len(names) < len(catalog.zones)
    words = str(SoldOut(zone_id=None, remaining=remaining))
    if apart and remaining:
        words += " " + _("That does not count wheelchair spaces and companion seats.")
    elif apart:
        words = _("Only wheelchair spaces and companion seats are left.")
    elif is_a_part and not remaining:
        words = ngettext("%(zones)s is sold out.", "%(zones)s are sold out.", len(names))
        return words % {"zones": ", ".join(names)}
    return f"{', '.join(names)}: {words}" if is_a_part else words
