from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.inventory import gift_cards
from bookings.inventory.stock import make_counters
from bookings.models import Booking, Extra, Payment, Promotion, Variant, WaitlistEntry
from bookings.orders.codes import add_codes
from bookings.orders.refunds import cancel_booking
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import buy, fresh, hold_standing, make_show, pass_deadline, run_sweeps
from tests.visitor import Visitor


def make_code(text, uses=None, **promotion):
    return add_codes(promotion=Promotion.objects.create(name="Offer", **promotion), texts=[text], uses=uses)[
        0
    ]


@pytest.fixture
def held(ann, show):
    return ann.choose(ann.open(show), "A1", "A2")


def test_a_code_is_typed_in_any_case_and_can_be_removed(ann, held):
    make_code("SPRING10", percent_off=10)
    assert ann.submit(held, "code", code="nonsense\0").status == 400
    cheaper = ann.submit(held, "code", code=" spring-10 ")
    assert ("Pay €45.00" in cheaper.text, "€2.50 off" in cheaper.text) == (True, True)
    assert "Pay €50.00" in ann.submit(cheaper, "remove", remove="code").text


def test_guessing_codes_is_rate_limited_on_both_pages(ann, bob, show, held):
    bob.open(show)
    for guess in (
        lambda: ann.submit(held, "code", code="X"),
        lambda: bob.get(f"{show.get_absolute_url()}?code=X"),
    ):
        answers = [guess() for _ in range(14)]
        assert (answers[0].status, answers[-1].status) == (400, 429)
        assert answers[-1].response["Retry-After"] == "15"


def test_a_link_with_a_code_applies_it_to_the_hold(ann, show):
    make_code("FRIEND", uses=1, amount_off_minor=500)
    page = ann.get(f"{show.get_absolute_url()}?code=friend")
    assert "Pay €45.00" in ann.choose(page, "A1", "A2").text


def test_a_presale_code_opens_the_sale_early_even_with_a_queue(ann, bob):
    show = make_show(sale_opens_at=timezone.now() + timedelta(days=1), queue_capacity=1)
    make_code("EARLY", uses=1, opens_early=True)
    assert set(bob.open(show).forms) == {"presale"}
    page = ann.get(f"{show.get_absolute_url()}?code=EARLY")
    assert "too few uses left: 1" in ann.choose(page, "A1", "A2").text
    held = ann.choose(page, "A1")
    assert ann.submit(held, "remove", remove="code").status == 409
    assert ann.pay(held).state == "confirmed"


def test_a_wrong_presale_code_still_says_when_the_sale_opens(ann):
    show = make_show(sale_opens_at=timezone.now() + timedelta(days=1))
    page = ann.get(f"{show.get_absolute_url()}?code=WRONG")
    assert "We do not know that code" in page.text
    assert page.text.count("The sale opens on") == 1


def test_a_code_unlocks_a_ticket_type_that_no_one_else_sees(ann, show, held):
    member = TicketTypeFactory(name="Member", needs_code=True)
    PriceFactory(show=show, zone=show.venue.zones.get(name="Stalls"), ticket_type=member, amount_minor=500)
    make_code("CLUB", unlocks=member)
    field = {f"type_{Booking.objects.get().lines.first().id}": str(member.id)}
    assert "Member" not in ann.open(show).text
    assert ann.submit(held, "types", **field).status == 400
    assert "Pay €30.00" in ann.submit(ann.submit(held, "code", code="CLUB"), "types", **field).text


def test_extras_are_added_to_the_total_while_their_stock_lasts(ann, show):
    shirt = Extra.objects.create(name="Shirt")
    shirt.shows.add(show)
    medium = Variant.objects.create(extra=shirt, name="M", price_minor=1500, counter=make_counters(2)[0])
    field = f"extra_{medium.id}"
    held = ann.choose(ann.open(show), "A1")
    assert "Shirt, M: only 2 left." in ann.submit(held, "extras", **{field: "3"}).text
    assert ann.submit(held, "extras", **{field: "-1"}).status == 400
    page = ann.pay(ann.submit(held, "extras", **{field: "2"}))
    assert (page.text.count("Shirt, M"), Payment.objects.get().amount_minor) == (2, 5500)


@pytest.mark.parametrize(
    ("balance", "button", "left"), [(2000, "Pay €30.00", 0), (8000, "Get the tickets", 3000)]
)
def test_a_gift_card_pays_part_or_all_and_a_refund_goes_back_to_it(ann, held, balance, button, left):
    card = gift_cards.issue(amount_minor=balance, currency="EUR", nonce="n")
    page = ann.submit(held, "code", code=card.printed_code.lower())
    assert (button in page.text, fresh(card).balance_minor) == (True, left)
    page = ann.submit(page, "pay", name="Ann", email="ann@example.com")
    assert (ann.submit(page, "sandbox", outcome="paid") if not left else page).state == "confirmed"
    cancel_booking(booking=Booking.objects.get())
    assert fresh(card).balance_minor == balance
    assert "Back on your gift card" in ann.get(Booking.objects.get().get_absolute_url()).text


def join_waitlist(show, size, email):
    visitor = Visitor()
    page = visitor.get(f"{show.get_absolute_url()}waitlist/")
    return visitor, visitor.submit(page, "waitlist", size=str(size), email=email)


def test_returned_places_are_offered_in_order_before_the_public_sees_them(bob, mailoutbox):
    show = make_show(rows="", standing=2)
    assert "book straight away" in join_waitlist(show, 2, "early@example.com")[1].text
    booking = buy(hold_standing(show, 2))
    assert "Join the waitlist" in bob.open(show).text
    assert "first in line" in join_waitlist(show, 2, "first@example.com")[1].text
    second, page = join_waitlist(show, 2, "second@example.com")
    assert "1 party is ahead" in page.text
    assert "We will write to second@example.com." in page.text

    cancel_booking(booking=booking)
    assert "Sold out" in bob.open(show).text
    first_offer = Booking.objects.get(channel="waitlist")
    run_sweeps()
    assert first_offer.get_absolute_url() in next(m.body for m in mailoutbox if m.to == ["first@example.com"])

    pass_deadline(first_offer)
    assert bob.submit(bob.open(show), "quantity").status == 409
    assert second.pay(second.get(WaitlistEntry.objects.last().get_absolute_url())).state == "confirmed"


def test_joining_twice_keeps_one_place_and_shows_it_only_to_its_owner():
    show = make_show(rows="", standing=1)
    hold_standing(show, 1)
    owner, page = join_waitlist(show, 1, "ann@example.com")
    assert "leave" not in join_waitlist(show, 1, "ANN@example.com")[1].forms
    assert [join_waitlist(show, size, "b@example.com")[1].status for size in (0, 11, "two")] == [400] * 3
    assert "have left" in owner.submit(page, "leave").text
    assert WaitlistEntry.objects.get().status == "left"
