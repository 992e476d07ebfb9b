"""Sends deliveries under leases. Each receiver is called in its own thread, so none waits for another."""

import logging
import secrets
import threading
from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from datetime import timedelta
from time import monotonic

from django.conf import settings
from django.db.models import Exists, F, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Now

from bookings import events
from bookings.db import leases
from bookings.db.leases import Lease
from bookings.errors import Refused
from bookings.models import Delivery, Receiver
from bookings.sweeps import nudge, nudge_in
from bookings.webhooks import calls

logger = logging.getLogger(__name__)

Status = Delivery.Status

# After each failure. They add up to more than three days, which outlasts a long weekend.
RETRIES = [
    timedelta(seconds=5),
    *(timedelta(minutes=each) for each in (1, 5, 30)),
    *(timedelta(hours=each) for each in (2, 5, 10, 14, 20, 24)),
]
# So many failures of one delivery take more than half an hour.
MANY_FAILURES = 5
# With the calls that are under way then, a sweep ends well inside the task timeout.
SWEEP_SECONDS = 30
LOOK_AGAIN_SECONDS = 0.2


@dataclass
class _Call:
    lease: Lease[Delivery]
    started_at: float
    problem: Future[str] = field(default_factory=Future)

    def run(self) -> None:
        try:
            self.problem.set_result(calls.post(self.lease.subject))
        except Exception:
            logger.exception("Delivery %s could not be made", self.lease.subject)
            self.problem.set_result("The call could not be made. The site's log says why.")

    def outcome(self) -> str | None:
        """None while it is under way. One that trickles its answer is left to end by itself."""
        if self.problem.done():
            return self.problem.result()
        is_overdue = monotonic() > self.started_at + settings.WEBHOOK_SECONDS
        return calls.no_answer() if is_overdue else None


def send_webhooks() -> int:
    under_way: dict[int, _Call] = {}
    failing: set[int] = set()
    stop_at, sent, has_tried = monotonic() + SWEEP_SECONDS, 0, False
    while True:
        is_ending = monotonic() > stop_at
        # While the last slow call is waited for, the receivers that work are still served.
        if not is_ending or any(each.started_at <= stop_at for each in under_way.values()):
            for delivery in _next_of_each(but={*under_way, *(failing if is_ending else ())}):
                if lease := leases.take(delivery):
                    under_way[delivery.receiver_id] = call = _Call(lease, monotonic())
                    threading.Thread(target=call.run, daemon=True).start()
        if not under_way:
            break
        wait([each.problem for each in under_way.values()], LOOK_AGAIN_SECONDS, FIRST_COMPLETED)
        for receiver_id, call in list(under_way.items()):
            if (problem := call.outcome()) is not None:
                _record(under_way.pop(receiver_id).lease, problem)
                failing |= {receiver_id} if problem else set()
                sent, has_tried = sent + (not problem), True
    if has_tried:
        _come_back_when_due()
    return sent


def _next_of_each(*, but: Collection[int]) -> list[Delivery]:
    own = Delivery.objects.filter(leases.is_due(), receiver=OuterRef("id")).order_by("due_at")
    idle = Receiver.objects.filter(is_active=True).exclude(id__in=but)
    ids = [each for each in idle.values_list(Subquery(own.values("id")[:1]), flat=True) if each]
    return list(Delivery.objects.filter(id__in=ids).select_related("receiver")) if ids else []


def _record(lease: Lease[Delivery], problem: str) -> None:
    delivery = lease.subject
    tried = {"leased_until": None, "tried_at": Now(), "last_error": problem}
    if not problem:
        lease.row.update(status=Status.SENT, due_at=None, **tried)
    elif delivery.topic != Delivery.TEST and delivery.failures < len(RETRIES):
        lease.row.update(due_at=Now() + RETRIES[delivery.failures], failures=F("failures") + 1, **tried)
    elif lease.row.update(status=Status.FAILED, due_at=None, failures=F("failures") + 1, **tried):
        message = f"Webhook {delivery} to receiver {delivery.receiver_id} has failed. {problem}"
        events.log("webhook_failed", message, level=logging.WARNING, receiver_id=delivery.receiver_id)


def _come_back_when_due() -> None:
    """The schedule would be up to a minute late."""
    waiting = Delivery.objects.filter(due_at__isnull=False, receiver__is_active=True, leased_until=None)
    soonest = waiting.aggregate(wait=Min("due_at") - Now())["wait"]
    if soonest is not None and soonest <= RETRIES[0]:
        nudge_in(soonest, "send_webhooks")


def send_test(*, receiver: Receiver) -> Delivery:
    """It is tried once."""
    _require_active(receiver)
    event = f"evt_{secrets.token_hex(16)}"
    test = Delivery.objects.create(receiver=receiver, event=event, topic=Delivery.TEST, data={}, due_at=Now())
    nudge("send_webhooks")
    return test


def all_undelivered() -> QuerySet[Delivery]:
    unsent = Q(status=Status.FAILED) | Q(due_at__isnull=False, failures__gt=0)
    return Delivery.objects.filter(unsent).exclude(topic=Delivery.TEST)


def undelivered(receiver: Receiver) -> QuerySet[Delivery]:
    return all_undelivered().filter(receiver=receiver)


def send_again(*, receiver: Receiver, deliveries: QuerySet[Delivery]) -> int:
    """With the same id, and all its tries anew. The new token keeps a call under way from undoing this."""
    _require_active(receiver)
    fresh = {"failures": 0, "last_error": "", "leased_until": None, "lease_token": F("lease_token") + 1}
    if not (
        count := deliveries.filter(receiver=receiver).update(status=Status.WAITING, due_at=Now(), **fresh)
    ):
        raise Refused("There is nothing left to send again.")
    nudge("send_webhooks")
    return count


def give_up(*, receiver: Receiver) -> int:
    dropped = {"status": Status.DROPPED, "due_at": None, "lease_token": F("lease_token") + 1}
    if not (count := undelivered(receiver).update(**dropped)):
        raise Refused("There is nothing left to give up.")
    return count


def _require_active(receiver: Receiver) -> None:
    if not receiver.is_active:
        raise Refused(f"“{receiver}” is not active, so nothing is sent to it.")


def troubled_receivers() -> QuerySet[Receiver]:
    own = Delivery.objects.filter(receiver=OuterRef("id")).exclude(topic=Delivery.TEST)
    failed, retried = (
        own.filter(status=Status.FAILED),
        own.filter(due_at__isnull=False, failures__gte=MANY_FAILURES),
    )
    return Receiver.objects.filter(Exists(failed) | Exists(retried), is_active=True)
