"""Faults of the site itself, planted in its database to see that they are caught."""

PLANTS = {
    # A place that is sold stays for sale, and no constraint is in the way.
    "double-sale": """
        DROP INDEX one_valid_ticket_per_place;
        CREATE FUNCTION stays_for_sale() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF NOT EXISTS (SELECT FROM bookings_ticket WHERE place_id = NEW.id) THEN
                NEW.status := 'free';
                NEW.booking_id := NULL;
            END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER stays_for_sale BEFORE UPDATE ON bookings_place FOR EACH ROW
            WHEN (NEW.status = 'sold' AND NEW.seat_id IS NOT NULL) EXECUTE FUNCTION stays_for_sale()""",
    # The site takes a refund for done, and never sends it.
    "lost-refund": """
        CREATE FUNCTION never_sent() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            NEW.status := 'succeeded';
            NEW.due_at := NULL;
            RETURN NEW;
        END $$;
        CREATE TRIGGER never_sent BEFORE INSERT ON bookings_refund FOR EACH ROW
            WHEN (NEW.status = 'owed') EXECUTE FUNCTION never_sent()""",
}
# By the audit, and by the checker.
CAUGHT_AS = {
    "double-sale": ["has 2 valid tickets", "The tables have 2 valid tickets", "2 buyers were given"],
    "lost-refund": ["but what they have for it is worth"],
}
