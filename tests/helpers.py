"""Short ways to put a show on sale and to act as a buyer, through the site's own functions."""

import secrets
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from bookings import tasks
from bookings.inventory.catalog import get_catalog
from bookings.inventory.places import publish_show
from bookings.models import Booking, Payment, SandboxSession
from bookings.orders.choices import choose_seats, choose_standing
from bookings.orders.holds import hold
from bookings.orders.new_bookings import Buyer
from bookings.payments import sandbox
from bookings.payments.pay_pages import start_payment
from bookings.payments.reconciler import buyer_returned
from tests.factories import PriceFactory, ShowFactory, VenueFactory, ZoneFactory
from venues.plans.plan import Plan, PlanSeat, PlanZone, Shape
from venues.plans.store import store_plan


def grid_plan(rows="AB", per_row=10):
    seats = [
        PlanSeat("Stalls", row, str(number), "Stalls", x=30 * number, y=100 + 35 * index)
        for index, row in enumerate(rows)
        for number in range(1, per_row + 1)
    ]
    stage = Shape("rectangle", 30, 0, 30 * (per_row - 1), 40, text="Stage", is_stage=True)
    stage.text_x, stage.text_y = stage.width / 2, 20
    return Plan(seats, [PlanZone("Stalls", "#3b7dd8")], [stage])


def make_show(
    *, rows="AB", per_row=10, standing=0, price=2500, plan=None, venue=None, publish=True, **fields
):
    """A published show. `rows=""` makes one with standing only; a given `venue` is used as it is."""
    if venue is None:
        venue = VenueFactory(timezone=fields.pop("timezone", "UTC"))
        if plan or rows:
            store_plan(venue=venue, plan=plan or grid_plan(rows, per_row))
        if standing:
            ZoneFactory(venue=venue, name="Floor", standing_capacity=standing)
    show = ShowFactory(venue=venue, **fields)
    for zone in venue.zones.all():
        PriceFactory(show=show, zone=zone, amount_minor=price)
    if publish:
        publish_show(show_id=show.id)
    show.refresh_from_db()
    return show


def place(show, label):
    """The place of a seat written like "A1"."""
    row = label.rstrip("0123456789")
    return show.places.get(seat__row=row, seat__number=label[len(row) :])


def new_buyer(same_as=None):
    """A new buyer; or the same one, with another copy of the form."""
    return Buyer(same_as.id if same_as else secrets.token_hex(16), secrets.token_hex(8))


def hold_seats(show, *labels, buyer=None):
    catalog = get_catalog(show.slug)
    by_label = {entry.seat.row + entry.seat.number: entry.place_id for entry in catalog.hall.seats.values()}
    choice = choose_seats(catalog, [by_label[label] for label in labels])
    return hold(catalog=catalog, buyer=buyer or new_buyer(), choice=choice)


def hold_standing(show, quantity, buyer=None):
    catalog = get_catalog(show.slug)
    zone = next(zone for zone in catalog.zones.values() if zone.is_standing)
    return hold(
        catalog=catalog,
        buyer=buyer or new_buyer(),
        choice=choose_standing(catalog, zone.id, {None: quantity}),
    )


def start_paying(booking, name="Ann Example", email="ann@example.com"):
    start_payment(bookings=[booking], name=name, email=email)
    return Payment.objects.filter(bookings=booking).last()


def booking_of(payment):
    return payment.bookings.get()


def press(payment, outcome="paid"):
    """Press a button on the sandbox's page. The site has not heard of it yet."""
    sandbox.decide(SandboxSession.objects.get(key=payment.key), outcome)


def come_back(payment):
    buyer_returned(Payment.objects.get(id=payment.id))


def buy(booking, **details):
    if payment := start_paying(booking, **details):
        press(payment)
        come_back(payment)
    return fresh(booking)


def pass_deadline(booking):
    """Move the hold's deadline, and all that waits for it, into the past."""
    past = timezone.now() - timedelta(seconds=1)
    Booking.objects.filter(id=booking.id).update(expires_at=past)
    payments = Payment.objects.filter(bookings=booking)
    payments.filter(due_at__isnull=False).update(due_at=past)
    sessions = SandboxSession.objects.filter(key__in=payments.values("key"))
    sessions.update(hold_ends_at=past)
    sessions.filter(news_due_at__isnull=False).update(silent_until=past, news_due_at=past)


@contextmanager
def rewriting_the_ledger():
    """For a test that moves entries into the past, or corrupts them. The site itself cannot."""
    trigger = "ALTER TABLE bookings_ledgerentry {} TRIGGER ledger_is_append_only"
    with connection.cursor() as cursor:
        cursor.execute(f"SET CONSTRAINTS ALL IMMEDIATE; {trigger.format('DISABLE')}")
        yield
        cursor.execute(f"{trigger.format('ENABLE')}; SET CONSTRAINTS ALL DEFERRED")


def run_sweeps():
    for sweep in tasks.SWEEPS:
        tasks.run(sweep)


def fresh(row):
    return type(row).objects.get(pk=row.pk)
