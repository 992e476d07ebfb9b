from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from tests.site.harness import free_port
from tests.stripe_standin.fixtures import remote, stripe  # noqa: F401


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def inbox(settings):
    """What a real SMTP server on loopback has received."""
    received = Inbox()
    server = Controller(received, hostname="127.0.0.1", port=free_port(), server_hostname="localhost")
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    yield received
    server.stop()
