"""Small caches inside the process, for what pages show. Claims check everything again under locks."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from django.conf import settings

V = TypeVar("V")

# While one request rebuilds a value, others may use the old one if it is at most this many lifetimes old.
STALE_LIFETIMES = 3

_caches: list["Recent[Any]"] = []


@dataclass
class _Entry(Generic[V]):
    value: V | None = None
    read_at: float = float("-inf")
    built_at: float = float("-inf")
    building: threading.Lock = field(default_factory=threading.Lock)

    def age(self, now: float, lifetime: float) -> float:
        """From the end of its build, or one slowed by a rush would be stale as soon as it was done."""
        return now - (self.built_at if lifetime else self.read_at)


class Recent(Generic[V]):
    """Keeps up to `size` values, each rebuilt by one thread at a time.

    A value lasts SNAPSHOT_SECONDS, times `lifetimes`; or for good if `versioned`, when its key changes with
    its content.
    """

    def __init__(self, *, size: int, versioned: bool = False, lifetimes: int = 1) -> None:
        self._lifetimes = lifetimes
        self._size = size
        self._versioned = versioned
        self._entries: OrderedDict[Hashable, _Entry[V]] = OrderedDict()
        self._guard = threading.Lock()
        _caches.append(self)

    def get(self, key: Hashable, build: Callable[[], V], *, fresh: bool = False) -> V:
        """With `fresh`, the value is one that was read after this call began."""
        asked_at = time.monotonic()
        usual = float("inf") if self._versioned else settings.SNAPSHOT_SECONDS * self._lifetimes
        lifetime = 0.0 if fresh else usual
        entry = self._entries.get(key) or self._add(key)
        if entry.value is not None and entry.age(asked_at, lifetime) < lifetime:
            return entry.value
        stale = entry.value if entry.age(asked_at, lifetime) < lifetime * STALE_LIFETIMES else None
        if not entry.building.acquire(blocking=stale is None):
            assert stale is not None
            return stale
        try:
            if entry.value is None or entry.age(asked_at, lifetime) >= lifetime:
                started_at = time.monotonic()
                entry.value = build()
                entry.read_at, entry.built_at = started_at, time.monotonic()
                self._keep(key, entry)
            return entry.value
        finally:
            entry.building.release()
            # A key that cannot be built, such as a made-up slug, must not take up room.
            if entry.value is None:
                with self._guard:
                    self._entries.pop(key, None)

    def put(self, key: Hashable, value: V) -> None:
        """For a caller who has just learnt a newer value."""
        entry = self._entries.get(key) or self._add(key)
        entry.value = value
        entry.read_at = entry.built_at = time.monotonic()
        self._keep(key, entry)

    def peek(self, key: Hashable) -> V | None:
        """The last value, however old, without building one."""
        entry = self._entries.get(key)
        return entry.value if entry else None

    def _add(self, key: Hashable) -> _Entry[V]:
        with self._guard:
            return self._entries.setdefault(key, _Entry())

    def _keep(self, key: Hashable, entry: _Entry[V]) -> None:
        with self._guard:
            self._entries[key] = entry
            self._entries.move_to_end(key)
            while len(self._entries) > self._size:
                self._entries.popitem(last=False)


def forget_all() -> None:
    for cache in _caches:
        with cache._guard:
            cache._entries.clear()
