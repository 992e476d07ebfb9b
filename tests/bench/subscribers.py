"""What the season benchmark does inside its site: it books last season, and sends the renewal offers."""

import os
import sys
from datetime import timedelta

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "ticketing.settings"
django.setup()

from django.db import connection  # noqa: E402
from django.utils import timezone  # noqa: E402

from bookings.inventory.catalog import catalog_by_id  # noqa: E402
from bookings.inventory.releases import expire_overdue  # noqa: E402
from bookings.orders import baskets, choices  # noqa: E402
from bookings.orders.seats import hold_choice  # noqa: E402
from bookings.payments.pay_pages import start_payment  # noqa: E402
from bookings.seasons import renewals  # noqa: E402
from tests.helpers import new_buyer  # noqa: E402
from venues.models import Series  # noqa: E402


def subscribe(series_id, count):
    """One free seat each. They get their addresses afterwards, so that no ticket mail is left to send."""
    catalog = catalog_by_id(series_id)
    with connection.cursor() as cursor:
        cursor.execute("SET synchronous_commit = off")
        for seat_id in sorted(catalog.hall.seats)[:count]:
            buyer = new_buyer()
            hold_choice(catalog=catalog, buyer=buyer, choice=choices.choose_seats(catalog, [seat_id]))
            start_payment(bookings=baskets.of_buyer(buyer.id).bookings, name="Pat", email="")
        cursor.execute("UPDATE bookings_order SET email = 'subscriber' || id || '@example.invalid'")


def send_offers(*ids):
    series, previous = (Series.objects.get(id=each) for each in ids)
    renewals.send(series=series, previous=previous, deadline=timezone.now() + timedelta(7), staff_id=None)


def tidy_up():
    while expire_overdue():
        pass


{"subscribe": subscribe, "send_offers": send_offers, "tidy_up": tidy_up}[sys.argv[1]](*map(int, sys.argv[2:]))
