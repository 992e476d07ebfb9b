"""The staff's search for bookings, across all shows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.core.exceptions import ValidationError
from django.db.models import BooleanField, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Coalesce

from bookings.errors import Invalid
from bookings.models import (
    Booking,
    ImportedTicket,
    LedgerEntry,
    Line,
    Order,
    Payment,
    PaymentPart,
    Place,
    Refund,
    SeasonTicket,
    Ticket,
)
from bookings.models.base import plain_code
from venues.emails import clean_email
from venues.models import Seat, Show

# Room for the longest e-mail address, and for any full name. Each word is another condition.
MAX_LENGTH, MAX_WORDS = 254, 16

_ROW_AND_NUMBER = re.compile(r"([^\W\d]+)-?(\d.*)")


class Searchable(Func):
    """Text without case or accents. The SQL function and its indexes are in a migration."""

    function = "searchable"
    arg_joiner = " || ' ' || "
    output_field = TextField()


class IsAmong(Func):
    """Of an array. With `IN`, the planner expects many matches, and reads the whole table to meet them."""

    template = "%(expressions)s)"
    arg_joiner = " = ANY("
    output_field = BooleanField()


def check_length(term: str) -> None:
    if len(term) > MAX_LENGTH or len(term.split()) > MAX_WORDS:
        raise Invalid(f"A search can have at most {MAX_WORDS} words and {MAX_LENGTH} characters.")


def find_bookings(term: str) -> QuerySet[Booking]:
    """By reference, ticket code, seat or provider's reference, or by part of a name or e-mail address."""
    term = term[:MAX_LENGTH].replace("\0", " ").strip()
    # A bounce or a reply has the domain as mail servers write it.
    if "@" in term and "xn--" in term:
        with suppress(ValidationError):
            term = clean_email(term)
    # A lone apostrophe or accent folds to nothing, which every name contains.
    words = [word for word in term.replace(",", " ").split() if any(map(str.isalnum, word))][:MAX_WORDS]
    if not words:
        return Booking.objects.none()
    person = Q(*(Q(words__contains=Searchable(Value(word))) for word in words))
    buyers = Booking.objects.alias(words=Searchable("name", "email")).exclude(name="", email="")
    holders = Ticket.objects.alias(words=Searchable("holder_name", "holder_email")).exclude(holder_email="")
    code = plain_code(term)
    once_called = Order.objects.filter(old_reference__iexact=term)
    barcodes = ImportedTicket.with_barcode(code)
    by_page = Payment.objects.filter(session_ref=term).exclude(session_ref="")
    # The index of charges begins with the provider.
    by_charge = Payment.objects.filter(provider__in=Payment.PROVIDERS, charge_ref=term).exclude(charge_ref="")
    by_refund = Refund.objects.filter(provider_ref=term).exclude(provider_ref="")
    others: list[QuerySet] = [
        Booking.objects.filter(reference=code).values_list("id"),
        holders.filter(person).values_list("booking_id"),
        Ticket.objects.filter(code=code).values_list("booking_id"),
        _nights_of(SeasonTicket.objects.filter(code=code).values("id")),
        Booking.objects.filter(order__reference=code).values_list("id"),
        Booking.objects.filter(order__in=once_called.exclude(old_reference="")).values_list("id"),
        Ticket.objects.filter(id__in=barcodes.values("ticket")).values_list("booking_id"),
        _nights_of(barcodes.values("season_ticket")),
        PaymentPart.objects.filter(payment__in=by_page).values_list("booking_id"),
        PaymentPart.objects.filter(payment__in=by_charge).values_list("booking_id"),
        LedgerEntry.objects.filter(refund__in=by_refund).values_list("booking_id"),
        *(
            _sitting_in(seats).values_list(Coalesce("resale__ticket__booking_id", "booking_id"))
            for seats in _seats_meant(words)
            if seats
        ),
    ]
    # A union, because each part has its own index and an OR would use none of them.
    ids = buyers.filter(person).values_list("id").union(*(each.order_by() for each in others))
    return Booking.objects.filter(IsAmong("id", ArraySubquery(ids)))


def _nights_of(season_ticket_ids: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
    lines = Line.objects.filter(IsAmong("season_ticket", ArraySubquery(season_ticket_ids)))
    return lines.values_list("booking_id")


def _seats_meant(words: list[str]) -> Iterator[QuerySet[Seat]]:
    """The ways to read "B12", "row B seat 12" or "Stalls, 3 12"."""
    words = [word for word in words if word.lower() not in ("row", "seat")]
    if not words or not any(map(str.isdigit, words[-1])):
        return
    if joined := _ROW_AND_NUMBER.fullmatch(words[-1]):
        yield _seats(words[:-1], *joined.groups())
    if len(words) > 1:
        yield _seats(words[:-2], *words[-2:])


def _seats(section: list[str], row: str, number: str) -> QuerySet[Seat]:
    seats = Seat.objects.filter(row__iexact=row, number__iexact=number)
    in_section = (Q(words__contains=Searchable(Value(word))) for word in section)
    return seats.alias(words=Searchable("section__name")).filter(*in_section)


def _sitting_in(seats: QuerySet[Seat]) -> QuerySet[Place]:
    # Naming the shows lets the index on show and seat serve.
    shows = Show.objects.filter(venue__in=seats.values("section__venue"))
    return Place.objects.filter(Place.TAKEN, show__in=shows, seat__in=seats)
