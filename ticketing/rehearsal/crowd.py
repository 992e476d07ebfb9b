"""The crowd: sends the buyers in, and at the end tries to buy whatever they left."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from ticketing.rehearsal.browser import Browser, NoAnswer, loopback_address
from ticketing.rehearsal.buyers import Buyer, Sale
from ticketing.rehearsal.measures import Measures
from ticketing.rehearsal.scratch import ScratchSite
from venues.models.programme import MAX_TICKETS_PER_BOOKING

CONNECTIONS = 32
# More than this many beyond the number of places cannot hope for a ticket. They join, and are not followed.
SPARE_BUYERS = 2000
POLL_SECONDS = 5

# Staff keep a place off sale if its refunded guest is inside, or if they drop it from the plan.
_UNSOLD = """
    SELECT s.slug, CASE WHEN p.seat_id IS NULL THEN p.zone_id END, array_agg(p.id)
    FROM bookings_place p JOIN venues_price price USING (show_id, zone_id)
    JOIN venues_show s ON s.id = p.show_id AND s.status = 'published'
    LEFT JOIN venues_seat seat ON seat.id = p.seat_id
    WHERE seat.retired IS NOT TRUE AND NOT EXISTS (
        SELECT FROM bookings_ticket t WHERE t.place_id = p.id
        AND (t.status = 'valid' OR t.status = 'refunded' AND t.admitted_at IS NOT NULL))
    GROUP BY 1, 2
"""


@dataclass(frozen=True)
class Joining:
    visitors: int
    seconds: float
    polls_per_second: float


class Crowd:
    def __init__(
        self, site: ScratchSite, sale: Sale, measures: Measures, new_buyer: Callable[[Browser, int], Buyer]
    ) -> None:
        self.site, self.sale, self.measures, self.new_buyer = site, sale, measures, new_buyer
        self.buyers: list[Buyer] = []
        self.joined = 0

    def _address(self, number: int) -> str:
        return loopback_address(self.sale.hoarders[0] if number in self.sale.hoarders else number)

    def _browser(self, number: int) -> Browser:
        browser = Browser(self.site.port, forwarded_for=self._address(number))
        browser.on_answer = self.measures.note_answer
        return browser

    async def join(self, visitors: int, places: int) -> Joining:
        """Everyone takes a number while the queue is paused."""
        numbers, began = iter(range(visitors)), time.monotonic()
        await asyncio.gather(
            *(self._join_each(numbers, places + SPARE_BUYERS) for _each in range(CONNECTIONS))
        )
        seconds = time.monotonic() - began
        return Joining(self.joined, seconds, await self._poll() if visitors > len(self.buyers) else 0)

    async def _join_each(self, numbers: Iterator[int], followed: int) -> None:
        shared = self._browser(0)
        for number in numbers:
            shared.cookies, shared.forwarded_for = {}, self._address(number)
            while not await self._joins(shared):
                await asyncio.sleep(0.5)
            self.joined += 1
            if number < followed:
                own = self._browser(number)
                own.cookies = shared.cookies
                self.buyers.append(self.new_buyer(own, number))
        shared.close()

    async def _joins(self, browser: Browser) -> bool:
        with suppress(NoAnswer):
            return b"data-position" in (await browser.request(f"{self.sale.path}queue/")).body
        return False

    async def _poll(self) -> float:
        async def keep_polling(until: float) -> int:
            browser, answered = Browser(self.site.port), 0
            while time.monotonic() < until:
                answered += (await browser.request(f"{self.sale.path}queue/status/")).status == 200
            browser.close()
            return answered

        until = time.monotonic() + POLL_SECONDS
        return (
            sum(await asyncio.gather(*(keep_polling(until) for _each in range(CONNECTIONS)))) / POLL_SECONDS
        )

    async def shop(self, spread: Callable[[int], float]) -> None:
        async def after(seconds: float, buyer: Buyer) -> None:
            await asyncio.sleep(seconds)
            await buyer.run()

        await asyncio.gather(*(after(spread(index), buyer) for index, buyer in enumerate(self.buyers)))

    async def phase(self) -> str:
        browser = Browser(self.site.port)
        page = await browser.request(f"{self.sale.path}queue/status/")
        browser.close()
        return json.loads(page.body)["phase"] if page.status == 200 else ""

    async def hold_the_rest(self) -> int:
        """Returns how many unsold places could not be held. No show may have a queue by now."""
        refused = 0
        for slug, standing_zone_id, place_ids in self.site.sql(_UNSOLD):
            for start in range(0, len(place_ids), MAX_TICKETS_PER_BOOKING):
                places, browser = place_ids[start : start + MAX_TICKETS_PER_BOOKING], self._browser(start)
                form = (await browser.open(f"/shows/{slug}/")).form("quantity")
                end, fields = "seats", {"seat": places}
                if standing_zone_id:
                    end, fields = "quantity", {"zone": standing_zone_id, "quantity": len(places)}
                answer = form and await browser.request(f"/shows/{slug}/{end}/", form.fields | fields)
                refused += 0 if answer and answer.status == 303 else len(places)
                browser.close()
        return refused
