"""What staff have said about a file, and what came of importing it."""

from dataclasses import dataclass, field
from typing import Any

from venues.money import format_money
from venues.plans.changes import counted


@dataclass
class Options:
    """Empty values are worked out from the file. Plain values only, as they are stored with an upload."""

    kind: str = ""
    encoding: str = ""
    # A heading for each column, or "" for none.
    columns: dict[str, str] = field(default_factory=dict)
    # The slug of a show, a series or a production, by what the file calls it. "" leaves its lines out.
    shows: dict[str, str] = field(default_factory=dict)
    dates: str = ""
    # Of subscribers.
    venue: str = ""
    # Of gift cards.
    currency: str = ""
    mail: bool = False


@dataclass
class Report:
    kind: str = ""
    # Tickets, customers, gift cards or subscribers' places.
    new: int = 0
    already: int = 0
    # What the new tickets or gift cards are worth, by currency.
    worth_minor: dict[str, int] = field(default_factory=dict)
    # Each line that is left out, with the reason.
    left_out: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The first few that are new, as they were read.
    sample: list[list[str]] = field(default_factory=list)
    # For each show that the file names: its words for it, how many lines, our slug, and why there is none.
    shows: list[dict[str, Any]] = field(default_factory=list)
    # False if its time ran out. Another run carries on.
    is_finished: bool = True

    @property
    def problems(self) -> list[str]:
        """Lines that are left out for one reason are named together."""
        lines: dict[str, list[int]] = {}
        for number, reason in sorted(self.left_out):
            lines.setdefault(reason, []).append(number)
        return [f"{name_lines(numbers)}: {reason}" for reason, numbers in lines.items()]

    @property
    def what_is_new(self) -> str:
        return counted(
            self.new, "subscriber place" if self.kind == "subscribers" else self.kind[:-1].replace("-", " ")
        )

    @property
    def summary(self) -> str:
        there = f" Here already: {self.already:,}." if self.already else ""
        left_out = f" Left out: {counted(len(self.left_out), 'line')}." if self.left_out else ""
        worth = " and ".join(format_money(total, currency) for currency, total in self.worth_minor.items())
        return f"{self.what_is_new}.{there}{left_out}{f' Worth: {worth}.' if worth else ''}"

    def add_worth(self, amount_minor: int, currency: str) -> None:
        self.worth_minor[currency] = self.worth_minor.get(currency, 0) + amount_minor

    def note(self, cells: list[str]) -> None:
        if len(self.sample) < SAMPLE_SIZE:
            self.sample.append(cells)


SAMPLE_SIZE = 10


def name_lines(numbers: list[int]) -> str:
    """With runs shortened to their first and last."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    named = ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in runs)
    return f"Line{'s' * (len(set(numbers)) > 1)} {named}"
