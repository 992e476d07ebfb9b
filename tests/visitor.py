"""A browser without JavaScript: it reads the forms on a page and sends them as they stand."""

from dataclasses import dataclass, field
from functools import cached_property
from html import unescape
from html.parser import HTMLParser

from django.test import Client
from django.utils.html import strip_tags


@dataclass
class Form:
    action: str
    values: dict = field(default_factory=dict)
    seats: dict = field(default_factory=dict)


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.response = response
        self.status = response.status_code
        self.html = response.content.decode()
        self.forms, self.main = {}, {}
        self._form = self._select = None
        self.feed(self.html)

    @cached_property
    def text(self):
        return " ".join(unescape(strip_tags(self.html)).split())

    @property
    def state(self):
        return self.main.get("data-status")

    def seat(self, label):
        """The attributes of the checkbox for a seat written like "A1"."""
        row = label.rstrip("0123456789")
        name = f"Row {row}, Seat {label[len(row) :]},"
        return next(seat for seat in self.forms["seats"].seats.values() if name in seat.get("aria-label", ""))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "main":
            self.main = attrs
        elif tag == "form":
            self._form = self.forms[attrs.get("id")] = Form(attrs["action"])
        elif tag == "select":
            self._select = attrs["name"]
        elif tag == "option" and ("selected" in attrs or self._select not in self._form.values):
            self._form.values[self._select] = [attrs["value"]]
        elif tag == "input":
            if attrs.get("type") == "checkbox" and attrs["name"] == "seat":
                self._form.seats[attrs["value"]] = attrs
            if attrs.get("type") not in ("checkbox", "radio") or "checked" in attrs:
                self._form.values.setdefault(attrs["name"], []).append(attrs.get("value", ""))


class Visitor:
    def __init__(self, **defaults):
        self.client = Client(enforce_csrf_checks=True, **defaults)

    def get(self, path):
        return Page(self.client.get(path, follow=True))

    def open(self, show):
        return self.get(show.get_absolute_url())

    def send(self, page, form_id, **values):
        """The bare answer, with no redirect followed."""
        form = page.forms[form_id]
        return self.client.post(form.action, form.values | values)

    def submit(self, page, form_id, **values):
        response = self.send(page, form_id, **values)
        return self.get(response["Location"]) if response.status_code == 303 else Page(response)

    def press(self, page, action, **values):
        """A button of the form "pay" that has an address of its own."""
        form = page.forms["pay"]
        response = self.client.post(form.action.replace("/pay/", f"/{action}/"), form.values | values)
        return self.get(response["Location"]) if response.status_code == 303 else Page(response)

    def choose(self, page, *labels):
        return self.submit(page, "seats", seat=[page.seat(label)["value"] for label in labels])

    def pay(self, page, outcome="paid", name="Ann Example", email="ann@example.com"):
        return self.submit(self.submit(page, "pay", name=name, email=email), "sandbox", outcome=outcome)
