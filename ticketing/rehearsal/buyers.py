"""A simulated buyer on the real pages, who queues, chooses, hesitates, double-clicks, and pays or not.

Some wait in a slow background tab. Some are hoarders, who share one address, go in and do nothing.
"""

import asyncio
import json
import math
import random
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from html import unescape
from typing import Any

from ticketing.rehearsal.browser import Browser, Form, GaveUp, NoAnswer, Page, insist
from ticketing.rehearsal.history import Agreed, Asked, DoubleClick, HalfSent, History, LostTurn, Shown, Told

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
HALF_SENDER_EVERY = 10
MAX_CHOICES, MAX_PRESSES = 12, 3

# A page's tickets, each after the title of its show or series.
_TITLE_OR_TICKET = re.compile(
    r'<(?:h1|h2 id="(?:season|booking)-\d+")>([^<]+)'
    r'|<div class="face">\s*<h[23]>([^<]+)(?:(?!</article>).)*?/tickets/(\w+)\.svg',
    re.DOTALL,
)


@dataclass
class Sale:
    """What all buyers share."""

    path: str
    largest_party: int
    history: History
    sends_halves: bool = False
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
        self.tickets: dict[str, Shown] = {}
        self.patience_seconds = math.inf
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
        send = self.browser.open if follow else self.browser.request
        page, was_repeated = await insist(lambda: send(path, fields), self.random)
        self.lost_an_answer |= was_repeated
        self._note(page)
        return page

    async def _submit(self, form: Form | None, **fields: Any) -> Page:
        if not form:
            raise GaveUp
        return await self._open(form.action, form.fields | fields)

    def _note(self, page: Page) -> None:
        if not (page.path.startswith(("/bookings/", "/orders/")) and page.state):
            return
        token, history, title = page.path.split("/")[2], self.sale.history, ""
        for heading, seat, code in _TITLE_OR_TICKET.findall(page.html):
            title = heading or title
            if code and code not in self.tickets:
                self.tickets[code] = Shown(token, code, unescape(title), unescape(seat))
                history.note(self.tickets[code])
        if page.state in ("confirmed", "refunded"):
            history.note(Told(token, page.state))
        if page.state != "held" and "You were not charged." in page.html:
            history.note(Told(token, "not charged"))

    async def _hesitate(self) -> None:
        await asyncio.sleep(self.random.uniform(0, LONGEST_HESITATION_SECONDS))

    async def _queue(self) -> Page | None:
        """Waits as the page's script does. Returns the show page, or None if all is sold or patience ends."""
        first_turn, clock = 0, asyncio.get_running_loop().time
        gives_up_at = clock() + self.patience_seconds
        while not (page := await self._open(f"{self.sale.path}queue/")).form("quantity"):
            phase, turn = page.find(r'data-phase="(\w+)"'), int(page.find(r'data-turn="(\d+)"') or 0)
            if phase == "sold_out":
                return None
            if not phase:
                # Let in, to a page with nothing left to choose.
                return page
            if first_turn and turn != first_turn and not self.lost_an_answer:
                self.sale.history.note(LostTurn(first_turn))
            first_turn = turn
            pause = int(page.find(r'data-refresh="(\d+)"') or 3)
            while True:
                seconds = (SLOW_LOOK_SECONDS if self.is_slow else pause) * self.random.uniform(0.75, 1.25)
                await asyncio.sleep(min(seconds, gives_up_at - clock()))
                if clock() >= gives_up_at:
                    await self._leave(page.form("leave"))
                    return None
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
            elif page.find("(no places remain|is sold out|are sold out)"):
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
        seats = [int(each) for each in form.fields.get("seat", ())]
        size = len(seats) or self.party
        self.sale.history.note(Asked(self.browser.cookies["buyer"], form.action.split("/")[2], size, seats))
        clock = asyncio.get_running_loop().time
        again = asyncio.create_task(self._click_again(form)) if self.random.random() < DOUBLE_CLICKS else None
        started = clock()
        answer = await self._open(form.action, form.fields, follow=False)
        if first := answer.headers.get("location", ""):
            self.sale.hold_seconds_taken.append(clock() - started)
        # A season ticket leads to the basket, which names no booking.
        if again and (second := await again).startswith("/bookings/") and first:
            self.sale.history.note(DoubleClick(first.split("/")[2], second.split("/")[2]))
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
        if fate in ("released", "chooses again"):
            await self._release(page)
            if fate == "chooses again":
                return await self._shop(await self._open(self.sale.path))
            await self._leave(page.form("pay"))
            return "released"
        for outcome in {"declined": ["declined", "paid"], "never returns": ["paid"]}.get(fate, [fate]):
            page = await self._press_pay(page)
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
            "held": "did not finish paying",
            **dict.fromkeys(["", "empty", "expired"], "ran out of hold time"),
        }.get(page.state, page.state)

    async def _release(self, page: Page) -> None:
        await self._submit(page.form("release"))

    async def _press_pay(self, page: Page) -> Page:
        """Again if the page comes back, as it does when the total has changed."""
        email = f"buyer{self.number}@example.invalid"
        person = {"name": f"Buyer {self.number}", "email": email, "access": "yes"}
        for _press in range(MAX_PRESSES):
            # A basket whose holds have run out may still have a gift card. No one pays for that alone.
            if page.state != "held" or not (form := page.form("pay")) or form.fields.get("first") == [""]:
                break
            if self.sale.sends_halves and self.number % HALF_SENDER_EVERY == 1:
                self.sale.history.note(HalfSent(f"half.{email}"))
                await self.browser.send_half(form.action, form.fields | person | {"email": f"half.{email}"})
            on_the_button = page.find(r">Pay (?:<span[^>]*>)?€([\d,]+\.\d\d)")
            page = await self._submit(form, **person)
            if page.form("sandbox"):
                self.sale.history.note(Agreed(page.path.split("/")[2], int(re.sub(r"\D", "", on_the_button))))
        return page
