"""The ledger in double entry: each movement debits one account and credits another, by the same amount.

Money for a show is an advance sale until the show starts, and income from then on.
"""

from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from django.db import connection

from bookings.models import Account
from bookings.reports.scope import Scope
from bookings.reports.sums import ENTRIES


class Event(StrEnum):
    BROUGHT_OVER = "Brought over from the previous system"
    PAYMENT = "Payments"
    INVOICE_PAID = "Payments of invoices"
    REFUND = "Refunds"
    HANDED_BACK = "Refunds handed back"
    CREDIT = "Credit given or taken off"
    PERFORMANCE = "Performance"


# The other side of a payment is its method. A refund to a card or through the provider leaves at once. One
# at the counter is owed until someone hands it back, as in the cash-up.
# A gift card's refund is a loss, less what could be taken off the card for it.
_LEDGER = """
    SELECT m.at,
           CASE WHEN m.kind <> 'payment' THEN %(REFUND)s WHEN p.method = 'previous' THEN %(BROUGHT_OVER)s
                WHEN i.kind = 'invoice' AND p.applied THEN %(INVOICE_PAID)s ELSE %(PAYMENT)s END AS event,
           p.currency,
           CASE WHEN r.id IS NULL THEN p.method::text
                WHEN r.method IN ('cash', 'terminal', 'transfer', 'previous', 'agent') THEN 'owed'
                ELSE r.method END AS debit,
           CASE WHEN m.kind = 'overpaid' THEN 'lost'
                WHEN NOT p.applied OR i.kind = 'cash_out' THEN 'owed'
                WHEN i.kind = 'donation' THEN 'donations'
                WHEN i.kind = 'membership' THEN 'memberships'
                WHEN i.kind = 'invoice' THEN 'invoice'
                WHEN i.kind = 'gift_card' THEN CASE m.kind WHEN 'payment' THEN 'gift' ELSE 'lost' END
                ELSE 'advance' END AS credit,
           m.amount_minor AS amount, NULL::bigint AS show_id, i.fund_id,
           CASE i.kind WHEN 'membership' THEN i.tax_rate END AS rate
    FROM bookings_ledgerentry m
    JOIN bookings_payment p ON p.id = m.payment_id
    LEFT JOIN bookings_refund r ON r.id = m.refund_id
    LEFT JOIN bookings_item i ON i.id = m.item_id
    WHERE m.kind <> 'exchange'
"""
# A membership is income when it is paid, so its tax is taken out at once. It is rounded on all that is kept,
# so that refunds in parts leave no tax behind.
_MEMBERSHIP_TAX = """
    SELECT at, CASE kind WHEN 'payment' THEN %(PAYMENT)s ELSE %(REFUND)s END, currency, 'memberships', 'tax',
           (round(kept * rate / (100 + rate)) - round((kept - amount_minor) * rate / (100 + rate)))::bigint,
           NULL, NULL, rate
    FROM (SELECT m.at, m.kind, m.amount_minor, p.currency, i.tax_rate AS rate,
                 sum(m.amount_minor) OVER (PARTITION BY i.id ORDER BY m.id) AS kept
          FROM bookings_item i JOIN bookings_ledgerentry m ON m.item_id = i.id
          JOIN bookings_payment p ON p.id = m.payment_id
          WHERE i.plan_id IS NOT NULL AND i.tax_rate > 0 AND p.applied AND m.kind <> 'overpaid') change
"""
_HANDED_BACK = """
    SELECT r.handed_back_at, %(HANDED_BACK)s, p.currency,
           CASE r.method WHEN 'online' THEN 'by_hand' WHEN 'previous' THEN 'old_back' ELSE r.method END,
           CASE r.method WHEN 'online' THEN 'online' ELSE 'owed' END, m.amount_minor, NULL, NULL, NULL
    FROM bookings_refund r
    JOIN bookings_ledgerentry m ON m.refund_id = r.id
    JOIN bookings_payment p ON p.id = m.payment_id
    WHERE r.handed_back_at IS NOT NULL
"""
# What a card gains or loses with no money moving. The ledger has the rest.
_CREDIT = """
    SELECT e.at,
           CASE e.kind WHEN 'purchase_back' THEN %(REFUND)s WHEN 'imported' THEN %(BROUGHT_OVER)s
                       ELSE %(CREDIT)s END,
           c.currency,
           CASE e.kind WHEN 'purchase_back' THEN 'lost' WHEN 'imported' THEN 'previous' ELSE 'given' END,
           'gift', e.amount_minor, NULL, NULL, NULL
    FROM bookings_giftentry e JOIN bookings_giftcard c ON c.id = e.card_id
    WHERE e.method = '' AND e.kind IN ('issued', 'adjusted', 'compensation', 'purchase_back', 'imported')
"""
# A show's money leaves the advance sales, and its tickets and extras say what it was for. What they leave
# unexplained stays in `by_amount`. A fee has its ticket's tax rate.
_PERFORMED = f"""
    SELECT greatest(e.at, s.starts_at), %(PERFORMANCE)s, e.currency, part.debit, part.credit, part.amount,
           e.show_id, NULL, e.rate
    FROM ({ENTRIES}) e
    JOIN venues_show s ON s.id = e.show_id,
    LATERAL (VALUES (round(e.fee * e.rate / (100 + e.rate))::bigint)) fee (tax),
    LATERAL (VALUES
        (e.rate IS NULL, 'advance', 'by_amount', e.amount),
        (e.kind = 'ticket', 'by_amount', 'tickets', e.amount - e.tax - (e.fee - fee.tax)),
        (e.kind = 'ticket', 'by_amount', 'fees', e.fee - fee.tax),
        (e.kind = 'extra', 'by_amount', 'extras', e.amount - e.tax),
        (e.rate IS NOT NULL, 'by_amount', 'tax', e.tax)) part (applies, debit, credit, amount)
    WHERE part.applies AND e.applied AND NOT e.is_overpaid AND e.at IS NOT NULL
      AND s.starts_at < %(until)s
"""
_MOVEMENTS = f"""
    SELECT CASE WHEN at >= %(since)s THEN (at AT TIME ZONE %(zone)s)::date END AS day, event, currency,
           debit, credit, sum(amount)::bigint,
           CASE WHEN at >= %(since)s THEN show_id END AS show, fund_id, rate
    FROM ({" UNION ALL ".join([_LEDGER, _HANDED_BACK, _CREDIT, _PERFORMED, _MEMBERSHIP_TAX])}) movement
    WHERE at < %(until)s
    GROUP BY day, event, currency, debit, credit, show, fund_id, rate
    ORDER BY day, show
"""


class Movement(NamedTuple):
    """All of one kind on one day. Below zero, it goes the other way."""

    # None for all days before the scope.
    day: date | None
    event: Event
    currency: str
    debit: Account
    credit: Account
    amount_minor: int
    show_id: int | None
    fund_id: int | None
    rate: Decimal | None

    def credited(self, account: Account) -> int:
        """Less what is debited."""
        return self.amount_minor * ((self.credit == account) - (self.debit == account))


def read_movements(scope: Scope, now: datetime) -> list[Movement]:
    """One statement, so that balances and movements are of the same moment even while people buy."""
    values: dict[str, Any] = {"zone": scope.timezone, "since": scope.since, "until": min(scope.until, now)}
    with connection.cursor() as cursor:
        cursor.execute(_MOVEMENTS, values | {event.name: event.value for event in Event})
        return [
            Movement(day, Event(event), currency, Account(debit), Account(credit), *rest)
            for day, event, currency, debit, credit, *rest in cursor.fetchall()
        ]
