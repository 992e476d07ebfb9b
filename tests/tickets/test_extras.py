from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.models import ExtraLine, Variant
from bookings.orders import box_office
from bookings.orders.receipts import receipt_pdf
from bookings.tickets import wallets
from bookings.tickets.transfers import pass_on
from tests.helpers import buy, hold_seats, make_show
from tests.orders.steps import add, clerk, hold_at_counter, make_extra
from tests.tickets.reading import files_of, html_of, pdf_text, scan_pdf, text_of, valid
from venues.times import format_local


@pytest.fixture
def booking(db):
    show = make_show(tax_rate="8.875")
    shirt = make_extra(show, tax_rate="9.975")
    large = Variant.objects.create(extra=shirt.extra, name="<L>", price_minor=1700)
    return buy(add(hold_seats(show, "A1", "A2"), extras={shirt: 2, large: 1}))


def test_extras_are_listed_in_the_mail_and_once_on_the_tickets(post, booking):
    (letter,) = post.deliver()
    assert "Extras * 2 × Shirt * 1 × Shirt, <L>" in " ".join(text_of(letter).split())
    assert "<div>1 × Shirt, &lt;L&gt;</div>" in html_of(letter)
    pdf = files_of(letter)["tickets.pdf"]
    assert pdf_text(pdf).count("EXTRAS 2 × Shirt · 1 × Shirt, <L>") == 1
    assert scan_pdf(pdf) == [ticket.code for ticket in valid(booking)]


def test_the_receipt_has_extras_under_their_own_heading_and_each_tax_rate_in_full(booking):
    text = pdf_text(receipt_pdf(booking))
    assert "EXTRAS Shirt €15.00 Shirt €15.00 Shirt, <L> €17.00 Total €97.00" in text
    assert "Tax at 8.875% €4.08" in text
    assert "Tax at 9.975% €4.26" in text


def test_a_refunded_extra_leaves_the_ticket_and_stays_on_the_receipt(booking):
    ExtraLine.objects.filter(variant__name="<L>").update(refunded=True)
    assert "<L>" not in pdf_text(wallets.tickets_pdf(wallets.buyers_wallet(booking)))
    assert "Shirt, <L> €17.00 Cancelled" in " ".join(pdf_text(receipt_pdf(booking)).split())


def test_the_extras_stay_with_the_buyer_when_a_ticket_is_passed_on(post, booking):
    post.deliver()
    pass_on(booking=booking, ticket_id=valid(booking)[0].id, name="Bo", email="bo@example.com")
    (letter,) = [each for each in post.deliver() if each.recipients == ["bo@example.com"]]
    assert "Shirt" not in text_of(letter) + html_of(letter) + pdf_text(files_of(letter)["tickets.pdf"])
    assert "2 × Shirt" in pdf_text(wallets.tickets_pdf(wallets.buyers_wallet(booking)))


def test_a_reservations_mail_has_its_extras_and_its_deadline_in_the_venues_time(post):
    show, until = make_show(timezone="Asia/Kathmandu"), timezone.now() + timedelta(hours=1)
    held = add(hold_at_counter(show, "A1"), extras={make_extra(show): 1})
    who = {"name": "Ann", "email": "ann@example.com"}
    box_office.reserve(booking=held, revision=held.revision, until=until, staff_id=clerk(), **who)
    (letter,) = post.deliver()
    assert "1 × Shirt" in text_of(letter)
    assert format_local(until, "Asia/Kathmandu") in text_of(letter)
