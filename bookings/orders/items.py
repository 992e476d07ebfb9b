"""Gift cards, donations and memberships: into a basket, paid for, and refunded."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet, Sum
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from bookings import history
from bookings.customers import memberships
from bookings.db import locks, transactions
from bookings.errors import HoldEnded, Invalid, Refused
from bookings.inventory import gift_cards
from bookings.inventory.releases import close_open_payments
from bookings.models import GiftCard, GiftEntry, Item, LedgerEntry, Mail, Payment, Refund
from bookings.orders import ledger
from bookings.orders.choices import digest
from bookings.orders.refund_plans import in_refund_order
from bookings.orders.refunds import owe_refund, return_overpayment, withdraw_refund
from bookings.outbox import queue_for_order
from venues.models import Fund, MembershipPlan
from venues.money import format_money

# An item keeps nothing from anyone, so it may wait far longer than a hold.
KEPT_FOR = timedelta(hours=24)
MAX_PER_BASKET = 10
# The most that Stripe takes in one payment.
MAX_PRICE_MINOR = 99_999_999


def add_gift_card(
    *, buyer: str, nonce: str, amount_minor: int, currency: str, recipient: str = "", message: str = ""
) -> Item:
    wish = {"recipient": recipient, "message": message}
    return _add(
        Item(kind=Item.Kind.GIFT_CARD, currency=currency, price_minor=amount_minor, **wish), buyer, nonce
    )


def add_donation(*, buyer: str, nonce: str, fund: Fund, amount_minor: int) -> Item:
    """With no `buyer` it is in no basket, and only the payment that names it can buy it."""
    item = Item(kind=Item.Kind.DONATION, fund=fund, currency=fund.currency, price_minor=amount_minor)
    return _add(item, buyer, nonce)


def add_membership(*, buyer: str, nonce: str, plan_id: int) -> Item:
    """A basket is one person's, so it takes each kind once."""
    if not (plan := MembershipPlan.objects.filter(id=plan_id, is_open=True).first()):
        raise Refused(_("That membership is no longer on sale."))
    terms = {"currency": plan.currency, "price_minor": plan.price_minor, "tax_rate": plan.tax_rate}
    return _add(Item(kind=Item.Kind.MEMBERSHIP, plan=plan, **terms), buyer, nonce)


@transactions.whole_transaction
def _add(item: Item, buyer: str, nonce: str) -> Item:
    """The same form twice adds one. Once that has left the basket unpaid, the form adds it again."""
    if not 0 < item.price_minor <= MAX_PRICE_MINOR:
        most = format_money(MAX_PRICE_MINOR, item.currency)
        raise Invalid(_("Give an amount above zero, and of at most %s.") % most)
    if item.fund_id and not Fund.objects.filter(id=item.fund_id, is_open=True).exists():
        raise Refused(_("%s no longer takes donations.") % item.fund)
    item.buyer, item.expires_at = buyer, Now() + KEPT_FOR
    about = item.fund_id or item.plan_id
    item.nonce = digest(buyer, nonce, item.kind, about, item.price_minor, item.recipient, item.message)
    locks.lock_form(buyer or item.nonce)
    same = Item.objects.filter(nonce=item.nonce)
    if earlier := same.filter(Q(paid_at__isnull=False) | Q(expires_at__gt=Now())).first():
        return earlier
    if item.plan_id and (earlier := waiting(Q(buyer=buyer, plan=item.plan_id)).first()):
        return earlier
    if buyer and waiting(Q(buyer=buyer)).count() >= MAX_PER_BASKET:
        raise Refused(_("A basket can have at most %d gift cards and donations.") % MAX_PER_BASKET)
    same.update(nonce="")
    item.pk = None
    item.save()
    return same.get()


def waiting(whose: Q) -> QuerySet[Item]:
    return (
        Item.objects.filter(whose, paid_at=None, expires_at__gt=Now())
        .exclude(buyer="")
        .select_related("fund", "plan")
    )


@transactions.whole_transaction
def remove(*, item: Item) -> None:
    (item,) = locks.lock_together([], [item]).items
    if item.paid_at:
        raise HoldEnded
    history.change(item, expires_at=None, revision=item.revision + 1, recipient="", message="")
    close_open_payments(item)


def hand_over(items: Sequence[Item], now: datetime) -> None:
    """The locked items have been paid for. A gift card exists only from now on."""
    for item in items:
        entry = None
        if item.kind == Item.Kind.GIFT_CARD:
            card = GiftCard.objects.create(currency=item.currency)
            entry = gift_cards.post(card, item.price_minor, GiftEntry.Kind.BOUGHT)
        history.change(item, paid_at=now, gift_entry=entry)


def _held_of(item: Item) -> Counter[Payment]:
    entries = item.entries.filter(payment__applied=True).exclude(kind=LedgerEntry.Kind.OVERPAID).order_by()
    held = dict(entries.values_list("payment").annotate(Sum("amount_minor")))
    return in_refund_order({each: int(held[each.id]) for each in Payment.objects.filter(id__in=held)})


def _bought_card(item: Item) -> GiftCard | None:
    """Not one that was issued on its own page in the admin, whose money is changed there."""
    return item.card if item.gift_entry and item.gift_entry.kind == GiftEntry.Kind.BOUGHT else None


def _waiting_to_go_back(item: Item) -> list[Refund]:
    """Of an invoice's payment that seemed too much. If it was recorded by mistake, that money never came."""
    if item.kind != Item.Kind.INVOICE:
        return []
    waiting = {"reason": Refund.Reason.PAID_TOO_MUCH, "status": Refund.Status.TO_COLLECT}
    return list(Refund.objects.filter(payment__parts__item=item, **waiting))


def refundable_minor(item: Item) -> int:
    """Of a gift card, no more than is still on it."""
    if item.kind in (Item.Kind.DONATION, Item.Kind.MEMBERSHIP, Item.Kind.INVOICE):
        return _held_of(item).total() + sum(each.amount_minor for each in _waiting_to_go_back(item))
    card = _bought_card(item)
    return min(_held_of(item).total(), card.balance_minor) if card else 0


@transactions.whole_transaction
def refund(*, item: Item, amount_minor: int, nonce: str, staff_id: int) -> list[Refund]:
    """The same `nonce` refunds once."""
    (item,) = locks.lock_together([], [item]).items
    if amount_minor <= 0:
        raise Invalid("Give an amount above zero.")
    if earlier := list(Refund.objects.filter(payment__order=item.order_id or 0, nonce=nonce)):
        if sum(each.amount_minor for each in earlier) != amount_minor:
            raise Refused("This form has already made a refund of another amount. Open it again.")
        return earlier
    if item.gift_entry:
        (item.gift_entry.card,) = locks.lock_gift_cards([item.gift_entry.card_id])
    if amount_minor > (most := refundable_minor(item)):
        why = " The rest has been spent, is set aside for a hold, or has gone back." if item.card else ""
        raise Refused(f"At most {format_money(most, item.currency)} can be refunded.{why}")
    if amount_minor > _held_of(item).total():
        for unpaid in _waiting_to_go_back(item):
            withdraw_refund(unpaid)
    target, reason = ledger.Target(item_id=item.id), Refund.Reason.STAFF
    made = [
        owe_refund(payment, Counter({target: share}), reason, staff_id=staff_id, nonce=nonce)
        for payment, share in ledger.take(_held_of(item), amount_minor).items()
    ]
    follow_ledger([item.id], staff_id=staff_id)
    assert item.order
    # Taking back a payment of an invoice mostly puts right a slip, of which no one need hear.
    if item.kind != Item.Kind.INVOICE:
        queue_for_order(Mail.Kind.REFUNDED, item.order, occasion=nonce, refund_ids=[each.id for each in made])
    return made


def follow_ledger(item_ids: Iterable[int | None], *, staff_id: int | None = None) -> None:
    """After money has moved for these items, whose order is locked."""
    ids = list(filter(None, item_ids))
    bought = Item.objects.filter(id__in=ids, gift_entry__kind=GiftEntry.Kind.BOUGHT)
    for card in locks.lock_gift_cards(list(bought.values_list("gift_entry__card", flat=True))):
        gift_cards.follow_purchase(card, staff_id=staff_id)
    for order_id in set(
        Item.objects.filter(id__in=ids, kind=Item.Kind.INVOICE).values_list("order", flat=True)
    ):
        return_overpayment(order_id)
    memberships.follow_ledger(ids)
