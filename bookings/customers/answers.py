"""The questions that some bookings are asked, as fields of a form, and their answers."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import JSONObject
from django.utils import timezone
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks, transactions
from bookings.errors import Invalid, Refused
from bookings.inventory.catalog import catalog_by_id
from bookings.models import Answer, Booking, Line, Question, Ticket
from bookings.models.questions import MAX_ANSWER
from bookings.webhooks import topics
from venues.models import Seat, Show

PREFIX = "answer_"
MAX_NAME = 200
YES, NO = "yes", "no"

# Of a booking.
_HAS_SPACE = Exists(
    Ticket.objects.filter(
        booking=OuterRef("id"), status=Ticket.Status.VALID, line__seat__access=Seat.Access.WHEELCHAIR
    )
)
_AT_THE_DOOR = ArraySubquery(
    Answer.objects.filter(booking=OuterRef("id"), question__at_door=True)
    .order_by("question__position", "question_id")
    .values(json=JSONObject(line="line", text="text", label="question__label", kind="question__kind"))
)


@dataclass
class Field:
    """One box. The nights of a season ticket share theirs, as the bookings of an order do."""

    name: str
    question: Question
    # The ticket that it is about. Empty if it is asked once.
    about: str
    # Each booking that keeps the answer, with the line if there is one.
    homes: list[tuple[Booking, Line | None]] = field(default_factory=list)
    value: str = ""
    # What a refused form had in it.
    typed: str | None = None

    @property
    def shown(self) -> str:
        return self.value if self.typed is None else self.typed

    @property
    def options(self) -> list[tuple[str, str]]:
        if self.question.kind == Question.Kind.YES_NO:
            return [(YES, _("Yes")), (NO, _("No"))]
        offered = self.question.choices if self.question.kind == Question.Kind.CHOICE else []
        # An answer stays on offer after staff have dropped its option, or saving would lose it.
        return [(each, each) for each in dict.fromkeys([*offered, self.value]) if each and offered]

    @property
    def longest(self) -> int:
        return MAX_NAME if self.question.is_name else MAX_ANSWER

    @property
    def title(self) -> str:
        return f"{self.question} ({self.about})" if self.about else str(self.question)


def fields_for(bookings: Sequence[Booking]) -> list[Field]:
    """Those asked once, and then each ticket's. A show with no questions costs no query."""
    asked = {each: ids for each in bookings if (ids := catalog_by_id(each.show_id).question_ids)}
    if not asked:
        return []
    questions = list(Question.objects.filter(id__in={each for ids in asked.values() for each in ids}))
    found = Answer.objects.filter(booking__in=list(asked)).values_list("question", "booking", "line", "text")
    given: dict[tuple[int | None, ...], str] = {tuple(key): text for *key, text in found}
    lines = _lines_of(asked) if any(each.per_ticket for each in questions) else []
    several = len({each.subscription_id or -each.id for each in asked}) > 1
    fields: dict[str, Field] = {}
    homes: list[tuple[Booking, Line | None]] = [(each, None) for each in asked]
    for booking, line in [*homes, *((each.booking, each) for each in lines)]:
        for question in questions:
            if question.id in asked[booking] and question.per_ticket == bool(line):
                name = f"{PREFIX}{question.id}{_suffix(line)}"
                box = fields.setdefault(name, Field(name, question, _about(line, lines, several)))
                box.homes.append((booking, line))
                stored = given.get((question.id, booking.id, line.id if line else None), "")
                box.value = box.value or (line.guest_name if line and question.is_name else stored)
    return list(fields.values())


def _lines_of(bookings: Collection[Booking]) -> list[Line]:
    gone = Ticket.objects.filter(booking__in=bookings, status__in=["refunded", "exchanged"]).values("line")
    found = Line.objects.filter(booking__in=bookings).exclude(id__in=gone)
    by_id = {each.id: each for each in bookings}
    lines = list(found.select_related("zone", "seat__section", "ticket_type"))
    for line in lines:
        line.booking = by_id[line.booking_id]
    return lines


def _suffix(line: Line | None) -> str:
    return "" if not line else f"_s{line.season_ticket_id}" if line.season_ticket_id else f"_{line.id}"


def _about(line: Line | None, lines: list[Line], with_show: bool) -> str:
    if not line:
        return ""
    place = str(line)
    if not line.seat_id:
        alike = [each for each in lines if each.booking_id == line.booking_id and not each.seat_id]
        place = f"{place}, {line.ticket_type}, {alike.index(line) + 1}"
    booking = line.booking
    return f"{booking.series if booking.subscription_id else booking.show}: {place}" if with_show else place


def may_change(
    booking: Booking, show: Show | locks.LockedShow, now: datetime, *, by_staff: bool = False
) -> bool:
    """While it is held, and once it is sold until the show starts. Staff have until it ends."""
    until = show.ends_at if by_staff else show.starts_at
    is_sold = booking.status == Booking.Status.CONFIRMED and now < until
    return show.status == Show.Status.PUBLISHED and (is_sold or booking.is_live(now))


def still_open(bookings: Iterable[Booking], *, by_staff: bool = False) -> list[Booking]:
    """Those that are asked something, and whose answers can be changed."""
    now = timezone.now()
    changeable = (each for each in bookings if may_change(each, each.show, now, by_staff=by_staff))
    return [each for each in changeable if catalog_by_id(each.show_id).question_ids]


def keep_typed(bookings: Sequence[Booking], typed: Mapping[str, str]) -> None:
    """For any button of a hold's form: what has been answered so far is stored, and nothing is required."""
    if any(name.startswith(PREFIX) for name in typed):
        _save([each for each in bookings if not each.confirmed_at], typed, complete=False, staff_id=None)


def require_answered(bookings: Sequence[Booking]) -> None:
    _require(asked_before_paying(bookings))


def asked_before_paying(bookings: Sequence[Booking]) -> list[Field]:
    """An exchange brings its answers with it."""
    return fields_for([each for each in bookings if not (each.replaces_id or each.confirmed_at)])


def change(*, bookings: Sequence[Booking], typed: Mapping[str, str], staff_id: int | None = None) -> None:
    """After the sale. Staff may leave out what is required."""
    if not _save(bookings, typed, complete=not staff_id, staff_id=staff_id):
        raise Refused(_("These answers can no longer be changed."))


def _require(fields: Iterable[Field]) -> None:
    if missing := [box.title for box in fields if box.question.is_required and not box.value]:
        raise Invalid(_("Please answer: %s") % ("; ".join(missing[:3]) + "; …" * (len(missing) > 3)))


@transactions.whole_transaction
def _save(
    stale: Sequence[Booking], typed: Mapping[str, str], *, complete: bool, staff_id: int | None
) -> bool:
    """False if none of the bookings can be changed."""
    locked = locks.lock_together(stale)
    bookings = [
        each
        for each in locked.bookings
        if may_change(each, locked.shows[each.show_id], locked.now, by_staff=bool(staff_id))
    ]
    fields, changed = fields_for(bookings), []
    for box in (each for each in fields if each.name in typed):
        box.value = _cleaned(box, typed[box.name])
        changed.append(box)
    if complete:
        _require(fields)
    for booking in _store(changed, bookings):
        if booking.confirmed_at:
            history.record(booking.id, "answers_changed", staff_id=staff_id)
    return bool(bookings)


def _cleaned(box: Field, typed: str) -> str:
    text = " ".join(typed.split())
    is_printable = not any(unicodedata.category(character) in ("Cc", "Cs") for character in text)
    if text and box.options and text not in dict(box.options):
        raise Invalid(_("Choose one of the answers on offer: %s") % box.title)
    if len(text) > box.longest or not is_printable:
        problem = _("Use up to %(most)d ordinary characters: %(question)s")
        raise Invalid(problem % {"most": box.longest, "question": box.title})
    return text


def _store(fields: list[Field], bookings: list[Booking]) -> set[Booking]:
    """Returns the bookings whose answers are now others."""
    stored = {
        (a.question_id, a.booking_id, a.line_id): a for a in Answer.objects.filter(booking__in=bookings)
    }
    old, new, named, touched = [], [], [], set()
    for box in fields:
        for booking, line in box.homes:
            was = stored.get((box.question.id, booking.id, line.id if line else None))
            if line and box.question.is_name:
                if line.guest_name != box.value:
                    line.guest_name = box.value
                    named.append(line)
                    touched.add(booking)
            elif box.value != (was.text if was else ""):
                old += [was.id] if was else []
                new += [Answer(question=box.question, booking=booking, line=line, text=box.value)]
                touched.add(booking)
    Answer.objects.filter(id__in=old).delete()
    Answer.objects.bulk_create(each for each in new if each.text)
    Line.objects.bulk_update(named, ["guest_name"])
    if sold := [line for line in named if line.booking.confirmed_at]:
        topics.tickets_changed(Q(line__in=sold, status=Ticket.Status.VALID), "renamed")
    return touched


def carry_over(old: Booking, new: Booking, successors: Mapping[int, int]) -> None:
    """To the booking of an exchange. `successors` has the id of each new line by that of its old one."""
    new.answers.all().delete()
    Answer.objects.bulk_create(
        Answer(question_id=a.question_id, booking=new, line_id=successors.get(a.line_id or 0), text=a.text)
        for a in Answer.objects.filter(Q(booking=old, line=None) | Q(line__in=list(successors)))
    )


def for_the_door(tickets: Collection[Ticket]) -> dict[int, list[str]]:
    """By ticket id: that its party has a wheelchair space, and the answers that staff chose for the door."""
    said: dict[tuple[int, int | None], list[str]] = defaultdict(list)
    parties = Booking.objects.filter(id__in={each.booking_id for each in tickets})
    # One query, as every scan waits for it.
    for booking_id, has_space, shown in parties.values_list("id", _HAS_SPACE, _AT_THE_DOOR):
        said[booking_id, None] += ["Wheelchair booking"] if has_space else []
        for each in shown:
            answer = Answer(question=Question(kind=each["kind"]), text=each["text"])
            said[booking_id, each["line"]].append(f"{each['label'].rstrip(':')}: {answer}")
    return {each.id: [*said[each.booking_id, None], *said[each.booking_id, each.line_id]] for each in tickets}
