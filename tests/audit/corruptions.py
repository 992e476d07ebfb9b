"""For each check, ways to break the sale in test_audit.py or test_invoices.py that it must report."""


def drop(table, constraint):
    return f"ALTER TABLE bookings_{table} DROP CONSTRAINT {constraint};"


def copy(table, where, **changed):
    """Insert a copy of a row, with some columns changed."""
    changed = {"id": "id + 1000000", **changed}
    return f"""CREATE TEMP TABLE twin AS SELECT * FROM bookings_{table} WHERE {where} ORDER BY id LIMIT 1;
               UPDATE twin SET {", ".join(f"{name} = {value}" for name, value in changed.items())};
               INSERT INTO bookings_{table} SELECT * FROM twin;"""


def update(table, values, where):
    return f"UPDATE bookings_{table} SET {values} WHERE {where};"


def paying(booking):
    """The condition for a booking's payments."""
    return f"id IN (SELECT payment_id FROM bookings_paymentpart WHERE booking_id = {{{booking}}})"


def rewrite(values, where):
    """Change ledger entries, as only someone who turns its trigger off for a moment can."""
    return OPEN_LEDGER + update("ledgerentry", values, where) + OPEN_LEDGER.replace("DISABLE", "ENABLE")


def forge(sql):
    """Likewise for invoices."""
    return OPEN_INVOICES + sql + OPEN_INVOICES.replace("DISABLE", "ENABLE")


OPEN_INVOICES = "ALTER TABLE bookings_invoice DISABLE TRIGGER invoices_never_change;"
OPEN_LEDGER = "ALTER TABLE bookings_ledgerentry DISABLE TRIGGER ledger_is_append_only;"
ANY_PLACE = drop("place", "place_status_matches_owner")
FREED = "status = 'free', booking_id = NULL"
FREE_SEAT = "(SELECT min(id) FROM bookings_place WHERE status = 'free' AND seat_id IS NOT NULL)"
FREE_STANDING = "(SELECT max(id) FROM bookings_place WHERE status = 'free' AND seat_id IS NULL)"
NO_MAIL = "DELETE FROM bookings_mail WHERE party_id IS NOT NULL;"
NEW_BOOKING = {"token": "'twin'", "reference": "'TWIN'"}

CORRUPTIONS = {
    "seat_has_two_places": [
        drop("place", "one_place_per_show_and_seat") + copy("place", f"id = {FREE_SEAT}")
    ],
    "place_sold_twice": [
        "DROP INDEX one_valid_ticket_per_place, one_valid_ticket_per_line;"
        + copy("ticket", "booking_id = {sold}", code="'TWIN'")
    ],
    "place_has_wrong_owner": [
        update("booking", "status = 'expired'", "id = {held}"),
        update("place", "status = 'held'", "booking_id = {sold}"),
        update("booking", "show_id = {past_show}", "id = {held}"),
        ANY_PLACE + update("place", "booking_id = NULL", "booking_id = {held}"),
        ANY_PLACE + update("place", "status = 'lost'", f"id = {FREE_SEAT}"),
    ],
    "place_is_not_in_the_hall": [
        "UPDATE venues_seat SET retired = true",
        update("place", "seat_id = NULL", f"id = {FREE_SEAT}"),
        update("place", "show_id = {past_show}", f"id = {FREE_SEAT}"),
    ],
    "standing_beyond_capacity": [copy("place", f"id = {FREE_STANDING}")],
    "hold_differs_from_its_lines": [
        update("place", FREED, "booking_id = {held}"),
        update("place", "status = 'held', booking_id = {standing}", f"id = {FREE_STANDING}"),
        update("line", "seat_id = seat_id + 1", "booking_id = {held}"),
    ],
    "ticket_without_its_place": [
        update("place", FREED, "booking_id = {sold}"),
        update("place", "booking_id = {partly}", "booking_id = {sold}"),
    ],
    "ticket_differs_from_its_line": [update("line", "seat_id = seat_id + 1", "booking_id = {sold}")],
    "total_differs_from_lines": [
        update("booking", "total_minor = 1", "id = {held}"),
        "DELETE FROM bookings_line WHERE booking_id = {held}",
        "DELETE FROM bookings_extraline WHERE booking_id = {laden}",
    ],
    "paid_differs_from_total": [
        rewrite("amount_minor = 1", "booking_id = {sold}"),
        update("payment", "applied = false", paying("sold")),
        update("payment", "applied = true", paying("late")),
        update("booking", "credit_minor = 1", "id = {second}"),
    ],
    "wrong_payment_bought_tickets": [
        update("payment", "currency = 'JPY'", paying("sold")),
        update("booking", "revision = 2", "id = {sold}"),
    ],
    "line_never_got_a_ticket": [update("ticket", "status = 'replaced'", "booking_id = {sold}")],
    "confirmed_without_tickets": [update("booking", "status = 'confirmed'", "id = {cancelled}")],
    "money_kept_without_tickets": [
        rewrite("amount_minor = -1", "booking_id = {partly} AND kind = 'refund'"),
        rewrite("amount_minor = 0", "booking_id = {second} AND amount_minor < 0"),
        rewrite("amount_minor = amount_minor + 1", "booking_id = {cancelled} AND kind = 'refund'"),
    ],
    "unused_payment_not_refunded": [update("payment", "refunded_minor = 1", paying("late"))],
    "refunds_do_not_add_up": [
        update("refund", "status = 'replaced'", "true"),
        copy("refund", "true", key="'twin'"),
        drop("payment", "refunds_stay_within_the_payment")
        + update("payment", "amount_minor = 1", paying("late")),
    ],
    "not_told_of_tickets": ["DELETE FROM bookings_mail WHERE booking_id = {sold}"],
    "not_told_of_returned_payment": ["DELETE FROM bookings_mail WHERE booking_id = {late}"],
    "not_told_of_refund": ["DELETE FROM bookings_mail WHERE booking_id = {partly} AND kind = 'refunded'"],
    "payment_forgotten": [update("payment", "due_at = NULL", paying("held"))],
    "refund_forgotten": [update("refund", "due_at = NULL", "true")],
    "mail_forgotten": [update("mail", "due_at = NULL", "booking_id = {sold}")],
    "sandbox_money_unrecorded": [
        update("payment", "status = 'lapsed', due_at = NULL", paying("held"))
        + update("sandboxsession", "status = 'paid'", "status = 'open'")
    ],
    "money_made_or_lost": [
        update("giftcard", "balance_minor = balance_minor + 1", "true"),
        rewrite("amount_minor = 0", "booking_id = {sold}"),
        update("refund", "amount_minor = 1", "reason = 'too_late'"),
        update("giftentry", "method = ''", "true"),
    ],
    "count_does_not_add_up": [
        update("bucket", "remaining = remaining + 1", "true"),
        "DELETE FROM bookings_stockuse WHERE booking_id = {laden}",
    ],
    "stock_differs_from_lines": [
        update("line", "code_id = NULL", "booking_id = {laden}"),
        update("extraline", "refunded = true", "booking_id = {laden}"),
        update("booking", "status = 'expired'", "id = {laden}"),
        update("stockuse", "booking_id = {first}", "booking_id = {laden}"),
        update("line", "tier_id = NULL", "booking_id = {early}"),
        "DELETE FROM bookings_stockuse WHERE booking_id = {early}",
    ],
    "tier_oversold": [
        update("tier", "quantity = 1", "true"),
        update("line", "tier_id = (SELECT id FROM bookings_tier)", "booking_id = {sold}"),
    ],
    "tier_differs_from_counter": [update("tier", "quantity = 4", "true")],
    "tier_price_not_counted": [
        update("line", "tier_id = NULL", "booking_id = {early}"),
        update("line", "tier_minor = 1", "booking_id = {sold}"),
        update("tier", "show_id = {show}", "true"),
    ],
    "line_has_another_code": [update("booking", "code_id = NULL", "id = {laden}")],
    "extra_outlives_its_booking": [update("extraline", "refunded = false", "booking_id = {first}")],
    "balance_differs_from_entries": [
        update("giftcard", "balance_minor = balance_minor + 1", "true"),
        "DELETE FROM bookings_giftentry WHERE kind = 'issued' AND method = ''",
    ],
    "gift_part_differs_from_cards": [update("booking", "gift_minor = 1", "id = {laden}")],
    "gift_money_wrongly_reserved": [
        update("booking", "status = 'released'", "id = {laden}"),
        "DELETE FROM bookings_giftentry WHERE booking_id = {laden}",
    ],
    "gift_payment_differs_from_ledger": [
        "DELETE FROM bookings_giftentry WHERE kind = 'refunded'",
        update("payment", "amount_minor = amount_minor + 1", "method = 'gift'"),
    ],
    "exchange_is_not_one_for_one": [
        update("line", "replaces_id = NULL", "booking_id = {second}"),
        update("ticket", "status = 'refunded'", "booking_id = {first}"),
        copy("line", "booking_id = {second}"),
    ],
    "parts_differ_from_payment": [
        update("paymentpart", "amount_minor = 1", "booking_id = {held}"),
        "DELETE FROM bookings_paymentpart WHERE booking_id = {held}",
    ],
    "ledger_differs_from_payment": [
        rewrite("amount_minor = 1", "booking_id = {sold}"),
        update("payment", "overpaid_minor = 1", paying("sold")),
    ],
    "ledger_differs_from_refund": [
        update("refund", "status = 'replaced'", "true"),
        copy("ledgerentry", "kind = 'refund'"),
    ],
    "exchange_made_or_lost_money": [copy("ledgerentry", "kind = 'exchange'")],
    "balance_below_zero": [rewrite("amount_minor = -amount_minor", "kind = 'exchange'")],
    "money_outside_its_order": [
        update("booking", "order_id = (SELECT min(id) FROM bookings_order)", "id = {second}"),
        update("item", "order_id = (SELECT min(id) FROM bookings_order)", "true"),
    ],
    "exchange_credit_is_unfounded": [
        update("booking", "credit_minor = total_minor", "id = {second}"),
        update("booking", "order_id = (SELECT min(id) FROM bookings_order)", "id = {second}"),
    ],
    "gift_money_not_in_the_ledger": [
        update("giftentry", "method = 'cash'", "method = 'terminal'"),
        update("refund", "method = 'terminal'", "method = 'cash'"),
        copy("giftentry", "method <> ''", nonce="'twin'"),
    ],
    "lost_dispute_not_booked": [update("payment", "dispute_status = 'lost'", paying("sold"))],
    "ledger_can_be_changed": [OPEN_LEDGER, "DROP TRIGGER ledger_is_append_only ON bookings_ledgerentry"],
    "party_passed_over": [
        NO_MAIL + update("waitlistentry", "id = -id", "status = 'waiting' AND size = 1"),
        NO_MAIL + update("waitlistentry", "id = -id", "status = 'offered'"),
    ],
    "offer_without_its_hold": [
        update("waitlistentry", "size = 2", "status = 'offered'"),
        update("waitlistentry", "show_id = {past_show}", "status = 'offered'"),
    ],
    "hold_for_no_party": [NO_MAIL + "DELETE FROM bookings_waitlistentry"],
    "seat_has_no_place": [
        f"DELETE FROM bookings_place WHERE id = {FREE_SEAT}",
        update("place", "status = 'blocked', block = 'withdrawn'", f"id = {FREE_SEAT}"),
    ],
    "standing_places_missing": [
        f"DELETE FROM bookings_place WHERE id = {FREE_STANDING}",
        "DELETE FROM bookings_place WHERE seat_id IS NULL; DELETE FROM venues_standingroom",
    ],
    "place_sold_without_ticket": [
        update("place", "status = 'sold', booking_id = {sold}", f"id = {FREE_SEAT}")
    ],
    "place_blocked_without_reason": [ANY_PLACE + update("place", "status = 'blocked'", f"id = {FREE_SEAT}")],
    "hold_never_ends": [update("booking", "expires_at = now() + interval '1 year'", "id = {held}")],
    "buyer_has_two_holds": [
        "DROP INDEX one_hold_per_buyer_and_show;" + copy("booking", "id = {held}", **NEW_BOOKING)
    ],
    "request_booked_twice": [copy("booking", "id = {sold}", **NEW_BOOKING)],
    "state_entered_twice": [copy("bookingevent", "kind = 'confirmed'")],
    "line_has_two_tickets": [copy("ticket", "status = 'refunded'", code="'TWIN'")],
    "charge_recorded_twice": [
        "DROP INDEX one_payment_per_charge;" + copy("payment", paying("sold"), key="'twin'")
    ],
    "refund_made_twice": [
        update("refund", "nonce = 'form'", "true") + copy("refund", "true", key="'twin'"),
        "DROP INDEX one_record_per_provider_refund;"
        + update("refund", "provider_ref = 'one'", "true")
        + copy("refund", "true", key="'twin'"),
    ],
    "mail_queued_twice": [drop("mail", "one_mail_per_occasion") + copy("mail", "true")],
    "let_in_before_their_turn": [update("queue", "called = 2", "true"), "DELETE FROM bookings_queue"],
    "turn_overtaken": [
        update(
            "admission",
            "waits_since = entered_at, turned_away_at = clock_timestamp(), entered_at = NULL",
            "turn = 1",
        )
    ],
    "queue_ahead_of_its_numbers": [
        update("queuecounter", "issued = 1", "true"),
        update("queue", "early = 99", "true"),
    ],
    "turn_used_twice": [
        drop("admission", "one_admission_per_number") + copy("admission", "true", buyer="'twin'")
    ],
    "buyer_has_two_admissions": [
        "DROP INDEX one_admission_per_buyer;" + update("admission", "buyer = 'one'", "true")
    ],
    "request_passed_over": [update("placerequest", "id = -id", "status = 'waiting'")],
    "request_served_out_of_order": [
        update("placerequest", "id = -id", "booking_id = (SELECT max(id) FROM bookings_booking)")
    ],
    "request_has_anothers_booking": [
        update("placerequest", "buyer = 'another'", "status = 'served'"),
        update("placerequest", "show_id = {show}", "status = 'served'"),
    ],
}

INVOICE_CORRUPTIONS = {
    "invoices_differ_from_ledger": [
        forge(update("invoice", "total_minor = total_minor + 1", "billing_id = {web}")),
        forge(update("invoice", "on_account_minor = 1", "billing_id = {unpaid}")),
        forge("DELETE FROM bookings_mail; DELETE FROM bookings_invoice WHERE total_minor < 0;"),
        update("billing", "is_stale = false", "id = {stale}"),
    ],
    "debt_without_an_invoice": [
        forge("DELETE FROM bookings_mail; DELETE FROM bookings_invoice WHERE billing_id = {unpaid};"),
        update("payment", "method = 'invoice'", paying("imported")),
    ],
    "invoice_overpaid": [rewrite("amount_minor = 0", "kind = 'refund' AND item_id IS NOT NULL")],
    "paid_tickets_withheld": [update("booking", "is_withheld = true", "id = {settled}")],
    "invoice_differs_from_its_rows": [
        forge(update("invoice", "total_minor = 1", "billing_id = {unpaid}")),
        forge(update("invoice", "charges = '[]'", "billing_id = {unpaid}")),
    ],
    "gap_in_invoice_numbers": [
        forge(update("invoice", "serial = 99", "serial = 2")),
        forge(update("invoice", "serial = serial + 100", "true")),
    ],
    "invoices_can_be_changed": [OPEN_INVOICES, "DROP TRIGGER invoices_never_change ON bookings_invoice"],
    "imported_money_misplaced": [
        update("payment", "method = 'cash'", paying("imported")),
        update("booking", "channel = 'counter'", "id = {imported}"),
    ],
    "agents_money_misplaced": [update("payment", "method = 'agent'", paying("imported"))],
    "invoiced_money_misplaced": [
        update("payment", "method = 'invoice'", "method = 'transfer'"),
        update("payment", "method = 'transfer'", "method = 'online'"),
        update("payment", "method = 'previous'", "method = 'cash'"),
        update("payment", "method = 'cash'", "method = 'invoice'"),
    ],
    "refund_goes_the_wrong_way": [
        update("refund", "method = 'cash'", "method = 'invoice'"),
        update("refund", "status = 'to_collect'", "method = 'invoice'"),
        update("refund", "status = 'succeeded'", "method = 'transfer'"),
        update("refund", "status = 'owed'", "method = 'previous'"),
    ],
    "debt_never_falls_due": [forge(update("invoice", "due_on = NULL", "billing_id = {unpaid}"))],
    "credit_note_corrects_nothing": [
        forge(update("invoice", "corrects_id = NULL", "true")),
        forge(update("invoice", "billing_id = {web}", "total_minor < 0")),
    ],
    "tickets_withheld_without_an_invoice": [update("booking", "is_withheld = true", "id = {imported}")],
    "membership_differs_from_its_money": [
        update("membership", "is_refunded = true", "true"),
        update("membership", "is_refunded = false", "true"),
        "DELETE FROM bookings_membership",
    ],
}


LISTED_TICKET = "id IN (SELECT ticket_id FROM bookings_resale WHERE status = 'listed')"
RESOLD_TICKET = "id IN (SELECT ticket_id FROM bookings_resale WHERE status = 'sold')"

RESALE_CORRUPTIONS = {
    "listing_differs_from_place": [
        update("place", "resale_id = NULL", "resale_id IS NOT NULL"),
        update("resale", "status = 'withdrawn', ended_at = now()", "status = 'listed'"),
        update("resale", "status = 'listed', ended_at = NULL", "status = 'withdrawn'"),
        update("ticket", "status = 'refunded', voided_at = now()", LISTED_TICKET),
        update("ticket", "admitted_at = now()", LISTED_TICKET),
        update("ticket", "holder_token = 'twin'", LISTED_TICKET),
    ],
    "resold_to_no_one": [
        update("ticket", "status = 'exchanged'", RESOLD_TICKET),
        update("resale", "status = 'sold'", "status = 'withdrawn'"),
        "DELETE FROM bookings_ticket WHERE status = 'valid' AND place_id IN "
        f"(SELECT place_id FROM bookings_ticket WHERE {RESOLD_TICKET})",
    ],
    "seller_not_paid": [
        update("resale", "owed_minor = owed_minor + 1", "status = 'sold'"),
        update("refund", "reason = 'staff'", "reason = 'resale' AND method = 'online'"),
    ],
    "resale_fee_too_high": [update("resale", "fee_minor = 2501", "status = 'sold'")],
    "credit_differs_from_refunds": [
        update("giftentry", "amount_minor = amount_minor + 1", "kind = 'resale'"),
        update("refund", "method = 'online'", "reason = 'resale'"),
        "DELETE FROM bookings_giftentry WHERE kind = 'resale'",
    ],
}
