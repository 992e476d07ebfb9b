"""A program with a key. Every answer that it gets is checked against the schema."""

import json
import secrets
from functools import cache
from urllib.parse import urlsplit

import jsonschema_rs
from django.test import Client
from django.urls import resolve

from bookings.api.keys import make_key
from bookings.api.mount import ROUTES
from bookings.api.routes import schema
from bookings.models import ApiKey, Booking
from tests.helpers import place

ALL = ApiKey.Scope.values


def all_but(*scopes):
    return [each for each in ALL if each not in scopes]


def operations():
    paths = schema()["paths"]
    return {
        each["operationId"]: (method, path, each) for path in paths for method, each in paths[path].items()
    }


@cache
def _validator(shape):
    return jsonschema_rs.validator_for(json.loads(shape) | {"components": schema()["components"]})


def check_shape(content, value):
    (described,) = content.values()
    _validator(json.dumps(described["schema"])).validate(value)


class Program:
    def __init__(self, scopes=ALL, name="Promoter", **more):
        self.key, self.secret = make_key(name=name, scopes=scopes, **more)

    def send(self, method, path, body=None, **headers):
        address = path if path.startswith(("http", "/")) else f"/api/v1/{path}"
        data = "" if body is None else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.secret}"} | headers
        response = Client(enforce_csrf_checks=True).generic(
            method, address, data, "application/json", headers=headers
        )
        response.data = response.json()
        route = "/" + resolve(urlsplit(address).path, ROUTES).route.replace("<", "{").replace(">", "}")
        content = schema()["paths"][route][method.lower()]["responses"][str(response.status_code)]["content"]
        assert list(content) == [response["Content-Type"]]
        check_shape(content, response.data)
        return response

    def get(self, path):
        response = self.send("GET", path)
        assert response.status_code == 200, response.data
        return response.data

    def all(self, path):
        page = self.get(path)
        return page["results"] + (self.all(page["next"]) if page["next"] else [])

    def post(self, path, once=None, **body):
        return self.send("POST", path, body or None, **{"Idempotency-Key": once or secrets.token_hex(8)})

    def do(self, path, **body):
        response = self.post(path, **body)
        assert response.status_code < 300, response.data
        return response.data

    def refused(self, path, **body):
        """The problem's status and code."""
        response = self.post(path, **body)
        return response.status_code, response.data.get("code")

    def hold(self, show, *labels, **body):
        return self.do(
            "holds/", show=show.slug, **({"seats": seat_ids(show, *labels)} if labels else {}), **body
        )

    def confirm(self, hold, **body):
        return self.do(f"holds/{hold['reference']}/confirm/", amount_minor=hold["due_minor"], **body)

    def sell(self, show, *labels, email="ann@example.com", **body):
        return self.confirm(self.hold(show, *labels, **body), name="Ann Example", email=email)


def seat_ids(show, *labels):
    source = show.nights.first().show if show.is_series else show
    return [place(source, label).seat_id for label in labels]


def booking_of(hold):
    return Booking.objects.get(reference=hold["reference"])
