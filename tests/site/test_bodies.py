"""Clients that are slow, stop halfway or send too much, on a real server with one worker."""

import http.client
import socket
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from tests.site.buyer import Buyer, add_show
from tests.site.harness import PATIENCE_SECONDS, scratch_site
from tests.visitor import Page
from ticketing.environment import WAITING_THREADS, WEB_THREADS
from ticketing.serving.bodies import MB

CHUNKED = "Transfer-Encoding: chunked"


@pytest.fixture(scope="module")
def shop(started_once):
    with scratch_site(like=started_once) as site, site.cluster:
        show = add_show(site, "--standing", "100")
        with site.serve("--no-tasks", PAYMENT_PROVIDER="sandbox") as server:
            yield SimpleNamespace(site=site, server=server, show=show)
            assert "Traceback" not in server.output


class HoldForm:
    """A new buyer's form for ten tickets, to be sent by hand."""

    def __init__(self, shop):
        self.shop = shop
        with Buyer(shop.server.url) as buyer:
            form = Page(buyer.get(shop.show)).forms["quantity"]
            self.cookie = "; ".join(f"{name}={value}" for name, value in buyer.cookies.items())
        others = {name: value for name, value in form.values.items() if name != "quantity"}
        self.path, self.body = form.action, urlencode(others | {"quantity": "10"}, doseq=True).encode()
        self.length = f"Content-Length: {len(self.body)}"

    def send(self, framing, content):
        client = socket.create_connection(("127.0.0.1", self.shop.server.port), PATIENCE_SECONDS)
        head = [f"POST {self.path} HTTP/1.1", "Host: 127.0.0.1", f"Cookie: {self.cookie}", framing]
        head += ["Content-Type: application/x-www-form-urlencoded", "", ""]
        client.sendall("\r\n".join(head).encode() + content)
        return client


def chunk(content):
    return b"%x\r\n%s\r\n" % (len(content), content)


def answer(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return response.status, response.read().decode()


def held(shop):
    return shop.site.sql("SELECT count(*) FROM bookings_place WHERE status = 'held'")[0][0]


def test_a_buyer_pays_while_far_more_forms_are_stalled_than_there_are_threads(shop):
    form = HoldForm(shop)
    with ExitStack() as stack, Buyer(shop.server.url) as buyer:
        for _ in range(2 * (WEB_THREADS + WAITING_THREADS)):
            stack.enter_context(form.send(form.length, form.body[:10]))
            stack.enter_context(form.send(CHUNKED, chunk(form.body[:10])))
        assert Page(buyer.pay(buyer.hold(shop.show))).state == "confirmed"


def test_a_form_that_comes_in_two_parts_is_read_whole(shop):
    form = HoldForm(shop)
    with form.send(form.length, form.body[:-1]) as client:
        before = held(shop)
        client.sendall(form.body[-1:])
        assert (answer(client)[0], held(shop)) == (303, before + 10)


@pytest.mark.parametrize("how", ["one byte short", "no last chunk", "a malformed chunk"])
def test_a_form_that_ends_early_is_refused_and_holds_nothing(shop, how):
    form, before = HoldForm(shop), held(shop)
    framing, content = {
        "one byte short": (form.length, form.body[:-1]),
        "no last chunk": (CHUNKED, chunk(form.body[:-1])),
        "a malformed chunk": (CHUNKED, chunk(form.body[:-1]) + b"zz\r\n"),
    }[how]
    with form.send(framing, content) as client:
        client.shutdown(socket.SHUT_WR)
        status, page = answer(client)
    assert (status, held(shop)) == (400, before)
    assert "Only part of the form arrived" in page


def test_a_form_in_chunks_is_read_whole(shop):
    form, before = HoldForm(shop), held(shop)
    with form.send(CHUNKED, chunk(form.body[:-1]) + chunk(form.body[-1:]) + chunk(b"")) as client:
        assert (answer(client)[0], held(shop)) == (303, before + 10)


def test_a_huge_file_on_a_hold_form_is_refused_before_it_is_sent(shop):
    with HoldForm(shop).send(f"Content-Length: {100 * MB}", b"") as client:
        status, page = answer(client)
    assert status == 413
    assert "up to 1 MB" in page


@pytest.mark.parametrize("chunked", [False, True])
def test_a_client_that_sends_everything_before_it_reads_still_gets_the_refusal(shop, chunked):
    form, before = HoldForm(shop), held(shop)
    content = form.body + b"&padding=" + b"x" * 12 * MB
    sent = (CHUNKED, chunk(content) + chunk(b"")) if chunked else (f"Content-Length: {len(content)}", content)
    with form.send(*sent) as client:
        assert (answer(client)[0], held(shop)) == (413, before)
