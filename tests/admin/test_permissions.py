import re
from uuid import uuid4

import pytest
from django.contrib import admin
from django.contrib.auth.models import Permission
from django.urls import URLResolver

from bookings.admin.pages import url_of
from bookings.checkout.refunding import refund_amount
from bookings.models import Mail, Refund
from tests.admin.forms import text
from tests.helpers import buy, fresh, hold_seats, make_show

pytestmark = pytest.mark.django_db

ONLY_SHOWS = r"/(history/|cancellation/|attention/|drawing/|export\.\w+)$"


@pytest.fixture
def rows():
    show = make_show()
    booking = buy(hold_seats(show, "A1"))
    refund_amount(booking=booking, amount_minor=1, nonce="n")
    sales = [booking, booking.payments.get(), Refund.objects.get(), booking.mails.first()]
    found = [show, show.venue, show.production, show.prices.get().ticket_type, *sales]
    return {row._meta.model_name: row for row in found}


def routes(patterns, prefix=""):
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        elif entry.name:
            yield prefix + str(entry.pattern)


def addresses(rows):
    """Every named route of ours, so that a new one is checked without being listed here."""
    for route in routes(admin.site.get_urls()):
        if route.startswith(("venues/", "bookings/", "attention/")):
            row = rows.get(route.split("/")[1], rows["refund"])
            yield "/admin/" + re.sub("<.*?>", str(row.pk), re.sub("<uuid:.*?>", str(uuid4()), route))


def test_staff_with_no_permission_are_refused_everywhere(staff_client, client, rows):
    nobody, urls = staff_client(), list(addresses(rows))
    assert len(urls) >= 56
    for url in urls:
        assert (nobody.get(url).status_code, nobody.post(url).status_code) == (403, 403), url
        assert client.get(url).url.startswith("/admin/login/")
    assert rows["show"].production.title not in text(nobody.get("/admin/"))


def test_staff_who_may_only_look_can_change_nothing(staff_client, rows):
    viewer = staff_client(
        *Permission.objects.filter(codename__startswith="view_").values_list("codename", flat=True)
    )
    for row in rows.values():
        assert viewer.get(url_of(row)).status_code == 200
    for url in addresses(rows):
        is_list = url.count("/") == 4 and "attention" not in url
        if not is_list and not re.search(ONLY_SHOWS, url):
            assert viewer.post(url, {"confirmed": "yes"}).status_code == 403, url
    draft = make_show(publish=False)
    viewer.post("/admin/venues/show/", {"action": "publish", "_selected_action": [draft.id]})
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
