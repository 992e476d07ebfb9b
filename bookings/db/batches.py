"""Requests that wait in one process for the same work are served together, by the thread of the oldest.

No one waits for a batch to fill: whoever finds none running starts one, even alone. Those who come
meanwhile make up the next.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Q = TypeVar("Q")
A = TypeVar("A")

# Beyond this, a batch saves next to nothing more, and keeps its locks for longer.
LARGEST = 32
# A batch takes a few hundredths of a second. One that takes this long is stuck, and no one waits behind it.
PATIENCE_SECONDS = 0.5

# What a thread does while it waits. In a web worker it gives up its slot and its connection, or the
# number of slots would cap a batch.
stepping_aside: ContextVar[Callable[[], AbstractContextManager[None]]] = ContextVar(
    "stepping_aside", default=nullcontext
)


def _closed() -> threading.Lock:
    lock = threading.Lock()
    lock.acquire()
    return lock


@dataclass(eq=False)
class _Waiter(Generic[Q, A]):
    request: Q
    answer: A | None = None
    leads: bool = False
    # Opened once it has been served, or is to lead.
    gate: threading.Lock = field(default_factory=_closed)


class Batcher(Generic[Q, A]):
    """`serve` gives an answer for each request, or None for one that it leaves to its own thread."""

    def __init__(self, serve: Callable[[Sequence[Q]], Sequence[A | None]]) -> None:
        self._serve = serve
        # A key is here while a batch runs for it.
        self._lines: dict[Hashable, list[_Waiter[Q, A]]] = {}
        self._guard = threading.Lock()

    def ask(self, key: Hashable, request: Q) -> A | None:
        """None means "do it alone". Only the thread that ran a failed batch gets its error.

        The others get None, though a failed commit may have served them. So the work must be safe to repeat.
        """
        own: _Waiter[Q, A] = _Waiter(request)
        with self._guard:
            own.leads = leads = key not in self._lines
            line = self._lines.setdefault(key, [])
            line.append(own)
        if not leads:
            with stepping_aside.get()():
                self._wait(own, line)
        if own.leads:
            self._lead(key, line)
        return own.answer

    def _wait(self, own: _Waiter[Q, A], line: list[_Waiter[Q, A]]) -> None:
        if own.gate.acquire(timeout=PATIENCE_SECONDS):
            return
        with self._guard:
            if own in line and not own.leads:
                line.remove(own)
                return
        own.gate.acquire()

    def _lead(self, key: Hashable, line: list[_Waiter[Q, A]]) -> None:
        with self._guard:
            batch, line[:LARGEST] = line[:LARGEST], []
        try:
            for waiter, answer in zip(batch, self._serve([each.request for each in batch]), strict=True):
                waiter.answer = answer
        finally:
            for waiter in batch[1:]:
                waiter.gate.release()
            with self._guard:
                if line:
                    line[0].leads = True
                    line[0].gate.release()
                else:
                    del self._lines[key]
