"""Faults that the scratch site's database plays by itself. No real disk fills, and no real clock is set."""

from ticketing.postgres.cluster import NAME

# The sandbox keeps its news in a table, so a trigger can play a bad network. Its own books stay true.
# Faults are dealt out by counting, so that the smallest rehearsal has them too.
_BAD_NETWORK = """
    CREATE TABLE rehearsal_news (key text, fault text);
    CREATE SEQUENCE rehearsal_sent;
    CREATE SEQUENCE rehearsal_heard;
    CREATE FUNCTION rehearsal_bad_network() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        luck integer;
    BEGIN
        IF OLD.status = 'open' AND NEW.news_due_at IS NOT NULL THEN
            luck := (nextval('rehearsal_sent') - 1) * 31 % 100;
            IF luck < 15 THEN
                NEW.news_due_at := NULL;
                INSERT INTO rehearsal_news VALUES (NEW.key, 'dropped');
            ELSIF luck < 35 THEN
                NEW.news_due_at := NEW.news_due_at + (37 - luck) * interval '0.5 s';
                INSERT INTO rehearsal_news VALUES (NEW.key, 'late');
            END IF;
        ELSIF OLD.news_due_at IS NOT NULL AND NEW.news_due_at IS NULL
              AND NOT EXISTS (SELECT FROM rehearsal_news WHERE key = NEW.key) THEN
            IF nextval('rehearsal_heard') % 3 = 1 THEN
                NEW.news_due_at := clock_timestamp() + interval '1 s';
                INSERT INTO rehearsal_news VALUES (NEW.key, 'repeated');
            END IF;
        END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER bad_network BEFORE UPDATE ON bookings_sandboxsession
        FOR EACH ROW EXECUTE FUNCTION rehearsal_bad_network();
"""
REORDERED = """
    SELECT count(*) FROM (
        SELECT s.silent_until < max(s.silent_until) OVER (ORDER BY e.id) AS overtaken
        FROM bookings_providerevent e JOIN bookings_sandboxsession s ON s.key = e.event_id) news
    WHERE overtaken
"""
# While the rehearsal holds this lock, a worker that leases a mail waits, and can be caught in the act.
_TRAP = """
    CREATE FUNCTION rehearsal_trap() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock_shared(0);
        RETURN NEW;
    END $$;
    CREATE TRIGGER trap BEFORE UPDATE OF lease_token ON bookings_mail
        FOR EACH ROW EXECUTE FUNCTION rehearsal_trap();
"""
TRAPPED = """
    SELECT split_part(application_name, ' ', 3)::integer FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE locktype = 'advisory' AND (classid, objid) = (0, 0) AND NOT granted
"""
TAKEN_OVER = "SELECT id FROM bookings_mail WHERE lease_token > 1"
# A write fails only if it needs a new page, so half do. The provider's books are on another disk.
_FULL_DISK = """
    CREATE SEQUENCE rehearsal_writes MINVALUE 0;
    CREATE FUNCTION rehearsal_full_disk() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF nextval('rehearsal_writes') % 4 >= 2 THEN
            RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
        END IF;
        RETURN NULL;
    END $$;
    DO $$
    DECLARE
        name text;
    BEGIN
        FOR name IN SELECT tablename FROM pg_tables
                    WHERE tablename ~ '^(bookings_(?!sandbox)|venues_|django_q_)' LOOP
            EXECUTE format('CREATE TRIGGER full_disk BEFORE INSERT OR UPDATE ON %I FOR EACH STATEMENT '
                           'WHEN (rehearsal_disk_is_full()) EXECUTE FUNCTION rehearsal_full_disk()', name);
        END LOOP;
    END $$;
"""
HAS_REFUSED_A_WRITE = "SELECT true FROM rehearsal_writes WHERE last_value >= 2"


def disk(*, is_full: bool) -> str:
    return f"CREATE OR REPLACE FUNCTION rehearsal_disk_is_full() RETURNS boolean STABLE RETURN {is_full};"


def clock(seconds_ahead: int) -> str:
    """These hide PostgreSQL's own clocks, on a database that has had `OWN_CLOCK`."""
    clocks = {"now": "STABLE", "statement_timestamp": "STABLE", "clock_timestamp": "VOLATILE"}
    return "".join(
        f"""CREATE OR REPLACE FUNCTION public.{name}() RETURNS timestamptz {kind}
            RETURN pg_catalog.{name}() + interval '{seconds_ahead:d} s';"""
        for name, kind in clocks.items()
    )


# Before the tables are made, so that their defaults read it too.
OWN_CLOCK = f"ALTER DATABASE {NAME} SET search_path = public, pg_catalog; {clock(0)}"
SECONDS_AHEAD = "SELECT round(extract(epoch FROM statement_timestamp() - pg_catalog.statement_timestamp()))"
# Once the tables are there.
TRIGGERS = _BAD_NETWORK + _TRAP + disk(is_full=False) + _FULL_DISK
