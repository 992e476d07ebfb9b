"""What the door's page is told: names and seats, never a code, a link, an address or money."""

from datetime import datetime
from typing import Any

from django.utils import timezone

from bookings.door import guests
from bookings.door.scans import admissions
from bookings.models import Booking, Scan, Ticket
from bookings.models.base import plain_code
from bookings.tickets.phrases import extras_of, ticket_kind
from venues.models import Show
from venues.times import format_local, to_wall_clock

Outcome = Scan.Outcome

ADVICE: dict[str, str] = {
    Outcome.FULL: "This zone is full. Send them to the box office for a refund and credit.",
    Outcome.CANCELLED: "This show has been cancelled, and its tickets are refunded.",
    Outcome.REFUNDED: "This ticket is no longer valid.",
    Outcome.REPLACED: "It was passed on or moved, and has a new code. Ask for that, or search by name.",
    Outcome.EXCHANGED: "It was exchanged for another ticket. Ask for the new one.",
    Outcome.TEST: "It was bought with test money, so nothing was paid. Send them to the box office.",
    Outcome.UNKNOWN: "No ticket has this code. Try again, or search by name.",
}
NOT_PAID = "Reserved, not paid"


def answer(scan: Scan, show: Show, *, typed: str = "") -> dict[str, Any]:
    said: dict[str, Any] = {
        "key": scan.key,
        "scan": scan.id,
        "outcome": scan.outcome,
        "heading": scan.get_outcome_display(),
        "note": ADVICE.get(scan.outcome, ""),
    }
    if not (ticket := scan.ticket):
        return said | _by_reference(plain_code(typed), show, scan.at)
    if scan.outcome == Outcome.WRONG_SHOW:
        other = ticket.booking.show
        void = "" if ticket.status == Ticket.Status.VALID else " It is no longer valid there either."
        if other.status == Show.Status.CANCELLED:
            void = " That show has been cancelled."
        return said | {"note": f"This ticket is for {other}, at {other.venue}.{void}"}
    said |= {"place": str(ticket), "name": guests.name_on(ticket)}
    if scan.undone_at:
        # A late retry must not turn green for an admission that has been taken back.
        said |= _after_undoing(scan, show)
    elif scan.outcome == Outcome.ADMITTED:
        said |= {"kind": ticket_kind(ticket.line), "note": _extras(ticket)}
    elif scan.earlier:
        said["note"] = f"Came in {_when_and_where(scan.earlier, show, scan.at)}."
    return said


def _by_reference(reference: str, show: Show, now: datetime) -> dict[str, str]:
    """A booking's reference is printed beside its codes, and gets typed instead of one."""
    if reserved := guests.reservations(show.id).filter(reference=reference).first():
        note = _reservation(reserved, show, now)
        return {"outcome": "reserved", "heading": NOT_PAID, "name": reserved.name, "note": note}
    if paid := Booking.objects.filter(
        show=show, reference=reference, status=Booking.Status.CONFIRMED
    ).first():
        note = "No one was let in. Scan the ticket, or search by name."
        return {"outcome": "reference", "heading": "A booking reference", "name": paid.name, "note": note}
    return {}


def _after_undoing(scan: Scan, show: Show) -> dict[str, str]:
    """The row that staff pressed may be old, so this speaks of the ticket as it is."""
    if later := admissions().filter(line_id=scan.line_id or 0).select_related("staff").first():
        when = _when_and_where(later, show, timezone.now())
        note = f"That scan was undone before. They came in again {when}. To undo that, find their name."
        return {"outcome": "still_in", "heading": "Still in", "note": note}
    is_valid = Ticket.objects.filter(line_id=scan.line_id or 0, status=Ticket.Status.VALID).exists()
    note = "Scan it again to let them in." if is_valid else "This ticket is no longer valid."
    return {"outcome": "undone", "heading": "Undone", "note": note}


def _reservation(booking: Booking, show: Show, now: datetime) -> str:
    until = format_local(booking.expires_at, show.venue.timezone)
    is_kept = booking.status == Booking.Status.HELD and booking.expires_at > now
    return f"{'Kept until' if is_kept else 'It ran out on'} {until}. Send them to the box office."


def _extras(ticket: Ticket) -> str:
    listed = "; ".join(extras_of(ticket.booking))
    return listed and f"Extras for the whole booking: {listed}"


def _when_and_where(scan: Scan, show: Show, now: datetime) -> str:
    zone = show.venue.timezone
    is_today = to_wall_clock(scan.at, zone).date() == to_wall_clock(now, zone).date()
    when = format_local(scan.at, zone, "'at' HH:mm:ss" if is_today else "'on' d MMM 'at' HH:mm")
    return f"{when}, {scan.door}, by {scan.staff.get_short_name() or scan.staff.get_username()}"


def found(rows: list[Ticket | Booking], show: Show, now: datetime) -> list[dict[str, Any]]:
    standing = admissions().filter(line_id__in=[row.line_id for row in rows if isinstance(row, Ticket)])
    scans = {scan.line_id: scan for scan in standing.select_related("staff")}
    return [
        _ticket_row(row, scans.get(row.line_id), show, now)
        if isinstance(row, Ticket)
        else _reservation_row(row, show, now)
        for row in rows
    ]


def _ticket_row(ticket: Ticket, scan: Scan | None, show: Show, now: datetime) -> dict[str, Any]:
    notes = [f"Came in {_when_and_where(scan, show, now)}"] if scan else []
    if ticket.holder_name:
        notes.append(f"From {ticket.booking.name or 'another person'}")
    if ticket.status == Ticket.Status.REFUNDED:
        notes.append("Since refunded")
    return {
        "ticket": ticket.id,
        "name": guests.name_on(ticket) or "No name",
        "place": f"{ticket} · {ticket.line.ticket_type}",
        "note": " · ".join(notes),
        "scan": scan and scan.id,
    }


def _reservation_row(booking: Booking, show: Show, now: datetime) -> dict[str, Any]:
    note = _reservation(booking, show, now)
    return {"ticket": None, "name": booking.name or "No name", "place": NOT_PAID, "note": note, "scan": None}


def count(show: Show) -> dict[str, Any]:
    heads = guests.headcount(show.id)
    rooms = [f"{room.zone}: {room.inside:,} in, room for {room.capacity:,}" for room in heads.oversold]
    return {"total": f"{heads.inside:,} of {heads.expected:,} in", "rooms": " · ".join(rooms)}
