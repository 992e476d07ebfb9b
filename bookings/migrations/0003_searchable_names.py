from django.contrib.postgres.operations import TrigramExtension
from django.db import migrations

# Drops case, accents and apostrophes. The letters named are those that Unicode does not take apart.
FUNCTION = r"""
    CREATE FUNCTION searchable(text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN octet_length($1) = length($1) THEN replace(lower($1 COLLATE "C"), '''', '') COLLATE "default"
        ELSE replace(replace(replace(replace(
            translate(
                lower(regexp_replace(normalize($1, NFKD), '[\u0300-\u036f\u2019'']', '', 'g')),
                'łøđðıħς', 'loddihσ'),
            'ß', 'ss'), 'æ', 'ae'), 'œ', 'oe'), 'þ', 'th')
    END
"""


class Migration(migrations.Migration):
    """For `bookings.tickets.searching`. A new hold has no name, so it pays nothing for these indexes."""

    dependencies = [("bookings", "0002_unlogged_rate_buckets")]

    operations = [
        TrigramExtension(),
        migrations.RunSQL([FUNCTION], "DROP FUNCTION searchable"),
        migrations.RunSQL(
            """CREATE INDEX booking_by_words ON bookings_booking
               USING gin (searchable(name || ' ' || email) gin_trgm_ops) WHERE name <> '' OR email <> ''""",
            "DROP INDEX booking_by_words",
        ),
        migrations.RunSQL(
            """CREATE INDEX holder_by_words ON bookings_ticket
               USING gin (searchable(holder_name || ' ' || holder_email) gin_trgm_ops)
               WHERE holder_email <> ''""",
            "DROP INDEX holder_by_words",
        ),
    ]
