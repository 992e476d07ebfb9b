"""The schema and the reference page; and requests that Schemathesis makes from that schema."""

import re
import secrets

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from bookings.api.routes import schema
from tests.api.steps import ALL, operations, seat_ids
from tests.door.door_steps import scan
from tests.helpers import make_show
from tests.orders.steps import make_code
from tests.seasons.steps import make_series

pytestmark = pytest.mark.django_db

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
EXAMPLES = 12


@pytest.fixture
def site(real):
    """As Django's test client does, it keeps the test's connection open."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def real(api):
    """Values that exist, since made-up ones seldom get past "not found"."""
    show = make_show(standing=50)
    series, sale, hold = make_series(2), api.sell(show, "A1", "A2"), api.hold(show, "B1")
    ticket = show.bookings.get(reference=sale["reference"]).tickets.first()
    scan(show, ticket)
    customer = api.all("customers/")[0]["id"]
    by_path = {"productions": show.production.slug, "series": series.slug, "orders": sale["reference"]}
    by_path |= {"shows": show.slug, "holds": hold["reference"], "tickets": ticket.id, "customers": customer}
    by_field = {"show": show.slug, "booking": sale["reference"], "promotion": make_code().promotion_id}
    return by_path, by_field | {"seats": seat_ids(show, "B5"), "tickets": [ticket.id], "amount_minor": 2500}


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode), ids=lambda mode: mode.value)
def test_schemathesis_finds_no_fault_and_no_answer_outside_the_schema(api, site, real, mode):
    (by_path, by_field), seen = real, {}
    described = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", site)
    for name, (method, path, _operation) in operations().items():
        answers = seen[name] = []
        _try_each(described[path][method], mode, api, by_path.get(path.split("/")[3]), by_field, answers)
    statuses = {status for answers in seen.values() for status in answers}
    assert statuses >= ({200, 201, 404} if mode.value == "positive" else {400})
    assert all(seen.values())


def _try_each(operation, mode, api, in_path, by_field, answers):
    def ask(case):
        if len(answers) % 2 == 0:
            if mode.value == "positive":
                case.path_parameters = dict.fromkeys(case.path_parameters or (), in_path)
            if isinstance(case.body, dict):
                case.body |= {name: by_field[name] for name in by_field if case.body.get(name) is not None}
        headers = {"Authorization": f"Bearer {api.secret}"}
        if operation.method.upper() == "POST" and len(answers) % 4 < 3:
            headers["Idempotency-Key"] = secrets.token_hex(8)
        answers.append(case.call_and_validate(headers=headers, checks=CHECKS).status_code)

    seeded = settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    seeded(given(operation.as_strategy(generation_mode=mode))(ask))()


def test_the_schema_is_valid_openapi_and_needs_no_key(client):
    served = client.get("/api/v1/openapi.json").json()
    schemathesis.openapi.from_dict(served).validate()
    assert (served["openapi"][:3], served["servers"]) == ("3.1", [{"url": "http://testserver"}])
    assert (
        set(re.findall(r"schemas/(\w+)", str(served)))
        == served["components"]["schemas"].keys() - UNREFERENCED
    )


UNREFERENCED = {"Paging", "ShowQuery", "ShowsQuery", "SeatsQuery", "CustomersQuery"}


def test_the_reference_has_everything_and_loads_nothing_from_elsewhere(client):
    page = client.get("/api/v1/").text
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert {*operations(), *re.findall(r'href="#([^"]+)"', page)} <= set(ids)
    assert all(f"<code>{name}</code>" in page for name in (*ALL, *schema()["webhooks"]))
    assert re.findall(r'<script|(?:src|href)="(?:https?:)?//', page) == []


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "named"),
    [
        ("GET", "nothing/", "", 404, "no such address"),
        ("POST", "holds", "{}", 404, "needs a /"),
        ("DELETE", "holds/", "", 405, "takes POST"),
        ("POST", "holds/", "{'show': 1}", 400, "not JSON"),
        ("POST", "holds/", "[" * 100_000, 400, "not JSON"),
        ("POST", "holds/", "[]", 400, "body:"),
        ("POST", "holds/", "", 400, "body:"),
        ("POST", "scans/", '{"show": "a", "code": "\\ud800", "\\ud800": 1}', 400, ""),
    ],
    ids=lambda value: str(value)[:12],
)
def test_whatever_goes_wrong_is_a_problem(api, client, method, path, body, status, named):
    headers = {"Authorization": f"Bearer {api.secret}", "Idempotency-Key": "once"}
    response = client.generic(method, f"/api/v1/{path}", body, "application/json", headers=headers)
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
    assert named in response.json()["detail"]
