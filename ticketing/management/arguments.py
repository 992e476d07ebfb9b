"""Argument types that several commands share."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from pathlib import Path

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.core.management.base import CommandError

from venues.plans.validate import MAX_FILE_BYTES


def between(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(value: str) -> int:
        if not value.isdecimal() or not lowest <= int(value[:20]) <= highest:
            raise ArgumentTypeError(f"{value!r} is not a whole number from {lowest} to {highest:,}")
        return int(value)

    return parse


def sentences(error: ValidationError) -> str:
    by_field = error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
    return " ".join(
        message if field == NON_FIELD_ERRORS else f"{field.capitalize()}: {message}"
        for field, messages in by_field.items()
        for message in messages
    )


def text(value: str) -> str:
    if not (words := " ".join(value.split())).isprintable() or not words:
        raise ArgumentTypeError("give some printable text")
    return words


def amount(value: str) -> Decimal:
    try:
        return Decimal(value)
    except InvalidOperation:
        raise ArgumentTypeError(f"{value!r} is not an amount such as 25.00") from None


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from error
