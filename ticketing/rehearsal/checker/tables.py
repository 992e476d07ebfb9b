"""How the checker reads the tables."""

from collections.abc import Callable
from typing import Any

Query = Callable[[str], list[Any]]


def who(token: str) -> str:
    return f"The buyer of {token[:6]}…"
