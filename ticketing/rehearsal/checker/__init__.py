"""Compares what people were told with the tables and the provider's books, once the site has settled.

It shares no code with the site or its audit, and does not take the ledger's word for any sum.
"""

from collections import Counter
from collections.abc import Iterator

from ticketing.rehearsal.checker import money, shoppers, tickets
from ticketing.rehearsal.checker.tables import Query, who
from ticketing.rehearsal.history import DoubleClick, Facts, Failed, HalfSent, Mailed, Read

_UNFINISHED = """
    SELECT (SELECT count(*) FROM bookings_payment WHERE status IN ('open', 'processing'))
         + (SELECT count(*) FROM bookings_refund WHERE status IN ('owed', 'sent'))
         + (SELECT count(*) FROM bookings_sandboxsession WHERE news_due_at IS NOT NULL)
         + (SELECT count(*) FROM bookings_mail WHERE status = 'waiting')
         + (SELECT count(*) FROM bookings_booking WHERE status = 'held' AND expires_at > clock_timestamp())
         + (SELECT count(*) FROM bookings_booking b JOIN venues_show s ON s.id = b.show_id
            WHERE s.status = 'cancelled' AND b.status = 'confirmed')
"""
_HOLDS = """
    SELECT token, created_at, CASE WHEN ended_by = 'seller_came' THEN created_at
                                   WHEN status = 'expired' THEN expires_at ELSE '9999-01-01' END
    FROM bookings_booking
"""
# At least one for whoever has paid or bought, and each that the site takes for sent.
_MAILS_DUE = """
    SELECT email, greatest(1, sum(sent)) FROM (
        SELECT p.email, 0 AS sent FROM bookings_sandboxsession s JOIN bookings_payment p USING (key)
        WHERE s.status = 'paid'
        UNION ALL SELECT email, 0 FROM bookings_booking WHERE confirmed_at IS NOT NULL
        UNION ALL SELECT "to", 1 FROM bookings_mail WHERE status = 'sent') due
    WHERE email <> '' GROUP BY email
"""


def unfinished_work(query: Query) -> int:
    return query(_UNFINISHED)[0][0]


def check(facts: Facts, query: Query) -> list[str]:
    """The breaches, as sentences."""
    breaches = [
        *dict.fromkeys(each.message for each in facts.of(Failed)),
        *tickets.check(facts, query),
        *money.check(facts, query),
        *_requests(facts, query),
        *_followers(facts, query),
    ]
    if count := unfinished_work(query):
        breaches.append(f"{count} payments, refunds, mails, holds or cancellations were never finished.")
    return breaches


def _requests(facts: Facts, query: Query) -> Iterator[str]:
    if twice := [each for each in facts.of(DoubleClick) if each.first != each.second]:
        times = {token: (made_at, over_at) for token, made_at, over_at in query(_HOLDS)}
        for tokens in twice:
            # One half may be so late that the other's hold is over by then.
            (_made_at, over_at), (made_at, _over_at) = sorted(times[each] for each in tokens)
            if made_at < over_at:
                yield f"{who(tokens.first)} got two bookings from one double click."
    for turn in shoppers.lost_turns(facts, query)[0]:
        yield f"Turn {turn} was sent to the back while it waited."
    stored = {email for (email,) in query("SELECT email FROM bookings_order")}
    for email in sorted(stored & {each.email for each in facts.of(HalfSent)}):
        yield f"The form of {email} never arrived whole, but was acted on."


def _followers(facts: Facts, query: Query) -> Iterator[str]:
    if facts.follow("mail"):
        mailed = Counter(each.email for each in facts.of(Mailed))
        for email, due in query(_MAILS_DUE):
            if mailed[email] < due:
                yield f"{email} got {mailed[email]} of their {due} mails."
    if facts.follow("ledger"):
        read = Counter(each.entry_id for each in facts.of(Read))
        for (entry_id,) in query("SELECT id FROM bookings_ledgerentry"):
            if read[entry_id] != 1:
                yield f"The program that follows the ledger got entry {entry_id} {read[entry_id]} times."
