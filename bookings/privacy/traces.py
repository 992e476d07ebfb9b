"""Finds what is kept about one person."""

import re
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from bookings.customers import records
from bookings.customers.records import with_address
from bookings.errors import Invalid
from bookings.models import Billing, Booking, Customer, GiftCard, GiftUse, Item, WaitlistEntry
from bookings.orders.limits import email_key
from bookings.privacy import kinds
from bookings.privacy.kinds import Kind, Rows
from venues.emails import clean_email


@dataclass(frozen=True)
class Traces:
    # The address that was asked about, and any others of that customer.
    emails: list[str]
    ids: dict[Kind, list[int]]

    @property
    def email(self) -> str:
        return next(iter(self.emails), "")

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
    customer = records.of_address(email)
    others = (
        [each for each in records.addresses(customer) if each.lower() != email.lower()] if customer else []
    )
    return _traces([email, *others], customer)


def traces_of(customer: Customer) -> Traces:
    """Also for one who has no address."""
    return _traces(sorted(records.addresses(customer), key=lambda each: each != customer.email), customer)


def _traces(emails: list[str], customer: Customer | None) -> Traces:
    theirs, family = with_address(emails), records.family(customer) if customer else Customer.objects.none()
    named = list(records.bookings_of(customer) if customer else Booking.objects.filter(theirs))
    entries = list(WaitlistEntry.objects.filter(theirs))
    browsers = {row.buyer for row in named} | {row.buyer for row in entries}
    given = list(records.items_of(customer) if customer else Item.objects.filter(theirs))
    # A payment of their invoice has their name, beside the address of whoever pays it.
    given += Item.objects.filter(kind=Item.Kind.INVOICE, order__in={each.order_id for each in named} - {None})
    browsers |= {row.buyer for row in given}
    browsers.discard("")
    # Holds that their browser gave up before an address was typed, and bookings that they exchanged.
    nameless = Q(buyer__in=browsers, name="", email="")
    own = Q(id__in=_with_those_replaced({each.id for each in named}))
    bookings = _ids(kinds.BOOKINGS.unwiped(own | nameless))
    tickets = list(kinds.HOLDERS.unwiped(with_address(emails, "holder_email")))
    items = _ids(kinds.ITEMS.unwiped(Q(id__in=[each.id for each in given]) | nameless))
    covered = Q(booking__in=bookings, ticket=None) | Q(ticket__in=tickets)
    names = {booking.name for booking in named} | {ticket.holder_name for ticket in tickets}
    orders = {each.order_id for each in named} | {each.order_id for each in given}
    billings = Billing.objects.filter(theirs | Q(order__in=orders - {None}))
    return Traces(
        emails,
        {
            kinds.BOOKINGS: bookings,
            kinds.ITEMS: items,
            kinds.HOLDERS: [ticket.id for ticket in tickets],
            kinds.PAYMENTS: _ids(
                kinds.PAYMENTS.unwiped(theirs, ~Q(bookings__in=bookings), ~Q(parts__item__in=items))
            ),
            kinds.MAILS: _ids(kinds.MAILS.unwiped(with_address(emails, "to"), ~covered)),
            kinds.WAITLIST: [entry.id for entry in entries],
            kinds.ADMISSIONS: _ids(kinds.ADMISSIONS.unwiped(buyer__in=browsers)),
            kinds.REQUESTS: _ids(kinds.REQUESTS.unwiped(buyer__in=browsers)),
            kinds.NOTES: _cards_about([*emails, *(name for name in names if " " in name)], bookings, family),
            kinds.BILLINGS: _ids(kinds.BILLINGS.unwiped(id__in=billings)),
            kinds.INVOICES: _ids(kinds.INVOICES.unwiped(billing__in=billings)),
            kinds.CUSTOMERS: _ids(kinds.CUSTOMERS.unwiped(id__in=family)),
        },
    )


def other_spellings(email: str) -> list[str]:
    """Addresses that are probably the same mailbox. Only staff can tell whether they are the same person."""
    similar = Booking.objects.filter(email_key=email_key(email)).exclude(with_address([email]))
    return sorted(set(similar.exclude(email_key="").values_list(Lower("email"), flat=True)))


def _with_those_replaced(booking_ids: set[int]) -> set[int]:
    earlier = set(filter(None, Booking.objects.filter(id__in=booking_ids).values_list("replaces", flat=True)))
    return booking_ids | _with_those_replaced(earlier) if earlier else booking_ids


def _cards_about(words: list[str], bookings: list[int], family: QuerySet[Customer]) -> list[int]:
    """Notes that give an address or a full name, and those of the cards that they have or paid with."""
    either = "|".join(map(re.escape, words)) or "(?!)"
    mention = re.compile(rf"(?<![\w.+-])(?:{either})(?![\w-]|\.\w)", re.IGNORECASE)
    used = set(GiftUse.objects.filter(booking__in=bookings).values_list("card", flat=True))
    used |= set(GiftCard.objects.filter(customer__in=family).values_list("id", flat=True))
    notes = GiftCard.objects.exclude(note="").values_list("id", "note")
    return [card_id for card_id, note in notes if card_id in used or mention.search(note)]


def _ids(rows: Rows) -> list[int]:
    return list(rows.values_list("id", flat=True))
