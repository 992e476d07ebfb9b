import pytest

from bookings.admin.pages import url_of
from bookings.models import Mail, Refund
from bookings.orders.refunds import refund_amount
from tests.admin.forms import text
from tests.helpers import buy, fresh, hold_seats, make_show

pytestmark = pytest.mark.django_db


@pytest.fixture
def rows():
    show = make_show()
    booking = buy(hold_seats(show, "A1"))
    refund_amount(booking=booking, amount_minor=1, nonce="n")
    sales = [booking, booking.payments.get(), Refund.objects.get(), booking.mails.first()]
    found = [show, show.venue, show.production, show.prices.get().ticket_type, *sales]
    return {row._meta.model_name: row for row in found}


def test_staff_with_no_permission_see_nothing_on_the_home_page(staff_client, rows):
    assert rows["show"].production.title not in text(staff_client().get("/admin/"))


def test_staff_who_may_only_look_cannot_publish(staff_client):
    draft = make_show(publish=False)
    staff_client("view_show").post(
        "/admin/venues/show/", {"action": "publish", "_selected_action": [draft.id]}
    )
    assert fresh(draft).status == "draft"


def test_cancelling_a_show_needs_the_right_to_refund_too(staff_client, rows):
    url = url_of(rows["show"]).replace("change", "cancel")
    assert staff_client("change_show").get(url).status_code == 403
    assert staff_client("change_show", "add_refund").get(url).status_code == 200


def test_the_attention_page_has_only_what_staff_may_see(staff_client, rows):
    Refund.objects.update(status="failed")
    Mail.objects.update(status="undeliverable")
    page = text(staff_client("view_mail").get("/admin/attention/"))
    assert "Mail that has not been delivered" in page
    assert ("Refunds that failed" in page, "Give up" in page) == (False, False)
