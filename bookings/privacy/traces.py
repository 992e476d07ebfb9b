"""Finds what is kept about one e-mail address."""

import re
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db.models import Q, Value
from django.db.models.functions import Lower
from django.db.models.lookups import Exact

from bookings.errors import Invalid
from bookings.models import Booking, GiftCard, GiftUse, Item, WaitlistEntry
from bookings.orders.limits import email_key
from bookings.privacy import kinds
from bookings.privacy.kinds import Kind, Rows
from venues.emails import clean_email


@dataclass(frozen=True)
class Traces:
    email: str
    ids: dict[Kind, list[int]]

    def __bool__(self) -> bool:
        return any(self.ids.values())

    def rows(self, kind: Kind) -> Rows:
        return kind.model.objects.filter(id__in=self.ids[kind]).order_by("id")

    @property
    def summary(self) -> str:
        counts = [(len(ids), kind.noun) for kind, ids in self.ids.items() if ids]
        return ", ".join(f"{count} {noun}{'' if count == 1 else 's'}" for count, noun in counts)


def find_traces(*, email: str) -> Traces:
    """Capitals make no difference. A booking's and a ticket's own payments and mail go with them."""
    try:
        email = clean_email(email)
    except ValidationError:
        raise Invalid("That is not an e-mail address.") from None
    named = list(Booking.objects.filter(is_address("email", email)).exclude(email=""))
    entries = list(WaitlistEntry.objects.filter(is_address("email", email)))
    browsers = {row.buyer for row in named} | {row.buyer for row in entries}
    given = list(Item.objects.filter(is_address("email", email)).exclude(email=""))
    browsers |= {row.buyer for row in given}
    browsers.discard("")
    # Holds that their browser gave up before an address was typed, and bookings that they exchanged.
    nameless = Q(buyer__in=browsers, name="", email="")
    own = Q(id__in=_with_those_replaced({each.id for each in named}))
    bookings = _ids(kinds.BOOKINGS.unwiped(own | nameless))
    tickets = list(kinds.HOLDERS.unwiped(is_address("holder_email", email)))
    items = _ids(kinds.ITEMS.unwiped(Q(id__in=[each.id for each in given]) | nameless))
    covered = Q(booking__in=bookings, ticket=None) | Q(ticket__in=tickets)
    names = {booking.name for booking in named} | {ticket.holder_name for ticket in tickets}
    return Traces(
        email,
        {
            kinds.BOOKINGS: bookings,
            kinds.ITEMS: items,
            kinds.HOLDERS: [ticket.id for ticket in tickets],
            kinds.PAYMENTS: _ids(
                kinds.PAYMENTS.unwiped(
                    is_address("email", email), ~Q(bookings__in=bookings), ~Q(parts__item__in=items)
                )
            ),
            kinds.MAILS: _ids(kinds.MAILS.unwiped(is_address("to", email), ~covered)),
            kinds.WAITLIST: [entry.id for entry in entries],
            kinds.ADMISSIONS: _ids(kinds.ADMISSIONS.unwiped(buyer__in=browsers)),
            kinds.REQUESTS: _ids(kinds.REQUESTS.unwiped(buyer__in=browsers)),
            kinds.NOTES: _cards_about(email, names, bookings),
        },
    )


def other_spellings(email: str) -> list[str]:
    """Addresses that are probably the same mailbox. Only staff can tell whether they are the same person."""
    similar = Booking.objects.filter(email_key=email_key(email)).exclude(is_address("email", email))
    return sorted(set(similar.exclude(email_key="").values_list(Lower("email"), flat=True)))


def is_address(column: str, email: str) -> Q:
    return Q(Exact(Lower(column), Lower(Value(email))))


def _with_those_replaced(booking_ids: set[int]) -> set[int]:
    earlier = set(filter(None, Booking.objects.filter(id__in=booking_ids).values_list("replaces", flat=True)))
    return booking_ids | _with_those_replaced(earlier) if earlier else booking_ids


def _cards_about(email: str, names: set[str], bookings: list[int]) -> list[int]:
    """Notes that give the address or a full name, and those of the cards that they paid with."""
    words = "|".join(map(re.escape, [email, *(name for name in names if " " in name)]))
    mention = re.compile(rf"(?<![\w.+-])(?:{words})(?![\w-]|\.\w)", re.IGNORECASE)
    used = set(GiftUse.objects.filter(booking__in=bookings).values_list("card", flat=True))
    notes = GiftCard.objects.exclude(note="").values_list("id", "note")
    return [card_id for card_id, note in notes if card_id in used or mention.search(note)]


def _ids(rows: Rows) -> list[int]:
    return list(rows.values_list("id", flat=True))
