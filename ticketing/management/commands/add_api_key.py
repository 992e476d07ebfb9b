import json
from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError

from bookings.api.keys import make_key
from bookings.errors import Refused
from bookings.models import ApiKey
from bookings.models.api import MAX_PER_MINUTE
from ticketing.management.arguments import between, sentences


class Command(BaseCommand):
    help = "Make a key for the API. It is shown only now."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--name", required=True, help="who or what uses it")
        parser.add_argument(
            "--scope", action="append", choices=ApiKey.Scope.values, help="may be repeated (all of them)"
        )
        parser.add_argument("--per-minute", type=between(1, MAX_PER_MINUTE), help="requests a minute (1200)")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        scopes = options["scope"] or ApiKey.Scope.values
        try:
            key, secret = make_key(name=options["name"], scopes=scopes, per_minute=options["per_minute"])
        except ValidationError as error:
            raise CommandError(f"{sentences(error)} No key was made.") from error
        except Refused as error:
            raise CommandError(f"{error} No key was made.") from error
        if options["json"]:
            self.stdout.write(json.dumps({"key": secret, "scopes": key.scopes}))
        else:
            self.stdout.write(f"The key of {key}, which is shown only now:\n{secret}")
