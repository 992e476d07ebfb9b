"""How many were in the shop at once. It counts in the order of events, since the clock may step."""

from ticketing.rehearsal.checker.tables import Query

# To be run before the sale.
TURNSTILE = """
    CREATE TABLE rehearsal_turnstile (id bigserial, ip_hash text, change integer);
    CREATE FUNCTION rehearsal_turnstile() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        change integer := (NEW.entered_at IS NOT NULL AND NEW.ended_at IS NULL)::integer
                        - (OLD.entered_at IS NOT NULL AND OLD.ended_at IS NULL)::integer;
    BEGIN
        INSERT INTO rehearsal_turnstile (ip_hash, change) SELECT NEW.ip_hash, change WHERE change <> 0;
        RETURN NULL;
    END $$;
    CREATE TRIGGER turnstile AFTER INSERT OR UPDATE OF entered_at, ended_at ON bookings_admission
        FOR EACH ROW EXECUTE FUNCTION rehearsal_turnstile();
"""
_MOST = """
    SELECT coalesce(max(inside), 0), coalesce(max(from_there) FILTER (WHERE ip_hash <> ''), 0) FROM (
        SELECT ip_hash, sum(change) OVER (ORDER BY id) AS inside,
               sum(change) OVER (PARTITION BY ip_hash ORDER BY id) AS from_there
        FROM rehearsal_turnstile) counts
"""


def most_at_once(query: Query) -> tuple[int, int]:
    """In all, and from one address."""
    return query(_MOST)[0]
