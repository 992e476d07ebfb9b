"""A small site with a bit of everything. Its shows are far off, so that it does not age."""

from datetime import UTC, datetime
from io import BytesIO

from PIL import Image

from bookings import tasks
from bookings.audit import run_audit
from bookings.inventory.releases import release
from bookings.models import Booking, Ticket
from bookings.onsale.ordered import serve_requests
from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.tickets.transfers import pass_on
from tests.door.door_steps import scan
from tests.helpers import (
    buy,
    come_back,
    hold_seats,
    hold_standing,
    make_show,
    pass_deadline,
    press,
    run_sweeps,
    start_paying,
)
from tests.onsale.steps import ask, let_in
from tests.orders.steps import add, hold_at_counter, make_card, make_code, make_extra, move, sell, wait_for
from tests.upgrades import money
from tests.upgrades.books import read_books
from venues.pictures import store_picture


def far_off_show(day, **fields):
    return make_show(starts_at=datetime(2099, 5, day, 19, 30, tzinfo=UTC), **fields)


def add_picture(production):
    content = BytesIO()
    Image.new("RGB", (8, 8), "teal").save(content, "PNG")
    production.picture = store_picture(content.getvalue())
    production.save()
    return production.picture.digest


def sell_seats(show):
    """Returns a booking that has a code, an extra and gift money."""
    code, shirt = make_code(uses=5, percent_off=10), make_extra(show, stock=5)
    laden = add(hold_seats(show, "A1", "A2"), code=code, extras={shirt: 1}, card=make_card(2000))
    laden = buy(laden, name="Zoë O'Example", email="zoe@example.com")
    partly = buy(hold_seats(show, "A3", "A4"))
    refund_tickets(booking=partly, ticket_ids=[partly.tickets.first().id], keep_off_sale=True)
    given = buy(hold_seats(show, "A5"))
    pass_on(booking=given, ticket_id=given.tickets.get().id, name="Bo Example", email="bo@example.com")
    move(sell(hold_at_counter(show, "A6")), show, "A7")
    scan(show, sell(hold_at_counter(show, "A8")).tickets.get())
    release(booking=hold_seats(show, "B1"))
    late = hold_seats(show, "B2")
    payment = start_paying(late)
    pass_deadline(late)
    buy(hold_seats(show, "B2"))
    press(payment)
    come_back(payment)
    return laden


def make_sample():
    """Returns what every later version must find in it."""
    seated, full, roomy = far_off_show(1), *(far_off_show(day, rows="", standing=2) for day in (2, 3))
    picture = add_picture(seated.production)
    laden = sell_seats(seated)
    buy(hold_standing(full, 2))
    wait_for(full, 1)
    queued = far_off_show(4, rows="A", queue_capacity=3, ordered_allocation=True)
    ask(queued, 2, let_in(queued))
    serve_requests()
    stories = money.finished_business() | {"erased": money.erased()}
    run_sweeps()
    money.erase(stories["erased"])
    tasks.run("audit_nightly")
    # Work that is under way at the upgrade: a refund owed with its mail, a payment that is open, and more.
    cancel_booking(booking=buy(hold_seats(seated, "B3")))
    start_paying(hold_seats(seated, "B4"))
    stories |= money.unfinished_business()

    assert not (breaches := run_audit().breaches), breaches
    assert set(Booking.objects.values_list("status", flat=True)) == set(Booking.Status)
    return {
        "tickets": list(Ticket.objects.order_by("id").values_list("code", "status", "booking__reference")),
        "booking": {"link": laden.get_absolute_url(), "codes": [each.code for each in laden.tickets.all()]},
        "picture": picture,
        "stories": {name: booking.reference for name, booking in stories.items()},
        "books": read_books(),
        "show_on_sale": roomy.get_absolute_url(),
    }
