"""A request and its answer, as they are outside Django."""

from collections.abc import Iterable
from typing import Any, NamedTuple

Environ = dict[str, Any]


class Answer(NamedTuple):
    status: str
    headers: list[tuple[str, str]]
    body: Iterable[bytes]
