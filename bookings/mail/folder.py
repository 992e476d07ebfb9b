"""Where mail goes when there is no mail server."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from email.parser import BytesHeaderParser
from email.utils import parseaddr
from itertools import takewhile
from pathlib import Path

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.utils import timezone

from venues.emails import ascii_email
from venues.slugs import slug_of


class MailFolder(BaseEmailBackend):
    """An .eml file per mail, which mail programs open. Django's own backend runs them together in a log."""

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        folder = settings.EMAIL_FILE_PATH
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for message in email_messages:
            name = slug_of(f"{message.to[0].replace('@', ' at ').replace('.', ' ')} {message.subject}")[:80]
            path = folder / f"{timezone.now():%Y%m%d-%H%M%S-%f}-{name}.eml"
            path.write_bytes(message.message().as_bytes(linesep="\r\n"))
        return len(email_messages)


def remove_letters(*, to: str = "", message_ids: Collection[str] = (), before: datetime | None = None) -> int:
    """Delete the files that match any of these, and return how many."""
    if not (to or message_ids or before):
        return 0
    removed = 0
    for path in settings.EMAIL_FILE_PATH.glob("*.eml"):
        # Another process may be at the same work.
        with suppress(FileNotFoundError):
            is_old = before and path.stat().st_mtime < before.timestamp()
            if is_old or ((to or message_ids) and _is_among(path, to, message_ids)):
                path.unlink()
                removed += 1
    return removed


def _is_among(path: Path, to: str, message_ids: Collection[str]) -> bool:
    with path.open("rb") as file:
        lines: list[bytes] = list(takewhile(bytes.strip, file))
    headers = BytesHeaderParser().parsebytes(b"".join(lines))
    is_theirs = bool(to) and parseaddr(str(headers["To"]))[1].lower() == ascii_email(to).lower()
    return is_theirs or str(headers["Message-ID"]).strip() in message_ids
