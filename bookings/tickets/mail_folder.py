"""Where mail goes when there is no mail server."""

from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.utils import timezone
from django.utils.text import slugify


class MailFolder(BaseEmailBackend):
    """An .eml file per mail, which mail programs open. Django's own backend runs them together in a log."""

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        folder = Path(settings.EMAIL_FILE_PATH)  # type: ignore[misc]  # set only when there is no EMAIL_URL
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for message in email_messages:
            name = slugify(f"{message.to[0].replace('@', ' at ').replace('.', ' ')} {message.subject}")[:80]
            path = folder / f"{timezone.now():%Y%m%d-%H%M%S-%f}-{name}.eml"
            path.write_bytes(message.message().as_bytes(linesep="\r\n"))
        return len(email_messages)
