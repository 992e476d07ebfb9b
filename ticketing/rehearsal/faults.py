"""Breaks the scratch site while it sells. A fault counts only once it is seen to have happened."""

import asyncio
import random
from collections import Counter
from contextlib import suppress

import psutil
import psycopg

from ticketing.rehearsal.browser import HOST
from ticketing.rehearsal.scratch import ScratchSite, family

LEASE_SECONDS = 4
ENVIRONMENT = {"SANDBOX_FAILURE_RATE": "0.06", "LEASE_SECONDS": str(LEASE_SECONDS)}
# Long enough for what was killed to come back and sell a little.
BETWEEN_SECONDS = (1.5, 3.5)
MAX_PAUSES = 200

# The sandbox keeps its news in a table, so a trigger can play a bad network. Its own books stay true.
_BAD_NETWORK = """
    CREATE TABLE rehearsal_news (key text, fault text);
    CREATE FUNCTION rehearsal_bad_network() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        luck integer := abs(hashtext(NEW.key)) % 100;
    BEGIN
        IF OLD.status = 'open' AND NEW.news_due_at IS NOT NULL AND luck < 15 THEN
            NEW.news_due_at := NULL;
            INSERT INTO rehearsal_news VALUES (NEW.key, 'dropped');
        ELSIF OLD.status = 'open' AND NEW.news_due_at IS NOT NULL AND luck < 35 THEN
            NEW.news_due_at := NEW.news_due_at + (luck - 12) * interval '0.5 s';
            INSERT INTO rehearsal_news VALUES (NEW.key, 'late');
        ELSIF OLD.news_due_at IS NOT NULL AND NEW.news_due_at IS NULL AND luck >= 80
              AND NOT EXISTS (SELECT FROM rehearsal_news WHERE key = NEW.key) THEN
            NEW.news_due_at := clock_timestamp() + interval '1 s';
            INSERT INTO rehearsal_news VALUES (NEW.key, 'repeated');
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
_LEASED = "SELECT id, lease_token FROM bookings_mail WHERE leased_until > clock_timestamp()"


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
        site.sql(_BAD_NETWORK)

    async def unleash(self) -> None:
        """Each kind once, in an order of the seed's choosing."""
        for name in self.random.sample(list(self.actions), len(self.actions)):
            await asyncio.sleep(self.random.uniform(*BETWEEN_SECONDS))
            while not await self.actions[name]():
                await asyncio.sleep(0.2)
            self.seen[name] += 1
        # Last, since a worker that is killed while paused shows nothing.
        for _try in range(MAX_PAUSES):
            with suppress(psutil.Error, psycopg.OperationalError):
                if await self._pause_past_lease():
                    self.seen["worker paused past its lease"] += 1
                    return
            await asyncio.sleep(0.2)

    def tally(self) -> dict[str, int]:
        news = dict(self.site.sql("SELECT fault, count(*) FROM rehearsal_news GROUP BY fault"))
        news["reordered"] = self.site.sql(_REORDERED)[0][0]
        counts = {f"news {kind}": news.get(kind, 0) for kind in ("dropped", "repeated", "reordered", "late")}
        lost = self.site.log.read_text(errors="replace").count("The sandbox acted, and lost its answer to")
        return dict(self.seen) | counts | {"provider call failed after acting": lost}

    def _group(self, word: str) -> list[psutil.Process]:
        """The processes of a living node whose command has the word, the parent first."""
        pid = next(node.process.pid for node in self.site.nodes if node.process)
        for child in family(pid)[1:]:
            with suppress(psutil.Error):
                if word in child.cmdline():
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

    async def _leased(self) -> set[tuple[int, int]]:
        return set(await asyncio.to_thread(self.site.sql, _LEASED))

    async def _pause_past_lease(self) -> bool:
        """Stop a task worker in the middle of a mail, and let it go on only once another has taken over."""
        workers = [
            process for process in self._group("qcluster")[2:] if process.status() == psutil.STATUS_RUNNING
        ]
        if not workers:
            return False
        worker = self.random.choice(workers)
        worker.suspend()
        try:
            before = await self._leased()
            await asyncio.sleep(0.5 * bool(before))
            if not (stuck := before & await self._leased()):
                return False
            mail_id, token = min(stuck)
            moved_on = "SELECT id FROM bookings_mail WHERE id = %s AND lease_token > %s"
            for _look in range(200):
                await asyncio.sleep(0.5)
                if await asyncio.to_thread(self.site.sql, moved_on, mail_id, token):
                    return True
            return False
        finally:
            worker.resume()


def _kill(processes: list[psutil.Process]) -> bool:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    return bool(processes)
