"""The held booking is one form, and its buttons lose nothing."""

from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.models import Booking, Payment, Promotion, Variant
from bookings.orders import box_office
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import (
    buy,
    fresh,
    grid_plan,
    hold_seats,
    hold_standing,
    make_show,
    pass_deadline,
    start_paying,
)
from tests.orders import amending
from tests.orders.steps import add, balance, clerk, hold_at_counter, left, make_card, make_code, make_extra
from tests.pages.screen import Buyer, on_screen
from venues.models import Price

ANN = {"name": "Ann Example", "email": "ann@example.com"}


@pytest.fixture
def ann():
    return Buyer()


def priced(show, name, amount_minor, **fields):
    ticket_type = TicketTypeFactory(name=name, position=1, **fields)
    for zone in show.venue.zones.all():
        PriceFactory(show=show, zone=zone, ticket_type=ticket_type, amount_minor=amount_minor)
    return ticket_type


def opened(visitor, booking):
    return visitor.get(booking.get_absolute_url())


def retype(booking, ticket_type):
    return {f"type_{booking.lines.first().id}": ticket_type.id}


def asked():
    return list(Payment.objects.filter(method="online").values_list("asked_minor", flat=True))


def test_pay_takes_all_that_is_on_screen_and_a_double_click_is_one_payment(ann, show):
    child, shirt, code = priced(show, "Child", 1000), make_extra(show, stock=5), make_code(percent_off=10)
    booking = hold_seats(show, "A1", "A2")
    page = opened(ann, booking)
    typed = ANN | retype(booking, child) | {f"extra_{shirt.id}": 2, "code": code.text}
    first, second = (ann.press(page, "Pay", **typed) for _click in range(2))
    assert first.forms["sandbox"].action == second.forms["sandbox"].action
    assert (asked(), left(shirt), fresh(booking).revision) == ([900 + 2250 + 3000], 3, 2)
    assert ann.submit(second, "sandbox", outcome="paid").state == "confirmed"


def test_a_gift_card_typed_before_pay_buys_the_tickets_once_and_its_balance_is_shown(ann, show):
    card, shirt = make_card(10_000), make_extra(show)
    page = opened(ann, hold_seats(show, "A1"))
    for _click in range(2):
        done = ann.press(page, "Pay", **ANN, code=card.printed_code, **{f"extra_{shirt.id}": 1})
        assert (done.status, done.state, "€60.00 stays on the card" in done.text) == (200, "confirmed", True)
    assert (balance(card), asked()) == (6000, [])


@pytest.mark.parametrize("button", ["Update ticket types", "Update extras", "Apply", ""])
def test_every_button_and_enter_apply_the_whole_form_and_keep_the_details(ann, button):
    plan = grid_plan()
    plan.seats[0].access = "wheelchair"
    show = make_show(plan=plan)
    child, shirt, card = priced(show, "Child", 1000), make_extra(show), make_card(500)
    booking, details = hold_seats(show, "A1"), {"name": "Ann", "email": "ann@", "access": "yes"}
    typed = details | retype(booking, child) | {f"extra_{shirt.id}": 2, "code": card.code}
    page = ann.press(opened(ann, booking), button, **typed)
    assert (page.status, "Pay €35.00" in page.text, asked()) == (200, True, [])
    for shown in (on_screen(page), on_screen(opened(ann, booking))):
        assert shown.items() >= (details | {"code": "", f"extra_{shirt.id}": "2"}).items()


def test_enter_pays_when_nothing_else_has_changed(ann, show):
    make_extra(show)
    assert "sandbox" in ann.press(opened(ann, hold_seats(show, "A1")), "", **ANN).forms


@pytest.mark.parametrize("button", ["Pay", "Apply"])
@pytest.mark.parametrize(("shirts", "code", "reason"), [("2", "WRONG", "not know"), ("4", "", "only 3 left")])
def test_a_refusal_changes_nothing_and_keeps_every_field(ann, show, button, shirts, code, reason):
    child, shirt = priced(show, "Child", 1000), make_extra(show, stock=3)
    booking = hold_seats(show, "A1")
    typed = ANN | retype(booking, child) | {f"extra_{shirt.id}": shirts, "code": code or make_card(1).code}
    page = ann.press(opened(ann, booking), button, **typed)
    assert (page.text.count(reason), fresh(booking).revision, left(shirt), asked()) == (1, 1, 3, [])
    again = opened(ann, booking)
    assert (again.status, reason in again.text) == (200, False)
    for shown in (on_screen(page), on_screen(again)):
        assert shown.items() >= {name: str(value) for name, value in typed.items()}.items()


@pytest.mark.parametrize("dearer", ["extra", "type", "code's terms", "another code"])
def test_pay_stops_at_a_total_that_the_page_could_not_show(ann, show, dearer):
    child, shirt = priced(show, "Child", 1000), make_extra(show)
    booking = add(hold_seats(show, "A1", "A2"), code=make_code(percent_off=50))
    page = opened(ann, booking)
    typed = ANN | {f"extra_{shirt.id}": 1}
    if dearer == "extra":
        Variant.objects.update(price_minor=1501)
    elif dearer == "type":
        Price.objects.filter(ticket_type=child).update(amount_minor=1200)
        typed |= retype(booking, child)
    elif dearer == "code's terms":
        Promotion.objects.update(percent_off=40)
    else:
        typed["code"] = make_code(percent_off=5).text
    stopped = ann.press(page, "Pay", **typed)
    assert (stopped.status, "Please check it, then pay" in stopped.text) == (409, True)
    assert (ann.press(page, "Pay", **typed).status, asked()) == (409, [])
    assert "sandbox" in ann.press(stopped, "Pay").forms
    assert asked() == [fresh(booking).total_minor]


def test_a_change_in_another_window_is_told_apart_from_the_pages_own(ann, show):
    field, booking = f"extra_{make_extra(show).id}", hold_seats(show, "A1")
    page, other = opened(ann, booking), opened(ann, booking)
    for count in (1, 2):
        assert ann.press(page, "Update extras", **{field: count}).status == 200
    assert "another window" in ann.press(other, "Pay", **ANN).text
    assert "sandbox" in ann.press(page, "Pay", **ANN, **{field: 3}).forms
    assert asked() == [7000]


def test_an_extra_that_is_withdrawn_stays_in_the_booking_and_cannot_be_added_to(ann, show):
    shirt = make_extra(show)
    booking = add(hold_seats(show, "A1"), extras={shirt: 2})
    shirt.extra.shows.clear()
    page = opened(ann, booking)
    assert ann.press(page, "Pay", **ANN, **{f"extra_{shirt.id}": 3}).status == 400
    ann.press(page, "Pay", **ANN)
    assert asked() == [5500]


def test_one_ticket_of_a_reservation_at_a_code_only_price_changes_alone(ann):
    show = make_show(rows="", standing=60)
    school, child = priced(show, "School", 800, needs_code=True), priced(show, "Child", 900)
    booking = reserve_as(show, school, 60)
    page = ann.press(opened(ann, booking), "Update ticket types", **retype(booking, child))
    assert (fresh(booking).total_minor, booking.lines.filter(ticket_type=school).count()) == (48_100, 59)
    ann.press(page, "Pay", **ANN)
    assert asked() == [48_100]


def test_a_ticket_can_go_back_to_the_type_that_staff_gave_it_and_no_other_ticket_can_have_that(ann):
    show = make_show(rows="", standing=5)
    school, child = priced(show, "School", 800, needs_code=True), priced(show, "Child", 900)
    booking = hold_at_counter(show, 2)
    first, second = booking.lines.values_list("id", flat=True)
    amending.change_ticket_types(booking=booking, revision=1, types={first: school.id})
    box_office.reserve(booking=booking, revision=2, until=show.starts_at, staff_id=clerk(), name="School")
    page = ann.press(opened(ann, booking), "Update ticket types", **{f"type_{first}": child.id})
    assert page.html.count(">School, €8.00<") == 1
    assert ann.press(page, "Update ticket types", **{f"type_{second}": school.id}).status == 400
    ann.press(page, "Pay", **ANN, **{f"type_{first}": school.id})
    assert asked() == [3300]


def reserve_as(show, ticket_type, count):
    booking = hold_at_counter(show, count)
    types = dict.fromkeys(booking.lines.values_list("id", flat=True), ticket_type.id)
    amending.change_ticket_types(booking=booking, revision=1, types=types)
    until = timezone.now() + timedelta(days=1)
    box_office.reserve(booking=booking, revision=2, until=until, staff_id=clerk(), name="School")
    return fresh(booking)


def test_a_code_typed_on_a_pay_link_opens_its_type_only_as_often_as_it_may_be_used(ann, show):
    member, child = priced(show, "Member", 500, needs_code=True), priced(show, "Child", 900)
    booking, code = reserve_as(show, child, 2), make_code(uses=1, unlocks=member)
    page = ann.press(opened(ann, booking), "Apply", code=code.text)
    both = {f"type_{line.id}": member.id for line in booking.lines.all()}
    assert ann.press(page, "Update ticket types", **both).status == 409
    page = ann.press(page, "Update ticket types", **retype(booking, member))
    assert (fresh(booking).total_minor, left(code)) == (1400, 0)
    assert ann.press(page, "Remove code").status == 409


def test_a_ticket_keeps_a_type_that_has_been_taken_off_sale(ann, show):
    child, _senior = priced(show, "Child", 1000), priced(show, "Senior", 2000)
    booking = hold_seats(show, "A1")
    amending.change_ticket_types(booking=booking, revision=1, types={booking.lines.get().id: child.id})
    Price.objects.filter(ticket_type=child).delete()
    ann.press(opened(ann, booking), "Pay", **ANN)
    assert asked() == [1000]


def test_another_language_keeps_the_form_and_changes_nothing(ann):
    plan = grid_plan()
    plan.seats[0].access = "wheelchair"
    show = make_show(plan=plan)
    typed = ANN | {"access": "yes", "code": "HALF TYP", f"extra_{make_extra(show).id}": "2"}
    page = ann.press(opened(ann, hold_seats(show, "A1")), "Deutsch", **typed)
    assert ('<html lang="de">' in page.html, Booking.objects.get().revision) == (True, 1)
    assert on_screen(page).items() >= typed.items()
    page = ann.submit(ann.press(ann.press(page, "English"), "Pay", code=""), "sandbox", outcome="declined")
    assert on_screen(page).items() >= (ANN | {"access": "yes"}).items()


@pytest.mark.parametrize("terms", ["discount", "ticket type"])
def test_a_used_up_code_is_refused_at_once_and_another_can_be_typed(ann, show, terms):
    member = priced(show, "Member", 500, needs_code=True)
    code = make_code(uses=1, **({"percent_off": 10} if terms == "discount" else {"unlocks": member}))
    rival = add(hold_standing(show, 1), code=code)
    if terms == "ticket type":
        amending.change_ticket_types(booking=rival, revision=2, types={rival.lines.get().id: member.id})
    booking = hold_seats(show, "A1")
    page = ann.press(opened(ann, booking), "Apply", code=code.text)
    assert (page.status, "used up" in page.text, fresh(booking).code) == (409, True, None)
    assert "Pay €20.00" in ann.press(page, "Apply", code=make_code(percent_off=20).text).text
    pass_deadline(rival)
    assert ann.press(opened(ann, booking), "Apply", code=code.text).status == 200


@pytest.mark.parametrize("limit", [{"uses": 2}, {"max_per_person": 2}])
def test_a_code_that_covers_only_some_tickets_says_so_before_anything_is_paid(ann, show, limit):
    code = make_code(percent_off=20, **limit)
    page = ann.press(opened(ann, hold_seats(show, "A1", "A2", "A3")), "Pay", **ANN, code=code.text)
    assert (f"The code {code} covers 2 tickets." in page.text, asked()) == (True, [])
    ann.press(page, "Pay €65.00")
    assert asked() == [6500]


def test_a_gift_card_pays_for_what_is_added_later_and_shows_its_balance(ann):
    show = make_show(price=2000)
    card, shirt, booking = make_card(10_000), make_extra(show), hold_seats(show, "A1")
    page = ann.press(opened(ann, booking), "Apply", code=card.code)
    assert "€80.00 stays on the card" in page.text
    page = ann.press(page, "Update extras", **{f"extra_{shirt.id}": 1})
    assert ("€65.00 stays on the card" in page.text, fresh(booking).due_minor) == (True, 0)
    ann.press(page, "Get the tickets", **ANN, **{f"extra_{shirt.id}": 6})
    assert (asked(), balance(card)) == ([1000], 0)


def test_a_gift_card_that_was_not_needed_for_a_while_pays_again(show):
    shirt, first, second = make_extra(show), make_card(2500), make_card(9000)
    booking = add(add(hold_seats(show, "A1"), extras={shirt: 1}, card=first), card=second)
    assert (add(booking, extras={}).gift_minor, balance(second)) == (2500, 9000)
    assert (add(booking, extras={shirt: 2}).due_minor, balance(second)) == (0, 6000)
    assert start_paying(add(booking, extras={})).gift_card == first
    assert (Payment.objects.count(), balance(second)) == (1, 9000)


def test_a_gift_card_takes_back_from_an_overdue_hold_what_it_needs_for_an_extra(show):
    shirt, card = make_extra(show), make_card(5000)
    booking, other = add(hold_seats(show, "A1"), card=card), add(hold_seats(show, "A2"), card=card)
    pass_deadline(other)
    assert add(booking, extras={shirt: 1}).due_minor == 0


ROUTES = [
    "pay/",
    "types/",
    "extras/",
    "code/",
    "language/",
    "release/",
    "cancel/",
    "volunteer/",
    "take-back/1/",
]


def test_loading_the_address_of_a_form_leads_to_the_booking(client, show):
    path = hold_seats(show, "A1").get_absolute_url()
    assert {client.get(path + route).get("Location") for route in ROUTES} == {path}
    assert Booking.objects.get().status == "held"


def test_a_browser_is_never_left_on_the_answer_to_a_refused_form(ann, show):
    booking = hold_seats(show, "A1")
    page, path = opened(ann, booking), booking.get_absolute_url()
    for form, typed in [("pay", {}), ("code", {}), ("types", {"type_0": "1"})]:
        assert ann.send(page, form, **typed).get("Location") == path
        assert [opened(ann, booking).status for _load in range(2)] == [400, 200]
    form = ann.get(f"{path}pass-on/{buy(booking).tickets.get().id}/")
    refused = ann.press(form, "Pass it on", name="Bob", email="bob@")
    assert (refused.status, refused.response.request["REQUEST_METHOD"]) == (400, "GET")
    assert on_screen(refused, "pass-on")["email"] == "bob@"


def test_a_huge_form_or_a_damaged_cookie_still_gives_the_page(ann, show):
    booking = hold_seats(show, "A1")
    junk = {f"type_{hash(str(number)) % 10**17}": "1" for number in range(900)}
    page = ann.press(opened(ann, booking), "Pay", **ANN, **junk)
    assert (page.status, "not in this booking" in page.text) == (400, True)
    ann.client.cookies["draft"] = "nonsense"
    assert opened(ann, booking).status == 200
