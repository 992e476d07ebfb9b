"""Runs an import: at once for the command, and for staff's uploads in as many goes as it takes."""

import time
from collections.abc import Iterator
from dataclasses import asdict, replace

from django.utils import translation

from bookings.db import locks, transactions
from bookings.db.leases import SWEEP_SECONDS
from bookings.errors import Busy
from bookings.imports import cards, people, sales, subscribers
from bookings.imports.columns import Kind
from bookings.imports.reports import Options, Report
from bookings.imports.tables import Table, open_table
from bookings.models import Upload
from bookings.sweeps import nudge
from venues.plans.plan import PlanError


def table_of(content: bytes, options: Options) -> Table:
    """Raises PlanError."""
    return open_table(
        content,
        kind=options.kind,
        encoding=options.encoding,
        chosen=options.columns,
        date_order=options.dates,
    )


def run(
    table: Table, options: Options, *, save: bool, staff_id: int | None = None, seconds: float = 0
) -> Report:
    """Each batch commits by itself, and a second run passes over what is done. Raises PlanError.

    With `seconds`, it stops after saving for that long.
    """
    if table.unsettled:
        raise PlanError(" ".join(table.unsettled))
    if not table.records:
        raise PlanError("The file has a header, but no lines below it.")
    report, stop_at = Report(kind=table.kind.value, warnings=table.warnings), 0.0
    with translation.override("en"):
        try:
            for _batch in _steps(table, report, options, save, staff_id):
                stop_at = stop_at or (time.monotonic() + seconds if report.new else 0)
                if seconds and stop_at and time.monotonic() > stop_at:
                    report.is_finished = False
                    break
        except Busy:
            report.is_finished = False
    return report


def _steps(
    table: Table, report: Report, options: Options, save: bool, staff_id: int | None
) -> Iterator[None]:
    if table.kind == Kind.TICKETS:
        return sales.import_tickets(table, report, options, save=save, staff_id=staff_id)
    if table.kind == Kind.GIFT_CARDS:
        return cards.import_cards(table, report, currency=options.currency, save=save)
    if table.kind == Kind.SUBSCRIBERS:
        return subscribers.import_subscribers(table, report, venue_name=options.venue, save=save)
    return people.import_customers(table, report, save=save)


def start(upload: Upload, *, seconds: float) -> None:
    """Twice is once. What the time is too short for is left to the sweep."""
    waiting = Upload.objects.filter(id=upload.id, status=Upload.Status.PREVIEW, options=upload.options)
    if waiting.update(status=Upload.Status.RUNNING, report={}):
        _go_on(upload, seconds)


def finish_imports() -> int:
    """The sweep."""
    upload = Upload.objects.filter(status=Upload.Status.RUNNING).order_by("created_at").first()
    return _go_on(upload, SWEEP_SECONDS / 2) if upload else 0


def _go_on(upload: Upload, seconds: float) -> int:
    options = Options(**upload.options)
    try:
        table = table_of(bytes(upload.content), options)
        report = run(table, options, save=True, staff_id=upload.staff_id, seconds=seconds)
    except PlanError as error:
        report = Report(kind=options.kind, warnings=[f"{error} The import stopped."])
    _record(upload, report)
    if not report.is_finished:
        nudge("finish_imports")
    return report.new


@transactions.whole_transaction
def _record(upload: Upload, report: Report) -> None:
    """What earlier goes added counts as new, though this one found it there."""
    locks.lock_form(f"upload {upload.id}")
    row = Upload.objects.filter(id=upload.id)
    before, status = row.values_list("report", "status").first() or ({}, "")
    added = before.get("new", 0)
    total = replace(report, new=report.new + added, already=max(0, report.already - added))
    for currency, amount_minor in before.get("worth_minor", {}).items():
        total.add_worth(amount_minor, currency)
    total.sample = before.get("sample") or report.sample
    is_done = report.is_finished or status == Upload.Status.DONE
    row.update(report=asdict(total), **({"status": Upload.Status.DONE, "content": b""} if is_done else {}))
