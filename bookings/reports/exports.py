"""What the exports hold. Columns are named one by one, so no token or pay-page address can slip in."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from bookings.customers import consent
from bookings.invoices.charges import Charge, by_rate
from bookings.models import Code, Consent, Customer, Invoice, LedgerEntry, Question, Ticket
from bookings.models.base import in_fours
from bookings.reports import houses
from bookings.reports.cash_up import Till
from bookings.reports.scope import Scope
from bookings.reports.sheets import Cell, Sheet
from bookings.reports.takings import Row, takings
from venues.models.halls import seat_name
from venues.money import to_major
from venues.times import to_wall_clock

ROWS_PER_QUERY, IDS_PER_QUERY = 2000, 100_000
BREAKDOWNS = {
    "day": "Day",
    "production_id": "Production",
    "show_id": "Show",
    "zone": "Zone",
    "type": "Ticket type",
    "channel": "Channel",
    "method": "Payment method",
    "rate": "Tax rate",
}


def in_batches(rows: QuerySet[Any], *fields: str) -> Iterator[Any]:
    """By id, a query at a time: a server-side cursor would not survive a connection pooler."""
    named, last_id = rows.order_by("id").values_list("id", *fields, named=True), 0
    # Asked for its first rows by id, the planner would walk the table from there for each batch.
    in_order = rows.order_by(F("id") + 0).values_list("id", flat=True)
    while ids := list(in_order.filter(id__gt=last_id)[:IDS_PER_QUERY]):
        for start in range(0, len(ids), ROWS_PER_QUERY):
            yield from named.filter(id__in=ids[start : start + ROWS_PER_QUERY])
        if len(ids) < IDS_PER_QUERY:
            return
        last_id = ids[-1]


def _clock(instant: datetime | None, scope: Scope) -> datetime | None:
    return to_wall_clock(instant, scope.timezone).replace(microsecond=0) if instant else None


def tickets(scope: Scope) -> Sheet:
    """Those of the scope's shows, or those sold on its days. A replaced ticket gives way to its successor."""
    header = [
        *("Booking", "Ticket", "Status", "Show", f"Starts ({scope.timezone})", "Zone", "Seat", "Ticket type"),
        *("Buyer", "E-mail", "Holder", "Holder's e-mail", "Channel", "Comp", "Code", "Currency", "Price"),
        *("Discount", "Fee", "Tax rate", "Tax", "Sold", "Admitted"),
    ]
    asked = list(Question.objects.all())
    return Sheet("Tickets", [*header, *(each.label for each in asked)], _ticket_rows(scope, asked))


def _ticket_rows(scope: Scope, asked: list[Question]) -> Iterator[Sequence[Cell]]:
    sold = Ticket.objects.filter(scope.during("booking__confirmed_at"), scope.bookings())
    seat = [f"line__seat__{name}" for name in ("section__name", "row", "number", "row_label", "seat_label")]
    of_booking = ("reference", "name", "email", "channel", "is_comp", "currency", "confirmed_at")
    of_line = ("price_minor", "discount_minor", "fee_minor", "tax_rate", "tax_minor", "is_free")
    answers = {f"answer_{each.id}": _answer_to(each) for each in asked}
    for row in in_batches(
        sold.exclude(status=Ticket.Status.REPLACED).annotate(**answers),
        *answers,
        *("code", "status", "holder_name", "holder_email", "admitted_at", *seat),
        *("booking__show__production__title", "booking__show__starts_at"),
        *(f"booking__{name}" for name in of_booking),
        *(f"line__{name}" for name in ("zone__name", "ticket_type__name", "code__text", *of_line)),
    ):
        currency = row.booking__currency
        yield (
            *(row.booking__reference, in_fours(row.code), row.status, row.booking__show__production__title),
            *(_clock(row.booking__show__starts_at, scope), row.line__zone__name),
            seat_name(*(getattr(row, name) for name in seat)) if row.line__seat__number else "",
            *(row.line__ticket_type__name, row.booking__name, row.booking__email, row.holder_name),
            *(
                row.holder_email,
                row.booking__channel,
                "yes" if row.booking__is_comp or row.line__is_free else "",
            ),
            *(_code_name(row.line__code__text), currency, to_major(row.line__price_minor, currency)),
            *(to_major(row.line__discount_minor, currency), to_major(row.line__fee_minor, currency)),
            *(row.line__tax_rate, to_major(row.line__tax_minor, currency)),
            *(_clock(row.booking__confirmed_at, scope), _clock(row.admitted_at, scope)),
            *(getattr(row, name) for name in answers),
        )


def _answer_to(question: Question) -> F | Subquery:
    if question.is_name:
        return F("line__guest_name")
    own = Q(line=OuterRef("line")) | Q(line=None)
    return Subquery(question.answers.filter(own, booking=OuterRef("booking")).values("text")[:1])


def _code_name(text: str | None) -> str | None:
    return "Membership" if text and text.startswith(Code.OF_A_MEMBER) else text


def money(scope: Scope) -> Sheet:
    """The ledger. An exchange is no new money, so the file for a run of days leaves it out."""
    header = [
        *("Kind", "Number", f"When ({scope.timezone})", "Currency", "Amount", "Method", "Status", "Reason"),
        *("Staff", "Provider's reference", "Booking", "Buyer", "E-mail", "Channel", "Show", "Starts"),
        *("Order", "Item"),
    ]
    return Sheet("Payments and refunds", header, _money_rows(scope))


def _money_rows(scope: Scope) -> Iterator[Sequence[Cell]]:
    entries = LedgerEntry.objects.filter(scope.during("at"), scope.bookings())
    of_payment = ("id", "method", "staff__username", "charge_ref", "currency", "order__reference")
    of_refund = ("id", "method", "staff__username", "provider_ref", "status", "reason")
    of_booking = [
        f"booking__{name}" for name in ("reference", "name", "email", "channel", "show__production__title")
    ]
    for row in in_batches(
        entries.exclude(kind=LedgerEntry.Kind.EXCHANGE) if scope.is_of_days else entries,
        *("kind", "at", "amount_minor", "item__kind", "booking__show__starts_at", *of_booking),
        *(f"payment__{name}" for name in of_payment),
        *(f"refund__{name}" for name in of_refund),
    ):
        what = "refund" if row.refund__id else "payment"
        number, method, staff = (getattr(row, f"{what}__{name}") for name in of_payment[:3])
        yield (
            *("refund" if row.refund__id else row.kind, number, _clock(row.at, scope), row.payment__currency),
            *(to_major(row.amount_minor, row.payment__currency), method),
            *(row.refund__status or "paid", row.refund__reason or "", staff),
            row.refund__provider_ref if row.refund__id else row.payment__charge_ref,
            *(getattr(row, name) for name in of_booking),
            *(_clock(row.booking__show__starts_at, scope), row.payment__order__reference, row.item__kind),
        )


def breakdowns(scope: Scope) -> Sheet:
    """All in one table, to be filtered by its first column. Each breakdown has the same total."""
    header = ["Breakdown", "Item", "Currency", "Tickets", "Comps", "Extras", "Tax included", "Takings"]
    header.append("Booking fees included")
    rows: list[Sequence[Cell]] = [
        (
            f"Day ({scope.timezone})" if name == "day" else title,
            *(row.label, each.currency),
            # A payment is for a whole booking, so no ticket or tax belongs to one method.
            *([None] * 4 if name == "method" else _goods(row, each.currency)),
            to_major(row.takings_minor, each.currency),
            None if name == "method" else to_major(row.fee_minor, each.currency),
        )
        for each in takings(scope)
        for name, title in BREAKDOWNS.items()
        for row in each.by[name]
    ]
    return Sheet("Takings", header, rows)


def _goods(row: Row, currency: str) -> list[Cell]:
    return [row.tickets, row.comps, row.extras, to_major(row.tax_minor, currency)]


def places(scope: Scope) -> Sheet:
    shows = houses.shows_in(scope)
    by_zone = houses.houses_by_zone([show.id for show in shows])
    header = [
        "Show",
        f"Starts ({scope.timezone})",
        "Venue",
        "Zone",
        *map(str.capitalize, houses.House._fields),
    ]
    rows: list[Sequence[Cell]] = [
        (show.production.title, _clock(show.starts_at, scope), show.venue.name, zone, *house, house.free)
        for show in shows
        for zone, house in by_zone[show.id].items()
    ]
    return Sheet("Places", [*header, "Free"], rows)


def tills(counted: list[Till]) -> Sheet:
    header = ["Staff", "Method", "Currency", "Sales", "Taken", "Refunds", "Handed back", "Net"]
    rows: list[Sequence[Cell]] = [
        (
            *(till.staff, till.label, till.currency, till.sales, to_major(till.taken_minor, till.currency)),
            *(till.refunds, to_major(till.handed_back_minor, till.currency)),
            to_major(till.net_minor, till.currency),
        )
        for till in counted
    ]
    return Sheet("Cash-up", header, rows)


def news_list() -> Sheet:
    """For a mailing tool. Each row has the link that withdraws that person's consent."""
    header = ["E-mail", "Name", "Language", "Consent given (UTC)", "How", "Wording", "Unsubscribe link"]
    return Sheet("News list", header, _news_rows())


def _news_rows() -> Iterator[Sequence[Cell]]:
    of_customer = [
        f"customer__{name}" for name in ("email", "name", "merged_into__name", "language", "token")
    ]
    for row in in_batches(consent.standing(), "customer", "at", "source", "wording", *of_customer):
        path = Customer(id=row.customer, token=row.customer__token).news_path
        yield (
            *(
                row.customer__email,
                row.customer__name or row.customer__merged_into__name,
                row.customer__language,
            ),
            *(_clock(row.at, Scope("UTC")), Consent.Source(row.source).label, row.wording),
            settings.SITE_URL + path,
        )


def invoices(scope: Scope) -> Sheet:
    """Those issued on the scope's days, with a row for each tax rate."""
    header = ["Number", "Kind", "Issued", "Due", "Order", "Made out to", "Tax number", "Their order number"]
    header += ["Corrects", "Currency", "Tax rate", "Before tax", "Tax", "Total"]
    issued = Invoice.objects.filter(issued_on__range=(scope.first, scope.last))
    return Sheet("Invoices", header, _invoice_rows(issued))


def _invoice_rows(issued: QuerySet[Invoice]) -> Iterator[Sequence[Cell]]:
    named = ["issued_on", "due_on", "billing__order__reference", "buyer_name", "buyer_tax_number"]
    named += ["buyer_reference", "corrects__number", "currency"]
    for row in in_batches(issued, "number", "total_minor", "charges", *named):
        for rate, net, tax in by_rate(Charge(**stored) for stored in row.charges):
            yield (
                *(row.number, "Credit note" if row.total_minor < 0 else "Invoice"),
                *(*(getattr(row, name) for name in named), rate),
                *(to_major(amount_minor, row.currency) for amount_minor in (net, tax, net + tax)),
            )
