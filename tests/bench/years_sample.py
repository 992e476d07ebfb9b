"""Three nights of one production, sold through the site's own rules. `tests.bench.years` copies them."""

import random
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone
from faker import Faker

from bookings.inventory.releases import release
from bookings.invoices.documents import update_invoices
from bookings.models import Admission, Booking, Mail, Ticket
from bookings.orders import refunds
from bookings.payments.provider_refunds import send_refunds
from bookings.tickets.transfers import pass_on
from tests.door import door_steps
from tests.factories import ProductionFactory
from tests.helpers import buy, hold_seats, make_show
from tests.invoices.steps import owed, sell_on_invoice, transfer
from tests.orders.steps import add, clerk, hold_at_counter, make_extra, move, sell

ROWS, PER_ROW, BOOKINGS_PER_NIGHT = "ABCDEFGHJKLMNPQRSTUV", 20, 152


def make_sample():
    Faker.seed(1)
    chance, people = random.Random(1), Faker(["en_GB", "de_DE", "fr_FR", "es_ES"])
    User.objects.create_superuser("manager")
    production, first, shows = ProductionFactory(), timezone.now() + timedelta(hours=1), []
    for day in range(3):
        hall = {"venue": shows[0].venue} if shows else {"rows": ROWS, "per_row": PER_ROW}
        shows.append(make_show(production=production, starts_at=first + timedelta(days=day), **hall))
    shirt = make_extra(*shows)
    for show in shows:
        pairs = [(f"{row}{n}", f"{row}{n + 1}") for row in ROWS for n in range(1, PER_ROW, 2)]
        transfer(billing := sell_on_invoice(hold_at_counter(show, *pairs.pop())), owed(billing))
        while Booking.objects.filter(show=show).count() < BOOKINGS_PER_NIGHT:
            person = {"name": people.name(), "email": people.unique.free_email()}
            _one_buyer(show, pairs, person, shirt, chance.randrange(100))
    send_refunds()
    update_invoices()
    for ticket in Ticket.objects.filter(status=Ticket.Status.VALID).select_related("booking__show"):
        door_steps.scan(ticket.booking.show, ticket)
    Mail.objects.update(status=Mail.Status.SENT, due_at=None, sent_at=timezone.now())
    times = dict.fromkeys(("entered_at", "expires_at", "ended_at"), timezone.now())
    Admission.objects.bulk_create(
        Admission(show_id=each.show_id, turn=each.id, buyer=each.buyer, **times)
        for each in Booking.objects.filter(show=shows[0])
    )


def _one_buyer(show, pairs, person, shirt, percent):
    if percent < 8:
        release(booking=hold_seats(show, *pairs[-1]))
    elif percent < 23:
        sell(hold_at_counter(show, *pairs.pop()), **person)
    elif percent < 33:
        buy(add(hold_seats(show, *pairs.pop()), extras={shirt: 1}), **person)
    else:
        booking = buy(hold_seats(show, *pairs.pop()), **person)
        if percent < 38:
            refunds.cancel_booking(booking=booking, staff_id=clerk())
        elif percent < 41:
            move(booking, show, *pairs.pop())
        elif percent < 45:
            ticket_id = booking.tickets.first().id
            pass_on(booking=booking, ticket_id=ticket_id, name="A Friend", email=f"to.{person['email']}")
