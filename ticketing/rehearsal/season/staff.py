"""Staff at work during a rehearsed season. They call the rules that the admin's pages call."""

import random
import secrets
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Count, Q

from bookings.db import outages
from bookings.door import scans
from bookings.errors import Refused
from bookings.inventory import price_lists
from bookings.inventory.catalog import catalog_by_id
from bookings.inventory.edits import Charge, charges_of, replace_plan
from bookings.models import ExtraLine, Place, Ticket
from bookings.orders import choices, refunds
from bookings.orders.cancellations import cancel_show
from bookings.orders.exchanges import Difference, Exchange, exchange
from ticketing.rehearsal.history import Cancelling, Did, Ended, Failed, History, MayEnd, Scanned
from ticketing.rehearsal.season import programme
from ticketing.rehearsal.season.bill import TITLES
from venues.models import PriceList, Show, Venue
from venues.plans.plan import PlanError
from venues.plans.store import load_plan

PAUSE_SECONDS = 0.25
# To cancel the last night, if the sale is over before that was due.
LAST_TRIES = 5
# Staff take up the newest sales, which buyers, doors and payments may still be at.
NEWEST_TICKETS = 60
# They leave most tickets alone, however few there are.
MOST_ENDED = 0.2
PRICES_MINOR = range(20_00, 31_00, 1_00)
ADDED_SECTION, MOST_ADDED = "Added seats", 8


def work_until_stopped(history: str, seed: int, cancel_at: int, with_faults: bool) -> None:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_signal: stop.set())
    staff = Staff(History(Path(history)), f"staff:{seed}", cancel_at=cancel_at, expects_outages=with_faults)
    staff.work(stop.wait)


def staff_account() -> int:
    return User.objects.get_or_create(username="rehearsal")[0].id


@contextmanager
def noting_failures(history: History, who: str, *, expects_outages: bool = False) -> Iterator[None]:
    """A refusal is part of the day, and so is an outage that was planned. Any other error is a breach."""
    try:
        yield
    except (Refused, PlanError):
        pass
    except Exception as error:
        connection.close()
        if not (expects_outages and outages.is_outage(error)):
            history.note(Failed(f"{who} met an error: {error!r:.300}"))


class Staff:
    def __init__(self, history: History, seed: str, *, cancel_at: int, expects_outages: bool = False) -> None:
        """The last night is cancelled once it has `cancel_at` tickets, or else at the end."""
        self.history, self.random, self.cancel_at = history, random.Random(seed), cancel_at
        self.staff_id, self.expects_outages = staff_account(), expects_outages
        self.jobs: dict[str, Callable[[], bool]] = {
            "refunds of tickets": self._refund,
            "exchanges": self._exchange,
            "refunds of extras": self._refund_extras,
            "changes of price": self._reprice,
            "plans saved": self._save_plan,
            "shows cancelled": self._cancel,
        }

    def work(self, is_over: Callable[[float], bool]) -> None:
        """`is_over` waits for at most so many seconds."""
        names = list(self.jobs)
        for name in cycle([*names[:2] * 3, *names]):
            if is_over(PAUSE_SECONDS):
                break
            self._do(name)
        self.cancel_at = 0
        for _try in range(LAST_TRIES):
            self._do("shows cancelled")

    def _do(self, name: str) -> None:
        with noting_failures(self.history, f"Staff's work on {name}", expects_outages=self.expects_outages):
            if self.jobs[name]():
                self.history.note(Did(name))

    def _some_tickets(self) -> list[Ticket]:
        """Of one booking."""
        sold = Ticket.objects.exclude(booking__show__status=Show.Status.CANCELLED)
        valid = sold.filter(status=Ticket.Status.VALID)
        newest = list(valid.order_by("-id").values_list("booking", flat=True)[:NEWEST_TICKETS])
        counts = sold.aggregate(sold=Count("id"), valid=Count("id", filter=Q(status=Ticket.Status.VALID)))
        if not newest or counts["valid"] < counts["sold"] * (1 - MOST_ENDED):
            return []
        tickets = list(valid.filter(booking=self.random.choice(newest)).select_related("booking"))
        return self.random.sample(tickets, self.random.randint(1, len(tickets))) if tickets else []

    @contextmanager
    def _ending(self, tickets: list[Ticket], by: str) -> Iterator[list[int]]:
        self.history.note(*(MayEnd(each.id, by) for each in tickets))
        yield [each.id for each in tickets]
        self.history.note(*(Ended(each.id) for each in tickets))
        self._try_at_the_door(tickets[0])

    def _try_at_the_door(self, void: Ticket) -> None:
        show, key = void.booking.show, secrets.token_hex(8)
        ticket_id = scans.ticket_with_code(void.code, show.id)
        scan = scans.check_in(
            show_id=show.id, ticket_id=ticket_id, door="Side", key=key, staff_id=self.staff_id
        )
        self.history.note(
            Scanned(key, show.production.title, void.code, ticket_id, scan.outcome, must_fail=True)
        )

    def _refund(self) -> bool:
        if tickets := self._some_tickets():
            with self._ending(tickets, "refund") as ids:
                refunds.refund_tickets(booking=tickets[0].booking, ticket_ids=ids, staff_id=self.staff_id)
        return bool(tickets)

    def _exchange(self) -> bool:
        """To seats that buyers are after, in any night."""
        tickets, show = self._some_tickets(), self.random.choice(Show.objects.order_by("id"))
        free = (
            show.places.filter(status=Place.Status.FREE)
            .exclude(seat=None)
            .exclude(resale__ticket__in=tickets)
        )
        place_ids = list(free.order_by("id").values_list("id", flat=True)[: len(tickets)])
        if not tickets or len(place_ids) < len(tickets):
            return False
        choice = choices.choose_seats(catalog_by_id(show.id, fresh=True).for_staff, place_ids)
        difference = self.random.choice([Difference.CASH, Difference.KEEP_PRICE])
        with self._ending(tickets, "exchange") as ids:
            nonce = secrets.token_hex(16)
            exchange(Exchange(tickets[0].booking, ids, show.id, choice, difference, self.staff_id, nonce))
        return True

    def _refund_extras(self) -> bool:
        if (
            extra := ExtraLine.objects.filter(refunded=False, booking__status="confirmed")
            .order_by("id")
            .last()
        ):
            refunds.refund_extras(booking=extra.booking, extra_ids=[extra.id], staff_id=self.staff_id)
        return bool(extra)

    def _reprice(self) -> bool:
        stored, amount_minor = PriceList.objects.get(), self.random.choice(PRICES_MINOR)
        programme.note_price(self.history, amount_minor)
        charges = dict.fromkeys(charges_of(stored), Charge(amount_minor, 0))
        programme.store_list(
            stored.venue, price_lists.Wanted(stored.id, stored.name, stored.currency, charges)
        )
        return True

    def _save_plan(self) -> bool:
        """Add a seat, or drop the last that was added. That is refused if someone has it."""
        venue = Venue.objects.get()
        plan = load_plan(venue)
        added = [seat for seat in plan.seats if seat.section == ADDED_SECTION]
        if added and (len(added) == MOST_ADDED or self.random.random() < 0.5):
            plan.seats.remove(added[-1])
        else:
            model, back = plan.seats[0], max(seat.y for seat in plan.seats)
            name = {"section": ADDED_SECTION, "row": str(len(added) + 1), "number": "1"}
            plan.seats.append(replace(model, **name, y=back + 50, access="", id=0))  # type: ignore[arg-type]
        replace_plan(venue=venue, plan=plan)
        return True

    def _cancel(self) -> bool:
        show = Show.objects.filter(production__title=TITLES[-1], status=Show.Status.PUBLISHED).first()
        if not show or Ticket.objects.filter(booking__show=show).count() < self.cancel_at:
            return False
        self.history.note(Cancelling(TITLES[-1]))
        cancel_show(show_id=show.id)
        return True
