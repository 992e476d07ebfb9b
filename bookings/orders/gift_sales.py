"""Gift cards at the counter. Money that is taken for one, or handed back from one, is an order of its own."""

from collections import Counter

from bookings.db import transactions
from bookings.inventory import gift_cards
from bookings.models import GiftCard, GiftEntry, Item, Order, Payment, PaymentPart, Refund
from bookings.orders import ledger
from bookings.orders.refunds import owe_refund
from bookings.webhooks import topics


def issue_card(
    *, amount_minor: int, currency: str, nonce: str, staff_id: int, method: str = "", note: str = ""
) -> GiftCard:
    """With no `method` it is given away. The same `nonce` gives the same card."""
    with transactions.all_or_busy():
        card = gift_cards.issue(
            amount_minor=amount_minor,
            currency=currency,
            nonce=nonce,
            note=note,
            staff_id=staff_id,
            method=method,
        )
        _book_money(nonce)
    return card


def adjust_card(*, card: GiftCard, amount_minor: int, nonce: str, staff_id: int, method: str = "") -> None:
    """Below zero, the amount is taken off the card and, with a `method`, handed back."""
    with transactions.all_or_busy():
        gift_cards.adjust(card=card, amount_minor=amount_minor, nonce=nonce, staff_id=staff_id, method=method)
        _book_money(nonce)


def _book_money(nonce: str) -> None:
    entry = GiftEntry.objects.filter(nonce=nonce, item=None).exclude(method="").select_related("card").first()
    if not entry:
        return
    currency, amount_minor, is_sale = entry.card.currency, abs(entry.amount_minor), entry.amount_minor > 0
    order = Order.objects.create(currency=currency)
    kind = Item.Kind.GIFT_CARD if is_sale else Item.Kind.CASH_OUT
    item = Item.objects.create(
        order=order,
        kind=kind,
        currency=currency,
        price_minor=amount_minor,
        gift_entry=entry,
        paid_at=entry.at,
    )
    part = PaymentPart(item=item, amount_minor=amount_minor)
    if is_sale:
        ledger.record_payment(order.id, part, currency=currency, method=entry.method, staff_id=entry.staff_id)
        topics.order_confirmed(order.id, [], [item])
        return
    by_card = {"method": Payment.Method.GIFT, "gift_card_id": entry.card_id}
    payment = ledger.record_payment(order.id, part, currency=currency, **by_card)
    shares = Counter({ledger.Target(item_id=item.id): amount_minor})
    owe_refund(payment, shares, Refund.Reason.STAFF, staff_id=entry.staff_id, method=entry.method)
