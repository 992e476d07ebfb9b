"""Watches every call that leaves the site: to a provider, or to the mail server."""

import smtplib
from contextlib import contextmanager

import pytest
from django.core.mail.backends import locmem, smtp
from django.db import connection
from stripe import RequestsClient

from bookings.payments.provider import Provider
from bookings.payments.sandbox import Sandbox

_LOCAL = ("minimum_minor", "step_minor")
OUTSIDE_CALLS = [
    *[(Sandbox, name) for name in vars(Provider) if not name.startswith("_") and name not in _LOCAL],
    (RequestsClient, "request"),
    (smtp.EmailBackend, "open"),
    (smtplib.SMTP, "sendmail"),
    (locmem.EmailBackend, "send_messages"),
]


@contextmanager
def around_outside_calls(wrapper):
    """Send each call through `wrapper(name, proceed)`."""

    def wrap(name, real):
        return lambda *args, **kwargs: wrapper(name, lambda: real(*args, **kwargs))

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in OUTSIDE_CALLS:
            patch.setattr(owner, name, wrap(f"{owner.__name__}.{name}", getattr(owner, name)))
        yield


@contextmanager
def forbidding_calls_in_transactions():
    """Fails on leaving, not at the call, as a sweep would swallow that error."""
    caught = []

    def watch(name, proceed):
        # The transaction that a test runs in is not the site's.
        if any(not block._from_testcase for block in connection.atomic_blocks):
            caught.append(name)
        return proceed()

    with around_outside_calls(watch):
        yield
    assert not caught, f"Called inside a transaction: {', '.join(caught)}"


@pytest.fixture(autouse=True)
def no_calls_in_transactions():
    with forbidding_calls_in_transactions():
        yield
