"""A simulated buyer on the real pages, who queues, chooses, hesitates, double-clicks, and pays or not."""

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
    "released": 4,
    "walks away": 5,
}
LONGEST_HESITATION_SECONDS = 1.0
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


class Buyer:
    def __init__(self, sale: Sale, browser: Browser, number: int, seed: int) -> None:
        self.sale, self.browser, self.number = sale, browser, number
        self.random = random.Random(f"{seed}:{number}")
        self.party = self.random.randint(1, sale.largest_party)

    async def run(self) -> None:
        outcome = "out of time"
        try:
            page = await self._queue()
            held = page and await self._choose(page)
            outcome = await self._decide(held) if held else "got no tickets"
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
        while not (page := await self._open(f"{self.sale.path}queue/")).form("quantity"):
            phase, turn = page.find(r'data-phase="(\w+)"'), int(page.find(r'data-turn="(\d+)"') or 0)
            if phase == "sold_out":
                return None
            pause = int(page.find(r'data-refresh="(\d+)"') or 3)
            while True:
                await asyncio.sleep(pause * self.random.uniform(0.75, 1.25))
                status = json.loads((await self._open(f"{self.sale.path}queue/status/")).body)
                if status["phase"] == "sold_out":
                    return None
                if turn <= status["called"]:
                    break
                pause = max(
                    seconds for start, seconds in status["pauses"] if turn - status["called"] >= start
                )
        return page

    async def _choose(self, page: Page) -> Page | None:
        for _choice in range(MAX_CHOICES):
            await self._hesitate()
            if not (form := await self._fill_in(page)):
                return None
            answer = await self._click(form)
            page = await self._open(answer.headers["location"]) if answer.status == 303 else answer
            if page.state:
                return page
            if left := page.find(r"Only (\d+) places? remain"):
                self.party = int(left)
            elif "no places remain" in page.html and (leave := page.form("leave")):
                await self._open(leave.action, leave.fields, follow=False)
                return None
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
            return "released"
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
