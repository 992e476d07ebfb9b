from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.db.models.functions import Now

from bookings.mail.sender import send_mail
from bookings.models import Mail
from tests.site.harness import free_port

DROP = "drop the connection"


class PostOffice:
    """A real SMTP server on loopback. `at_rcpt` and `at_data` give its answer for an address."""

    def __init__(self):
        self.port = free_port()
        self.received, self.at_rcpt, self.at_data = [], {}, {}
        # Its answer to the sender, under "any".
        self.at_sender = {}
        self._server = None

    def start(self):
        self._server = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            server_hostname="localhost",
            authenticator=self._log_in,
            auth_require_tls=False,
        )
        self._server.start()

    def stop(self):
        if self._server:
            self._server.stop()
            self._server = None

    def deliver(self):
        """Send all that waits, however long its back-off, and return what arrived."""
        before = len(self.received)
        Mail.objects.filter(due_at__gt=Now()).update(due_at=Now())
        send_mail()
        return self.received[before:]

    def _log_in(self, server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"right", handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        if not self.at_sender:
            envelope.mail_from = address
        return self.at_sender.get("any", "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.at_rcpt.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        answer = self.at_data.get(envelope.rcpt_tos[0], "250 OK")
        if answer == DROP:
            server.transport.abort()
        elif answer.startswith("250"):
            message = message_from_bytes(envelope.content, policy=policy.default)
            message.recipients = envelope.rcpt_tos
            self.received.append(message)
        return answer


@pytest.fixture
def post(db, settings):
    office = PostOffice()
    office.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = "127.0.0.1", office.port, 20
    settings.EMAIL_HOST_USER = settings.EMAIL_HOST_PASSWORD = ""
    settings.EMAIL_USE_TLS = settings.EMAIL_USE_SSL = False
    yield office
    office.stop()
