"""Who may shop while a show has a waiting room. Every hold checks this inside its transaction."""

import math
from collections.abc import Collection
from datetime import datetime

from django.db import connection
from django.utils.translation import gettext as _

from bookings.errors import Refused
from bookings.models.bookings import LIVE_HOLD

# These speak of an admission `a`. That its buyer has finished is read off the bookings.
# A series has no bookings of its own: those that were made in its sale name it.
_THEIRS = "b.buyer = a.buyer AND (b.show_id = a.show_id OR b.series_id = a.show_id)"
HOLDING = f"EXISTS (SELECT FROM bookings_booking b WHERE {_THEIRS} AND {LIVE_HOLD})"
_IN_THIS_TURN = f"SELECT FROM bookings_booking b WHERE {_THEIRS} AND b.created_at >= a.entered_at"
_BOUGHT = f"EXISTS ({_IN_THIS_TURN} AND b.confirmed_at IS NOT NULL)"
INSIDE = "a.show_id = %(show)s AND a.ended_at IS NULL AND a.entered_at IS NOT NULL"
# In this order, most shoppers cost one look at the bookings.
STILL_SHOPPING = f"((a.expires_at > statement_timestamp() AND NOT {_BOUGHT}) OR {HOLDING})"

_THESE_SHOPPERS = f"{INSIDE} AND a.buyer = ANY(%(buyers)s) AND {STILL_SHOPPING}"


class NotAdmitted(Refused):
    http_status = 403

    def __init__(self) -> None:
        super().__init__(_("This show has a queue, and it is not your turn now. Nothing was held."))


def admitted(show_id: int, buyers: Collection[str], *, lock: bool = False) -> set[str]:
    """With `lock`, only those whose row no one else has. They are locked ahead of `keep_inside`."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT buyer FROM bookings_admission a WHERE {_THESE_SHOPPERS}
                {"FOR NO KEY UPDATE SKIP LOCKED" if lock else ""}""",
            {"show": show_id, "buyers": list(buyers)},
        )
        return {buyer for (buyer,) in cursor.fetchall()}


def seconds_left(show_id: int, buyer: str) -> int | None:
    """The buyer's time to choose, or None if it is not their turn. Asking is a sign of life."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""UPDATE bookings_admission a SET seen_at = statement_timestamp() WHERE {_THESE_SHOPPERS}
                RETURNING a.expires_at - statement_timestamp()""",
            {"show": show_id, "buyers": [buyer]},
        )
        row = cursor.fetchone()
    return max(0, math.ceil(row[0].total_seconds())) if row else None


def keep_inside(show_id: int, buyers: Collection[str], until: datetime) -> None:
    """Keep the slots for the holds being made, which last `until`, or raise NotAdmitted.

    Only a turn's first hold makes the turn longer, or holding and releasing would keep a slot for ever.
    The update locks each row and changes `seen_at`, so a slot cannot be given away while its hold is
    uncommitted.
    """
    # Had the clock stepped back since the entry, the new booking would not count as one of this turn.
    with connection.cursor() as cursor:
        cursor.execute(
            f"""UPDATE bookings_admission a
                SET expires_at = CASE WHEN EXISTS ({_IN_THIS_TURN}) THEN a.expires_at
                                      ELSE greatest(a.expires_at, %(until)s) END,
                    seen_at = statement_timestamp(), entered_at = least(a.entered_at, statement_timestamp())
                WHERE {_THESE_SHOPPERS}""",
            {"show": show_id, "buyers": list(buyers), "until": until},
        )
        if cursor.rowcount < len(buyers):
            raise NotAdmitted


def use_turn(show_id: int, buyer: str) -> bool:
    """For an exchange, whose booking does not name the browser. False if it is not their turn."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""UPDATE bookings_admission a
                SET expires_at = statement_timestamp(), seen_at = statement_timestamp()
                WHERE {_THESE_SHOPPERS}""",
            {"show": show_id, "buyers": [buyer]},
        )
        return bool(cursor.rowcount)
