"""Argument types that several commands share."""

from argparse import ArgumentTypeError
from collections.abc import Callable


def between(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(value: str) -> int:
        if not value.isdecimal() or not lowest <= int(value[:20]) <= highest:
            raise ArgumentTypeError(f"{value!r} is not a whole number from {lowest} to {highest:,}")
        return int(value)

    return parse
