from collections import Counter
from datetime import timedelta
from functools import partial

from django.utils import timezone

from bookings.inventory.runs import Edit, edit_shows
from bookings.mail.reminders import queue_reminders
from bookings.models import Booking, Line, Mail
from bookings.onsale.ordered import serve_requests
from tests.helpers import buy, fresh, hold_standing, make_show, pass_deadline
from tests.onsale.steps import ask
from tests.orders.steps import add, make_code
from tests.prices.steps import amounts, change, early, prices_of, save_list, set_tiers
from tests.races.racing import overtake, race, tally


def held_at():
    return Counter(Line.objects.filter(booking__status="held").values_list("price_minor", flat=True))


def test_of_forty_buyers_exactly_five_get_the_early_price(sound):
    set_tiers(show := make_show(rows="", standing=50), early(5))
    assert tally(race(*[partial(hold_standing, show, 1)] * 40)) == {"Booking": 40}
    assert held_at() == {1000: 5, 2500: 35}
    assert sum(Booking.objects.values_list("total_minor", flat=True)) == 5 * 1000 + 35 * 2500


def test_parties_use_up_tiers_that_are_split_over_buckets_and_held_by_overdue_holds(sound):
    set_tiers(show := make_show(rows="", standing=200), early(31), early(20, 1800, name="Second"))
    for booking in [hold_standing(show, 4) for _ in range(3)]:
        pass_deadline(booking)
    assert tally(race(*(partial(hold_standing, show, 1 + n % 4) for n in range(48)))) == {"Booking": 48}
    assert held_at() == {1000: 31, 1800: 20, 2500: 69}


def test_ordered_allocation_gives_the_early_price_to_the_first_who_asked(sound):
    set_tiers(show := make_show(rows="", standing=50, ordered_allocation=True), early(13))
    pass_deadline(add(hold_standing(show, 1), code=make_code(uses=9, percent_off=10)))
    for _ in range(10):
        ask(show, 2)
    serve_requests()
    held = Booking.objects.filter(status="held").order_by("id")
    assert [each.total_minor for each in held] == [2000] * 6 + [3500] + [5000] * 3


def test_a_list_is_raised_in_all_its_shows_at_one_moment_during_a_sale(sound):
    shows = [make_show(rows="", standing=40)]
    shows += [make_show(venue=shows[0].venue) for _ in range(3)]
    change(*shows, price_list=save_list(shows[0].venue, "Weekday", 2000))
    before = hold_standing(shows[0], 1)
    raising = partial(save_list, shows[0].venue, "Weekday", 3000)
    waiting = overtake(raising, *(partial(hold_standing, shows[n % 4], 1) for n in range(12)))
    assert [prices_of(each) for each in (before, *waiting)] == [[2000]] + [[3000]] * 12
    assert (amounts(*shows), buy(before).total_minor) == ([3000] * 4, 2000)


def test_of_eight_editors_of_one_run_one_wins(sound):
    first = make_show(rows="A", publish=False)
    shows = [first, make_show(venue=first.venue, publish=False)]
    versions = {show.id: show.version for show in shows}
    edits = [Edit(values={"max_tickets": 2 + n}, publish=True) for n in range(8)]
    assert tally(race(*(partial(edit_shows, versions=versions, edit=each) for each in edits))) == {
        "list": 1,
        "Outdated": 7,
    }
    assert len({(fresh(show).max_tickets, show.places.count()) for show in shows}) == 1


def test_many_workers_queue_one_reminder_each(sound):
    show = make_show(
        rows="", standing=20, production__reminder_hours=48, starts_at=timezone.now() + timedelta(days=1)
    )
    for n in range(5):
        buy(hold_standing(show, 1), email=f"guest{n % 4}@example.com")
    assert sum(race(*[queue_reminders] * 12)) == Mail.objects.filter(kind="reminder").count() == 4
