"""What is measured during a rehearsal, second by second. It stays small however large the crowd."""

import asyncio
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil
import psycopg

from ticketing.environment import usable_cores
from ticketing.rehearsal.browser import Exchange
from ticketing.rehearsal.scratch import ScratchSite, memory_mb
from ticketing.rehearsal.unanswered import Unanswered

SAMPLES_PER_SECOND = 100
MEMORY_EVERY_SECONDS = 5
# Leaves room for bursts, and for the people who only wait.
SAFE_LOAD = 0.6
# How long real buyers take, from being let in to their tickets.
SHOPPING_MINUTES = 4

_STATE = """
    SELECT count(*) FILTER (WHERE status = 'sold'), count(*) FILTER (WHERE status = 'held'),
           (SELECT coalesce(max((status ->> 'waiting')::integer), 0) FROM bookings_queue),
           (SELECT count(*) FROM bookings_admission WHERE entered_at IS NOT NULL AND ended_at IS NULL)
    FROM bookings_place
"""


@dataclass(frozen=True)
class Moment:
    second: float
    sold: int
    held: int
    waiting: int
    shopping: int
    memory_mb: float


@dataclass(frozen=True)
class Advice:
    per_minute: int
    shoppers: int
    processor_ms: float


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))] if values else 0.0


class Measures:
    def __init__(self, site: ScratchSite) -> None:
        self.site, self.began = site, time.monotonic()
        self.moments: list[Moment] = []
        self.latencies: dict[int, list[float]] = defaultdict(list)
        self.statuses: Counter[int] = Counter()
        self.unanswered = Unanswered()
        self.processor_seconds = 0.0
        self._processor_by_pid: dict[int, float] = {}

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def note_answer(self, exchange: Exchange) -> None:
        self.statuses[exchange.status] += 1
        self.unanswered.note(exchange)
        if not exchange.path.endswith("/status/"):
            kept = self.latencies[int(self.seconds)]
            if len(kept) < SAMPLES_PER_SECOND:
                kept.append(exchange.seconds)
            else:
                kept[random.randrange(SAMPLES_PER_SECOND)] = exchange.seconds

    async def watch(self, report: Callable[[Moment], None]) -> None:
        while True:
            # PostgreSQL may just have been killed.
            with suppress(psycopg.OperationalError):
                self.moments.append(await asyncio.to_thread(self._look))
                report(self.moments[-1])
            await asyncio.sleep(1)

    def _look(self) -> Moment:
        processes = self.site.processes()
        for process in processes:
            with suppress(psutil.Error):
                used = sum(process.cpu_times()[:2])
                self.processor_seconds += used - self._processor_by_pid.get(
                    process.pid, 0 if self.moments else used
                )
                self._processor_by_pid[process.pid] = used
        is_due = len(self.moments) % MEMORY_EVERY_SECONDS == 0
        memory = memory_mb(processes) if is_due else self.moments[-1].memory_mb
        sold, held, waiting, shopping = self.site.sql(_STATE)[0]
        return Moment(self.seconds, sold, held, waiting, shopping, memory)


def advise(processor_seconds: float, admitted: int) -> Advice | None:
    """Limits for this machine, from the processor time that the whole site spent per buyer let in."""
    if not admitted or processor_seconds <= 0:
        return None
    each = processor_seconds / admitted
    per_minute = max(1, int(float(f"{SAFE_LOAD * len(usable_cores()) * 60 / each:.2g}")))
    return Advice(per_minute, per_minute * SHOPPING_MINUTES, each * 1000)
