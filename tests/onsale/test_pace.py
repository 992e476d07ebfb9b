"""A whole on-sale on a virtual clock, through the real functions and at the page's own pace."""

import heapq
import math
import random
from statistics import mean

from bookings.inventory.catalog import get_catalog
from bookings.models import Queue
from bookings.onsale import entrance, numbers
from bookings.views import queue as page
from tests.helpers import make_show


def simulate(clock, *, capacity, seconds, shopping, stays, seed=1):
    """Returns how many were inside at each second, and the numbers in the order of their entry."""
    chance = random.Random(seed)
    show = make_show(rows="", standing=10, queue_capacity=capacity)
    catalog = get_catalog(show.slug)
    crowd = math.ceil(3 * capacity * (1 + seconds / mean(shopping)))
    numbers._reserve(show.id, crowd)
    events = [(chance.uniform(0, page.NEAR), n) for n in range(1, crowd + 1) if stays(n, chance)]
    heapq.heapify(events)
    # In order of arrival, not by a draw, so that the run is the same every time.
    Queue.objects.create(show=show, draw_key="drawn")
    inside, entered, filled = set(), [], []
    while (event := heapq.heappop(events))[0] < seconds:
        clock.seconds, number = event
        filled += [len(inside)] * (int(clock.seconds) - len(filled))
        if number in inside:
            entrance.leave(show_id=show.id, buyer=str(number))
            inside.remove(number)
            continue
        standing = entrance.visit(catalog, buyer=str(number), number=number)
        if standing.inside:
            inside.add(number)
            entered.append(number)
            pause = chance.uniform(*shopping)
        else:
            pause = math.ceil(page._pause(standing, show) * chance.uniform(1 - page.JITTER, 1 + page.JITTER))
        heapq.heappush(events, (clock.seconds + pause, number))
    return filled, entered


def test_with_half_the_queue_gone_the_shop_stays_at_least_80_percent_full(clock):
    """Quick shoppers are the hard case: each slot changes hands, and may stand empty, twice a minute."""
    filled, entered = simulate(
        clock, capacity=30, seconds=240, shopping=(20, 40), stays=lambda _n, chance: chance.random() < 0.5
    )
    # The first minute is the shop filling up.
    assert mean(filled[60:]) / 30 >= 0.8
    assert max(filled) == 30
    assert len(entered) == len(set(entered)) > 150
