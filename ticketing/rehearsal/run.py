"""A rehearsal from start to finish."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial

import psycopg

from ticketing.rehearsal import checker, faults, machines
from ticketing.rehearsal.browser import Browser, GaveUp, NoAnswer
from ticketing.rehearsal.buyers import Buyer, Sale
from ticketing.rehearsal.checker import shoppers
from ticketing.rehearsal.crowd import Crowd, Joining
from ticketing.rehearsal.history import Failed
from ticketing.rehearsal.measures import Advice, Measures, Moment, advise
from ticketing.rehearsal.scratch import ScratchSite, scratch_site
from ticketing.rehearsal.season import staff
from ticketing.rehearsal.season.bill import TITLES
from ticketing.rehearsal.season.buyers import SeasonBuyer
from ticketing.rehearsal.season.programs import Programs
from ticketing.rehearsal.season.tally import tally
from ticketing.rehearsal.setting import Script, Setting, set_up

# Two turns of the slowest sweep, and a retry.
SETTLE_SECONDS = 200
FIRST_LOOKS_PER_SECOND = 200
NODE_KILLED = "node killed"

Say = Callable[[str], None]


@dataclass
class Outcome:
    script: Script
    places: int
    sale: Sale
    measures: Measures
    joining: Joining | None = None
    was_cut_short: bool = True
    sale_seconds: float = 0
    settle_seconds: float = 0
    sold: int = 0
    final_phase: str = ""
    most_shoppers: int = 0
    most_at_one_address: int = 0
    advice: Advice | None = None
    faults: dict[str, int] = field(default_factory=dict)
    season: dict[str, int] = field(default_factory=dict)
    breaches: list[str] = field(default_factory=list)


def rehearse(script: Script, say: Say) -> Outcome:
    if script.two_nodes:
        machines.require_programs()
    with scratch_site() as site:
        say("Setting up a scratch site…")
        return asyncio.run(_Rehearsal(script, set_up(site, script), say).play())


class _Rehearsal:
    def __init__(self, script: Script, setting: Setting, say: Say) -> None:
        self.script, self.setting, self.say = script, setting, say
        self.site, self.history = site, history = setting.site, setting.history
        self.measures = measures = Measures(site)
        sale = Sale(setting.path, script.largest_party, history, sends_halves=script.with_faults)
        # Side by side, early enough to be let in, and more of them than their address may have slots.
        first = min(script.buyers, setting.places // (len(TITLES) if script.season else 1)) // 10
        sale.hoarders = range(first, first + min(script.buyers // 5, script.share * 3 // 2))
        self.outcome = Outcome(script, setting.places, sale, measures)
        self.faults = setting.mail and faults.Faults(
            site, history, setting.mail, measures.unanswered, script.seed
        )
        self.programs = setting.bill and Programs(site.port, setting.bill, history, measures.note_answer)
        new_buyer: Callable[[Browser, int], Buyer] = partial(Buyer, sale, seed=script.seed)
        if self.programs:
            room = asyncio.Semaphore(math.ceil(script.shoppers / 2))
            new_buyer = partial(SeasonBuyer, sale, seed=script.seed, programs=self.programs, room=room)
        self.crowd = Crowd(site, sale, measures, new_buyer)

    async def play(self) -> Outcome:
        async with AsyncExitStack() as stack:
            if self.setting.mail:
                stack.callback((await self.setting.mail.listen()).close)
            watching = asyncio.create_task(self.measures.watch(self._report))
            with suppress(TimeoutError):
                async with asyncio.timeout(self.script.seconds):
                    self.outcome.joining = await self.crowd.join(self.script.buyers, self.setting.places)
                    await self._sell()
                    self.outcome.was_cut_short = False
            watching.cancel()
            await self._settle()
            await self._judge()
            try:
                await self._buy_the_rest()
            except NoAnswer as error:
                self.outcome.breaches.append(f"The site no longer answered after the sale: {error}")
        return self.outcome

    def _report(self, now: Moment) -> None:
        if len(self.measures.moments) % 5 == 1:
            people = f"{self.crowd.joined:,} joined, {now.waiting:,} waiting, {now.shopping} shopping"
            places = f"{now.held} held, {now.sold:,} of {self.setting.places:,} sold"
            self.say(f"{now.second:4.0f} s  {people}, {places}")

    async def _sell(self) -> None:
        measures, is_over = self.measures, asyncio.Event()
        began, processor_before = measures.seconds, measures.processor_seconds
        _change_shows(self.site, "queue_paused = false")
        await asyncio.sleep(1)
        try:
            async with asyncio.TaskGroup() as others:
                if self.programs:
                    others.create_task(self.programs.work(self.script.seed, self.script.buyers, is_over))
                    others.create_task(self._keep_staff_until(is_over))
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self.crowd.shop(lambda index: index / FIRST_LOOKS_PER_SECOND))
                    if self.faults:
                        tasks.create_task(self.faults.unleash())
                    if self.script.two_nodes:
                        tasks.create_task(self._kill_a_node_midway())
                is_over.set()
        finally:
            self.outcome.sale_seconds = measures.seconds - began
            with suppress(psycopg.OperationalError):
                admitted = self.site.sql("SELECT count(entered_at) FROM bookings_admission")[0][0]
                # In a season, much of the work is for people who never went in.
                if not self.script.season:
                    self.outcome.advice = advise(measures.processor_seconds - processor_before, admitted)

    async def _keep_staff_until(self, is_over: asyncio.Event) -> None:
        cancel_at = min(self.setting.places // len(TITLES) // 2, self.script.buyers // 8)
        brief = (str(self.history.path), self.script.seed, cancel_at, self.script.with_faults)
        desk = self.site.start(staff.work_until_stopped, *brief)
        try:
            await is_over.wait()
        finally:
            if not desk.is_running():
                self.history.note(Failed("Staff stopped working before the sale was over."))
            desk.ask_to_stop()
            await asyncio.to_thread(desk.wait, SETTLE_SECONDS)

    async def _kill_a_node_midway(self) -> None:
        self.outcome.faults[NODE_KILLED] = 0
        halfway = math.ceil(min(self.setting.places, self.script.buyers / 2) / 2)
        moments, done = self.measures.moments, self.outcome.sale.outcomes
        while not (moments and moments[-1].sold >= halfway) and done.total() < len(self.crowd.buyers):
            await asyncio.sleep(0.2)
        with self.measures.unanswered.during(NODE_KILLED, drops_connections=True):
            self.site.nodes[-1].kill()
            self.outcome.faults[NODE_KILLED] = 1
            await faults.recovery(self.site)

    async def _settle(self) -> None:
        self.say("Waiting for the site to finish its work by itself…")
        began = time.monotonic()
        while time.monotonic() - began < SETTLE_SECONDS and not await asyncio.to_thread(self._has_settled):
            await asyncio.sleep(1)
        self.outcome.settle_seconds = time.monotonic() - began
        if self.programs:
            # The checker will then miss the last entries.
            with suppress(GaveUp):
                await self.programs.catch_up()

    def _has_settled(self) -> bool:
        with suppress(psycopg.OperationalError):
            return not checker.unfinished_work(self.site.sql)
        return False

    async def _judge(self) -> None:
        site, script, outcome, facts = self.site, self.script, self.outcome, self.history.read()
        if self.faults:
            outcome.faults |= self.faults.tally()
        outcome.season = tally(facts, site.sql) if script.season else {}
        audit = await asyncio.to_thread(site.run, "audit", "--provider")
        outcome.sold = audit["valid_tickets"]
        breaches = outcome.breaches = [each["message"] for each in audit["breaches"]]
        breaches += checker.check(facts, site.sql)
        in_all, at_one = outcome.most_shoppers, outcome.most_at_one_address = shoppers.most_at_once(site.sql)
        if in_all > script.shoppers:
            breaches.append(f"{in_all} shopped at once, with a limit of {script.shoppers}.")
        if at_one > script.share:
            breaches.append(f"One address had {at_one} slots at once, with a limit of {script.share}.")
        if paths := self.measures.unanswered.server_errors():
            breaches.append(f"The site failed with an error {len(paths)} times, first at {paths[0]}.")

    async def _buy_the_rest(self) -> None:
        await self.crowd.phase()
        await asyncio.sleep(1.5)
        self.outcome.final_phase = await self.crowd.phase()
        _change_shows(self.site, "queue_capacity = NULL")
        # Longer than any process keeps using an old copy of the show.
        await asyncio.sleep(3.5)
        if refused := await self.crowd.hold_the_rest():
            self.outcome.breaches.append(f"{refused} unsold places could not be bought again.")


def _change_shows(site: ScratchSite, assignment: str) -> None:
    site.sql(f"UPDATE venues_show SET {assignment}, version = version + 1")
