"""Reads a page's form as a browser would, so that tests send what staff would send."""

from concurrent.futures import ThreadPoolExecutor
from html import unescape
from html.parser import HTMLParser
from threading import Barrier

from django.db import connection
from django.test import Client
from django.utils.html import strip_tags

from bookings.admin.pages import url_of


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values = {}
        self._select = self._textarea = None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, kind = attrs.get("name"), attrs.get("type")
        if tag == "input" and name and kind not in ("submit", "file") and "disabled" not in attrs:
            if kind not in ("checkbox", "radio"):
                self.values[name] = attrs.get("value", "")
            elif "checked" in attrs:
                self.values[name] = attrs.get("value", "on")
        elif tag == "select":
            self._select = name
        elif tag == "option" and "selected" in attrs:
            self.values[self._select] = attrs["value"]
        elif tag == "textarea":
            self._textarea = name

    def handle_data(self, data):
        if self._textarea:
            self.values[self._textarea], self._textarea = data.lstrip("\n"), None


def open_form(client, target):
    response = client.get(address(target))
    assert response.status_code == 200
    fields = _Fields()
    fields.feed(response.text)
    return fields.values


def address(target):
    return target if isinstance(target, str) else url_of(target)


def submit(client, target, form=None, **changes):
    """Send a fresh form, or one opened earlier, with `changes`."""
    return client.post(address(target), (form or open_form(client, target)) | changes, follow=True)


def text(response):
    return " ".join(unescape(strip_tags(response.text)).split())


def price_field(show, kind="price"):
    price = show.prices.order_by("id").first()
    return f"{kind}_{price.zone_id}_{price.ticket_type_id}"


def post_at_once(user, requests):
    """Send each (address, data) on a connection of its own, all together."""
    start = Barrier(len(requests))
    clients = [Client() for _ in requests]
    for client in clients:
        client.force_login(user)

    def send(client, request):
        try:
            start.wait()
            return client.post(*request)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(send, clients, requests))
