"""What tiers and a group discount take off a hold's tickets. `addons.reprice` reserves and stores it."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.errors import Refused
from bookings.inventory.catalog import Catalog, Offer, name_lines
from bookings.inventory.stock import Need
from bookings.inventory.tiers import TierNow, counted_again, read_tiers, steps_for
from bookings.models import Booking, Line, Ticket
from venues.models import Show
from venues.money import percent_of

FIELDS = ("tier", "tier_minor", "group_minor")
# For so long after a tier's end, a buyer may have come from a page that still had its price.
STILL_SEEN = timedelta(hours=1)


class NewLines(NamedTuple):
    """The lines of a hold that have just been given today's listed price. The others keep their tier."""

    catalog: Catalog
    ids: Collection[int]
    # False under the show's exclusive lock, whose holder has just expired them.
    overdue_too: bool = True


def may_apply(catalog: Catalog, tickets: int) -> bool:
    size = catalog.show.group_size
    return catalog.has_open_tiers or (size is not None and tickets >= size)


def give_out(booking: Booking, lines: Sequence[Line], new: NewLines) -> None:
    """Set the tier of each new line, by counts that are read with no lock, and the group's discount."""
    show = new.catalog.show
    waiting = [line for line in lines if line.id in new.ids]
    drop(waiting)
    if waiting and new.catalog.tiers:
        kept = Counter(line.tier_id for line in lines)
        tiers = read_tiers([show], timezone.now(), own=booking, overdue_too=new.overdue_too)[show.id]
        _fill(waiting, tiers, {tier.row.id: tier.left - kept[tier.row.id] for tier in tiers})
    _discount_group(lines, show)


def give_out_first(
    parties: Sequence[list[Line]], catalog: Catalog, now: datetime, *, overdue_too: bool
) -> None:
    """The same for new holds that are not stored yet, in the order given."""
    tiers = counted_again(catalog.tiers, now, overdue_too=overdue_too)
    room = {tier.row.id: tier.left for tier in tiers}
    for lines in parties:
        name_lines(lines, catalog)
        _fill(lines, tiers, room)
        _discount_group(lines, catalog.show)


def _takes_discounts(line: Line) -> bool:
    return not (line.is_free or line.ticket_type.is_flexible)


def _discount_group(lines: Sequence[Line], show: Show) -> None:
    paying = [line for line in lines if line.tiered_minor and _takes_discounts(line)]
    is_group = show.group_size is not None and len(paying) >= show.group_size
    for line in lines:
        percent = show.group_percent if is_group and line in paying else None
        line.group_minor = percent_of(line.tiered_minor, percent or 0)


def _fill(lines: list[Line], tiers: Sequence[TierNow], room: dict[int, int]) -> None:
    """The last tickets of a tier go to the dearest lines, where they save the most."""
    fixed = list(filter(_takes_discounts, lines))
    for line in sorted(fixed, key=lambda each: -each.listed_minor):
        steps = steps_for(tiers, line.zone_id, line.ticket_type_id, line.listed_minor)
        if step := next((each for each in steps if room[each.tier.row.id] > 0), None):
            line.tier, line.tier_minor = step.tier.row, line.listed_minor - step.amount_minor
            room[step.tier.row.id] -= 1


def saving_in(tier: TierNow, line: Line) -> int:
    price_minor = tier.price_for(line.zone_id, line.ticket_type_id, line.listed_minor)
    return 0 if price_minor is None else line.listed_minor - price_minor


def price_as(offer: Offer, line: Line, catalog: Catalog) -> int:
    """What a held ticket costs as another type. It stays in its tier if that is for the type too."""
    tier = None if offer.is_flexible else catalog.tier(line.tier_id)
    price_minor = tier.price_for(line.zone_id, offer.ticket_type_id, offer.amount_minor) if tier else None
    return offer.amount_minor if price_minor is None else price_minor


def drop(lines: Sequence[Line]) -> None:
    for line in lines:
        line.tier, line.tier_minor, line.group_minor = None, 0, 0


def needs_of(lines: Sequence[Line]) -> dict[int, Need]:
    counts = Counter(line.tier.counter_id for line in lines if line.tier)
    return {counter_id: Need(count, count) for counter_id, count in counts.items()}


def return_to_open_tiers(booking: Booking, refunded: Sequence[Ticket]) -> None:
    """A tier that has closed keeps its count, so that a refund does not bring the old price back."""
    if line_ids := [ticket.line_id for ticket in refunded if ticket.line.tier_id]:
        tiers = read_tiers([booking.show], timezone.now())[booking.show_id]
        still_open = [tier.row.id for tier in tiers if not tier.is_closed]
        Line.objects.filter(id__in=line_ids, tier__in=still_open).update(tier=None)


def require_still_a_group(booking: Booking, staying: Sequence[Ticket]) -> None:
    """For buyers who cancel, or ten tickets could be bought at the discount to keep one."""
    if not any(each.line.group_minor and not (each.line.code_id or each.line.series_id) for each in staying):
        return
    # The show may no longer have the discount, or the tickets may have come from one that has.
    size = booking.show.group_size or booking.lines.filter(group_minor__gt=0).count()
    if sum(bool(ticket.line.group_minor) for ticket in staying) < size:
        problem = _("The group discount is for %d tickets or more. Cancel all, or ask at the box office.")
        raise Refused(problem % size)


def notes_for(lines: Sequence[Line], catalog: Catalog) -> list[str]:
    """For the page on which the buyer pays: a lower price that they may have seen, and have not got."""
    notes, settled = [], set()
    for tier in catalog.tiers:
        got = [line for line in lines if line.tier_id == tier.row.id]
        settled.update(got)
        rest = [each for each in lines if each not in settled and not (each.series_id or each.is_free)]
        if tier.row.is_withdrawn or not any(
            saving_in(tier, line) > line.tier_minor and not line.ticket_type.is_flexible for line in rest
        ):
            continue
        words = {"name": tier.row.name, "count": len(got)}
        if got:
            note = ngettext(
                "Only %(count)d ticket was left at the price “%(name)s”. The rest cost more.",
                "Only %(count)d tickets were left at the price “%(name)s”. The rest cost more.",
                len(got),
            )
            notes.append(note % words)
        elif not (tier.is_open or (tier.ends_at and tier.ends_at < timezone.now() - STILL_SEEN)):
            notes.append(_("The price “%(name)s” was no longer available for these tickets.") % words)
    return notes
