"""The door of a sold-out stadium: its list, a phone that is offline, and 20 gates that scan flat out."""

import asyncio
import json
import os
import random
import secrets
import shutil
import subprocess
import time
from statistics import median

from faker import Faker
from playwright.sync_api import expect, sync_playwright

from tests.bench import scenarios
from tests.bench.halls import write_stadium
from ticketing.rehearsal.browser import HOST
from ticketing.rehearsal.measures import percentile
from ticketing.rehearsal.scratch import TICKETING

GATES, SECONDS, OFFLINE_SCANS, CPU_SLOWED, CALL_EVERY_SECONDS = 20, 20, 200, 4, 5
LINES_PER_FILE = 30_000
_USHER = """
from django.contrib.auth.models import Group, User
from django.test import Client
user = User.objects.create_user("usher", is_staff=True)
user.groups.add(Group.objects.get(name="Door"))
client = Client()
client.force_login(user)
print(client.cookies["sessionid"].value)
"""
_COUNT_OFFLINE = "SELECT count(*) FROM bookings_scan WHERE offline = 'in' AND outcome = 'admitted'"
# From pressing Enter until the frame that shows the answer has been drawn.
_TIMED_SCAN = """(code) => new Promise((resolve) => {
  const panel = document.querySelector("#answer");
  document.querySelector("#typed input").value = code;
  const began = performance.now();
  new MutationObserver((_changes, observer) => {
    if (panel.dataset.tone === "busy") return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve([performance.now() - began, panel.innerText])));
  }).observe(panel, { attributeFilter: ["data-tone"] });
  document.querySelector("#typed").requestSubmit();
})"""


def measure_door(bench):
    site = bench.site
    show_id, login = sell_out(bench)
    queues = waiting_at_each_gate(site, show_id)
    asyncio.run(fetch_the_list(site.port, show_id, login))
    asyncio.run(scan_flat_out(site.port, show_id, login, queues))
    scan_offline(site, show_id, login, queues["Gate 1"])
    assert not site.run("audit")["breaches"]


def say(name, figures):
    print(f"{name:<44}{figures}", flush=True)


def sell_out(bench):
    """By an import, which makes the largest list: each ticket has an old barcode as well as its code."""
    site, plan = bench.site, write_stadium(bench.site.folder)
    site.run("import_plan", str(plan), "--venue=Ground")
    path, show_id = bench.show("Ground")
    Faker.seed(1)
    people, seats, lines = Faker(["en_GB", "de_DE", "fr_FR", "es_ES"]), plan.read_text().splitlines()[1:], []
    for number, seat in enumerate(seats):
        if number % 2 == 0:
            buyer = f"{people.first_name()} {people.last_name()},b{number}@example.invalid,O{number}"
        lines.append(",".join([path.split("/")[-2], *seat.split(",")[:3], buyer, "25", f"{number:012}"]))
    for start in range(0, len(lines), LINES_PER_FILE):
        header, file = "show,section,row,seat,name,email,order,price,barcode", site.folder / "sold.csv"
        file.write_text("\n".join([header, *lines[start : start + LINES_PER_FILE]]))
        assert site.run("import_sales", str(file))["tickets"] == LINES_PER_FILE
    site.sql(
        """INSERT INTO venues_gate (venue_id, name)
           SELECT venue_id, 'Gate ' || n FROM venues_show, generate_series(1, %s::int) n WHERE id = %s""",
        *(GATES, show_id),
    )
    site.sql(
        """INSERT INTO venues_gate_sections (gate_id, section_id) SELECT g.id, s.id
           FROM venues_gate g JOIN venues_section s USING (venue_id)
           WHERE g.name = 'Gate ' || 1 + s.id %% %s""",
        GATES,
    )
    site.sql("ANALYZE")
    command = [*TICKETING, "shell", "--verbosity=0", "--command", _USHER]
    made = subprocess.run(command, env=site.environment, capture_output=True, text=True, check=True)
    return show_id, made.stdout.split()[-1]


def waiting_at_each_gate(site, show_id):
    found = site.sql(
        """SELECT g.name, array_agg(t.code) FROM bookings_ticket t
           JOIN bookings_place p ON p.id = t.place_id JOIN venues_seat s ON s.id = p.seat_id
           JOIN venues_gate_sections USING (section_id) JOIN venues_gate g ON g.id = gate_id
           WHERE p.show_id = %s AND t.admitted_at IS NULL GROUP BY g.name""",
        show_id,
    )
    return {gate: random.sample(codes, len(codes)) for gate, codes in found}


class Phone:
    """Asks what the door's page asks."""

    def __init__(self, port, show_id, login, door):
        self.browser, self.base, self.door = scenarios.new_browser(port), f"/admin/door/{show_id}/", door
        self.key, self.cursor = secrets.token_hex(16), ""
        self.browser.cookies |= {"sessionid": login, "csrftoken": self.key}
        self.browser.headers["X-CSRFToken"] = self.key

    async def ask(self, route, fields=None):
        page = await self.browser.request(f"{self.base}{route}/", fields)
        assert page.status == 200, (route, page.status)
        return page

    async def refresh(self):
        """Returns the bytes on the wire, and the tickets in them."""
        size = tickets = 0
        while True:
            page = await self.ask("guests", {"door": self.door, "salt": self.key, "cursor": self.cursor})
            said = json.loads(page.html)
            size, self.cursor = size + len(page.body), said["cursor"]
            tickets += sum(len(booking[-1]) for booking in said["bookings"])
            if said["isLast"]:
                return size, tickets

    async def call(self):
        state = {"phone": self.key, "door": self.door, "scans": [], "unsent": 0, "rejected": 0}
        await self.ask("sync", {"state": json.dumps(state | {"now": 0, "listAt": 0})})
        await self.refresh()


async def fetch_the_list(port, show_id, login):
    phone, began = Phone(port, show_id, login, "Gate 1"), time.perf_counter()
    size, tickets = await phone.refresh()
    took = time.perf_counter() - began
    say(f"The door's list of {tickets:,} tickets", f"{size / 1e6:>8.2f} MB compressed, in {took:.1f} s")
    quiet = await scenarios.run(lambda _: phone.call(), range(100), lanes=1)
    assert (await phone.refresh())[1] == 0
    say("A phone's call, with nothing new", f"{quiet.p50_ms:>8.0f} ms  p99 {quiet.p99_ms:.0f} ms")
    phone.browser.close()


async def scan_flat_out(port, show_id, login, queues):
    """Each gate scans again as soon as it is answered. Its phone also calls every five seconds."""
    first = Phone(port, show_id, login, "Gate 1")
    await first.refresh()
    first.browser.close()
    times, until = [], time.perf_counter() + SECONDS

    async def scan(gate):
        phone = Phone(port, show_id, login, gate)
        while time.perf_counter() < until and len(queues[gate]) > OFFLINE_SCANS:
            fields = {"door": gate, "code": queues[gate].pop(), "key": secrets.token_hex(16)}
            began = time.perf_counter()
            page = await phone.ask("scan", fields)
            times.append(time.perf_counter() - began)
            assert json.loads(page.html)["outcome"] == "admitted"
        phone.browser.close()

    async def keep_fresh(number, gate):
        phone = Phone(port, show_id, login, gate)
        phone.cursor = first.cursor
        await asyncio.sleep(CALL_EVERY_SECONDS * number / GATES)
        while time.perf_counter() < until:
            await asyncio.gather(phone.call(), asyncio.sleep(CALL_EVERY_SECONDS))
        phone.browser.close()

    await asyncio.gather(*map(scan, queues), *map(keep_fresh, range(GATES), queues))
    p50, p99 = (percentile(times, share) * 1000 for share in (0.5, 0.99))
    figures = (
        f"{len(times) / SECONDS:>8,.0f} /s  p50 {p50:.0f} ms  p99 {p99:.0f} ms  load {os.getloadavg()[0]:.1f}"
    )
    say(f"{len(queues)} gates scanning flat out", figures)


def scan_offline(site, show_id, login, codes):
    url = f"http://{HOST}:{site.port}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium")
        )
        page = browser.new_page(viewport={"width": 375, "height": 740})
        page.context.add_cookies([{"name": "sessionid", "value": login, "url": url}])
        page.goto(f"{url}/admin/door/{show_id}/?door=Gate 1")
        expect(page.locator("#readiness")).to_have_text("Ready to work offline.", timeout=300_000)
        site.nodes.pop().kill()
        page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": CPU_SLOWED})

        began = time.perf_counter()
        page.reload()
        expect(page.locator("#connection")).to_contain_text("decides by itself", timeout=300_000)
        say(f"Opening the door offline, CPU slowed {CPU_SLOWED}×", f"{time.perf_counter() - began:>8.1f} s")
        answers = [page.evaluate(_TIMED_SCAN, code) for code in codes[:OFFLINE_SCANS]]
        assert all("Come in" in words and "offline" in words for _ms, words in answers)
        times = [ms for ms, _words in answers]
        figures = (
            f"{median(times):>8.0f} ms  p99 {percentile(times, 0.99):.0f} ms  slowest {max(times):.0f} ms"
        )
        say(f"An offline scan, CPU slowed {CPU_SLOWED}×", figures)

        ((before,),) = site.sql(_COUNT_OFFLINE)
        site.serve()
        expect(page.locator("#connection")).to_be_hidden(timeout=300_000)
        assert site.sql(_COUNT_OFFLINE) == [(before + OFFLINE_SCANS,)]
