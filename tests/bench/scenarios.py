"""What the benchmark's buyers do. Each has its own cookies, connection and loopback source address."""

import asyncio
import itertools
import json
import re
import time
from dataclasses import dataclass
from html import unescape
from urllib.parse import urljoin

from ticketing.rehearsal.browser import Browser, loopback_address
from ticketing.rehearsal.measures import percentile

BUYERS = 32
_numbers = itertools.count()


@dataclass
class Result:
    per_second: float
    p50_ms: float
    p99_ms: float


def new_browser(port):
    return Browser(port, source=loopback_address(next(_numbers)))


async def run(action, items, *, seconds=None, lanes=BUYERS):
    """Do `action` for each item, so many at a time, until the items or the time run out."""
    items, times, began = iter(items), [], time.perf_counter()

    async def lane():
        for item in items:
            started = time.perf_counter()
            await action(item)
            times.append(time.perf_counter() - started)
            if seconds and time.perf_counter() - began > seconds:
                return

    await asyncio.gather(*(lane() for _ in range(lanes)))
    took = time.perf_counter() - began
    return Result(len(times) / took, percentile(times, 0.5) * 1000, percentile(times, 0.99) * 1000)


async def at_the_form(port, path, form_id, count):
    """Not timed: buyers who have loaded the show page, each with its form."""
    ready = []

    async def load(_):
        browser = new_browser(port)
        ready.append((browser, (await browser.request(path)).form(form_id)))

    await run(load, range(count))
    return ready


async def post(buyer, expected, **fields):
    browser, form = buyer
    answer = await browser.request(form.action, form.fields | fields)
    assert answer.status in expected, (answer.status, answer.find(r'role="alert">\s*<p>([^<]*)'))
    return answer


def close(ready):
    for browser, _form in ready:
        browser.close()


async def fetch(port, path, seconds, *, must_have=b""):
    """GETs by visitors who have not been here before, over kept connections."""
    idle = [new_browser(port) for _ in range(BUYERS)]

    async def get(_):
        browser = idle.pop()
        browser.cookies.clear()
        page = await browser.request(path)
        assert page.status == 200
        assert must_have in page.body
        idle.append(browser)

    result = await run(get, itertools.count(), seconds=seconds)
    close((browser, None) for browser in idle)
    return result


async def hold_quantity(port, path, count, quantity=1, lanes=BUYERS):
    ready = await at_the_form(port, path, "quantity", count)

    async def hold(buyer):
        address = (await post(buyer, [303], quantity=quantity)).headers["location"]
        # Under ordered allocation the hold is made once the request's page leads on to a booking.
        while "/requests/" in address:
            page = await buyer[0].request(address)
            assert page.status in (200, 303)
            address = page.headers.get("location") or await asyncio.sleep(1, address)

    result = await run(hold, ready, lanes=lanes)
    close(ready)
    return result


async def hold_seats(port, path, place_ids, lanes=BUYERS):
    ready = await at_the_form(port, path, "quantity", len(place_ids))
    for _browser, form in ready:
        form.action = f"{path}seats/"
    result = await run(
        lambda pair: post(pair[0], [303], seat=pair[1]), zip(ready, place_ids, strict=True), lanes=lanes
    )
    close(ready)
    return result


async def sold_out(port, path, count):
    ready = await at_the_form(port, path, "quantity", count)
    result = await run(lambda buyer: post(buyer, [409], quantity=1), ready * 4)
    close(ready)
    return result


async def one_seat(port, path, place_id, count=200):
    """The waits of the losers."""
    ready, waits, winners = await at_the_form(port, path, "seats", count), [], []

    async def grab(buyer):
        started = time.perf_counter()
        answer = await post(buyer, [303, 409], seat=place_id)
        (winners if answer.status == 303 else waits).append(time.perf_counter() - started)

    result = await run(grab, ready, lanes=count)
    close(ready)
    assert len(winners) == 1
    return Result(result.per_second, percentile(waits, 0.5) * 1000, percentile(waits, 0.99) * 1000)


async def purchase(port, path, seconds, lanes=BUYERS):
    async def buy(number):
        browser = new_browser(port)
        page = await browser.open(path)
        person = {"name": "Pat", "email": f"buyer{number}@example.invalid"}
        for form_id, fields in (
            ("quantity", {"quantity": 1}),
            ("pay", person),
            ("sandbox", {"outcome": "paid"}),
        ):
            form = page.form(form_id)
            page = await browser.open(form.action, form.fields | fields)
        assert page.state == "confirmed"
        browser.close()

    return await run(buy, itertools.count(), seconds=seconds, lanes=lanes)


async def join_queue(port, path, count):
    """Not timed: the show page, which sends each visitor on to the queue."""
    arrived = [new_browser(port) for _ in range(count)]

    async def load(browser):
        assert (await browser.request(path)).headers["location"] == f"{path}queue/"

    async def join(browser):
        assert b"data-position" in (await browser.request(f"{path}queue/")).body

    await run(load, arrived)
    result = await run(join, arrived)
    close((browser, None) for browser in arrived)
    return result


async def enter_shop(port, path, count, open_the_door):
    """Not timed: all join while the queue is paused. Then each reloads its page, and is let in."""
    waiting = [new_browser(port) for _ in range(count)]

    async def load(browser):
        assert b"data-position" in (await browser.open(path)).body

    async def enter(browser):
        page = await browser.request(f"{path}queue/")
        assert page.headers.get("location") == path, page.find("<main([^>]*)")

    await run(load, waiting)
    open_the_door()
    # Until every worker has heard.
    for browser in waiting[:BUYERS]:
        while json.loads((await browser.request(f"{path}queue/status/")).body)["called"] < count:
            await asyncio.sleep(0.1)
    result = await run(enter, waiting)
    close((browser, None) for browser in waiting)
    return result


async def page_weight(port, path):
    """Bytes on the wire for a page and all that it loads."""
    browser, seen, queue, total = new_browser(port), {path}, [path], 0
    while queue:
        page = await browser.request(address := queue.pop())
        assert page.status == 200, address
        total += len(page.body)
        if not page.headers["content-type"].startswith(("text/", "application/javascript")):
            continue
        links = re.findall(
            r'(?:<link rel="(?!canonical)[^>]* href|src|data-panzoom|data-availability)="([^"]+)"'
            r'|url\("([^"]+woff2)"\)',
            page.html,
        )
        for link in {urljoin(address, unescape(one or other)) for one, other in links} - seen:
            seen.add(link)
            queue.append(link)
    browser.close()
    return total
