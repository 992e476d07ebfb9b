from datetime import UTC, datetime

import pytest
from django.contrib.contenttypes.models import ContentType

from bookings.admin.pages import url_of
from bookings.models import Booking, Order, Refund
from bookings.orders.refunds import refund_amount
from tests.admin.forms import text
from tests.helpers import buy, hold_seats, make_show, run_sweeps

pytestmark = pytest.mark.django_db

LISTS = [f"/admin/bookings/{name}/" for name in ("booking", "payment", "refund", "mail")]


def sell(name="Ann Example", email="ann@example.com", **show):
    booking = buy(hold_seats(make_show(rows="A", per_row=3, **show), "A1", "A2"), name=name, email=email)
    refund_amount(booking=booking, amount_minor=500, nonce="n")
    return booking


def test_every_list_finds_a_booking_by_what_a_caller_can_quote(admin_client):
    booking, other = sell("Łukasz Nowak", "Lukasz@Example.com"), sell()
    run_sweeps()
    payment, refund = booking.payments.get(), Refund.objects.get(payment__bookings=booking)
    code = booking.tickets.first().printed_code.lower()
    terms = [booking.reference.lower(), "nowak Łukasz", "lukasz@example.com", code]
    for term in [*terms, payment.charge_ref, refund.provider_ref]:
        for url in LISTS:
            page = text(admin_client.get(url, {"q": term}))
            assert booking.reference in page, (url, term)
            assert other.reference not in page


def test_lists_filter_by_show_and_status(admin_client):
    booking, other = sell(), sell()
    for url in LISTS:
        page = text(admin_client.get(url, {"show": booking.show_id}))
        assert (booking.reference in page, other.reference in page) == (True, False)
        for nothing in ({"show": "x"}, {"status__exact": "failed"}):
            assert admin_client.get(url, nothing).context["cl"].result_count == 0
        assert admin_client.get(url, {"q": "a\0b"}).status_code == 200


def test_a_bookings_page_has_its_tickets_money_and_history_on_the_venues_clock(admin_client):
    booking = sell("<b>Ann</b>", timezone="Asia/Tokyo", currency="JPY")
    Booking.objects.update(created_at=datetime(2027, 1, 1, 20, 0, tzinfo=UTC))
    page = text(admin_client.get(url_of(booking)))
    for expected in (
        "<b>Ann</b>",
        "Stalls, Row A, Seat 2",
        "¥5,000",
        "-¥500",
        "2 Jan 2027, 05:00",
        "Refund owed",
    ):
        assert expected in page
    assert booking.tickets.first().printed_code in page


def test_records_cannot_be_added_changed_or_deleted(admin_client):
    booking = sell()
    for row in (booking, booking.payments.get(), Refund.objects.get(), booking.mails.first()):
        url = url_of(row)
        assert admin_client.get(url).status_code == 200
        for address in (url, url.replace("change", "delete"), url.replace(f"{row.pk}/change", "add")):
            assert admin_client.post(address, {"post": "yes"}).status_code == 403


def test_secrets_are_neither_shown_nor_searchable(staff_client):
    client = staff_client("view_booking", "view_payment", "view_refund", "view_mail")
    booking = sell()
    payment, refund = booking.payments.get(), Refund.objects.get()
    for url in [*LISTS, *map(url_of, (booking, payment, refund))]:
        page = client.get(url).text
        assert not [
            secret for secret in (booking.token, payment.key, refund.key, booking.buyer) if secret in page
        ]
    assert client.get(LISTS[0], {"token__startswith": booking.token[0]}).status_code == 400
    assert client.get(LISTS[1], {"key__gt": "a"}).status_code == 400
    shortcut = f"/admin/r/{ContentType.objects.get_for_model(Booking).id}/{booking.id}/"
    assert client.get(shortcut).status_code == 404


@pytest.mark.parametrize(
    ("url", "queries"),
    [
        *((url, 5) for url in LISTS),
        ("/admin/venues/show/", 9),
        ("/admin/venues/venue/", 5),
        ("/admin/venues/production/", 5),
        ("/admin/venues/tickettype/", 5),
    ],
)
def test_lists_take_a_fixed_number_of_queries(admin_client, django_assert_num_queries, url, queries):
    for _ in range(3):
        sell()
    with django_assert_num_queries(queries):
        assert admin_client.get(url).status_code == 200


def test_an_order_with_no_show_is_on_the_organisers_clock(admin_client):
    sell(timezone="Asia/Tokyo")
    order = Order.objects.create(currency="EUR", created_at=datetime(2027, 1, 1, 20, 0, tzinfo=UTC))
    assert "2 Jan 2027, 05:00" in text(admin_client.get(url_of(order)))
