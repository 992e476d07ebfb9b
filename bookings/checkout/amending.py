"""Changes to a hold that leave its places and deadline alone: ticket types, a code, extras, gift cards."""

from collections.abc import Callable, Mapping
from typing import Any

from django.db.models import Sum
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings import history, locks
from bookings.checkout import codes, pricing, reserving
from bookings.checkout.choices import Wanted
from bookings.checkout.holding import lock_live_hold, replace_lines
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import claiming
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.inventory.freeing import close_open_payments
from bookings.models import Booking, ExtraLine, GiftCard, Variant
from bookings.models.base import plain_code
from venues.money import included_tax_minor

MAX_GIFT_CARDS = 5


def catalog_for(booking: Booking, *, fresh: bool = False) -> Catalog:
    """With the ticket types that this booking may have."""
    catalog = catalog_by_id(booking.show_id, fresh=fresh)
    if booking.channel == Booking.Channel.COUNTER:
        return catalog.for_staff
    unlocked = booking.code.promotion.unlocks_id if booking.code else None
    return catalog.unlocking({unlocked}) if unlocked else catalog


def variants_for(booking: Booking) -> list[Any]:
    """Variants, each with `left`, which is None where there is no limit."""
    on_offer = Variant.objects.filter(extra__shows=booking.show_id, extra__currency=booking.currency)
    on_offer = on_offer.annotate(left=Sum("counter__buckets__remaining"))
    return list(on_offer.select_related("extra").order_by("extra__name", "extra_id", "id"))


def change_ticket_types(*, booking: Booking, revision: int, types: Mapping[int, int]) -> None:
    """`types` gives a ticket type per line id."""
    catalog = catalog_for(booking, fresh=True)

    def retype(booking: Booking) -> None:
        old = list(booking.lines.all())
        if revision != booking.revision:
            # The second half of a double click finds its work done.
            if sorted(types.values()) == sorted(line.ticket_type_id for line in old):
                return
            raise Outdated(_("Your tickets were changed in another window. Please check them again."))
        if not types.keys() <= {line.id for line in old}:
            raise Invalid(_("One of those tickets is not in this booking."))
        new = list(old)
        for index, line in enumerate(old):
            if (ticket_type_id := types.get(line.id, line.ticket_type_id)) != line.ticket_type_id:
                new[index] = pricing.price_line(
                    catalog, Wanted(line.zone_id, ticket_type_id, seat_id=line.seat_id)
                )
        if new != old:
            # Named seats are asked for without types, so their request still stands. A quantity does not.
            replace_lines(booking, old, new, choice=booking.choice if old[0].seat_id else "")

    _amend(booking, retype)


def use_code(*, booking: Booking, typed: str) -> None:
    """Use a code in place of any other; or, with nothing typed, none."""
    code = codes.find_code(typed, booking.show) if typed.strip() else None

    def swap(booking: Booking) -> None:
        if booking.code != code:
            history.change(booking, code=code)
            reserving.reprice(booking, must_use_code=True)
            _note_change(booking, f"Code of “{code.promotion}”" if code else "Code removed")

    _amend(booking, swap)


def set_extras(*, booking: Booking, quantities: Mapping[int, int]) -> None:
    """`quantities` is by variant. Units that the booking has already keep their price."""
    variants = {variant.id: variant for variant in variants_for(booking)}
    wanted = {variant_id: count for variant_id, count in quantities.items() if count}
    if not wanted.keys() <= variants.keys() or min(wanted.values(), default=0) < 0:
        raise Invalid(_("That extra is not offered with this show."))
    for extra in {variants[variant_id].extra for variant_id in wanted}:
        if (
            sum(count for each, count in wanted.items() if variants[each].extra == extra)
            > extra.max_per_booking
        ):
            raise Invalid(
                _("%(name)s: at most %(most)d per booking.") % {"name": extra, "most": extra.max_per_booking}
            )

    def restock(booking: Booking) -> None:
        missing, surplus = dict(wanted), []
        for line in booking.extra_lines.all():
            if missing.get(line.variant_id):
                missing[line.variant_id] -= 1
            else:
                surplus.append(line.id)
        added = [
            _extra_line(booking, variants[each]) for each, count in missing.items() for _n in range(count)
        ]
        if added or surplus:
            ExtraLine.objects.filter(id__in=surplus).delete()
            ExtraLine.objects.bulk_create(added)
            reserving.reprice(booking)
            _note_change(booking, f"Extras: {sum(wanted.values())}")

    _amend(booking, restock)


def _extra_line(booking: Booking, variant: Variant) -> ExtraLine:
    price, rate = variant.price_minor, variant.extra.tax_rate
    return ExtraLine(
        booking=booking,
        variant=variant,
        price_minor=price,
        tax_rate=rate,
        tax_minor=included_tax_minor(price, rate),
    )


def redeem(*, booking: Booking, typed: str) -> None:
    """Use a gift card or a code, whichever was typed."""
    if card := GiftCard.objects.filter(code=plain_code(typed[:100])).first():
        use_gift_card(booking=booking, card=card)
    else:
        use_code(booking=booking, typed=typed)


def use_gift_card(*, booking: Booking, card: GiftCard) -> None:
    """Reserve as much of what is due as the card has."""
    if card.currency != booking.currency:
        raise Refused(_("That gift card is in another currency."))

    def add(booking: Booking) -> None:
        if booking.gift_uses.exclude(card=card).count() >= MAX_GIFT_CARDS:
            problem = ngettext(
                "One booking can use at most %d gift card.",
                "One booking can use at most %d gift cards.",
                MAX_GIFT_CARDS,
            )
            raise Refused(problem % MAX_GIFT_CARDS)
        # The total can move too: the code may have uses left again, or other terms.
        before = (booking.gift_minor, booking.total_minor)
        reserving.reprice(booking, new_card=card)
        if (booking.gift_minor, booking.total_minor) != before:
            _note_change(booking, f"Gift card {card}")

    _amend(booking, add)


def drop_gift_cards(*, booking: Booking) -> None:
    def drop(booking: Booking) -> None:
        if booking.gift_uses.all().delete()[0]:
            reserving.reprice(booking)
            _note_change(booking, "Gift cards removed")

    _amend(booking, drop)


def _note_change(booking: Booking, detail: str) -> None:
    history.change(booking, revision=booking.revision + 1)
    history.record(
        booking.id,
        "changed",
        detail,
        staff_id=booking.staff_id if booking.channel == Booking.Channel.COUNTER else None,
    )
    close_open_payments(booking)


def _amend(booking: Booking, change: Callable[[Booking], None]) -> None:
    if booking.replaces_id:
        raise Refused(_("An exchange cannot be changed here. Please ask at the box office."))

    @locks.whole_transaction
    def amend(_wait: bool) -> None:
        change(lock_live_hold(booking)[1])

    claiming.keep_trying(amend)
