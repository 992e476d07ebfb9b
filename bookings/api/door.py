"""Checking tickets in and out, and reading the door's scans."""

from datetime import datetime

from django.db.models import QuerySet
from ninja import Query, Router
from pydantic import BaseModel, Field

from bookings import models
from bookings.api.cursors import Page, read_page
from bookings.api.endpoints import Asked, Scope, Slug, not_found, one_of, reads, writes
from bookings.api.orders import ShowQuery
from bookings.api.replays import Write
from bookings.door import scans
from bookings.models import ApiKey
from venues.models import Show

router = Router(tags=["Door"])

# Longer than any barcode that an import takes.
MAX_CODE = 500


class Scan(BaseModel):
    id: int
    show: str = Field(description="The one that the door was set to.")
    outcome: str = one_of(models.Scan.Outcome.values)
    is_entry: bool = Field(description="The guest may go in, or went in.")
    is_exit: bool
    is_conflict: bool = Field(description="An offline phone let them in on a used or void ticket.")
    ticket: int | None
    place: str | None
    ticket_type_name: str | None
    door: str
    at: datetime
    undone_at: datetime | None


class CheckedIn(Scan):
    gates: list[str] = Field(description="With `wrong_gate`, where to go instead.")
    used_at: datetime | None = Field(description="With `used`, when the ticket came in.")


class ScanPage(Page[Scan]):
    pass


class ScanAsked(Asked):
    show: Slug
    code: str = Field(min_length=1, max_length=MAX_CODE, description="As it was scanned or typed.")
    door: str = Field(
        "API",
        max_length=scans.MAX_DOOR_NAME,
        description="A gate's name admits only the places of that gate.",
    )
    leaving: bool = Field(False, description="Scan them out, so that they can come in again.")


def _scans() -> QuerySet[models.Scan]:
    return models.Scan.objects.select_related(
        "show", "line__seat__section", "line__zone", "line__ticket_type"
    )


def _scan(row: models.Scan) -> Scan:
    same = ("id", "outcome", "is_entry", "is_exit", "is_conflict", "door", "at", "undone_at")
    return Scan(
        **{name: getattr(row, name) for name in same},
        show=row.show.slug,
        ticket=row.ticket_id,
        place=str(row.line) if row.line else None,
        ticket_type_name=row.line.ticket_type.name if row.line else None,
    )


@reads(router, "scans/", Scope.SCANS)
def list_scans(key: ApiKey, query: Query[ShowQuery]) -> ScanPage:
    """List scans.

    In the order in which the site heard of them. One that comes late can change the outcome of others.
    """
    found = _scans()
    if query.show:
        found = found.filter(show=query.show_id())
    if query.changed_since:
        found = found.filter(changed_at__gte=query.changed_since)
    return read_page(ScanPage, "scans/", query, found, lambda page: map(_scan, page))


@writes(router, "scans/", Scope.CHECK_IN)
def check_in(write: Write, body: ScanAsked) -> CheckedIn:
    """Check a ticket in, or out.

    A refusal is a scan too, and is answered with 201. Open the gate only if `is_entry` is true.
    """
    if not (show := Show.objects.filter(slug=body.show).exclude(status=Show.Status.DRAFT).first()):
        raise not_found("show")
    made = scans.check_in(
        show_id=show.id,
        ticket_id=scans.ticket_with_code(body.code, show.id),
        typed=body.code,
        door=scans.gates_at(show.id).named(body.door) or body.door,
        key=write.nonce,
        staff_id=write.key.pk,
        leaving=body.leaving,
    )
    ticket, outcome = made.ticket, models.Scan.Outcome
    return CheckedIn(
        **dict(_scan(made)),
        gates=scans.right_gates(ticket, made.door) if ticket and made.outcome == outcome.WRONG_GATE else [],
        used_at=ticket.admitted_at if ticket and made.outcome == outcome.USED else None,
    )
