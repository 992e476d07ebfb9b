"""Breaks the scratch site while it sells. A fault counts only once it is seen to have happened."""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from typing import Any

import psutil

from ticketing.rehearsal.browser import HOST
from ticketing.rehearsal.scratch import ScratchSite, family

LEASE_SECONDS = 4
ENVIRONMENT = {"SANDBOX_FAILURE_RATE": "0.06", "LEASE_SECONDS": str(LEASE_SECONDS)}
# Long enough for what was killed to come back and sell a little.
BETWEEN_SECONDS = (1.5, 3.5)
# For the first mail, and again for the sweep that takes it over. That may be a scheduled one.
PAUSE_PATIENCE_SECONDS = 100

# The sandbox keeps its news in a table, so a trigger can play a bad network. Its own books stay true.
# Faults are dealt out by counting, so that the smallest rehearsal has them too.
_BAD_NETWORK = """
    CREATE TABLE rehearsal_news (key text, fault text);
    CREATE SEQUENCE rehearsal_sent;
    CREATE SEQUENCE rehearsal_heard;
    CREATE FUNCTION rehearsal_bad_network() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        luck integer;
    BEGIN
        IF OLD.status = 'open' AND NEW.news_due_at IS NOT NULL THEN
            luck := (nextval('rehearsal_sent') - 1) * 31 % 100;
            IF luck < 15 THEN
                NEW.news_due_at := NULL;
                INSERT INTO rehearsal_news VALUES (NEW.key, 'dropped');
            ELSIF luck < 35 THEN
                NEW.news_due_at := NEW.news_due_at + (37 - luck) * interval '0.5 s';
                INSERT INTO rehearsal_news VALUES (NEW.key, 'late');
            END IF;
        ELSIF OLD.news_due_at IS NOT NULL AND NEW.news_due_at IS NULL
              AND NOT EXISTS (SELECT FROM rehearsal_news WHERE key = NEW.key) THEN
            IF nextval('rehearsal_heard') % 3 = 1 THEN
                NEW.news_due_at := clock_timestamp() + interval '1 s';
                INSERT INTO rehearsal_news VALUES (NEW.key, 'repeated');
            END IF;
        END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER bad_network BEFORE UPDATE ON bookings_sandboxsession
        FOR EACH ROW EXECUTE FUNCTION rehearsal_bad_network();
"""
_REORDERED = """
    SELECT count(*) FROM (
        SELECT s.silent_until < max(s.silent_until) OVER (ORDER BY e.id) AS overtaken
        FROM bookings_providerevent e JOIN bookings_sandboxsession s ON s.key = e.event_id) news
    WHERE overtaken
"""
# While the rehearsal holds this lock, a worker that leases a mail waits, and can be caught in the act.
_TRAP = """
    CREATE FUNCTION rehearsal_trap() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock_shared(0);
        RETURN NEW;
    END $$;
    CREATE TRIGGER trap BEFORE UPDATE OF lease_token ON bookings_mail
        FOR EACH ROW EXECUTE FUNCTION rehearsal_trap();
"""
_TRAPPED = """
    SELECT split_part(application_name, ' ', 3)::integer FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE locktype = 'advisory' AND (classid, objid) = (0, 0) AND NOT granted
"""
_TAKEN_OVER = "SELECT id FROM bookings_mail WHERE lease_token > 1"


class Faults:
    def __init__(self, site: ScratchSite, seed: int) -> None:
        self.site, self.random = site, random.Random(f"faults:{seed}")
        self.actions = {
            "web worker killed": self._kill_web_worker,
            "task cluster killed": self._kill_task_cluster,
            "PostgreSQL killed": self._kill_postgresql,
        }
        if site.redis:
            self.actions |= {"Redis flushed": self._flush_redis, "Redis killed": self._kill_redis}
        self.seen = Counter(dict.fromkeys([*self.actions, "worker paused past its lease"], 0))
        site.sql(_BAD_NETWORK + _TRAP)

    async def unleash(self) -> None:
        """Each kind once. The pause is first, as a worker that is killed while paused shows nothing."""
        with suppress(TimeoutError):
            await self._pause_past_lease()
            self.seen["worker paused past its lease"] += 1
        for name in self.random.sample(list(self.actions), len(self.actions)):
            await asyncio.sleep(self.random.uniform(*BETWEEN_SECONDS))
            while not await self.actions[name]():
                await asyncio.sleep(0.2)
            self.seen[name] += 1

    def tally(self) -> dict[str, int]:
        news = dict(self.site.sql("SELECT fault, count(*) FROM rehearsal_news GROUP BY fault"))
        news["reordered"] = self.site.sql(_REORDERED)[0][0]
        counts = {f"news {kind}": news.get(kind, 0) for kind in ("dropped", "repeated", "reordered", "late")}
        lost = self.site.log.read_text(errors="replace").count("The sandbox acted, and lost its answer to")
        return dict(self.seen) | counts | {"provider call failed after acting": lost}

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

    async def _pause_past_lease(self) -> None:
        """Stop a task worker that has just leased a mail. It goes on only once another has taken over."""
        with self.site.connect() as trap:
            trap.execute("SELECT pg_advisory_lock(0)")
            worker = psutil.Process(await self._first(_TRAPPED))
            worker.suspend()
        try:
            await self._first(_TAKEN_OVER)
        finally:
            with suppress(psutil.Error):
                worker.resume()

    async def _first(self, query: str) -> Any:
        async with asyncio.timeout(PAUSE_PATIENCE_SECONDS):
            while not (rows := await asyncio.to_thread(self.site.sql, query)):
                await asyncio.sleep(0.2)
        return rows[0][0]


def _kill(processes: list[psutil.Process]) -> bool:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    return bool(processes)
