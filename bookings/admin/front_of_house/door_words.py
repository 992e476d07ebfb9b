"""What the door says: the answer to a scan, the rows of a search, the count, and a conflict."""

from datetime import datetime
from typing import Any

from django.db.models import Q
from django.utils import timezone

from bookings.customers import answers
from bookings.door import guests, passages, phone_list, scans
from bookings.inventory.resale_places import resold_among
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
    Outcome.OUT: "The same ticket lets them back in.",
    Outcome.NOT_IN: "You are scanning out, and they were not inside. If they are arriving, press Scan in.",
    Outcome.NOT_LISTED: "It may have been sold since this phone's list, or be for another show. "
    "Search by name, or send them to the box office.",
    Outcome.NOT_COUNTED: "This zone is oversold, and no one can count it offline. "
    "Send them to a door that is online, or to the box office.",
}
WHY_VOID: dict[str, str] = {
    Outcome.CANCELLED: "The show has been cancelled.",
    Outcome.REFUNDED: "The ticket has been refunded.",
    Outcome.REPLACED: "Its code has been replaced: it was passed on, moved or lost.",
    Outcome.EXCHANGED: "The ticket has been exchanged for another.",
    Outcome.TEST: "The ticket was bought with test money.",
    Outcome.UNKNOWN: "This show has no such ticket.",
}
NIGHT_PASSED_ON, CODE_LOST = "This night was passed on to someone else.", "This code was reported lost."
RESOLD = {"heading": "Resold", "note": "They resold it. Someone else has the place now."}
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
        if ticket.is_on_season_ticket:
            return said | {
                "note": f"This is a ticket for {ticket.booking.series}. It does not have this show."
            }
        other = ticket.booking.show
        void = "" if ticket.status == Ticket.Status.VALID else " It is no longer valid there either."
        if other.status == Show.Status.CANCELLED:
            void = " That show has been cancelled."
        return said | {"note": f"This ticket is for {other}, at {other.venue}.{void}"}
    said |= {"place": str(ticket), "name": guests.name_on(ticket), "line": ticket.line_id}
    if scan.undone_at:
        # A late retry must not turn green for an admission that has been taken back.
        said |= _after_undoing(scan, show)
    elif scan.outcome in (Outcome.ADMITTED, Outcome.RETURNED):
        notes = [*guests.marks_of(ticket), _extras(ticket)]
        said |= {"kind": ticket_kind(ticket.line), "note": " · ".join(filter(None, notes))}
        said["latest"] = _for_the_list(scan)
    elif scan.outcome == Outcome.OUT:
        said["latest"] = _for_the_list(scan)
    elif scan.outcome == Outcome.WRONG_GATE and (gates := scans.right_gates(ticket, scan.door)):
        said["kind"] = go_to(gates)
    elif scan.outcome == Outcome.REPLACED and ticket.is_on_season_ticket:
        said["note"] = NIGHT_PASSED_ON if ticket.status == Ticket.Status.REPLACED else CODE_LOST
    elif _was_resold(scan):
        said |= RESOLD
    elif scan.earlier:
        said["note"] = f"Came in {_when_and_where(scan.earlier, show, scan.at)}."
        said["latest"] = _for_the_list(scan.earlier)
    return said


def _was_resold(scan: Scan) -> bool:
    return scan.outcome == Outcome.REFUNDED and bool(resold_among([scan.ticket_id or 0]))


def _for_the_list(scan: Scan | None) -> list[Any] | None:
    """The phone notes it at once, as the connection may fail before its list is next refreshed."""
    if not scan:
        return None
    return phone_list.passage(scan.id, scan.outcome, scan.at.timestamp(), scan.door, name_of(scan.staff))


def name_of(staff: Any) -> str:
    return staff.get_short_name() or staff.get_username()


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


def _after_undoing(scan: Scan, show: Show) -> dict[str, Any]:
    """The row that staff pressed may be old, so this speaks of the ticket as it is."""
    latest = passages.latest(passages.of_line(scan.line_id or 0))
    said = {"outcome": "undone", "heading": "Undone", "latest": _for_the_list(latest)}
    if latest and latest.is_entry:
        if scan.is_exit:
            return said | {"note": "They count as inside again."}
        when = _when_and_where(latest, show, timezone.now())
        note = f"That scan is undone, but they also came in {when}. To undo that, find their name."
        return said | {"outcome": "still_in", "heading": "Still in", "note": note}
    is_valid = Ticket.objects.filter(line_id=scan.line_id or 0, status=Ticket.Status.VALID).exists()
    return said | {"note": "Scan it again to let them in." if is_valid else "This ticket is no longer valid."}


def _reservation(booking: Booking, show: Show, now: datetime) -> str:
    if booking.ended_by == Booking.EndedBy.SELLER_CAME:
        return "It ended when the seller of one of its places came in. Send them to the box office."
    until = format_local(booking.expires_at, show.venue.timezone)
    is_kept = booking.is_live(now)
    return f"{'Kept until' if is_kept else 'It ran out on'} {until}. Send them to the box office."


def _extras(ticket: Ticket) -> str:
    listed = "; ".join(extras_of(ticket.booking))
    return listed and f"Extras for the whole booking: {listed}"


def _when_and_where(scan: Scan, show: Show, now: datetime) -> str:
    zone = show.venue.timezone
    is_today = to_wall_clock(scan.at, zone).date() == to_wall_clock(now, zone).date()
    when = format_local(scan.at, zone, "'at' HH:mm:ss" if is_today else "'on' d MMM 'at' HH:mm")
    return f"{when}, {scan.door}, by {name_of(scan.staff)}"


def found(rows: list[Ticket | Booking], show: Show, now: datetime) -> list[dict[str, Any]]:
    latest = passages.latest_of([row.line_id for row in rows if isinstance(row, Ticket)])
    notes = answers.for_the_door([row for row in rows if isinstance(row, Ticket)])
    return [
        _ticket_row(row, latest.get(row.line_id), notes[row.id], show, now)
        if isinstance(row, Ticket)
        else _reservation_row(row, show, now)
        for row in rows
    ]


def _ticket_row(
    ticket: Ticket, scan: Scan | None, marks: list[str], show: Show, now: datetime
) -> dict[str, Any]:
    notes = (
        [f"{'Came in' if scan.is_entry else 'Went out'} {_when_and_where(scan, show, now)}"] if scan else []
    )
    if ticket.holder_name:
        notes.append(f"From {ticket.booking.name or 'another person'}")
    elif ticket.line.guest_name and ticket.booking.name:
        notes.append(f"Booked by {ticket.booking.name}")
    if ticket.status == Ticket.Status.REFUNDED:
        notes.append("Since refunded")
    return {
        "ticket": ticket.id,
        "name": guests.name_on(ticket) or "No name",
        "place": f"{ticket} · {ticket.line.ticket_type}",
        "note": " · ".join([*notes, *marks]),
        "line": ticket.line_id,
        "scan": scan.id if scan and scan.is_entry else None,
    }


def _reservation_row(booking: Booking, show: Show, now: datetime) -> dict[str, Any]:
    note = _reservation(booking, show, now)
    return {"ticket": None, "name": booking.name or "No name", "place": NOT_PAID, "note": note, "scan": None}


def headcount(show_id: int) -> dict[str, Any]:
    heads = guests.recent_headcount(show_id)
    notes = [f"{heads.extra:,} of them on a used or void ticket"] if heads.extra else []
    notes += [f"{heads.out:,} scanned out"] if heads.out else []
    notes += [f"{room.zone}: {room.inside:,} in, room for {room.capacity:,}" for room in heads.oversold]
    return {"total": f"{heads.inside:,} of {heads.expected:,} in", "rooms": " · ".join(notes)}


def go_to(gates: list[str]) -> str:
    return f"Go to {' or '.join(gates)}."


def for_the_phone() -> dict[str, dict[str, str]]:
    """The answers that a phone gives by itself, so that they are the same as the server's."""
    words = {
        outcome: {"outcome": outcome, "heading": heading, "note": ADVICE.get(outcome, "")}
        for outcome, heading in Outcome.choices
    }
    return words | {
        phone_list.PASSED_ON: words[Outcome.REPLACED] | {"note": NIGHT_PASSED_ON},
        phone_list.RESOLD: words[Outcome.REFUNDED] | RESOLD,
        "lost": words[Outcome.REPLACED] | {"note": CODE_LOST},
    }


def conflict(scan: Scan, show: Show, now: datetime) -> dict[str, str]:
    """It names no guest, as a phone keeps it until it is dismissed."""
    place, came = str(scan.ticket or "A ticket"), _when_and_where(scan, show, now)
    if scan.outcome == Outcome.USED and scan.earlier:
        first = _when_and_where(scan.earlier, show, now)
        return {"heading": "Let in twice", "place": place, "note": f"First {first}. Again {came}."}
    note = f"Came in {came}. {'The ticket has been resold.' if _was_resold(scan) else WHY_VOID[scan.outcome]}"
    if other := _admission_for_its_place(scan):
        note += f" Someone also came in for this place {_when_and_where(other, show, now)}."
    return {"heading": "Void ticket let in", "place": place, "note": note}


def _admission_for_its_place(scan: Scan) -> Scan | None:
    """On the ticket's newer code, or by whoever bought the place next. Standing room is no one's own."""
    if not (void := scan.ticket):
        return None
    same = Q(line=void.line_id)
    if void.line.seat_id or _was_resold(scan):
        same |= Q(place=void.place_id, status=Ticket.Status.VALID)
    lines = Ticket.objects.filter(same).values("line")
    return scans.admissions().filter(line__in=lines, outcome=Outcome.ADMITTED).first()
