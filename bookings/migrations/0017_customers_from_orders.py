from django.db import migrations

_RANDOM = "replace(gen_random_uuid()::text, '-', '')"

# The first name that was given with an address counts, as it does from now on.
CUSTOMERS = f"""
INSERT INTO bookings_customer (name, email, language, changed_at, phone, address, access_needs, notes,
                               token, login_key, version)
    SELECT *, '', '', '', '', {_RANDOM}, {_RANDOM}, 1 FROM (
        SELECT DISTINCT ON (lower(email)) name, email, language, at
        FROM (SELECT name, email, language, confirmed_at AS at FROM bookings_booking
              UNION ALL
              SELECT i.name, i.email, o.language, i.paid_at
              FROM bookings_item i JOIN bookings_order o ON o.id = i.order_id) sold
        WHERE email <> '' AND at IS NOT NULL
        ORDER BY lower(email), at) first;
SET CONSTRAINTS ALL IMMEDIATE;
CREATE INDEX customer_by_words ON bookings_customer
    USING gin (searchable(name || ' ' || email) gin_trgm_ops) WHERE name <> '' OR email <> '';
ANALYZE bookings_customer;
"""

INVOICES_STAY = """
CREATE FUNCTION refuse_invoice_change() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF TG_OP = 'UPDATE' AND to_jsonb(NEW) = to_jsonb(OLD) ||
            '{"buyer_name": "", "buyer_address": "", "buyer_tax_number": "", "buyer_reference": ""}' THEN
            RETURN NEW;
        END IF;
        RAISE EXCEPTION 'An invoice never changes: correct it with a credit note.'
            USING ERRCODE = 'integrity_constraint_violation';
    END $$;
CREATE TRIGGER invoices_never_change BEFORE UPDATE OR DELETE ON bookings_invoice
    FOR EACH ROW EXECUTE FUNCTION refuse_invoice_change();
"""


class Migration(migrations.Migration):
    dependencies = [("bookings", "0016_customers_and_invoices")]

    operations = [
        migrations.RunSQL([CUSTOMERS], "DROP INDEX customer_by_words"),
        migrations.RunSQL([INVOICES_STAY], "DROP FUNCTION refuse_invoice_change CASCADE"),
    ]
