"""What the API and webhooks cost: the workers' memory, an agent's sales, and a purchase with a receiver."""

import asyncio
import itertools
import json
import secrets
import time
from statistics import median

from tests.bench import scenarios
from tests.webhooks.steps import bare_listener
from ticketing.rehearsal.scratch import memory_mb, wait_until
from ticketing.rehearsal.season.programs import Client

SECONDS = 4
_RECEIVER = """INSERT INTO bookings_receiver (name, url, topics, secret, is_active, version)
               VALUES ('Benchmark', %s, '{order.confirmed,show.sold_out}', %s, true, 1)"""
_WAITING = "SELECT count(*) FROM bookings_delivery WHERE status = 'waiting'"


class Program(Client):
    async def ask(self, path, **fields):
        self.headers["Idempotency-Key"] = secrets.token_hex(8)
        page = await self.request(f"/api/v1/{path}", fields or None)
        assert page.status < 300, page.body
        return json.loads(page.body)


async def _with_a_new_key(bench, act, *, lanes=scenarios.BUYERS):
    key = bench.site.run("add_api_key", "--name=Benchmark", "--per-minute=60000")["key"]
    idle = [Program(bench.port, key) for _ in range(lanes)]

    async def once(number):
        await act(program := idle.pop(), number)
        idle.append(program)

    result = await scenarios.run(once, itertools.count(), seconds=SECONDS, lanes=lanes)
    scenarios.close((program, None) for program in idle)
    return result


def _print_memory(bench, when):
    everything = bench.site.processes()
    workers = [each for each in everything if each.is_running() and "worker-" in " ".join(each.cmdline())]
    said = f"{memory_mb(workers):>8,.0f} MB  (the whole stack {memory_mb(everything):,.0f} MB)"
    print(f"{f'{len(workers)} web workers (PSS), {when}':<44}{said}", flush=True)


def measure_api(bench, runs):
    path, _id = bench.show("Club", "--standing=20000")

    def purchases():
        return asyncio.run(scenarios.purchase(bench.port, path, SECONDS)).per_second

    async def sell(program, number):
        hold = await program.ask("holds/", show=path.split("/")[2], quantity=1)
        sale = {"amount_minor": hold["due_minor"], "email": f"agent{number}@example.invalid"}
        await program.ask(f"holds/{hold['reference']}/confirm/", **sale)

    purchases()
    _print_memory(bench, "API not used")
    bench.measure("An agent's sale: hold and confirm", lambda: _with_a_new_key(bench, sell))
    _print_memory(bench, "API in use")
    bench.measure(
        "A page of 100 orders, one reader",
        lambda: _with_a_new_key(bench, lambda program, _number: program.ask("orders/"), lanes=1),
    )
    alone, told, drained = [], [], []
    with bare_listener() as listener:
        for _run in range(runs):
            alone.append(purchases())
            bench.site.sql(_RECEIVER, listener.url, listener.secret)
            told.append(purchases())
            began = time.monotonic()
            wait_until(lambda: not bench.site.sql(_WAITING)[0][0], "webhooks")
            drained.append(time.monotonic() - began)
            bench.site.sql("DELETE FROM bookings_receiver")
    for name, rates in (("Whole purchase, no receiver", alone), ("Whole purchase, one receiver", told)):
        print(f"{name:<44}{median(rates):>8,.0f} /s  ({', '.join(f'{each:.0f}' for each in rates)})")
    print(f"{'The last webhook comes after':<44}{median(drained):>8.1f} s")
