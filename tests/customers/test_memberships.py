import json
from datetime import timedelta

import pytest
from django.db.models import F, Q
from django.utils import timezone

from bookings.admin.front_of_house.box_office.common import address
from bookings.audit import run_audit
from bookings.customers import memberships
from bookings.inventory.catalog import get_catalog
from bookings.models import Booking, Code, Customer, Item, Line, Membership
from bookings.orders import baskets, items
from bookings.orders.holds import hold as hold_choice
from bookings.orders.new_bookings import Buyer
from bookings.orders.refunds import cancel_booking
from bookings.privacy.retention import erase_people
from tests.admin.forms import submit, text
from tests.admin.front_of_house.counter import hold, ids, till
from tests.admin.front_of_house.test_box_office_baskets import hold_next
from tests.customers.steps import ANN, BOB, MARKUP, letters, mailed_link, make_member, make_plan, sign_in
from tests.helpers import fresh, make_show
from tests.orders.steps import choose, clerk, make_code, nonce
from tests.privacy.steps import columns_with
from tests.races.racing import race, tally
from tests.seasons.steps import make_series, pay_for
from venues.models import MembershipPlan
from venues.organiser import reload_organiser


@pytest.fixture
def plan(db):
    yield make_plan(early_days=7)
    assert run_audit().breaches == []


@pytest.fixture
def member(plan):
    make_member(plan)
    return sign_in()


def opening_in(days, **fields):
    return make_show(per_row=4, sale_opens_at=timezone.now() + timedelta(days), **fields)


def join(plan):
    item = items.add_membership(buyer=nonce(), nonce=nonce(), plan_id=plan.id)
    pay_for(baskets.Basket([], [item]))
    return Membership.objects.get(item=item)


def total_for(visitor, show, *seats):
    assert visitor.choose(visitor.open(show), *seats).state == "held"
    return Booking.objects.latest("id").total_minor


def test_staff_set_up_a_plan_and_a_buyer_joins_online_and_pays_less_at_once(ann, show, manager):
    add = "/admin/venues/membershipplan/add/"
    submit(manager, add, name=MARKUP, text=MARKUP, price="40", percent_off="20")
    reload_organiser()
    plan, offer = MembershipPlan.objects.get(), ann.get("/memberships/")
    for page in (offer, ann.get("/memberships/")):
        basket = ann.submit(page, f"plan-{plan.id}")
    done = ann.pay(basket)
    membership = Membership.objects.get(customer__email=ANN, item__price_minor=4000)
    assert (membership.ends_at - membership.starts_at).days in (365, 366)
    shown = ann.open(show)
    assert "Your membership" in shown.text
    assert total_for(ann, show, "A1", "A2", "A3") == 2000 + 2000 + 2500
    for page in (offer, basket, done, shown, ann.get("/account/")):
        assert (MARKUP in page.text, MARKUP in page.html) == (True, False)
    for path in ("/admin/bookings/membership/?q=ann&when=now", "/admin/venues/membershipplan/"):
        assert MARKUP in text(manager.get(path))
    manager.post(f"/admin/venues/membershipplan/{plan.id}/delete/", {"post": "yes"})
    assert fresh(plan)


def test_a_plan_that_no_one_has_bought_can_be_deleted(plan, manager):
    manager.post(f"/admin/venues/membershipplan/{plan.id}/delete/", {"post": "yes"})
    assert not MembershipPlan.objects.exists()


def test_the_till_sells_one_to_a_name_and_gives_the_discount_to_whoever_is_picked(plan, counter, show):
    basket = counter.get(address("basket", nonce()), follow=True).request["PATH_INFO"]
    submit(counter, basket, action="update", plan=plan.id)
    assert "needs a name" in text(submit(counter, basket, action="cash"))
    submit(counter, basket, action="cash", name="Walter Walker")
    walter, bob = Membership.objects.get().customer, Customer.objects.create(name="Bob")
    booking = hold(counter, show, "A1")
    for customer, total_minor in ((walter, 2000), (bob, 2500), (walter, 2000)):
        till(counter, booking, "", pick=customer.id)
        assert fresh(booking).total_minor == total_minor
    till(counter, booking, "cash")
    assert (fresh(booking).status, fresh(booking).total_minor) == ("confirmed", 2000)


@pytest.mark.parametrize("fields", [{}, {"queue_capacity": 1, "ordered_allocation": True}])
def test_a_member_books_early_and_pays_less_for_the_stated_number(member, stranger, fields):
    show = opening_in(1 / 100, **fields)
    public = stranger.open(show)
    assert ("seats" in public.forms, "/queue/" in public.response.request["PATH_INFO"]) == (
        False,
        bool(fields),
    )
    assert "seats" not in member.open(opening_in(8, **fields)).forms
    page = member.open(show)
    assert "does not cover so many tickets" in member.choose(page, "A1", "A2", "A3").text
    assert member.pay(member.choose(page, "A1", "A2")).state == "confirmed"
    assert member.choose(member.open(show), "B1").state != "held"
    assert Booking.objects.get().total_minor == 4000


def test_a_member_waits_like_everyone_once_the_sale_is_open(member, stranger):
    show = opening_in(-1, queue_capacity=1)
    assert "seats" in stranger.open(show).forms
    assert "seats" not in member.open(show).forms


def test_a_code_takes_the_place_of_the_discount_but_does_not_cost_her_the_early_booking(member, show):
    code, early = make_code(percent_off=50), opening_in(3)
    for each, total_minor in ((show, 1250), (early, 2000)):
        member.get(f"{each.get_absolute_url()}?code={code.text}")
        assert total_for(member, each, "A1") == total_minor


def test_a_series_costs_a_member_the_same(member):
    member.choose(member.open(make_series(2)), "A1")
    assert sum(Line.objects.values_list("price_minor", flat=True)) == 6000


def test_signing_in_after_choosing_seats_brings_the_discount(plan, show, stranger):
    make_member(plan)
    assert total_for(stranger, show, "A1") == 2500
    sign_in(visitor=stranger)
    assert Booking.objects.get().total_minor == 2000


def test_a_membership_that_ends_between_hold_and_payment_keeps_the_price_shown(member, show):
    held = member.choose(member.open(show), "A1")
    assert "Pay €20.00" in held.text
    Membership.objects.update(ends_at=timezone.now() - timedelta(hours=1))
    assert member.pay(held).state == "confirmed"
    assert Booking.objects.get().payments.get().amount_minor == 2000
    assert total_for(member, show, "A2") == 2500


def test_cancelled_tickets_go_back_to_the_allowance(member, show):
    member.pay(member.choose(member.open(show), "A1", "A2"))
    cancel_booking(booking=Booking.objects.get())
    assert total_for(member, show, "B1", "B2") == 4000


@pytest.mark.parametrize(("days", "results"), [(-1, {"Booking": 8}), (3, {"Booking": 2, "Unavailable": 6})])
def test_many_browsers_of_one_member_get_exactly_her_allowance(sound, days, results):
    whose, show = Q(id=make_member(make_plan(early_days=7)).customer_id), opening_in(days)

    def contender(choice):
        code = memberships.code_for(whose, show)
        catalog = get_catalog(show.slug).with_code(code)
        return hold_choice(catalog=catalog, buyer=Buyer(nonce(), nonce(), code=code), choice=choice)

    choices = [choose(show, f"{row}{number}") for row in "AB" for number in range(1, 5)]
    assert tally(race(*(lambda each=each: contender(each) for each in choices))) == results
    assert (Line.objects.filter(price_minor=2000).count(), Code.objects.count()) == (2, 1)


def test_her_code_is_in_no_list_and_neither_it_nor_her_address_helps_another(member, show, stranger, manager):
    held = member.choose(member.open(show), "A1")
    code = Code.objects.get()
    assert code.text not in held.html
    assert "We do not know that code" in stranger.get(f"{show.get_absolute_url()}?code={code.text}").text
    theirs = stranger.choose(stranger.open(show), "B1")
    assert "We do not know that code" in stranger.press(theirs, "code", code=code.text).text
    stranger.pay(theirs, email=ANN)
    assert Booking.objects.get(status="confirmed").total_minor == 2500
    for model, row in (("code", code), ("promotion", code.promotion)):
        assert manager.get(f"/admin/bookings/{model}/").context["cl"].result_count == 0
        assert manager.get(f"/admin/bookings/{model}/{row.id}/change/").status_code != 200


def test_a_renewal_follows_on_and_moves_up_when_the_first_is_refunded_in_full(plan, show):
    first, second = join(plan), join(plan)
    assert second.starts_at == first.ends_at
    for membership, amount_minor, running in (
        (first, 1000, [first]),
        (first, 3000, [second]),
        (second, 4000, []),
    ):
        item = Item.objects.get(membership=membership)
        items.refund(item=item, amount_minor=amount_minor, nonce=nonce(), staff_id=clerk())
        # The database's clock stands still within a test's transaction.
        Membership.objects.update(starts_at=F("starts_at") - timedelta(hours=1))
        assert list(Membership.objects.filter(memberships.running())) == running
    assert memberships.code_for(Q(email=ANN), show) is None


def test_one_reminder_offers_renewal_to_those_who_have_not_renewed(plan):
    ending = [make_member(plan, BOB, "Bob"), make_member(plan)]
    join(plan)
    assert memberships.remind_members() == 0
    Membership.objects.filter(id__in=[each.id for each in ending]).update(remind_at=F("starts_at"))
    assert (memberships.remind_members(), memberships.remind_members()) == (2, 0)
    assert mailed_link("membership_ends", BOB) == "/memberships/"
    assert letters("membership_ends") == []


def test_a_members_record_is_erased_once_the_membership_has_ended(plan, manager):
    customer = make_member(plan, email="", name="Walter Walker").customer
    people, about = "/admin/people/", {"customer": customer.id}
    assert "stays until its membership has ended" in text(manager.post(people, about))
    exported = json.loads(manager.post(people, about | {"action": "export"}).text)
    assert exported["customer"][0]["memberships"][0]["name"] == "Friend"
    manager.post(people, about | {"action": "erase"})
    assert fresh(customer).name == "Walter Walker"
    Membership.objects.update(ends_at=timezone.now() - timedelta(hours=1))
    erase_people()
    assert columns_with("Walter") == set()
    assert manager.get("/admin/bookings/membership/").status_code == 200


def test_a_second_show_at_the_till_gets_the_discount_of_the_customer_who_was_picked(plan, counter, show):
    first, other = hold(counter, show, "A1"), make_show(per_row=2)
    till(counter, first, "", pick=make_member(plan).customer_id)
    till(counter, first, "more")
    hold_next(counter, other, ids(other, "A1"))
    assert list(Booking.objects.values_list("total_minor", flat=True)) == [2000, 2000]
