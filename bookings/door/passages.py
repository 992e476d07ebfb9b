"""A line's entries and exits, read in the order in which they happened.

Phones send their scans late and in any order. So what a scan was (the admission, a return or a double entry)
is worked out again from all of them whenever one is added or undone, and the order of arrival cannot matter.
"""

import math
from collections.abc import Iterable
from datetime import datetime

from django.db.models import Q

from bookings.db import rows
from bookings.models import Scan

Outcome = Scan.Outcome

ENTRY = Q(outcome__in=[Outcome.ADMITTED, Outcome.RETURNED]) | Q(is_conflict=True)
PASSAGE = ENTRY | Q(outcome__in=[Outcome.OUT, Outcome.NOT_IN])

# An entry with any other outcome was on a void ticket, whatever else happened.
_ON_A_GOOD_TICKET = (Outcome.ADMITTED, Outcome.RETURNED, Outcome.USED)
_WORKED_OUT = ["outcome", "is_conflict", "earlier", "left_at"]


def of_line(line_id: int) -> list[Scan]:
    """Those that stand, oldest first."""
    (standing,) = rows.select_each(rows.Query(Scan, "line_id = %s AND undone_at IS NULL", [line_id]))
    return sorted((scan for scan in standing if scan.is_entry or scan.is_exit), key=_moment)


def _moment(scan: Scan) -> tuple[datetime, float]:
    """One that is not stored yet comes after others of the same instant."""
    return scan.at, scan.id or math.inf


def latest(passages: Iterable[Scan]) -> Scan | None:
    """The scan by which the ticket's holder last came in or went out. None if they have not come."""
    found = None
    for scan in passages:
        if scan.outcome in (Outcome.ADMITTED, Outcome.RETURNED) or (found and scan.outcome == Outcome.OUT):
            found = scan
    return found


def latest_of(line_ids: list[int]) -> dict[int, Scan | None]:
    standing = Scan.objects.filter(line_id__in=line_ids, undone_at=None).select_related("staff")
    scans = list(standing.order_by("at", "id"))
    return {line_id: latest(each for each in scans if each.line_id == line_id) for line_id in line_ids}


def arrange(passages: list[Scan]) -> Scan | None:
    """Work out and store what each of a line's passages was. Returns the admission, if there is one.

    The caller has the booking's lock. One of the scans may be new.
    """
    in_order = sorted(passages, key=_moment)
    stored = {scan.id: _state(scan) for scan in in_order if scan.id}
    admission = _work_out(in_order)
    # Only one may be the admission at any moment, so the old one steps down first.
    for scan_id, state in stored.items():
        if state[0] == Outcome.ADMITTED and not (admission and admission.id == scan_id):
            Scan.objects.filter(id=scan_id).update(outcome=Outcome.RETURNED)
    for scan in in_order:
        if not scan.id:
            rows.insert([scan])
        elif _state(scan) != stored[scan.id]:
            scan.save(update_fields=_WORKED_OUT)
    return admission


def _state(scan: Scan) -> tuple[object, ...]:
    return scan.outcome, scan.is_conflict, scan.earlier_id, scan.left_at


def _work_out(in_order: list[Scan]) -> Scan | None:
    admission = inside_by = None
    extra_people: list[Scan] = []
    for scan in in_order:
        scan.left_at = None
        if scan.is_exit and inside_by and (scan.ticket_id or 0) < (inside_by.ticket_id or 0):
            # Its code had been replaced by the one that the holder came in on, so this is someone else.
            scan.outcome = Outcome.NOT_IN
            if own := next((each for each in extra_people if each.ticket_id == scan.ticket_id), None):
                extra_people.remove(own)
                own.left_at = scan.at
        elif scan.is_exit:
            # No one can tell which of two people on one ticket is leaving. The first is taken to be.
            leaving = admission if inside_by else extra_people.pop(0) if extra_people else None
            scan.outcome, inside_by = Outcome.OUT if leaving else Outcome.NOT_IN, None
            if leaving:
                leaving.left_at = scan.at
        elif scan.outcome not in _ON_A_GOOD_TICKET:
            extra_people.append(scan)
        elif inside_by:
            scan.outcome, scan.is_conflict, scan.earlier = Outcome.USED, True, inside_by
            extra_people.append(scan)
        else:
            scan.outcome = Outcome.RETURNED if admission else Outcome.ADMITTED
            scan.is_conflict, scan.earlier = False, None
            admission, inside_by = admission or scan, scan
            admission.left_at = None
    return admission
