"""A buyer of a rehearsed season, who may fill a basket, and afterwards resell a ticket or go to the door."""

import asyncio
import re

from ticketing.rehearsal.browser import Browser, Form, Page
from ticketing.rehearsal.buyers import Buyer, Sale
from ticketing.rehearsal.history import MayEnd
from ticketing.rehearsal.season import bill
from ticketing.rehearsal.season.programs import Programs

BASKET = "/basket/"
STAND, COME_ON_THE_WRONG_NIGHT = 0.2, 0.2
# In the queue. So the other nights have their crowd all through the sale.
PATIENCE_SECONDS = (15, 180)


class SeasonBuyer(Buyer):
    """All queue for the first night. Those who do not get in try the others, as many as `room` lets."""

    def __init__(
        self,
        sale: Sale,
        browser: Browser,
        number: int,
        seed: int,
        programs: Programs,
        room: asyncio.Semaphore,
    ) -> None:
        super().__init__(sale, browser, number, seed)
        self.programs, self.bill, self.room = programs, programs.bill, room
        self.last_page: Page | None = None
        self.patience_seconds = self.random.uniform(*PATIENCE_SECONDS)

    def _does(self, share: float) -> bool:
        return self.random.random() < share

    def _note(self, page: Page) -> None:
        super()._note(page)
        self.last_page = page

    async def _shop(self, page: Page | None) -> str:
        if page:
            outcome = await self._run_errand(page)
        else:
            async with self.room:
                outcome = await self._run_errand(None)
        if self.tickets and self.last_page:
            await self._after_the_sale(self.last_page)
            self.tickets = {}
        return outcome

    async def _run_errand(self, first_night: Page | None) -> str:
        (errand,) = self.random.choices(list(bill.ERRANDS), list(bill.ERRANDS.values()))
        held = []
        if errand == "season ticket" and first_night:
            held = await self._hold(await self._open(f"/series/{self.bill.series_slug}/"))
        if not held:
            held = await self._hold(first_night) if first_night else []
            others = self.random.sample(self.bill.slugs[1:], 2)
            for slug in others[: (1 if errand == "one night" else 2) - len(held)]:
                held += await self._hold(await self._open(f"/shows/{slug}/"))
        if not held:
            return "got no tickets"
        page = held[-1]
        if self._does(bill.BUY_A_GIFT_CARD):
            form = (await self._open("/gift-cards/")).form("gift-card")
            page = await self._submit(form, amount=bill.GIFT_CARD_MINOR)
        elif len(held) > 1:
            page = await self._open(BASKET)
        if self._does(bill.USE_A_CODE):
            page = await self._change(page, "code", code=self.bill.code)
        if self._does(bill.USE_A_GIFT_CARD):
            page = await self._change(page, "code", code=self.random.choice(self.bill.gift_cards))
        return await self._decide(page)

    async def _hold(self, show_page: Page) -> list[Page]:
        if not (page := await self._choose(show_page)) or page.state != "held":
            return []
        if page.form("extras") and self._does(bill.ADD_EXTRAS):
            page = await self._change(page, "extras", **{f"extra_{self.bill.extra_id}": "1"})
        return [page]

    async def _fill_in(self, page: Page) -> Form | None:
        form = await super()._fill_in(page)
        if form and "quantity" in form.fields and "zone" not in form.fields:
            form.fields["zone"] = self.bill.standing_zone_id if self._does(STAND) else "any"
        return form

    async def _change(self, page: Page, button: str, **fields: str) -> Page:
        """Each button sends the whole form for paying."""
        if page.state != "held" or not (form := page.form("pay")):
            return page
        own = form.action.removesuffix("pay/")
        action = f"{own}{button}/" if own.startswith("/bookings/") else f"{own}change/"
        return await self._open(action, form.fields | fields)

    async def _release(self, page: Page) -> None:
        if page.form("release"):
            await super()._release(page)
            return
        for entry in re.findall(r'name="remove" value="([bsi]\d+)"', page.html):
            page = await self._change(page, "change", remove=entry)

    async def _after_the_sale(self, page: Page) -> None:
        await self._hesitate()
        bookings = sorted(set(re.findall(r"/bookings/[\w-]+/", page.html)))
        if bookings and self._does(bill.RESELL):
            await self._resell(self.random.choice(bookings))
        if self._does(bill.GO_TO_THE_DOOR):
            await self._hesitate()
            ticket = self.random.choice(list(self.tickets.values()))
            night = ticket.title if ticket.title in bill.TITLES else self.random.choice(bill.TITLES[:-1])
            if night == ticket.title and self._does(COME_ON_THE_WRONG_NIGHT):
                wrong = bill.TITLES[bill.TITLES.index(night) - 1]
                await self.programs.scan(wrong, ticket.code, "North", must_fail=True)
            await asyncio.gather(
                *(self.programs.scan(night, ticket.code, door) for door in ("North", "South"))
            )

    async def _resell(self, booking: str) -> None:
        page = await self._open(f"{booking}resell/")
        if (form := page.form("resell")) and (ids := re.findall(r'name="ticket" value="(\d+)"', page.html)):
            chosen = self.random.sample(ids, self.random.randint(1, len(ids)))
            self.sale.history.note(*(MayEnd(int(each), "resale") for each in chosen))
            await self._submit(form, ticket=chosen, paid_as=self.random.choice(["money", "credit"]))
