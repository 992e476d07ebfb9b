from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from bookings.models import Admission, Booking, Queue
from bookings.onsale.pace import GRACE_SECONDS, LATE_SECONDS
from tests.helpers import make_show, pass_deadline
from tests.visitor import Visitor
from venues.models import Show

pytestmark = pytest.mark.usefixtures("audited")


def room_for(capacity, places=100, **fields):
    return make_show(rows="", standing=places, queue_capacity=capacity, **fields)


def arrive(show, count):
    visitors = [Visitor() for _ in range(count)]
    for visitor in visitors:
        visitor.open(show)
    return visitors


def position(visitor, show):
    """0 for someone who is inside."""
    page = visitor.open(show)
    return 0 if "quantity" in page.forms else int(page.main["data-position"])


def positions(visitors, show):
    return [position(visitor, show) for visitor in visitors]


def finish(visitor, show):
    assert visitor.pay(visitor.submit(visitor.open(show), "quantity")).state == "confirmed"


def let_time_pass(show, seconds):
    """For the queue and its door. Shoppers keep their time."""
    queue = Queue.objects.get(show=show)
    queue.calls = [[at - seconds, turn] for at, turn in queue.calls]
    queue.moved_at -= timedelta(seconds=seconds)
    queue.save()
    Admission.objects.filter(entered_at=None).update(expires_at=F("expires_at") - timedelta(seconds=seconds))


def test_when_it_is_quiet_people_pass_straight_through_and_then_wait_in_order():
    show = room_for(2)
    assert positions(arrive(show, 5), show) == [0, 0, 1, 2, 3]


def test_finishing_lets_in_the_next_in_line_however_eagerly_others_refresh():
    show = room_for(1)
    first, second, third = arrive(show, 3)
    finish(first, show)
    assert positions([third, third, second, third, first], show) == [1, 1, 0, 1, 2]


@pytest.mark.parametrize("way_out", ["leave", "time out", "hold expires"])
def test_each_way_out_frees_the_slot(way_out):
    show = room_for(1)
    first, second = arrive(show, 2)
    page = first.open(show)
    if way_out == "leave":
        first.submit(page, "leave")
    elif way_out == "time out":
        Admission.objects.update(expires_at=timezone.now())
    else:
        first.submit(page, "quantity")
        pass_deadline(Booking.objects.get())
        Admission.objects.update(expires_at=Booking.objects.get().expires_at)
    assert position(second, show) == 0
    assert first.submit(page, "quantity").status == 403


def test_no_one_loses_their_slot_in_the_middle_of_a_hold():
    show = room_for(1)
    first, second = arrive(show, 2)
    page = first.open(show)
    first.submit(page, "quantity")
    assert Admission.objects.get().expires_at == Booking.objects.get().expires_at
    Admission.objects.update(expires_at=timezone.now())
    assert position(second, show) == 1
    assert "Pay €50.00" in first.submit(page, "quantity", quantity="2").text


def test_with_numbers_11_to_20_gone_21_to_30_get_in_after_a_short_grace():
    show = room_for(10)
    visitors = arrive(show, 30)
    for visitor in visitors[:10]:
        visitor.submit(visitor.open(show), "leave")
    assert 0 not in positions(visitors[20:], show)
    let_time_pass(show, GRACE_SECONDS + 1)
    assert positions(visitors[20:], show) == [0] * 10


@pytest.mark.parametrize(("away", "place"), [(GRACE_SECONDS + 1, 1), (LATE_SECONDS + 30, 2)])
def test_one_who_comes_back_a_little_late_goes_in_next_and_much_later_to_the_back(away, place):
    show = room_for(1)
    first, late, third, fourth = arrive(show, 4)
    finish(first, show)
    position(third, show)
    let_time_pass(show, away)
    assert positions([third, late], show) == [0, place]
    finish(third, show)
    assert positions([fourth, late], show) == ([2, 0] if place == 1 else [0, 1])


def test_a_forged_reused_or_other_shows_pass_holds_nothing():
    show, other = room_for(1), room_for(1)
    inside, waiting = arrive(show, 2)
    page, cookie = inside.open(show), f"queue{show.id}"
    form = waiting.open(other).forms["quantity"]
    cookies = waiting.client.cookies
    own = cookies[cookie].value
    for value in (
        own,
        own.replace(".0.", ".1.", 1),
        inside.client.cookies[cookie].value,
        cookies[f"queue{other.id}"].value,
        "",
    ):
        cookies[cookie] = value
        for route in ("quantity", "seats"):
            answer = waiting.client.post(f"{show.get_absolute_url()}{route}/", form.values | {"zone": ""})
            assert answer.status_code == 403
    stale = inside.open(show)
    assert inside.pay(inside.submit(page, "quantity")).state == "confirmed"
    assert inside.submit(stale, "quantity").status == 403
    assert inside.submit(page, "quantity").state == "confirmed"
    assert Booking.objects.count() == 1


def test_when_all_is_held_admission_pauses_and_expiry_lets_that_many_more_in():
    show = room_for(10, places=2)
    (first,) = arrive(show, 1)
    first.submit(first.open(show), "quantity", quantity="2")
    others = arrive(show, 4)
    assert "Some may come back" in others[0].open(show).text
    pass_deadline(Booking.objects.get())
    assert positions(others, show) == [0, 0, 1, 2]


def test_when_all_is_sold_everyone_waiting_is_told(client):
    show = room_for(1, places=1)
    first, second = arrive(show, 2)
    finish(first, show)
    assert "every ticket has been sold" in second.open(show).text
    assert client.get(f"{show.get_absolute_url()}queue/status/").json()["phase"] == "sold_out"


def test_staff_can_pause_and_change_the_limits_during_the_sale():
    show = room_for(1)
    visitors = arrive(show, 4)
    Show.objects.update(queue_paused=True, queue_capacity=3)
    assert positions(visitors, show) == [0, 1, 2, 3]
    Show.objects.update(queue_paused=False)
    assert positions(visitors, show) == [0, 0, 0, 1]


def test_the_limit_per_minute_paces_admission():
    show = room_for(100, queue_per_minute=2)
    visitors = arrive(show, 4)
    assert positions(visitors, show).count(0) == 1
    let_time_pass(show, 31)
    assert positions(visitors, show) == [0, 0, 1, 2]


def test_early_visitors_learn_nothing_until_the_draw_and_come_before_later_ones():
    show = room_for(1, sale_opens_at=timezone.now() + timedelta(minutes=5), queue_paused=True)
    early = arrive(show, 20)
    page = early[0].open(show)
    assert ("The sale opens in" in page.text, "data-position" in page.main) == (True, False)
    assert Queue.objects.get().draw_key == ""
    Show.objects.update(sale_opens_at=timezone.now())
    assert positions(arrive(show, 1), show) == [21]
    drawn = positions(early, show)
    assert sorted(drawn) == list(range(1, 21)) != drawn
    assert positions(early, show) == drawn


def test_waiting_runs_no_sql(settings, client, django_assert_num_queries):
    show = room_for(1)
    _inside, waiting = arrive(show, 2)
    settings.SNAPSHOT_SECONDS = 3600
    with django_assert_num_queries(0):
        assert position(waiting, show) == 1
        poll = client.get(f"{show.get_absolute_url()}queue/status/")
    assert (poll.json()["called"], dict(poll.cookies), poll.get("Vary")) == (1, {}, None)


def test_a_client_that_keeps_no_cookies_takes_no_slot(client):
    path = room_for(1).get_absolute_url()
    while (answer := client.get(path)).status_code == 303:
        path = answer["Location"]
        client.cookies.clear()
    assert (answer.status_code, Admission.objects.count()) == (400, 0)


def test_a_wrong_code_in_the_link_is_no_way_past_the_queue():
    page = Visitor().get(f"{room_for(1).get_absolute_url()}?code=wrong")
    assert (page.status, list(page.forms)) == (400, ["presale"])
