from bookings.invoices.documents import Buyer, invoice_paid_order
from bookings.models import Customer, GiftCard, Invoice, Question
from bookings.privacy.erasure import what_waits
from bookings.privacy.traces import find_traces
from bookings.tickets.transfers import pass_on
from tests.customers.steps import ANN, BOB, MARKUP, is_signed_in, letters, sign_in
from tests.helpers import buy, fresh, hold_seats, run_sweeps, start_paying
from tests.orders.steps import add, make_card
from tests.privacy.steps import columns_with, erase, put_in_the_past
from tests.seasons.steps import make_series, order_of, subscribe


def test_the_page_has_her_orders_seats_tickets_and_credit_and_no_one_elses(ann, booking, show):
    season = order_of(subscribe(make_series(2), "A1", email=ANN.upper()))
    own, friends, bobs_card = make_card(1234), make_card(9000), make_card(5000)
    GiftCard.objects.filter(id=own.id).update(customer=Customer.objects.get())
    start_paying(add(hold_seats(show, "B1"), card=friends))
    bobs = buy(add(hold_seats(show, "A1", "A2", "A3"), card=bobs_card), name="Bob", email=BOB)
    pass_on(booking=bobs, ticket_id=bobs.tickets.first().id, name="Ann", email=ANN)
    given = bobs.tickets.get(holder_email=ANN)

    page = ann.get("/account/")
    hers = [booking.token, season.token, given.holder_token, own.printed_code]
    assert [each for each in (*hers, "Fridays", "€12.34", "€65.00") if each not in page.html] == []
    others = [bobs.token, bobs.order.token, BOB, friends.printed_code, bobs_card.printed_code]
    assert [each for each in others if each in page.html] == []
    assert "no-store" in page.response["Cache-Control"]
    his = sign_in(BOB).get("/account/").html
    assert (bobs.token in his, [each for each in hers if each in his]) == (True, [])


def test_someone_who_was_only_passed_a_ticket_can_sign_in_and_reach_only_that(booking):
    Question.objects.create(label="Diet")
    pass_on(booking=booking, ticket_id=booking.tickets.get().id, name="Bob", email=BOB)
    bob, token = sign_in(BOB), booking.tickets.get(status="valid").holder_token
    page = bob.get("/account/")
    assert (token in page.html, booking.token in page.html) == (True, False)
    for path in (
        f"/bookings/{token}/answers/",
        f"/orders/{token}/answers/",
        f"/orders/{booking.token}/answers/",
    ):
        assert bob.get(path).status == 404


def test_a_made_up_cookie_opens_no_account(ann, stranger):
    stranger.client.cookies["account"] = ann.client.cookies["account"].value[:-3] + "___"
    assert (is_signed_in(ann), is_signed_in(stranger)) == (True, False)


def test_buying_with_her_address_shows_nothing_of_hers_and_changes_nothing(booking, show, stranger):
    Customer.objects.update(phone="0123 456", notes="Owes us a drink")
    before = Customer.objects.values().get()
    done = stranger.pay(stranger.choose(stranger.open(show), "A1"), name="Mallory", email=ANN.upper())
    assert done.state == "confirmed"
    assert [each for each in ("Ann Example", "0123 456", booking.token) if each in done.html] == []
    assert (Customer.objects.values().get(), is_signed_in(stranger)) == (before, False)


def test_her_details_are_saved_stay_text_and_fill_in_the_pay_form(ann, show, counter):
    Customer.objects.update(notes="Only for staff")
    typed = dict.fromkeys(("name", "phone", "address", "access_needs"), MARKUP)
    form = ann.get("/account/")
    for wrong in ({"name": " "}, {"phone": "1" * 41}, {"address": "a\0b"}):
        assert ann.submit(form, "details", **typed | wrong).status == 400
    saved = ann.submit(form, "details", notes="Hers", email=BOB, **typed)
    assert Customer.objects.values(*typed).get(email=ANN, notes="Only for staff") == typed
    assert "Only for staff" not in saved.html
    held = ann.choose(ann.open(show), "A1")
    assert [held.forms["pay"].values[name] for name in ("name", "email")] == [[MARKUP], [ANN]]
    listed = "/admin/bookings/customer/"
    of_staff = [counter.get(path).text for path in (listed, f"{listed}{Customer.objects.get().id}/change/")]
    for html in (saved.html, held.html, *of_staff):
        assert ("&lt;script&gt;x()" in html, "<script>x()" in html) == (True, False)


def test_erasing_a_buyer_leaves_only_her_invoice_as_it_was_issued(ann, booking, show):
    invoice_paid_order(order=booking.order, buyer=Buyer("Ann Example", "1 Example Street"), email=ANN)
    letters("none")
    put_in_the_past(show)
    issued = Invoice.objects.values().get()
    assert what_waits(find_traces(email=ANN)) == [
        "An invoice stays until the time that invoices are kept for is over."
    ]
    erase(ANN)
    run_sweeps()
    assert (Invoice.objects.values().get(), fresh(booking).name, is_signed_in(ann)) == (issued, "", False)
    assert columns_with(ANN, "Ann Example") == {"bookings_invoice.buyer_name"}
