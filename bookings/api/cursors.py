"""Pages of a list that miss no row and repeat none, while others write to its table.

Rows come by id. Ids are drawn before their transactions commit, so a row can turn up behind a higher one.
But whoever has drawn an id keeps a lock on its sequence until they end. So a reader notes the highest id that
it can see, waits for those who have that lock now, and reads no further. Selling writes nothing for this.
"""

import time
import zlib
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import urlencode

from django.conf import settings
from django.db.models import Model, QuerySet
from pydantic import AwareDatetime, BaseModel, Field, field_validator

from bookings.api.problems import ROOT
from bookings.db import rows, transactions
from bookings.errors import Busy, Invalid

T = TypeVar("T")
P = TypeVar("P", bound="Page[Any]")

PAGE_SIZE, MAX_PAGE_SIZE = 100, 200
# A sale's transactions take hundredths of a second, and wait 2 s for a lock.
WAITS_SECONDS, LOOK_EVERY_SECONDS = 5.0, 0.005
EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)

# Whatever is not visible yet is stamped later than the start of the oldest transaction that is running.
_AS_OF = """
    SELECT least(statement_timestamp(), min(xact_start)) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"""
_WRITERS = """
    SELECT virtualtransaction FROM pg_locks
    WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND relation = pg_get_serial_sequence(%s, 'id')::regclass
      AND mode = 'RowExclusiveLock' AND pid <> pg_backend_pid()"""


class Paging(BaseModel):
    cursor: Annotated[str | None, Field(pattern=r"^[0-9]{1,18}\.[0-9]{1,17}\.[0-9]{1,10}$")] = Field(
        None, description="That of the page before. Send the same filters with it."
    )
    limit: int = Field(PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE, description="The most results on a page.")
    changed_since: AwareDatetime | None = Field(
        None, description="Only what is new or has changed since then. Give the `as_of` of your last reading."
    )

    @field_validator("changed_since")
    @classmethod
    def _in_utc(cls, instant: datetime | None) -> datetime | None:
        """PostgreSQL knows fewer offsets than Python does."""
        return instant and min(max(instant, EPOCH), EPOCH.replace(year=9000)).astimezone(UTC)


class Page(BaseModel, Generic[T]):
    results: list[T]
    next: str | None = Field(description="The address of the next page. Null on the last.")
    cursor: str = Field(description="Leads to what comes after this page, now or at any later time.")
    as_of: datetime = Field(description="The pages so far have every change that was made before this time.")


def read_page(
    kind: type[P],
    path: str,
    query: Paging,
    found: QuerySet[Any],
    describe: Callable[[list[Any]], Iterable[Any]],
) -> P:
    as_of, highest = settled(found.model)
    after, filters = 0, _checksum_of_filters(path, query)
    if query.cursor:
        after, first_as_of, first_filters = map(int, query.cursor.split("."))
        if first_filters != filters:
            raise Invalid(
                "This cursor is from another list, or one with other filters, so it would skip rows. "
                "Start each new changed_since without a cursor."
            )
        as_of = min(as_of, EPOCH + first_as_of * MICROSECOND)
    with transactions.one_snapshot():
        page = list(found.filter(id__gt=after, id__lte=highest).order_by("id")[: query.limit + 1])
        results = list(describe(page[: query.limit]))
    last = page[len(results) - 1].id if page else after
    cursor = f"{last}.{(as_of - EPOCH) // MICROSECOND}.{filters}"
    following = next_address(path, query, cursor) if len(page) > query.limit else None
    return kind(results=results, next=following, cursor=cursor, as_of=as_of)


def _checksum_of_filters(path: str, query: Paging) -> int:
    """Without defaults, so that a stored cursor outlasts a release that adds a filter."""
    sent = query.model_dump(mode="json", exclude_defaults=True, exclude={"cursor", "limit"})
    return zlib.crc32(f"{path}?{urlencode(sorted(sent.items()))}".encode())


def next_address(path: str, query: BaseModel, cursor: object) -> str:
    sent = query.model_dump(mode="json", exclude_defaults=True) | {"cursor": cursor}
    return f"{settings.SITE_URL}{ROOT}{path}?{urlencode(sent)}"


def settled(model: type[Model]) -> tuple[datetime, int]:
    """A time before which no change, and an id up to which no row, can still turn up."""
    table = model._meta.get_field("id").model._meta.db_table
    [(as_of,)], [(highest,)], writers = rows.run(
        f"{_AS_OF}; SELECT coalesce(max(id), 0) FROM {table}; {_WRITERS}", [table]
    )
    waited_for, give_up_at = set(writers), time.monotonic() + WAITS_SECONDS
    while waited_for:
        if time.monotonic() > give_up_at:
            raise Busy("Something is still being written that this list must not miss. Ask again shortly.")
        time.sleep(LOOK_EVERY_SECONDS)
        waited_for &= set(rows.run(_WRITERS, [table])[0])
    return as_of, highest
