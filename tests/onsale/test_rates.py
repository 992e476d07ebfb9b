from collections import Counter
from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.db.models import F

from bookings.errors import TooMany
from bookings.models import Booking, RateBucket
from bookings.onsale import rates
from bookings.onsale.rates import Limit, Rate
from bookings.views.buyers import ip_hash_of
from tests.helpers import make_show
from tests.onsale.processes import race_processes
from tests.site.harness import wait_for
from tests.visitor import Visitor

# A token an hour, so that none comes back during a test.
SLOW = 1 / 60


def passes(limit, buyer, address="school"):
    try:
        rates.spend(limit, buyer=buyer, ip_hash=address)
    except TooMany:
        return False
    return True


@pytest.mark.parametrize("bucket", ["buyer", "address"])
def test_of_50_requests_from_five_processes_against_a_bucket_of_20_exactly_20_pass(
    transactional_db, maybe_redis, bucket
):
    small, large = Rate(20, SLOW), Rate(1000, SLOW)
    limit = Limit("test", small, large) if bucket == "buyer" else Limit("test", large, small)
    results = race_processes(
        lambda index: passes(limit, "one" if bucket == "buyer" else str(index)), 50, processes=5, threads=10
    )
    assert Counter(results) == {True: 20, False: 30}
    assert RateBucket.objects.exists() == (not maybe_redis)


def test_one_greedy_buyer_does_not_drain_their_address(db, maybe_redis):
    limit = Limit("test", Rate(2, SLOW), Rate(5, SLOW))
    assert sum(passes(limit, "greedy") for _ in range(30)) == 2
    assert [passes(limit, buyer) for buyer in "abcd"] == [True, True, True, False]
    assert passes(limit, "e", address="elsewhere")


def test_tokens_come_back(db, maybe_redis):
    limit = Limit("test", Rate(1, 600), Rate(1000, 600))
    wait_for(lambda: not (passes(limit, "a") and passes(limit, "a")), "the bucket to empty")
    wait_for(lambda: passes(limit, "a"), "a token")


def test_a_clock_that_steps_back_does_not_keep_a_bucket_empty(db, maybe_redis):
    limit = Limit("test", Rate(2, SLOW), Rate(1000, SLOW))
    assert passes(limit, "a", "")
    RateBucket.objects.update(full_at=F("full_at") + timedelta(days=1))
    if maybe_redis:
        (key,) = maybe_redis.client.keys("*rate:test*")
        maybe_redis.client.incrbyfloat(key, 86_400_000)
    assert [passes(limit, "a", "") for _ in range(3)] == [True, True, False]


def test_a_rested_bucket_holds_no_more_than_its_burst_and_only_full_ones_are_forgotten(db):
    limit = Limit("test", Rate(3, SLOW), Rate(1000, SLOW))
    passes(limit, "a", ""), passes(limit, "b", "")
    RateBucket.objects.update(full_at=F("full_at") - timedelta(days=1))
    assert sum(passes(limit, "a", "") for _ in range(9)) == 3
    assert (rates.forget_full_buckets(), passes(limit, "a", "")) == (1, False)


def test_limits_go_on_in_postgresql_when_redis_dies(db, redis_server):
    limit = Limit("test", Rate(2, SLOW), Rate(1000, SLOW))
    redis_server.stop()
    assert [passes(limit, "a") for _ in range(3)] == [True, True, False]


def joining(visitor):
    show = make_show(rows="", standing=9, queue_capacity=9, queue_paused=True)
    visitor.get(make_show().get_absolute_url())

    def join():
        visitor.client.cookies.pop(f"queue{show.id}", None)
        return visitor.client.get(f"{show.get_absolute_url()}queue/")

    return join


def holding(visitor):
    page = visitor.open(make_show(rows="", standing=9))
    return lambda: visitor.send(page, "quantity")


def paying(visitor):
    page = visitor.submit(visitor.open(make_show(rows="", standing=9)), "quantity")
    return lambda: visitor.send(page, "pay", name="Ann Example", email="ann@example.com")


def finding(visitor):
    visitor.open(make_show())
    page = visitor.get("/find/")
    return lambda: visitor.send(page, next(iter(page.forms)), email="ann@example.com")


@pytest.mark.parametrize(
    ("name", "prepare"), [("JOIN", joining), ("HOLD", holding), ("PAY", paying), ("FIND", finding)]
)
def test_too_many_tries_get_a_429_that_says_when_to_come_back(db, maybe_redis, monkeypatch, name, prepare):
    monkeypatch.setattr(rates, name, Limit(name, Rate(2, SLOW), Rate(3, SLOW)))
    greedy, neighbour, stranger = map(prepare, [Visitor(), Visitor(), Visitor(REMOTE_ADDR="192.0.2.1")])
    answers = [send() for send in (greedy, greedy, greedy, neighbour, neighbour, stranger)]
    fine = 200 if name == "JOIN" else 303
    assert [answer.status_code for answer in answers] == [fine, fine, 429, fine, 429, fine]
    for answer in (answers[2], answers[4]):
        assert (answer["Retry-After"], b"too many tries" in answer.content) == ("3600", True)


@pytest.mark.parametrize(
    ("trusted", "peer", "forwarded", "client"),
    [
        ("", "10.0.0.1", "192.0.2.1", "10.0.0.1"),
        ("10.0.0.0/8", "198.51.100.1", "192.0.2.1", "198.51.100.1"),
        ("10.0.0.0/8", "10.0.0.1", "192.0.2.1", "192.0.2.1"),
        ("10.0.0.0/8", "10.0.0.1", "203.0.113.9, 192.0.2.1", "192.0.2.1"),
        ("10.0.0.0/8", "10.0.0.1", "10.0.0.7, 192.0.2.1:4711, 10.0.0.2", "192.0.2.1"),
        ("10.0.0.0/8", "::ffff:10.0.0.1", "[2001:db8::1]:4711", "2001:db8::1"),
        ("10.0.0.0/8", "10.0.0.1", "192.0.2.1, unknown", "10.0.0.1"),
        ("10.0.0.0/8", "10.0.0.1", "", "10.0.0.1"),
    ],
)
def test_only_a_trusted_proxy_may_name_the_client(rf, settings, trusted, peer, forwarded, client):
    settings.TRUSTED_PROXIES = [ip_network(trusted)] if trusted else []
    seen = ip_hash_of(rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded))
    assert seen == ip_hash_of(rf.get("/", REMOTE_ADDR=client)) != ""


def test_an_ipv6_customer_is_one_address_and_ipv4_neighbours_are_not(rf):
    def count(*addresses):
        return len({ip_hash_of(rf.get("/", REMOTE_ADDR=address)) for address in addresses})

    assert count("2001:db8:0:1::1", "2001:db8:0:1:ffff:ffff:ffff:ffff") == 1
    assert count("2001:db8:0:1::1", "2001:db8:0:2::1") == 2
    assert count("192.0.2.1", "::ffff:192.0.2.1", "::ffff:192.0.2.2") == 2


def test_clearing_cookies_or_forging_the_header_cannot_hold_the_house(db):
    show = make_show(rows="", standing=9, max_holds_per_address=2)
    visitors = [Visitor(HTTP_X_FORWARDED_FOR=f"192.0.2.{n}") for n in range(3)]
    answers = [visitor.send(visitor.open(show), "quantity") for visitor in visitors]
    assert [answer.status_code for answer in answers] == [303, 303, 429]
    assert (answers[2]["Retry-After"], Booking.objects.count()) == ("60", 2)


def test_codes_tried_from_links_to_a_show_with_a_queue_count_against_the_buyer(db):
    link, visitor = make_show(queue_capacity=5).get_absolute_url() + "?code=WRONG", Visitor()
    visitor.get(link)
    visitor.get(link)
    assert RateBucket.objects.filter(key__startswith="rate:code:buyer:").count() == 1
