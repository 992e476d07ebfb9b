"""A rehearsal from start to finish."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg

from ticketing.environment import usable_cores
from ticketing.rehearsal import checker, faults, machines
from ticketing.rehearsal.buyers import Sale
from ticketing.rehearsal.crowd import Crowd, Joining
from ticketing.rehearsal.measures import Advice, Measures, Moment, advise
from ticketing.rehearsal.scratch import ScratchSite, scratch_site
from venues.models.programme import MAX_TICKETS_PER_BOOKING

# Simulated buyers take seconds where people take minutes, and the hold is short to match.
HOLD_SECONDS = 10
SHOPPERS_PER_CORE = 30
# A small crowd gets a small shop, so that it has to queue too.
BUYERS_PER_SLOT, SMALLEST_SHOP = 3, 3
HOLDS_PER_ADDRESS = 100
# Two turns of the slowest sweep, and a retry.
SETTLE_SECONDS = 200
FIRST_LOOKS_PER_SECOND = 200
DEFAULT_ROWS, DEFAULT_SEATS = 25, 40

Say = Callable[[str], None]


@dataclass(frozen=True)
class Script:
    plan: Path | None
    buyers: int
    seed: int
    with_faults: bool
    two_nodes: bool
    largest_party: int
    seconds: int
    quick: bool = False


@dataclass
class Outcome:
    script: Script
    places: int
    shoppers: int
    sale: Sale
    measures: Measures
    joining: Joining | None = None
    sale_seconds: float = 0
    settle_seconds: float = 0
    sold: int = 0
    final_phase: str = ""
    most_shoppers: int = 0
    most_at_one_address: int = 0
    advice: Advice | None = None
    faults: dict[str, int] = field(default_factory=dict)
    breaches: list[str] = field(default_factory=list)

    @property
    def share(self) -> int:
        """The slots that one address may have."""
        return min(math.ceil(self.shoppers / 2), HOLDS_PER_ADDRESS)


def rehearse(script: Script, say: Say) -> Outcome:
    if script.two_nodes:
        machines.require_programs()
    with scratch_site() as site:
        say("Setting up a scratch site…")
        outcome = _set_up(site, script)
        asyncio.run(_play(site, outcome, say))
        return outcome


def _set_up(site: ScratchSite, script: Script) -> Outcome:
    plan = script.plan or site.folder / "hall.csv"
    if not script.plan:
        seats = (
            f"Stalls,{row + 1},{seat + 1}" for row in range(DEFAULT_ROWS) for seat in range(DEFAULT_SEATS)
        )
        plan.write_text("\n".join(["section,row,seat", *seats]))
    site.run("import_plan", str(plan), "--venue=Rehearsal")
    shoppers = min(
        SHOPPERS_PER_CORE * len(usable_cores()), max(SMALLEST_SHOP, script.buyers // BUYERS_PER_SLOT)
    )
    show = site.run(
        "add_show",
        *("--venue=Rehearsal", "--title=Rehearsal", "--price=25.00"),
        f"--starts={datetime.now(UTC) + timedelta(days=30):%Y-%m-%d %H:%M}",
        f"--hold-seconds={HOLD_SECONDS}",
        f"--queue-capacity={shoppers}",
    )
    site.sql(
        "UPDATE venues_show SET queue_paused = true, max_tickets = %s, max_holds_per_address = %s",
        MAX_TICKETS_PER_BOOKING,
        HOLDS_PER_ADDRESS,
    )
    site.environment |= {"TRUSTED_PROXIES": "127.0.0.1"} | (faults.ENVIRONMENT if script.with_faults else {})
    if script.quick:
        site.environment["LEASE_SECONDS"] = str(faults.LEASE_SECONDS)
    site.start_redis()
    if script.two_nodes:
        machines.serve_on_two_nodes(site)
    else:
        site.serve()
    if script.quick:
        site.start_pacemaker()
    outcome = Outcome(
        script, show["places"], shoppers, Sale(show["url"], script.largest_party), Measures(site)
    )
    # Side by side, early enough to be let in, and more of them than their address may have slots.
    first = min(script.buyers, outcome.places) // 10
    outcome.sale.hoarders = range(first, first + min(script.buyers // 5, outcome.share * 3 // 2))
    return outcome


async def _play(site: ScratchSite, outcome: Outcome, say: Say) -> None:
    script, measures = outcome.script, outcome.measures
    crowd = Crowd(site, outcome.sale, measures, script.seed)
    trouble = faults.Faults(site, script.seed) if script.with_faults else None

    def report(now: Moment) -> None:
        if len(measures.moments) % 5 == 1:
            people = f"{crowd.joined:,} joined, {now.waiting:,} waiting, {now.shopping} shopping"
            say(f"{now.second:4.0f} s  {people}, {now.held} held, {now.sold:,} of {outcome.places:,} sold")

    watching = asyncio.create_task(measures.watch(report))
    with suppress(TimeoutError):
        async with asyncio.timeout(script.seconds):
            outcome.joining = await crowd.join(script.buyers, outcome.places)
            await _sell(site, outcome, crowd, trouble)
    watching.cancel()

    say("Waiting for the site to finish its work by itself…")
    began = time.monotonic()
    while time.monotonic() - began < SETTLE_SECONDS and not await asyncio.to_thread(_has_settled, site):
        await asyncio.sleep(1)
    outcome.settle_seconds = time.monotonic() - began
    outcome.faults |= trouble.tally() if trouble else {}
    await _judge(site, outcome, crowd)


async def _sell(site: ScratchSite, outcome: Outcome, crowd: Crowd, trouble: faults.Faults | None) -> None:
    measures = outcome.measures
    began, processor_before = measures.seconds, measures.processor_seconds
    _change_show(site, "queue_paused = false")
    await asyncio.sleep(1)
    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(crowd.shop(lambda index: index / FIRST_LOOKS_PER_SECOND))
            if trouble:
                tasks.create_task(trouble.unleash())
            if outcome.script.two_nodes:
                tasks.create_task(_kill_a_node_midway(site, outcome, len(crowd.buyers)))
    finally:
        outcome.sale_seconds = measures.seconds - began
        with suppress(psycopg.OperationalError):
            admitted = site.sql("SELECT count(entered_at) FROM bookings_admission")[0][0]
            outcome.advice = advise(measures.processor_seconds - processor_before, admitted)


async def _kill_a_node_midway(site: ScratchSite, outcome: Outcome, buyers: int) -> None:
    outcome.faults["node killed"] = 0
    halfway = math.ceil(min(outcome.places, outcome.script.buyers / 2) / 2)
    moments, done = outcome.measures.moments, outcome.sale.outcomes
    while not (moments and moments[-1].sold >= halfway) and done.total() < buyers:
        await asyncio.sleep(0.2)
    site.nodes[-1].kill()
    outcome.faults["node killed"] = 1


def _change_show(site: ScratchSite, assignment: str) -> None:
    site.sql(f"UPDATE venues_show SET {assignment}, version = version + 1")


def _has_settled(site: ScratchSite) -> bool:
    with suppress(psycopg.OperationalError):
        return not checker.unfinished_work(site.sql)
    return False


async def _judge(site: ScratchSite, outcome: Outcome, crowd: Crowd) -> None:
    history = outcome.sale.history
    audit = await asyncio.to_thread(site.run, "audit", "--provider")
    outcome.sold, outcome.most_shoppers = audit["valid_tickets"], checker.most_shoppers(site.sql)
    outcome.breaches = [breach["message"] for breach in audit["breaches"]] + checker.check(history, site.sql)
    if outcome.most_shoppers > outcome.shoppers:
        outcome.breaches.append(
            f"{outcome.most_shoppers} shopped at once, with a limit of {outcome.shoppers}."
        )
    outcome.most_at_one_address = checker.most_at_one_address(site.sql)
    if outcome.most_at_one_address > outcome.share:
        outcome.breaches.append(
            f"One address had {outcome.most_at_one_address} slots at once, with a limit of {outcome.share}."
        )
    await crowd.phase()
    await asyncio.sleep(1.5)
    outcome.final_phase = await crowd.phase()

    unsold = site.sql(
        """SELECT p.id FROM bookings_place p JOIN venues_price price USING (show_id, zone_id)
           WHERE NOT EXISTS (SELECT FROM bookings_ticket WHERE place_id = p.id AND status = 'valid')"""
    )
    if unsold:
        _change_show(site, "queue_capacity = NULL")
        # Longer than any process keeps using an old copy of the show.
        await asyncio.sleep(3.5)
        if refused := await crowd.hold_the_rest([place_id for (place_id,) in unsold]):
            outcome.breaches.append(f"{len(refused)} unsold places could not be bought again.")
