"""Gift cards from a file, with what is left on them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.utils import timezone

from bookings.db import transactions
from bookings.imports import people
from bookings.imports.people import People, Person
from bookings.imports.reports import Report, name_lines
from bookings.imports.tables import BadLine, Record, Table
from bookings.inventory import gift_cards
from bookings.models import Code, GiftCard, GiftEntry
from bookings.orders.choices import digest
from venues.models import Show
from venues.money import format_money, validate_currency
from venues.plans.plan import PlanError

LONGEST_CODE = 40
# A code is as good as money, and a shorter one can be guessed.
SHORTEST_CODE = 8


class _Card(NamedTuple):
    line: int
    code: str
    currency: str
    balance_minor: int
    note: str
    owner: Person

    @property
    def nonce(self) -> str:
        return digest("imported card", self.code)


def import_cards(table: Table, report: Report, *, currency: str, save: bool) -> Iterator[None]:
    """Yields after each batch."""
    if not {"card", "balance"} <= table.columns.keys():
        raise PlanError(
            "Gift cards need a column with their code and one with their balance. Say which they are."
        )
    currency = currency or Show.objects.order_by("id").values_list("currency", flat=True).last() or "EUR"
    owners, cards, orders = People(), dict[str, _Card](), table.orders_for("expires")
    for record in table.records:
        try:
            card = _read(record, currency, orders, owners)
            if card.code in cards:
                raise BadLine(f"Its code is on line {cards[card.code].line} too.")
            cards[card.code] = card
        except BadLine as problem:
            report.left_out.append((record.line, str(problem)))
    owners.warn(report)
    if short := [each.line for each in cards.values() if len(each.code) < SHORTEST_CODE]:
        report.warnings.append(
            f"{name_lines(short)}: A code of under {SHORTEST_CODE} characters can be guessed, so the "
            "card gets a new one. Staff find it by the old code, which is in its note."
        )
    if any(table.cells_of("expires")):
        report.warnings.append("Gift cards do not expire here. Those that have not expired yet will not.")
    for batch in people.batches(list(cards.values())):
        new = _new(batch, report)
        stored = _store(new) if save else new
        report.already += len(new) - len(stored)
        for card in stored:
            report.new += 1
            report.add_worth(card.balance_minor, card.currency)
            report.note([f"…{card.code[-4:]}", format_money(card.balance_minor, card.currency), card.note])
        yield


def _read(record: Record, usual: str, orders: list[str], owners: People) -> _Card:
    record.require_whole()
    if not (code := record.code("card", LONGEST_CODE)):
        raise BadLine("It has no code.")
    currency = record.text("currency").upper() or usual.upper()
    try:
        validate_currency(currency)
    except ValidationError as error:
        raise BadLine(error.messages[0]) from None
    balance_minor, expires = record.amount_minor("balance", currency), record.moment("expires", orders)
    if not balance_minor or record.flag("is_test") or (expires and expires.date() < timezone.localdate()):
        raise BadLine("The card is empty, has expired or was a test.")
    owner = owners.on(record)
    old = f"Old code {record.text('card')}" if len(code) < SHORTEST_CODE else ""
    note = " · ".join(filter(None, [old, owner.name, record.text("notes", 2000)]))
    return _Card(record.line, code, currency, balance_minor, note[:200], owner)


def _new(batch: Sequence[_Card], report: Report) -> list[_Card]:
    codes = [each.code for each in batch]
    in_use = {*GiftCard.objects.filter(code__in=codes).values_list("code", flat=True)}
    in_use |= {*Code.objects.filter(text__in=codes).values_list("text", flat=True)}
    # Read last, so that a card which another import has just added is not taken for a clash.
    done = _done(batch)
    report.already += len(done)
    new = [each for each in batch if each.nonce not in done]
    clash = "A gift card or a discount code here has the same code."
    report.left_out += [(each.line, clash) for each in new if each.code in in_use]
    return [each for each in new if each.code not in in_use]


def _done(batch: Sequence[_Card]) -> set[str]:
    return set(
        GiftEntry.objects.filter(nonce__in=[each.nonce for each in batch]).values_list("nonce", flat=True)
    )


@transactions.whole_transaction
def _store(batch: Sequence[_Card]) -> list[_Card]:
    people.lock_imports()
    done = _done(batch)
    new = [each for each in batch if each.nonce not in done]
    owners = [each.owner for each in new if each.owner.email]
    people.add_missing(owners)
    customers = people.known(owners)
    for each in new:
        own = {"code": each.code} if len(each.code) >= SHORTEST_CODE else {}
        card = GiftCard.objects.create(
            currency=each.currency, note=each.note, customer=customers.get(each.owner.key), **own
        )
        gift_cards.post(card, each.balance_minor, GiftEntry.Kind.IMPORTED, nonce=each.nonce)
    return new
