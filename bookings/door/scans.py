"""Check-in. Every scan is stored with its answer, so asking again gives that answer again."""

from django.db.models import Q, QuerySet

from bookings import history, modes
from bookings.db import locks, transactions
from bookings.db.locks import LockedShow
from bookings.errors import Invalid
from bookings.inventory.standing_room import has_room
from bookings.models import ImportedTicket, LostCode, Scan, SeasonTicket, Ticket
from bookings.models.base import plain_code
from venues.models import Show

Outcome = Scan.Outcome

# The widths of their columns.
MAX_DOOR_NAME, MAX_KEY = 40, 64

_VOID: dict[str, str] = {
    Ticket.Status.REFUNDED: Outcome.REFUNDED,
    Ticket.Status.REPLACED: Outcome.REPLACED,
    Ticket.Status.EXCHANGED: Outcome.EXCHANGED,
}


def ticket_with_code(typed: str, show_id: int = 0) -> int | None:
    """A season ticket's code, past or present, leads to its own ticket for the show, or else to another."""
    code = plain_code(typed)
    if ticket_id := Ticket.objects.filter(code=code).values_list("id", flat=True).first():
        return ticket_id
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
    """The scans that let someone in and still stand: at most one for each line."""
    return Scan.objects.filter(outcome=Outcome.ADMITTED, undone_at=None)


@transactions.whole_transaction
def check_in(
    *, show_id: int, ticket_id: int | None, door: str, key: str, staff_id: int, typed: str = ""
) -> Scan:
    """Admit the ticket, or say why not. `ticket_id` is None for a code that is no ticket's.

    `typed` is the code, if one was scanned: a season ticket's may have been replaced.
    """
    door = door_name(door)
    if not (0 < len(key) <= MAX_KEY and key.isalnum()):
        raise Invalid("The scan was incomplete. Reload the page and scan again.")
    # Whatever refunds, moves or passes on a ticket holds its booking's lock, so they and we take turns.
    tickets = Ticket.objects.filter(id=ticket_id or 0).select_related("booking__show", "line")
    ticket = tickets.first()
    show = locks.lock_show(show_id)
    if ticket and ticket.booking.show_id == show_id:
        locks.lock_bookings(Q(id=ticket.booking_id))
        ticket = tickets.get()
    locks.lock_form(key)
    if first := Scan.objects.filter(key=key).first():
        if (first.show_id, first.ticket_id) != (show_id, ticket and ticket.id):
            raise Invalid("That scan was of another ticket. Scan this one again.")
        return first

    scan = Scan(key=key, show_id=show_id, door=door, staff_id=staff_id, at=show.now, outcome=Outcome.UNKNOWN)
    if ticket:
        scan.ticket, scan.line = ticket, ticket.line
        scan.outcome = _why_not(show, ticket, typed) or _admit(scan, ticket)
        if scan.outcome == Outcome.USED:
            scan.earlier = admissions().filter(line=ticket.line).first()
    scan.save()
    return scan


def door_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not (0 < len(name) <= MAX_DOOR_NAME and name.isprintable()):
        raise Invalid(f"Give this door a name of up to {MAX_DOOR_NAME} characters.")
    return name


def _why_not(show: LockedShow, ticket: Ticket, typed: str) -> str:
    if typed and not _is_its_code(ticket, plain_code(typed)):
        return Outcome.REPLACED
    if ticket.booking.show_id != show.id:
        return Outcome.WRONG_SHOW
    if show.status == Show.Status.CANCELLED:
        return Outcome.CANCELLED
    if ticket.status != Ticket.Status.VALID:
        return _VOID[ticket.status]
    if modes.is_unpaid(ticket.booking_id):
        return Outcome.TEST
    if not (ticket.admitted_at or ticket.line.seat_id or has_room(show.id, [ticket.line.zone_id])):
        return Outcome.FULL
    return ""


def _admit(scan: Scan, ticket: Ticket) -> str:
    unused = Ticket.objects.filter(id=ticket.id, status=Ticket.Status.VALID, admitted_at=None)
    if not unused.update(admitted_at=scan.at):
        return Outcome.USED
    history.record(ticket.booking_id, "admitted", f"{ticket}; {scan.door}", staff_id=scan.staff_id)
    return Outcome.ADMITTED


@transactions.whole_transaction
def undo(*, scan: Scan, staff_id: int) -> None:
    """Take back that admission, and no later one of the same ticket. Undoing twice is undoing once."""
    if scan.outcome != Outcome.ADMITTED or not scan.line:
        raise Invalid("That scan let no one in, so there is nothing to undo.")
    show, booking = locks.lock_booking(scan.line.booking)
    if admissions().filter(id=scan.id).update(undone_at=show.now):
        Ticket.objects.filter(line=scan.line).update(admitted_at=None)
        history.record(booking.id, "admission_undone", str(scan.line), staff_id=staff_id)
