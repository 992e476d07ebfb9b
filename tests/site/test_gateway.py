"""The gateway, with the test in the server's place."""

import asyncio
import csv
import errno
import io
import re
import threading
from pathlib import Path

import pytest
from django.contrib import admin
from django.core.handlers.wsgi import WSGIHandler
from django.db import OperationalError, connection
from django.http import StreamingHttpResponse
from django.urls import reverse

from bookings.db import outages
from bookings.reports import exports, sheets
from tests.helpers import buy, hold_standing, make_show
from tests.site.harness import PATIENCE_SECONDS, wait_for
from ticketing import front
from ticketing.front import Front, Turnstile
from ticketing.serving import bodies, gateway
from ticketing.serving.bodies import MB
from ticketing.serving.children import IDLE_SECONDS
from ticketing.serving.gateway import Gateway
from venues import pictures
from venues.plans.validate import MAX_FILE_BYTES

NGINX = (Path(__file__).parents[2] / "docs/deploy/nginx.conf").read_text()
CHUNKED = [("transfer-encoding", "chunked")]


class Client:
    def __init__(self, application, path="/", method="POST", headers=CHUNKED, *, paused=False):
        self.incoming, self.sent = asyncio.Queue(), []
        self.answered, self.reading = asyncio.Event(), asyncio.Event()
        if not paused:
            self.reading.set()
        scope = {"method": method, "path": path, "raw_path": path.encode(), "query_string": b""}
        scope |= {"server": ("testserver", 80), "client": ("127.0.0.1", 1), "scheme": "http"}
        scope |= {"http_version": "1.1", "headers": [(a.encode(), b.encode()) for a, b in headers]}
        self.task = asyncio.create_task(application(scope, self.incoming.get, self._take))

    async def _take(self, message):
        self.sent.append(message)
        if message["type"] == "http.response.body":
            self.answered.set()
            await self.reading.wait()

    def write(self, content, *, more=True):
        self.incoming.put_nowait({"type": "http.request", "body": content, "more_body": more})
        return self

    async def status(self):
        await self.answered.wait()
        return self.sent[0]["status"]

    @property
    def content(self):
        return b"".join(message["body"] for message in self.sent[1:])

    @property
    def is_whole(self):
        return not self.sent[-1].get("more_body")


def run(scene):
    return asyncio.run(asyncio.wait_for(scene(), PATIENCE_SECONDS))


def behind_gateway(application):
    return Gateway(Front(application, Turnstile(slots=1, line=4)), threads=1)


@pytest.fixture
def echo():
    def application(environ, start_response):
        start_response("200 OK", [])
        return [environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))]

    return behind_gateway(application)


@pytest.fixture(autouse=True)
def _no_earlier_outage(monkeypatch):
    monkeypatch.setattr(outages, "_logged_at", {})
    monkeypatch.setattr(outages, "_failed_write", outages._failed_write)


@pytest.mark.parametrize("dribbles", [False, True])
def test_a_form_that_stalls_or_dribbles_times_out(echo, monkeypatch, dribbles):
    monkeypatch.setattr(bodies, "PATIENCE_SECONDS", 0.05)

    async def scene():
        client = Client(echo).write(b"quantity=1")
        while dribbles and not client.sent:
            client.write(b"0")
            await asyncio.sleep(0.005)
        return await client.status()

    assert run(scene) == 408


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("/shows/gig/quantity/", 1 * MB),
        ("/admin/login/", 2 * MB),
        ("/admin/venues/venue/1/change/", 2 * MB),
        ("/admin/venues/venue/1/plan/", 32 * MB),
        ("/admin/venues/venue/1/plan/builder/", 32 * MB),
    ],
)
def test_each_kind_of_route_takes_its_limit_and_not_a_byte_more(echo, path, limit):
    async def scene():
        fitting = Client(echo, path).write(b"x" * limit, more=False)
        over = Client(echo, path).write(b"x" * limit).write(b"x", more=False)
        assert (await fitting.status(), len(fitting.content)) == (200, limit)
        assert await over.status() == 413
        assert f"up to {limit // MB} MB" in over.content.decode()

    run(scene)


def test_every_admin_form_with_a_file_takes_the_largest_that_the_site_reads():
    with_files = [
        model._meta
        for model, pages in admin.site._registry.items()
        if any(field.widget.needs_multipart_form for field in pages.form.declared_fields.values())
    ]
    assert len(with_files) >= 2
    for meta in with_files:
        name = f"admin:{meta.app_label}_{meta.model_name}"
        for path in (reverse(f"{name}_add"), reverse(f"{name}_change", args=[1])):
            assert bodies.limit_of(path) > max(pictures.MAX_BYTES, MAX_FILE_BYTES) + MB


def test_the_shipped_proxy_has_the_same_limits_and_drops_idle_connections_first():
    sizes = [int(size) * MB for size in re.findall(r"client_max_body_size (\d+)m;", NGINX)]
    assert sizes == [bodies.BUYER_FORM_BYTES, bodies.UPLOAD_BYTES]
    assert int(re.search(r"upstream [^}]*keepalive_timeout (\d+)s;", NGINX)[1]) < IDLE_SECONDS


def test_stalled_uploads_have_only_so_much_room_and_small_forms_need_none(echo, monkeypatch):
    monkeypatch.setattr(bodies, "ON_DISK_BYTES", MB)

    async def scene():
        stalled = Client(echo).write(b"x" * MB)
        assert await Client(echo).write(b"x" * MB, more=False).status() == 503
        assert await Client(echo).write(b"quantity=1", more=False).status() == 200
        stalled.incoming.put_nowait({"type": "http.disconnect"})
        await stalled.task
        assert await Client(echo).write(b"x" * MB, more=False).status() == 200

    run(scene)


def test_an_upload_to_a_full_disk_is_a_503_and_one_line(echo, monkeypatch, caplog):
    def full(_file):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(bodies.SpooledTemporaryFile, "rollover", full)

    async def scene():
        return [await Client(echo).write(b"x" * MB, more=False).status() for _ in range(2)]

    assert run(scene) == [503, 503]
    assert [outages.DISK_FULL in line for line in caplog.messages] == [True]


def test_repeated_headers_are_joined_and_an_underscore_cannot_pass_for_a_hyphen():
    seen = {}

    def application(environ, start_response):
        seen.update(environ)
        start_response("200 OK", [])
        return []

    headers = [("cookie", "a=1"), ("cookie", "b=2"), ("x-forwarded-for", "a"), ("x-forwarded-for", "b")]
    headers.append(("x_forwarded_for", "c"))
    run(lambda: _finished(behind_gateway(application), "/caf%C3%A9/", "GET", headers))
    assert (seen["HTTP_COOKIE"], seen["HTTP_X_FORWARDED_FOR"]) == ("a=1; b=2", "a,b")
    assert seen["PATH_INFO"].encode("latin-1").decode() == "/café/"


async def _finished(*request):
    client = Client(*request)
    await client.task
    return client


@pytest.mark.django_db(transaction=True)
def test_paused_downloads_keep_no_thread_slot_or_connection_and_arrive_whole(admin_client, monkeypatch):
    for module, name in ((front, "PIECE_BYTES"), (exports, "ROWS_PER_QUERY"), (sheets, "ROWS_PER_PIECE")):
        monkeypatch.setattr(module, name, 4)
    show = make_show(standing=10)
    buy(hold_standing(show, 9))
    path = reverse("admin:show_report_export", args=[show.id, "tickets", "csv"])
    login = [("cookie", f"sessionid={admin_client.cookies['sessionid'].value}")]
    site = behind_gateway(WSGIHandler())

    def others_connected():
        with connection.cursor() as cursor:
            cursor.execute(
                """SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
                   AND backend_type = 'client backend' AND pid <> pg_backend_pid()"""
            )
            return cursor.fetchone()[0]

    async def pause():
        downloads = [Client(site, path, "GET", login, paused=True) for _ in range(9)]
        assert [await each.status() for each in downloads] == [200] * 9
        assert not any(each.is_whole for each in downloads)
        return downloads

    async def resume():
        assert await Client(site, show.get_absolute_url(), "GET", []).status() == 200
        for each in downloads:
            each.reading.set()
            await each.task

    with asyncio.Runner() as runner:
        downloads = runner.run(asyncio.wait_for(pause(), PATIENCE_SECONDS))
        wait_for(lambda: not others_connected(), "the downloads to give up their connections")
        runner.run(asyncio.wait_for(resume(), PATIENCE_SECONDS))
    for each in downloads:
        rows = list(csv.DictReader(io.StringIO(each.content.decode())))
        assert (each.is_whole, len(rows), len({row["Ticket"] for row in rows})) == (True, 9, 9)


@pytest.mark.parametrize("how", ["client leaves", "long pause", "database goes"])
def test_a_download_that_cannot_go_on_is_closed_and_does_not_look_whole(monkeypatch, how):
    if how == "long pause":
        monkeypatch.setattr(gateway, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(front, "close_old_connections", tuple)

    def endless():
        yield b"x" * front.PIECE_BYTES
        while how != "database goes":
            yield b"x" * front.PIECE_BYTES
        raise OperationalError

    response, closed = StreamingHttpResponse(endless()), []
    response.close = lambda: closed.append(True)
    site = behind_gateway(lambda _environ, start: start("200 OK", []) or response)

    async def scene():
        client = Client(site, "/", "GET", [], paused=how == "long pause")
        if how == "client leaves":
            await client.status()
            client.incoming.put_nowait({"type": "http.disconnect"})
        await client.task
        return client.is_whole

    assert (run(scene), closed) == (False, [True])


def test_running_downloads_leave_slots_for_buyers():
    go_on, stuck = threading.Event(), threading.Semaphore(0)

    def slow():
        yield b"x" * front.PIECE_BYTES
        stuck.release()
        assert go_on.wait(PATIENCE_SECONDS)

    def application(environ, start_response):
        start_response("200 OK", [])
        return StreamingHttpResponse(slow()) if environ["PATH_INFO"] == "/export/" else [b"The show"]

    slots = gateway.PIECES_AT_ONCE + 1
    site = Gateway(Front(application, Turnstile(slots=slots, line=100)), threads=slots)

    async def scene():
        downloads = [Client(site, "/export/", "GET", []) for _ in range(9)]
        try:
            for _each in range(gateway.PIECES_AT_ONCE):
                assert await asyncio.to_thread(stuck.acquire, timeout=PATIENCE_SECONDS)
            assert await Client(site, "/", "GET", []).status() == 200
            assert not stuck.acquire(blocking=False)
        finally:
            go_on.set()
        await asyncio.gather(*(each.task for each in downloads))
        assert [await each.status() for each in downloads] == [200] * 9

    run(scene)
