"""What a manager sees of a show's doors: entries by gate and minute, the phones, and the conflicts."""

from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

from django.db.models import Count, QuerySet
from django.db.models.functions import Now, TruncMinute
from django.utils import timezone

from bookings.door.scans import MAX_KEY, admissions, door_name
from bookings.errors import Invalid
from bookings.models import DoorPhone, Scan
from venues.gates import gates_of
from venues.models import Show

# On one page, and so marked as seen by one click.
CONFLICTS_SHOWN = 200
# The width of their columns.
_MAX_COUNT = 2**31 - 1


class GateEntries(NamedTuple):
    name: str
    by_minute: Counter[datetime]


def entries(show: Show) -> list[GateEntries]:
    """The venue's gates, and then any other door that let someone in. A return is an entry too."""
    gates = {
        each.name.casefold(): GateEntries(each.name, Counter()) for each in gates_of(show.venue_id).entrances
    }
    minutes = admissions().filter(show=show).values_list("door", TruncMinute("at", tzinfo=UTC))
    for door, minute, count in minutes.annotate(Count("id")).order_by("door"):
        gates.setdefault(door.casefold(), GateEntries(door, Counter())).by_minute[minute] += count
    return list(gates.values())


def note_contact(
    *, show_id: int, key: str, door: str, staff_id: int, list_ms: int, unsent: int, rejected: int
) -> None:
    if not (0 < len(key) <= MAX_KEY and key.isalnum()):
        raise Invalid("The phone did not say which it is. Reload the page.")
    now = timezone.now()
    said = {
        "door": door_name(door),
        "staff_id": staff_id,
        "heard_at": now,
        "list_at": datetime.fromtimestamp(min(list_ms / 1000, now.timestamp()), UTC) if list_ms else None,
        "unsent": min(unsent, _MAX_COUNT),
        "rejected": min(rejected, _MAX_COUNT),
    }
    DoorPhone.objects.bulk_create(
        [DoorPhone(show_id=show_id, key=key, **said)],
        update_conflicts=True,
        unique_fields=["show", "key"],
        update_fields=list(said),
    )


def phones(show_id: int) -> QuerySet[DoorPhone]:
    return DoorPhone.objects.filter(show_id=show_id).select_related("staff").order_by("door", "id")


def conflicts() -> QuerySet[Scan]:
    """The scans that let someone in on a used or void ticket."""
    return Scan.objects.filter(is_conflict=True, undone_at=None)


def shows_with_unseen_conflicts() -> QuerySet[Show]:
    return Show.objects.filter(id__in=conflicts().filter(seen_at=None).values("show"))


def mark_seen(*, show_id: int, scan_ids: Collection[int]) -> int:
    """Only those that the page showed: more may have come in since. Returns how many were new."""
    # One at a time, or this could deadlock with a sync that rearranges two of them.
    unseen = conflicts().filter(show_id=show_id, seen_at=None)
    return sum(unseen.filter(id=scan_id).update(seen_at=Now()) for scan_id in scan_ids)
