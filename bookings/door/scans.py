"""Checking in and out. Every scan is stored with its answer, so asking again gives that answer again."""

from datetime import datetime

from django.db.models import Q, QuerySet

from bookings import history, modes
from bookings.db import locks, rows, transactions
from bookings.db.locks import LockedShow
from bookings.db.rows import Query
from bookings.door import passages
from bookings.errors import Invalid
from bookings.inventory import resale_places
from bookings.inventory.cache import Recent
from bookings.inventory.standing_room import has_room
from bookings.models import Booking, ImportedTicket, Line, LostCode, Scan, SeasonTicket, Ticket
from bookings.models.base import plain_code
from bookings.webhooks import topics
from venues.gates import Gates, gates_of
from venues.models import Seat, Section, Show, TicketType

Outcome = Scan.Outcome

# The widths of their columns.
MAX_DOOR_NAME, MAX_KEY = 40, 64

VOID: dict[str, str] = {
    Ticket.Status.REFUNDED: Outcome.REFUNDED,
    Ticket.Status.REPLACED: Outcome.REPLACED,
    Ticket.Status.EXCHANGED: Outcome.EXCHANGED,
}
# The kinds of a booking's history. Any other passage is a conflict.
_HISTORY: dict[str, str] = {
    Outcome.ADMITTED: "admitted",
    Outcome.RETURNED: "came_back",
    Outcome.OUT: "scanned_out",
    Outcome.NOT_IN: "scanned_out",
}
_gates: Recent[Gates] = Recent(size=16)


def ticket_with_code(typed: str, show_id: int = 0) -> int | None:
    """A season ticket's code, past or present, leads to its own ticket for the show, or else to another."""
    code = plain_code(typed)
    if found := rows.run("SELECT id FROM bookings_ticket WHERE code = %s", [code])[0]:
        return found[0][0]
    # The previous system may have had one barcode for several shows.
    old = ImportedTicket.with_barcode(code).alias(tonight=Q(show=show_id)).order_by("tonight", "id")
    single = old.exclude(ticket=None).last()
    if single and single.show_id == show_id:
        return single.ticket_id
    by_code = SeasonTicket.objects.filter(code=code).values("id").order_by()
    owner = by_code.union(LostCode.objects.filter(code=code).values("season_ticket"))
    owner = owner.union(ImportedTicket.with_barcode(code).exclude(season_ticket=None).values("season_ticket"))
    # A night that was passed on has only the ticket that this replaced.
    own = Ticket.objects.filter(line__season_ticket__in=owner, holder_token="")
    tonight = Q(booking__show=show_id)
    night = own.alias(tonight=tonight).order_by("tonight", "id").values_list("id", flat=True).last()
    return night or (single.ticket_id if single else None)


def _is_its_code(ticket: Ticket, code: str) -> bool:
    """An old barcode stands for the code that was issued with it, and ends when that does."""
    if code in (ticket.code, ticket.door_code):
        return True
    own = Q(ticket=ticket)
    if ticket.is_on_season_ticket:
        own |= Q(season_ticket=ticket.line.season_ticket_id, season_ticket__lost_codes=None)
    return ImportedTicket.with_barcode(code).filter(own).exists()


def admissions() -> QuerySet[Scan]:
    """The scans that let someone in and still stand."""
    return Scan.objects.filter(passages.ENTRY, undone_at=None)


@transactions.whole_transaction
def check_in(
    *,
    show_id: int,
    ticket_id: int | None,
    door: str,
    key: str,
    staff_id: int,
    typed: str = "",
    leaving: bool = False,
) -> Scan:
    """Let the guest in, or out if `leaving`, or say why not.

    `ticket_id` is None for a code that is no ticket's. `typed` is the code, if one was scanned: a season
    ticket's may have been replaced.
    """
    door = door_name(door)
    show, first, ticket = lock_for_scan(show_id=show_id, key=key, ticket_id=ticket_id)
    if first:
        if (first.show_id, first.ticket_id) != (show_id, ticket and ticket.id):
            raise Invalid("That scan was of another ticket. Scan this one again.")
        return first

    scan = Scan(key=key, show_id=show_id, door=door, staff_id=staff_id, at=show.now, outcome=Outcome.UNKNOWN)
    if not ticket:
        scan.save()
        return scan
    scan.ticket, scan.line = ticket, ticket.line
    so_far = passages.of_line(ticket.line_id)
    void = why_void(show, ticket, is_its_code=not typed or _is_its_code(ticket, plain_code(typed)))
    if leaving:
        # Someone whose ticket was refunded while they were inside still has to walk out.
        scan.outcome = void if void in (Outcome.REPLACED, Outcome.WRONG_SHOW) else Outcome.OUT
    else:
        scan.outcome = void or _at_this_door(scan, ticket, passages.latest(so_far))
    if scan.is_entry or scan.is_exit:
        # The clock was read before the booking's lock, and another door may have had that first.
        scan.at = max([scan.at, *(each.at for each in so_far)])
        record_passage(show=show, scan=scan, ticket=ticket, so_far=so_far)
    else:
        scan.save()
    return scan


def lock_for_scan(
    *, show_id: int, key: str, ticket_id: int | None
) -> tuple[LockedShow, Scan | None, Ticket | None]:
    """Returns the show, the scan that has this key already, and the ticket, as they stand under the locks."""
    if not (0 < len(key) <= MAX_KEY and key.isalnum()):
        raise Invalid("The scan was incomplete. Reload the page and scan again.")
    locks.lock_form(key)
    # Plain SQL: with 20 gates, building these queries with the ORM took a third of the machine.
    its_tickets = "id IN (%s, (SELECT ticket_id FROM bookings_scan WHERE key = %s))"
    heard, bookings = rows.select_each(
        Query(Scan, "key = %s", [key]),
        Query(
            Booking,
            f"id = ANY(ARRAY(SELECT booking_id FROM bookings_ticket WHERE {its_tickets}))",
            [ticket_id or 0, key],
        ),
    )
    # Whatever refunds, moves or passes on a ticket holds its booking's lock, so they and we take turns.
    locked = locks.lock_together([each for each in bookings if each.show_id == show_id], show_ids=[show_id])
    for scan in heard:
        scan.refresh_from_db()
    ticket = _read_ticket(ticket_id, {each.id: each for each in [*bookings, *locked.bookings]})
    return locked.shows[show_id], heard[0] if heard else None, ticket


def _read_ticket(ticket_id: int | None, bookings: dict[int, Booking]) -> Ticket | None:
    """With all that its answer names."""
    tickets, lines = rows.select_each(
        Query(Ticket, "id = %s", [ticket_id]),
        Query(Line, "id = (SELECT line_id FROM bookings_ticket WHERE id = %s)", [ticket_id]),
    )
    if not tickets:
        return None
    (ticket,), (line,) = tickets, lines
    ticket.line, ticket.booking = line, bookings[ticket.booking_id]
    (line.ticket_type,), seats, sections = rows.select_each(
        Query(TicketType, "id = %s", [line.ticket_type_id]),
        Query(Seat, "id = %s", [line.seat_id]),
        Query(Section, "id = (SELECT section_id FROM venues_seat WHERE id = %s)", [line.seat_id]),
    )
    for seat, section in zip(seats, sections, strict=True):
        line.seat, seat.section = seat, section
    return ticket


def door_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not (0 < len(name) <= MAX_DOOR_NAME and name.isprintable()):
        raise Invalid(f"Give this door a name of up to {MAX_DOOR_NAME} characters.")
    return name


def why_void(show: LockedShow, ticket: Ticket, *, is_its_code: bool) -> str:
    """Why no door may admit it, used or not. Empty for a good ticket."""
    if not is_its_code:
        return Outcome.REPLACED
    if ticket.booking.show_id != show.id:
        return Outcome.WRONG_SHOW
    if show.status == Show.Status.CANCELLED:
        return Outcome.CANCELLED
    if ticket.status != Ticket.Status.VALID:
        return VOID[ticket.status]
    return Outcome.TEST if modes.is_unpaid(ticket.booking_id) else ""


def gates_at(show_id: int) -> Gates:
    """A second old at most."""
    return _gates.get(show_id, lambda: gates_of(Show.objects.values_list("venue", flat=True).get(id=show_id)))


def right_gates(ticket: Ticket, door: str) -> list[str]:
    """Empty if this door admits the ticket's place."""
    line = ticket.line
    section_id = line.seat.section_id if line.seat else None
    return gates_at(ticket.booking.show_id).instead_of(door, section_id, line.zone_id)


def _at_this_door(scan: Scan, ticket: Ticket, latest: Scan | None) -> str:
    if ticket.admitted_at and not (latest and latest.is_exit):
        scan.earlier = latest
        return Outcome.USED
    if right_gates(ticket, scan.door):
        return Outcome.WRONG_GATE
    # Before the room is counted, as places are locked before the door.
    resale_places.take_off_sale(ticket)
    # Whoever is scanned out keeps their room.
    if ticket.admitted_at or ticket.line.seat_id or has_room(scan.show_id, [ticket.line.zone_id]):
        return Outcome.ADMITTED
    return Outcome.FULL


def record_passage(*, show: LockedShow, scan: Scan, ticket: Ticket, so_far: list[Scan]) -> None:
    """Store that someone went in or out, whether the server or a phone decided it.

    The caller has the booking's lock. `so_far` is the line's other passages, among which this one takes its
    place by its time. That decides whether it is the admission, a return or a double entry.
    """
    admission = passages.arrange([*so_far, scan])
    if admission and not ticket.admitted_at and ticket.status == Ticket.Status.VALID:
        _mark_used(ticket, admission)
    else:
        _follow(ticket.line_id, admission)
    kind = _HISTORY.get(scan.outcome, "let_in_wrongly")
    notes = ["offline"] if scan.offline else []
    notes += [scan.get_outcome_display().lower()] if scan.is_conflict else []
    history.record(
        ticket.booking_id, kind, "; ".join([str(ticket), scan.door, *notes]), staff_id=scan.staff_id
    )
    if show.may_have_receivers:
        topics.ticket_scanned(scan)


def _mark_used(ticket: Ticket, admission: Scan) -> None:
    """The one place where a ticket becomes used, online or on syncing. Its booking is locked."""
    resale_places.take_off_sale(ticket)
    unused = Ticket.objects.filter(id=ticket.id, status=Ticket.Status.VALID, admitted_at=None)
    history.expect_rows(unused.update(admitted_at=admission.at), 1)


def _follow(line_id: int, admission: Scan | None) -> None:
    """Keep a used ticket's time that of its admission.

    The row is written even if the time stays: that is how the phones' lists learn of an exit or a return.
    """
    used = Ticket.objects.filter(line_id=line_id, admitted_at__isnull=False)
    used.update(admitted_at=admission.at if admission else None)


@transactions.whole_transaction
def undo(*, scan: Scan, staff_id: int, at: datetime | None = None) -> None:
    """Take back that entry or exit, and no other of the same ticket. Undoing twice is undoing once."""
    if not (scan.is_entry or scan.is_exit):
        raise Invalid("That scan let no one in, so there is nothing to undo.")
    show = locks.lock_show(scan.show_id)
    locks.lock_bookings(Q(show_id=show.id, lines=scan.line_id or 0))
    take_back(scan=scan, at=at or show.now, staff_id=staff_id)


def take_back(*, scan: Scan, at: datetime, staff_id: int) -> None:
    """The caller has the booking's lock. If the ticket has another entry, that becomes its admission."""
    if Scan.objects.filter(id=scan.id, undone_at=None).update(undone_at=at) and scan.line:
        _follow(scan.line.id, passages.arrange(passages.of_line(scan.line.id)))
        kind = "exit_undone" if scan.is_exit else "admission_undone"
        history.record(scan.line.booking_id, kind, str(scan.line), staff_id=staff_id)
        topics.ticket_scanned(scan, is_undone=True)
