"""A server that can really be stopped, and short ways to use the door's page."""

import re
import socket
import threading
from contextlib import suppress
from functools import reduce
from pathlib import Path

from django.contrib.staticfiles import finders
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer
from django.test.testcases import QuietWSGIRequestHandler
from playwright.sync_api import expect

from tests.site.harness import PATIENCE_SECONDS

# All that the browser keeps for the site, as text.
KEPT = """async () => {
  const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const db = await done(indexedDB.open("door"));
  const kept = { caches: await caches.keys(), tab: { ...sessionStorage }, local: { ...localStorage } };
  for (const name of db.objectStoreNames) {
    kept[name] = await done(db.transaction(name).objectStore(name).getAll());
  }
  db.close();
  return kept;
}"""


class _Listener(ThreadedWSGIServer):
    def __init__(self, port):
        super().__init__(("127.0.0.1", port), QuietWSGIRequestHandler)
        self.serving = []

    def process_request(self, request, client_address):
        thread = threading.Thread(target=self.process_request_thread, args=(request, client_address))
        self.serving.append((request, thread))
        thread.start()

    def handle_error(self, request, client_address):
        """Stopping cuts requests off."""


class Server:
    """The site on a port of its own. Once it is stopped, nothing listens there and no connection is left."""

    def __init__(self):
        self.port, self._listener, self._site = 0, None, WSGIHandler()
        # "stalled" does the work and keeps the answer back. "failing" is a proxy whose site is down.
        self.trouble, self._released = "", threading.Event()
        # Words that have changed in the scripts.
        self.new_release = {}

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def _answer(self, environ, start_response):
        if self.trouble == "failing":
            start_response("502 Bad Gateway", [("Content-Type", "text/html")])
            return [b"<h1>Bad gateway</h1>"]
        if self.trouble == "stalled" and not environ["PATH_INFO"].endswith("/scan/"):
            self._released.wait(PATIENCE_SECONDS)
            return self._answer(environ, start_response)
        if self.new_release and re.fullmatch(r"/static/door/[\w-]+\.js", environ["PATH_INFO"]):
            script = Path(finders.find(environ["PATH_INFO"].removeprefix("/static/"))).read_bytes()
            start_response("200 OK", [("Content-Type", "text/javascript")])
            return [reduce(lambda text, words: text.replace(*words), self.new_release.items(), script)]
        response = self._site(environ, start_response)
        if self.trouble == "stalled":
            self._released.wait(PATIENCE_SECONDS)
        return response

    def recover(self):
        self.trouble = ""
        self._released.set()

    def start(self):
        self._listener = _Listener(self.port)
        self._listener.set_app(self._answer)
        self.port = self._listener.server_port
        threading.Thread(target=self._listener.serve_forever, args=(0.02,)).start()

    def stop(self):
        if not self._listener:
            return
        self.recover()
        self._listener.shutdown()
        self._listener.server_close()
        for connection, thread in self._listener.serving:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            thread.join()
        self._listener = None


def sign_in(page, name="usher"):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill("password")
    page.get_by_role("button", name="Log in").click()


def says(page, words, tone):
    expect(page.locator(f"#answer[data-tone={tone}]")).to_contain_text(words)


def kept(page):
    return page.evaluate(KEPT)


def wait_until(page, condition):
    """The page calls the server every five seconds. This hurries it, as coming back online does."""
    for _try in range(PATIENCE_SECONDS * 10):
        if condition():
            return
        page.evaluate("dispatchEvent(new Event('online'))")
        page.wait_for_timeout(100)
    raise AssertionError(f"It never happened. The page says: {page.locator('body').inner_text()}")


def wait_until_nothing_is_kept(page):
    wait_until(page, lambda: not any(map(kept(page).get, ("heads", "chunks", "caches"))))
