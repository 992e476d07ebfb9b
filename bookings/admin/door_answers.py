"""What the door's page is told: names and seats, never a code, a link, an address or money."""

from collections import Counter
from datetime import datetime
from typing import Any

from bookings.models import Scan, Ticket
from bookings.tickets import guests
from bookings.tickets.door import admissions
from bookings.tickets.wording import ticket_kind
from venues.models import Show
from venues.times import format_local, to_wall_clock

Outcome = Scan.Outcome

ADVICE: dict[str, str] = {
    Outcome.FULL: "This zone is full. Send them to the box office for a refund and credit.",
    Outcome.CANCELLED: "This show has been cancelled, and its tickets are refunded.",
    Outcome.REFUNDED: "This ticket is no longer valid.",
    Outcome.REPLACED: "It was passed on or moved, and has a new code. Ask for that, or search by name.",
    Outcome.EXCHANGED: "It was exchanged for another ticket. Ask for the new one.",
    Outcome.UNKNOWN: "No ticket has this code. Try again, or search by name.",
}


def answer(scan: Scan, show: Show) -> dict[str, Any]:
    said: dict[str, Any] = {
        "key": scan.key,
        "scan": scan.id,
        "outcome": scan.outcome,
        "heading": scan.get_outcome_display(),
        "note": ADVICE.get(scan.outcome, ""),
    }
    if not (ticket := scan.ticket):
        return said
    if scan.outcome == Outcome.WRONG_SHOW:
        other = ticket.booking.show
        void = "" if ticket.status == Ticket.Status.VALID else " It is no longer valid there either."
        return said | {"note": f"This ticket is for {other}, at {other.venue}.{void}"}
    said |= {"place": str(ticket), "name": guests.name_on(ticket)}
    if scan.undone_at:
        # A late retry must not turn green for an admission that has been taken back.
        said |= {"outcome": "undone", "heading": "Undone", "note": "Scan it again to let them in."}
    elif scan.outcome == Outcome.ADMITTED:
        said |= {"kind": ticket_kind(ticket.line), "note": _extras(ticket)}
    elif scan.earlier:
        said["note"] = f"Came in {_when_and_where(scan.earlier, show, scan.at)}."
    return said


def _extras(ticket: Ticket) -> str:
    extras = ticket.booking.extra_lines.filter(refunded=False).select_related("variant__extra")
    counts = Counter(map(str, extras)) if ticket.booking.has_addons else Counter()
    listed = "; ".join(f"{count} × {name}" for name, count in counts.items())
    return listed and f"Extras for the whole booking: {listed}"


def _when_and_where(scan: Scan, show: Show, now: datetime) -> str:
    zone = show.venue.timezone
    is_today = to_wall_clock(scan.at, zone).date() == to_wall_clock(now, zone).date()
    when = format_local(scan.at, zone, "'at' HH:mm:ss" if is_today else "'on' d MMM 'at' HH:mm")
    return f"{when}, {scan.door}, by {scan.staff.get_short_name() or scan.staff.get_username()}"


def found(tickets: list[Ticket], show: Show, now: datetime) -> list[dict[str, Any]]:
    standing = admissions().filter(line_id__in=[ticket.line_id for ticket in tickets])
    scans = {scan.line_id: scan for scan in standing.select_related("staff")}
    rows = []
    for ticket in tickets:
        scan = scans.get(ticket.line_id)
        notes = [f"Came in {_when_and_where(scan, show, now)}"] if scan else []
        if ticket.holder_name:
            notes.append(f"From {ticket.booking.name or 'another person'}")
        if ticket.status == Ticket.Status.REFUNDED:
            notes.append("Since refunded")
        rows.append(
            {
                "ticket": ticket.id,
                "name": guests.name_on(ticket) or "No name",
                "place": f"{ticket} · {ticket.line.ticket_type}",
                "note": " · ".join(notes),
                "scan": scan and scan.id,
            }
        )
    return rows


def count(show: Show) -> dict[str, Any]:
    heads = guests.headcount(show.id)
    rooms = [f"{room.zone}: {room.inside:,} in, room for {room.capacity:,}" for room in heads.oversold]
    return {"total": f"{heads.inside:,} of {heads.expected:,} in", "rooms": " · ".join(rooms)}
