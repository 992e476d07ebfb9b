import json
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from bookings.errors import Refused
from bookings.seasons.series import add_series
from ticketing.management.arguments import amount, between, sentences, text
from venues.models import Show
from venues.models.halls import MAX_PLACES
from venues.models.programme import MAX_HOLD_SECONDS
from venues.models.series import MAX_NIGHTS


class Command(BaseCommand):
    help = "Put the same place in several shows on sale, at one price."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--title", required=True, type=text)
        add("--show", required=True, action="append", type=text, metavar="SLUG", help="Once for each show.")
        add("--price", required=True, type=amount, help="For all the shows, such as 120.00.")
        add("--hold-seconds", type=between(1, MAX_HOLD_SECONDS), metavar="N", help="(the shows' shortest)")
        add("--queue-capacity", type=between(1, MAX_PLACES), metavar="N", help="Let N buyers shop at once.")
        add(
            "--package-size", type=between(2, MAX_NIGHTS), metavar="N", help="Sell any N productions instead."
        )
        add("--json", action="store_true", help="Print the result as JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        shows = Show.objects.select_related("venue", "production").in_bulk(options["show"], field_name="slug")
        if unknown := [slug for slug in options["show"] if slug not in shows]:
            raise CommandError(f"There is no show {unknown[0]}. No series was added.")
        if len(shows) < len(options["show"]):
            raise CommandError("A show is named twice. No series was added.")
        given = {
            name: options[name]
            for name in ("hold_seconds", "queue_capacity", "package_size")
            if options[name]
        }
        try:
            series = add_series(
                title=options["title"], shows=list(shows.values()), price=options["price"], **given
            )
        except ValidationError as error:
            raise CommandError(f"{sentences(error)} No series was added.") from error
        except Refused as error:
            raise CommandError(f"{error} No series was added.") from error

        url = series.get_absolute_url()
        if options["json"]:
            self.stdout.write(json.dumps({"url": url, "id": series.id, "shows": len(shows)}))
        else:
            self.stdout.write(f"{series} is published with {len(shows)} shows: {settings.SITE_URL}{url}")
