from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError

from bookings import second_factor


class Command(BaseCommand):
    help = "Remove the second factor of a member of staff who has lost it, and end their logins."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, **options: Any) -> None:
        name = options["username"]
        if not (user := User.objects.filter(username=name).first()):
            raise CommandError(f"There is no user {name!r}.")
        removed = second_factor.remove(user=user)
        self.stdout.write(
            f"{name} can now log in with their password." if removed else f"{name} has no second factor."
        )
