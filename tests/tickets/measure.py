"""Prints the figures in docs/tickets.md. Not part of the suite: `pytest -s tests/tickets/measure.py`."""

import time

import pytest

from bookings.mail.mime import write_letter
from bookings.models import Booking, Mail
from bookings.tickets.wallets import buyers_wallet, tickets_pdf
from tests.tickets.reading import booked

ROUNDS = 100


@pytest.mark.parametrize("name", ["Łukasz", "王小明"])
def test_the_cost_of_a_booking_with_two_tickets(db, name):
    booked("A1", "A2")
    mail = Mail.objects.get()
    mail.booking = booking = Booking.objects.select_related("show__venue", "show__production").get()
    wallet = buyers_wallet(booking)
    jobs = {"PDF": lambda: tickets_pdf(wallet), "mail": lambda: write_letter(mail).message().as_bytes()}
    for job, make in jobs.items():
        make()
        start = time.process_time()
        for number in range(ROUNDS):
            # A new name each time, as in a rush, so that it is not shaped only once.
            booking.name = f"{name} {job} {number}"
            made = make()
        milliseconds = (time.process_time() - start) * 1000 / ROUNDS
        print(f"\n{job} for {name}: {milliseconds:.0f} ms of processor time, {len(made) / 1000:.0f} kB")
        assert b"%PDF" in made or b"application/pdf" in made
