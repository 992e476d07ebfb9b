"""A rehearsal's findings, as lines of text and as one page of HTML that needs nothing else."""

from collections import Counter
from dataclasses import dataclass
from statistics import median

from django.template.loader import render_to_string

from ticketing.environment import usable_cores
from ticketing.rehearsal.measures import SAFE_LOAD, SHOPPING_MINUTES, percentile
from ticketing.rehearsal.run import Outcome

WIDTH, HEIGHT = 600, 160
MAX_NAMED = 50
CUT_SHORT = "The crowd was stopped after %d s, so not everything was tried. Give it more with --seconds."

Series = list[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    title: str
    top: float
    seconds: int
    # Each line's name and points.
    lines: list[tuple[str, str]]


def facts(outcome: Outcome) -> list[tuple[str, str]]:
    measures, holds = outcome.measures, outcome.sale.hold_seconds_taken
    answers = [each for second in measures.latencies.values() for each in second]
    memory = [moment.memory_mb for moment in measures.moments] or [0]
    rows = [
        (
            "Sold and not refunded",
            f"{outcome.sold:,} of {outcome.places:,} places, after {outcome.sale_seconds:.0f} s",
        ),
        ("The shared status then said", outcome.final_phase.replace("_", " ")),
        ("Most shoppers at once", f"{outcome.most_shoppers}, with a limit of {outcome.script.shoppers}"),
        ("Most from one address", f"{outcome.most_at_one_address}, with a limit of {outcome.script.share}"),
        ("Slow tabs let in", f"{outcome.sale.slow_tabs_let_in:,}"),
        (
            "Requests",
            f"{measures.statuses.total():,}, of which {len(measures.unanswered.requests):,} got no answer",
        ),
        (
            "Answer time",
            f"{percentile(answers, 0.5) * 1000:.0f} ms median, {percentile(answers, 0.99) * 1000:.0f} ms p99",
        ),
        ("The site then finished its work in", f"{outcome.settle_seconds:.0f} s"),
        (
            "Memory",
            f"{memory[0]:.0f} MB at the start, {max(memory):.0f} at the most, {memory[-1]:.0f} at the end",
        ),
    ]
    if joining := outcome.joining:
        polls = f"; then {joining.polls_per_second:,.0f} polls a second" if joining.polls_per_second else ""
        rate = joining.visitors / joining.seconds
        rows.insert(
            0, ("Joined", f"{joining.visitors:,} in {joining.seconds:.0f} s ({rate:,.0f} a second){polls}")
        )
    if tenth := len(holds) // 10:
        first, last = (median(part) * 1000 for part in (holds[:tenth], holds[-tenth:]))
        rows.append(("Median hold", f"{first:.0f} ms in the first tenth, {last:.0f} ms in the last"))
    return rows


def tallies(outcome: Outcome) -> dict[str, list[tuple[str, int]]]:
    unanswered = outcome.measures.unanswered
    causes = unanswered.by_cause() + Counter({"nothing explains it": len(unanswered.unexplained())})
    found = {
        "How it ended for the buyers": outcome.sale.outcomes.most_common(),
        "What the season had": list(outcome.season.items()),
        "Faults that happened": list(outcome.faults.items()),
        "Why requests got no answer": causes.most_common(),
    }
    return {heading: counts for heading, counts in found.items() if counts}


def as_text(outcome: Outcome) -> str:
    lines = [f"{name}: {value}" for name, value in facts(outcome)]
    for heading, counts in tallies(outcome).items():
        lines.append(f"{heading}: " + ", ".join(f"{name} ×{count:,}" for name, count in counts))
    lines += [f"UNEXPLAINED: {each}" for each in outcome.measures.unanswered.unexplained()[:MAX_NAMED]]
    if outcome.was_cut_short:
        lines.append(CUT_SHORT % outcome.script.seconds)
    if advice := outcome.advice:
        lines.append(f"Set at most: {advice.shoppers:,} shopping at once, {advice.per_minute:,} a minute.")
    return "\n".join(
        [*lines, *(f"BREACH: {breach}" for breach in outcome.breaches)]
        if outcome.breaches
        else [*lines, "No breach."]
    )


def as_html(outcome: Outcome) -> str:
    moments, latencies = outcome.measures.moments, sorted(outcome.measures.latencies.items())

    def over_time(name: str) -> Series:
        return [(moment.second, getattr(moment, name)) for moment in moments]

    def milliseconds(share: float) -> Series:
        return [(second, percentile(values, share) * 1000) for second, values in latencies]

    charts = [
        _chart("Places", {"sold": over_time("sold"), "held": over_time("held")}),
        _chart("Queue", {"waiting": over_time("waiting"), "shopping": over_time("shopping")}),
        _chart("Answer time (ms)", {"slowest 1%": milliseconds(0.99), "median": milliseconds(0.5)}),
        _chart("Memory (MB)", {"whole site": over_time("memory_mb")}),
    ]
    context = {
        "outcome": outcome,
        "facts": facts(outcome),
        "cut_short": outcome.was_cut_short and CUT_SHORT % outcome.script.seconds,
        "tallies": tallies(outcome).items(),
        "unexplained": outcome.measures.unanswered.unexplained()[:MAX_NAMED],
        "charts": charts,
        "cores": len(usable_cores()),
        "load": round(SAFE_LOAD * 100),
        "minutes": SHOPPING_MINUTES,
    }
    return render_to_string("rehearsal/report.html", context)


def _chart(title: str, series: dict[str, Series]) -> Chart:
    points = [point for line in series.values() for point in line]
    right, top = (max([1, *(point[axis] for point in points)]) for axis in (0, 1))
    lines = [
        (name, " ".join(f"{x / right * WIDTH:.1f},{HEIGHT - y / top * HEIGHT:.1f}" for x, y in line))
        for name, line in series.items()
    ]
    return Chart(title, top, round(right), lines)
