"""Who was in the shop, and when. It keeps its own record, since the database's clock may step."""

from ticketing.rehearsal.checker.tables import Query
from ticketing.rehearsal.history import ClockJumped, Facts, LostTurn

# A transaction that has begun may still read the old clock.
JUMP_SECONDS = 2

# To be run before the sale.
TURNSTILE = """
    CREATE TABLE rehearsal_turnstile (
        id bigserial, turn bigint, ip_hash text, change integer,
        at float DEFAULT extract(epoch FROM pg_catalog.clock_timestamp()));
    CREATE FUNCTION rehearsal_turnstile() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        change integer := (NEW.entered_at IS NOT NULL AND NEW.ended_at IS NULL)::integer
                        - (OLD.entered_at IS NOT NULL AND OLD.ended_at IS NULL)::integer;
    BEGIN
        INSERT INTO rehearsal_turnstile (turn, ip_hash, change)
        SELECT NEW.turn, NEW.ip_hash, change WHERE change <> 0;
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


def lost_turns(facts: Facts, query: Query) -> tuple[list[int], list[int]]:
    """Those lost while waiting; and those that were let in, but whose time a jump of the clock took away."""
    lost, cut_short = {each.turn for each in facts.of(LostTurn)}, set[int]()
    for (jumped_at,) in facts.of(ClockJumped) if lost else ():
        inside = f"""SELECT turn FROM rehearsal_turnstile GROUP BY turn
                     HAVING min(at) <= {jumped_at + JUMP_SECONDS} AND max(at) >= {jumped_at - JUMP_SECONDS}"""
        cut_short |= lost & {turn for (turn,) in query(inside)}
    return sorted(lost - cut_short), sorted(cut_short)
