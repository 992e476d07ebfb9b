"""Positions as spreadsheets write them, with a decimal point or a decimal comma."""

import re
import unicodedata
from collections.abc import Iterable

from venues.plans.plan import PlanError
from venues.plans.validate import quoted

_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '’][0-9]{{3}})+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(?:[eE][+-]?[0-9]+)?"
    )
    for mark, group in (".,", ",.")
}


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that fits. 1.234 has two values."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").removeprefix("'")
    if text.isascii() and text.isdigit():
        return dict.fromkeys(_SPELLINGS, float(text))
    return {
        mark: float(re.sub(rf"[^0-9eE+\-{mark}]", "", text).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that some number in the file clearly uses."""
    return {next(iter(values)) for text in set(texts) if len(values := readings(text)) == 1}


def read_number(text: str, marks: set[str], what: str) -> float:
    values = readings(text)
    if not values:
        raise PlanError(f"{what} is {quoted(text)}, which is not a number.")
    if len(set(values.values())) == 1:
        return values.popitem()[1]
    if len(marks) != 1:
        small, large = sorted(values.values(), key=abs)
        raise PlanError(
            f"{what} is {quoted(text)}, which could be {small:g} or {large:g}. "
            "Write it without a thousands separator, or with another number of decimals."
        )
    return values[next(iter(marks))]
