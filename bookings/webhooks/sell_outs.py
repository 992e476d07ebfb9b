"""Says once that a show is sold out, and once that it has places again. A held place is not sold."""

from collections.abc import Collection

from bookings.db import rows, transactions
from bookings.models.webhooks import Topic
from bookings.sweeps import nudge
from bookings.webhooks import topics

_HAS_FREE = """EXISTS (
    SELECT FROM venues_price price WHERE price.show_id = s.id AND EXISTS (
        SELECT FROM bookings_place p
        WHERE p.show_id = s.id AND p.zone_id = price.zone_id AND p.status = 'free'))"""
_HAS_HOLDS = "EXISTS (SELECT FROM bookings_booking b WHERE b.show_id = s.id AND b.status = 'held')"
_COMING = "s.status = 'published' AND NOT s.is_series AND s.ends_at > statement_timestamp()"
# By id, because two transactions that add the same row wait for each other.
_MARK = f"""
    WITH marked AS (
        INSERT INTO bookings_sellout (show_id)
        SELECT s.id FROM venues_show s WHERE s.id = ANY(%s) AND NOT {_HAS_FREE} AND NOT {_HAS_HOLDS}
        ORDER BY s.id ON CONFLICT DO NOTHING RETURNING show_id)
    SELECT slug FROM venues_show JOIN marked ON show_id = id"""
_UNMARK = f"""
    DELETE FROM bookings_sellout USING venues_show s
    WHERE s.id = show_id AND {_COMING} AND {_HAS_FREE} RETURNING slug"""


def note_sale(show_ids: Collection[int]) -> None:
    """The last step of a transaction that has sold places of these shows."""
    if full := _without_free_places(show_ids):
        _mark(full)
        # Two last sales at once each see the other's hold.
        nudge("watch_sell_outs")


def watch_sell_outs() -> int:
    """Finds what no sale caused, such as blocking the last seat, and the places that came back."""
    if not _is_watched():
        return 0
    return _unmark() + sum(_mark_alone(show_id) for show_id in _without_free_places())


def _is_watched() -> bool:
    return topics.is_wanted(Topic.SHOW_SOLD_OUT, Topic.SHOW_AVAILABLE)


def _without_free_places(show_ids: Collection[int] | None = None) -> list[int]:
    """Of those that are not marked yet."""
    if show_ids is not None and not _is_watched():
        return []
    (found,) = rows.run(
        f"""SELECT s.id FROM venues_show s
            WHERE {_COMING} {"" if show_ids is None else "AND s.id = ANY(%(shows)s)"} AND NOT {_HAS_FREE}
              AND NOT EXISTS (SELECT FROM bookings_sellout WHERE show_id = s.id)""",
        {"shows": list(show_ids or ())},
    )
    return [show_id for (show_id,) in found]


def _mark(show_ids: list[int]) -> int:
    (marked,) = rows.run(_MARK, [show_ids])
    topics.note(Topic.SHOW_SOLD_OUT, [{"show": slug} for (slug,) in marked])
    return len(marked)


@transactions.whole_transaction
def _mark_alone(show_id: int) -> int:
    """A sale that meets this row waits for it, so this must not stall."""
    rows.run(f"SELECT {transactions.timeouts()}")
    return _mark([show_id])


@transactions.whole_transaction
def _unmark() -> int:
    _limits, back = rows.run(f"SELECT {transactions.timeouts()}; {_UNMARK}")
    topics.note(Topic.SHOW_AVAILABLE, [{"show": slug} for (slug,) in back])
    return len(back)
