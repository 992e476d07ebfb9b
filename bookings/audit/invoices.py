"""Invoices agree with the ledger, and money from invoices, memberships and imports lies where it may."""

from bookings.audit.check import Check

# For each order: all that is kept for what it has bought, the part of that which was bought on invoice, and
# what has come to pay that.
_ORDERS = """(SELECT p.order_id,
       coalesce(sum(e.amount_minor) FILTER (WHERE i.kind IS DISTINCT FROM 'invoice'), 0) AS kept,
       coalesce(sum(e.amount_minor) FILTER (WHERE p.method = 'invoice'), 0) AS debt,
       coalesce(sum(e.amount_minor) FILTER (WHERE i.kind = 'invoice'), 0) AS paid
    FROM bookings_ledgerentry e JOIN bookings_payment p ON p.id = e.payment_id AND p.applied
    JOIN bookings_billing USING (order_id) LEFT JOIN bookings_item i ON i.id = e.item_id
    WHERE e.kind <> 'overpaid' GROUP BY 1)"""

CHECKS = [
    Check(
        2,
        "invoices_differ_from_ledger",
        "The invoices of order {} come to {} with {} on account, but the ledger has {} and {}.",
        f"""SELECT o.reference, coalesce(d.total, 0), coalesce(d.debt, 0), money.kept, money.debt AS owed
            FROM bookings_billing b JOIN bookings_order o ON o.id = b.order_id
            JOIN {_ORDERS} money USING (order_id)
            LEFT JOIN (SELECT billing_id, sum(total_minor) AS total, sum(on_account_minor) AS debt
                       FROM bookings_invoice GROUP BY 1) d ON d.billing_id = b.id
            WHERE NOT b.is_stale AND (d.total, d.debt) IS DISTINCT FROM (money.kept, money.debt)""",
    ),
    Check(
        2,
        "debt_without_an_invoice",
        "Payment {} is a sale on invoice, but its order has no invoice.",
        """SELECT p.id FROM bookings_payment p
           WHERE p.method = 'invoice' AND NOT EXISTS (
               SELECT FROM bookings_billing b JOIN bookings_invoice d ON d.billing_id = b.id
               WHERE b.order_id = p.order_id)""",
    ),
    Check(
        2,
        "invoice_overpaid",
        "Order {} owes {} on invoice, but {} is kept for that.",
        f"""SELECT o.reference, money.debt, money.paid
            FROM {_ORDERS} money JOIN bookings_order o ON o.id = money.order_id
            WHERE money.paid > money.debt""",
    ),
    Check(
        2,
        "paid_tickets_withheld",
        "The invoices of booking {} are paid, but its tickets are still kept back.",
        f"""SELECT b.reference FROM bookings_booking b JOIN bookings_billing billing USING (order_id)
            JOIN {_ORDERS} money USING (order_id)
            WHERE b.is_withheld AND b.status = 'confirmed' AND NOT billing.is_stale
              AND money.paid >= money.debt""",
    ),
    Check(
        2,
        "invoice_differs_from_its_rows",
        "Invoice {} has a total of {}, but its rows come to {}.",
        """SELECT number, total_minor, charged FROM (
               SELECT number, total_minor,
                      (SELECT sum((charge ->> 'amount_minor')::bigint)
                       FROM jsonb_array_elements(charges) charge) AS charged
               FROM bookings_invoice) d
           WHERE charged IS DISTINCT FROM total_minor""",
    ),
    Check(
        4,
        "gap_in_invoice_numbers",
        "Invoice number {} follows {}.",
        """SELECT * FROM (SELECT serial, lag(serial, 1, 0) OVER (ORDER BY serial) AS before
                          FROM bookings_invoice) d
           WHERE serial <> before + 1""",
    ),
    Check(
        2,
        "invoices_can_be_changed",
        "The trigger {} is missing or turned off, so invoices can be changed or deleted.",
        """SELECT 'invoices_never_change' WHERE NOT EXISTS (
               SELECT FROM pg_trigger WHERE tgrelid = 'bookings_invoice'::regclass
                 AND tgname = 'invoices_never_change' AND tgenabled <> 'D')""",
    ),
    Check(
        2,
        "imported_money_misplaced",
        "Booking {} came by {}, but was paid by the method {}.",
        """SELECT b.reference, b.channel, p.method
           FROM bookings_paymentpart part JOIN bookings_payment p ON p.id = part.payment_id
           JOIN bookings_booking b ON b.id = part.booking_id
           WHERE (b.channel = 'import') <> (p.method = 'previous')""",
    ),
    Check(
        2,
        "agents_money_misplaced",
        "Payment {} was made to an agent, but not to the one whose key held what it bought.",
        """SELECT DISTINCT p.id FROM bookings_payment p
           JOIN bookings_paymentpart part ON part.payment_id = p.id
           LEFT JOIN bookings_booking b ON b.id = part.booking_id
           WHERE p.method = 'agent' AND (b.api_key_id = p.staff_id) IS NOT TRUE""",
    ),
    Check(
        2,
        "invoiced_money_misplaced",
        "Payment {} by the method {} has bought something that cannot be paid for in that way.",
        # A debt buys only bookings, and only real money pays it off, in an order that has one.
        """SELECT p.id, p.method FROM bookings_paymentpart part
           JOIN bookings_payment p ON p.id = part.payment_id AND p.applied
           LEFT JOIN bookings_item i ON i.id = part.item_id
           LEFT JOIN (SELECT DISTINCT order_id FROM bookings_payment WHERE method = 'invoice') debtor
                  ON debtor.order_id = p.order_id
           WHERE CASE WHEN i.kind = 'invoice'
                      THEN p.method IN ('invoice', 'previous', 'gift') OR debtor.order_id IS NULL
                      ELSE p.method = 'transfer' OR (i.id IS NOT NULL AND p.method IN ('invoice', 'previous'))
                 END""",
    ),
    Check(
        2,
        "refund_goes_the_wrong_way",
        "Refund {} is of money that came by the method {}, but goes back by {} and is {}.",
        # A credit note pays nothing out, and no sweep can send money that we never had online.
        """SELECT r.id, p.method AS came, r.method, r.status
           FROM bookings_refund r JOIN bookings_payment p ON p.id = r.payment_id
           WHERE p.method IN ('invoice', 'transfer', 'previous', 'agent')
             AND NOT (r.reason = 'resale' AND r.method = 'gift' AND p.method <> 'invoice')
             AND (r.method <> p.method
                  OR CASE WHEN p.method = 'invoice' THEN r.status <> 'succeeded'
                          WHEN r.status = 'replaced' THEN r.reason <> 'paid_too_much'
                          ELSE r.status NOT IN ('to_collect', 'by_hand') END)""",
    ),
    Check(
        2,
        "debt_never_falls_due",
        "Invoice {} asks for {}, but has no due date, so it is in no list of unpaid ones.",
        "SELECT number, on_account_minor FROM bookings_invoice WHERE on_account_minor > 0 AND due_on IS NULL",
    ),
    Check(
        2,
        "credit_note_corrects_nothing",
        "Credit note {} names no earlier invoice of its order.",
        """SELECT note.number FROM bookings_invoice note
           LEFT JOIN bookings_invoice d ON d.id = note.corrects_id AND d.billing_id = note.billing_id
                                       AND d.serial < note.serial AND d.total_minor >= 0
           WHERE note.total_minor < 0 AND d.id IS NULL""",
    ),
    Check(
        2,
        "tickets_withheld_without_an_invoice",
        "The tickets of booking {} are kept back, but it has no invoice whose payment would release them.",
        """SELECT b.reference FROM bookings_booking b
           WHERE b.is_withheld AND b.status = 'confirmed'
             AND NOT EXISTS (SELECT FROM bookings_billing billing WHERE billing.order_id = b.order_id)""",
    ),
    Check(
        2,
        "membership_differs_from_its_money",
        "Item {} is a membership of which {} is kept, but it has {} periods that stand.",
        """SELECT i.id, coalesce(e.kept, 0), count(m.id)
           FROM bookings_item i
           LEFT JOIN (SELECT e.item_id, sum(e.amount_minor) AS kept
                      FROM bookings_ledgerentry e JOIN bookings_payment p ON p.id = e.payment_id AND p.applied
                      WHERE e.kind <> 'overpaid' AND e.item_id IS NOT NULL GROUP BY 1) e ON e.item_id = i.id
           LEFT JOIN bookings_membership m ON m.item_id = i.id AND NOT m.is_refunded
           WHERE i.kind = 'membership' GROUP BY i.id, e.kept
           HAVING count(m.id) <> (coalesce(e.kept, 0) > 0)::int""",
    ),
]
