"""A site's takings and cash-up as plain values. `python -m tests.upgrades.books` prints those of the home."""

import json
from dataclasses import asdict

import django

# Those that every release has.
BREAKDOWNS = ("day", "show_id", "channel", "method", "zone", "type", "rate")
FIGURES = ("tickets", "comps", "extras", "paid_minor", "refunded_minor", "takings_minor", "tax_minor")


def figures(row):
    return {name: getattr(row, name) for name in FIGURES}


def read_books():
    from bookings.reports.cash_up import cash_up
    from bookings.reports.scope import Scope
    from bookings.reports.takings import takings

    always = Scope("UTC")
    return {
        "takings": {
            each.currency: {"total": figures(each.total)}
            | {
                name: {getattr(row.about, "slug", row.label): figures(row) for row in rows}
                for name, rows in each.by.items()
                if name in BREAKDOWNS
            }
            for each in takings(always)
        },
        "cash_up": [asdict(till) for till in cash_up(always)],
    }


if __name__ == "__main__":
    from ticketing import database

    django.setup()
    with database.running_database():
        print(json.dumps(read_books()))
