"""What a rehearsal is asked to do, and the scratch site set up for it."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ticketing.environment import usable_cores
from ticketing.rehearsal import database_faults, faults, machines, pacemaker
from ticketing.rehearsal.checker import shoppers
from ticketing.rehearsal.history import History, Priced
from ticketing.rehearsal.mail_server import MailServer
from ticketing.rehearsal.scratch import ScratchSite
from ticketing.rehearsal.season import programme
from ticketing.rehearsal.season.bill import Bill
from venues.models.programme import MAX_TICKETS_PER_BOOKING

# Simulated buyers take seconds where people take minutes, and the hold is short to match.
HOLD_SECONDS, BASKET_HOLD_SECONDS = 10, 20
SHOPPERS_PER_CORE = 30
# A small crowd gets a small shop, so that it has to queue too.
BUYERS_PER_SLOT, SMALLEST_SHOP = 3, 3
HOLDS_PER_ADDRESS = 100
DEFAULT_ROWS, SEASON_ROWS, SEATS_PER_ROW = 25, 15, 40
PRICE = 25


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
    season: bool = False

    @property
    def shoppers(self) -> int:
        return min(
            SHOPPERS_PER_CORE * len(usable_cores()), max(SMALLEST_SHOP, self.buyers // BUYERS_PER_SLOT)
        )

    @property
    def share(self) -> int:
        """The slots that one address may have."""
        return min(math.ceil(self.shoppers / 2), HOLDS_PER_ADDRESS)


@dataclass(frozen=True)
class Setting:
    site: ScratchSite
    history: History
    # Of the show that has the queue.
    path: str
    places: int
    bill: Bill | None
    mail: MailServer | None


def write_hall(path: Path, rows: int) -> Path:
    seats = (f"Stalls,{row + 1},{seat + 1}" for row in range(rows) for seat in range(SEATS_PER_ROW))
    path.write_text("\n".join(["section,row,seat", *seats]))
    return path


def set_up(site: ScratchSite, script: Script) -> Setting:
    """The site is serving afterwards, and its queue is paused."""
    history, bill = History(site.folder / "history.jsonl"), None
    if script.with_faults:
        site.sql(database_faults.OWN_CLOCK)
    plan = script.plan or write_hall(site.folder / "hall.csv", SEASON_ROWS if script.season else DEFAULT_ROWS)
    site.run("import_plan", str(plan), f"--venue={programme.VENUE}")
    if script.season:
        bill = Bill(*site.call(programme.print_bill, str(history.path), script.buyers, BASKET_HOLD_SECONDS))
        path, places = f"/shows/{bill.slugs[0]}/", bill.places
    else:
        path, places = _add_show(site, history)
    site.sql(
        "UPDATE venues_show SET max_tickets = %s, max_holds_per_address = %s",
        MAX_TICKETS_PER_BOOKING,
        HOLDS_PER_ADDRESS,
    )
    queue = "UPDATE venues_show SET queue_paused = true, queue_capacity = %s WHERE slug = %s"
    site.sql(queue, script.shoppers, path.split("/")[2])
    site.sql(shoppers.TURNSTILE)
    mail = MailServer(history) if script.with_faults else None
    if mail:
        site.sql(database_faults.TRIGGERS)
        site.environment |= faults.ENVIRONMENT | {"EMAIL_URL": mail.url}
    _serve(site, script)
    return Setting(site, history, path, places, bill, mail)


def _add_show(site: ScratchSite, history: History) -> tuple[str, int]:
    history.note(Priced("ticket", PRICE * 100))
    show = site.run(
        "add_show",
        *(f"--venue={programme.VENUE}", "--title=Rehearsal", f"--price={PRICE}"),
        f"--starts={datetime.now(UTC) + timedelta(days=30):%Y-%m-%d %H:%M}",
        f"--hold-seconds={HOLD_SECONDS}",
    )
    return show["url"], show["places"]


def _serve(site: ScratchSite, script: Script) -> None:
    site.environment["TRUSTED_PROXIES"] = "127.0.0.1"
    if script.quick:
        site.environment["LEASE_SECONDS"] = str(faults.LEASE_SECONDS)
    site.start_redis()
    if script.two_nodes:
        machines.serve_on_two_nodes(site)
    else:
        site.serve()
    if script.quick:
        site.start(pacemaker.run)
