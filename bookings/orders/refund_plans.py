"""Plans a refund: how much goes back, by which method, and who must act.

Previews, mails and the refund itself all use the plan, and describe it in the sentences below.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from bookings import modes
from bookings.models import Booking, ExtraLine, GiftCard, Payment, Refund, Ticket
from bookings.orders import ledger
from venues.money import format_money

Method, Status = Payment.Method, Refund.Status

# Gift money goes back first, so that a refund never turns it into cash. What the site can send by itself
# comes before what needs someone at the counter.
METHOD_ORDER = [
    Method.GIFT,
    Method.INVOICE,
    Method.ONLINE,
    Method.TERMINAL,
    Method.CASH,
    Method.TRANSFER,
    Method.PREVIOUS,
    Method.AGENT,
]


class Way(StrEnum):
    """How money gets back to the buyer."""

    GIFT_CARD = auto()
    # A seller's choice: a gift card in place of the money.
    CREDIT = auto()
    CREDIT_NOTE = auto()
    PROVIDER = auto()
    # The provider refunds nothing while the buyer's bank decides a dispute.
    AFTER_DISPUTE = auto()
    # Staff hand it over there and then; or no one is at the counter, and the buyer comes for it.
    BY_HAND = auto()
    TO_COLLECT = auto()
    # These two are never planned.
    FAILED = auto()
    BY_BANK = auto()


class Share(NamedTuple):
    """The part of a refund that goes back one way."""

    way: Way
    method: str
    card: GiftCard | None
    currency: str
    amount_minor: int


@dataclass(frozen=True)
class RefundPlan:
    booking: Booking
    tickets: list[Ticket]
    # Those that were asked for and, if no ticket is left, all the others.
    extras: list[ExtraLine]
    ends_booking: bool
    # The price of what goes. Earlier refunds by amount, or a lost dispute, may have left less than that.
    worth_minor: int
    back: Counter[Payment]
    # In an exchange: what moves on to the new booking instead.
    moved: Counter[Payment]
    at_counter: bool
    # In a resale: what we keep of the price, and whether the seller takes the rest as credit.
    fee_minor: int = 0
    as_credit: bool = False

    @property
    def amount_minor(self) -> int:
        return self.back.total()

    @property
    def shares(self) -> list[Share]:
        return planned_shares(self.back.items(), at_counter=self.at_counter, as_credit=self.as_credit)

    def way_for(self, payment: Payment) -> Way:
        return way_back(payment, at_counter=self.at_counter, as_credit=self.as_credit)


def plan_refund(
    booking: Booking,
    *,
    tickets: Collection[Ticket] = (),
    extras: Collection[ExtraLine] = (),
    amount_minor: int = 0,
    credit_minor: int = 0,
    at_counter: bool,
    fee_minor: int = 0,
    as_credit: bool = False,
) -> RefundPlan:
    """For valid tickets, extras or a plain amount. `credit_minor` of their price goes into an exchange.

    The fee of a resale stays on the booking, and only a refund by amount can return it later.
    """
    staying = booking.tickets.filter(status=Ticket.Status.VALID).exclude(id__in=[each.id for each in tickets])
    ends_booking = bool(tickets) and not staying.exists()
    if ends_booking and booking.has_addons:
        extras = list(booking.extra_lines.filter(refunded=False))
    worth = amount_minor + sum(each.line.price_minor for each in tickets)
    worth += sum(each.price_minor for each in extras)
    held = in_refund_order(ledger.balance_of(booking))
    if not amount_minor:
        held = ledger.take(held, held.total() - ledger.resale_fees_minor(booking))
    fee_minor = min(fee_minor, held.total())
    back = ledger.take(held, min(worth - credit_minor, held.total()) - fee_minor)
    moved = ledger.take(held - back, credit_minor)
    return RefundPlan(
        booking,
        list(tickets),
        list(extras),
        ends_booking,
        worth,
        back,
        moved,
        at_counter,
        fee_minor,
        as_credit,
    )


def in_refund_order(held: Mapping[Payment, int]) -> Counter[Payment]:
    payments = sorted(held, key=lambda each: (METHOD_ORDER.index(Method(each.method)), -each.id))
    return Counter({payment: held[payment] for payment in payments})


def way_back(
    payment: Payment, *, at_counter: bool, as_credit: bool = False, api_key_id: int | None = None
) -> Way:
    """`api_key_id` is the key that asks for the refund."""
    if payment.method == Method.GIFT:
        return Way.GIFT_CARD
    if payment.method == Method.INVOICE:
        return Way.CREDIT_NOTE
    # Money that a bank may take back, or that never was real, must not become credit.
    if as_credit and not payment.is_disputed and not modes.is_left_from_testing(payment):
        return Way.CREDIT
    if payment.method == Method.ONLINE:
        return Way.AFTER_DISPUTE if payment.is_disputed else Way.PROVIDER
    if payment.method == Method.AGENT:
        return Way.BY_HAND if api_key_id == payment.staff_id else Way.TO_COLLECT
    # No one at the counter has the previous system's money to hand over.
    return Way.BY_HAND if at_counter and payment.method != Method.PREVIOUS else Way.TO_COLLECT


def way_of(refund: Refund) -> Way:
    """The way that a refund is going now, which may no longer be the one that was planned."""
    payment = refund.payment
    if refund.reason == Refund.Reason.DISPUTE:
        return Way.BY_BANK
    if refund.method == Method.GIFT != payment.method:
        return Way.CREDIT
    if refund.status == Status.BY_HAND:
        return Way.BY_HAND
    if refund.status == Status.FAILED and not payment.is_disputed:
        return Way.FAILED
    if refund.status in (Status.SENT, Status.SUCCEEDED) and payment.provider:
        return Way.PROVIDER
    return way_back(payment, at_counter=False)


def waits_for_dispute() -> Q:
    """The refunds whose way is AFTER_DISPUTE."""
    return Q(status__in=[Status.OWED, Status.FAILED], payment__dispute_status__in=Payment.DISPUTE_OPEN)


def planned_shares(
    amounts: Iterable[tuple[Payment, int]], *, at_counter: bool, as_credit: bool = False
) -> list[Share]:
    ways = (
        (way_back(each, at_counter=at_counter, as_credit=as_credit), each, amount) for each, amount in amounts
    )
    return _added_up(
        Share(way, Method.GIFT if way == Way.CREDIT else each.method, each.gift_card, each.currency, amount)
        for way, each, amount in ways
    )


def shares_of(refunds: Iterable[Refund]) -> list[Share]:
    return _added_up(share for refund in refunds for share in _shares_in(refund) if share.amount_minor)


def _shares_in(refund: Refund) -> list[Share]:
    """If a lost dispute has replaced the refund, the bank has paid some or all of it."""
    payment, by_bank = refund.payment, 0
    if refund.status == Status.REPLACED and payment.dispute_status == Payment.DISPUTE_LOST:
        losses = payment.refunds.filter(reason=Refund.Reason.DISPUTE, status=Status.SUCCEEDED)
        by_bank = min(refund.amount_minor, sum(each.replaces_minor for each in losses))
    share = Share(Way.BY_BANK, refund.method, payment.gift_card, payment.currency, by_bank)
    return [share, share._replace(way=way_of(refund), amount_minor=refund.amount_minor - by_bank)]


def _added_up(shares: Iterable[Share]) -> list[Share]:
    totals: Counter[Share] = Counter()
    for share in shares:
        totals[share._replace(amount_minor=0)] += share.amount_minor
    in_order = sorted(totals, key=lambda share: METHOD_ORDER.index(Method(share.method)))
    return [share._replace(amount_minor=totals[share]) for share in in_order]


class BookingRefund(NamedTuple):
    """A refund, with the part of it that was taken from one booking."""

    refund: Refund
    amount_minor: int
    way: Way
    reason: str


def refunds_of(booking: Booking) -> list[BookingRefund]:
    standing = Refund.objects.filter(Q(entries__booking=booking), ~Q(status=Status.REPLACED))
    found = standing.annotate(own=Sum("entries__amount_minor")).select_related("payment__gift_card")
    return [
        BookingRefund(each, -int(each.own), way_of(each), _reason_of(each, booking))
        for each in found.order_by("id")
        if each.own
    ]


def _reason_of(refund: Refund, booking: Booking) -> str:
    if refund.reason == Refund.Reason.BUYER and booking.status == Booking.Status.CONFIRMED:
        return _("You cancelled part of the booking.")
    return refund.get_reason_display()


def state_of(refunds: Collection[BookingRefund]) -> str:
    """One of "owed", "under way" and "done". Empty if there are none."""
    if any(each.way in (Way.FAILED, Way.TO_COLLECT) for each in refunds):
        return "owed"
    if any(each.refund.status in Refund.UNFINISHED for each in refunds):
        return "under way"
    return "done" if refunds else ""


def for_staff(shares: Iterable[Share]) -> list[str]:
    """The same sentences serve before and after the refund."""
    return [_filled(_staff_sentence(share), share) for share in shares]


def _staff_sentence(share: Share) -> str:
    if share.method == Method.PREVIOUS:
        when = "yourself" if share.way == Way.BY_HAND else "yourself, and say so under Needs attention"
        return f"%(amount)s was paid in the previous system. Pay it back {when}. It is in no cash-up."
    if share.method == Method.AGENT and share.way == Way.BY_HAND:
        return "%(amount)s has been paid back by the agent who took it."
    if share.method == Method.AGENT:
        return "%(amount)s was paid to an agent. Have them pay it back, and say so under Needs attention."
    if share.method == Method.TRANSFER:
        then = "" if share.way == Way.BY_HAND else ", and say so under Needs attention"
        return f"%(amount)s came by bank transfer. Transfer it back{then}."
    is_cash = share.method == Method.CASH
    paid = "in cash" if is_cash else "on the card terminal"
    return {
        Way.GIFT_CARD: "%(amount)s goes back on gift card %(card)s.",
        Way.CREDIT: "%(amount)s is given as credit, on a gift card.",
        Way.CREDIT_NOTE: "%(amount)s comes off the invoice by a credit note, and goes back if it was paid.",
        Way.PROVIDER: "%(amount)s goes back the way that it was paid online.",
        Way.AFTER_DISPUTE: "%(amount)s waits until the bank decides a dispute. Do not pay it by hand.",
        Way.BY_HAND: f"{'Hand' if is_cash else 'Give'} back %(amount)s {paid}.",
        Way.TO_COLLECT: f"%(amount)s was paid {paid}. Hand it back when they come for it.",
        Way.FAILED: "%(amount)s could not be sent back: see Needs attention.",
        Way.BY_BANK: "%(amount)s was returned by the buyer's bank.",
    }[share.way]


def for_buyer(shares: Iterable[Share]) -> list[str]:
    """Likewise, in the buyer's language."""
    return [_filled(_buyer_sentence(share), share) for share in shares]


def _buyer_sentence(share: Share) -> str:
    if share.method == Method.AGENT:
        return _("%(amount)s goes back through the agent who sold the tickets.")
    if share.way == Way.BY_HAND and share.method == Method.CASH:
        return _("%(amount)s has been paid back in cash at the box office.")
    if share.way == Way.BY_HAND and share.method == Method.TERMINAL:
        return _("%(amount)s has been paid back on the box office’s card terminal.")
    if share.way == Way.TO_COLLECT and share.method not in Payment.AT_COUNTER:
        return _("We owe you %(amount)s. The box office will pay it back.")
    return {
        Way.GIFT_CARD: _("%(amount)s goes back on your gift card %(card)s."),
        Way.CREDIT: _("%(amount)s is yours as credit."),
        Way.CREDIT_NOTE: _("%(amount)s comes off the invoice, by a credit note."),
        Way.PROVIDER: _(
            "%(amount)s goes back the way that you paid online. Banks can take up to ten days to show it."
        ),
        Way.AFTER_DISPUTE: _("The refund of %(amount)s waits until your bank has decided the dispute."),
        Way.BY_HAND: _("%(amount)s has been paid back by the box office."),
        Way.TO_COLLECT: _("%(amount)s was paid at the counter. Please collect it from the box office."),
        Way.FAILED: _(
            "The refund of %(amount)s did not go through. We still owe it, and the box office knows."
        ),
        Way.BY_BANK: _("%(amount)s was returned to you by your bank."),
    }[share.way]


def earlier_refund_in_words(booking: Booking) -> str:
    """Why a booking that came of an exchange has less to refund than its price. Mostly empty."""
    amount_minor = ledger.refunded_before_exchange(booking)
    sentence = _("%s of the price had been refunded before the exchange.") if amount_minor else ""
    return sentence and sentence % format_money(amount_minor, booking.currency)


def _filled(sentence: str, share: Share) -> str:
    return sentence % {"amount": format_money(share.amount_minor, share.currency), "card": share.card}
