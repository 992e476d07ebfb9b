"""A simulated buyer on the real pages, who queues, chooses, hesitates, double-clicks, and pays or not.

Some wait in a slow background tab. Some are hoarders, who share one address, go in and do nothing.
"""

import asyncio
import json
import random
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ticketing.rehearsal.browser import Browser, Form, NoAnswer, Page
from ticketing.rehearsal.history import History

DOUBLE_CLICKS, PICKS_ON_THE_MAP = 0.15, 0.5
# What becomes of a hold, by weight.
FATES = {
    "paid": 70,
    "declined": 8,
    "late": 5,
    "never returns": 5,
    "abandoned": 3,
    "released": 2,
    "chooses again": 2,
    "walks away": 5,
}
LONGEST_HESITATION_SECONDS = 1.0
# One buyer in this many looks so rarely that every call to them outlasts its grace.
SLOW_TAB_EVERY, SLOW_LOOK_SECONDS = 20, 18
MAX_CHOICES, MAX_TRIES = 12, 40


class GaveUp(Exception):
    pass


@dataclass
class Sale:
    """What all buyers share."""

    path: str
    largest_party: int
    history: History = field(default_factory=History)
    outcomes: Counter[str] = field(default_factory=Counter)
    hold_seconds_taken: list[float] = field(default_factory=list)
    # The buyers' numbers.
    hoarders: range = range(0)
    slow_tabs_let_in: int = 0


class Buyer:
    def __init__(self, sale: Sale, browser: Browser, number: int, seed: int) -> None:
        self.sale, self.browser, self.number = sale, browser, number
        self.random = random.Random(f"{seed}:{number}")
        self.party = self.random.randint(1, sale.largest_party)
        # Such an answer may have let them in, and their time may have run out since.
        self.lost_an_answer = False
        self.is_hoarder = number in sale.hoarders
        self.is_slow = number % SLOW_TAB_EVERY == SLOW_TAB_EVERY // 2 and not self.is_hoarder

    async def run(self) -> None:
        outcome = "out of time"
        try:
            page = await self._queue()
            self.sale.slow_tabs_let_in += bool(page and self.is_slow)
            outcome = "sat idle in the shop" if page and self.is_hoarder else await self._shop(page)
        except GaveUp:
            outcome = "gave up"
        finally:
            self.sale.outcomes[outcome] += 1
            self.browser.close()

    async def _open(self, path: str, fields: Mapping[str, Any] | None = None, *, follow: bool = True) -> Page:
        """Like a patient person, sends the same again until there is an answer."""
        for _try in range(MAX_TRIES):
            try:
                page = await (self.browser.open if follow else self.browser.request)(path, fields)
                if page.status < 500 and page.status != 429:
                    self._note(page)
                    return page
                self.sale.history.unknown += page.status not in (429, 503)
            except NoAnswer:
                self.sale.history.unknown += 1
            self.lost_an_answer = True
            await asyncio.sleep(self.random.uniform(0.5, 2.5))
        raise GaveUp

    async def _submit(self, form: Form | None, **fields: Any) -> Page:
        if not form:
            raise GaveUp
        return await self._open(form.action, form.fields | fields)

    def _note(self, page: Page) -> None:
        if page.path.startswith("/bookings/") and page.state:
            story = self.sale.history.story(page.path.split("/")[2])
            story.told.add(page.state)
            story.told_not_charged |= page.state != "held" and "You were not charged." in page.html
            if page.state == "confirmed":
                story.codes = re.findall(r"/tickets/(\w+)\.svg", page.html)
                story.seats = re.findall(r'<div class="face">\s*<h2>([^<]+)', page.html)

    async def _hesitate(self) -> None:
        await asyncio.sleep(self.random.uniform(0, LONGEST_HESITATION_SECONDS))

    async def _queue(self) -> Page | None:
        """Waits as the page's script does. Returns the show page, or None once all is sold."""
        first_turn = 0
        while not (page := await self._open(f"{self.sale.path}queue/")).form("quantity"):
            phase, turn = page.find(r'data-phase="(\w+)"'), int(page.find(r'data-turn="(\d+)"') or 0)
            if phase == "sold_out":
                return None
            if not phase:
                # Let in, to a page with nothing left to choose.
                return page
            if first_turn and turn != first_turn and not self.lost_an_answer:
                self.sale.history.lost_turns.append(first_turn)
            first_turn = turn
            pause = int(page.find(r'data-refresh="(\d+)"') or 3)
            while True:
                await asyncio.sleep(
                    (SLOW_LOOK_SECONDS if self.is_slow else pause) * self.random.uniform(0.75, 1.25)
                )
                status = json.loads((await self._open(f"{self.sale.path}queue/status/")).body)
                if status["phase"] == "sold_out":
                    return None
                if turn <= status["called"]:
                    break
                pause = max(
                    seconds for start, seconds in status["pauses"] if turn - status["called"] >= start
                )
        return page

    async def _shop(self, page: Page | None) -> str:
        held = page and await self._choose(page)
        return await self._decide(held) if held else "got no tickets"

    async def _leave(self, form: Form | None) -> None:
        """Any form of the site has the token that this needs."""
        if form:
            await self._open(f"{self.sale.path}queue/leave/", form.fields, follow=False)

    async def _choose(self, page: Page) -> Page | None:
        for _choice in range(MAX_CHOICES):
            await self._hesitate()
            if not (form := await self._fill_in(page)):
                break
            answer = await self._click(form)
            page = await self._open(answer.headers["location"]) if answer.status == 303 else answer
            if page.state:
                return page
            if left := page.find(r"Only (\d+) places? remain"):
                self.party = int(left)
            elif "no places remain" in page.html:
                break
        await self._leave(page.form("leave"))
        return None

    async def _fill_in(self, page: Page) -> Form | None:
        if offer := page.form("nearest") or page.form("split"):
            return offer
        if page.status == 200 and self.random.random() < PICKS_ON_THE_MAP:
            if sections := re.findall(
                r'<li><a href="([^"]+\?section=\d+)"><strong>[^<]*</strong><small>\d', page.html
            ):
                page = await self._open(self.random.choice(sections))
            if (free := page.free_seats()) and (form := page.form("seats")):
                # Most people want the front, which is where they meet.
                start = int(len(free) * self.random.random() ** 3)
                return Form(form.action, form.fields | {"seat": free[start : start + self.party]})
        form = page.form("quantity")
        return form and Form(form.action, form.fields | {"quantity": self.party})

    async def _click(self, form: Form) -> Page:
        clock = asyncio.get_running_loop().time
        again = asyncio.create_task(self._click_again(form)) if self.random.random() < DOUBLE_CLICKS else None
        started = clock()
        answer = await self._open(form.action, form.fields, follow=False)
        if first := answer.headers.get("location", ""):
            self.sale.hold_seconds_taken.append(clock() - started)
        if again and (second := await again) and first:
            self.sale.history.story(first.split("/")[2]).double_click = (first, second)
        return answer

    async def _click_again(self, form: Form) -> str:
        tab = self.browser.second_tab()
        try:
            with suppress(NoAnswer):
                return (await tab.request(form.action, form.fields)).headers.get("location", "")
            return ""
        finally:
            tab.close()

    async def _decide(self, page: Page) -> str:
        (fate,) = self.random.choices(list(FATES), list(FATES.values()))
        await self._hesitate()
        if fate == "walks away" or page.state != "held":
            return "walked away"
        if fate == "released":
            await self._submit(page.form("release"))
            await self._leave(page.form("release"))
            return "released"
        if fate == "chooses again":
            await self._submit(page.form("release"))
            return await self._shop(await self._open(self.sale.path))
        for outcome in {"declined": ["declined", "paid"], "never returns": ["paid"]}.get(fate, [fate]):
            if page.state != "held":
                break
            person = {
                "name": f"Buyer {self.number}",
                "email": f"buyer{self.number}@example.invalid",
                "access": "yes",
            }
            page = await self._submit(page.form("pay"), **person)
            if not (provider := page.form("sandbox")):
                break
            await self._hesitate()
            if fate == "never returns":
                await self._open(provider.action, provider.fields | {"outcome": outcome}, follow=False)
                return "paid and closed the tab"
            page = await self._submit(provider, outcome=outcome)
        while page.state == "confirming":
            await asyncio.sleep(3)
            page = await self._open(page.path)
        return {
            "held": "abandoned at the provider",
            "": "ran out of hold time",
            "expired": "ran out of hold time",
        }.get(page.state, page.state)
