"""Where parties and invoices meet codes, extras, cancelling, fixtures, erasure and test money."""

from collections import Counter
from datetime import date
from decimal import Decimal

import pytest
from django.db.models import Q
from django.utils import timezone

from bookings.customers import memberships
from bookings.errors import Refused
from bookings.invoices import documents, groups
from bookings.models import Answer, Booking, Item, Mail, Question, Refund, SeasonTicket, Ticket
from bookings.orders import baskets, box_office, items
from bookings.orders.refunds import cancel_as_buyer
from bookings.privacy.erasure import erase_person
from bookings.privacy.traces import find_traces
from bookings.reports.journal import journal
from bookings.reports.scope import Scope
from bookings.seasons import fixtures
from tests.customers.steps import make_plan
from tests.factories import PriceFactory
from tests.helpers import buy, fresh, hold_seats, make_show, run_sweeps
from tests.invoices.steps import OFFICE, owed, sell_on_invoice, set_numbers, transfer
from tests.orders.steps import add, clerk, hold_at_counter, make_code, make_extra, nonce
from tests.seasons.steps import basket_of, hold_season, let_begin, make_series, pay_for
from venues.models import TicketType

TEACHER = "teacher@example.org"


def party(size=4, free=0, show=None, **fields):
    booking = hold_at_counter(show or make_show(price=1000, **fields), "A1")
    set_numbers(booking, size, free)
    box_office.name_basket(things=[fresh(booking)], name="Ms Teacher", email=TEACHER, staff_id=clerk())
    return fresh(booking)


@pytest.mark.parametrize(("uses", "expected"), [(2, 30_00), (None, 20_00)])
def test_added_tickets_get_the_partys_code_only_if_it_has_no_limit(uses, expected):
    booking = add(party(2), code=make_code(uses=uses, percent_off=Decimal(50)))
    billing = sell_on_invoice(booking)
    set_numbers(booking, 4)
    assert owed(billing) == expected


def test_tickets_of_another_type_keep_their_names_and_answers_and_lose_no_extra():
    show, child = make_show(price=1000), TicketType.objects.create(name="Child", position=9)
    adult = show.prices.get().ticket_type
    PriceFactory(show=show, zone=show.venue.zones.get(), ticket_type=child, amount_minor=500)
    shirt, question = make_extra(show), Question.objects.create(label="Diet", per_ticket=True)
    booking = add(party(2, show=show), extras={shirt: 1})
    for line in booking.lines.all():
        Answer.objects.create(question=question, booking=booking, line=line, text=line.seat.number)
        booking.lines.filter(id=line.id).update(guest_name=line.seat.number)

    def retype(wanted):
        seen = groups.party_of(fresh(booking)).digest
        groups.set_numbers(booking=fresh(booking), wanted=wanted, seen=seen, staff_id=clerk())

    retype({child.id: 2})
    sell_on_invoice(booking)
    with pytest.raises(Refused, match="extras would go"):
        retype({adult.id: 2})
    retype({adult.id: 1, child.id: 1})
    valid = Ticket.objects.filter(status="valid").order_by("id")
    found = valid.values_list("line__seat__number", "line__guest_name", "line__answers__text")
    assert list(found) == [("1",) * 3, ("2",) * 3]


def test_the_forms_to_cancel_show_no_code_that_is_kept_back(ann):
    booking = party(cancel_until_hours=1)
    sell_on_invoice(booking, withhold=True)
    ticket, path = booking.tickets.first(), booking.get_absolute_url()
    for page in (ann.get(path), ann.get(f"{path}cancel/?review=yes&ticket={ticket.id}")):
        assert (f'value="{ticket.id}"' in page.html, ticket.printed_code in page.html) == (True, False)


def test_a_buyer_cannot_cancel_what_is_paid_for_and_keep_the_free_places():
    booking = party(2, 1, cancel_until_hours=1)
    billing = sell_on_invoice(booking)
    with pytest.raises(Refused, match="box office"):
        cancel_as_buyer(
            booking=booking, ticket_ids=[each.id for each in booking.tickets.filter(line__is_free=False)]
        )
    assert (cancel_as_buyer(booking=booking), owed(billing)) == (True, 0)


def test_a_fixture_is_kept_back_with_the_rest_of_the_season(ann):
    series = make_series(2)
    basket = basket_of(
        hold_season(series, "A1", buyer=box_office.staff_buyer(staff_id=clerk(), nonce=nonce()))
    )
    box_office.name_basket(things=basket.things, name="Dale Ltd", email=TEACHER, staff_id=clerk())
    sell_on_invoice(*basket.bookings, withhold=True)
    fixtures.add_fixture(series=series, show=(match := make_show(venue=series.venue)))
    fixtures.give_fixtures()
    page = ann.get(Booking.objects.get(show=match).get_absolute_url())
    assert SeasonTicket.objects.get().printed_code not in page.html
    assert list(Mail.objects.values_list("kind", flat=True)) == ["invoice"]


def test_taking_back_a_mistaken_transfer_also_drops_the_refund_that_it_seemed_to_need():
    booking = party()
    billing = sell_on_invoice(booking)
    transfer(billing, 40_00)
    set_numbers(booking, 3)
    assert Refund.objects.get(status="to_collect").amount_minor == 10_00
    items.refund(item=Item.objects.get(), amount_minor=40_00, nonce=nonce(), staff_id=clerk())
    assert (owed(billing), Refund.objects.filter(status="to_collect").exists()) == (30_00, False)
    balances = Counter()
    for row in journal(Scope("UTC", date(2020, 1, 1), timezone.now().date()), timezone.now()).rows:
        balances[row[3]] += (row[7] or 0) - (row[8] or 0)
    assert (+balances, -balances) == ({"Owed to you on invoices": 30}, {"Advance sales": 30})


@pytest.mark.parametrize(("wrong", "expected"), [(OFFICE, "right@example.org"), (TEACHER, OFFICE)])
def test_invoices_follow_a_corrected_address_if_they_went_to_it(wrong, expected):
    booking = hold_at_counter(make_show(), "A1")
    box_office.name_basket(things=[booking], name="Hill", email=wrong, staff_id=clerk())
    billing, right = sell_on_invoice(booking), {"name": "Hill", "email": "right@example.org"}
    box_office.correct_details(booking=fresh(booking), was=("Hill", wrong), staff_id=clerk(), **right)
    assert fresh(billing).email == expected


def test_erasing_the_teacher_reaches_the_payment_that_the_office_made(ann):
    booking = party()
    page = ann.get(sell_on_invoice(booking).get_absolute_url())
    ann.submit(ann.submit(page, "pay"), "sandbox", outcome="paid")
    let_begin(booking.show)
    run_sweeps()
    erase_person(traces=find_traces(email=TEACHER))
    assert list(Item.objects.values_list("name", "email")) == [("", "")]


def test_test_money_buys_no_invoice_and_no_membership_once_the_site_is_live(settings):
    booking, ann = buy(hold_seats(make_show(), "A1")), Q(email="ann@example.com")
    items.add_membership(buyer="b" * 32, nonce="n", plan_id=make_plan().id)
    pay_for(baskets.of_buyer("b" * 32))
    assert (documents.why_not_invoice(booking.order), bool(memberships.code_for(ann, booking.show))) == (
        "",
        True,
    )
    settings.PAYMENT_PROVIDER, settings.STRIPE_SECRET_KEY = "stripe", "sk_live_x"
    assert "nothing to invoice" in documents.why_not_invoice(booking.order)
    assert memberships.code_for(ann, booking.show) is None
    settings.PAYMENT_PROVIDER = "sandbox"
