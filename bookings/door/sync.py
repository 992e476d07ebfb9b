"""Recording what a phone did while it was offline. It has happened, so it is stored and never refused."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.core import signing
from django.db import InterfaceError, OperationalError
from django.db.models import Q

from bookings.db import rows, transactions
from bookings.db.locks import LockedShow
from bookings.door import changes, passages, phone_list, scans
from bookings.errors import Busy, Invalid
from bookings.models import Scan, Ticket
from bookings.tickets.wallets import with_places

logger = logging.getLogger(__name__)

Outcome, Offline = Scan.Outcome, Scan.Offline

# Each is a transaction, and the phone should have its answer within a second or two.
MAX_BATCH = 50
UNDO = "undo"
# "No room" is not among them: it gives a right to compensation, and only the server can count.
_REFUSALS = {
    *(Outcome.USED, Outcome.WRONG_GATE, Outcome.NOT_LISTED, Outcome.NOT_COUNTED, Outcome.CANCELLED),
    *(Outcome.REFUNDED, Outcome.REPLACED, Outcome.EXCHANGED, Outcome.TEST),
}
_UNREADABLE = "The server could not read it."
# Above any id and any time in milliseconds, and exact in JavaScript.
_LARGEST = 2**53
_A_MOMENT = timedelta(microseconds=1)
_SIGNED_AS = "door-staff"


@dataclass(frozen=True, kw_only=True)
class Queued:
    key: str
    # One of `Scan.Offline`, or UNDO.
    action: str
    door: str
    staff_id: int
    at: datetime
    # When the show ended according to the phone's list, in seconds. Zero if it does not say.
    show_ended: int = 0
    ticket_id: int | None = None
    # Why the phone refused.
    outcome: str = ""
    # Of the code that was scanned. Empty if staff found the guest by name.
    salt: str = ""
    digest: str = ""
    # These name a scan of this phone by its key, or one from the list by its id: what an undo takes back,
    # and the ticket's last passage as far as the phone knew.
    target: str | int = ""
    after: str | int = ""


class Receipt(NamedTuple):
    key: object
    scan: Scan | None = None
    # Why it was not recorded. Sending it again would not help.
    problem: str = ""


def badge_of(staff_id: int) -> str:
    """A phone puts it on each scan, as someone else may be signed in by the time that they are sent."""
    return signing.Signer(salt=_SIGNED_AS).sign(str(staff_id))


def receive(*, show_id: int, items: list[Any], sent_ms: int, sender_id: int) -> Iterator[Receipt]:
    """Record a phone's queue in its order. `sent_ms` is what its clock said as it sent them.

    If the database is busy, the rest get no receipt, and the phone sends them again.
    """
    if len(items) > MAX_BATCH:
        raise Invalid(f"Send up to {MAX_BATCH} scans at a time.")
    if not items:
        return
    ((now,),) = rows.run("SELECT clock_timestamp()")[0]
    for item in items:
        key = item.get("key") if isinstance(item, dict) else None
        try:
            yield Receipt(key, record(show_id=show_id, queued=_read(item, now, sent_ms, sender_id)))
        except (Busy, OperationalError, InterfaceError):
            return
        except Invalid as refusal:
            logger.warning("A door's scan for show %d was not recorded: %s", show_id, refusal)
            yield Receipt(key, problem=str(refusal))
        except Exception:
            # Or this one scan would keep all behind it on the phone for ever.
            logger.exception("A door's scan for show %d was not recorded.", show_id)
            yield Receipt(key, problem=_UNREADABLE)


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < _LARGEST


def _read(item: Any, now: datetime, sent_ms: int, sender_id: int) -> Queued:
    if not isinstance(item, dict):
        raise Invalid(_UNREADABLE)
    texts = {name: item.get(name, "") for name in ("key", "action", "door", "outcome", "salt", "digest")}
    at_ms, list_ms, ticket_id = item.get("at"), item.get("listAt", 0), item.get("ticket", 0)
    target, after, show_ended = item.get("target", ""), item.get("after", ""), item.get("showEnds", 0)
    if not (
        all(isinstance(each, str) and each.isprintable() for each in texts.values())
        and all(map(is_count, (at_ms, list_ms, ticket_id, show_ended)))
        and all(is_count(each) or (isinstance(each, str) and each.isprintable()) for each in (target, after))
        and texts["action"] in (*Offline.values, UNDO)
        and (texts["action"] != Offline.REFUSED or texts["outcome"] in _REFUSALS)
    ):
        raise Invalid(_UNREADABLE)
    # The phone's clock may be wrong, so only how long ago it was counts. If the clock was also set
    # meanwhile, the scan is at least known to lie between its list and now.
    longest_ms = max(0, now.timestamp() * 1000 - list_ms)
    at = now - timedelta(milliseconds=min(max(0, sent_ms - item["at"]), longest_ms))
    return Queued(
        **texts | {"door": scans.door_name(texts["door"])},
        staff_id=_staff_with(item.get("staff")) or sender_id,
        at=at,
        ticket_id=ticket_id or None,
        target=target,
        after=after,
        show_ended=show_ended,
    )


def _staff_with(badge: object) -> int | None:
    try:
        staff_id = int(signing.Signer(salt=_SIGNED_AS).unsign(str(badge)))
    except (signing.BadSignature, UnicodeError):
        return None
    return staff_id if User.objects.filter(id=staff_id).exists() else None


def record(*, show_id: int, queued: Queued) -> Scan:
    """Recording it twice is recording it once."""
    if queued.action != UNDO:
        return _record_scan(show_id, queued)
    named = Q(id=queued.target) if isinstance(queued.target, int) else Q(key=queued.target)
    if not (scan := Scan.objects.filter(named, show_id=show_id).first()):
        raise Invalid("The scan that it undoes is not on record.")
    scans.undo(scan=scan, staff_id=queued.staff_id, at=queued.at)
    scan.refresh_from_db()
    return scan


@transactions.whole_transaction
def _record_scan(show_id: int, queued: Queued) -> Scan:
    show, heard, ticket = scans.lock_for_scan(show_id=show_id, key=queued.key, ticket_id=queued.ticket_id)
    if heard and heard.show_id != show_id:
        raise Invalid("It was made at another show.")
    if heard and heard.offline:
        return heard
    ticket, is_its_code = (
        _meant(ticket, queued) if ticket and ticket.booking.show_id == show_id else (None, True)
    )

    # The server may have answered this very scan, but too late. What the phone did is what happened.
    scan = heard or Scan(
        key=queued.key, show_id=show_id, door=queued.door, staff_id=queued.staff_id, at=queued.at
    )
    scan.offline = queued.action
    if heard and (heard.is_entry or heard.is_exit):
        allowed = Offline.IN if heard.is_entry else Offline.OUT
        agrees = allowed == queued.action and ticket and ticket.line_id == heard.line_id
        if not agrees:
            scans.take_back(scan=heard, at=show.now, staff_id=queued.staff_id)
        if agrees or queued.action == Offline.REFUSED:
            heard.save(update_fields=["offline"])
            heard.refresh_from_db()
            return heard

    _store(scan, show, queued, ticket, is_its_code=is_its_code)
    return scan


def _store(scan: Scan, show: LockedShow, queued: Queued, ticket: Ticket | None, *, is_its_code: bool) -> None:
    scan.ticket, scan.line = ticket, ticket.line if ticket else None
    scan.earlier = scan.undone_at = scan.left_at = None
    scan.is_conflict = queued.action == Offline.IN
    if queued.action == Offline.REFUSED:
        scan.outcome = queued.outcome
    elif queued.action == Offline.OUT:
        scan.outcome = Outcome.NOT_IN
    elif scan.at.timestamp() < queued.show_ended <= show.starts_at.timestamp():
        # The show was broken off and has a new date, on which all who came are admitted again.
        scan.outcome, scan.is_conflict, scan.undone_at = Outcome.ADMITTED, False, show.now
    else:
        # A double entry, until its place among the line's passages shows that it is none.
        void = scans.why_void(show, ticket, is_its_code=is_its_code) if ticket else Outcome.UNKNOWN
        scan.outcome = void or Outcome.USED
    if ticket and scan.undone_at:
        changes.stamp(ticket.id)
    if not ticket or queued.action == Offline.REFUSED or scan.undone_at:
        scan.save()
        return
    so_far = [each for each in passages.of_line(ticket.line_id) if each.key != scan.key]
    # A slow request makes its scans look later than they were, which must not put one after its sequel.
    scan.at = max([scan.at, *(each.at + _A_MOMENT for each in so_far if queued.after in (each.id, each.key))])
    scan.save()
    scans.record_passage(show=show, scan=scan, ticket=ticket, so_far=so_far)


def _meant(ticket: Ticket, queued: Queued) -> tuple[Ticket, bool]:
    """The ticket that the scan stands for today, and whether its code is still good.

    A season ticket's code, like a name, follows its holder to another seat.
    """
    is_replaced = ticket.status == Ticket.Status.REPLACED
    if not is_replaced and queued.digest in ("", phone_list.digest(queued.salt, ticket.door_code)):
        return ticket, True
    tickets = with_places(Ticket.objects.filter(line=ticket.line_id)).select_related("booking__show")
    newest = tickets.latest("id")
    if not queued.digest:
        return newest if newest.holder_email == ticket.holder_email else ticket, True
    codes = phone_list.codes_of(ticket.booking.show_id, phone_list.read_rows(Q(line=ticket.line_id)))
    for each in (newest, ticket):
        if queued.digest in (phone_list.digest(queued.salt, code) for code in codes[each.id].good):
            return each, True
    return ticket, False
