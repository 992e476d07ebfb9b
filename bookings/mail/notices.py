"""A letter before it is laid out, and the letters about a changed show and to a party on the waitlist."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.inventory.resale_places import any_listed
from bookings.models import Invoice, Mail, ShowChange, WaitlistEntry
from bookings.tickets import changes
from bookings.tickets.changes import Difference
from bookings.tickets.order_wallets import OrderWallet
from bookings.tickets.wallets import Wallet, buyer_may_cancel, cancellation_deadline
from venues.models import Show
from venues.times import WHEN_IN_FULL, format_local


class Link(NamedTuple):
    label: str
    path: str
    note: str = ""


@dataclass
class Letter:
    subject: str
    heading: str
    paragraphs: list[str]
    wallet: Wallet | None = None
    button: str = ""
    list_tickets: bool = False
    attach_tickets: bool = False
    attach_calendar: bool = False
    links: list[Link] = field(default_factory=list)
    # In place of `wallet`, in a letter about a whole order.
    order: OrderWallet | None = None
    attach_gift_cards: bool = False
    invoice: Invoice | None = None
    # Whether its links open tickets.
    is_private: bool = True
    # Only where it is not the address in the row.
    to: str = ""


def draft(reader: Wallet | WaitlistEntry, heading: str, *paragraphs: str, **options: Any) -> Letter:
    """A letter about the reader's show, which links to their own page. Empty paragraphs are left out."""
    show = reader.booking.show if isinstance(reader, Wallet) else reader.show
    subject = _("%(heading)s: %(show)s") % {"heading": heading, "show": show}
    texts = list(filter(None, paragraphs))
    if isinstance(reader, Wallet):
        button = _("See your ticket") if reader.line_id else _("See your booking")
        return Letter(subject, heading, texts, reader, button, **options)
    link = Link(str(show), reader.get_absolute_url(), _("Your page on the waitlist"))
    return Letter(subject, heading, texts, links=[link])


def is_off(wallet: Wallet) -> bool:
    return wallet.booking.show.status == Show.Status.CANCELLED


def is_held(wallet: Wallet) -> bool:
    return wallet.booking.is_live(timezone.now())


def show_changed(mail: Mail, wallet: Wallet) -> Letter | None:
    booking, held = wallet.booking, is_held(wallet)
    if is_off(wallet) or not (wallet.stands or held) or not (news := _news(mail, booking.show)):
        return None
    if held:
        until = format_local(booking.expires_at, booking.show.venue.timezone)
        return draft(wallet, *news, _("We are holding your places until %s.") % until)
    valid = _still_valid(wallet)
    if not wallet.tickets:
        return draft(wallet, *news, valid)
    if not mail.ticket and booking.has_resales and any_listed(wallet.tickets):
        valid += " " + _("What you have listed for resale stays on sale, until you withdraw it.")
    files = _("Open the attached calendar file to update your calendar.")
    return draft(wallet, *news, valid, files, list_tickets=True, attach_tickets=True, attach_calendar=True)


def _still_valid(wallet: Wallet) -> str:
    show, now = wallet.booking.show, timezone.now()
    until = cancellation_deadline(show)
    if not until or not any(buyer_may_cancel(show, [ticket], now) for ticket in wallet.tickets):
        return _("Tickets stay valid, with the same codes. If you cannot come, please ask at the box office.")
    words = _(
        "Tickets stay valid, with the same codes. "
        "If you cannot come, you can cancel on your booking’s page until %s."
    )
    return words % format_local(until, show.venue.timezone)


def _news(mail: Mail, show: Show) -> list[str]:
    """A heading and its paragraphs, or nothing if there is no news."""
    if not (mail.change and mail.change.differences):
        # A move whose earlier time was not recorded.
        start = format_local(show.starts_at, show.venue.timezone, WHEN_IN_FULL)
        return [_("New time"), _("This show has moved. It now starts on %s.") % start]
    if not (differences := changes.concerning(_untold(mail), mail.booking, mail.ticket)):
        return []
    changed = {difference.what for difference in differences}
    if "starts" in changed:
        heading = _("New time")
    else:
        heading = _("New end time") if changed == {"ends"} else _("Changed details")
    return [heading, *map(str, differences)]


def _untold(mail: Mail) -> list[Difference]:
    """Of the changes that wait for one reader, the last mail tells all, so none names a stale time."""
    theirs = Mail.objects.filter(booking=mail.booking_id, ticket=mail.ticket_id, party=mail.party_id)
    untold: list[int] = []
    for mail_id, status, change_id in theirs.exclude(change=None).values_list("id", "status", "change"):
        if mail_id > mail.id:
            return []
        untold = [] if status == Mail.Status.SENT and mail_id < mail.id else [*untold, change_id]
    return changes.in_all(ShowChange.objects.filter(id__in=untold))


def to_party(mail: Mail, party: WaitlistEntry) -> Letter | None:
    show = party.show
    if not party.email:
        return None
    if mail.kind == Mail.Kind.OVER_LIMIT:
        return draft(party, _("You are off the waitlist"), over_the_limit())
    if party.status != WaitlistEntry.Status.WAITING:
        return None
    if mail.announcement:
        return draft(party, mail.announcement.subject, *mail.announcement.text.split("\n\n"))
    if mail.kind == Mail.Kind.SHOW_CANCELLED:
        sorry = _("We are sorry: this show has been cancelled, so its waitlist is closed.")
        return draft(party, _("Show cancelled"), sorry)
    if show.status == Show.Status.CANCELLED:
        return None
    if mail.kind == Mail.Kind.WAITLISTED:
        return _waitlisted(mail, party)
    news = _news(mail, show)
    return draft(party, *news, _("You keep your place on the waitlist.")) if news else None


def over_the_limit() -> str:
    return _(
        "Tickets came back, but they would have put you over this show’s limit per person. "
        "So you are off the waitlist."
    )


def _waitlisted(mail: Mail, party: WaitlistEntry) -> Letter | None:
    if party.mails.filter(kind=mail.kind, id__gt=mail.id).exists():
        return None
    size = ngettext(
        "You are waiting for %(size)s ticket.", "You are waiting for %(size)s tickets.", party.size
    )
    return draft(
        party,
        _("You are on the waitlist"),
        size % {"size": party.size},
        _("Where: %(zone)s") % {"zone": party.zone} if party.zone else "",
        _(
            "If enough tickets come back, we hold them for you and send you an e-mail. "
            "You pay only if you take them."
        ),
        _("On your page you can see your place, change the number of tickets, or leave."),
    )
