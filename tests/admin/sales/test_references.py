from bookings.admin.pages import url_of
from tests.helpers import buy, hold_seats, make_show


def test_a_sandbox_payments_reference_does_not_open_its_pay_page(staff_client, client):
    booking = buy(hold_seats(make_show(), "A1"))
    payment, staff = booking.payments.get(), staff_client("view_booking", "view_payment")
    for row in (booking, payment):
        page = staff.get(url_of(row)).text
        assert (payment.charge_ref in page, payment.key in page, booking.token in page) == (
            True,
            False,
            False,
        )
    assert client.get(payment.url).status_code == 200
    for reference in (payment.session_ref, payment.charge_ref):
        assert client.get(f"/sandbox/{reference}/").status_code == 404
