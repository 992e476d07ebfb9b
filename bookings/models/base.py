"""What several tables share: random identifiers, indexes, and the columns of outside work."""

import secrets

from django.contrib.postgres.indexes import BrinIndex
from django.db import models

# No 0, O, 1 or I: these get read out on the phone and typed at the door.
READABLE = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"
# For an update that gives each of its rows another.
RANDOM_TOKEN = models.Func(
    template="replace(gen_random_uuid()::text, '-', '')", output_field=models.CharField()
)


def new_token() -> str:
    """144 random bits, for addresses that are their own password."""
    return secrets.token_urlsafe(18)


def _readable(length: int) -> str:
    return "".join(READABLE[byte % len(READABLE)] for byte in secrets.token_bytes(length))


def new_reference() -> str:
    return _readable(8)


def new_order_reference() -> str:
    """For an order with no booking to be named after. It is longer, so no booking can ever draw the same."""
    return _readable(9)


def new_ticket_code() -> str:
    return _readable(12)


def new_gift_code() -> str:
    return _readable(16)


def in_fours(code: str) -> str:
    return "-".join(code[start : start + 4] for start in range(0, len(code), 4))


def plain_code(typed: str) -> str:
    """A code as it is stored: people type it in any case, with spaces and dashes."""
    return "".join(character for character in typed.upper() if character.isalnum())


def by_time(column: str, *, name: str) -> BrinIndex:
    """Finds the newest rows of a table that grows at its end, and costs an insert next to nothing."""
    return BrinIndex(fields=[column], name=name, autosummarize=True, pages_per_range=16)


def only_where_set(field: str, *, name: str) -> models.Index:
    """For a column that is null in most rows, or at first."""
    return models.Index(fields=[field], condition=models.Q(**{f"{field}__isnull": False}), name=name)


class Leased(models.Model):
    """Work that calls out. See `bookings.db.leases`."""

    # When a sweep should next look at the row. Null once there is nothing left to do.
    due_at = models.DateTimeField(null=True)
    leased_until = models.DateTimeField(null=True)
    lease_token = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    last_error = models.CharField(max_length=300, blank=True)

    class Meta:
        abstract = True
