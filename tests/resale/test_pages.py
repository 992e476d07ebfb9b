"""Resale on the seller's pages and on staff's, and that seller and buyer learn nothing of each other."""

from email import message_from_bytes, policy

import pytest
from django.contrib.auth.models import User
from django.core import mail
from django.db import connection
from django.test.utils import CaptureQueriesContext

from bookings.admin.front_of_house.box_office.common import address
from bookings.mail.sender import send_mail
from bookings.models import GiftCard, Refund, Resale
from bookings.orders.cancellations import cancel_show, refund_cancelled_shows
from bookings.orders.refunds import refund_amount
from bookings.privacy.export import export_person
from bookings.privacy.traces import find_traces
from bookings.tickets.transfers import pass_on
from bookings.views.staff_links import page_for
from tests.admin.conftest import role_client, staff_client  # noqa: F401
from tests.admin.forms import open_form, submit, text
from tests.admin.programme.test_runs import apply, together
from tests.customers.steps import sign_in
from tests.door.door_steps import scan
from tests.helpers import buy, fresh, hold_seats, make_show, place
from tests.orders.steps import hold_at_counter, nonce, sell
from tests.pages.screen import Buyer
from tests.resale.steps import allow_resale, list_tickets, states, valid, withdraw
from tests.seasons.steps import make_series, nights, nights_of, order_of, subscribe
from tests.tickets.reading import files_of, html_of, pdf_text, text_of
from tests.visitor import Page, Visitor


@pytest.fixture
def ann():
    return Buyer()


def at(booking, end=""):
    return booking.get_absolute_url() + end


def resell(show, *seats):
    return sell(hold_at_counter(show, *seats))


def missing(page, *sentences):
    return [each for each in sentences if each not in (page if isinstance(page, str) else page.text)]


def test_a_seller_lists_a_ticket_sees_what_it_would_bring_and_withdraws_it(seller, ann):
    first = valid(seller)[0]
    link = at(seller, f"resell/?ticket={first.id}")
    assert f'href="{link}"' in ann.get(at(seller)).html
    form = ann.get(link)
    assert missing(form, "You paid €25.00, and get €22.50 if it is sold", "We keep a fee of 10%") == []
    page = ann.submit(form, "resell")
    listed = Resale.objects.get()
    assert (listed.ticket, listed.as_credit) == (first, False)
    assert missing(page, "On sale. If it is sold, you get €22.50 back.", first.printed_code) == []
    assert (link in page.html, f"pass-on/{first.id}/" in page.html) == (False, False)
    assert "Seat 1" not in ann.get(at(seller, "resell/")).text

    for _click in range(2):
        after = ann.submit(page, f"withdraw-{listed.id}")
    assert (states([listed]), after.status, link in after.html) == (["withdrawn"], 200, True)
    assert 'id="resale"' not in after.html
    assert ["no longer listed" in each.text for each in (after, ann.get(at(seller)))] == [True, False]


def test_the_booking_and_the_account_follow_a_listing_until_its_seller_has_credit(show, seller, ann):
    form = ann.get(at(seller, "resell/"))
    assert "ticket" not in form.forms["resell"].values
    page = ann.submit(form, "resell", ticket=[each.id for each in valid(seller)], paid_as="credit")
    first, second = Resale.objects.all()
    assert "you get €22.50 as credit" in page.text
    assert ann.get(at(seller, "resell/")).state == "confirmed"

    held = hold_seats(show, "A1")
    refused = ann.submit(page, f"withdraw-{first.id}")
    assert missing(refused, "Someone is holding that place", "Someone is holding it now") == []
    assert (refused.status, [each for each in refused.forms if "withdraw" in each]) == (
        409,
        [f"withdraw-{second.id}"],
    )
    buy(held, email="bo@example.com")
    refused = ann.submit(page, f"withdraw-{first.id}")
    assert missing(refused, "has just been resold", "Resold. The fee was €2.50.", "You are booked") == []
    assert "is cancelled" not in refused.text

    resell(show, "A2")
    page = ann.get(at(seller))
    credit = f"You have €45.00 of credit left. Enter the code {GiftCard.objects.get().printed_code}"
    assert missing(page, "Resold. The tickets of this booking are no longer valid.", credit) == []
    assert ("cancelled" in page.text.lower(), "tickets.pdf" in page.html) == (False, False)
    account = sign_in().get("/account/").text
    assert ("Resold" in account, "Cancelled" in account) == (True, False)


def test_the_account_lists_a_sellers_credit_with_their_other_cards(show, seller):
    list_tickets(seller, as_credit=True)
    resell(show, "A1")
    assert missing(sign_in().get("/account/"), GiftCard.objects.get().printed_code, "€22.50") == []


def test_the_booking_page_promises_no_more_than_an_earlier_refund_has_left(show, ann):
    seller = buy(hold_seats(show, "A1"))
    refund_amount(booking=seller, amount_minor=2000, nonce=nonce())
    (listed,) = list_tickets(seller)
    page = ann.get(at(seller))
    resell(show, "A1")
    assert (fresh(listed).owed_minor, "you get €22.50 back" in page.text) == (250, False)


def test_what_was_ticked_outlasts_a_refusal_and_the_new_fee_is_shown(show, seller, ann):
    form, second = ann.get(at(seller, "resell/")), valid(seller)[1]
    allow_resale(show, fee=20)
    refused = ann.submit(form, "resell", ticket=second.id, paid_as="credit")
    assert missing(refused, "The fee has changed, so nothing was listed", "get €20.00 if it is sold") == []
    reloaded = ann.get(at(seller, "resell/"))
    assert ("The fee has changed" in reloaded.text, Resale.objects.count()) == (False, 0)
    ann.submit(reloaded, "resell")
    assert list(Resale.objects.values_list("ticket", "fee_minor", "as_credit")) == [(second.id, 500, True)]


def test_bad_input_is_a_message_and_changes_nothing(show, seller, client):
    other = buy(hold_seats(show, "A3", "A4"))
    (theirs,), own = list_tickets(other, valid(other)[:1]), valid(seller)[0].id
    incomplete = (400, "The form was incomplete")
    numbers = ["x", "", "-1", "1.5", "9" * 30, "\0"]
    for end, sent, (status, words) in [
        ("resell/", {"fee": 10}, (400, "Choose the tickets to resell")),
        ("resell/", {"ticket": own}, incomplete),
        ("resell/", {"ticket": [own, valid(other)[1].id], "fee": 10}, (409, "Check the booking again")),
        ("resell/", {"ticket": own, "fee": 0}, (409, "The fee has changed")),
        *(("resell/", {"ticket": each, "fee": 10}, incomplete) for each in numbers),
        *(("withdraw/", {"resale": each}, incomplete) for each in numbers),
        ("withdraw/", {"resale": theirs.id}, (400, "not a ticket of this booking")),
    ]:
        page = Page(client.post(at(seller, end), sent))
        assert (page.status, words in page.text) == (status, True), sent
    assert list(Resale.objects.values_list("id", "status")) == [(theirs.id, "listed")]
    assert client.get(at(seller, "resell/?ticket=%00")).status_code == 200
    assert client.get(at(seller, "withdraw/")).url == at(seller)


def test_only_a_booking_that_was_bought_has_these_pages_and_they_need_their_form(show, seller, client):
    for start in (at(hold_seats(show, "A3")), "/bookings/unknown/"):
        assert [client.post(start + end).status_code for end in ("resell/", "withdraw/")] == [404, 404]
    sent = {"ticket": valid(seller)[0].id, "fee": 10}
    assert (Visitor().client.post(at(seller, "resell/"), sent).status_code, Resale.objects.count()) == (
        403,
        0,
    )


def test_the_form_says_why_a_ticket_cannot_be_listed_and_hides_a_holders_code(show, ann):
    seller = buy(hold_seats(show, "A1", "A2", "A3"))
    used, given, _kept = valid(seller)
    scan(show, used)
    pass_on(booking=seller, ticket_id=given.id, name="Bo", email="bo@example.com")
    refund_amount(booking=seller, amount_minor=300, nonce=nonce())
    form = ann.get(at(seller, "resell/"))
    assert missing(form, "It has been used", "take it back first", "You have had €3.00 of this booking") == []
    assert (form.html.count(" disabled>"), valid(seller)[-1].printed_code in form.html) == (2, False)


@pytest.mark.parametrize(
    ("rule", "words"), [("", "cannot be listed"), ("sold_out", "once the show is sold out")]
)
def test_a_show_that_takes_no_listings_has_no_form_and_refuses_an_old_one(show, seller, ann, rule, words):
    form = ann.get(at(seller, f"resell/?ticket={valid(seller)[0].id}"))
    allow_resale(show, fee=10, resale=rule)
    for page in (ann.get(at(seller, "resell/")), ann.submit(form, "resell")):
        assert (words in page.text, "resell" in page.forms) == (True, False)
    assert ("Resell it" in ann.get(at(seller)).text, Resale.objects.count()) == (bool(rule), 0)


def test_a_cancelled_show_owes_nothing_more_to_a_seller_whose_fee_it_keeps(show, ann):
    seller = sell(hold_at_counter(show, "A1", "A2"))
    list_tickets(seller, as_credit=True)
    resell(show, "A1", "A2")
    cancel_show(show_id=show.id)
    refund_cancelled_shows()
    page = ann.get(at(seller))
    assert ("€45.00 of credit left" in page.text, "We owe you" in page.text) == (True, False)


def test_a_buyer_whose_seller_came_in_is_told_why_their_hold_ended(show, seller, ann):
    listed = list_tickets(seller)[0]
    held = hold_seats(show, "A1")
    scan(show, listed.ticket)
    assert missing(ann.get(at(held)), "has been taken off sale", "You were not charged") == []


def test_a_seasons_order_page_offers_each_night_and_says_what_became_of_it(ann):
    series = make_series()
    shows, subscription = nights_of(series), subscribe(series, "A1")
    allow_resale(*shows[:2])
    path, own = at(order_of(subscription)), nights(subscription)
    assert [at(each, "resell/") in ann.get(path).html for each in own] == [True, True, False]
    for night in own[:2]:
        form = ann.get(at(night, "resell/"))
        assert missing(form, "You paid €20.00, and get €20.00", "This is for this show alone") == []
        ann.submit(form, "resell")
    resell(shows[0], "A1")
    page = ann.get(path)
    assert [page.text.count(each) for each in ("Resold", "Listed for resale", "Cancelled")] == [1, 1, 0]
    assert [at(each, "#resale") in page.html for each in own] == [True, True, False]


def test_staff_who_may_not_refund_cannot_list_and_nor_can_their_link(seller, staff_client):  # noqa: F811
    clerk, sent = staff_client("view_booking", "add_booking"), {"ticket": valid(seller)[0].id, "fee": 10}
    link, elsewhere = page_for(User.objects.get(), seller), Buyer()
    form = elsewhere.get(f"{link}resell/")
    refused = elsewhere.submit(form, "resell", **sent)
    for page in (Page(clerk.post(at(seller, "resell/"), sent)), refused):
        assert (page.status, "may not refund cannot list" in page.text) == (403, True)
    assert (seller.token in form.html + refused.html, Resale.objects.count()) == (False, 0)


def test_staff_who_may_refund_can_list_and_withdraw_and_the_history_names_them(seller, role_client):  # noqa: F811
    clerk = role_client("Box office")
    path = clerk.post(address("buyers_page", seller.id)).url
    clerk.post(f"{path}resell/", {"ticket": valid(seller)[0].id, "fee": 10})
    clerk.post(f"{path}withdraw/", {"resale": Resale.objects.get().id})
    by_staff = seller.events.filter(staff=User.objects.get(), kind__contains="resale")
    assert [each.kind for each in by_staff] == ["listed_for_resale", "resale_withdrawn"]


def test_the_shows_form_sets_the_rule_and_refuses_a_fee_that_is_no_percentage(admin_client):
    show = make_show(rows="A", per_row=2)
    form = open_form(admin_client, show) | {"resale": "sold_out"}
    for typed, words in (("101", "less than or equal to 100"), ("-1", "greater than or equal to 0")):
        assert words in text(submit(admin_client, show, form, resale_fee_percent=typed))
    submit(admin_client, show, form, resale_fee_percent="15")
    assert (fresh(show).resale, fresh(show).resale_fee_percent) == ("sold_out", 15)


def test_many_shows_get_a_rule_and_a_fee_together_and_lose_each_alone(admin_client, show):
    shows = [show, make_show(venue=show.venue, production=show.production)]

    def change(**typed):
        preview, _done = apply(admin_client, shows, **typed)
        return text(preview), [(each.resale, each.resale_fee_percent) for each in map(fresh, shows)]

    assert "less than or equal to 100" in text(
        submit(admin_client, together(shows), resale_fee_percent="101")
    )
    preview, after = change(resale="sold_out", resale_fee_percent="5")
    assert ("sold out" in preview, after) == (True, [("sold_out", 5)] * 2)
    assert change(resale_fee_percent="0")[1] == [("sold_out", 0)] * 2
    assert [rule for rule, _fee in change(resale="off")[1]] == ["", ""]


def test_staff_see_listings_and_sales_in_reports_on_the_booking_and_on_the_map(admin_client, show):
    reports = [f"/admin/reports/{each}/" for each in (f"show/{show.id}", f"production/{show.production_id}")]
    assert "Fees kept" not in text(admin_client.get(reports[0]))
    seller = buy(hold_seats(show, "A1", "A2", "A3", "A4"))
    withdraw(list_tickets(seller, as_credit=True)[3])
    resell(show, "A1")
    held = hold_seats(show, "A3")
    for report in reports:
        assert "Resold1 Listed, not sold2 Withdrawn1 To sellers€22.50 Fees kept€2.50" in text(
            admin_client.get(report)
        )
    page = text(admin_client.get(f"/admin/bookings/booking/{seller.id}/change/"))
    assert "Resold for €22.50 in credit, after a fee of €2.50" in page
    assert page.count("It can be withdrawn on the buyer's page") == 2

    seats = [text(admin_client.get(address("occupant", show.id, place(show, f"A{n}").id))) for n in "1234"]
    assert [f"Listed for resale by booking {seller}" in each for each in seats] == [False, True, True, False]
    assert (seller.reference in seats[0], held.reference in seats[2]) == (False, True)


def test_a_booking_that_never_listed_costs_no_query_more_where_others_resell(client):
    show = make_show(rows="A", per_row=2)
    booking, other = (buy(hold_seats(show, each)) for each in ("A1", "A2"))

    def queries():
        client.get(at(booking))
        with CaptureQueriesContext(connection) as made:
            client.get(at(booking))
        return [each["sql"] for each in made]

    before = queries()
    allow_resale(show, fee=10)
    list_tickets(other)
    after = queries()
    assert (len(after), [each for each in after if "bookings_resale" in each]) == (len(before), [])


def all_that_is_shown_to(booking):
    """Its pages, files, mail and data export, as one text."""
    visitor = sign_in(booking.email)
    paths = [at(booking), at(booking, "resell/"), at(booking.order), "/account/", at(booking.show)]
    found = [visitor.get(path).html for path in paths]
    found.append(visitor.client.get(at(booking, "calendar.ics")).text)
    found += [
        pdf_text(visitor.client.get(at(booking, each)).content) for each in ("tickets.pdf", "receipt.pdf")
    ]
    for letter in (each for each in mail.outbox if booking.email in each.recipients()):
        message = message_from_bytes(letter.message().as_bytes(), policy=policy.default)
        found += [*message.values(), text_of(message), html_of(message)]
        found += [
            pdf_text(data) if "pdf" in name else data.decode() for name, data in files_of(message).items()
        ]
    return " ".join([*found, export_person(traces=find_traces(email=booking.email))])


def marks_of(booking):
    codes = [code for each in booking.tickets.all() for code in (each.code, each.printed_code)]
    order = booking.order
    return [
        booking.name,
        booking.email,
        booking.reference,
        booking.token,
        order.reference,
        order.token,
        *codes,
    ]


def test_seller_and_buyer_learn_nothing_of_each_other(show):
    seller = buy(hold_seats(show, "A1", "A2"), name="Selma Quist", email="selma@example.org")
    list_tickets(seller, valid(seller)[:1], as_credit=True)
    send_mail()
    held = hold_seats(show, "A1")
    while_held = {each: Visitor().get(at(each)).html for each in (seller, held)}
    buyer = buy(held, name="Boris Wendt", email="boris@example.net")
    send_mail()
    assert (len(mail.outbox), Refund.objects.get().reason) == (4, "resale")
    for own, other in ((seller, buyer), (buyer, seller)):
        shown = while_held[own] + all_that_is_shown_to(own)
        assert missing(shown, own.name, own.email, own.reference, valid(own)[0].printed_code) == []
        assert [each for each in marks_of(other) if each in shown] == []
        assert (GiftCard.objects.get().printed_code in shown) == (own == seller)
