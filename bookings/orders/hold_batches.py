"""First holds of many buyers in one transaction: for a rush, and for ordered allocation."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from django.db.models import Q

from bookings.db import locks, rows, transactions
from bookings.db.locks import LockedPlace, LockedShow
from bookings.errors import Refused
from bookings.inventory import claims
from bookings.inventory.catalog import Catalog
from bookings.inventory.stock import Lacking
from bookings.models import Booking
from bookings.models.bookings import LIVE_HOLD
from bookings.orders import admissions, prices
from bookings.orders.choices import Choice
from bookings.orders.limits import require_may_hold
from bookings.orders.new_bookings import Buyer, NewHold, deadline, open_with_places

# A look for each buyer. With `= ANY`, statistics from before the rush have it read all the show's bookings.
_ABOUT_EACH = f"""
    SELECT asker.buyer,
           (SELECT true FROM bookings_booking WHERE show_id = %(show)s AND buyer = asker.buyer LIMIT 1),
           asker.ip_hash,
           (SELECT count(*) FROM bookings_booking b
            WHERE asker.ip_hash <> '' AND show_id = %(show)s AND ip_hash = asker.ip_hash AND {LIVE_HOLD})
    FROM unnest(%(buyers)s::text[], %(ip_hashes)s::text[]) asker (buyer, ip_hash)
"""


class HoldBatch:
    """Judges buyer after buyer, counting those before, and stores their holds together.

    The caller has the locks of the buyers and their addresses, or the show's exclusively.
    """

    def __init__(
        self, catalog: Catalog, show: LockedShow, buyers: Sequence[Buyer], *, is_exclusive: bool
    ) -> None:
        self.catalog, self.show, self._is_exclusive = catalog, show, is_exclusive
        ids, ip_hashes = [each.id for each in buyers], [each.ip_hash for each in buyers]
        (found,) = rows.run(_ABOUT_EACH, {"show": show.id, "buyers": ids, "ip_hashes": ip_hashes})
        self._returning = {buyer for buyer, has_bookings, *_address in found if has_bookings}
        self._holds_at = Counter({ip_hash: count for *_buyer, ip_hash, count in found})
        self._admitted: Collection[str] = (
            admissions.admitted(show.id, ids, lock=not is_exclusive) if show.queue_capacity else ids
        )

    def is_first_hold(self, buyer: Buyer) -> bool:
        """Any other may be a repeat or a change, and a code has its own counts. Those are made singly."""
        return not buyer.code and buyer.id not in self._returning

    def show_for(self, buyer: Buyer) -> LockedShow:
        """As the buyer's own lock would have read it."""
        return self.show._replace(
            buyer_has_bookings=buyer.id in self._returning, holds_at_ip=self._holds_at[buyer.ip_hash]
        )

    def require_may_hold(self, buyer: Buyer, wanted: int) -> None:
        if buyer.id not in self._admitted and not buyer.skips_queue:
            raise admissions.NotAdmitted
        require_may_hold(self.catalog, self.show_for(buyer), buyer.id, wanted, is_new=True)

    def count(self, buyer: Buyer) -> None:
        """The buyer has one more hold."""
        self._returning.add(buyer.id)
        self._holds_at[buyer.ip_hash] += bool(buyer.ip_hash)

    def store(self, holds: Sequence[NewHold], places: Sequence[Sequence[LockedPlace]]) -> list[Booking]:
        """Raises NotAdmitted if someone's turn has ended since they were judged."""
        if self.show.queue_capacity:
            inside = [buyer.id for buyer, _choice, _lines in holds if not buyer.skips_queue]
            admissions.keep_inside(self.show.id, inside, deadline(self.show))
        if len(holds) > 1 and self.catalog.has_open_tiers and not self._is_exclusive:
            # Each hold would else pick a bucket, and the next might wait for an earlier one.
            locks.lock_buckets(Q(counter__in=[tier.row.counter_id for tier in self.catalog.tiers]))
        return open_with_places(self.catalog, self.show, holds, places, overdue_too=not self._is_exclusive)


class Ask(NamedTuple):
    catalog: Catalog
    buyer: Buyer
    choice: Choice


def may_join(ask: Ask) -> bool:
    """A batch is for a newcomer's plain request, as the public sees the show."""
    catalog, buyer, choice = ask
    is_special = buyer.code or choice.had or catalog.unlocked or catalog.is_presale or catalog.is_staff
    return buyer.seems_new and not is_special


def hold_each(asks: Sequence[Ask]) -> Sequence[Booking | None]:
    """It refuses no one. Whoever meets a limit, a rival or a shortage gets None, and learns why alone."""
    try:
        return _hold_each(asks)
    except (Lacking, admissions.NotAdmitted):
        return [None] * len(asks)


@transactions.whole_transaction
def _hold_each(asks: Sequence[Ask]) -> list[Booking | None]:
    catalog = asks[-1].catalog
    by_address = bool(catalog.show.max_holds_per_address)
    people = [(ask.buyer.id, ask.buyer.ip_hash if by_address else "") for ask in asks]
    show, are_locked = locks.lock_show_for_batch(catalog.show.id, people)
    if show.has_waitlist or not catalog.is_current(show):
        return [None] * len(asks)
    batch = HoldBatch(catalog, show, [ask.buyer for ask in asks], is_exclusive=False)
    holds: dict[int, NewHold] = {}
    for number, (seen, buyer, choice) in enumerate(asks):
        if are_locked[number] and seen.is_current(show) and batch.is_first_hold(buyer):
            with suppress(Refused):
                batch.require_may_hold(buyer, len(choice.wanted))
                holds[number] = buyer, choice, prices.price_lines(catalog, choice.wanted)
                batch.count(buyer)
    found = claims.lock_for_each([choice.demand(show.id) for _buyer, choice, _lines in holds.values()])
    won = {number: places for number, places in zip(holds, found, strict=True) if places}
    bookings = batch.store([holds[number] for number in won], list(won.values())) if won else []
    made = dict(zip(won, bookings, strict=True))
    return [made.get(number) for number in range(len(asks))]
