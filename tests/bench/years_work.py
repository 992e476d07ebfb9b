"""Staff's work on one show, day or person, timed within one of the sites of `tests.bench.years`."""

import json
import time
from datetime import timedelta
from statistics import median

from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from bookings.customers.records import of_address
from bookings.models import Booking
from bookings.orders.show_changes import save_plan
from tests.helpers import run_sweeps
from venues.models import Show, Venue
from venues.plans.store import load_plan

TIMES = 5


def jobs():
    manager = Client(SERVER_NAME="127.0.0.1")
    manager.force_login(User.objects.get(username="manager"))
    past = timezone.now() - timedelta(days=180)
    show = Show.objects.filter(starts_at__lt=past).latest("starts_at")
    sold = Booking.objects.filter(status="confirmed", channel="web").exclude(email="")
    day = sold.filter(confirmed_at__lt=past).latest("confirmed_at").confirmed_at.date()
    a_day, a_month = ({"first": day - timedelta(days), "last": day} for days in (0, 29))
    booking, people = sold.filter(show=show).first(), iter(sold.filter(show=show).order_by("-id"))
    code, venue = booking.tickets.first().code, Venue.objects.get()

    coming = Show.objects.filter(starts_at__gt=timezone.now() + timedelta(days=5)).earliest("starts_at")

    def page(route, *args, having="", **query):
        def get():
            answer = manager.get(reverse(f"admin:{route}", args=args), query)
            assert (answer.status_code, having.encode() in answer.getvalue()) == (200, True), route

        return get

    def erase():
        person = next(people)
        assert (
            manager.post(reverse("admin:people"), {"email": person.email, "action": "erase"}).status_code
            == 302
        )
        assert Booking.objects.get(id=person.id).email == ""

    found = {"having": booking.reference}
    return {
        "The admin's home": page("index", having="Coming up"),
        "Search for a reference": page("bookings_booking_changelist", q=booking.reference, **found),
        "Search for an e-mail address": page("bookings_booking_changelist", q=booking.email, **found),
        "Search for a code, at the till": page("box_office_search", q=code, **found),
        "One booking": page("bookings_booking_change", booking.id, **found),
        "One show's bookings": page("bookings_booking_changelist", show=show.id, having="Confirmed"),
        "One show's report": page("show_report", show.id, having="Adult"),
        "One day's report": page("reports", **a_day, having="Adult"),
        "One day's cash-up": page("cash_up", **a_day, having="Cash"),
        "A month's tickets, as CSV": page("report_export", "tickets", "csv", **a_month, having="Adult"),
        "A month's payments, as CSV": page("report_export", "payments", "csv", **a_month, having="refund"),
        "One order": page("bookings_order_change", booking.order_id, **found),
        "One customer": page("bookings_customer_change", of_address(booking.email).id, having=booking.email),
        "A coming show's form": page("venues_show_change", coming.id, having="Adult"),
        "Its till": page("box_office_hall", coming.id, having="Adult"),
        "Its door's list": page("door_list", coming.id),
        "The minute's sweeps, with nothing due": run_sweeps,
        "Erasing a person": erase,
        "Saving an unchanged plan": lambda: save_plan(venue=venue, plan=load_plan(venue)),
    }


def timed(job):
    with CaptureQueriesContext(connection) as queries:
        job()
    count, times = len(queries), []
    for _time in range(TIMES):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return {"ms": median(times) * 1000, "queries": count}


def report():
    print(json.dumps({name: timed(job) for name, job in jobs().items()}))
