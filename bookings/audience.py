"""Who is concerned by a show. A change, a cancellation and a message to everyone all ask here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet

from bookings.models import Booking
from bookings.models.bookings import LIVE_HOLD


class Role(StrEnum):
    BUYER = "buyer"
    # Someone who was passed a ticket.
    HOLDER = "holder"
    # A reservation, an offer from the waitlist, or a hold whose buyer has given an address.
    HOLD = "hold"
    PARTY = "party"


# Plain SQL, because it runs under the show's exclusive lock, which keeps every buyer waiting.
# A cancelled show keeps the audience that it had at the time.
_EVERYONE = f"""
    SELECT CASE WHEN b.confirmed_at IS NULL THEN 'hold' ELSE 'buyer' END AS role, b.id AS booking_id,
           NULL::bigint AS ticket_id, NULL::bigint AS party_id, b.email AS address, b.language
    FROM bookings_booking b
    WHERE b.show_id = %(show)s AND (b.confirmed_at IS NOT NULL OR b.channel = 'phone' OR b.email <> '')
      AND (b.status = 'confirmed' OR {LIVE_HOLD} OR b.ended_by = 'show_cancelled')
    UNION ALL
    SELECT 'holder', b.id, t.id, NULL, t.holder_email, b.language
    FROM bookings_booking b JOIN bookings_ticket t ON t.booking_id = b.id
    WHERE b.show_id = %(show)s AND t.holder_email <> '' AND (t.status = 'valid' OR EXISTS (
        SELECT FROM bookings_mail m
        WHERE m.booking_id = b.id AND m.ticket_id = t.id AND m.kind = 'show_cancelled'))
    UNION ALL
    SELECT 'party', NULL, NULL, id, email, language
    FROM bookings_waitlistentry WHERE show_id = %(show)s AND status = 'waiting'
"""
# A zone is named only on a standing ticket.
_HAS_ONE_OF = """
    EXISTS (SELECT FROM bookings_line l LEFT JOIN bookings_ticket t ON t.line_id = l.id
            WHERE l.booking_id = everyone.booking_id AND (t.id IS NULL OR t.status = 'valid')
              AND (everyone.ticket_id IS NULL OR everyone.ticket_id = t.id)
              AND (l.ticket_type_id = ANY(%(type)s) OR l.seat_id = ANY(%(seat)s)
                   OR l.seat_id IS NULL AND l.zone_id = ANY(%(zone)s)))
    OR role <> 'holder' AND EXISTS (
        SELECT FROM bookings_extraline x
        WHERE x.booking_id = everyone.booking_id AND NOT x.refunded AND x.variant_id = ANY(%(extra)s))
"""
PARTS = ("type", "seat", "zone", "extra")


@dataclass(frozen=True)
class Audience:
    """A query with a row per person: role, booking_id, ticket_id, party_id, address and language."""

    sql: str
    values: dict[str, Any]

    def once_per_address(self) -> "Audience":
        """As a buyer, where an address is more than one thing."""
        return Audience(
            f"""SELECT DISTINCT ON (lower(address)) * FROM ({self.sql}) people WHERE address <> ''
                ORDER BY lower(address), role <> 'buyer', role <> 'holder', booking_id DESC NULLS LAST""",
            self.values,
        )

    def count_mails(self) -> int:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT count(*) FROM ({self.sql}) people WHERE address <> ''", self.values)
            return cursor.fetchone()[0]

    def bookings_without_address(self) -> QuerySet[Booking]:
        """Staff have to tell these people themselves. Those with a name come first."""
        query = f"SELECT booking_id FROM ({self.sql}) people WHERE address = ''"
        with connection.cursor() as cursor:
            cursor.execute(query, self.values)
            ids = [booking_id for (booking_id,) in cursor.fetchall()]
        return (
            Booking.objects.filter(id__in=ids).alias(nameless=Q(name="")).order_by("nameless", "name", "id")
        )


def audience_of(
    show_id: int, *, roles: Collection[Role] = tuple(Role), having: Mapping[str, list[int]] | None = None
) -> Audience:
    """`having` leaves only those with one of these ticket types, seats, standing zones or extras."""
    values: dict[str, Any] = {"show": show_id, "roles": [str(role) for role in roles]}
    sql = f"SELECT * FROM ({_EVERYONE}) everyone WHERE role = ANY(%(roles)s)"
    if having is not None:
        values |= {part: having.get(part, []) for part in PARTS}
        sql += f" AND ({_HAS_ONE_OF})"
    return Audience(sql, values)
