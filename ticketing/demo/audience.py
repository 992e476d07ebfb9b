"""Fills a show the way buyers do, so that its bookings, payments and tickets are real ones."""

import secrets
from collections.abc import Iterator
from itertools import groupby

from django.conf import settings

from bookings.inventory.catalog import Catalog, get_catalog
from bookings.models import SandboxSession
from bookings.orders.choices import choose_seats
from bookings.orders.holds import hold
from bookings.orders.new_bookings import Buyer
from bookings.orders.settlement import settle
from bookings.payments import sandbox
from bookings.payments.pay_pages import start_payment
from venues.models import Show

# Every so many runs of seats, a few are left over.
_LEFTOVER_EVERY = 5
_LEFTOVERS = (2, 1, 3, 2, 4)


def sell_nearly_out(show: Show) -> None:
    # Sample buyers have only play money.
    if settings.PAYMENT_PROVIDER != "sandbox":
        return
    catalog = get_catalog(show.slug, fresh=True)
    for number, party in enumerate(_parties(catalog), 1):
        buyer = Buyer(secrets.token_hex(16), secrets.token_hex(8))
        booking = hold(catalog=catalog, buyer=buyer, choice=choose_seats(catalog, party))
        # With no address, no mail is queued.
        start_payment(bookings=[booking], name=f"Sample booking {number}", email="")
        payment = booking.payments.get()
        sandbox.decide(SandboxSession.objects.get(key=payment.key), "paid")
        settle(payment=payment, report=sandbox.Sandbox().look_up(payment))


def _parties(catalog: Catalog) -> Iterator[list[int]]:
    """The places of each booking. Wheelchair spaces and their companion seats stay free."""
    seats = [
        entry
        for entry in catalog.hall.seats.values()
        if entry.zone_id in catalog.zones and not entry.seat.access
    ]
    seats.sort(key=lambda entry: (entry.seat.run, entry.seat.x))
    sold = []
    for run, entries in groupby(seats, lambda entry: entry.seat.run):
        turn, rest = divmod(run, _LEFTOVER_EVERY)
        left = 0 if rest else _LEFTOVERS[turn % len(_LEFTOVERS)]
        sold += [entry.place_id for entry in entries][left:]
    size = catalog.show.max_tickets
    for start in range(0, len(sold), size):
        yield sold[start : start + size]
