import pytest
from django.db import IntegrityError, transaction

from bookings.audit import run_audit
from bookings.errors import Invalid, Refused, SoldOut
from bookings.inventory.edits import Allowance
from bookings.models import Booking, GiftCard, Refund, Remedy
from bookings.orders.cancellations import cancel_show
from bookings.tickets.transfers import pass_on
from tests.admin.forms import open_form, submit, text
from tests.door.door_steps import ask, floor, offer, oversell, oversold_show, remedy, scan, volunteer
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show
from tests.mail.conftest import post  # noqa: F401
from tests.tickets.reading import text_of
from tests.visitor import Visitor

pytestmark = pytest.mark.django_db


def test_an_allowance_needs_a_remedy_and_then_makes_that_many_more_places(admin_client):
    show = make_show(standing=4)
    places, credit = f"allowance_{floor(show).id}", f"compensation_{floor(show).id}"
    assert [name for name in open_form(admin_client, show) if name.startswith("allowance")] == [places]
    for nothing in ("", "0"):
        assert "To oversell, say how much" in text(submit(admin_client, show, **{places: 2, credit: nothing}))
    with pytest.raises(IntegrityError, match="no_overselling_without_a_remedy"), transaction.atomic():
        show.standing_rooms.update(allowance=2)
    submit(admin_client, show, **{places: 2, credit: "7.50"})
    submit(admin_client, show)
    offer(show, {floor(show).id: 4})
    assert list(show.standing_rooms.values_list("capacity", "allowance", "compensation_minor")) == [
        (4, 2, 750)
    ]
    buy(hold_standing(show, 6))
    with pytest.raises(SoldOut):
        hold_standing(show, 1)
    assert "cannot go down to 5: 6 places are sold" in text(submit(admin_client, show, **{places: 1}))
    assert run_audit().breaches == []


def test_reserved_seats_are_never_oversold():
    show = make_show()
    with pytest.raises(Invalid, match="never oversold"):
        offer(show, {}, {show.venue.zones.get().id: Allowance(1, 500)})


def test_the_capacity_cannot_go_below_the_number_inside():
    show, tickets = oversold_show(2, 1, parties=[2])
    for ticket in tickets:
        scan(show, ticket)
    with pytest.raises(Refused, match="2 people are inside"):
        oversell(show, 1, 2)


def test_buyers_of_the_zone_see_the_remedy_before_they_pay():
    show, _tickets = oversold_show(2, 1, rows="A")
    visitor, promise = Visitor(), "a full refund plus €10.00 in credit"
    page = visitor.open(show)
    assert promise in page.text
    assert promise in visitor.submit(page, "quantity").text
    assert promise not in visitor.get(hold_seats(show, "A1").get_absolute_url()).text


def test_a_volunteer_is_asked_may_withdraw_and_gets_the_remedy(admin_client, post):  # noqa: F811
    show, (ticket, kept, _other) = oversold_show(2, 1, parties=[2, 1])
    visitor, path = Visitor(), ticket.booking.get_absolute_url()
    staff_page = f"/admin/venues/show/{show.id}/oversell/"
    assert "volunteer" not in visitor.get(path).forms
    post.deliver()
    for mails in (2, 0):
        admin_client.post(f"{staff_page}ask/", {"zone": floor(show).id})
        assert ["€10.00 in credit" in text_of(mail) for mail in post.deliver()] == [True] * mails
    visitor.submit(visitor.submit(visitor.get(path), "volunteer"), "withdraw")
    assert "No one is waiting" in text(admin_client.get(staff_page))
    offered = visitor.submit(visitor.get(path), "volunteer", ticket=[ticket.id])

    form = open_form(admin_client, staff_page)
    for _click in range(2):
        done = admin_client.post(f"{staff_page}remedy/", form, follow=True)
        assert "1 ticket refunded, with €10.00 in credit" in text(done)
    card, refund, (mail,) = GiftCard.objects.get(), Refund.objects.get(), post.deliver()
    assert (card.balance_minor, refund.amount_minor, refund.reason) == (1000, 2500, "oversold")
    assert (fresh(ticket).place.block, fresh(kept).status) == ("kept_off", "valid")
    for told in (text_of(mail), visitor.get(path).text):
        assert card.printed_code in told
        assert "€25.00" in told
    assert card.printed_code not in text(done)
    assert "already taken your offer" in visitor.submit(offered, "withdraw").text
    assert run_audit().breaches == []


@pytest.mark.parametrize(("later", "given"), [(100, 2000), (1500, 3000)])
def test_those_turned_away_get_no_less_than_they_were_promised(later, given):
    show, (first, *party) = oversold_show(1, 2, parties=[1, 2])
    oversell(show, 1, 2, credit=later)
    assert [scan(show, ticket).outcome for ticket in (first, *party)] == ["admitted", "full", "full"]
    remedy(*party)
    assert (GiftCard.objects.get().balance_minor, fresh(party[0].booking).status) == (given, "cancelled")
    assert scan(show, party[0]).outcome == "refunded"
    assert run_audit().breaches == []


def test_a_volunteer_keeps_the_higher_offer_that_they_answered():
    show, (ticket, _other) = oversold_show(1, 1, parties=[2])
    oversell(show, 1, 1, credit=4000)
    ask(show)
    volunteer(ticket)
    oversell(show, 1, 1, credit=1000)
    assert [(each.compensation_minor, each.volunteered) for each in remedy(ticket)] == [(4000, True)]


def test_staff_are_shown_the_code_for_a_buyer_with_no_address(admin_client):
    show, (first, second) = oversold_show(1, 1, parties=[2])
    Booking.objects.update(email="")
    scan(show, first)
    scan(show, second)
    (given,) = remedy(second)
    assert given.card.printed_code in text(admin_client.get(f"/admin/venues/show/{show.id}/oversell/"))


def test_no_one_is_asked_while_everyone_fits():
    show, (ticket,) = oversold_show(1, 1, parties=[1])
    with pytest.raises(Refused, match="fits in"):
        ask(show)
    with pytest.raises(Refused):
        volunteer(ticket)


def test_no_remedy_goes_to_someone_who_is_not_owed_one():
    show, (silent, passed, willing) = oversold_show(1, 2, parties=[3])
    ask(show)
    volunteer(passed)
    volunteer(willing)
    pass_on(booking=passed.booking, ticket_id=passed.id, name="Bo", email="bo@example.com")
    for tickets in ([silent], [passed], [willing, silent]):
        with pytest.raises(Refused, match="Nothing was changed"):
            remedy(*tickets)
    with pytest.raises(Refused):
        volunteer(passed.line.tickets.get(status="valid"))
    cancel_show(show_id=show.id)
    with pytest.raises(Refused, match="cancelled"):
        remedy(willing)
    assert (Remedy.objects.count(), Refund.objects.count()) == (0, 0)
