"""The manual names only what exists, and all of what is public."""

import re
from pathlib import Path

import pytest
from django.core.management import get_commands

from bookings import tallies
from bookings.errors import Refused

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def table_names(page, heading):
    """What is in backticks in the first column of the tables under that heading."""
    section = prose(ROOT / "docs" / page).split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (.+?) \|", section, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(\w+)", cell)}


@each_page
def test_every_link_leads_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


@each_page
def test_every_file_named_exists(page):
    paths = re.findall(r"`((?:bookings|static|templates|tests|ticketing|venues)/[\w./-]*)`", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_commands_listed_are_ours_and_djangos():
    commands, listed = get_commands(), table_names("running.md", "The `ticketing` command")
    assert {name for name, app in commands.items() if app == "ticketing"} <= listed
    assert listed - set(commands) == {"version"}


def test_the_variables_listed_are_those_that_are_read():
    source = "".join(
        (ROOT / f"ticketing/{name}.py").read_text() for name in ("settings", "environment", "home")
    )
    read = set(re.findall(r'(?:text|switch|positive_number|environ\.get)\("([A-Z_]+)"', source))
    not_public = {"LEASE_SECONDS", "SANDBOX_FAILURE_RATE", "XDG_DATA_HOME"}
    assert table_names("running.md", "Environment") == read - not_public


def test_renaming_an_exception_cannot_change_a_metrics_label():
    def family(error):
        return [error, *(each for child in error.__subclasses__() for each in family(child))]

    row = re.search(r"`holds_lost_total\{reason\}`(.+)", prose(ROOT / "docs/operating.md"))[1]
    reasons = set(re.findall(r"`(\w+)`", row))
    assert "sold_out" in reasons
    assert reasons <= {tallies._reason(error.__name__) for error in family(Refused)}


@each_page
def test_every_function_named_is_in_its_file(page):
    named = re.findall(r"`(\w+)`\s+in\s+`([\w/]+\.py)`", prose(page))
    defined = r"^(?:def |class )?{}\b"
    assert [
        pair for pair in named if not re.search(defined.format(pair[0]), (ROOT / pair[1]).read_text(), re.M)
    ] == []
