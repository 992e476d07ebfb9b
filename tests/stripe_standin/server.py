"""The stand-in's HTTP side: the API with its idempotency and faults, a pay page, and signed webhooks."""

import hmac
import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from stripe import params as types
from stripe.params import checkout

from tests.stripe_standin.account import Account
from tests.stripe_standin.params import BadParameter, Refusal, check, decode

SECRET_KEY, WEBHOOK_SECRET = "sk_test_standin", "whsec_standin"
LIVE_KEY = "sk_live_standin"
# The version whose shapes the stand-in speaks.
API_VERSION = "2026-12-16.endive"
# Only ends a test that would otherwise hang.
PATIENCE_SECONDS = 60
PAY_PAGE = """<!doctype html><html lang="en"><title>Stripe stand-in</title>
<h1>{amount_total} {currency}</h1><form method="post">
<button name="card" value="good">Pay</button> <button name="card" value="bad">Use a bad card</button>
</form><a href="{cancel_url}">Back</a></html>"""


class Request(NamedTuple):
    action: str
    key: str | None
    body: str
    headers: dict


def sign(body, *, secret=WEBHOOK_SECRET, age=0):
    at = int(time.time()) - age
    return f"t={at},v1={hmac.new(secret.encode(), b'%d.%s' % (at, body), 'sha256').hexdigest()}"


class StandIn(Account):
    def __init__(self):
        super().__init__()
        self.requests = []
        # By idempotency key: the request's body, and its answer once there is one.
        self.remembered = {}
        self.faults = {}
        self.hanging = []
        self.wake = threading.Event()
        # Takes a body and a signature to the site, and returns the status.
        self.post_webhook = None
        sessions = "/v1/checkout/sessions"
        self.routes = {
            "start": (f"POST {sessions}", checkout.SessionCreateParams, self.create_session),
            "look_up": (rf"GET {sessions}/(\w+)", checkout.SessionRetrieveParams, self.retrieve_session),
            "close": (rf"POST {sessions}/(\w+)/expire", checkout.SessionExpireParams, self.expire_session),
            "refund": ("POST /v1/refunds", types.RefundCreateParams, self.create_refund),
            "sessions": (f"GET {sessions}", checkout.SessionListParams, partial(self.list, self.sessions)),
            "refunds": ("GET /v1/refunds", types.RefundListParams, partial(self.list, self.refunds)),
            "disputes": ("GET /v1/disputes", types.DisputeListParams, partial(self.list, self.disputes)),
            "events": ("GET /v1/events", types.EventListParams, partial(self.list, self.events)),
        }

    def fail(self, action, *faults):
        """Give the next requests for an action these faults, one each.

        429, 503       turned away at the door
        500            fails inside, which is replayed under the same key; "500 after" acts first
        "hang"         acts, then is silent until `wake` is set; "drop" acts, then hangs up
        "slow"         holds its key without acting until `wake` is set
        None           works
        """
        self.faults.setdefault(action, []).extend(faults)

    def asked(self, action):
        return [request for request in self.requests if request.action == action]

    def take_events(self):
        """Events wait until they are delivered, so taking them is how to drop, delay or reorder them."""
        with self.lock:
            events, self.unsent = self.unsent, []
        return events

    def deliver(self, events=None):
        for event in self.take_events() if events is None else events:
            body = json.dumps(event).encode()
            assert self.post_webhook(body, sign(body)) == 200

    def answer(self, line, body, headers):
        """The status and JSON text, or None to hang up."""
        action, match = next(
            (name, match) for name, route in self.routes.items() if (match := re.fullmatch(route[0], line))
        )
        key = headers.get("Idempotency-Key") if line.startswith("POST") else None
        with self.lock:
            self.requests.append(Request(action, key, body, dict(headers)))
            if headers["Authorization"] != f"Bearer {LIVE_KEY if self.is_live else SECRET_KEY}":
                return _refuse(f"Invalid API Key provided: {headers['Authorization']}", status=401)
            if headers["Stripe-Version"] != API_VERSION:
                return _refuse(f"Invalid Stripe API version: {headers['Stripe-Version']}")
            fault = self.faults[action].pop(0) if self.faults.get(action) else None
            if fault in (429, 503):
                return _refuse("Try later.", status=fault, kind="api_error")
            if key in self.remembered:
                return self._replay(key, body)
            if key:
                self.remembered[key] = (body, None)
        if fault == "slow":
            self._hang(action)
        with self.lock:
            answer = self._act(action, match.groups(), key, body, fault)
        if fault == "hang":
            self._hang(action)
        return None if fault == "drop" else answer

    def _act(self, action, refs, key, body, fault):
        _line, shape, work = self.routes[action]
        try:
            check(params := decode(body), shape)
            answer = 200, json.dumps(None if fault == 500 else work(params, *refs))
        except Refusal as refusal:
            answer = refusal.status, json.dumps(refusal.body)
            if isinstance(refusal, BadParameter):
                self.remembered.pop(key, None)
                return answer
        if fault in (500, "500 after"):
            answer = _refuse("Something went wrong.", status=500, kind="api_error")
        if key:
            self.remembered[key] = (body, answer)
        return answer

    def _replay(self, key, body):
        first_body, answer = self.remembered[key]
        if body != first_body:
            return _refuse("The key was used with other parameters.", kind="idempotency_error")
        return answer or _refuse("The key is in use.", status=409, code="idempotency_key_in_use")

    def _hang(self, action):
        self.hanging.append(action)
        self.wake.wait(PATIENCE_SECONDS)


def _refuse(message, **details):
    refusal = Refusal(message, **details)
    return refusal.status, json.dumps(refusal.body)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode() or query
        if path.startswith("/pay/"):
            self._pay_page(self.server.stripe.sessions[path.removeprefix("/pay/")], body)
        elif not path.startswith("/v1/"):
            self._send(404, "")
        elif answer := self.server.stripe.answer(f"{self.command} {path}", body, self.headers):
            request_id = f"req_{len(self.server.stripe.requests)}"
            self._send(*answer, {"Content-Type": "application/json", "Request-Id": request_id})

    do_POST = do_GET

    def _pay_page(self, session, body):
        if session["status"] != "open":
            return self._send(410, "This page has closed.")
        if body == "card=good":
            self.server.stripe.pay(session["id"])
            return self._send(303, "", {"Location": session["success_url"]})
        if body == "card=bad":
            self.server.stripe.decline(session["id"])
        declined = "<p>Your card was declined.</p>" if body else ""
        return self._send(200, PAY_PAGE.format(**session) + declined, {"Content-Type": "text/html"})

    def _send(self, status, text, headers=None):
        # The client may have given up waiting.
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(text.encode()), **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_details):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def running_stand_in():
    with Server(("127.0.0.1", 0), Handler) as server:
        stripe = server.stripe = StandIn()
        stripe.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield stripe
        finally:
            stripe.wake.set()
            server.shutdown()
