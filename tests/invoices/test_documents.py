"""What invoices and credit notes say, and what is owed, as the order changes."""

import re
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import DatabaseError, transaction
from django.db.models import F
from django.utils import timezone

from bookings.errors import Invalid, Outdated, Refused
from bookings.invoices import debts, documents, groups
from bookings.invoices.charges import by_rate, charges_in
from bookings.invoices.papers import invoice_pdf
from bookings.models import Invoice, Item, Mail, Refund, Ticket
from bookings.orders import box_office, items
from bookings.orders.cancellations import cancel_show, refund_cancelled_shows
from bookings.orders.refunds import refund_amount, refund_tickets
from bookings.orders.waitlist import make_offers
from bookings.tickets.transfers import pass_on
from tests.helpers import buy, fresh, hold_seats, make_show
from tests.invoices.steps import OFFICE, SCHOOL, owed, sell_on_invoice, set_numbers, totals, transfer
from tests.orders.steps import (
    add,
    balance,
    clerk,
    hold_at_counter,
    left,
    make_card,
    make_code,
    make_extra,
    move,
    nonce,
    paid_back,
    wait_for,
)
from tests.seasons.steps import basket_of, hold_season, make_series
from tests.tickets.reading import pdf_text
from venues.models import OrganiserSettings, Show


def party(size=4, **fields):
    booking = hold_at_counter(make_show(price=1000, **fields), "A1")
    set_numbers(booking, size)
    return fresh(booking)


def seats(booking):
    held = booking.show.places.filter(booking__isnull=False).order_by("seat__sequence")
    return [each.seat.row + each.seat.number for each in held]


def test_a_school_books_60_comes_with_55_and_pays_in_two_transfers():
    booking = party(60, rows="ABC", per_row=25, tax_rate=7)
    billing = sell_on_invoice(booking)
    assert (owed(billing), booking.tickets.filter(status="valid").count()) == (600_00, 60)
    set_numbers(booking, 55)
    transfer(billing, 300_00)
    assert owed(billing) == 250_00
    transfer(billing, 250_00)
    assert (totals(billing), owed(billing), len(seats(booking))) == ([600_00, -50_00], 0, 55)
    invoice, note = billing.invoices.order_by("serial")
    assert (invoice.number, note.number, note.corrects) == ("00001", "00002", invoice)
    assert not Refund.objects.filter(status__in=Refund.UNFINISHED).exists()
    said = pdf_text(invoice_pdf(invoice))
    for words in ("Invoice", "Hill School", "1 Hill Road", "GB123", "PO-77", "60 × €10.00", "To pay by"):
        assert words in said
    said = pdf_text(invoice_pdf(note))
    assert all(words in said for words in ("Credit note", "corrects invoice 00001", "5 × €10.00"))


def test_numbers_are_set_by_count_beside_the_party_and_free_places_cost_nothing():
    booking = party(3)
    hold_seats(booking.show, "A4")
    set_numbers(booking, 4, free=1)
    assert (seats(booking), fresh(booking).total_minor) == (["A1", "A2", "A3", "A4", "A5", "A6"], 40_00)
    set_numbers(booking, 1, free=1)
    assert (booking.places.count(), fresh(booking).total_minor) == (2, 10_00)
    with pytest.raises(Refused, match="have 17 free"):
        set_numbers(booking, 30)
    with pytest.raises(Invalid, match="from 1 to 300"):
        set_numbers(booking, 0)
    with pytest.raises(Outdated):
        groups.set_numbers(booking=booking, wanted={groups.FREE: 3}, seen="older", staff_id=clerk())
    assert [each.number for each in charges_in(sell_on_invoice(booking).invoices.all())] == [1, 1]


def test_more_tickets_get_a_further_invoice_and_payments_go_to_the_oldest():
    booking = party(4)
    billing = sell_on_invoice(booking)
    booking.show.prices.update(amount_minor=9900)
    set_numbers(booking, 6, free=1)
    transfer(billing, 45_00)
    found = debts.with_open_amounts(billing.invoices.order_by("serial"))
    assert [(each.total_minor, each.open_minor) for each in found] == [(40_00, 0), (20_00, 15_00)]
    today = timezone.localdate()
    late = [found.filter(debts.overdue(today + timedelta(days))).count() for days in (30, 31)]
    assert late == [0, 1]


def test_of_one_type_the_dearest_tickets_are_credited_first():
    booking = party(1)
    booking.show.prices.update(amount_minor=600)
    Show.objects.update(version=F("version") + 1)
    set_numbers(booking, 3)
    billing = sell_on_invoice(booking)
    set_numbers(booking, 2)
    assert (totals(billing), seats(booking)) == ([22_00, -10_00], ["A2", "A3"])


def test_a_ticket_that_was_used_or_passed_on_stays_in_the_party():
    booking = party(3)
    sell_on_invoice(booking)
    _first, second, third = booking.tickets.order_by("line__seat__sequence")
    pass_on(booking=fresh(booking), ticket_id=third.id, name="Zoë", email="z@example.org")
    Ticket.objects.filter(id=second.id).update(admitted_at=timezone.now())
    with pytest.raises(Refused, match="used at the door, or passed on"):
        set_numbers(booking, 1)
    Ticket.objects.filter(id=second.id).update(admitted_at=None)
    set_numbers(booking, 1)
    assert booking.tickets.get(status="valid").holder_email == "z@example.org"


def test_places_that_a_party_gives_up_go_to_the_waitlist():
    booking = party(4, rows="A", per_row=4)
    sell_on_invoice(booking)
    entry = wait_for(booking.show, 2)
    set_numbers(booking, 2)
    make_offers()
    assert fresh(entry).status == "offered"


def test_a_stored_invoice_cannot_be_changed_or_deleted_and_does_not_follow_the_settings():
    OrganiserSettings.objects.create(invoice_prefix="LS-", invoice_footer="Old Bank")
    invoice = sell_on_invoice(party()).invoices.get()
    OrganiserSettings.objects.update(invoice_prefix="X", invoice_footer="New Bank")
    rows = Invoice.objects.all()
    for change in (lambda: rows.update(total_minor=1), lambda: rows.update(buyer_name="Else"), rows.delete):
        with pytest.raises(DatabaseError), transaction.atomic():
            change()
    said = pdf_text(invoice_pdf(fresh(invoice)))
    assert ("LS-00001" in said, "Old Bank" in said, "New Bank" in said) == (True, True, False)


def test_a_wrong_address_is_corrected_by_a_credit_note_and_a_new_invoice():
    billing = sell_on_invoice(party())
    transfer(billing, 15_00)
    first = billing.invoices.get()
    asked = {"billing": billing, "seen": 1, "email": OFFICE, "due_on": first.due_on, "staff_id": clerk()}
    assert not documents.reissue(buyer=SCHOOL, **asked)
    moved = SCHOOL._replace(buyer_address="2 Dale Road")
    assert [documents.reissue(buyer=moved, **asked) for _ in range(2)] == [True, False]
    with pytest.raises(Outdated):
        documents.reissue(buyer=SCHOOL, **asked)
    assert (totals(billing), owed(billing)) == ([40_00, -40_00, 40_00], 25_00)
    found = debts.with_open_amounts(billing.invoices.order_by("serial")).filter(debts.unpaid())
    assert [(each.buyer_address, each.open_minor) for each in found] == [("2 Dale Road", 25_00)]
    said = pdf_text(invoice_pdf(found[0]))
    assert ("Already paid €15.00" in said, "€25.00" in said) == (True, True)


def test_a_credit_note_names_each_invoice_that_still_stood():
    booking = party(4)
    billing = sell_on_invoice(booking)
    set_numbers(booking, 5)
    asked = {"email": "", "due_on": None, "staff_id": clerk()}
    documents.reissue(billing=billing, seen=2, buyer=SCHOOL._replace(buyer_name="Dale"), **asked)
    set_numbers(booking, 2)
    found = debts.with_open_amounts(billing.invoices.order_by("serial"))
    assert [each.is_cancelled for each in found] == [True, True, False, False, False]
    named = [re.findall(r"corrects invoice (\d+)", pdf_text(invoice_pdf(each))) for each in found]
    assert named == [[], [], ["00001", "00002"], [], ["00004"]]


def test_tax_is_given_by_rate_with_a_code_an_extra_and_a_gift_card():
    booking = party(2, tax_rate=7)
    shirt, card = make_extra(booking.show, price=1190, tax_rate=19), make_card(5_00)
    code = make_code(percent_off=Decimal(50), uses=5)
    billing = sell_on_invoice(add(booking, code=code, extras={shirt: 1}, card=card))
    invoice = billing.invoices.get()
    assert by_rate(charges_in([invoice])) == [(7, 9_34, 66), (19, 10_00, 1_90)]
    assert (invoice.total_minor, owed(billing), balance(card), left(code)) == (21_90, 16_90, 0, 3)
    assert "Already paid €5.00" in pdf_text(invoice_pdf(invoice))


def test_a_refund_lowers_the_debt_and_only_what_was_paid_too_much_goes_back():
    booking = party()
    billing = sell_on_invoice(booking)
    transfer(billing, 25_00)
    refund_tickets(booking=fresh(booking), ticket_ids=[booking.tickets.first().id])
    assert (totals(billing), owed(billing), paid_back().get("transfer")) == ([40_00, -10_00], 5_00, None)
    refund_amount(booking=fresh(booking), amount_minor=7_00, nonce=nonce())
    assert (totals(billing)[2:], owed(billing), paid_back()["transfer"]) == ([-7_00], 0, 2_00)


def test_a_cancelled_show_credits_the_invoice_and_returns_the_part_that_was_paid():
    booking = party()
    billing = sell_on_invoice(booking)
    transfer(billing, 15_00)
    cancel_show(show_id=booking.show_id)
    refund_cancelled_shows()
    assert (totals(billing), owed(billing), paid_back()["transfer"]) == ([40_00, -40_00], 0, 15_00)


def test_an_exchange_for_cheaper_seats_gets_a_credit_note():
    booking = party(2)
    billing = sell_on_invoice(booking)
    move(booking, make_show(venue=booking.show.venue, price=600), "A1", "A2")
    assert (totals(billing), owed(billing)) == ([20_00, -8_00], 12_00)


def test_a_payment_is_recorded_once_can_be_taken_back_and_needs_a_tick_to_be_too_much():
    billing = sell_on_invoice(party())
    for _ in range(2):
        transfer(billing, 10_00, nonce="same")
    with pytest.raises(Refused, match="another amount"):
        transfer(billing, 11_00, nonce="same")
    with pytest.raises(Refused, match=r"Only €30\.00 is owed"):
        transfer(billing, 31_00)
    items.refund(item=Item.objects.get(), amount_minor=10_00, nonce=nonce(), staff_id=clerk())
    assert owed(billing) == 40_00
    transfer(billing, 41_00, may_overpay=True)
    assert (totals(billing), owed(billing), paid_back()) == ([40_00], 0, {"transfer": 11_00})


def test_tickets_that_are_kept_back_go_out_with_the_last_payment(ann):
    booking = party()
    billing = sell_on_invoice(booking, withhold=True)
    code = booking.tickets.first().printed_code
    transfer(billing, 39_99)
    documents.update_invoices()
    assert not Mail.objects.filter(kind="confirmed").exists()
    assert code not in ann.get(booking.get_absolute_url()).text
    with pytest.raises(Refused):
        box_office.resend(booking=fresh(booking), nonce=nonce(), staff_id=clerk())
    transfer(billing, 1)
    documents.update_invoices()
    assert Mail.objects.get(kind="confirmed").to == OFFICE
    assert code in ann.get(booking.get_absolute_url()).text


def test_selling_twice_is_once_and_a_past_due_date_or_a_free_party_is_refused():
    booking = party()
    asked = {"buyer": SCHOOL, "email": "", "withhold": False, "staff_id": clerk()}
    yesterday = timezone.localdate() - timedelta(days=1)
    with pytest.raises(Invalid, match="due date"):
        documents.sell_on_invoice(seen={booking: booking.revision}, due_on=yesterday, **asked)
    assert sell_on_invoice(booking) == sell_on_invoice(booking)
    free = hold_at_counter(booking.show, "B1")
    set_numbers(free, 0, free=2)
    with pytest.raises(Refused, match="nothing to invoice"):
        sell_on_invoice(free)
    assert Invoice.objects.count() == 1


def test_what_was_paid_online_gets_one_invoice_and_its_refund_a_credit_note():
    booking = buy(hold_seats(make_show(), "A1", "A2"))
    first, again = (documents.invoice_paid_order(order=booking.order, buyer=SCHOOL, email="") for _ in "12")
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.first().id])
    assert (first, totals(first), owed(first)) == (again, [50_00, -25_00], 0)
    assert paid_back() == {"online": 25_00}


def test_a_reservation_changes_its_numbers_and_is_then_invoiced():
    booking, until = party(), timezone.now() + timedelta(days=2)
    details = {"name": "Ms Teacher", "email": "teacher@example.org", "staff_id": clerk()}
    box_office.reserve(booking=booking, revision=booking.revision, until=until, **details)
    set_numbers(booking, 7)
    assert fresh(booking).expires_at == until
    assert owed(sell_on_invoice(booking)) == 70_00
    sent = dict(Mail.objects.filter(kind__in=["confirmed", "invoice"]).values_list("kind", "to"))
    assert sent == {"confirmed": "teacher@example.org", "invoice": OFFICE}


def test_a_dearer_exchange_gets_an_invoice_that_is_paid_and_a_moved_show_gets_none():
    booking = party(2)
    billing = sell_on_invoice(booking)
    Show.objects.update(
        starts_at=F("starts_at") + timedelta(hours=1), ends_at=F("ends_at") + timedelta(hours=1)
    )
    documents.write_next(billing)
    later = booking.show.starts_at + timedelta(days=3)
    move(booking, make_show(venue=booking.show.venue, price=1500, starts_at=later), "A1", "A2")
    assert (totals(billing), owed(billing)) == ([20_00, 10_00], 20_00)
    assert billing.invoices.latest("serial").due_on is None


def test_a_season_ticket_goes_on_one_invoice_and_a_cancelled_night_is_credited():
    series = make_series(3, price="60.00")
    night = hold_season(series, "A1", buyer=box_office.staff_buyer(staff_id=clerk(), nonce=nonce()))
    basket = basket_of(night)
    box_office.name_basket(things=basket.things, name="Dale Ltd", email="", staff_id=clerk())
    billing = sell_on_invoice(*basket.bookings)
    cancel_show(show_id=basket.bookings[0].show_id)
    refund_cancelled_shows()
    assert (totals(billing), owed(billing)) == ([60_00, -20_00], 40_00)


def test_a_paid_invoice_is_unpaid_again_as_soon_as_its_money_goes_back(db):
    billing = sell_on_invoice(hold_at_counter(make_show(), "A1"))

    def unpaid():
        next_year = timezone.localdate() + timedelta(days=365)
        return debts.with_open_amounts(Invoice.objects.all()).filter(debts.overdue(next_year)).count()

    transfer(billing, 2500)
    documents.update_invoices()
    assert (unpaid(), fresh(billing).is_paid_up) == (0, True)
    items.refund(item=Item.objects.get(), amount_minor=1000, nonce=nonce(), staff_id=clerk())
    before_the_sweep = unpaid()
    documents.update_invoices()
    assert (before_the_sweep, unpaid(), fresh(billing).is_paid_up) == (1, 1, False)
