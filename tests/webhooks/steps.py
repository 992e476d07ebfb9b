"""A real receiver on loopback, which verifies what it gets with the `standardwebhooks` library."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django.db.models.functions import Now
from standardwebhooks import Webhook

from bookings.api.routes import schema
from bookings.models import Delivery, Receiver
from bookings.models.webhooks import Topic, new_secret
from bookings.webhooks.sender import send_webhooks
from tests.api.steps import check_shape
from tests.site.harness import PATIENCE_SECONDS

HANG, TRICKLE, HANG_UP = "hang", "trickle", "hang up"


class Listener(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.secret = f"http://127.0.0.1:{self.server_port}/news", new_secret()
        # A status, or one of the three ways to misbehave.
        self.answer = 204
        # Each verified call as (path, id, event); and the events that got a 2xx.
        self.calls, self.accepted = [], []
        self.called, self.let_go = threading.Event(), threading.Event()

    def news(self, topic=None):
        """Sends what is due, and gives what has been accepted since the last time."""
        send_webhooks()
        events, self.accepted = self.accepted, []
        for event in (each for each in events if each["type"] != Delivery.TEST):
            check_shape(schema()["webhooks"][event["type"]]["post"]["requestBody"]["content"], event)
        return (
            [each["data"] for each in events if each["type"] == topic]
            if topic
            else [each["type"] for each in events]
        )


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        listener, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        event, answer = Webhook(listener.secret).verify(body, dict(self.headers)), listener.answer
        listener.calls.append((self.path, self.headers["webhook-id"], event))
        listener.called.set()
        if answer == HANG:
            listener.let_go.wait(PATIENCE_SECONDS)
        elif answer == TRICKLE:
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
                while not listener.let_go.wait(0.02):
                    self.wfile.write(b".")
        elif answer != HANG_UP:
            listener.accepted += [event] if answer < 300 else []
            self.send_response(answer)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def do_GET(self):
        self.server.calls.append((self.path, "", None))

    def log_message(self, *_args):
        pass


@contextmanager
def bare_listener():
    with Listener() as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield listener
        finally:
            listener.let_go.set()
            listener.shutdown()


@contextmanager
def listening(topics=Topic.values, name="Shop"):
    with bare_listener() as listener:
        listener.receiver = Receiver.objects.create(
            name=name, url=listener.url, topics=topics, secret=listener.secret
        )
        yield listener


def make_due():
    Delivery.objects.exclude(due_at=None).update(due_at=Now())
