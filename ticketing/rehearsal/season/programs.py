"""Other programs in a rehearsed season: agents, doors, and one that follows the ledger. All use the API."""

import asyncio
import json
import random
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ticketing.rehearsal.browser import Browser, Exchange, GaveUp, insist
from ticketing.rehearsal.history import (
    AgentTook,
    Did,
    Ended,
    Followed,
    History,
    MayEnd,
    Read,
    Scanned,
    Shown,
    Told,
)
from ticketing.rehearsal.season.bill import TITLES, Bill

AGENTS = 2
AGENT_PAUSE_SECONDS = (0.5, 2.5)
BUYERS_PER_AGENTS_SALE = 20
AGENTS_RELEASE, AGENTS_REFUND = 0.15, 0.2
READ_EVERY_SECONDS = 1


class Client(Browser):
    def __init__(self, port: int, api_key: str) -> None:
        super().__init__(port)
        self.headers["Authorization"] = f"Bearer {api_key}"

    def _encode(self, fields: Mapping[str, Any]) -> tuple[str, str]:
        return "application/json", json.dumps(fields)


class Programs:
    def __init__(
        self, port: int, bill: Bill, history: History, on_answer: Callable[[Exchange], None]
    ) -> None:
        self.port, self.bill, self.history, self.on_answer = port, bill, history, on_answer
        self._cursor = ""
        history.note(Followed("ledger"))

    async def _ask(self, path: str, fields: Mapping[str, Any] | None = None) -> Any:
        """None for a refusal."""
        client = Client(self.port, self.bill.api_key)
        client.headers["Idempotency-Key"], client.on_answer = secrets.token_hex(8), self.on_answer
        try:
            page, _repeated = await insist(lambda: client.request(f"/api/v1/{path}", fields), random.Random())
        finally:
            client.close()
        return json.loads(page.html) if page.status < 300 else None

    async def work(self, seed: int, buyers: int, is_over: asyncio.Event) -> None:
        sales = 1 + buyers // BUYERS_PER_AGENTS_SALE // AGENTS
        agents = [
            self._be_an_agent(random.Random(f"agent:{seed}:{n}"), sales, is_over) for n in range(AGENTS)
        ]
        await asyncio.gather(self._follow_ledger(is_over), *agents)

    async def _be_an_agent(self, dice: random.Random, sales: int, is_over: asyncio.Event) -> None:
        for _sale in range(sales):
            await asyncio.sleep(dice.uniform(*AGENT_PAUSE_SECONDS))
            with suppress(GaveUp):
                await self._sell(dice)
            if is_over.is_set():
                return

    async def _sell(self, dice: random.Random) -> None:
        night = dice.randrange(len(TITLES))
        if not (
            hold := await self._ask(
                "holds/", {"show": self.bill.slugs[night], "quantity": dice.randint(1, 3)}
            )
        ):
            return
        reference = hold["reference"]
        if dice.random() < AGENTS_RELEASE:
            await self._ask(f"holds/{reference}/release/", {})
            return
        self.history.note(took := AgentTook(reference, hold["due_minor"], is_confirmed=False))
        if not (sale := await self._ask(f"holds/{reference}/confirm/", {"amount_minor": hold["due_minor"]})):
            return
        valid = [each for each in sale["tickets"] if each["code"]]
        self.history.note(
            took._replace(is_confirmed=True),
            *(Shown(reference, each["code"], TITLES[night], each["place"]) for each in valid),
            Told(reference, "confirmed"),
        )
        if valid and dice.random() < AGENTS_REFUND:
            self.history.note(MayEnd(ticket_id := valid[0]["id"], "refund"))
            if await self._ask("refunds/", {"booking": reference, "tickets": [ticket_id]}):
                self.history.note(Ended(ticket_id), Did("refunds by agents"))

    async def scan(self, title: str, code: str, door: str, *, must_fail: bool = False) -> None:
        show = self.bill.slugs[TITLES.index(title)]
        scan = await self._ask("scans/", {"show": show, "code": code, "door": door}) or {}
        outcome = scan.get("outcome", "error")
        self.history.note(Scanned(secrets.token_hex(8), title, code, scan.get("ticket"), outcome, must_fail))

    async def _follow_ledger(self, is_over: asyncio.Event) -> None:
        while not is_over.is_set():
            await asyncio.sleep(READ_EVERY_SECONDS)
            with suppress(GaveUp):
                await self.catch_up()

    async def catch_up(self) -> None:
        while page := await self._ask(f"ledger/?cursor={self._cursor}" if self._cursor else "ledger/"):
            self.history.note(*(Read(each["id"]) for each in page["results"]))
            self._cursor = page["cursor"]
            if not page["next"]:
                return
