"""What the front says without Django is what Django would say, and only to those whom it would say it to."""

import asyncio
import gzip
import io
import re
import threading
from datetime import timedelta
from http.cookies import SimpleCookie
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.db import connections
from django.test import RequestFactory
from django.utils import timezone

from bookings.inventory.cache import forget_all
from bookings.inventory.releases import release
from bookings.models import Booking, QueueCounter
from bookings.onsale import gate, numbers, rates
from bookings.views import buyers
from tests.helpers import hold_seats, hold_standing, make_show, new_buyer, place
from tests.onsale.steps import let_in
from tests.onsale.test_front import django  # noqa: F401
from tests.site.test_gateway import Client as Connection
from tests.site.test_gateway import run
from ticketing import front, repeats
from ticketing.front import Front, Turnstile
from ticketing.rehearsal.browser import Page
from ticketing.serving.gateway import Gateway
from venues.models import Show

OWN_VALUES = re.compile(r'(name="(?:csrfmiddlewaretoken|nonce)" value=")[^"]+')


class Site(Front):
    def __init__(self, application):
        self.reached = 0

        def counting(*request):
            self.reached += 1
            return application(*request)

        super().__init__(counting, Turnstile(slots=1, line=4))


class Guest:
    def __init__(self, site, cookies=(), **headers):
        self.site, self.cookies, self.headers = site, dict(cookies), headers

    def environ(self, path, fields=None):
        body = urlencode(fields or {}, doseq=True)
        method, kind = ("POST", "application/x-www-form-urlencoded") if fields else ("GET", "")
        cookie = "; ".join(map("=".join, self.cookies.items()))
        request = RequestFactory().generic(method, path, body, kind, HTTP_COOKIE=cookie, **self.headers)
        return request.environ | {"wsgi.input": io.BytesIO(body.encode())}

    def read(self, status, headers, body):
        """The page, with `set_cookies` and `by_django`."""
        jar = SimpleCookie()
        for value in (value for name, value in headers if name == "Set-Cookie"):
            jar.load(value)
        self.cookies |= {name: each.value for name, each in jar.items()}
        page = Page("", int(status[:3]), {name.lower(): value for name, value in headers}, b"".join(body))
        page.set_cookies = {name: {**each, "expires": bool(each["expires"])} for name, each in jar.items()}
        return page

    def ask(self, path, fields=None):
        started, before = [], self.site.reached
        body = self.site(self.environ(path, fields), lambda *answer: started.extend(answer))
        page = self.read(*started, body)
        page.by_django = self.site.reached > before
        return page

    def send(self, show, form_id, **fields):
        form = self.ask(show.get_absolute_url()).form(form_id)
        return self.ask(form.action, form.fields | fields)


@pytest.fixture
def site(django, settings, monkeypatch):  # noqa: F811
    settings.SNAPSHOT_SECONDS = 3600
    for name in ("REPEAT_SECONDS", "SEAT_REPEAT_SECONDS"):
        monkeypatch.setattr(gate, name, 3600)
    monkeypatch.setattr(repeats, "WAITING_REPEAT_SECONDS", 3600)
    # The test's connection stays open.
    monkeypatch.setattr(front, "close_old_connections", lambda: None)
    return Site(django)


def alike(page):
    headers = {
        name: value for name, value in page.headers.items() if name not in ("set-cookie", "x-request-id")
    }
    return page.status, headers, page.set_cookies, OWN_VALUES.sub(r"\1", page.html)


@pytest.mark.parametrize("headers", [{}, {"HTTP_ACCEPT_ENCODING": "gzip", "HTTP_ACCEPT_LANGUAGE": "de"}])
def test_a_repeated_show_page_is_djangos_with_tokens_of_its_own_that_work(site, headers):
    show = make_show(rows="ABCDEFGHIJ", per_row=20)
    guests = [Guest(site, **headers) for _ in range(3)]
    first, *later = pages = [each.ask(show.get_absolute_url()) for each in guests]
    assert [each.by_django for each in pages] == [True, False, False]
    assert [alike(each) for each in later] == [alike(first)] * 2
    assert not headers or gzip.decompress(later[0].body)
    forms = [each.form("quantity") for each in pages]
    own = [
        (*guest.cookies.values(), page.headers["x-request-id"])
        for guest, page in zip(guests, pages, strict=True)
    ]
    own += [(*form.fields["nonce"], *form.fields["csrfmiddlewaretoken"]) for form in forms]
    assert len({value for values in own for value in values}) == 15
    assert guests[1].ask(forms[1].action, forms[2].fields | {"quantity": 1}).status == 403
    assert guests[1].ask(forms[1].action, forms[1].fields | {"quantity": 1}).status == 303


@pytest.mark.parametrize(
    ("cookies", "headers", "is_repeated"),
    [
        ({"_ga": "1"}, {}, True),
        ({"back": "1", "basket": "b1-1"}, {}, True),
        ({"booked": "1"}, {}, False),
        ({"account": "x"}, {}, False),
        ({"language": "de"}, {}, False),
        ({"csrftoken": "short"}, {}, False),
        ({}, {"HTTP_HOST": "elsewhere.example"}, False),
        ({}, {"QUERY_STRING": "section=all"}, False),
        ({}, {"HTTP_ACCEPT_ENCODING": "gzip"}, False),
        ({}, {"HTTP_X_FORWARDED_PROTO": "https"}, False),
        ({}, {"HTTP_USER_AGENT": "Googlebot"}, False),
    ],
)
def test_only_strangers_who_ask_in_the_same_words_get_a_repeat(site, cookies, headers, is_repeated):
    path = make_show().get_absolute_url()
    Guest(site).ask(path)
    assert Guest(site, cookies, **headers).ask(path).by_django != is_repeated


def test_a_holders_page_is_neither_replaced_by_a_repeat_nor_repeated(site):
    show, holder = make_show(), new_buyer()
    hold_seats(show, "A1", buyer=holder)
    forget_all()
    guests = [Guest(site, cookies) for cookies in ({"buyer": holder.id}, {}) * 2]
    pages = [each.ask(show.get_absolute_url()) for each in guests]
    assert [("You are holding" in each.html, each.by_django) for each in pages[:3]] == [
        (True, True),
        (False, True),
        (True, True),
    ]
    assert alike(pages[3]) == alike(pages[1])


def test_a_repeat_ends_after_a_quarter_of_a_snapshots_life(site, settings, monkeypatch):
    path, clock = make_show().get_absolute_url(), SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(repeats, "time", clock)
    by_django = []
    for share in (0, 0.24, 0.26):
        clock.monotonic = lambda share=share: share * settings.SNAPSHOT_SECONDS
        by_django.append(Guest(site).ask(path).by_django)
    assert by_django == [True, False, True]


def test_the_sale_opens_on_time_in_spite_of_a_repeat(site, monkeypatch):
    opens_at = timezone.now() + timedelta(hours=1)
    path = make_show(sale_opens_at=opens_at).get_absolute_url()
    assert [Guest(site).ask(path).form("quantity") for _ in range(2)] == [None, None]
    monkeypatch.setattr(timezone, "now", lambda: opens_at)
    assert Guest(site).ask(path).form("quantity")


@pytest.fixture(params=["standing", "seat"])
def gone(request, site):
    """A show whose one wanted place is held; its holder; and a function that asks for it with a guest."""
    show = make_show(standing=1)
    holder, catalog_page = new_buyer(), Guest(site).ask(show.get_absolute_url())
    if request.param == "seat":
        hold_seats(show, "A1", buyer=holder)
        form_id, fields = "seats", {"seat": place(show, "A1").id}
    else:
        hold_standing(show, 1, holder)
        form_id, fields = "quantity", {"quantity": 1, "zone": show.venue.zones.get(name="Floor").id}
    forget_all()
    action = catalog_page.form(form_id).action

    def ask(guest, **changes):
        sent = guest.ask(show.get_absolute_url()).form(form_id).fields
        return guest.ask(action, sent | fields | changes)

    return holder, ask


def test_losers_hear_the_same_without_django_until_the_place_is_back(site, gone):
    _holder, ask = gone
    pages = [ask(Guest(site)) for _ in range(3)]
    assert [(each.status, each.by_django) for each in pages] == [(409, True), (409, True), (409, False)]
    assert alike(pages[2]) == alike(pages[1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("django.db.transaction.on_commit", lambda work, **_options: work())
        release(booking=Booking.objects.get())
    assert ask(Guest(site)).status == 303


def test_a_repeated_no_is_not_for_the_holder_nor_for_a_form_that_django_would_refuse(site, gone):
    holder, ask = gone
    assert [ask(Guest(site)).by_django for _ in range(3)] == [True, True, False]
    assert ask(Guest(site, {"buyer": holder.id})).status == 303
    assert ask(Guest(site), csrfmiddlewaretoken="a" * 64).status == 403
    assert ask(Guest(site, HTTP_ORIGIN="https://elsewhere.example")).status == 403
    assert ask(Guest(site), nonce="?").status == 400


def join_together(site, show, guests):
    asked = [repeats.asking(each.environ(f"{show.get_absolute_url()}queue/")) for each in guests]
    answers = site.answer_together(site.repeat_for(asked[0]), asked)
    return [answer and guest.read(*answer) for guest, answer in zip(guests, answers, strict=True)]


def arrive(site, show, count, address=None):
    guests = [Guest(site, REMOTE_ADDR=address or f"198.51.100.{n}") for n in range(count)]
    for guest in guests:
        assert guest.ask(show.get_absolute_url()).headers["location"].endswith("/queue/")
    return guests


def position(page):
    return page and int(page.find(r'data-position="(\d+)"'))


@pytest.fixture
def full_shop(site):
    """One is inside, and one has joined through Django."""
    show = make_show(rows="", standing=50, queue_capacity=1)
    let_in(show)
    show.first = arrive(site, show, 1)[0].ask(f"{show.get_absolute_url()}queue/")
    return show


def test_a_batch_joins_in_order_and_django_knows_each_place(site, full_shop, maybe_redis):
    guests = arrive(site, full_shop, 5)
    pages = join_together(site, full_shop, guests)
    assert (position(full_shop.first), list(map(position, pages))) == (1, [2, 3, 4, 5, 6])
    assert pages[0].set_cookies == full_shop.first.set_cookies
    assert [position(each.ask(f"{full_shop.get_absolute_url()}queue/")) for each in guests] == [2, 3, 4, 5, 6]
    leave = pages[0].form("leave")
    assert guests[0].ask(leave.action, leave.fields).status == 303


def test_whoever_is_over_the_rate_or_has_no_cookie_is_left_to_django_and_leaves_no_gap(
    site, full_shop, maybe_redis, monkeypatch
):
    monkeypatch.setattr(rates, "JOIN", rates.Limit("join", rates.Rate(5, 0.01), rates.Rate(2, 0.01)))
    guests = [*arrive(site, full_shop, 3, "203.0.113.9"), Guest(site), *arrive(site, full_shop, 1)]
    assert list(map(position, join_together(site, full_shop, guests))) == [2, 3, None, None, 4]
    assert guests[2].ask(f"{full_shop.get_absolute_url()}queue/").status == 429


@pytest.mark.parametrize(
    "change", [{"queue_proof_of_work": True}, {"queue_capacity": 50}, {"queue_capacity": None}]
)
def test_no_batch_joins_past_a_proof_of_work_or_where_there_is_no_wait(site, full_shop, change, settings):
    guests = arrive(site, full_shop, 2)
    Show.objects.update(**change)
    settings.SNAPSHOT_SECONDS = 0
    assert (join_together(site, full_shop, guests), QueueCounter.objects.get().issued) == ([None, None], 2)


def test_numbers_taken_in_batches_of_any_size_leave_no_gaps(db, maybe_redis):
    show = make_show(rows="", standing=1)
    taken = [
        each for size in (1, 5, 0, 64, 3, 64, 64, 200, 2) for each in numbers.next_numbers(show.id, size)
    ]
    assert (taken, numbers.last_given(show.id)) == (list(range(1, 404)), 403)


@pytest.fixture
def gateway(transactional_db, redis_server, settings, monkeypatch):
    """It has one thread. `join` starts a request for the queue of a show whose shop is full."""
    settings.SNAPSHOT_SECONDS = 3600
    monkeypatch.setattr(repeats, "WAITING_REPEAT_SECONDS", 3600)
    monkeypatch.setitem(connections.settings["default"], "CONN_MAX_AGE", 0)
    show = make_show(rows="", standing=50, queue_capacity=1)
    let_in(show)
    gateway = Gateway(Site(WSGIHandler()), threads=1)

    def join(more=""):
        cookie = ("cookie", f"buyer={buyers.new_random()}{more}")
        return Connection(gateway, f"{show.get_absolute_url()}queue/", "GET", [cookie])

    gateway.join = join
    return gateway


async def positions(*crowd):
    await asyncio.gather(*(each.task for each in crowd))
    return [int(re.search(rb'data-position="(\d+)"', each.content)[1]) for each in crowd]


def test_behind_a_backlog_those_who_join_in_batches_keep_their_order_with_all_others(gateway):
    async def scene():
        first, backlog, crowd = await positions(gateway.join()), threading.Event(), []
        gateway._in_thread(backlog.wait)
        for more in ("", "", "; account=x") * 2:
            crowd += [gateway.join(more) for _ in range(3 if more else 70)]
            for _round in range(5):
                await asyncio.sleep(0)
        backlog.set()
        return first + await positions(*crowd)

    assert (run(scene), gateway._front.reached, gateway._crowds) == (list(range(1, 288)), 7, {})


def test_a_batch_that_cannot_start_fails_its_own_requests_and_no_later_ones(gateway):
    async def scene():
        await positions(gateway.join())
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(gateway._threads, "submit", lambda *_work: 1 / 0)
            failed = await asyncio.gather(gateway.join().task, gateway.join().task, return_exceptions=True)
        return list(map(type, failed)), await positions(gateway.join(), gateway.join())

    assert run(scene) == ([ZeroDivisionError] * 2, [2, 3])
