"""Gives a hold's tickets other ticket types, or the amounts that their buyer has chosen."""

from collections.abc import Mapping

from django.utils.translation import gettext as _

from bookings import history
from bookings.errors import Invalid
from bookings.inventory.catalog import Catalog
from bookings.models import Booking, Line
from bookings.orders import discounts
from bookings.orders.choices import Wanted, seats_digest
from bookings.orders.prices import offer_for, price_line, set_chosen_price
from venues.money import format_money

# For one ticket. More is a slip, and a few of them would be more than providers take at once.
MAX_CHOSEN_MINOR = 10**7


def given_type_of(line: Line, booking: Booking, catalog: Catalog) -> int | None:
    """The code-only type that staff gave this ticket. The buyer can leave it, and go back to it."""
    if line.given_type_id or not booking.staff_id or line.code_id:
        return line.given_type_id
    ticket_type = catalog.type_rows.get(line.ticket_type_id)
    return line.ticket_type_id if ticket_type and ticket_type.needs_code else None


def retype(
    booking: Booking,
    lines: list[Line],
    types: Mapping[int, int],
    amounts: Mapping[int, int],
    catalog: Catalog,
) -> tuple[list[Line], int]:
    """Returns the lines that have changed, and how much dearer they are at the prices that the page listed.

    A line keeps its id, so the fields of a form that is still open keep their meaning.
    """
    if not {*types, *amounts} <= {line.id for line in lines}:
        raise Invalid(_("One of those tickets is not in this booking."))
    dearer_minor, retyped = 0, []
    for index, old in enumerate(lines):
        ticket_type_id, amount_minor = (
            types.get(old.id, old.ticket_type_id),
            amounts.get(old.id),
        )
        is_new_amount = amount_minor not in (None, old.listed_minor) and old.ticket_type.is_flexible
        if ticket_type_id != old.ticket_type_id or is_new_amount:
            lines[index] = new = _line_as(old, ticket_type_id, amount_minor, booking, catalog)
            dearer_minor += new.tiered_minor - old.price_minor
            retyped.append(new)
    if not retyped:
        return [], 0
    Line.objects.bulk_update(retyped, [each.name for each in Line._meta.fields if not each.primary_key])
    # Named seats are asked for without types, so their request still stands. A quantity does not.
    if booking.choice != seats_digest(booking.places.values_list("id", flat=True)):
        history.change(booking, choice="")
    return retyped, dearer_minor


def _line_as(old: Line, type_id: int, amount_minor: int | None, booking: Booking, catalog: Catalog) -> Line:
    given_id = None if catalog.is_staff else given_type_of(old, booking, catalog)
    goes_back = type_id == given_id
    wanted = Wanted(old.zone_id, type_id, seat_id=old.seat_id)
    seen = catalog.unlocking({type_id}) if goes_back else catalog
    new, offer = price_line(seen, wanted), offer_for(seen, wanted)
    new.id, new.booking, new.given_type_id = old.id, booking, None if goes_back else given_id
    new.is_free, new.guest_name = old.is_free, old.guest_name
    if not (catalog.is_staff or goes_back) and offer.needs_code:
        new.code = booking.code
    if saving_minor := offer.amount_minor - discounts.price_as(offer, old, catalog):
        new.tier_id, new.tier_minor = old.tier_id, saving_minor
    if offer.is_flexible and amount_minor is not None:
        if not offer.amount_minor <= amount_minor <= max(offer.amount_minor, MAX_CHOSEN_MINOR):
            least, most = (
                format_money(each, booking.currency) for each in (offer.amount_minor, MAX_CHOSEN_MINOR)
            )
            raise Invalid(_("Choose an amount from %(least)s to %(most)s.") % {"least": least, "most": most})
        set_chosen_price(new, amount_minor)
    return new
