"""Moves shows into the past, and searches the whole database."""

from datetime import timedelta

from django.db import connection
from django.db.models import F
from django.utils import timezone

from bookings.privacy.erasure import erase_person
from bookings.privacy.traces import find_traces
from venues.models import Show

NO_TEXT = ("bool", "int2", "int4", "int8", "_int8", "float8", "numeric", "date", "timestamptz", "uuid")


def put_in_the_past(*shows, days=1):
    """So that each ended this many days ago."""
    for show in shows:
        show.refresh_from_db()
        shift = show.ends_at - timezone.now() + timedelta(days)
        Show.objects.filter(id=show.id).update(
            starts_at=F("starts_at") - shift, ends_at=F("ends_at") - shift, version=F("version") + 1
        )


def erase(email):
    erase_person(traces=find_traces(email=email))


def text_columns():
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT table_name || '.' || column_name FROM information_schema.columns
               WHERE table_schema = 'public' AND udt_name <> ALL(%s)""",
            [list(NO_TEXT)],
        )
        return {name for (name,) in cursor.fetchall()}


def columns_with(*markers):
    searches = [
        f"""SELECT '{table}.{column}' FROM {table} WHERE "{column}"::text ILIKE ANY(%(patterns)s)"""
        for table, column in (name.split(".") for name in text_columns())
    ]
    with connection.cursor() as cursor:
        cursor.execute(" UNION ".join(searches), {"patterns": [f"%{marker}%" for marker in markers]})
        return {name for (name,) in cursor.fetchall()}
