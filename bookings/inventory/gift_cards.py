"""The gift cards' ledger. Every change of a balance is an entry, and no balance goes below zero."""

from collections.abc import Mapping

from django.db.models import F, Q, Sum
from django.utils.translation import gettext as _

from bookings.db import locks, transactions
from bookings.errors import Refused, Unavailable
from bookings.inventory.stock import Lacking, overdue_holds
from bookings.models import Booking, GiftCard, GiftEntry, LedgerEntry
from bookings.models.base import plain_code

Kind = GiftEntry.Kind


def find_card(typed: str) -> GiftCard | None:
    return GiftCard.objects.filter(code=plain_code(typed[:100])).first()


def post(card: GiftCard, amount_minor: int, kind: str, **about: object) -> GiftEntry:
    """Add to the balance, or take from it. `about` may give booking, staff_id, method and nonce."""
    enough = GiftCard.objects.filter(id=card.id, balance_minor__gte=-amount_minor)
    if not enough.update(balance_minor=F("balance_minor") + amount_minor):
        raise Refused(_("The gift card does not have that much left."))
    card.balance_minor += amount_minor
    entry = GiftEntry.objects.create(card=card, amount_minor=amount_minor, kind=kind, **about)
    if kind in (Kind.RETURNED, Kind.REFUNDED):
        follow_purchase(card)
    return entry


def follow_purchase(card: GiftCard, *, staff_id: int | None = None) -> None:
    """A locked card that was bought keeps no more of its price than we do.

    What is spent when a bank takes the price back comes off when it returns to the card.
    """
    bought = card.entries.filter(kind__in=[Kind.BOUGHT, Kind.PURCHASE_BACK]).values_list("amount_minor")
    if not (given := [amount for (amount,) in bought]):
        return
    kept = LedgerEntry.objects.filter(item__gift_entry__card=card, payment__applied=True)
    total = kept.exclude(kind=LedgerEntry.Kind.OVERPAID).aggregate(sum=Sum("amount_minor", default=0))
    card.refresh_from_db(fields=["balance_minor"])
    if change := max(int(total["sum"]) - sum(given), -card.balance_minor):
        post(card, change, Kind.PURCHASE_BACK, staff_id=staff_id)


def issue(
    *, amount_minor: int, currency: str, nonce: str, note: str = "", kind: str = Kind.ISSUED, **about: object
) -> GiftCard:
    """A new card. The same `nonce` gives the same one."""
    with transactions.all_or_busy():
        locks.lock_form(nonce)
        if earlier := GiftEntry.objects.filter(nonce=nonce).first():
            return earlier.card
        card = GiftCard.objects.create(currency=currency, note=note)
        post(card, amount_minor, kind, nonce=nonce, **about)
        return card


def adjust(*, card: GiftCard, amount_minor: int, nonce: str, staff_id: int, method: str = "") -> None:
    with transactions.all_or_busy():
        locks.lock_form(nonce)
        if not GiftEntry.objects.filter(nonce=nonce).exists():
            post(card, amount_minor, Kind.ADJUSTED, nonce=nonce, staff_id=staff_id, method=method)


def reserved_by(booking: Booking) -> dict[int, int]:
    entries = GiftEntry.objects.filter(booking=booking, kind__in=[Kind.RESERVED, Kind.RETURNED]).order_by()
    totals = entries.values_list("card").annotate(Sum("amount_minor"))
    return {card_id: -int(total) for card_id, total in totals if total}


def set_reserved(
    booking: Booking, wanted: Mapping[int, int], *, or_less: int | None = None
) -> dict[int, int]:
    """Make the locked booking have so much of each card, and nothing of any other.

    The card `or_less` may give what it has. Returns how much the booking has of each.
    """
    had, got = reserved_by(booking), {}
    for card in locks.lock_gift_cards({*had, *wanted}):
        own, amount = had.get(card.id, 0), wanted.get(card.id, 0)
        if amount > own + card.balance_minor:
            amount = own + card.balance_minor
            overdue = overdue_holds(Q(gift_uses__card=card), booking)
            if overdue or card.id != or_less or not amount:
                raise Lacking(Unavailable(_why_empty(card, booking)), overdue)
        if amount != own:
            post(card, own - amount, Kind.RESERVED if amount > own else Kind.RETURNED, booking=booking)
        if amount:
            got[card.id] = amount
    return got


def _why_empty(card: GiftCard, booking: Booking) -> str:
    empty = _("There is no money left on that gift card.")
    holds = Booking.objects.filter(gift_uses__card=card, status=Booking.Status.HELD).exclude(id=booking.id)
    if holds.exists():
        return empty + " " + _("Another unpaid booking is using it, until that hold ends.")
    return empty
