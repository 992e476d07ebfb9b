from django.db import connection, transaction

from bookings.audit import run_audit
from tests.audit.corruptions import copy, drop, update
from tests.door.door_steps import ask, oversold_show, queued, remedy, scan, send, volunteer

ANY_REMEDY = "ALTER TABLE venues_standingroom DROP CONSTRAINT no_overselling_without_a_remedy;"

DOOR_CORRUPTIONS = {
    "admitted_beyond_capacity": [update("ticket", "admitted_at = now()", "status = 'valid'")],
    "oversold_without_a_remedy": [
        ANY_REMEDY + "UPDATE venues_standingroom SET compensation_minor = 0",
        "UPDATE venues_zone SET standing_capacity = NULL",
    ],
    "admitted_twice": [
        "DROP INDEX one_admission_per_line;" + copy("scan", "outcome = 'admitted'", key="'twin'")
    ],
    "admitted_ticket_is_unused": [update("ticket", "admitted_at = NULL", "true")],
    "offline_scan_is_misrecorded": [
        update("scan", "is_conflict = false", "true"),
        update("scan", "offline = 'refused'", "outcome = 'admitted'"),
    ],
    "double_entry_is_not_reported": [
        update("scan", "is_conflict = false, outcome = 'returned'", "is_conflict"),
        update("scan", "undone_at = now()", "outcome = 'out'"),
    ],
    "entry_has_no_admission": [update("scan", "undone_at = now()", "outcome = 'admitted'")],
    "count_differs_from_scans": [update("scan", "left_at = now()", "outcome = 'admitted'")],
    "remedy_given_twice": [drop("remedy", "one_remedy_per_ticket") + copy("remedy", "true")],
    "remedy_is_not_what_was_promised": [
        update("remedy", "compensation_minor = 999", "true"),
        update("volunteer", "compensation_minor = 1001", "true"),
        update("ticket", "status = 'valid'", "true"),
        update("ticket", "admitted_at = now()", "status = 'refunded'"),
    ],
    "compensation_differs_from_remedies": [
        update("giftentry", "amount_minor = 1", "true"),
        "DELETE FROM bookings_remedy",
    ],
    "not_told_of_remedy": ["DELETE FROM bookings_mail WHERE kind = 'compensated'"],
}


def test_every_corruption_of_an_oversold_evening_is_reported_by_its_check(db):
    show, (inside, willing, turned_away, _late) = oversold_show(1, 3, parties=[1, 1, 1, 1])
    ask(show)
    volunteer(willing)
    scan(show, inside)
    scan(show, inside, leaving=True)
    scan(show, inside)
    send(show, queued(inside))
    scan(show, turned_away)
    remedy(willing)
    remedy(turned_away)
    assert run_audit().breaches == []
    for name, corruptions in DOOR_CORRUPTIONS.items():
        for sql in corruptions:
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute(f"SET CONSTRAINTS ALL IMMEDIATE; {sql}")
                assert name in {breach.check for breach in run_audit().breaches}, sql
                transaction.set_rollback(True)
