"""STALLS and Stalls are one section. A seat is known by its names, so a new spelling must not replace it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable

from venues.plans.plan import PlanSeat
from venues.plans.text import name_key
from venues.plans.validate import quoted

MAX_WARNINGS = 10


def unify_spelling(seats: list[PlanSeat], known: list[PlanSeat]) -> list[str]:
    """Rename the seats in place, and return the warnings. `known` are the seats that the venue has."""
    renamed = {
        "section": _unify_names("section", seats, known),
        "zone": _unify_names("zone", seats, known),
        "row": _unify_rows(seats, known) | _keep_numbers("row", lambda seat: seat.section, seats, known),
        "seat": _keep_numbers("number", lambda seat: (seat.section, seat.row), seats, known),
    }
    return [
        f"The {what} {quoted(typed)} was taken to be {quoted(name)}."
        for what, names in renamed.items()
        for typed, name in list(names.items())[:MAX_WARNINGS]
    ] + _lookalikes(seats)[:MAX_WARNINGS]


def _lookalikes(seats: list[PlanSeat]) -> list[str]:
    """Some halls do have a row A and a row a, so staff decide."""
    first: dict[tuple[str, str, str], PlanSeat] = {}
    warnings = []
    for seat in seats:
        other = first.setdefault((seat.section, name_key(seat.row), _number_key(seat.number)), seat)
        if other.key != seat.key:
            one, two = (quoted(f"{each.row} {each.number}") for each in (other, seat))
            warnings.append(
                f"{one} and {two} in {quoted(seat.section)} are sold as two seats. Is that right?"
            )
    return warnings


def _unify_names(part: str, seats: list[PlanSeat], known: list[PlanSeat]) -> dict[str, str]:
    """The venue's spelling wins, and else the commonest in the file."""
    in_venue = dict.fromkeys(getattr(seat, part) for seat in known)
    chosen = {name_key(name): name for name in in_venue}
    renamed = {}
    for typed, _count in Counter(getattr(seat, part) for seat in seats).most_common():
        if typed not in in_venue and (name := chosen.setdefault(name_key(typed), typed)) != typed:
            renamed[typed] = name
    for seat in seats if renamed else ():
        setattr(seat, part, renamed.get(getattr(seat, part), getattr(seat, part)))
    return renamed


def _unify_rows(seats: list[PlanSeat], known: list[PlanSeat]) -> dict[str, str]:
    """Rows A and a of a section are one, unless they share a seat number or the venue has both."""
    in_venue = {(seat.section, seat.row) for seat in known}
    rows = defaultdict(list)
    for seat in seats:
        rows[seat.section, name_key(seat.row)].append(seat)
    renamed: dict[str, str] = {}
    for (section, _key), row in rows.items():
        spellings = [name for name, _count in Counter(seat.row for seat in row).most_common()]
        stored = [name for name in spellings if (section, name) in in_venue]
        if len(spellings) > 1 and len(stored) < 2 and len({seat.number for seat in row}) == len(row):
            name = (stored or spellings)[0]
            renamed |= {typed: name for typed in spellings if typed != name}
            for seat in row:
                seat.row = name
    return renamed


def _keep_numbers(
    part: str, within: Callable[[PlanSeat], Hashable], seats: list[PlanSeat], known: list[PlanSeat]
) -> dict[str, str]:
    """Row a is the venue's row A, and seat 1 its seat 01, unless the file or the venue has both."""
    if not known:
        return {}
    in_file, in_venue = ({(within(seat), getattr(seat, part)) for seat in each} for each in (seats, known))
    missing = defaultdict(list)
    for place, name in in_venue - in_file:
        missing[place, _number_key(name)].append(name)
    new = in_file - in_venue if missing else set()
    rivals = Counter((place, _number_key(typed)) for place, typed in new)
    renamed = {}
    for seat in seats if new else ():
        place, typed = within(seat), getattr(seat, part)
        key = place, _number_key(typed)
        if (place, typed) in new and len(missing.get(key, ())) == rivals[key] == 1:
            renamed[typed] = missing[key][0]
            setattr(seat, part, missing[key][0])
    return renamed


def _number_key(text: str) -> str:
    """Spreadsheets drop leading zeros."""
    return name_key(text).lstrip("0") or text
