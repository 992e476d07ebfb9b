"""The one rule for takings: every sum in a report is a sum over these rows.

The ledger's entries on bookings make the totals. A payment counts when it was paid, and a refund from when it
was first owed. An exchange carries money to the new show. Entries on items, such as gift cards, are left out.

Rows for goods say what the money was for. A ticket or an extra adds its price when the booking is
confirmed, and takes it off when it is refunded or exchanged. A resold ticket is refunded, and adds the fee
that was kept. What they leave unexplained gets its own row.

Imported bookings were sold and paid in the previous system, so they are no takings of this one.
"""

from typing import Any, NamedTuple

from django.db import connection

from bookings.reports.scope import Scope

PAYMENT, REFUND, EXCHANGE, TICKET, EXTRA = "payment", "refund", "exchange", "ticket", "extra"
# Money from the previous system that an exchange has carried to a booking of ours.
PREVIOUS = "previous"
MONEY = (PAYMENT, REFUND, EXCHANGE)

_TICKETS = """
    SELECT l.*, b.show_id, b.currency, b.channel, b.is_comp OR l.is_free AS is_comp,
           b.confirmed_at AS at, 1 AS sign
    FROM bookings_line l JOIN bookings_booking b ON b.id = l.booking_id
    UNION ALL
    SELECT l.*, b.show_id, b.currency, b.channel, b.is_comp OR l.is_free, t.voided_at, -1
    FROM bookings_ticket t JOIN bookings_line l ON l.id = t.line_id
    JOIN bookings_booking b ON b.id = l.booking_id
"""
_RESALE_FEES = """
    SELECT r.ended_at AS at, r.fee_minor, l.zone_id, l.ticket_type_id, l.tax_rate, l.booking_id,
           b.show_id, b.currency, b.channel
    FROM bookings_resale r JOIN bookings_ticket t ON t.id = r.ticket_id
    JOIN bookings_line l ON l.id = t.line_id JOIN bookings_booking b ON b.id = l.booking_id
    WHERE r.status = 'sold' AND r.fee_minor > 0
"""
_EXTRAS = """
    SELECT x.*, b.show_id, b.currency, b.channel, b.confirmed_at AS at, 1 AS sign
    FROM bookings_extraline x JOIN bookings_booking b ON b.id = x.booking_id
    UNION ALL
    SELECT x.*, b.show_id, b.currency, b.channel, x.refunded_at, -1
    FROM bookings_extraline x JOIN bookings_booking b ON b.id = x.booking_id
"""
ENTRIES = f"""
    SELECT CASE m.kind WHEN 'overpaid' THEN 'refund' ELSE m.kind END AS kind, p.currency, m.at, b.show_id,
           b.channel, (CASE r.method WHEN 'gift' THEN r.method ELSE p.method END)::text AS method, p.applied,
           NULL::text AS zone, NULL::text AS type, NULL::numeric AS rate,
           0 AS units, 0 AS comps, m.amount_minor AS amount, 0 AS tax, 0 AS fee,
           b.id AS booking_id, m.kind = 'overpaid' AS is_overpaid
    FROM bookings_ledgerentry m JOIN bookings_payment p ON p.id = m.payment_id
    JOIN bookings_booking b ON b.id = m.booking_id LEFT JOIN bookings_refund r ON r.id = m.refund_id
    UNION ALL
    SELECT 'ticket', currency, at, show_id, channel, NULL, true, zone.name, type.name, tax_rate,
           sign, sign * is_comp::int, sign * price_minor, sign * tax_minor, sign * fee_minor,
           booking_id, false
    FROM ({_TICKETS}) l JOIN venues_zone zone ON zone.id = l.zone_id
    JOIN venues_tickettype type ON type.id = l.ticket_type_id
    UNION ALL
    SELECT 'ticket', currency, at, show_id, channel, NULL, true, zone.name, type.name, tax_rate,
           0, 0, fee_minor, round(fee_minor * tax_rate / (100 + tax_rate))::bigint, fee_minor,
           booking_id, false
    FROM ({_RESALE_FEES}) l JOIN venues_zone zone ON zone.id = l.zone_id
    JOIN venues_tickettype type ON type.id = l.ticket_type_id
    UNION ALL
    SELECT 'extra', x.currency, at, show_id, channel, NULL, true, extra.name,
           concat_ws(', ', extra.name, nullif(variant.name, '')), x.tax_rate,
           sign, 0, sign * x.price_minor, sign * tax_minor, 0, booking_id, false
    FROM ({_EXTRAS}) x JOIN bookings_variant variant ON variant.id = x.variant_id
    JOIN bookings_extra extra ON extra.id = variant.extra_id
"""
_WITHIN = {
    "show_id": "show_id = %(show_id)s",
    "production_id": "production_id = %(production_id)s",
    "series_id": "booking_id IN (SELECT booking_id FROM bookings_line WHERE series_id = %(series_id)s)",
}

DIMENSIONS = ("day", "production_id", "show_id", "channel", "method", "zone", "type", "rate")


class Sum(NamedTuple):
    """The entries of one kind that share a value of one dimension."""

    currency: str
    dimension: str
    value: str
    kind: str
    # False for a payment that bought nothing, and for its refund.
    applied: bool
    units: int
    comps: int
    amount_minor: int
    tax_minor: int
    fee_minor: int


def read_sums(scope: Scope, dimensions: tuple[str, ...] = DIMENSIONS, *, for_tax: bool = False) -> list[Sum]:
    """One statement, so that all breakdowns are of the same moment even while people buy.

    `for_tax` adds the imported tickets that are given up: their tax was paid, and now comes back.
    """
    ours = (
        "(channel <> 'import' OR units < 0 OR (units = 0 AND kind = 'ticket'))"
        if for_tax
        else "channel <> 'import'"
    )
    which = " ".join(f"WHEN GROUPING({name}) = 0 THEN '{name}'" for name in dimensions)
    ids: dict[str, Any] = {name: getattr(scope, name) for name in _WITHIN}
    within = "".join(f" AND {_WITHIN[name]}" for name in ids if ids[name])
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT currency, CASE {which} END, concat({", ".join(dimensions)}), sort, applied,
                       sum(units), sum(comps), sum(amount)::bigint, sum(tax)::bigint, sum(fee)::bigint
                FROM (SELECT entry.*, production_id, (at AT TIME ZONE %(zone)s)::date AS day,
                             CASE method WHEN 'previous' THEN '{PREVIOUS}' ELSE kind END AS sort
                      FROM ({ENTRIES}) entry LEFT JOIN venues_show s ON s.id = show_id
                      WHERE at >= %(since)s AND at < %(until)s AND {ours} {within}) entry
                GROUP BY currency, sort, applied, GROUPING SETS ({", ".join(dimensions)})""",
            {"zone": scope.timezone, "since": scope.since, "until": scope.until, **ids},
        )
        return [Sum(*row) for row in cursor.fetchall()]
