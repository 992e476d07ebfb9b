"""Who may shop while a show has a waiting room. Every hold checks this inside its transaction."""

from collections.abc import Collection
from datetime import datetime

from django.db import connection
from django.utils.translation import gettext as _

from bookings.errors import Refused

# These speak of an admission `a`. That its buyer has finished is read off the bookings.
HOLDING = """EXISTS (SELECT FROM bookings_booking b WHERE b.show_id = a.show_id AND b.buyer = a.buyer
                     AND b.status = 'held' AND b.expires_at > statement_timestamp())"""
_FINISHED = """EXISTS (SELECT FROM bookings_booking b WHERE b.show_id = a.show_id AND b.buyer = a.buyer
                       AND b.status <> 'held' AND b.created_at >= a.entered_at)"""
INSIDE = "a.show_id = %(show)s AND a.ended_at IS NULL AND a.entered_at IS NOT NULL"
STILL_SHOPPING = f"({HOLDING} OR (a.expires_at > statement_timestamp() AND NOT {_FINISHED}))"

_THESE_SHOPPERS = f"{INSIDE} AND a.buyer = ANY(%(buyers)s) AND {STILL_SHOPPING}"


class NotAdmitted(Refused):
    http_status = 403

    def __init__(self) -> None:
        super().__init__(_("This show has a queue, and it is not your turn now. Nothing was held."))


def admitted(show_id: int, buyers: Collection[str]) -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT buyer FROM bookings_admission a WHERE {_THESE_SHOPPERS}",
            {"show": show_id, "buyers": list(buyers)},
        )
        return {buyer for (buyer,) in cursor.fetchall()}


def keep_inside(show_id: int, buyers: Collection[str], until: datetime) -> None:
    """Make the admissions last as long as the holds being made, or raise NotAdmitted.

    The update locks each row, so a slot cannot be given away while its hold is uncommitted.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            f"""UPDATE bookings_admission a
                SET expires_at = CASE WHEN {HOLDING} THEN a.expires_at ELSE %(until)s END
                WHERE {_THESE_SHOPPERS}""",
            {"show": show_id, "buyers": list(buyers), "until": until},
        )
        if cursor.rowcount < len(buyers):
            raise NotAdmitted
