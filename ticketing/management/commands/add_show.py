import json
from argparse import ArgumentParser, ArgumentTypeError
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from bookings.errors import Refused
from bookings.inventory.new_shows import add_show
from ticketing.management.arguments import amount, between, sentences, text
from venues.models.halls import MAX_PLACES
from venues.models.programme import MAX_HOLD_SECONDS

MAX_MINUTES = 366 * 24 * 60


class Command(BaseCommand):
    help = "Publish a show on all of a venue's seats, at one price."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--venue", required=True, type=text, metavar="NAME", help="A new name makes a venue.")
        add("--title", required=True, type=text)
        add("--starts", required=True, type=_time, help='On the venue\'s clock, such as "2027-05-01 19:30".')
        add("--price", required=True, type=amount, help="Such as 25.00, tax and fees included.")
        add(
            "--tier",
            type=_tier,
            action="append",
            default=[],
            dest="tiers",
            metavar="PRICE:N",
            help="Sell N tickets at this price first. Repeat it for the next tier.",
        )
        add("--timezone", default="UTC", metavar="TZ", help="Of a new venue. The default is UTC.")
        add("--minutes", type=between(1, MAX_MINUTES), default=120, help="How long it runs (120).")
        add("--currency", type=str.upper, default="EUR", help="The default is EUR.")
        add("--standing", type=between(0, MAX_PLACES), default=0, metavar="N", help="Add N standing places.")
        add("--hold-seconds", type=between(1, MAX_HOLD_SECONDS), default=600, metavar="N", help="(600)")
        add("--queue-capacity", type=between(1, MAX_PLACES), metavar="N", help="Let N buyers shop at once.")
        add("--json", action="store_true", help="Print the result as JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        names = (
            "title",
            "starts",
            "price",
            "tiers",
            "timezone",
            "minutes",
            "currency",
            "standing",
            "hold_seconds",
            "queue_capacity",
        )
        try:
            show = add_show(venue_name=options["venue"], **{name: options[name] for name in names})
        except ValidationError as error:
            raise CommandError(f"{sentences(error)} No show was added.") from error
        except Refused as error:
            raise CommandError(f"{error} No show was added.") from error

        if show.starts_at <= timezone.now():
            self.stderr.write("This show has already started, so its sale is closed.")
        if options["price"] and not settings.PAYMENT_PROVIDER:
            self.stderr.write("Paid shows are sold online only while the server has a PAYMENT_PROVIDER.")
        url, places = show.get_absolute_url(), show.places.filter(zone__in=show.prices.values("zone")).count()
        if options["json"]:
            self.stdout.write(json.dumps({"url": url, "id": show.id, "places": places}))
        else:
            self.stdout.write(f"{show} is published with {places:,} places: {settings.SITE_URL}{url}")


def _time(value: str) -> datetime:
    try:
        time = datetime.fromisoformat(value.strip())
    except ValueError:
        time = None
    if not time or ":" not in value or not 1970 < time.year < 9000:
        raise ArgumentTypeError(f'{value!r} is not a date and time such as "2027-05-01 19:30"')
    return time


def _tier(value: str) -> tuple[Decimal, int]:
    price, colon, quantity = value.partition(":")
    if not colon or not amount(price).is_finite():
        raise ArgumentTypeError(f"{value!r} is not a price and a number of tickets, such as 10.00:50")
    return amount(price), between(1, MAX_PLACES)(quantity)
