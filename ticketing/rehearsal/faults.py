"""Breaks the scratch site while it sells. A fault counts only once it is seen to have happened."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import psutil
import psycopg

from ticketing.errors import SiteError
from ticketing.rehearsal import database_faults
from ticketing.rehearsal.browser import HOST
from ticketing.rehearsal.checker import shoppers
from ticketing.rehearsal.history import ClockJumped, HalfSent, History
from ticketing.rehearsal.mail_server import MailServer
from ticketing.rehearsal.scratch import START_SECONDS, ScratchSite, family, is_healthy
from ticketing.rehearsal.unanswered import Unanswered

LEASE_SECONDS = 4
ENVIRONMENT = {"SANDBOX_FAILURE_RATE": "0.06", "LEASE_SECONDS": str(LEASE_SECONDS)}
# Long enough for what was killed to come back and sell a little.
BETWEEN_SECONDS = (1.5, 3.5)
# For the first mail, and again for the sweep that takes it over. That may be a scheduled one.
PATIENCE_SECONDS = 100
# Many holds and leases are made on the wrong clock, and all end at once when it is put right.
CLOCK_STEP_SECONDS, WRONG_CLOCK_SECONDS = -90, 8
# More than the site has threads.
HALF_SENDERS = 200
WORKER_KILLED = "web worker killed"


class Faults:
    def __init__(
        self, site: ScratchSite, history: History, mail: MailServer, unanswered: Unanswered, seed: int
    ) -> None:
        self.site, self.history, self.mail, self.unanswered = site, history, mail, unanswered
        self.random = random.Random(f"faults:{seed}")
        self.actions: dict[str, Callable[[], Awaitable[bool]]] = {
            WORKER_KILLED: self._kill_web_worker,
            "task cluster killed": self._kill_task_cluster,
            "PostgreSQL killed": self._kill_postgresql,
            "disk full": self._fill_disk,
            "clock stepped back and forward": self._step_clock,
            "half-sent requests left open": self._send_halves,
        }
        if site.redis:
            self.actions |= {"Redis flushed": self._flush_redis, "Redis killed": self._kill_redis}
        self.seen = Counter(dict.fromkeys([*self.actions, "worker paused past its lease"], 0))

    async def unleash(self) -> None:
        """Each kind once. The pause is first, as a worker that is killed while paused shows nothing."""
        with suppress(TimeoutError):
            await self._pause_past_lease()
            self.seen["worker paused past its lease"] += 1
        self.mail.fall_silent_once()
        for name in self.random.sample(list(self.actions), len(self.actions)):
            await asyncio.sleep(self.random.uniform(*BETWEEN_SECONDS))
            with self.unanswered.during(name, drops_connections=name == WORKER_KILLED):
                while not await self.actions[name]():
                    await asyncio.sleep(0.2)
                self.seen[name] += 1
                await recovery(self.site)

    def tally(self) -> dict[str, int]:
        news = dict(self.site.sql("SELECT fault, count(*) FROM rehearsal_news GROUP BY fault"))
        news["reordered"] = self.site.sql(database_faults.REORDERED)[0][0]
        counts = {f"news {kind}": news.get(kind, 0) for kind in ("dropped", "repeated", "reordered", "late")}
        lost = self.site.log.read_text(errors="replace").count("The sandbox acted, and lost its answer to")
        counts |= {"provider call failed after acting": lost, "mail server silent": self.mail.silences}
        facts = self.history.read()
        counts["pay forms half sent"] = len(facts.of(HalfSent))
        counts["let in, and out of time by the clock step"] = len(
            shoppers.lost_turns(facts, self.site.sql)[1]
        )
        return dict(self.seen) | counts

    def _group(self, word: str) -> list[psutil.Process]:
        """The processes of a living node whose command has the word, the parent first."""
        pid = next(node.pid for node in self.site.nodes if node.pid)
        for child in family(pid)[1:]:
            with suppress(psutil.Error):
                if " ".join(child.cmdline()).startswith(word):
                    return family(child.pid)
        return []

    async def _kill_web_worker(self) -> bool:
        workers = []
        for process in self._group("granian")[1:]:
            with suppress(psutil.Error):
                workers += [process] if process.num_threads() > 2 else []
        return bool(workers) and _kill([self.random.choice(workers)])

    async def _kill_task_cluster(self) -> bool:
        return _kill(self._group("qcluster"))

    async def _kill_postgresql(self) -> bool:
        killed = _kill(family(self.site.cluster.pid))
        if len(self.site.nodes) > 1:
            # A node restarts only a database of its own. This one stands for a server with a service manager.
            await asyncio.sleep(BETWEEN_SECONDS[0])
            await asyncio.to_thread(self.site.cluster.ensure_running)
        return killed

    async def _flush_redis(self) -> bool:
        with suppress(OSError):
            reader, writer = await asyncio.open_connection(HOST, self.site.redis_port)
            writer.write(b"FLUSHALL\r\n")
            answer = await reader.readline()
            writer.close()
            return answer.startswith(b"+OK")
        return False

    async def _kill_redis(self) -> bool:
        assert self.site.redis
        self.site.redis.kill()
        await asyncio.sleep(self.random.uniform(*BETWEEN_SECONDS))
        self.site.redis.start()
        return True

    async def _fill_disk(self) -> bool:
        await self._sql(database_faults.disk(is_full=True))
        try:
            await asyncio.sleep(BETWEEN_SECONDS[1])
            return bool(await self._sql(database_faults.HAS_REFUSED_A_WRITE))
        finally:
            await self._sql(database_faults.disk(is_full=False))

    async def _step_clock(self) -> bool:
        await self._sql(database_faults.clock(CLOCK_STEP_SECONDS))
        try:
            await asyncio.sleep(WRONG_CLOCK_SECONDS)
            return await self._sql(database_faults.SECONDS_AHEAD) == [(CLOCK_STEP_SECONDS,)]
        finally:
            await self._sql(database_faults.clock(0))
            self.history.note(ClockJumped(time.time()))

    async def _send_halves(self) -> bool:
        """Half stop within the head, and half within the body. The site must answer others meanwhile."""
        whole = f"POST /find/ HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: 100\r\n\r\nemail=".encode()
        writers = []
        try:
            for number in range(HALF_SENDERS):
                writers.append((await asyncio.open_connection(HOST, self.site.port))[1])
                writers[-1].write(whole if number % 2 else whole[: len(whole) // 2])
            await asyncio.sleep(BETWEEN_SECONDS[1])
            return await asyncio.to_thread(is_healthy, self.site.port)
        finally:
            for writer in writers:
                writer.close()

    async def _sql(self, statement: str) -> list[Any]:
        """PostgreSQL may still be starting again."""
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            with suppress(psycopg.OperationalError):
                return await asyncio.to_thread(self.site.sql, statement)
            await asyncio.sleep(0.2)
        raise SiteError(f"The scratch site's PostgreSQL did not come back within {START_SECONDS} seconds.")

    async def _pause_past_lease(self) -> None:
        """Stop a task worker that has just leased a mail. It goes on only once another has taken over."""
        with self.site.connect() as trap:
            trap.execute("SELECT pg_advisory_lock(0)")
            worker = psutil.Process(await self._first(database_faults.TRAPPED))
            worker.suspend()
        try:
            await self._first(database_faults.TAKEN_OVER)
        finally:
            with suppress(psutil.Error):
                worker.resume()

    async def _first(self, query: str) -> Any:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not (rows := await self._sql(query)):
                await asyncio.sleep(0.2)
        return rows[0][0]


async def recovery(site: ScratchSite) -> None:
    while not await asyncio.to_thread(is_healthy, site.port):
        await asyncio.sleep(0.2)


def _kill(processes: list[psutil.Process]) -> bool:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    return bool(processes)
