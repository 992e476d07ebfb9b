"""Keeps a locked booking's tiers, code uses, extras and gift money in step with its lines.

They are reserved with the hold, returned when it ends, and taken again by a late payment.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks
from bookings.db.locks import Person
from bookings.errors import Busy, Refused, Unavailable
from bookings.inventory import gift_cards, stock
from bookings.inventory.releases import close_open_payments, lock_addons
from bookings.inventory.stock import Need
from bookings.models import (
    Booking,
    ExtraLine,
    GiftCard,
    GiftUse,
    Line,
    Payment,
    PaymentPart,
    Promotion,
    Ticket,
)
from bookings.orders import codes, discounts, ledger
from venues.money import included_tax_minor

# Those of a line that `set_price` sets.
PRICE_FIELDS = ("price_minor", "discount_minor", "fee_minor", "waived_fee_minor", "tax_minor")
# Each round that is lost means that a rival has taken the last of a tier, or nearly.
MAX_TIER_ROUNDS = 20


def reprice(
    booking: Booking,
    *,
    must_use_code: bool = False,
    new_card: GiftCard | None = None,
    new: discounts.NewLines | None = None,
) -> None:
    """Apply all discounts, reserve all that is limited, and store the totals. Raises Refused or Lacking."""
    lines = list(booking.lines.select_related("ticket_type", "code__promotion", "tier"))
    extras = list(booking.extra_lines.select_related("variant__extra"))
    discounts.drop([line for line in lines if booking.is_comp or line.is_free])
    if new and not booking.is_comp:
        coded = _reserve_with_tiers(booking, lines, extras, must_use_code, new)
    else:
        coded = _reserve(booking, lines, extras, must_use_code)
    _discount(booking, lines, coded)
    total = sum(line.price_minor for line in lines) + sum(extra.price_minor for extra in extras)
    history.change(
        booking, has_addons=True, total_minor=total, gift_minor=_spend_gifts(booking, total, new_card)
    )


def _reserve_with_tiers(
    booking: Booking, lines: list[Line], extras: list[ExtraLine], must_use: bool, new: discounts.NewLines
) -> list[Line]:
    for _round in range(MAX_TIER_ROUNDS):
        discounts.give_out(booking, lines, new)
        try:
            with transaction.atomic():
                return _reserve(booking, lines, extras, must_use)
        except stock.Lacking as lack:
            # If a rival has taken some since they were counted, count again.
            if lack.overdue or lack.counter_id not in discounts.needs_of(lines):
                raise
    raise Busy


def _reserve(booking: Booking, lines: list[Line], extras: list[ExtraLine], must_use: bool) -> list[Line]:
    """Returns the lines that have a use of the code."""
    needs = _stock_for(extras) | discounts.needs_of(lines)
    candidates, least = _lines_for_code(booking, lines, must_use)
    counter_id = booking.code and booking.code.counter_id
    if counter_id:
        too_few = _("That code has too few uses left: {left}.")
        if booking.code and booking.code.is_membership:
            too_few = _("Your membership does not cover so many tickets for this show. Left: {left}.")
        needs[counter_id] = Need(least, len(candidates), too_few)
    got = stock.set_uses(booking, needs)
    return candidates[: got.get(counter_id, 0)] if counter_id else candidates


def note_new_prices(bookings: Sequence[Booking], detail: str) -> None:
    """After the lines of several locked holds have been given other prices."""
    lock_addons(bookings)
    lines = Line.objects.filter(booking__in=bookings).order_by()
    totals = dict(lines.values_list("booking").annotate(Sum("price_minor")))
    for booking in bookings:
        if booking.has_addons:
            reprice(booking)
        total_minor = booking.total_minor if booking.has_addons else int(totals[booking.id])
        history.change(booking, total_minor=total_minor, revision=booking.revision + 1)
        history.record(booking.id, "changed", detail)
    close_open_payments(*bookings)


def _stock_for(extras: Iterable[ExtraLine]) -> dict[int, Need]:
    counts = Counter(extra.variant for extra in extras)
    return {
        variant.counter_id: Need(count, count, _("%s: only {left} left.") % variant)
        for variant, count in counts.items()
        if variant.counter_id
    }


def _lines_for_code(booking: Booking, lines: list[Line], must_use: bool) -> tuple[list[Line], int]:
    """The lines that the code could go on, those that need it first; and how many must get it."""
    promotion = booking.code.promotion if booking.code else None
    # A series' price takes no code on top.
    lines = [line for line in lines if not (line.series_id or line.is_free)]
    coded_types = [line for line in lines if _needs_code(line, booking)]
    if any(not promotion or line.ticket_type_id != promotion.unlocks_id for line in coded_types):
        raise Refused(_("Your ticket type needs its code. Choose another type first."))
    if booking.is_presale and not (promotion and promotion.opens_early):
        raise Refused(_("Until the sale opens, this booking needs its presale code."))
    if not promotion:
        return [], 0

    needy = lines if booking.is_presale else coded_types
    cheaper = [
        line for line in lines if line not in needy and _code_minor(promotion, line) > line.group_minor
    ]
    candidates = needy + sorted(cheaper, key=lambda line: line.tiered_minor, reverse=True)
    if must_use and not candidates and not promotion.unlocks_id:
        if any(line.group_minor for line in lines):
            raise Refused(
                _("Your group discount is at least as good as that code. Leave the code out to go on.")
            )
        raise Refused(_("That code makes no difference to these tickets."))
    least = max(len(needy), int(must_use and bool(candidates)))
    left = codes.left_for(promotion, Person(booking.buyer, booking.email_key))
    if left is not None and left < least:
        raise codes.over_limit(promotion)
    return candidates[:left], least


def _needs_code(line: Line, booking: Booking) -> bool:
    """Staff give any type without its code. On their bookings, only a type that a code opened needs it."""
    if not booking.staff_id:
        return line.ticket_type.needs_code
    return line.code is not None and line.code.promotion.unlocks_id == line.ticket_type_id


def _code_minor(promotion: Promotion, line: Line) -> int:
    return 0 if line.ticket_type.is_flexible else codes.discount_minor(promotion, line.tiered_minor)


def _discount(booking: Booking, lines: list[Line], coded: list[Line]) -> None:
    """A tier's price comes first. A code or the group discount comes off that, whichever is more."""
    for line in lines:
        line.code = booking.code if line in coded else None
        off = max(line.group_minor, _code_minor(line.code.promotion, line) if line.code else 0)
        alone_minor = line.tiered_minor - off
        is_free = booking.is_comp or line.is_free
        set_price(line, 0 if is_free else line.price_minor if line.series_id else alone_minor)
    Line.objects.bulk_update(lines, ["code", *discounts.FIELDS, *PRICE_FIELDS])


def set_price(line: Line, price_minor: int) -> None:
    line.price_minor, line.discount_minor = price_minor, max(0, line.listed_minor - price_minor)
    full_fee = line.fee_minor + line.waived_fee_minor
    line.fee_minor = min(full_fee, price_minor)
    line.waived_fee_minor = full_fee - line.fee_minor
    line.tax_minor = included_tax_minor(price_minor, line.tax_rate)


def _spend_gifts(booking: Booking, total_minor: int, new_card: GiftCard | None) -> int:
    """The cards pay in the order that they were typed, each as much as it can of what is still due."""
    in_turn = list(booking.gift_uses.values_list("card_id", flat=True))
    new_id = new_card.id if new_card and new_card.id not in in_turn else None
    had = gift_cards.reserved_by(booking)
    cards = {card.id: card for card in locks.lock_gift_cards({*had, *in_turn, *filter(None, [new_id])})}
    wanted: dict[int, int] = {}
    for card_id in in_turn:
        rest = total_minor - sum(wanted.values())
        wanted[card_id] = min(rest, had.get(card_id, 0) + cards[card_id].balance_minor)
        if wanted[card_id] < rest and (overdue := _overdue_with(card_id, booking)):
            raise stock.Lacking(Unavailable(), overdue)
    if new_id:
        if not (rest := total_minor - sum(wanted.values())):
            raise Refused(_("There is nothing left to pay."))
        wanted[new_id] = rest
    got = gift_cards.set_reserved(booking, wanted, or_less=new_id)
    # A card that is not needed stays with the booking, to pay for what is added later.
    booking.gift_uses.all().delete()
    GiftUse.objects.bulk_create(
        GiftUse(booking=booking, card_id=card_id, amount_minor=got.get(card_id, 0)) for card_id in wanted
    )
    return sum(got.values())


def _overdue_with(card_id: int, booking: Booking) -> list[tuple[int, int]]:
    return stock.overdue_holds(Q(gift_uses__card=card_id), booking)


def take_again(booking: Booking) -> None:
    """For a late payment: exactly what the hold had, or Lacking."""
    if booking.has_addons:
        stock.set_uses(booking, _needs_of(booking, booking.lines.all()))
        gift_cards.set_reserved(booking, dict(booking.gift_uses.values_list("card_id", "amount_minor")))


def lock_for_all(*, ending: Sequence[Booking], taking: Sequence[Booking]) -> None:
    """Before several bookings give back or take again, which one by one would lock out of order."""
    if sum(each.has_addons for each in [*ending, *taking]) > 1:
        wanted = [counter_id for each in taking if each.has_addons for counter_id in _needs_of(each, [])]
        lock_addons([*ending, *taking], counter_ids=wanted)


def give_back_unused(booking: Booking) -> None:
    """After tickets or extras of a confirmed booking have gone, their code uses and stock come back."""
    if booking.has_addons:
        stock.keep_at_most(
            booking, _needs_of(booking, booking.lines.filter(tickets__status=Ticket.Status.VALID))
        )


def _needs_of(booking: Booking, lines: Iterable[Line]) -> dict[int, Need]:
    needs = _stock_for(booking.extra_lines.filter(refunded=False).select_related("variant__extra"))
    needs |= discounts.needs_of(list(booking.lines.exclude(tier=None).select_related("tier")))
    if booking.code and booking.code.counter_id:
        uses = sum(line.code_id is not None for line in lines)
        needs[booking.code.counter_id] = Need(uses, uses)
    return needs


def record_gift_payments(booking: Booking) -> None:
    """On confirming, the reserved gift money becomes payments, so that refunds can go back to the cards."""
    for use in booking.gift_uses.exclude(amount_minor=0) if booking.gift_minor else ():
        assert booking.order_id
        part = PaymentPart(booking=booking, revision=booking.revision, amount_minor=use.amount_minor)
        by_card = {"method": Payment.Method.GIFT, "gift_card_id": use.card_id}
        ledger.record_payment(booking.order_id, part, currency=booking.currency, **by_card)
