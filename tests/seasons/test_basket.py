"""Several shows in one basket, as a buyer without JavaScript meets it."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from icalendar import Calendar

from bookings.models import Booking, Mail, Order, Payment, Refund, Ticket
from bookings.orders import baskets
from bookings.orders.cancellations import cancel_show
from bookings.privacy.retention import erase_people
from tests.helpers import come_back, fresh, hold_seats, make_show, pass_deadline, press, run_sweeps
from tests.orders.steps import balance, make_card, make_code
from tests.privacy.steps import put_in_the_past
from tests.seasons.steps import make_nights
from tests.tickets.reading import files_of, pdf_text, scan_pdf, text_of
from venues.models import OrganiserSettings


@pytest.fixture
def shows():
    return make_nights(prices=[2000, 3000])


def fill(visitor, shows, *seats):
    for show in shows:
        visitor.choose(visitor.open(show), *seats or ["A1"])
    return visitor.get("/basket/")


def go_to_pay(visitor, page):
    visitor.submit(page, "pay", name="Ann Example", email="ann@example.com")
    return Payment.objects.last()


def test_two_shows_are_paid_once_and_come_in_one_mail_pdf_calendar_and_receipt(ann, shows, post):
    basket = fill(ann, shows, "A1", "A2")
    assert basket.html.count('role="timer"') == 1
    assert all(words in basket.text for words in ("Play 1", "Play 2", "Pay €100.00"))

    done = ann.pay(basket)
    order = Order.objects.get()
    assert (done.state, done.response.request["PATH_INFO"]) == ("confirmed", f"/orders/{order.token}/")
    assert Payment.objects.get().amount_minor == 10_000
    (message,) = post.deliver()
    files, codes = files_of(message), sorted(Ticket.objects.values_list("code", flat=True))
    assert sorted(files) == ["calendar.ics", "tickets.pdf"]
    assert sorted(scan_pdf(files["tickets.pdf"])) == codes
    assert len(Calendar.from_ical(files["calendar.ics"]).walk("VEVENT")) == 2
    assert order.token in text_of(message)
    receipt = pdf_text(ann.client.get(f"{order.get_absolute_url()}receipt.pdf").content)
    assert [words for words in ("PLAY 1", "PLAY 2", "€100.00") if words not in receipt] == [], receipt
    assert ann.get("/basket/").state == "empty"


def test_a_bookings_own_form_pays_for_it_alone_and_points_to_the_basket(ann, shows):
    assert "Go to the basket" not in ann.choose(ann.open(shows[0]), "A1").text
    second = ann.choose(ann.open(shows[1]), "A1")
    assert "Your basket has 2 things" in second.text
    assert ann.pay(second).state == "confirmed"
    assert "Pay €20.00" in ann.get("/basket/").text


def test_the_header_is_the_same_for_all_and_its_cookie_follows_the_basket(ann, bob, shows):
    def header(page):
        return page.html.partition("<main")[0].partition("<header")[2]

    basket = fill(ann, shows)
    assert header(ann.get("/")) == header(bob.get("/"))
    assert len(ann.client.cookies["basket"].value.split(".")) == 2
    ann.pay(basket)
    assert ann.client.cookies["basket"].value == ""


def test_no_one_else_sees_the_basket(ann, bob, shows):
    page = fill(ann, shows)
    bob.open(shows[0])
    assert bob.get("/basket/").state == "empty"
    stolen = page.forms["pay"].values | {"csrfmiddlewaretoken": bob.client.cookies["csrftoken"].value}
    assert (
        bob.client.post("/basket/change/", stolen | {"remove": f"b{Booking.objects.first().id}"}).status_code
        == 303
    )
    assert Booking.objects.filter(status="held").count() == 2


def test_removing_a_show_frees_its_seat_and_keeps_what_was_typed(ann, shows):
    page = fill(ann, shows)
    page = ann.press(page, "change", remove=f"b{shows[0].bookings.get().id}", name="Ann E")
    assert [each.status for each in Booking.objects.order_by("id")] == ["released", "held"]
    assert (page.forms["pay"].values["name"], "Play 1" in page.text) == (["Ann E"], False)


def test_a_basket_that_changed_in_another_window_is_not_paid(ann, shows):
    page = fill(ann, shows)
    ann.choose(ann.open(shows[0]), "B1")
    refused = ann.submit(page, "pay", name="Ann", email="ann@example.com")
    assert (refused.status, "basket has changed" in refused.text, Payment.objects.count()) == (409, True, 0)


def test_a_hold_that_ends_while_pay_is_pressed_does_not_leave_the_rest_to_be_paid_unseen(
    ann, shows, monkeypatch
):
    page = fill(ann, shows)
    monkeypatch.setattr(baskets, "retype", lambda *_basket: pass_deadline(shows[0].bookings.get()) or 0)
    refused = ann.submit(page, "pay", name="Ann", email="ann@example.com")
    assert (refused.status, "basket has changed" in refused.text, Payment.objects.count()) == (409, True, 0)
    assert go_to_pay(ann, refused).asked_minor == 3000


@pytest.mark.parametrize(
    ("values", "status"),
    [
        ({"email": "no"}, 400),
        ({"name": ""}, 400),
        ({"seen": ""}, 409),
        ({"type_1": "x"}, 400),
        ({"type_99999": "1"}, 409),
        ({"code": "NOSUCH"}, 400),
        ({"give_99999": "yes"}, 409),
        ({"name": "A\0"}, 400),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(ann, shows, values, status):
    page = fill(ann, shows)
    assert ann.send(page, "pay", **{"name": "Ann", "email": "ann@example.com"} | values).status_code == status
    assert (Order.objects.count(), set(Booking.objects.values_list("status", "revision"))) == (
        0,
        {("held", 1)},
    )


def age(minutes):
    ago = timedelta(minutes=minutes)
    Booking.objects.update(created_at=F("created_at") - ago, expires_at=F("expires_at") - ago)


def minutes_left():
    return {round((each.expires_at - timezone.now()).total_seconds() / 60) for each in Booking.objects.all()}


def test_adding_shows_moves_the_one_deadline_but_not_for_ever(ann):
    seen = []
    for show in make_nights(5):
        fill(ann, [show])
        assert len(set(Booking.objects.values_list("expires_at"))) == 1
        seen.append(minutes_left().pop())
        age(7)
    assert seen == [10, 10, 10, 9, 2]


def test_a_show_with_a_queue_is_not_held_longer_by_adding_another(ann):
    queued, other = make_show(queue_capacity=1), make_show()
    fill(ann, [queued])
    age(7)
    fill(ann, [other])
    assert minutes_left() == {3}


def test_the_basket_is_no_way_round_a_limit_per_person(ann, bob):
    shows = [make_show(max_per_person=1), make_show()]
    ann.pay(fill(ann, shows))
    refused = bob.submit(fill(bob, shows, "A2"), "pay", name="Ann", email="Ann+2@example.com")
    assert (refused.status, "limited to 1 ticket per person" in refused.text) == (409, True)


def test_paying_for_one_booking_and_then_the_basket_gives_one_set_of_tickets_and_one_refund(ann, shows):
    alone = go_to_pay(ann, ann.choose(ann.open(shows[0]), "A1"))
    together = go_to_pay(ann, fill(ann, shows[1:]))
    for payment in (together, alone):
        press(payment)
    for payment in (together, alone):
        come_back(payment)
    assert Ticket.objects.filter(status="valid").count() == 2
    assert [(each.payment, each.amount_minor) for each in Refund.objects.all()] == [(alone, 2000)]


def test_a_basket_paid_late_with_one_seat_gone_is_refunded_whole_and_names_the_seat(ann, shows, post):
    payment = go_to_pay(ann, fill(ann, shows, "A1", "A2"))
    for booking in Booking.objects.all():
        pass_deadline(booking)
    hold_seats(shows[1], "A2")
    press(payment)
    page = ann.get(f"/payments/{payment.key}/return/")

    lost = f"No longer free: Stalls, Row A, Seat 2 ({shows[1]})."
    assert (page.state, lost in page.text) == ("refunded", True)
    assert (Ticket.objects.count(), Refund.objects.get().amount_minor) == (0, 10_000)
    (message,) = post.deliver()
    assert lost in text_of(message)


def test_a_declined_payment_leads_back_to_the_basket(ann, shows):
    page = ann.pay(fill(ann, shows), outcome="declined")
    assert (page.response.request["PATH_INFO"], "did not go through" in page.text) == ("/basket/", True)
    assert ann.pay(page).state == "confirmed"


def test_a_payment_that_is_being_confirmed_cannot_be_made_again(ann, shows):
    assert ann.pay(fill(ann, shows), outcome="late").state == "confirming"
    assert ann.get("/basket/").state == "confirming"


def test_a_gift_card_pays_over_several_shows_and_a_code_goes_where_it_is_good(ann, shows):
    card, code = make_card(3000), make_code(percent_off=50, shows=shows[1:])
    page = ann.press(fill(ann, shows), "change", code=code.text)
    page = ann.press(page, "change", code=card.code)
    assert ("Pay €5.00" in page.text, balance(card)) == (True, 0)
    assert "Pay €35.00" in ann.press(page, "change", remove="gift").text
    assert balance(card) == 3000


def test_pressing_pay_twice_for_a_basket_with_nothing_due_leads_to_the_tickets(ann, shows):
    page = ann.press(fill(ann, shows), "change", code=make_card(9000).code)
    states = [ann.submit(page, "pay", name="Ann", email="ann@example.com").state for _twice in range(2)]
    assert (states, Mail.objects.count()) == (["confirmed"] * 2, 1)


def test_another_currency_is_paid_next(ann):
    page = fill(ann, [make_show(), make_show(currency="USD")])
    assert "another currency" in page.text
    ann.pay(page)
    assert "Pay $25.00" in ann.get("/basket/").text


def test_a_cancelled_show_leaves_the_basket_and_later_refunds_only_its_part(ann):
    shows = make_nights(prices=[1000, 2000, 4000])
    fill(ann, shows)
    cancel_show(show_id=shows[0].id)
    ann.pay(ann.get("/basket/"))
    cancel_show(show_id=shows[1].id)
    run_sweeps()
    page = ann.get(Order.objects.get().get_absolute_url())
    assert (Payment.objects.get().amount_minor, Refund.objects.get().amount_minor) == (6000, 2000)
    assert (page.state, "€20.00 goes back" in page.text) == ("confirmed", True)


def test_a_shared_payment_keeps_its_card_until_its_last_show_is_erased(ann, shows):
    ann.pay(fill(ann, shows))
    Payment.objects.update(card="Visa 4242")
    run_sweeps()
    OrganiserSettings.objects.create(retention_days=7)
    for show, is_kept in zip(shows, (True, False), strict=True):
        put_in_the_past(show, days=10 if is_kept else 20)
        erase_people()
        payment = Payment.objects.get()
        assert [bool(each) for each in (payment.card, payment.email, fresh(payment.order).email)] == [
            is_kept
        ] * 3
