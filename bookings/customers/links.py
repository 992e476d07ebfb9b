"""Mailed links that prove an address: one signs in, and one confirms consent to news.

The mail's own row is what a link stands for. Using the link deletes the row, so it works once.
"""

from datetime import timedelta

from django.db.models.functions import Coalesce, Now
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _

from bookings.customers import records
from bookings.db import locks, rows, transactions
from bookings.errors import Refused
from bookings.models import Customer, Mail
from bookings.outbox import queue_for_address

LASTS: dict[str, timedelta] = {
    Mail.Kind.SIGN_IN: timedelta(minutes=30),
    Mail.Kind.CONSENT: timedelta(days=28),
}
_ROUTES: dict[str, str] = {Mail.Kind.SIGN_IN: "sign-in", Mail.Kind.CONSENT: "confirm-news"}


class Spent(Refused):
    http_status = 410

    def __init__(self) -> None:
        super().__init__(_("This link has been used, or is too old."))


def ask_to_sign_in(*, email: str, language: str, moving: Customer | None = None) -> None:
    """It does the same for every address, so it cannot show which are known. `moving` wants it as theirs."""
    queue_for_address(Mail.Kind.SIGN_IN, email, language=language, customer=moving)


def path_of(mail: Mail) -> str:
    return reverse(_ROUTES[mail.kind], args=[f"{mail.id}.{_signature(mail)}"])


def _signature(mail: Mail) -> str:
    return salted_hmac(__name__, f"{mail.id}:{mail.key}:{mail.created_at}", algorithm="sha256").hexdigest()[
        :32
    ]


def mail_of(token: str, kind: str) -> Mail:
    """Looking changes nothing, so a mail scanner that opens the link does no harm. Raises Spent."""
    mail_id, _dot, signature = token.partition(".")
    recent = Mail.objects.alias(since=Coalesce("sent_at", "created_at")).filter(since__gt=Now() - LASTS[kind])
    mail = recent.filter(id=mail_id, kind=kind).exclude(to="").first()
    if not mail or not constant_time_compare(signature, _signature(mail)):
        raise Spent
    return mail


def spend(token: str, kind: str) -> Mail:
    mail = mail_of(token, kind)
    if not Mail.objects.filter(id=mail.id).delete()[0]:
        raise Spent
    return mail


def owner_of(mail: Mail) -> Customer:
    """Someone who has only been passed a ticket has no record until now."""
    rows.run(*records.first_record(name="", email=mail.to, language=mail.language))
    if not (row := records.row_of(mail.to)):
        raise Spent
    return row


@transactions.whole_transaction
def sign_in(*, token: str, signed_in: Customer | None = None) -> Customer:
    """A new address is taken only in a browser that is signed in as the one who asked for it.

    Otherwise anyone could have a stranger's address joined to their own account by one careless click.
    """
    locks.lock_shows([])
    mail = mail_of(token, Mail.Kind.SIGN_IN)
    if mail.customer and mail.customer != signed_in:
        raise Refused(_("Open this link in the browser in which you asked to change your address."))
    spend(token, Mail.Kind.SIGN_IN)
    if not mail.customer:
        row = owner_of(mail)
        return row.survivor
    moving, other = mail.customer, records.row_of(mail.to)
    if other and other.merged_into_id not in (None, moving.id):
        raise Refused(_("That address belongs to another account. Please ask at the box office."))
    if other and other != moving and not other.merged_into_id:
        records.absorb(keep=moving, duplicate=other)
    moving = records.lock(moving.id)
    records.change_address(moving, mail.to, keep_old=True)
    return moving
