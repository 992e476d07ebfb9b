"""Invoices as the school, a web buyer and the box office meet them."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from bookings.invoices import groups
from bookings.models import Billing, Invoice, Payment
from bookings.orders.refunds import refund_tickets
from tests.admin.forms import open_form, submit, text
from tests.helpers import buy, come_back, fresh, hold_seats, make_show, press, run_sweeps
from tests.invoices.steps import OFFICE, SCHOOL, owed, sell_on_invoice, set_numbers, totals, transfer
from tests.orders.steps import hold_at_counter, paid_back
from tests.tickets.reading import pdf_text

DETAILS = {"buyer_name": "<b>Hill</b> & Dale", "buyer_address": "1 Hill Road\r\nLeeds"}


@pytest.fixture
def trip():
    booking = hold_at_counter(make_show(price=1000), "A1")
    set_numbers(booking, 4)
    return fresh(booking)


def staff(name, *args):
    return reverse(f"admin:{name}", args=args)


def test_the_mailed_invoice_has_its_pdf_and_a_link_that_takes_the_rest(trip, post, ann):
    billing = sell_on_invoice(trip)
    (mail,) = (each for each in post.deliver() if "00001" in each["Subject"])
    (attached,) = mail.iter_attachments()
    assert (mail.recipients, attached.get_filename()) == ([OFFICE], "invoice-00001.pdf")
    assert "4 × €10.00" in pdf_text(attached.get_content())
    assert billing.get_absolute_url() in mail.get_body(["plain"]).get_content()
    stale = ann.get(billing.get_absolute_url())
    transfer(billing, 15_00)
    page = ann.submit(stale, "pay")
    assert (page.status, "The total is €25.00" in page.text) == (409, True)
    page = ann.submit(ann.submit(page, "pay"), "sandbox", outcome="paid")
    assert (page.state, owed(billing), "pay" in page.forms) == ("paid", 0, False)
    assert [each.recipients for each in post.deliver()] == [[OFFICE]] * 2


def test_a_party_that_shrinks_gets_one_letter_with_its_size_and_the_seats_that_went(trip, post):
    sell_on_invoice(trip)
    set_numbers(trip, 5)
    assert not any("The total was" in each.get_body(["plain"]).get_content() for each in post.deliver())
    set_numbers(trip, 3)
    letter, _credit_note = (
        " ".join(each.get_body(["plain"]).get_content().split()) for each in post.deliver()
    )
    assert "Your party now has 3 tickets." in letter
    assert ("Seat 4" in letter, "Seat 5" in letter, "cancelled" in letter) == (True, True, False)


def test_a_link_that_is_paid_after_the_transfer_has_come_is_refunded(trip, ann):
    billing = sell_on_invoice(trip)
    ann.submit(ann.get(billing.get_absolute_url()), "pay")
    online = Payment.objects.get(method="online")
    press(online)
    transfer(billing, 40_00)
    come_back(online)
    run_sweeps()
    assert (owed(billing), totals(billing), paid_back()) == (0, [40_00], {"online": 40_00})


def test_a_buyer_asks_for_an_invoice_and_no_one_else_reaches_it(ann, bob):
    show = make_show()
    booking, other = buy(hold_seats(show, "A1")), buy(hold_seats(show, "A2"), email="bob@example.com")
    address = f"{booking.get_absolute_url()}invoice/"
    assert address in ann.get(booking.get_absolute_url()).html
    form = ann.get(address)
    assert ann.submit(form, "invoice", buyer_address="").status == 400
    page = ann.submit(form, "invoice", **DETAILS)
    assert (page.state, ann.get(address).state, Invoice.objects.count()) == ("paid", "paid", 1)
    said = pdf_text(ann.client.get(f"{Billing.objects.get().get_absolute_url()}1.pdf").content)
    assert ("<b>Hill</b> & Dale" in said, "Already paid €25.00" in said, "To pay" in said) == (
        True,
        True,
        False,
    )
    bob.submit(bob.get(f"{other.get_absolute_url()}invoice/"), "invoice", **DETAILS)
    his = Billing.objects.get(order=other.order).get_absolute_url()
    assert [bob.client.get(f"{his}{serial}.pdf").status_code for serial in (1, 2, "9" * 30)] == [
        404,
        200,
        404,
    ]


def test_a_booking_that_was_refunded_in_full_has_nothing_to_invoice(ann):
    booking = buy(hold_seats(make_show(), "A1"))
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.get().id])
    page = ann.get(f"{booking.get_absolute_url()}invoice/")
    assert (page.status, "nothing to invoice" in page.text) == (409, True)


def test_the_box_office_sells_on_invoice_changes_the_numbers_and_records_the_money(trip, role_client):
    clerk, count = role_client("Box office"), f"count_{trip.lines.first().ticket_type_id}"
    numbers, till = staff("box_office_numbers", trip.id), staff("box_office_till", trip.id)
    assert "Only a manager" in text(submit(clerk, numbers, **{f"count_{groups.FREE}": "1"}))
    submit(clerk, numbers, **{count: "6"})
    address = submit(clerk, till, action="invoice", name="Hill School").redirect_chain[-1][0]
    form = open_form(clerk, address) | DETAILS
    assert "6 tickets for €60.00" in text(clerk.get(address))
    late = trip.show.starts_at.date() + timedelta(days=1)
    assert "must be due by their show" in text(submit(clerk, address, form, withhold="on", due_on=late))
    for _ in range(2):
        page = submit(clerk, address, form)
    invoice = Invoice.objects.get()
    assert ("€60.00 to pay" in text(page), "<b>Hill" in page.text) == (True, False)
    preview = submit(clerk, numbers, **{count: "5"})
    assert ("1 ticket worth €10.00" in text(preview), owed(invoice.billing)) == (True, 60_00)
    assert "They will owe €50.00" in text(preview)
    assert "2 new tickets for €20.00" in text(submit(clerk, numbers, **{count: "8"}))
    page = submit(clerk, numbers, **{count: "5"}, confirmed=preview.context["previewed"])
    assert "Credit note" in text(page)
    pay = staff("invoice_pay", invoice.id)
    assert "Only €50.00 is owed" in text(submit(clerk, pay, amount="60"))
    assert "€29.50 is left to pay" in text(submit(clerk, pay, amount="20.50"))
    assert "00004 replaces" in text(submit(clerk, staff("invoice_correct", invoice.id), buyer_name="Dale"))


def test_overdue_invoices_are_counted_on_the_home_page_and_listed(trip, admin_client, monkeypatch):
    sell_on_invoice(trip)
    paid = sell_on_invoice(hold_at_counter(trip.show, "B1"), buyer=SCHOOL._replace(buyer_name="Dale Ltd"))
    transfer(paid, 10_00)
    listed = staff("bookings_invoice_changelist") + "?state=overdue"
    assert "Hill School" not in text(admin_client.get(listed))
    assert listed not in admin_client.get("/admin/").text
    later = timezone.localdate() + timedelta(days=32)
    for module in ("home", "sales.invoices"):
        monkeypatch.setattr(f"bookings.admin.{module}.today_in", lambda zone: later)
    said = text(admin_client.get(listed))
    assert ("Hill School" in said, "€40.00 overdue" in said, "Dale Ltd" in said) == (True, True, False)
    assert listed in admin_client.get("/admin/").text
    assert "Dale Ltd" in text(admin_client.get(staff("bookings_invoice_changelist") + "?q=dale"))
