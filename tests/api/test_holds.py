"""Holding through the API, under the rules of the pages."""

from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.models import Booking, Mail, PlaceRequest, Question, SandboxSession
from bookings.orders import box_office
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking
from tests.api.steps import Program, all_but, booking_of, seat_ids
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show, pass_deadline
from tests.orders.steps import clerk, left, make_code, wait_for
from tests.seasons.steps import make_nights, make_series
from tests.visitor import Visitor
from venues.models import Show

pytestmark = pytest.mark.django_db


def places(hold):
    return [each["place"].replace("Stalls, Row ", "").replace(", Seat ", "") for each in hold["tickets"]]


def test_a_buyer_pays_a_programs_hold_in_their_own_browser(api, show):
    hold = api.hold(show, "A1", "A2")
    assert (hold["status"], hold["due_minor"], places(hold)) == ("held", 5000, ["A1", "A2"])
    buyer = Visitor()
    assert buyer.pay(buyer.get(hold["pay_url"])).state == "confirmed"
    sold = api.get(f"holds/{hold['reference']}/")
    assert (sold["status"], sold["pay_url"], sold["tickets_url"]) == ("confirmed", None, None)
    assert [(bool(each["id"]), each["code"]) for each in sold["tickets"]] == [(True, None)] * 2
    assert (booking_of(hold).channel, booking_of(hold).staff) == ("api", None)


def test_a_quantity_gets_standing_room_or_else_the_best_seats(api, show):
    assert places(api.hold(show, quantity=2)) == ["A5", "A6"]
    mixed = make_show(standing=3)
    assert places(api.hold(mixed, quantity=2)) == ["Floor", "Floor"]
    assert places(api.hold(mixed, quantity=1, zone=mixed.venue.zones.get(name="Stalls").id))[0][0] == "A"
    short = api.post("holds/", show=mixed.slug, quantity=2)
    assert (short.status_code, short.data["code"], short.data["remaining"]) == (409, "sold_out", 1)


def test_a_loser_hears_which_seats_have_gone_and_holds_none(api, show):
    hold_seats(show, "A2")
    lost = api.post("holds/", show=show.slug, seats=seat_ids(show, "A1", "A2"))
    assert (lost.status_code, lost.data["code"], lost.data["seats"]) == (
        409,
        "seats_taken",
        seat_ids(show, "A2"),
    )
    assert show.places.exclude(booking=None).count() == 1


@pytest.mark.parametrize("ordered", [False, True])
def test_a_party_is_split_only_if_it_agrees(api, ordered):
    show = make_show(per_row=2, ordered_allocation=ordered)
    split = api.post("holds/", show=show.slug, quantity=3).data
    assert (split["code"], split["groups"]) == ("not_together", 2)
    assert len(api.hold(show, quantity=3, max_groups=2)["tickets"]) == 3
    assert api.post("holds/", show=show.slug, quantity=2).data["remaining"] == 1


def test_each_ticket_gets_the_type_that_was_named_or_none_is_held(api, show):
    adult = show.prices.get().ticket_type
    child, secret = TicketTypeFactory(name="Child"), TicketTypeFactory(name="Press", needs_code=True)
    for kind in (child, secret):
        PriceFactory(show=show, zone=show.venue.zones.get(), ticket_type=kind, amount_minor=1000)
    named = api.hold(show, "B2", "B1", ticket_types=[child.id, adult.id])
    assert dict(zip(places(named), (each["price_minor"] for each in named["tickets"]), strict=True)) == {
        "B1": 2500,
        "B2": 1000,
    }
    assert api.hold(show, quantity=3, ticket_types=[child.id, adult.id, child.id])["total_minor"] == 4500
    for how in ({"seats": seat_ids(show, "B9")}, {"quantity": 1}):
        assert api.refused("holds/", show=show.slug, ticket_types=[secret.id], **how) == (400, "invalid")
    code = make_code(unlocks=secret)
    assert api.hold(show, "B9", ticket_types=[secret.id], code=code.text)["total_minor"] == 1000


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "either seats or quantity"),
        ({"quantity": 1, "seats": [1]}, "either seats or quantity"),
        ({"quantity": "2"}, "quantity: Input should be a valid integer"),
        ({"quantity": True}, "quantity:"),
        ({"quantity": 0}, "quantity:"),
        ({"quantity": 11}, "at most 10 tickets"),
        ({"quantitty": 1}, "quantitty: Extra inputs"),
        ({"seats": [2**62]}, f"no seat {2**62}"),
        ({"seats": [2**63]}, "seats.0"),
        ({"quantity": 1, "zone": 2**62}, "zone is not on sale"),
        ({"quantity": 2, "ticket_types": [1]}, "for each ticket"),
        ({"quantity": 1, "code": "NO\0PE"}, "do not know that code"),
    ],
)
def test_a_hold_that_makes_no_sense_names_the_cause(api, show, body, named):
    response = api.post("holds/", show=show.slug, **body)
    assert (response.status_code, named in response.data["detail"]) == (400, True), response.data
    assert not Booking.objects.exists()


def test_a_presale_code_opens_the_sale_and_its_uses_are_counted(api):
    show = make_show(sale_opens_at=timezone.now() + timedelta(days=1), queue_capacity=1)
    code = make_code(uses=2, opens_early=True, percent_off=10)
    assert api.refused("holds/", show=show.slug, quantity=1) == (409, "not_on_sale")
    hold = api.hold(show, quantity=2, code=code.text.lower())
    assert (hold["total_minor"], left(code)) == (4500, 0)
    assert api.refused("holds/", show=show.slug, quantity=1, code=code.text) == (409, "unavailable")
    api.do(f"holds/{hold['reference']}/release/")
    assert left(code) == 2


def test_drafts_are_unknown_and_a_cancelled_show_is_not_on_sale(api, show):
    assert api.refused("holds/", show=make_show(publish=False).slug, quantity=1) == (404, "not_found")
    hold = api.hold(show, "A1")
    cancel_show(show_id=show.id)
    assert api.refused("holds/", show=show.slug, quantity=1) == (409, "not_on_sale")
    assert api.refused(f"holds/{hold['reference']}/confirm/", amount_minor=2500) == (409, "not_on_sale")


@pytest.mark.parametrize("ordered", [False, True])
def test_only_a_key_with_the_scope_passes_the_waiting_room(api, ordered):
    show = make_show(queue_capacity=1, ordered_allocation=ordered)
    assert Program(all_but("skip_queue")).refused("holds/", show=show.slug, quantity=1) == (403, "queue")
    assert [api.hold(show, quantity=1)["status"] for _ in range(2)] == ["held", "held"]
    assert set(show.bookings.values_list("channel", "api_key")) == {("api", api.key.pk)}
    assert PlaceRequest.objects.count() == 2 * ordered


@pytest.mark.parametrize("ordered", [False, True])
def test_a_waiting_room_that_the_process_has_not_heard_of_still_binds(api, settings, ordered):
    show, ordinary = make_show(ordered_allocation=ordered), Program(all_but("skip_queue"))
    settings.SNAPSHOT_SECONDS = 1000
    ordinary.hold(show, quantity=1)
    Show.objects.filter(id=show.id).update(queue_capacity=1)
    assert "has a queue" in ordinary.post("holds/", show=show.slug, quantity=1).data["detail"]
    assert show.bookings.count() == 1


def test_a_season_ticket_is_no_way_round_a_nights_queue(api):
    series = make_series(make_nights(2, queue_capacity=1))
    refused = Program(all_but("skip_queue")).post("holds/", show=series.slug, quantity=1)
    assert (refused.data["code"], "through a queue" in refused.data["detail"]) == ("queue", True)
    assert api.get(f"shows/{series.slug}/availability/")["is_queueing"]
    assert len(api.hold(series, quantity=1)["tickets"]) == 2


def test_a_package_is_left_to_its_page(api):
    package = make_series(make_nights(3), package_size=2)
    assert package.get_absolute_url() in api.post("holds/", show=package.slug, quantity=1).data["detail"]


def test_a_waiting_party_comes_before_a_program(api):
    show = make_show(rows="", standing=2)
    sold = buy(hold_standing(show, 2))
    party = wait_for(show, 2)
    cancel_booking(booking=sold, staff_id=clerk())
    assert api.refused("holds/", show=show.slug, quantity=1) == (409, "sold_out")
    assert fresh(party).booking.lines.count() == 2


def test_a_key_cannot_hoard_more_holds_than_one_network_address(api):
    show = make_show(max_holds_per_address=2)
    first, _second = api.hold(show, "A1"), api.hold(show, "A3")
    assert api.refused("holds/", once="third", show=show.slug, quantity=1) == (429, "too_many")
    Program().hold(show, "B1")
    api.confirm(first)
    assert api.post("holds/", once="third", show=show.slug, quantity=1).status_code == 201


def test_a_hold_is_released_once_and_only_by_its_own_key(api, show):
    hold, other = api.hold(show, "A1"), Program()
    release = f"holds/{hold['reference']}/release/"
    assert other.refused(release) == (404, "not_found")
    assert other.send("GET", f"holds/{hold['reference']}/").status_code == 404
    assert api.refused(f"holds/{hold_seats(show, 'B1').reference}/release/") == (404, "not_found")
    assert [(each["status"], each["pay_url"]) for each in (api.do(release), api.do(release))] == [
        ("released", None)
    ] * 2
    history = booking_of(hold).events.values_list("kind", "staff__username")
    assert list(history) == [(kind, f"Promoter (API key {api.secret[:11]})") for kind in ("held", "released")]
    assert api.refused(f"holds/{api.sell(show, 'A1')['reference']}/release/") == (409, "hold_ended")


def test_an_overdue_hold_reads_as_expired_and_cannot_be_sold(api, show):
    hold = api.hold(show, "A1")
    pass_deadline(booking_of(hold))
    assert api.get(f"holds/{hold['reference']}/")["status"] == "expired"
    assert api.refused(f"holds/{hold['reference']}/confirm/", amount_minor=2500) == (409, "hold_ended")
    assert api.hold(show, "A1")["status"] == "held"


def test_a_hold_that_staff_have_made_a_reservation_is_theirs(api, show):
    hold = api.hold(show, "A1")
    until = timezone.now() + timedelta(days=1)
    box_office.reserve(booking=booking_of(hold), revision=1, until=until, staff_id=clerk(), name="Ann")
    assert api.refused(f"holds/{hold['reference']}/release/") == (409, "refused")


def test_a_pay_link_leads_straight_to_the_provider_for_the_amount_agreed(api, show):
    hold, person = api.hold(show, "A1"), {"name": "Ann Example", "email": "ann@straße.example"}
    path = f"holds/{hold['reference']}/pay-link/"
    assert api.refused(path, amount_minor=2400, **person) == (409, "outdated")
    assert api.refused(path, amount_minor=2500, name="Ann", email="ann") == (400, "invalid")
    link = api.do(path, amount_minor=2500, **person)
    assert api.do(path, amount_minor=2500, **person) == link
    buyer = Visitor()
    assert buyer.submit(buyer.get(link["url"]), "sandbox", outcome="paid").state == "confirmed"
    assert (Mail.objects.get().to, SandboxSession.objects.count()) == (person["email"], 1)
    assert api.refused(path, amount_minor=2500, **person) == (409, "hold_ended")


def test_a_pay_link_does_not_skip_a_required_question(api, show):
    Question.objects.create(label="Age?", is_required=True)
    path = f"holds/{api.hold(show, 'A1')['reference']}/pay-link/"
    assert "Age?" in api.post(path, amount_minor=2500, name="Ann", email="ann@example.com").data["detail"]


def test_a_season_ticket_is_held_in_every_night_and_paid_on_one_page(api):
    series = make_series(3)
    hold = api.hold(series, "A1")
    assert (hold["show"], hold["total_minor"], places(hold)) == (series.slug, 6000, ["A1"] * 3)
    assert api.post("holds/", show=series.slug, seats=seat_ids(series, "A1")).data["seats"] == seat_ids(
        series, "A1"
    )
    buyer = Visitor()
    assert buyer.pay(buyer.get(hold["pay_url"])).state == "confirmed"
    released = api.do(f"holds/{api.hold(series, quantity=2)['reference']}/release/")
    assert (released["status"], Booking.objects.filter(status="held").count()) == ("released", 0)
