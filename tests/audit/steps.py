from unittest import mock

from django.db import connection, transaction

from bookings import audit


def corrupt(sql):
    with connection.cursor() as cursor:
        cursor.execute(f"SET CONSTRAINTS ALL IMMEDIATE; {sql}")


def unreported(corruptions, ids):
    """Those that their own check misses. Each is undone before the next."""
    missed = []
    for name, statements in corruptions.items():
        own = [check for check in audit.CHECKS if check.name == name]
        for sql in statements:
            with transaction.atomic(), mock.patch.object(audit, "CHECKS", own):
                corrupt(sql.format(**ids))
                if not audit.run_audit().breaches:
                    missed.append((name, sql))
                transaction.set_rollback(True)
    return missed
