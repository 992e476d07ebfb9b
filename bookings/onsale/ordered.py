"""Ordered allocation: requests are stored, and one writer per show serves them in order of arrival.

A batch is one transaction. If its writer dies, nothing of it has happened, and the next buyer who
looks at their page, or the sweep, becomes the writer.
"""

import time
from collections import Counter
from collections.abc import Sequence
from functools import partial

from django.db import connection, transaction
from django.db.models import Q
from django.utils import translation

from bookings import tallies
from bookings.db import locks, rows, transactions
from bookings.db.batches import Batcher
from bookings.db.leases import SWEEP_SECONDS
from bookings.db.locks import LockedShow
from bookings.errors import Busy, Refused, SoldOut
from bookings.inventory import claims
from bookings.inventory.availability import read_free
from bookings.inventory.catalog import Catalog, current_catalog
from bookings.inventory.releases import expire_all_of
from bookings.inventory.stock import Lacking
from bookings.models import Booking, Code, Place, PlaceRequest, StockUse
from bookings.models.bookings import overdue_hold
from bookings.orders import admissions, prices, seats, waitlist
from bookings.orders.choices import Asked, Choice, choose_standing, read_held
from bookings.orders.hold_batches import HoldBatch
from bookings.orders.holds import earlier_answer, hold_locked
from bookings.orders.new_bookings import Buyer, NewHold, lock_all
from bookings.sweeps import nudge

# A batch has the show to itself, so payments wait for it. This many take a few hundredths of a second.
BATCH = 50

# A page that refreshes takes a second, which is worth this much waiting to avoid.
PATIENCE_SECONDS, LOOK_AGAIN_SECONDS = 0.5, 0.005

Status = PlaceRequest.Status

_OLDEST = """id = ANY(ARRAY(
    SELECT id FROM bookings_placerequest WHERE show_id = %s AND status = 'waiting' AND id <= %s
    ORDER BY id LIMIT %s))"""


def submit(*, catalog: Catalog, buyer: Buyer, asked: Asked) -> int:
    """Store the request and return its id. Sent twice running, it is stored once."""
    values: dict[str, int | str | None] = {
        "show": catalog.show.id,
        "buyer": buyer.id,
        "nonce": buyer.nonce,
        "ip_hash": buyer.ip_hash,
        "language": buyer.language,
        "asked": asked.to_json(),
        "choice": asked.digest,
        "code": buyer.code.id if buyer.code else None,
        "api_key": buyer.api_key_id,
    }
    # With a bare max(id), the planner may walk everyone's waiting requests from the end.
    with connection.cursor() as cursor:
        cursor.execute(
            f"""{locks.intake_statement(exclusive=False)};
            INSERT INTO bookings_placerequest AS old
                (show_id, buyer, nonce, ip_hash, language, asked, choice, code_id, api_key_id,
                 status, answer, groups, follows)
            VALUES (%(show)s, %(buyer)s, %(nonce)s, %(ip_hash)s, %(language)s,
                    %(asked)s, %(choice)s, %(code)s, %(api_key)s, 'waiting', '', 0,
                    (SELECT coalesce(max(id + 0), 0) FROM bookings_placerequest
                     WHERE show_id = %(show)s AND buyer = %(buyer)s AND status = 'waiting'
                       AND (choice, code_id) IS DISTINCT FROM (%(choice)s, %(code)s)))
            ON CONFLICT (show_id, buyer, choice, follows) WHERE status = 'waiting'
            DO UPDATE SET nonce = old.nonce
            RETURNING id""",
            values,
        )
        cursor.nextset()
        (request_id,) = cursor.fetchone()
    return request_id


def serve_requests() -> int:
    served = 0
    stop_at = time.monotonic() + SWEEP_SECONDS
    for show_id in (
        PlaceRequest.objects.filter(status=Status.WAITING).values_list("show", flat=True).distinct()
    ):
        while time.monotonic() < stop_at and (count := serve_batch(show_id)):
            served += count
    return served


def serve_up_to(show_id: int, request_id: int) -> PlaceRequest:
    """For a buyer who is waiting: be the writer, or wait a moment for the one that there is."""
    stored = _waiting.ask(show_id, (show_id, request_id)) or _read([request_id])[0]
    if stored.status == Status.WAITING:
        # No sooner: the sweep gets little of a busy machine, and all would wait for it as their writer.
        nudge("serve_requests")
    return stored


def _serve_for_all(waiting: Sequence[tuple[int, int]]) -> list[PlaceRequest]:
    show_id, ids = waiting[0][0], [request_id for _show, request_id in waiting]
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while True:
        found = _read(ids)
        if all(each.status != Status.WAITING for each in found) or time.monotonic() >= give_up_at:
            return found
        try:
            if not serve_batch(show_id):
                time.sleep(LOOK_AGAIN_SECONDS)
        except Busy:
            return found


def _read(ids: list[int]) -> list[PlaceRequest]:
    token = "(SELECT token FROM bookings_booking WHERE id = b.booking_id)"
    found = {each.id: each for each in rows.select(PlaceRequest, "id = ANY(%s)", ids, booking_token=token)}
    return [found[request_id] for request_id in ids]


_waiting = Batcher(_serve_for_all)


def serve_batch(show_id: int) -> int:
    """Serve the oldest requests, unless another writer is at it. Returns how many."""
    last_id = _last_whole_request(show_id)
    # Overdue holds of other shows may have the last uses of a code. They are expired between tries.
    return claims.keep_trying(lambda _wait: _serve(show_id, last_id)) if last_id else 0


def _last_whole_request(show_id: int) -> int | None:
    """Ids are drawn before they commit. Up to this one, no earlier request can still turn up."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""{locks.intake_statement(exclusive=True)};
            SELECT max(id) FROM bookings_placerequest WHERE show_id = %(show)s AND status = 'waiting'""",
            {"show": show_id},
        )
        cursor.nextset()
        return cursor.fetchone()[0]


@transactions.whole_transaction
def _serve(show_id: int, last_id: int) -> int:
    if not locks.become_writer(show_id):
        return 0
    # Exclusive, which stands for the lock of every buyer and address in the batch.
    show = locks.lock_show(show_id, exclusive=True)
    if not (requests := rows.select(PlaceRequest, _OLDEST, show_id, last_id, BATCH)):
        return 0
    catalog = current_catalog(show)
    codes = _lock_codes(catalog, show, requests)
    expire_all_of(show_id)

    batch = _Batch(catalog, show, requests, codes)
    for request in requests:
        with translation.override(request.language):
            try:
                batch.serve(request)
                transaction.on_commit(tallies.hold_won)
            except Refused as refusal:
                transaction.on_commit(partial(tallies.hold_lost, refusal))
                request.status, request.answer = Status.REFUSED, str(refusal)
                request.groups = len(refusal.sizes) if isinstance(refusal, seats.NotTogether) else 0
                request.remaining = refusal.remaining if isinstance(refusal, SoldOut) else None
    batch.store()
    rows.update(requests, "status", "booking", "answer", "groups", "remaining")
    return len(requests)


def _lock_codes(catalog: Catalog, show: LockedShow, requests: list[PlaceRequest]) -> dict[int, Code]:
    """Other shows share their counts, so all that the batch may touch are locked in order, once."""
    codes = Code.objects.select_related("promotion").in_bulk({each.code_id for each in requests} - {None})
    counter_ids = [code.counter_id for code in codes.values() if code.counter_id]
    if counter_ids := counter_ids + [tier.row.counter_id for tier in catalog.tiers]:
        changing = overdue_hold() | Q(buyer__in={each.buyer for each in requests})
        holds = Booking.objects.filter(changing, show_id=show.id, status=Booking.Status.HELD)
        counter_ids += StockUse.objects.filter(booking__in=holds).values_list("bucket__counter", flat=True)
        locks.lock_buckets(Q(counter__in=counter_ids))
    return codes


def _buyer_of(request: PlaceRequest, codes: dict[int, Code]) -> Buyer:
    code = codes.get(request.code_id or 0)
    buyer = Buyer(request.buyer, request.nonce, request.language, request.ip_hash, code)
    return buyer.through(request.api_key) if request.api_key else buyer


class _Batch:
    """Chooses places request by request, and stores the new buyers' holds together."""

    def __init__(
        self, catalog: Catalog, show: LockedShow, requests: list[PlaceRequest], codes: dict[int, Code]
    ) -> None:
        self.catalog, self.show = catalog, show
        self.pending: dict[PlaceRequest, NewHold] = {}
        self.buyers = {request: _buyer_of(request, codes) for request in requests}
        self.holds = HoldBatch(catalog, show, list(self.buyers.values()), is_exclusive=True)
        self._take_stock()

    def _take_stock(self) -> None:
        while waitlist.offer_locked(self.catalog, self.show):
            pass
        stock = read_free(self.show.id)
        self.free_seats, self.left = set(stock.free_seats), Counter(stock.by_zone)

    def serve(self, request: PlaceRequest) -> None:
        buyer, asked = self.buyers[request], Asked.from_json(request.asked)
        if self.holds.is_first_hold(buyer):
            self.holds.require_may_hold(buyer, asked.size)
            choice = self._choose(self.catalog, asked, own=frozenset(), own_standing=0)
            self.pending[request] = buyer, choice, prices.price_lines(self.catalog, choice.wanted)
            self._strike_out(choice)
            self.holds.count(buyer)
        else:
            request.booking = self._serve_alone(buyer, asked)
        request.status = Status.SERVED

    def _strike_out(self, choice: Choice) -> None:
        self.free_seats.difference_update(item.place_id for item in choice.wanted)
        self.left.subtract(item.zone_id for item in choice.wanted)

    def _serve_alone(self, buyer: Buyer, asked: Asked) -> Booking:
        """A repeat, a change or a code goes the way of any other hold, after those before it are stored."""
        self.store()
        answer = earlier_answer(self.catalog, buyer, asked.digest)
        if answer and (answer.confirmed_at or answer.code_id or not buyer.code):
            return answer
        held = read_held(self.catalog.show, buyer.id, buyer.channel)
        own = frozenset(held.place_ids) if held else frozenset()
        catalog = self.catalog.with_code(buyer.code)
        own_standing = Place.objects.filter(id__in=own, zone__in=asked.zone_ids).count()
        choice = self._choose(catalog, asked, own, own_standing)
        show = self.holds.show_for(buyer)
        try:
            with transaction.atomic():
                booking = hold_locked(catalog, show, buyer, choice, wait=False)
        except Lacking as lack:
            if lack.overdue:
                raise
            raise lack.refusal from None
        if show.buyer_has_bookings:
            self._take_stock()
        else:
            self._strike_out(choice)
        if not held:
            self.holds.count(buyer)
        return booking

    def _choose(self, catalog: Catalog, asked: Asked, own: frozenset[int], own_standing: int) -> Choice:
        if not asked.is_standing:
            free = self.free_seats | own if own else self.free_seats
            return seats.best_choice(catalog, asked, free)
        choice = choose_standing(catalog, asked.zone_ids[0], asked.quantities)
        if (left := self.left[asked.zone_ids[0]] + own_standing) < asked.size:
            raise SoldOut(zone_id=asked.zone_ids[0], remaining=left)
        return choice

    def store(self) -> None:
        if not self.pending:
            return
        wanted = list(self.pending.values())
        try:
            bookings = self.holds.store(wanted, lock_all(self.show.id, wanted))
        except admissions.NotAdmitted as error:
            # Someone's time ran out since their seats were chosen. The next in line should have those.
            raise transactions.StartAgain from error
        for request, booking in zip(self.pending, bookings, strict=True):
            request.booking = booking
        self.pending.clear()
