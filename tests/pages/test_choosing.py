from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from bookings.db import locks
from bookings.errors import Refused
from bookings.models import Booking, Place
from bookings.orders.cancellations import cancel_show
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import buy, hold_seats, hold_standing, make_show, pass_deadline, place
from tests.visitor import Page, Visitor
from venues.models import Show


def held_seats(booking):
    return sorted(f"{p.seat.row}{p.seat.number}" for p in booking.places.all())


def test_the_programme_lists_published_shows_only(ann, show):
    make_show(publish=False, production__title="A Draft")
    page = ann.get("/")
    assert show.get_absolute_url() in page.html
    assert "€25.00" in page.text
    assert "A Draft" not in page.text


def test_a_draft_has_no_page_and_cannot_get_one_by_being_cancelled(ann):
    draft = make_show(publish=False)
    with pytest.raises(Refused, match="never on sale"):
        cancel_show(show_id=draft.id)
    assert ann.open(draft).status == 404


def test_the_map_has_a_checkbox_per_seat_and_disables_the_taken(ann, show):
    hold_seats(show, "A2")
    page = ann.open(show)
    assert len(page.forms["seats"].seats) == 20
    assert "disabled" in page.seat("A2")
    assert "disabled" not in page.seat("A1")


def test_holding_seats_leads_to_the_booking(ann, show):
    page = ann.choose(ann.open(show), "A1", "A2")
    assert page.state == "held"
    assert "Stalls, Row A, Seat 2" in page.text
    assert "Pay €50.00" in page.text


def test_the_quantity_form_works_with_its_defaults(ann, show):
    assert ann.submit(ann.open(show), "quantity").state == "held"
    assert Booking.objects.get().places.get().zone.name == "Floor"


def test_a_loser_is_told_which_seat_went_and_keeps_the_others_ticked(ann, show):
    page = ann.open(show)
    hold_seats(show, "A2")
    lost = ann.choose(page, "A1", "A2")
    assert lost.status == 409
    assert "Someone just took Stalls, Row A, Seat 2." in lost.text
    assert "checked" in lost.seat("A1")
    assert "disabled" in lost.seat("A2")
    assert place(show, "A1").status == "free"
    assert ann.submit(lost, "seats").state == "held"


def test_a_loser_sees_the_lost_seat_as_taken_even_from_an_old_snapshot(ann, show, settings):
    settings.SNAPSHOT_SECONDS = 3600
    page = ann.open(show)
    hold_seats(show, "A2")
    assert "disabled" in ann.choose(page, "A2").seat("A2")


def test_asking_for_3_adults_and_3_children_of_4_is_told_that_4_remain(ann, show):
    child = TicketTypeFactory(name="Child", position=1)
    PriceFactory(show=show, zone=show.venue.zones.get(name="Floor"), ticket_type=child, amount_minor=1000)
    page = ann.submit(ann.open(show), "quantity", quantity="3", **{f"quantity_{child.id}": "3"})
    assert (page.status, Booking.objects.count()) == (409, 0)
    assert "Only 4 places remain." in page.text
    assert "Pay €45.00" in ann.submit(page, "quantity", quantity="1", **{f"quantity_{child.id}": "2"}).text


def test_back_refresh_double_click_and_a_second_tab_give_the_same_hold(ann, show):
    first_tab, second_tab = ann.open(show), ann.open(show)
    answers = [ann.send(tab, "quantity", quantity="3") for tab in (first_tab, first_tab, second_tab)]
    booking = Booking.objects.get()
    assert {(answer.status_code, answer["Location"]) for answer in answers} == {
        (303, booking.get_absolute_url())
    }
    assert (booking.places.count(), booking.revision) == (3, 1)


def test_sending_the_form_again_after_paying_shows_the_tickets(ann, show):
    page = ann.open(show)
    ann.pay(ann.choose(page, "A1"))
    assert ann.choose(page, "A1").state == "confirmed"
    assert Booking.objects.count() == 1


def test_a_new_form_after_paying_makes_a_second_booking(ann, show):
    ann.pay(ann.submit(ann.open(show), "quantity"))
    assert ann.submit(ann.open(show), "quantity").state == "held"
    assert Booking.objects.count() == 2


def test_a_changed_choice_keeps_its_address_and_deadline(ann, show):
    ann.choose(ann.open(show), "A1", "A2")
    before = Booking.objects.get()
    page = ann.open(show)
    assert "checked" in page.seat("A1")
    assert "disabled" not in page.seat("A1")
    ann.choose(page, "A2", "A3")
    after = Booking.objects.get()
    assert (after.token, after.expires_at, held_seats(after)) == (
        before.token,
        before.expires_at,
        ["A2", "A3"],
    )


def test_going_back_to_an_earlier_choice_holds_it_again(ann, show):
    page = ann.open(show)
    for label in ("A1", "A2", "A1"):
        ann.choose(page, label)
    assert held_seats(Booking.objects.get()) == ["A1"]


def test_adding_something_sold_out_at_minute_9_leaves_the_hold_and_its_deadline(ann, show):
    page = ann.open(show)
    ann.choose(page, "A1")
    deadline = timezone.now() + timedelta(minutes=1)
    Booking.objects.update(expires_at=deadline)
    mine = Booking.objects.get()
    buy(hold_standing(show, 4))
    hold_seats(show, "A2")
    assert ann.submit(page, "quantity").status == 409
    assert ann.choose(page, "A1", "A2").status == 409
    mine.refresh_from_db()
    assert (mine.status, mine.expires_at, held_seats(mine)) == ("held", deadline, ["A1"])


def test_a_buyers_own_standing_places_count_as_available(ann, show):
    page = ann.open(show)
    for quantity in (3, 4, 1):
        assert ann.submit(page, "quantity", quantity=str(quantity)).state == "held"
        assert Place.objects.filter(status="held").count() == quantity


def test_all_that_was_held_can_be_bought_after_the_deadline_with_no_task_running(ann, bob):
    show = make_show(rows="A", per_row=3, standing=4)
    for booking in (hold_seats(show, "A1", "A2"), hold_seats(show, "A3"), hold_standing(show, 4)):
        pass_deadline(booking)
    page = ann.open(show)
    assert not any("disabled" in seat for seat in page.forms["seats"].seats.values())
    assert ann.pay(ann.choose(page, "A1", "A2", "A3")).state == "confirmed"
    assert bob.pay(bob.submit(bob.open(show), "quantity", quantity="4")).state == "confirmed"


def test_choosing_again_after_the_deadline_starts_a_new_hold(ann, show):
    page = ann.open(show)
    ann.submit(page, "quantity")
    pass_deadline(Booking.objects.get())
    assert ann.submit(page, "quantity").state == "held"
    assert sorted(Booking.objects.values_list("status", flat=True)) == ["expired", "held"]


@pytest.mark.parametrize(
    "quantity",
    ["0", "-1", "1000000000", "two", "", "1.5", "1\0", "٣", "11", "9" * 5000, ["1", "2"]],
    ids=lambda value: repr(value)[:20],
)
def test_a_senseless_quantity_is_refused(ann, show, quantity):
    page = ann.submit(ann.open(show), "quantity", quantity=quantity)
    assert (page.status, Booking.objects.count()) == (400, 0)
    assert "ticket" in page.html.partition('role="alert"')[2][:200]


@pytest.mark.parametrize(
    "field", [{"zone": "999999"}, {"zone": "\0"}, {"quantity_999999": "1"}, {"nonce": "\0" * 20}]
)
def test_a_senseless_field_is_refused(ann, show, field):
    assert ann.submit(ann.open(show), "quantity", **field).status == 400
    assert not Booking.objects.exists()


def test_senseless_seats_are_refused(ann, show):
    page = ann.open(show)
    same_seat_another_night = place(make_show(venue=show.venue), "A1").id
    mine, standing = place(show, "A1").id, show.places.filter(seat=None).first().id
    cases = {
        "does not belong to this show": [
            [same_seat_another_night],
            [mine, standing],
            ["\0"],
            ["A1"],
            [10**30],
        ],
        "chosen twice": [[mine, mine]],
        "at least one seat": [[]],
        "at most 10 tickets": [list(page.forms["seats"].seats)[:11]],
    }
    for reason, choices in cases.items():
        for seats in choices:
            answer = ann.submit(page, "seats", seat=seats)
            assert (answer.status, reason in answer.text) == (400, True), seats
    assert not Booking.objects.exists()


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"sale_closes_at": timezone.now() - timedelta(days=1)}, "has closed"),
        ({"sale_opens_at": timezone.now() + timedelta(days=1)}, "The sale opens on"),
        ({"status": "cancelled"}, "has been cancelled"),
    ],
)
def test_a_sale_that_is_not_open_is_refused(ann, show, settings, change, reason, cached):
    settings.SNAPSHOT_SECONDS = 3600 * cached
    page = ann.open(show)
    Show.objects.update(**change)
    for answer in (ann.choose(page, "A1"), ann.submit(page, "quantity")):
        assert answer.status == 409
        assert cached or reason in answer.text
    assert not Booking.objects.exists()


def test_a_price_changed_since_the_process_cached_it_is_not_charged(ann, show, settings):
    settings.SNAPSHOT_SECONDS = 3600
    page = ann.open(show)
    show.prices.update(amount_minor=3000)
    Show.objects.update(version=show.version + 1)
    assert "Pay €30.00" in ann.choose(page, "A1").text


def test_without_a_provider_only_free_shows_are_sold(ann, show, settings):
    settings.PAYMENT_PROVIDER = ""
    page = ann.open(show)
    assert "not sold online" in page.text
    assert not page.forms
    assert "Sandbox" not in page.text
    assert ann.choose(ann.open(make_show(price=0)), "A1").state == "held"


def test_a_post_without_the_buyers_cookie_holds_nothing_and_says_why(ann, show):
    page = ann.open(show)
    del ann.client.cookies["buyer"]
    for visitor, status in ((ann, 400), (Visitor(), 403)):
        answer = visitor.submit(page, "quantity")
        assert answer.status == status
        assert "did not send our cookie" in answer.text
    assert not Booking.objects.exists()


def test_when_locks_cannot_be_had_the_answer_is_busy(ann, show, monkeypatch):
    def time_out(*args, **kwargs):
        raise OperationalError from LockNotAvailable()

    page = ann.open(show)
    monkeypatch.setattr(locks, "lock_places_among", time_out)
    answer = ann.choose(page, "A1")
    assert (answer.status, answer.response["Retry-After"]) == (503, "2")
    assert "checked" in answer.seat("A1")


@pytest.mark.parametrize(
    "path",
    [
        "/bookings/AAAAAAAAAAAAAAAAAAAAAAAA/",
        "/bookings/%00/",
        "/shows/%00/",
        "/payments/x/return/",
        "/sandbox/x/",
    ],
)
def test_a_guessed_address_is_not_found(ann, path):
    page = ann.get(path)
    assert (page.status, "Page not found" in page.text) == (404, True)


def test_staff_text_stays_text(ann):
    show = make_show(production__title="<script>alert(1)</script>", production__text="<b>bold</b>")
    show.venue.sections.update(name='"><img src=x>')
    for page in (ann.get("/"), ann.open(show), ann.choose(ann.open(show), "A1")):
        assert not any(markup in page.html for markup in ("<script>alert", "<b>bold", "<img src=x"))


def test_pages_with_tokens_are_never_cached_or_leaked(ann, show):
    first, second = ann.open(show), ann.open(show)
    assert first.forms["seats"].values["nonce"] != second.forms["seats"].values["nonce"]
    for page in (first, ann.choose(first, "A1")):
        assert page.response["Cache-Control"] == "no-store"
        assert page.response["Referrer-Policy"] == "same-origin"
        assert "default-src 'self'" in page.response["Content-Security-Policy"]


def test_query_counts_of_the_hot_paths(ann, bob, show, settings, django_assert_num_queries):
    settings.SNAPSHOT_SECONDS = 3600
    Visitor().open(show)
    with django_assert_num_queries(0):
        page, rival = ann.open(show), bob.open(show)
    rate_limit, begin_and_commit = 1, 2
    with django_assert_num_queries(rate_limit + 4 + begin_and_commit):
        assert ann.send(page, "quantity").status_code == 303
    with django_assert_num_queries(rate_limit + 1 + 4 + begin_and_commit):
        assert bob.send(rival, "seats", seat=page.seat("A1")["value"]).status_code == 303
    with django_assert_num_queries(rate_limit + 3):
        assert Page(ann.send(page, "seats", seat=page.seat("A1")["value"])).status == 409
