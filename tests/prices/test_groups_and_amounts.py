"""The group discount, pay what you want, and free shows."""

import pytest
from django.utils import timezone

from bookings.errors import Refused
from bookings.models import Booking, Line, Payment
from bookings.orders.amendments import Changes, Seen, amend
from bookings.orders.packages import settle_prices
from bookings.orders.receipts import receipt_parts
from bookings.orders.refunds import cancel_booking, tickets_to_cancel
from bookings.tickets.wallets import buyers_wallet, tickets_pdf
from tests.admin.forms import submit
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show, new_buyer
from tests.orders.steps import add, hold_at_counter, make_code, move
from tests.prices.steps import add_type, early, prices_of, set_tiers
from tests.seasons.steps import basket_of, make_nights, make_series
from tests.tickets.reading import pdf_text
from venues.models import TicketType


@pytest.fixture
def groups():
    return make_show(standing=20, group_size=3, group_percent=10, cancel_until_hours=1)


def test_the_group_discount_comes_and_goes_with_the_size_of_the_party(groups, ann):
    assert "Group discount · 10% off from 3 tickets" in ann.open(groups).text
    buyer = new_buyer()
    totals = [fresh(hold_standing(groups, size, new_buyer(buyer))).total_minor for size in (2, 3, 4, 2)]
    assert totals == [5000, 6750, 9000, 5000]
    assert "€22.50€2.50 offGroup discount" in ann.choose(ann.open(groups), "A1", "A2", "A3").text


@pytest.mark.parametrize(("percent", "prices"), [(5, [900, 2250, 2250]), (20, [800, 2000, 2000])])
def test_the_better_of_a_code_and_the_group_discount_comes_off_a_tiers_price(groups, percent, prices):
    set_tiers(groups, early(1))
    booking = hold_standing(groups, 3)
    if percent < 10:
        with pytest.raises(Refused, match="group discount is at least as good"):
            add(booking, code=make_code(percent_off=percent))
    else:
        add(booking, code=make_code(percent_off=percent))
    assert prices_of(booking) == prices


def test_free_tickets_do_not_make_a_group(groups, ann):
    baby, page = add_type(groups, "Baby", 0), ann.choose(ann.open(groups), "A1", "A2", "A3")
    page = ann.submit(
        page, "pay", name="Ann", email="ann@example.com", **{f"type_{Line.objects.first().id}": baby.id}
    )
    assert prices_of(Booking.objects.get()) == [0, 2500, 2500]
    # The other two have lost their discount, which the page could not show.
    assert page.state == "held"


def test_a_buyer_cannot_cancel_down_to_less_than_a_group(groups):
    booking = buy(hold_standing(groups, 4))
    ids = list(booking.tickets.values_list("id", flat=True))
    assert [len(tickets_to_cancel(booking, ids[:count], timezone.now())) for count in (1, 4)] == [1, 4]
    with pytest.raises(Refused, match="3 tickets or more"):
        tickets_to_cancel(booking, ids[:2], timezone.now())


def cancel_one(booking):
    return tickets_to_cancel(
        fresh(booking), [booking.tickets.filter(status="valid").first().id], timezone.now()
    )


def test_nor_after_an_exchange_to_a_show_that_has_no_group_discount(groups):
    moved = move(buy(hold_standing(groups, 3)), make_show(venue=groups.venue, cancel_until_hours=1), 3)
    assert moved.total_minor == 6750
    with pytest.raises(Refused, match="3 tickets or more"):
        cancel_one(moved)


def test_a_buyer_whose_code_beat_the_group_discount_may_cancel_one(groups):
    assert len(cancel_one(buy(add(hold_standing(groups, 3), code=make_code(percent_off=20))))) == 1


def test_tickets_that_a_tier_makes_free_do_not_make_a_group(groups):
    set_tiers(groups, early(2, 0))
    assert prices_of(hold_standing(groups, 3)) == [0, 0, 2500]


@pytest.fixture
def open_price():
    show = make_show(price=500, tax_rate=25)
    TicketType.objects.update(is_flexible=True)
    return show


def box():
    return f"pays_{Line.objects.first().id}"


def test_a_buyer_pays_what_they_want_and_gets_that_back(open_price, ann):
    assert "Adult €5.00 or more" in ann.open(open_price).text
    page = ann.choose(ann.open(open_price), "A1", "A2")
    assert page.forms["pay"].values.get(box(), page.forms["types"].values.get(box())) == ["5.00"]
    sandbox = ann.submit(page, "pay", name="Ann", email="ann@example.com", **{box(): "12,5"})
    assert ann.submit(sandbox, "sandbox", outcome="paid").state == "confirmed"
    booking = Booking.objects.get()
    assert sorted(booking.lines.values_list("price_minor", "tax_minor")) == [(500, 100), (1250, 250)]
    moved = move(booking, make_show(venue=open_price.venue, price=500), "A1", "A2")
    cancel_booking(booking=moved)
    assert (moved.total_minor, booking.payments.get().refunded_minor) == (1750, 1750)


@pytest.mark.parametrize("typed", ["4.99", "1,000", "-5", "€7", "1e3", "999999999", "5\0"])
def test_an_amount_that_cannot_be_is_refused_and_nothing_is_paid(open_price, ann, typed):
    page = ann.choose(ann.open(open_price), "A1")
    page = ann.submit(page, "pay", name="Ann", email="ann@example.com", **{box(): typed})
    assert (page.state, page.status, Booking.objects.get().total_minor) == ("held", 400, 500)
    assert "amount" in page.text


@pytest.mark.parametrize("currency", ["KWD", "JPY", "EUR"])
def test_the_box_can_be_sent_as_it_was_drawn_in_any_currency(ann, currency):
    show = make_show(price=5000, currency=currency)
    TicketType.objects.update(is_flexible=True)
    page = ann.choose(ann.open(show), "A1")
    ann.submit(page, "pay", name="Ann", email="ann@example.com", **{box(): page.forms["types"].values[box()]})
    assert Payment.objects.get().asked_minor == 5000


def pay_more(booking, amount_minor):
    amend(booking=booking, changes=Changes(amounts={booking.lines.first().id: amount_minor}), seen=Seen())


def test_a_chosen_amount_goes_along_to_another_seat(open_price):
    pay_more(hold_seats(open_price, "A1", "A2", buyer=(buyer := new_buyer())), 2000)
    assert prices_of(hold_seats(open_price, "B1", "B2", buyer=new_buyer(buyer))) == [500, 2000]


def test_a_package_does_not_take_back_a_chosen_amount():
    shows, buyer = make_nights(prices=[500, 500]), new_buyer()
    TicketType.objects.update(is_flexible=True)
    make_series(shows, price="9", package_size=2)
    first, _second = (hold_seats(show, "A1", buyer=new_buyer(buyer)) for show in shows)
    settle_prices(basket_of(first).bookings)
    assert basket_of(first).total_minor == 900
    pay_more(first, 5000)
    settle_prices(basket_of(first).bookings)
    assert basket_of(first).total_minor == 5500


def test_no_code_takes_a_chosen_amount_below_the_least(open_price):
    with pytest.raises(Refused, match="no difference"):
        add(hold_seats(open_price, "A1"), code=make_code(percent_off=10))


def test_a_fixed_price_cannot_be_named_by_the_buyer(ann):
    page = ann.press(ann.choose(ann.open(make_show()), "A1"), "types", **{box(): "1"})
    assert "Pay €25.00" in page.text


def test_the_till_takes_a_chosen_amount(open_price, admin_client):
    booking = hold_at_counter(open_price, "A1")
    submit(admin_client, f"/admin/box-office/bookings/{booking.id}/till/", action="cash", **{box(): "20"})
    assert booking.payments.get().amount_minor == 2000


def test_a_free_show_says_free_and_nothing_of_tax(ann):
    show = make_show(standing=5, price=0, tax_rate=7)
    pages = [ann.get("/"), ann.get(show.production.get_absolute_url()), ann.open(show)]
    pages += [ann.choose(pages[-1], "A1"), ann.get("/basket/")]
    pages.append(ann.submit(pages[-2], "pay", name="Ann", email="ann@example.com"))
    assert "Adult · Free" in pdf_text(tickets_pdf(buyers_wallet(Booking.objects.get(status="confirmed"))))
    for page in pages:
        assert "Free" in page.text
        assert [word for word in ("€0.00", "tax") if word in page.text] == []
    assert [heading for heading, _rows in receipt_parts(buy(hold_seats(show, "B1")))] == ["Tickets"]
