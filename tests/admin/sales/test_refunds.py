import pytest
from django.utils import timezone

from bookings.admin.pages import url_of
from bookings.models import Mail, Refund, SandboxRefund, Ticket
from bookings.orders.refunds import cancel_booking, refund_amount, refund_tickets
from bookings.tickets.transfers import pass_on
from tests.admin.forms import open_form, post_at_once, submit, text
from tests.helpers import buy, fresh, hold_seats, make_show, run_sweeps
from tests.orders.steps import add, hold_at_counter, make_extra, paid_back, sell

pytestmark = pytest.mark.django_db


@pytest.fixture
def booking():
    return buy(hold_seats(make_show(), "A1", "A2"))


def route(row, name):
    return url_of(row).replace("change", name)


@pytest.mark.parametrize(("places", "status"), [("sell", "free"), ("keep", "blocked")])
def test_a_ticket_is_refunded_only_once_confirmed(admin_client, admin_user, booking, places, status):
    ticket, url = booking.tickets.first(), route(booking, "refund-tickets")
    choice = {"tickets": [ticket.id], "places": places}
    assert "Refund €25.00" in text(admin_client.post(url, choice))
    assert not Refund.objects.exists()
    for _ in range(2):
        admin_client.post(url, choice | {"confirmed": "yes"})
    assert list(Refund.objects.values_list("amount_minor", "staff")) == [(2500, admin_user.id)]
    assert (fresh(ticket.place).status, fresh(booking).status) == (status, "confirmed")


def test_another_bookings_ticket_cannot_be_refunded(admin_client, booking):
    other = buy(hold_seats(booking.show, "B1")).tickets.get()
    response = submit(admin_client, route(booking, "refund-tickets"), tickets=[other.id], confirmed="yes")
    assert "nothing more was refunded" in text(response)
    assert not Refund.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_six_copies_of_one_amount_form_refund_once(admin_client, admin_user, booking):
    url = route(booking, "refund-amount")
    form = open_form(admin_client, url) | {"amount": "10.50"}
    assert "Refund €10.50" in text(admin_client.post(url, form))
    responses = post_at_once(admin_user, [(url, form | {"confirmed": "yes"})] * 6)
    assert [response.status_code for response in responses] == [302] * 6
    assert list(Refund.objects.values_list("amount_minor", "staff")) == [(1050, admin_user.id)]
    assert booking.tickets.filter(status="valid").count() == 2


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"amount": "50.01"}, "Only €50.00 is left"),
        ({"amount": "0"}, "above zero"),
        ({"amount": "0.001"}, "cannot be charged"),
        ({"amount": "ten"}, "Enter a number"),
        ({"amount": "1", "nonce": "x" * 99}, "This form is damaged"),
    ],
)
def test_a_bad_amount_is_a_form_message(admin_client, booking, typed, message):
    for step in ({}, {"confirmed": "yes"}):
        assert message in text(submit(admin_client, route(booking, "refund-amount"), **typed, **step))
    assert not Refund.objects.exists()


def test_cancelling_a_booking_refunds_what_is_left(admin_client, admin_user, booking):
    refund_amount(booking=booking, amount_minor=1000, nonce="n")
    assert "Cancel it and refund €40.00" in text(admin_client.get(route(booking, "cancel")))
    submit(admin_client, route(booking, "cancel"), confirmed="yes")
    assert (fresh(booking).status, booking.payments.get().refunded_minor) == ("cancelled", 5000)
    assert booking.events.get(kind="cancelled").staff == admin_user


def test_a_hold_cannot_be_cancelled_with_a_refund(admin_client):
    held = hold_seats(make_show(), "A1")
    response = admin_client.post(route(held, "cancel"), {"confirmed": "yes"}, follow=True)
    assert "Only a confirmed booking" in text(response)


def test_cancelling_a_show_costs_what_the_preview_said_and_shows_its_progress(admin_client, booking):
    show = booking.show
    refund_amount(booking=booking, amount_minor=1000, nonce="n")
    second = buy(hold_seats(show, "A3", "A4", "A5"))
    refund_tickets(booking=second, ticket_ids=[second.tickets.first().id])
    pass_on(booking=second, ticket_id=second.tickets.last().id, name="Bo", email="bo@example.com")
    cancel_booking(booking=buy(hold_seats(show, "A6")))
    hold_seats(show, "B1")
    run_sweeps()
    before = list(SandboxRefund.objects.values_list("id", flat=True))

    preview = text(admin_client.get(route(show, "cancel")))
    assert "Bookings2 Tickets4 To refund€90.00 Mails3 Holds to release1" in preview
    assert fresh(show).status == "published"

    response = submit(admin_client, route(show, "cancel"), confirmed="yes")
    assert "cancelled 0 of 2 Refunds sent 0 of 2 Mails sent 0 of 3" in text(response)
    assert response["Refresh"] == "5"
    run_sweeps()
    response = admin_client.get(route(show, "cancellation"))
    assert "cancelled 2 of 2 Refunds sent 2 of 2 Mails sent 3 of 3" in text(response)
    assert ("Finished" in text(response), "Refresh" in response) == (True, False)
    assert sum(refund.amount_minor for refund in SandboxRefund.objects.exclude(id__in=before)) == 9000
    assert "admin Cancelled the show." in text(admin_client.get(route(show, "history")))

    Mail.objects.filter(to="bo@example.com").update(status="undeliverable")
    page = text(admin_client.get(route(show, "cancellation")))
    assert ("2 of 3, 1 failed" in page, "Finished" in page) == (True, False)


@pytest.mark.parametrize(
    ("name", "count", "shown", "amount"),
    [
        ("refund-tickets", 1, "€25.00", 2500),
        ("refund-tickets", 2, "€65.00", 6500),
        ("cancel", 2, "€65.00", 6500),
    ],
)
def test_the_sum_to_hand_back_has_the_extras_that_go_with_the_last_ticket(
    admin_client, name, count, shown, amount
):
    show = make_show()
    booking = sell(add(hold_at_counter(show, "A1", "A2"), extras={make_extra(show): 1}))
    choice = {"tickets": [ticket.id for ticket in booking.tickets.all()[:count]], "places": "sell"}
    page = text(admin_client.post(route(booking, name), choice))
    assert f"Goes back to the buyer{shown}" in page
    assert ("Shirt" in page, f"Hand back {shown} in cash." in page) == (count == 2, True)
    admin_client.post(route(booking, name), choice | {"confirmed": "yes"})
    assert paid_back() == {"cash": amount}


def test_the_refund_form_marks_a_ticket_that_was_used(admin_client, booking):
    used = booking.tickets.first()
    Ticket.objects.filter(id=used.id).update(admitted_at=timezone.now())
    page = text(admin_client.get(route(booking, "refund-tickets")))
    assert f"{used.printed_code} · already used at the door" in page
    assert page.count("already used") == 1
