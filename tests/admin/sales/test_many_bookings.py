from datetime import date

import pytest
from django.contrib import admin
from django.db import connection
from django.db.models.functions import Now
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from bookings.inventory import gift_cards
from bookings.models import Booking, GiftCard, Line, Mail, Payment, Promotion, Refund, Ticket, WaitlistEntry
from bookings.orders import refunds
from bookings.orders.codes import add_codes
from bookings.reports.scope import Scope
from bookings.reports.takings import takings
from tests.helpers import buy, fresh, hold_standing
from tests.orders import amending
from tests.reports.steps import counter_hold, make_shirt, sell, standing_show
from venues.models import OrganiserSettings, Show

BOOKINGS = 100_000
# Of other tables, enough to fill any list's page.
SOME = 500
# Far above any id that the tests have drawn.
FIRST_ID = 10**9


def copy(row, count, **columns):
    """Copies of a row in one statement. `columns` are SQL, in which `n` is the copy's id."""
    names = [field.column for field in row._meta.concrete_fields]
    values = [({"id": "n"} | columns).get(name, f'"{name}"') for name in names]
    table = row._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO {table} ("{'", "'.join(names)}") SELECT {", ".join(values)}
                FROM {table}, generate_series({FIRST_ID}, {FIRST_ID + count - 1}) n WHERE id = {row.id}"""
        )
        cursor.execute(f"ANALYZE {table}")


def queries(client, address):
    with CaptureQueriesContext(connection) as captured:
        assert client.get(address).status_code == 200, address
    return len(captured)


@pytest.mark.django_db
def test_lists_the_home_page_and_reports_make_no_more_queries_with_100_000_bookings(admin_client):
    show = standing_show()
    (code,) = add_codes(promotion=Promotion.objects.create(name="Off", percent_off=20), texts=["A"], uses=5)
    booking = hold_standing(show, 1)
    amending.use_code(booking=booking, typed="A")
    booking = buy(fresh(booking))
    refunds.refund_amount(booking=booking, amount_minor=100, nonce="n")
    sell(counter_hold(show, 1))
    gift_cards.issue(amount_minor=1, currency="EUR", nonce="n")
    shirt = make_shirt(show)
    entry = WaitlistEntry.objects.create(show=show, size=999, email="a@example.com")
    Show.objects.update(starts_at=Now())
    lists = [
        reverse(f"admin:{each._meta.app_label}_{each._meta.model_name}_changelist")
        for each in admin.site._registry
        if each is not OrganiserSettings
    ]
    pages = ["", "attention/", "box-office/", "reports/", "reports/cash-up/", f"reports/show/{show.id}/"]
    addresses = [*lists, "/admin/bookings/booking/?q=ann", *(f"/admin/{page}" for page in pages)]
    before = {address: queries(admin_client, address) for address in addresses}

    # Nothing here is committed, so there is no need to check 300,000 foreign keys one by one.
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
    nameless = {
        name: f"CASE WHEN n < {FIRST_ID + SOME} THEN {name} ELSE '' END" for name in ("name", "email")
    }
    copy(booking.order, SOME, token="n", reference="to_hex(n)")
    copy(booking, BOOKINGS, token="n", reference="to_hex(n)", order_id="n", **nameless)
    copy(Line.objects.get(booking=booking), BOOKINGS, booking_id="n")
    copy(Payment.objects.get(bookings=booking), BOOKINGS, order_id="n", key="n", charge_ref="''")
    copy(booking.entries.get(kind="payment"), BOOKINGS, booking_id="n", payment_id="n")
    copy(booking.entries.get(kind="refund"), SOME, id="-n", booking_id="n", payment_id="n", refund_id="n")
    copy(
        Ticket.objects.get(booking=booking), SOME, booking_id="n", line_id="n", code="n", status="'replaced'"
    )
    copy(Refund.objects.get(), SOME, payment_id="n", key="n")
    copy(Mail.objects.first(), SOME, booking_id="n", key="n")
    copy(GiftCard.objects.get(), SOME, code="n")
    copy(entry, SOME, token="n", email_key="n", status="'offered'", booking_id="n")
    copy(code.promotion, SOME, ends_at="now()")
    copy(code, SOME, promotion_id="n", text="n", counter_id="NULL")
    copy(shirt.extra, SOME)
    copy(shirt, SOME, extra_id="n")

    assert Booking.objects.count() == BOOKINGS + 2
    assert {address: queries(admin_client, address) for address in addresses} == before
    (report,) = takings(Scope("UTC", date(2000, 1, 1), date(2199, 1, 1)), ("zone",))
    assert report.total.takings_minor == (BOOKINGS + 1) * 2000 + 2500 - (SOME + 1) * 100
