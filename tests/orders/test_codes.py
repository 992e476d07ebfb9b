from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from bookings.errors import Invalid, NotOnSale, Refused, Unavailable
from bookings.inventory.catalog import get_catalog
from bookings.inventory.places import publish_show
from bookings.inventory.releases import release
from bookings.inventory.stock import resize
from bookings.models import Promotion
from bookings.orders.choices import choose_standing
from bookings.orders.codes import add_codes, discount_minor
from bookings.orders.holds import hold
from bookings.orders.limits import OverLimit
from bookings.orders.refunds import refund_tickets
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import buy, fresh, hold_standing, make_show, new_buyer, pass_deadline, start_paying
from tests.orders.amending import change_ticket_types, use_code
from tests.orders.steps import add, left, make_code, paid_back

pytestmark = pytest.mark.usefixtures("audited")

HOUR = timedelta(hours=1)


def floor(**fields):
    return make_show(rows="", standing=10, **fields)


def floor_with(**ticket_type):
    """A show with a second ticket type at 10.00."""
    show = floor(publish=False)
    second = TicketTypeFactory(name="Member", position=1, **ticket_type)
    PriceFactory(show=show, zone=show.venue.zones.get(), ticket_type=second, amount_minor=1000)
    publish_show(show_id=show.id)
    return show, second


def hold_with(code, show, quantities, buyer=None):
    """As the show's page does for someone who has entered the code there."""
    catalog = get_catalog(show.slug).unlocking({code.promotion.unlocks_id})
    catalog = catalog.for_presale if code.promotion.opens_early else catalog
    choice = choose_standing(catalog, next(iter(catalog.zones)), quantities)
    return hold(catalog=catalog, buyer=replace(new_buyer(buyer), code=code), choice=choice)


def prices(booking):
    return sorted(booking.lines.values_list("price_minor", flat=True))


def test_a_discount_is_rounded_half_up_and_never_exceeds_the_price():
    def off(price, percent="0", amount=0):
        return discount_minor(Promotion(percent_off=Decimal(percent), amount_off_minor=amount), price)

    assert [off(price, "10") for price in (0, 4, 5, 2494, 2495)] == [0, 0, 1, 249, 250]
    assert [off(999, "33.33"), off(999, "100"), off(999, amount=500), off(499, amount=500)] == [
        333,
        999,
        500,
        499,
    ]


def test_a_code_lowers_each_ticket_and_its_tax_until_it_is_swapped_or_removed():
    booking = hold_standing(floor(tax_rate=25), 2)
    tenth, five_off = make_code(uses=3, percent_off=10), make_code(uses=3, amount_off_minor=500)
    for typed, expected in [
        (f" {tenth.text.lower()} ", (4500, 450, 1, 3)),
        (five_off.text, (4000, 400, 3, 1)),
        ("", (5000, 500, 3, 3)),
    ]:
        use_code(booking=booking, typed=typed)
        assert (
            fresh(booking).total_minor,
            booking.lines.first().tax_minor,
            left(tenth),
            left(five_off),
        ) == expected


def test_a_code_is_refused_outside_its_dates_its_shows_and_its_currency():
    show, now = floor(), timezone.now()
    booking = hold_standing(show, 1)
    for terms, message in [
        ({"percent_off": 5, "starts_at": now + HOUR}, "not valid yet"),
        ({"percent_off": 5, "ends_at": now}, "has expired"),
        ({"percent_off": 5, "shows": [floor()]}, "not for this show"),
        ({"amount_off_minor": 5, "currency": "JPY"}, "not for this show"),
        ({}, "makes no difference"),
    ]:
        with pytest.raises(Refused, match=message):
            add(booking, code=make_code(**terms))
    assert (fresh(booking).code, fresh(booking).revision) == (None, 1)
    good = make_code(percent_off=100, currency="JPY", shows=[show], starts_at=now, ends_at=now + HOUR)
    assert buy(add(booking, code=good)).status == "confirmed"
    assert not booking.payments.exists()


def test_the_last_use_goes_on_the_dearest_ticket_and_comes_back_with_its_refund():
    show, member = floor_with()
    code = make_code(uses=1, percent_off=50)
    booking = buy(hold_with(code, show, {None: 1, member.id: 1}))
    assert prices(booking) == [1000, 1250]
    with pytest.raises(Unavailable, match="used up"):
        add(hold_standing(show, 1), code=code)
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.get(line__code=code).id])
    assert (left(code), paid_back()) == (1, {"online": 1250})


def test_the_limit_per_person_counts_tickets_over_shows_and_spellings_of_an_address():
    code, ann = make_code(percent_off=20, max_per_person=3), new_buyer()
    buy(add(hold_standing(floor(), 2, ann), code=code), email="ann@example.com")
    assert prices(add(hold_standing(floor(), 2, new_buyer(ann)), code=code)) == [2000, 2500]
    with pytest.raises(OverLimit):
        start_paying(add(hold_standing(floor(), 2), code=code), email="Ann+2@Example.com")


def test_a_presale_code_opens_the_sale_for_as_many_tickets_as_it_has_uses():
    show, code = floor(sale_opens_at=timezone.now() + HOUR), make_code(uses=2, opens_early=True)
    with pytest.raises(NotOnSale):
        hold_with(make_code(percent_off=5), show, {None: 1})
    with pytest.raises(Unavailable, match="too few uses left: 2"):
        hold_with(code, show, {None: 3})
    booking = hold_with(code, show, {None: 2})
    with pytest.raises(Refused, match="needs its presale code"):
        use_code(booking=booking, typed="")
    assert (buy(booking).total_minor, left(code)) == (5000, 0)


def test_a_locked_type_can_be_had_only_with_its_code_and_uses_it_up():
    show, member = floor_with(needs_code=True)
    code, booking = make_code(uses=1, unlocks=member), hold_standing(show, 2)

    def retype(count):
        types = {line.id: member.id for line in booking.lines.all()[:count]}
        change_ticket_types(booking=fresh(booking), revision=fresh(booking).revision, types=types)

    with pytest.raises(Invalid):
        retype(1)
    add(booking, code=code)
    with pytest.raises(Unavailable):
        retype(2)
    retype(1)
    with pytest.raises(Refused, match="needs its code"):
        use_code(booking=booking, typed="")
    assert (prices(booking), left(code)) == ([1000, 2500], 0)


def test_a_code_entered_on_the_shows_page_counts_for_someone_who_already_has_a_hold():
    show, member = floor_with(needs_code=True)
    code, ann = make_code(uses=1, unlocks=member), new_buyer()
    booking = hold_standing(show, 1, ann)
    with pytest.raises(Unavailable, match="too few uses"):
        hold_with(code, show, {member.id: 2}, ann)
    assert hold_with(code, show, {member.id: 1}, ann) == booking
    assert (prices(booking), left(code)) == ([1000], 0)


def test_a_new_choice_takes_up_a_discount_but_keeps_a_code_that_the_hold_has():
    show, ann = floor(), new_buyer()
    hold_standing(show, 1, ann)
    assert prices(hold_with(make_code(percent_off=50), show, {None: 2}, ann)) == [1250] * 2
    assert prices(hold_with(make_code(percent_off=10), show, {None: 3}, ann)) == [1250] * 3


def test_uses_come_back_from_a_released_hold_and_from_an_overdue_one_with_no_sweep():
    show, code = floor(), make_code(uses=2, percent_off=50)
    release(booking=add(hold_standing(show, 2), code=code))
    pass_deadline(add(hold_standing(floor(), 2), code=code))
    assert prices(add(hold_standing(show, 2), code=code)) == [1250] * 2


def test_a_limit_can_be_changed_but_not_to_below_what_is_taken():
    code = make_code(uses=30, percent_off=50)
    add(hold_standing(floor(), 7), code=code)
    with pytest.raises(Refused, match="7 are sold or held"):
        resize(code.counter, 6)
    for total in (7, 101):
        resize(code.counter, total)
        assert left(code) == total - 7


def test_codes_that_repeat_are_refused_together():
    code = make_code(percent_off=5)
    for texts in (["a-1", "A1"], ["NEW", code.text], ["--"]):
        with pytest.raises(Refused):
            add_codes(promotion=code.promotion, texts=texts, uses=1)
    assert code.promotion.codes.count() == 1


def test_the_fee_returns_when_a_code_that_left_no_room_for_it_is_removed():
    show = floor()
    show.prices.update(fee_minor=150)
    type(show).objects.filter(id=show.id).update(version=99)
    booking = hold_standing(show, 1)
    for terms, price, fee in (({"percent_off": 100}, 0, 0), ({"amount_off_minor": 2400}, 100, 100)):
        add(booking, code=make_code(**terms))
        assert booking.lines.values_list("price_minor", "fee_minor").get() == (price, fee)
    use_code(booking=booking, typed="")
    assert booking.lines.values_list("price_minor", "fee_minor").get() == (2500, 150)
