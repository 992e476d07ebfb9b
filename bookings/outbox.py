"""Queues mail in the transaction that gives rise to it."""

from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.crypto import salted_hmac

from bookings.audience import Audience, audience_of
from bookings.db import locks, rows, transactions
from bookings.errors import Invalid, Refused
from bookings.models import Announcement, Booking, Customer, Mail, Order, WaitlistEntry
from bookings.sweeps import nudge

# No one can fill another person's inbox from a form.
ONE_MAIL_PER = timedelta(minutes=5)


def queue_mail(
    kind: str, booking: Booking, *, occasion: object = "", to: str = "", **about: Any
) -> Mail | None:
    """Queue one mail per kind, booking and `occasion`. A booking with no address gets none.

    A page may say "mailed" only from the row returned, and to that row's address.
    """
    mail = new_mail(kind, booking, occasion=occasion, to=to, **about)
    return queue(mail) if mail.to else None


def new_mail(kind: str, booking: Booking, *, occasion: object = "", to: str = "", **about: Any) -> Mail:
    """Not stored yet, for a caller that stores it with other rows."""
    about |= {"to": to or booking.email, "language": booking.language, "due_at": Now()}
    return Mail(key=f"{kind}:{booking.id}:{occasion}", kind=kind, booking=booking, **about)


def queue_for_order(kind: str, order: Order, *, occasion: object, to: str = "", **about: Any) -> Mail | None:
    """One mail about the whole order, where each of its bookings would otherwise get its own."""
    mail = new_order_mail(kind, order, occasion=occasion, to=to, **about)
    return queue(mail) if mail.to else None


def new_order_mail(kind: str, order: Order, *, occasion: object, to: str = "", **about: Any) -> Mail:
    about |= {"to": to or order.email, "language": order.language, "due_at": Now()}
    return Mail(key=f"{kind}:order-{order.id}:{occasion}", kind=kind, order=order, **about)


def queue(mail: Mail) -> Mail:
    """Returns the row of the mail's occasion: this one, or the one that was queued for it before."""
    mail.due_at = Now()
    if not rows.insert_unless_there(mail):
        return Mail.objects.get(key=mail.key)
    nudge("send_mail")
    return mail


def queue_for_address(
    kind: str, email: str, *, language: str, every: timedelta = ONE_MAIL_PER, customer: Customer | None = None
) -> None:
    """For a form that anyone can fill in with any address: at most one mail in that time."""
    person = salted_hmac("find my tickets", email.lower(), algorithm="sha256").hexdigest()[:32]
    period = int(timezone.now().timestamp() // every.total_seconds())
    # The unique key allows one mail per period. A mail from the end of the last period counts too.
    before, key = (f"{kind}:{person}{'+' * bool(customer)}:{number}" for number in (period - 1, period))
    if not Mail.objects.filter(key=before, created_at__gt=Now() - every).exists():
        queue(Mail(key=key, kind=kind, to=email, language=language, customer=customer))


def queue_for_party(kind: str, party: WaitlistEntry, *, occasion: object = "") -> Mail:
    key = f"{kind}:party-{party.id}:{occasion}"
    return queue(Mail(key=key, kind=kind, party=party, to=party.email, language=party.language))


def queue_for_each(
    people: Audience,
    *,
    kind: str,
    occasion: int | str | None = None,
    announcement_id: int | None = None,
    change_id: int | None = None,
) -> int:
    """`queue_mail` or `queue_for_party` for all of them, in one statement. Returns how many rows it made."""
    about = {"kind": str(kind), "occasion": occasion, "announcement": announcement_id, "change": change_id}
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO bookings_mail (key, kind, status, "to", language, booking_id, ticket_id, party_id,
                    announcement_id, change_id, due_at, lease_token, failures, last_error)
                SELECT concat_ws(':', %(kind)s::text, coalesce(booking_id::text, 'party-' || party_id),
                                 concat_ws('-', %(occasion)s::text, ticket_id)),
                    %(kind)s, 'waiting', address, language, booking_id, ticket_id, party_id,
                    %(announcement)s::bigint, %(change)s::bigint, now(), 0, 0, ''
                FROM ({people.sql}) people WHERE address <> ''
                ON CONFLICT DO NOTHING""",
            people.values | about,
        )
        queued = cursor.rowcount
    if queued:
        nudge("send_mail")
    return queued


def count_recipients(show_id: int) -> int:
    return audience_of(show_id).once_per_address().count_mails()


@transactions.whole_transaction
def announce(*, show_id: int, subject: str, text: str, nonce: str, staff_id: int) -> Announcement:
    """Queue the mails in one statement. The same `nonce` mails once."""
    if not subject.strip() or not text.strip():
        raise Invalid("Give a subject and a message.")
    locks.lock_form(nonce)
    if earlier := Announcement.objects.filter(nonce=nonce).first():
        if (earlier.show_id, earlier.subject, earlier.text) != (show_id, subject, text):
            raise Refused("This form has already sent another message. Open it again to send a new one.")
        return earlier
    sent = Announcement.objects.create(
        show_id=show_id, subject=subject, text=text, nonce=nonce, staff_id=staff_id
    )
    sent.recipients = queue_for_each(
        audience_of(show_id).once_per_address(),
        kind=Mail.Kind.ANNOUNCEMENT,
        occasion=sent.id,
        announcement_id=sent.id,
    )
    if not sent.recipients:
        raise Refused(
            "No one who is booked or waiting for this show has an e-mail address, so nothing was sent."
        )
    sent.save(update_fields=["recipients"])
    return sent
