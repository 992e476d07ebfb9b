"""A site is tried with test money, and then gets a live key."""

from importlib import import_module

import pytest
from django.db import connection

from bookings import modes
from bookings.door.scans import check_in
from bookings.models import Payment, Refund
from bookings.orders.refunds import cancel_booking
from tests.admin.forms import open_form, text
from tests.helpers import booking_of, buy, fresh, hold_seats, make_show, place, start_paying
from tests.orders.steps import move, paid_back
from tests.payments.steps import assert_books_agree, bought, let_time_pass, sweep
from tests.stripe_standin.server import SECRET_KEY
from ticketing import checks, database

PAGE = "/admin/attention/"
LISTED = "Tickets bought with test money"


def scan(booking, user, key):
    ticket = booking.tickets.get()
    return check_in(show_id=booking.show_id, ticket_id=ticket.id, door="A", key=key, staff_id=user.id).outcome


def test_a_test_key_has_a_banner_and_on_a_public_address_a_warning(
    stripe, go_live, settings, client, admin_client
):
    def signs():
        banners = ["Test mode:" in page.text for page in (client.get("/find/"), admin_client.get("/admin/"))]
        return banners, [warning.id for warning in checks.stripe_mode()]

    assert signs() == ([True, True], [])
    settings.SITE_URL = "https://tickets.example.org"
    assert signs() == ([True, True], ["ticketing.W006"])
    go_live()
    assert signs() == ([False, False], [])


def test_payments_record_their_mode_and_earlier_ones_get_it_from_their_session(stripe, go_live, settings):
    show = make_show()
    bought(stripe, "A1", show=show)
    go_live()
    bought(stripe, "A2", show=show)
    settings.PAYMENT_PROVIDER = "sandbox"
    buy(hold_seats(show, "A3"))
    modes = Payment.objects.values_list("mode", flat=True)
    assert list(modes.all()) == ["test", "live", "test"]
    Payment.objects.update(mode="")
    with connection.cursor() as cursor:
        cursor.execute(import_module("bookings.migrations.0005_payment_modes").Migration.operations[-1].sql)
    assert list(modes.all()) == ["test", "live", "test"]


@pytest.mark.parametrize("provider", ["stripe", "sandbox"])
def test_test_tickets_do_not_pass_as_paid_until_staff_keep_them(
    stripe, go_live, settings, client, admin_client, admin_user, monkeypatch, provider
):
    monkeypatch.setattr(database, "exists", lambda: True)
    show = make_show()
    settings.PAYMENT_PROVIDER = provider
    booking = booking_of(bought(stripe, show=show)) if provider == "stripe" else buy(hold_seats(show, "A1"))
    assert LISTED not in text(admin_client.get(PAGE))
    settings.PAYMENT_PROVIDER = "stripe"
    go_live()
    paid = booking_of(bought(stripe, "A2", show=show))

    def signs():
        return (
            f"{LISTED} 1" in text(admin_client.get(PAGE)),
            "no real money was paid" in client.get(booking.get_absolute_url()).text,
            [warning.id for warning in checks.unpaid_tickets()],
        )

    assert signs() == (True, True, ["ticketing.W008"])
    assert (scan(booking, admin_user, "a"), scan(paid, admin_user, "b")) == ("test", "admitted")
    admin_client.post(f"{PAGE}keep-test-tickets/{booking.id}/")
    assert signs() == (False, False, [])
    assert scan(booking, admin_user, "c") == "admitted"


def test_cancelling_a_test_booking_frees_its_seat_and_no_one_is_asked_to_pay_it_back(
    stripe, go_live, admin_client
):
    booking = booking_of(bought(stripe))
    go_live()
    paid = booking_of(bought(stripe, "A2", show=booking.show))
    form = open_form(admin_client, PAGE)
    for each in (booking, paid):
        admin_client.post(f"{PAGE}cancel-test-booking/{each.id}/", form)
    sweep()
    assert [place(booking.show, seat).status for seat in ("A1", "A2")] == ["free", "sold"]
    assert (Refund.objects.get().status, stripe.asked("refund")) == ("succeeded", [])
    assert "Nothing needs attention" in text(admin_client.get(PAGE))
    assert_books_agree()


def test_an_open_test_payment_ends_unasked_and_its_buyer_pays_afresh(stripe, go_live, admin_client):
    booking = hold_seats(make_show(), "A1")
    old = start_paying(booking)
    stripe.pay(old.session_ref)
    go_live()
    stripe.deliver()
    assert start_paying(booking).session_ref.startswith("cs_live_")
    let_time_pass()
    sweep()
    assert (fresh(old).status, fresh(old).due_at, fresh(booking).status) == ("lapsed", None, "held")
    assert (stripe.asked("close"), len(stripe.asked("look_up"))) == ([], 1)
    assert "Nothing needs attention" in text(admin_client.get(PAGE))


def test_real_money_waits_while_a_test_key_is_set_by_mistake(stripe, go_live, settings, admin_client):
    go_live()
    show = make_show()
    cancel_booking(booking=booking_of(bought(stripe, show=show)))
    payment = start_paying(hold_seats(show, "A2"))
    stripe.pay(payment.session_ref)
    live_key, settings.STRIPE_SECRET_KEY = settings.STRIPE_SECRET_KEY, SECRET_KEY
    let_time_pass()
    sweep()
    assert text(admin_client.get(PAGE)).count("Set the live key.") == 2
    settings.STRIPE_SECRET_KEY = live_key
    let_time_pass()
    sweep()
    assert (fresh(payment).applied, stripe.refunded()) == (True, [2500])


def test_an_exchange_does_not_turn_test_money_into_a_paid_ticket(stripe, go_live, admin_client, admin_user):
    old = booking_of(bought(stripe))
    go_live()
    new = move(old, make_show(price=3000), "A1", difference="cash")
    assert (new != old, scan(new, admin_user, "a")) == (True, "test")
    admin_client.post(f"{PAGE}cancel-test-booking/{new.id}/")
    sweep()
    assert (paid_back(), stripe.asked("refund")) == ({"online": 2500, "cash": 500}, [])
    assert_books_agree()


def test_an_exchange_that_moves_no_money_is_still_known_to_come_from_testing(stripe, go_live):
    payment = bought(stripe, "A1")
    stripe.refund_in_dashboard(payment.charge_ref, 2500)
    let_time_pass()
    sweep(but=())
    go_live()
    assert modes.is_unpaid(move(booking_of(payment), make_show(), "A1").id)
