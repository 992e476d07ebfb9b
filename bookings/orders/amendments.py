"""Changes to a hold that leave its places and deadline alone: types and prices, a code, extras, gift cards.

All that one form asks for is one transaction and one new revision.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import Q, Sum
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings import history, modes
from bookings.customers import memberships
from bookings.db import transactions
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import claims, gift_cards
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.inventory.releases import close_open_payments
from bookings.models import Booking, BookingEvent, Code, Customer, ExtraLine, GiftCard, Variant
from bookings.orders import addons, codes, discounts
from bookings.orders.holds import lock_live_hold
from bookings.orders.new_bookings import count_tickets
from bookings.orders.prices import total_minor
from bookings.orders.retyping import retype
from venues.money import format_money, included_tax_minor

MAX_GIFT_CARDS = 5


@dataclass(frozen=True)
class Changes:
    """What a form asks for. It may name what the booking has already."""

    # A ticket type for each line id. Other lines stay as they are.
    types: Mapping[int, int] = field(default_factory=dict)
    # How many of each variant, and none of any other. None leaves the extras alone.
    extras: Mapping[int, int] | None = None
    # A code or a gift card: buyers should not need to know which they have.
    typed: str = ""
    drop_code: bool = False
    drop_gift_cards: bool = False
    # What the buyer wants to pay, by line id. It counts only for a ticket type that allows it.
    amounts: Mapping[int, int] = field(default_factory=dict)

    @property
    def touch_vouchers(self) -> bool:
        return bool(self.typed.strip()) or self.drop_code or self.drop_gift_cards


class Seen(NamedTuple):
    """The page that a form came from. What is not given is not checked."""

    revision: int | None = None
    # Random for each drawing of the page, so that its own changes do not count as another window's.
    page: str = ""
    # The `price_digest` that it was drawn with.
    prices: str = ""


class Amended(NamedTuple):
    # The one to pay for. None if the page named none, and nothing was looked at.
    revision: int | None
    # Set if the page could not have told what the total now is. No money may be taken before it is read.
    warning: str = ""


def catalog_for(booking: Booking, *, fresh: bool = False, by_staff: bool = False) -> Catalog:
    """With the ticket types that this booking's tickets may be changed to."""
    return _seen_by(booking, catalog_by_id(booking.show_id, fresh=fresh), by_staff)


def _seen_by(booking: Booking, catalog: Catalog, by_staff: bool) -> Catalog:
    if booking.channel == Booking.Channel.COUNTER or (by_staff and booking.staff_id):
        return catalog.for_staff
    unlocked = booking.code.promotion.unlocks_id if booking.code else None
    return catalog.unlocking({unlocked}) if unlocked else catalog


def variants_for(booking: Booking) -> list[Any]:
    """Variants on offer or in the booking, each with `left`, which is None where there is no limit."""
    offered = Variant.objects.filter(extra__shows=booking.show_id, extra__currency=booking.currency)
    is_offered = Q(id__in=offered.values("id"))
    variants = Variant.objects.filter(is_offered | Q(id__in=booking.extra_lines.values("variant")))
    variants = variants.annotate(left=Sum("counter__buckets__remaining"), is_offered=is_offered)
    return list(variants.select_related("extra").order_by("extra__name", "extra_id", "id"))


def price_digest(catalog: Catalog, variants: Iterable[Variant]) -> str:
    """Changes when the price of a ticket type, a tier or an extra does."""
    offers = [
        (zone.id, key, offer.amount_minor) for zone in catalog.all_zones for key, offer in zone.offers.items()
    ]
    tiers = [
        (row.id, row.price_minor, row.percent_off, row.zone_id, row.ticket_type_id)
        for row in (tier.row for tier in catalog.tiers)
    ]
    return _digest(offers, [(variant.id, variant.price_minor) for variant in variants], *tiers)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def amend(*, booking: Booking, changes: Changes, seen: Seen, by_staff: bool = False) -> Amended:
    """Make all of the changes or none. The same form twice acts once."""
    # Most forms that are sent ask for nothing, and take no lock for it.
    if seen.revision in (None, booking.revision) and not _asks_for_more(booking, changes):
        return Amended(seen.revision)
    code = card = None
    if typed := changes.typed.strip():
        card = gift_cards.find_card(typed)
        code = None if card else codes.find_code(typed, booking.show)
    return _amend(booking, changes, seen, code=code, card=card, by_staff=by_staff)


def use_membership(*, bookings: Iterable[Booking], customer: Customer, by_staff: bool = False) -> None:
    """For holds that were made before their buyer was known. One that has another code keeps that."""
    for booking in bookings:
        if booking.subscription_id or booking.replaces_id:
            continue
        code = memberships.code_for(Q(id=customer.id), booking.show, by_staff=by_staff)
        # At the till, another member may have been chosen before.
        if code != booking.code and (not booking.code or (by_staff and booking.code.is_membership)):
            with suppress(Refused):
                _amend(booking, Changes(drop_code=True), Seen())
                _amend(booking, Changes(), Seen(), code=code)


def redeem(*, booking: Booking, typed: str) -> None:
    amend(booking=booking, changes=Changes(typed=typed, drop_code=not typed.strip()), seen=Seen())


def drop_gift_cards(*, booking: Booking) -> None:
    _amend(booking, Changes(drop_gift_cards=True), Seen())


def _asks_for_more(booking: Booking, changes: Changes) -> bool:
    if changes.touch_vouchers:
        return True
    types = changes.types.items()
    if types and not types <= set(booking.lines.values_list("id", "ticket_type_id")):
        return True
    flexible = (
        booking.lines.filter(id__in=changes.amounts, ticket_type__is_flexible=True) if changes.amounts else ()
    )
    if any(line.listed_minor != changes.amounts[line.id] for line in flexible):
        return True
    if changes.extras is None:
        return False
    had = booking.extra_lines.values_list("variant_id", flat=True) if booking.has_addons else []
    return Counter(had) != Counter(changes.extras)


def _amend(
    stale: Booking,
    changes: Changes,
    seen: Seen,
    *,
    code: Code | None = None,
    card: GiftCard | None = None,
    by_staff: bool = False,
) -> Amended:
    catalog = catalog_by_id(stale.show_id, fresh=True)

    @transactions.whole_transaction
    def attempt(_wait: bool) -> Amended:
        _show, booking = lock_live_hold(stale)
        asks = bool(code or card) or _asks_for_more(booking, changes)
        if not _is_current(booking, seen):
            if asks:
                raise Outdated(_("Your tickets were changed in another window. Please check them again."))
            return Amended(seen.revision)
        if not asks:
            return Amended(booking.revision)
        if booking.replaces_id:
            raise Refused(_("An exchange cannot be changed here. Please ask at the box office."))
        if booking.subscription_id and (code or changes.types or changes.extras or changes.amounts):
            raise Refused(_("A season ticket or pass takes no code or extras, and is changed in the basket."))
        return _apply(booking, _Amendment(catalog, changes, seen, code, card, by_staff))

    return claims.keep_trying(attempt)


def _is_current(booking: Booking, seen: Seen) -> bool:
    if seen.revision in (None, booking.revision):
        return True
    return bool(seen.page) and booking.events.filter(nonce=_digest(seen.page, booking.revision)).exists()


class _Amendment(NamedTuple):
    catalog: Catalog
    changes: Changes
    seen: Seen
    code: Code | None
    card: GiftCard | None
    by_staff: bool


def _apply(booking: Booking, asked: _Amendment) -> Amended:
    catalog, changes, seen, code, card, by_staff = asked
    before = (booking.total_minor, booking.gift_minor)
    done = []

    # The code comes first, because it decides which ticket types there are.
    swaps_code = bool(code or changes.drop_code) and code != booking.code
    if swaps_code:
        if code:
            codes.cover_for(booking, code)
        history.change(booking, code=code)
        done.append(f"Code of “{code.promotion}”" if code else "Code removed")
    lines = list(booking.lines.all())
    retyped, dearer_types = retype(
        booking, lines, changes.types, changes.amounts, _seen_by(booking, catalog, by_staff)
    )
    if retyped:
        done.append(count_tickets(lines))
    variants = variants_for(booking)
    dearer_extras = None if changes.extras is None else _restock(booking, changes.extras, variants)
    if dearer_extras is not None:
        done.append(f"Extras: {booking.extra_lines.count()}")
    drops_cards = changes.drop_gift_cards and bool(booking.gift_uses.all().delete()[0])
    if drops_cards:
        done.append("Gift cards removed")
    if card:
        _require_room_for(booking, card)
    elif not done:
        return Amended(booking.revision)

    new = discounts.NewLines(catalog, {line.id for line in retyped if not line.tier_id}) if retyped else None
    has_more = swaps_code or card or dearer_extras is not None
    if booking.has_addons or has_more or (new and discounts.may_apply(catalog, len(lines))):
        addons.reprice(booking, must_use_code=swaps_code, new_card=card, new=new)
    else:
        history.change(booking, total_minor=total_minor(lines))
    # A card that is typed again can move the total too: the code may have uses left again, or other terms.
    if card and (done or (booking.total_minor, booking.gift_minor) != before):
        done.append(f"Gift card {card}")
    if not done:
        return Amended(booking.revision)

    is_foreseen = (
        booking.total_minor <= before[0] + dearer_types + (dearer_extras or 0)
        and seen.prices in ("", price_digest(catalog, variants))
        and not drops_cards
        and not (swaps_code and code and _falls_short(booking, code))
    )
    _note_change(booking, "; ".join(done), page=seen.page if is_foreseen else "")
    warning = _("The total is %s. Please check it, then pay.")
    return Amended(
        booking.revision, "" if is_foreseen else warning % format_money(booking.total_minor, booking.currency)
    )


def _restock(booking: Booking, quantities: Mapping[int, int], variants: list[Any]) -> int | None:
    """Returns how much dearer the extras are, or None if they have not changed. Units keep their price."""
    missing, surplus = Counter(quantities), []
    for line in booking.extra_lines.all():
        if missing[line.variant_id] > 0:
            missing[line.variant_id] -= 1
        else:
            surplus.append(line)
    on_offer = {variant.id: variant for variant in variants if variant.is_offered}
    if -missing or not (+missing).keys() <= on_offer.keys():
        raise Invalid(_("That extra is not offered with this show."))
    for extra in {on_offer[variant_id].extra for variant_id in +missing}:
        if (
            sum(quantities.get(each.id, 0) for each in variants if each.extra == extra)
            > extra.max_per_booking
        ):
            raise Invalid(
                _("%(name)s: at most %(most)d per booking.") % {"name": extra, "most": extra.max_per_booking}
            )
    added = [_extra_line(booking, on_offer[variant_id]) for variant_id in missing.elements()]
    if not added and not surplus:
        return None
    ExtraLine.objects.filter(id__in=[line.id for line in surplus]).delete()
    ExtraLine.objects.bulk_create(added)
    return sum(line.price_minor for line in added) - sum(line.price_minor for line in surplus)


def _extra_line(booking: Booking, variant: Variant) -> ExtraLine:
    price, rate = variant.price_minor, variant.extra.tax_rate
    return ExtraLine(
        booking=booking,
        variant=variant,
        price_minor=price,
        tax_rate=rate,
        tax_minor=included_tax_minor(price, rate),
    )


def _require_room_for(booking: Booking, card: GiftCard) -> None:
    if modes.is_test_card(card):
        raise Refused(_("That gift card was bought with test money, so it cannot be used."))
    if card.currency != booking.currency:
        raise Refused(_("That gift card is in another currency."))
    if booking.gift_uses.exclude(card=card).count() >= MAX_GIFT_CARDS:
        problem = ngettext(
            "One booking can use at most %d gift card.",
            "One booking can use at most %d gift cards.",
            MAX_GIFT_CARDS,
        )
        raise Refused(problem % MAX_GIFT_CARDS)


def _falls_short(booking: Booking, code: Code) -> bool:
    """Whoever types a code expects it on every ticket that costs something."""
    return booking.lines.filter(price_minor__gt=0).exclude(code=code).exists()


def _note_change(booking: Booking, detail: str, *, page: str) -> None:
    history.change(booking, revision=booking.revision + 1)
    staff_id = booking.staff_id if booking.channel == Booking.Channel.COUNTER else None
    nonce = page and _digest(page, booking.revision)
    BookingEvent.objects.create(
        booking=booking, kind="changed", detail=detail, staff_id=staff_id, nonce=nonce
    )
    close_open_payments(booking)
