"""A basket: what one buyer has not paid for yet. It is no row, but is read from the holds and items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Q
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks, transactions
from bookings.db.locks import Locked
from bookings.errors import HoldEnded, Invalid, NotOnSale, Outdated, Refused
from bookings.inventory import gift_cards, releases, sale
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.models import Booking, GiftCard, Item, Line, Order, Payment, SeasonTicket
from bookings.models.bookings import live_hold
from bookings.orders import addons, amendments, items, packages, prices, purchases
from bookings.orders.choices import Wanted, digest
from bookings.orders.holds import require_live
from bookings.orders.purchases import Thing
from venues.models import Show
from venues.models.programme import MAX_HOLD_SECONDS

# Adding shows keeps a hold for at most this many times its show's hold time, or once if it has a queue.
MAX_HOLD_TIMES = 3
MAX_HELD = timedelta(seconds=MAX_HOLD_SECONDS)


@dataclass(frozen=True)
class Basket:
    bookings: list[Booking]
    items: list[Item]
    # One payment has one currency. These come next.
    in_other_currencies: Sequence[Thing] = ()

    def __bool__(self) -> bool:
        return bool(self.bookings or self.items)

    @property
    def things(self) -> list[Thing]:
        return [*self.bookings, *self.items]

    @property
    def currency(self) -> str:
        return self.things[0].currency

    @cached_property
    def entries(self) -> dict[str, list[Thing]]:
        """What the buyer thinks of as one thing, by `key_of`."""
        entries: dict[str, list[Thing]] = {}
        for thing in self.things:
            entries.setdefault(key_of(thing), []).append(thing)
        return entries

    def has_more_than(self, booking: Booking) -> bool:
        """The booking is in it, and is paid for with other things or as part of a season ticket."""
        return booking in self.bookings and not purchases.is_one_booking(self.things)

    @property
    def due_minor(self) -> int:
        return sum(each.due_minor for each in self.things)

    @property
    def gift_minor(self) -> int:
        return sum(each.gift_minor for each in self.bookings)

    @property
    def total_minor(self) -> int:
        return self.due_minor + self.gift_minor

    @property
    def expires_at(self) -> datetime | None:
        return min((each.expires_at for each in self.bookings), default=None)

    @property
    def digest(self) -> str:
        """Changes with whatever a buyer should see before paying."""
        return digest(
            [(key_of(each), each.id, each.due_minor, getattr(each, "choice", "")) for each in self.things]
        )


def key_of(thing: Thing) -> str:
    if isinstance(thing, Item):
        return f"i{thing.id}"
    return f"s{thing.subscription_id}" if thing.subscription_id else f"b{thing.id}"


def of_buyer(buyer: str, channel: str = Booking.Channel.WEB) -> Basket:
    """A browser's, or that of one sale at the counter."""
    return _read(Q(buyer=buyer, channel=channel) & ~Q(buyer=""), Q(buyer=buyer)) if buyer else Basket([], [])


def of_order(order: Order) -> Basket:
    """A reservation's, or an offer to renew."""
    return _read(Q(order=order), Q(order=order))


def _read(bookings: Q, own_items: Q) -> Basket:
    held = Booking.objects.filter(bookings, live_hold(), replaces=None).exclude(
        show__status=Show.Status.CANCELLED
    )
    held = held.select_related("show__production", "show__venue").defer("show__venue__shapes").order_by("id")
    things: list[Thing] = [*held, *items.waiting(own_items)]
    same = [each for each in things if each.currency == things[0].currency]
    return Basket(
        [each for each in same if isinstance(each, Booking)],
        [each for each in same if isinstance(each, Item)],
        [each for each in things if each.currency != things[0].currency],
    )


def confirming(basket: Basket) -> Payment | None:
    """A payment for part of it that the buyer seems to have made."""
    undecided = purchases.undecided_payments(basket.things)
    return next((each for each in undecided if purchases.is_being_confirmed(each, basket.things)), None)


def tidy(basket: Basket) -> bool:
    """Drop season tickets that have lost a night, and price the packages. True if anything changed."""
    if confirming(basket):
        return False
    broken = _with_nights_missing(basket.bookings)
    for booking in {each.subscription_id: each for each in broken}.values():
        releases.release(booking=booking, detail="Another night of the series was no longer held")
    return packages.settle_prices(basket.bookings) or bool(broken)


def _with_nights_missing(bookings: Sequence[Booking]) -> list[Booking]:
    """A cancelled night is not missed: its share is simply not paid."""
    if not (subscription_ids := {each.subscription_id for each in bookings} - {None}):
        return []
    nights = Booking.objects.filter(subscription__in=subscription_ids)
    absent = nights.exclude(id__in=[each.id for each in bookings]).exclude(show__status=Show.Status.CANCELLED)
    broken = set(absent.values_list("subscription", flat=True))
    return [each for each in bookings if each.subscription_id in broken]


def require_payable(locked: Locked, seen: Mapping[Thing, int | None]) -> None:
    """These things, and no others, can be paid for together. `seen` has the revisions that were shown."""
    things: list[Thing] = [*locked.bookings, *locked.items]
    for booking in locked.bookings:
        require_live(locked.shows[booking.show_id], booking)
    if not all(item.is_live(locked.now) for item in locked.items):
        raise HoldEnded
    if any(seen.get(each) not in (None, each.revision) for each in things):
        raise Outdated(_("Your tickets were changed in another window. Please check them, then pay."))
    # One claim has one demand per show, one payment has one currency, and an exchange stays in its order.
    if len(things) > 1 and (
        len({each.show_id for each in locked.bookings}) < len(locked.bookings)
        or len({each.currency for each in things}) > 1
        or any(each.replaces_id for each in locked.bookings)
    ):
        raise Invalid(_("These bookings cannot be paid together. Please pay for them one by one."))
    if _with_nights_missing(locked.bookings):
        raise Refused(_("A season ticket or pass can only be paid for whole, in the basket."))
    packages.require_earned(locked.bookings)


def align_deadlines(basket: Basket) -> bool:
    """After something was added, everything is held until the same moment. True if that was needed."""
    if is_needed := len({each.expires_at for each in basket.bookings if not each.extended}) > 1:
        _align(basket.bookings)
    return is_needed


@transactions.whole_transaction
def _align(stale: Sequence[Booking]) -> None:
    locked = locks.lock_together(stale)
    # One that has been given time to pay keeps that.
    live = [each for each in locked.bookings if each.is_live(locked.now) and not each.extended]

    def latest(booking: Booking) -> datetime:
        show = locked.shows[booking.show_id]
        lasts = timedelta(seconds=show.hold_seconds * (1 if show.queue_capacity else MAX_HOLD_TIMES))
        return max(booking.expires_at, booking.created_at + min(lasts, MAX_HELD))

    if live:
        until = min(max(each.expires_at for each in live), *map(latest, live))
        still_held = Booking.objects.filter(id__in=[each.id for each in live], status=Booking.Status.HELD)
        history.expect_rows(still_held.update(expires_at=until), len(live))


def remove(basket: Basket, key: str, *, staff_id: int | None = None) -> None:
    """An entry, a code, or the gift cards. What is no longer there has been removed already."""
    if key == "gift":
        _drop_gift_cards(basket)
    _drop_code([each for each in basket.bookings if key == f"c{each.code_id}"])
    for first in basket.entries.get(key, [])[:1]:
        if isinstance(first, Item):
            items.remove(item=first)
        else:
            releases.release(booking=first, staff_id=staff_id)


def redeem(basket: Basket, typed: str) -> None:
    """A gift card pays what it can of the tickets. A code goes on each booking that it is good for."""
    card = gift_cards.find_card(typed)
    bookings = [each for each in basket.bookings if (each.due_minor if card else not each.subscription_id)]
    if not bookings:
        raise Refused(
            _("A gift card pays for tickets. It cannot buy a gift card or make a donation.")
            if card and basket.items
            else _("There is nothing left to pay.")
            if card
            else _("Codes are for single shows, and not for a series.")
        )
    refusals = []
    for booking in bookings:
        try:
            amendments.redeem(booking=booking, typed=typed)
        except Refused as refusal:
            refusals.append(refusal)
        if card and not GiftCard.objects.filter(id=card.id, balance_minor__gt=0).exists():
            bookings = bookings[: bookings.index(booking) + 1]
            break
    if len(refusals) == len(bookings):
        raise refusals[0]


def _drop_code(bookings: Sequence[Booking]) -> None:
    """One that needs its code keeps it, and says why."""
    refusals = []
    for booking in bookings:
        try:
            amendments.redeem(booking=booking, typed="")
        except Refused as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]


def _drop_gift_cards(basket: Basket) -> None:
    for booking in basket.bookings:
        if booking.has_addons:
            amendments.drop_gift_cards(booking=booking)


def catalog_of(booking: Booking, *, by_staff: bool) -> Catalog:
    """Its series', with the ticket types that a subscription's tickets may be changed to."""
    catalog = catalog_by_id(booking.series_id or 0, fresh=True)
    return catalog.for_staff if by_staff else catalog


def retype(basket: Basket, types: Mapping[int, int], *, by_staff: bool = False) -> int:
    """Give season tickets, by id, other ticket types. Returns how much dearer that is."""
    held = {each.subscription_id for each in basket.bookings} - {None}
    tickets = list(SeasonTicket.objects.filter(id__in=list(types), subscription__in=held))
    if len(tickets) < len(types):
        raise Outdated(_("Your tickets were changed in another window. Please check them again."))
    changing = [each for each in tickets if each.ticket_type_id != types[each.id]]
    nights = [
        each for each in basket.bookings if each.subscription_id in {t.subscription_id for t in changing}
    ]
    return _retype(nights, {each.id: types[each.id] for each in changing}, by_staff) if changing else 0


@transactions.whole_transaction
def _retype(stale: Sequence[Booking], types: Mapping[int, int], by_staff: bool) -> int:
    locked = locks.lock_together(stale)
    bookings = {each.id: each for each in locked.bookings}
    for booking in bookings.values():
        require_live(locked.shows[booking.show_id], booking)
    catalogs = {each.series_id: each for each in bookings.values()}
    offered = {series_id: catalog_of(each, by_staff=by_staff) for series_id, each in catalogs.items()}
    tickets = SeasonTicket.objects.in_bulk(list(types))
    old = list(Line.objects.filter(booking__in=list(bookings), season_ticket__in=list(types)))
    new = []
    for line in old:
        ticket, catalog = tickets[line.season_ticket_id or 0], offered[line.series_id]
        nights = {night.show.id: night for night in catalog.nights}
        if not (night := nights.get(bookings[line.booking_id].show_id)):
            raise NotOnSale(sale.explain(sale.Sale.CLOSED, catalog.show))
        ticket.ticket_type_id = prices.offer_for(
            catalog, Wanted(ticket.zone_id, types[ticket.id])
        ).ticket_type_id
        new.append(prices.season_line(night, ticket, catalog.show.id))
        new[-1].id = line.id
    Line.objects.bulk_update(new, ["ticket_type", *addons.PRICE_FIELDS])
    SeasonTicket.objects.bulk_update(tickets.values(), ["ticket_type"])
    # A request for so many of each type no longer says what is held.
    Booking.objects.filter(id__in=list(bookings)).update(choice="")
    addons.note_new_prices(locked.bookings, "Ticket types")
    return prices.total_minor(new) - prices.total_minor(old)


def not_kept_in_words(booking: Booking) -> str:
    """For an offer to renew as it was made: the subscriber's places that it lacks. Mostly empty."""
    renewal = booking.subscription.renewal if booking.subscription else None
    if not (renewal and renewal.problem and renewal.offers.count() == 1):
        return ""
    return _("We could not keep all the places that you had. Please choose others, or ask at the box office.")
