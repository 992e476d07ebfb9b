"""Gives each family of exchanged bookings an order, and writes the ledger from its payments and refunds.

It is one transaction, in SQL. The payments and refunds that only stood for an exchange become ledger entries.
"""

from typing import Any

import django.contrib.postgres.fields
from django.db import migrations, models
from django.db.models import PROTECT, F, Q
from django.db.models.functions import Now

import bookings.models.base

ORDERS = """
CREATE TEMP TABLE family ON COMMIT DROP AS
    SELECT id AS booking_id, coalesce(lineage[1], id) AS order_id FROM bookings_booking b
    WHERE confirmed_at IS NOT NULL OR replaces_id IS NOT NULL OR channel = 'phone'
       OR id IN (SELECT booking_id FROM bookings_payment);
ANALYZE family;

-- An order takes its id and reference from its first booking, and its details from the last that was sold.
INSERT INTO bookings_order (id, token, reference, name, email, language, currency, created_at)
    SELECT DISTINCT ON (f.order_id) f.order_id, replace(gen_random_uuid()::text, '-', ''), first.reference,
           b.name, b.email, b.language, first.currency, first.created_at
    FROM family f JOIN bookings_booking b ON b.id = f.booking_id
    JOIN bookings_booking first ON first.id = f.order_id
    ORDER BY f.order_id, b.confirmed_at IS NULL, b.id DESC;
SELECT setval(pg_get_serial_sequence('bookings_order', 'id'), max(id)) FROM bookings_order;

UPDATE bookings_booking b SET order_id = f.order_id FROM family f WHERE f.booking_id = b.id;
UPDATE bookings_booking b
    SET ended_by = CASE e.detail WHEN 'exchange' THEN 'exchange' ELSE 'show_cancelled' END
    FROM bookings_bookingevent e
    WHERE e.booking_id = b.id AND e.kind = b.status
      AND e.detail IN ('exchange', 'show cancelled', 'The show was cancelled');

UPDATE bookings_payment p SET order_id = f.order_id FROM family f WHERE f.booking_id = p.booking_id;
INSERT INTO bookings_paymentpart (payment_id, booking_id, revision, amount_minor)
    SELECT id, booking_id, revision, asked_minor FROM bookings_payment WHERE method <> 'exchange' ORDER BY id;
"""

REFUNDS = """
UPDATE bookings_refund r SET method = p.method FROM bookings_payment p WHERE p.id = r.payment_id;
UPDATE bookings_refund SET status = 'to_collect', last_error = ''
    WHERE status = 'failed' AND method IN ('cash', 'terminal');

-- Money paid back by hand used to vanish when the same was refunded at the provider.
WITH restored AS (
    UPDATE bookings_refund SET status = 'by_hand' WHERE status = 'replaced' AND handed_back_at IS NOT NULL
    RETURNING payment_id, amount_minor)
UPDATE bookings_payment p
    SET refunded_minor = refunded_minor + r.total, review = 'overpaid',
        overpaid_minor = greatest(0, refunded_minor + r.total - amount_minor)
    FROM (SELECT payment_id, sum(amount_minor) AS total FROM restored GROUP BY 1) r WHERE r.payment_id = p.id;
-- If the provider had refunded less, the rest was owed afresh, though the buyer had it already.
WITH unsent AS (
    SELECT r.id, p.overpaid_minor, sum(r.amount_minor) OVER (PARTITION BY p.id ORDER BY r.id DESC) AS upto
    FROM bookings_refund r JOIN bookings_payment p ON p.id = r.payment_id
    WHERE p.overpaid_minor > 0 AND r.status IN ('owed', 'failed')
), dropped AS (
    UPDATE bookings_refund r SET status = 'replaced', due_at = NULL FROM unsent u
    WHERE u.id = r.id AND u.upto <= u.overpaid_minor RETURNING payment_id, amount_minor)
UPDATE bookings_payment p
    SET refunded_minor = refunded_minor - r.total, overpaid_minor = overpaid_minor - r.total
    FROM (SELECT payment_id, sum(amount_minor) AS total FROM dropped GROUP BY 1) r WHERE r.payment_id = p.id;

-- A refund after an exchange was two rows: one that stood for it on the new booking and, made just before,
-- the real one on the payment that had brought the money. That may since have been tried again.
CREATE TEMP TABLE stand_in ON COMMIT DROP AS
    SELECT r.id, r.created_at, r.amount_minor, r.nonce, x.booking_id, x.source_id AS payment_id,
           made.id AS made_id, live.id AS live_id
    FROM bookings_refund r JOIN bookings_payment x ON x.id = r.payment_id
    LEFT JOIN LATERAL (
        SELECT * FROM bookings_refund WHERE payment_id = x.source_id AND id < r.id ORDER BY id DESC LIMIT 1
    ) made ON (made.amount_minor, made.reason) = (r.amount_minor, r.reason)
    LEFT JOIN LATERAL (
        SELECT id FROM bookings_refund
        WHERE payment_id = x.source_id AND id >= made.id AND status <> 'replaced'
          AND (amount_minor, reason) = (r.amount_minor, r.reason)
        ORDER BY id LIMIT 1
    ) live ON true
    WHERE x.method = 'exchange' AND r.status <> 'replaced';
UPDATE stand_in SET live_id = NULL
    WHERE id NOT IN (SELECT min(id) FROM stand_in WHERE live_id IS NOT NULL GROUP BY live_id);
ANALYZE stand_in;
UPDATE bookings_refund r SET nonce = s.nonce FROM stand_in s WHERE s.live_id = r.id AND s.nonce <> '';

-- A mail named only a sum, which was that of its booking's last refunds.
UPDATE bookings_mail m SET refund_ids = told.ids
    FROM (SELECT mail_id, array_agg(refund_id ORDER BY refund_id) AS ids
          FROM (SELECT m.id AS mail_id, m.amount_minor, coalesce(s.made_id, r.id) AS refund_id, r.method,
                       s.made_id, sum(r.amount_minor) OVER (PARTITION BY m.id ORDER BY r.id DESC) AS so_far
                FROM bookings_mail m
                JOIN bookings_payment p ON p.booking_id = m.booking_id AND p.applied
                JOIN bookings_refund r ON r.payment_id = p.id AND r.created_at <= m.created_at
                LEFT JOIN stand_in s ON s.id = r.id
                WHERE m.amount_minor > 0) candidate
          WHERE so_far <= amount_minor AND (method <> 'exchange' OR made_id IS NOT NULL) GROUP BY 1) told
    WHERE told.mail_id = m.id;

-- How much a lost dispute took was not stored, so the reconciler asks the provider and books it.
UPDATE bookings_payment SET due_at = now() WHERE dispute_status = 'lost' AND due_at IS NULL;
UPDATE bookings_sandboxsession s SET dispute_status = p.dispute_status
    FROM bookings_payment p WHERE p.key = s.key AND p.dispute_status <> '';
"""

LEDGER = """
INSERT INTO bookings_ledgerentry (kind, payment_id, refund_id, booking_id, amount_minor, at)
    SELECT * FROM (
        SELECT 'payment', id, NULL::bigint, booking_id, amount_minor, paid_at AS at
        FROM bookings_payment WHERE method <> 'exchange' AND amount_minor > 0
        UNION ALL
        SELECT 'exchange', x.source_id, NULL, side.booking_id, side.amount_minor, x.paid_at
        FROM bookings_payment x JOIN bookings_booking b ON b.id = x.booking_id,
        LATERAL (VALUES (b.replaces_id, -x.amount_minor), (b.id, x.amount_minor)) side (booking_id, amount_minor)
        WHERE x.method = 'exchange'
        UNION ALL
        SELECT 'refund', p.id, r.id, coalesce(s.booking_id, p.booking_id), -r.amount_minor, r.created_at
        FROM bookings_refund r JOIN bookings_payment p ON p.id = r.payment_id
        LEFT JOIN stand_in s ON s.live_id = r.id
        WHERE r.status <> 'replaced' AND p.method <> 'exchange'
        UNION ALL
        -- Where no real refund matches, the money returns to the booking that it was refunded from.
        SELECT 'exchange', p.id, NULL, side.booking_id, side.amount_minor, s.created_at
        FROM stand_in s JOIN bookings_payment p ON p.id = s.payment_id,
        LATERAL (VALUES (s.booking_id, -s.amount_minor), (p.booking_id, s.amount_minor))
            side (booking_id, amount_minor)
        WHERE s.live_id IS NULL
    ) entry ORDER BY at, 2, 5;

-- A refund at the provider was taken from the first booking, even if its money had moved on. What that
-- booking lacks comes back from those that hold the payment's money, the newest first.
CREATE TEMP TABLE balance ON COMMIT DROP AS
    SELECT payment_id, booking_id, sum(amount_minor) AS held, max(at) AS at FROM bookings_ledgerentry
    WHERE payment_id IN (SELECT id FROM bookings_payment WHERE refunded_minor > 0) GROUP BY 1, 2;
INSERT INTO bookings_ledgerentry (kind, payment_id, booking_id, amount_minor, at)
    WITH span AS (
        SELECT *, abs(held) AS size,
               sum(abs(held)) OVER (PARTITION BY payment_id, held < 0 ORDER BY booking_id DESC) AS upto
        FROM balance WHERE held <> 0)
    SELECT 'exchange', lack.payment_id, side.booking_id, side.sign * overlap, greatest(lack.at, has.at)
    FROM span lack JOIN span has ON has.payment_id = lack.payment_id AND lack.held < 0 AND has.held > 0,
    LATERAL (SELECT least(lack.upto, has.upto) - greatest(lack.upto - lack.size, has.upto - has.size))
        common (overlap),
    LATERAL (VALUES (has.booking_id, -1), (lack.booking_id, 1)) side (booking_id, sign)
    WHERE overlap > 0;

-- What is still lacking went back twice. It counts against the newest refunds that were paid.
INSERT INTO bookings_ledgerentry (kind, payment_id, refund_id, booking_id, amount_minor, at)
    WITH lack AS (
        SELECT payment_id, booking_id, -sum(amount_minor) AS size FROM bookings_ledgerentry
        WHERE payment_id IN (SELECT id FROM bookings_payment WHERE overpaid_minor > 0)
        GROUP BY 1, 2 HAVING sum(amount_minor) < 0
    ), share AS (
        SELECT e.*, r.amount_minor + least(0, lack.size - sum(r.amount_minor) OVER (
            PARTITION BY e.payment_id, e.booking_id ORDER BY r.status IN ('owed', 'failed'), r.id DESC)) AS excess
        FROM lack JOIN bookings_ledgerentry e USING (payment_id, booking_id)
        JOIN bookings_refund r ON r.id = e.refund_id)
    SELECT side.kind, payment_id, refund_id, booking_id, side.sign * excess, at
    FROM share, LATERAL (VALUES ('refund', 1), ('overpaid', -1)) side (kind, sign) WHERE excess > 0;

-- Without this index, the foreign key would have all mail read once for each row that goes.
CREATE INDEX mail_by_refund ON bookings_mail (refund_id);
DELETE FROM bookings_refund WHERE method = 'exchange';
DROP INDEX mail_by_refund;
"""

# After the column `source` has gone, so that no row has to be checked against it.
EXCHANGE_PAYMENTS = "DELETE FROM bookings_payment WHERE method = 'exchange'"

GIFT_CARDS = """
CREATE TEMP TABLE gift ON COMMIT DROP AS
    SELECT e.*, c.currency, e.amount_minor > 0 AS is_sale, abs(e.amount_minor) AS size,
           nextval(pg_get_serial_sequence('bookings_order', 'id')) AS order_id,
           nextval(pg_get_serial_sequence('bookings_item', 'id')) AS item_id,
           nextval(pg_get_serial_sequence('bookings_payment', 'id')) AS payment_id,
           CASE WHEN e.amount_minor < 0 THEN nextval(pg_get_serial_sequence('bookings_refund', 'id')) END
               AS refund_id
    FROM (SELECT * FROM bookings_giftentry WHERE method <> '' ORDER BY id) e
    JOIN bookings_giftcard c ON c.id = e.card_id;
INSERT INTO bookings_order (id, token, reference, name, email, language, currency, created_at)
    SELECT order_id, replace(gen_random_uuid()::text, '-', ''), 'G' || lpad(id::text, 8, '0'), '', '', 'en',
           currency, at
    FROM gift;
INSERT INTO bookings_item (id, order_id, kind, price_minor, gift_entry_id)
    SELECT item_id, order_id, CASE WHEN is_sale THEN 'gift_card' ELSE 'cash_out' END, size, id FROM gift;
INSERT INTO bookings_payment (id, order_id, status, method, key, currency, asked_minor, amount_minor,
        refunded_minor, gift_card_id, staff_id, applied, created_at, paid_at,
        provider, request, email, session_ref, charge_ref, url, closing, dispute_status, review,
        lease_token, failures, last_error)
    SELECT payment_id, order_id, 'paid', CASE WHEN is_sale THEN method ELSE 'gift' END,
           replace(gen_random_uuid()::text, '-', ''), currency, size, size,
           CASE WHEN is_sale THEN 0 ELSE size END, CASE WHEN NOT is_sale THEN card_id END,
           CASE WHEN is_sale THEN staff_id END, true, at, at, '', '{}', '', '', '', '', false, '', '', 0, 0, ''
    FROM gift;
INSERT INTO bookings_paymentpart (payment_id, item_id, revision, amount_minor)
    SELECT payment_id, item_id, 1, size FROM gift;
INSERT INTO bookings_refund (id, payment_id, status, reason, method, amount_minor, key, staff_id, created_at,
        handed_back_at, nonce, provider_ref, lease_token, failures, last_error)
    SELECT refund_id, payment_id, 'by_hand', 'staff', method, size, replace(gen_random_uuid()::text, '-', ''),
           staff_id, at, at, '', '', 0, 0, ''
    FROM gift WHERE NOT is_sale;
INSERT INTO bookings_ledgerentry (kind, payment_id, refund_id, item_id, amount_minor, at)
    SELECT 'payment', payment_id, NULL, item_id, size, at FROM gift
    UNION ALL
    SELECT 'refund', payment_id, refund_id, item_id, -size, at FROM gift WHERE NOT is_sale;
"""

APPEND_ONLY = """
CREATE FUNCTION refuse_ledger_change() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        RAISE EXCEPTION 'The ledger is append-only: add an entry that corrects the one at fault.'
            USING ERRCODE = 'integrity_constraint_violation';
    END $$;
CREATE TRIGGER ledger_is_append_only BEFORE UPDATE OR DELETE ON bookings_ledgerentry
    FOR EACH ROW EXECUTE FUNCTION refuse_ledger_change();
ANALYZE bookings_order, bookings_booking, bookings_payment, bookings_paymentpart, bookings_ledgerentry;
"""

METHODS = [("online", "Online"), ("cash", "Cash"), ("terminal", "Card terminal"), ("gift", "Gift card")]
BOOKING_OR_ITEM = Q(booking__isnull=False, item__isnull=True) | Q(booking__isnull=True, item__isnull=False)


def sql(statements: str) -> migrations.RunSQL:
    """With no check left pending, which would keep the tables from being altered afterwards."""
    return migrations.RunSQL(["SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL work_mem = '64MB'", statements])


def key() -> tuple[str, models.Field]:
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


def link(to: str, related_name: str, **options: Any) -> models.Field:
    return models.ForeignKey(to=f"bookings.{to}", on_delete=PROTECT, related_name=related_name, **options)


class Migration(migrations.Migration):
    dependencies = [("bookings", "0012_plain_names")]

    operations = [
        migrations.CreateModel(
            "Order",
            [
                key(),
                ("token", models.CharField(default=bookings.models.base.new_token, editable=False, max_length=32)),
                (
                    "reference",
                    models.CharField(default=bookings.models.base.new_order_reference, editable=False, max_length=9),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="e-mail")),
                ("language", models.CharField(default="en", max_length=10)),
                ("currency", models.CharField(max_length=3)),
                ("created_at", models.DateTimeField(db_default=Now())),
            ],
            options={"default_permissions": ()},
        ),
        migrations.CreateModel(
            "Item",
            [
                key(),
                ("order", link("order", "items")),
                (
                    "kind",
                    models.CharField(
                        choices=[("gift_card", "Gift card"), ("cash_out", "Gift card paid out")], max_length=12
                    ),
                ),
                ("price_minor", models.PositiveBigIntegerField()),
                ("gift_entry", models.OneToOneField(to="bookings.giftentry", on_delete=PROTECT, related_name="item")),
            ],
            options={"ordering": ["id"], "default_permissions": ()},
        ),
        migrations.CreateModel(
            "PaymentPart",
            [
                key(),
                ("payment", link("payment", "parts")),
                ("booking", link("booking", "+", null=True)),
                ("item", link("item", "+", null=True, db_index=False)),
                ("revision", models.PositiveIntegerField(default=1)),
                ("amount_minor", models.PositiveBigIntegerField()),
            ],
            options={"ordering": ["id"], "default_permissions": ()},
        ),
        migrations.CreateModel(
            "LedgerEntry",
            [
                key(),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("payment", "Payment"),
                            ("refund", "Refund"),
                            ("exchange", "Exchange"),
                            ("overpaid", "Paid back twice"),
                        ],
                        max_length=10,
                    ),
                ),
                ("payment", link("payment", "entries")),
                ("refund", link("refund", "entries", null=True, db_index=False)),
                ("booking", link("booking", "entries", null=True)),
                ("item", link("item", "entries", null=True, db_index=False)),
                ("amount_minor", models.BigIntegerField()),
                ("at", models.DateTimeField(db_default=Now())),
            ],
            options={"verbose_name_plural": "ledger", "ordering": ["id"], "default_permissions": ()},
        ),
        migrations.AddField("booking", "order", link("order", "bookings", null=True, blank=True, db_index=False)),
        migrations.AddField(
            "booking",
            "ended_by",
            models.CharField(
                blank=True,
                choices=[("exchange", "Exchange"), ("show_cancelled", "Show Cancelled")],
                db_default="",
                default="",
                max_length=14,
            ),
        ),
        migrations.AddField("payment", "order", link("order", "payments", null=True)),
        migrations.AddField("payment", "overpaid_minor", models.PositiveBigIntegerField(db_default=0, default=0)),
        migrations.AddField(
            "refund", "method", models.CharField(choices=METHODS, default="", max_length=12), preserve_default=False
        ),
        migrations.AddField("refund", "replaces_minor", models.PositiveBigIntegerField(db_default=0, default=0)),
        migrations.AddField(
            "mail",
            "refund_ids",
            django.contrib.postgres.fields.ArrayField(models.BigIntegerField(), db_default=[], default=list),
        ),
        migrations.AddField(
            "sandboxsession", "dispute_status", models.CharField(blank=True, db_default="", default="", max_length=40)
        ),
        migrations.RemoveConstraint("payment", "refunds_stay_within_the_payment"),
        migrations.RemoveConstraint("refund", "refund_status_is_known"),
        migrations.AddIndex("ledgerentry", models.Index(fields=["at"], name="entry_by_time")),
        sql(ORDERS),
        sql(REFUNDS),
        sql(LEDGER),
        migrations.RemoveField("booking", "lineage"),
        migrations.RemoveField("mail", "amount_minor"),
        migrations.RemoveField("payment", "booking"),
        migrations.RemoveField("payment", "moved_minor"),
        migrations.RemoveField("payment", "revision"),
        migrations.RemoveField("payment", "source"),
        sql(EXCHANGE_PAYMENTS),
        sql(GIFT_CARDS),
        migrations.RunSQL(
            "ALTER TABLE bookings_payment ALTER order_id SET NOT NULL",
            state_operations=[migrations.AlterField("payment", "order", link("order", "payments"))],
        ),
        migrations.AddField(
            "payment",
            "bookings",
            models.ManyToManyField(related_name="payments", through="bookings.PaymentPart", to="bookings.booking"),
        ),
        migrations.AlterField("payment", "method", models.CharField(choices=METHODS, default="online", max_length=12)),
        migrations.AlterField(
            "payment",
            "review",
            models.CharField(
                blank=True,
                choices=[
                    ("disputed", "Disputed"),
                    ("refunded_outside", "Refunded at the provider"),
                    ("overpaid", "Paid back twice"),
                    ("missing", "Unknown to the provider"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            "refund",
            "reason",
            models.CharField(
                choices=[
                    ("too_late", "The payment arrived after the hold had ended, and the places had gone."),
                    ("changed", "The payment was for an earlier choice of tickets."),
                    ("duplicate", "The booking had already been paid."),
                    ("wrong_amount", "The amount paid was not the amount due."),
                    ("over_limit", "These tickets would have gone over the limit per person."),
                    ("show_cancelled", "The show was cancelled."),
                    ("exchange", "The tickets were exchanged for cheaper ones."),
                    ("not_exchanged", "The tickets to be exchanged had been used or changed meanwhile."),
                    ("oversold", "There was no room for you, and we are sorry."),
                    ("buyer", "You cancelled the booking."),
                    ("staff", "The box office made a refund."),
                    ("outside", "The organiser made a refund."),
                    ("dispute", "The payment was disputed at your bank."),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            "refund",
            "status",
            models.CharField(
                choices=[
                    ("owed", "Owed"),
                    ("sent", "Sent"),
                    ("succeeded", "Succeeded"),
                    ("failed", "Failed"),
                    ("to_collect", "To be collected"),
                    ("by_hand", "Paid back by hand"),
                    ("replaced", "Replaced"),
                ],
                default="owed",
                max_length=12,
            ),
        ),
        migrations.AddConstraint("order", models.UniqueConstraint(fields=("token",), name="order_token_is_random")),
        migrations.AddConstraint(
            "order", models.UniqueConstraint(fields=("reference",), name="order_reference_is_random")
        ),
        migrations.AddIndex(
            "booking", models.Index(condition=Q(order__isnull=False), fields=["order"], name="booking_by_order")
        ),
        migrations.AddConstraint(
            "booking",
            models.CheckConstraint(
                condition=Q(confirmed_at__isnull=True) | Q(order__isnull=False), name="sale_has_an_order"
            ),
        ),
        migrations.AddConstraint(
            "payment",
            models.CheckConstraint(
                condition=Q(refunded_minor__lte=F("amount_minor") + F("overpaid_minor")),
                name="refunds_stay_within_the_payment",
            ),
        ),
        migrations.AddConstraint(
            "refund",
            models.CheckConstraint(
                condition=Q(status__in=["owed", "sent", "succeeded", "failed", "to_collect", "by_hand", "replaced"]),
                name="refund_status_is_known",
            ),
        ),
        migrations.AddConstraint(
            "paymentpart", models.CheckConstraint(condition=BOOKING_OR_ITEM, name="part_is_for_one_thing")
        ),
        migrations.AddIndex(
            "ledgerentry", models.Index(condition=Q(refund__isnull=False), fields=["refund"], name="entry_by_refund")
        ),
        migrations.AddConstraint(
            "ledgerentry", models.CheckConstraint(condition=BOOKING_OR_ITEM, name="entry_is_for_one_thing")
        ),
        migrations.AddConstraint(
            "ledgerentry",
            models.CheckConstraint(
                condition=Q(kind__in=["payment", "exchange"], refund__isnull=True)
                | Q(kind__in=["refund", "overpaid"], refund__isnull=False),
                name="entry_kind_is_known",
            ),
        ),
        migrations.AddConstraint(
            "ledgerentry",
            models.UniqueConstraint(
                condition=Q(kind="payment"), fields=("payment", "booking"), name="payment_is_entered_once"
            ),
        ),
        sql(APPEND_ONLY),
    ]
