"""Django's sessions in the database, read with plain SQL: the ORM took a tenth of a scan at the door."""

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from bookings.db import rows


# Its name is part of every session's signature, so it stays that of Django's.
class SessionStore(db.SessionStore):
    def load(self) -> dict[str, object]:
        live = (
            f"SELECT session_data FROM {Session._meta.db_table} WHERE session_key = %s AND expire_date > %s"
        )
        (found,) = rows.run(live, [self.session_key, timezone.now()])
        # Django's own way also forgets a key that has no session.
        return self.decode(found[0][0]) if found else super().load()
