"""Price lists. A show has a copy of its list's prices, so selling never reads a list."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from django.db.models import F, Q, QuerySet

from bookings.db import locks, transactions
from bookings.errors import Invalid, Outdated
from bookings.inventory.edits import Charge, charges_of, editable
from bookings.inventory.places import sync_places
from bookings.inventory.releases import expire_all_of
from bookings.webhooks import topics
from venues.models import ListPrice, Price, PriceList, Show, Venue
from venues.money import MAX_AMOUNT_MINOR

# All of a venue's lists are edited on one page.
MAX_LISTS = 12

Charges = Mapping[tuple[int, int], Charge]


class Wanted(NamedTuple):
    """A list as staff want it. One with no id is new."""

    id: int | None
    name: str
    currency: str
    charges: Charges
    is_removed: bool = False


class Reach(NamedTuple):
    """What a change to one list does."""

    wanted: Wanted
    before: Charges
    following: list[Show]
    with_own_prices: list[Show]


def version_of(venue: Venue) -> str:
    """Of all its lists together."""
    return ",".join(f"{key}.{version}" for key, version in venue.price_lists.values_list("id", "version"))


def raised(charges: Charges, *, percent: Decimal, amount_minor: int, step_minor: int) -> Charges:
    """To the nearest step. What is free stays free, and a fee stays as it is."""
    new = dict(charges)
    for key, charge in charges.items():
        if charge.amount_minor:
            steps = (charge.amount_minor * (1 + percent / 100) + amount_minor) / step_minor
            price_minor = int(steps.quantize(Decimal(1), ROUND_HALF_UP)) * step_minor
            # Rounding never turns a rise into a fall, or a fall into a rise.
            if (price_minor - charge.amount_minor) * (percent or amount_minor) < 0:
                continue
            if price_minor < max(charge.fee_minor, 1):
                raise Invalid("That would take a price down to nothing, or below its fee.")
            if price_minor > MAX_AMOUNT_MINOR:
                raise Invalid("That would make a price too high.")
            new[key] = charge._replace(amount_minor=price_minor)
    return new


def coming_shows_on(list_ids: Collection[int]) -> QuerySet[Show]:
    return editable(Show.objects.filter(price_list__in=list_ids))


def reach_of(venue: Venue, wanted: Sequence[Wanted]) -> list[Reach]:
    """For each stored list that is removed, or whose prices change. It takes no lock."""
    stored = venue.price_lists.prefetch_related("prices").in_bulk()
    shows, reaches = list(coming_shows_on(stored)), []
    for each in wanted:
        if each.id in stored and (each.is_removed or each.charges != charges_of(stored[each.id])):
            own = [show for show in shows if show.price_list_id == each.id]
            following, apart = ([show for show in own if show.has_own_prices == has] for has in (False, True))
            reaches.append(Reach(each, charges_of(stored[each.id]), following, apart))
    return reaches


def digest_of(reaches: Sequence[Reach]) -> str:
    seen = [(each.wanted, [show.id for show in each.following]) for each in reaches]
    return hashlib.sha256(repr(seen).encode()).hexdigest()


@transactions.whole_transaction
def store_lists(*, venue: Venue, wanted: Sequence[Wanted], version: str, previewed: str) -> list[Show]:
    """All lists and all their shows change at one moment. Returns the shows whose prices changed.

    `previewed` is the digest of what staff have seen that it does.
    """
    # Whatever puts a show on a list, or takes it off, has this lock too.
    locks.lock_venue(venue.id)
    if version != version_of(venue):
        raise Outdated("The price lists were changed after you opened this page.")
    reaches = reach_of(venue, wanted)
    if previewed != digest_of(reaches):
        raise Outdated("The shows that this reaches have changed. Look at the preview again.")
    show_ids = [show.id for each in reaches for show in each.following]
    locks.lock_shows(show_ids, exclusive=True)
    expire_all_of(*show_ids)
    _store(venue, wanted)
    repriced = [each for each in reaches if not each.wanted.is_removed]
    for each in repriced:
        give_prices(each.following, each.wanted.charges)
    return [show for each in repriced for show in each.following]


def _store(venue: Venue, wanted: Sequence[Wanted]) -> None:
    removed = [each.id for each in wanted if each.is_removed]
    Show.objects.filter(price_list__in=removed).update(
        price_list=None, has_own_prices=False, version=F("version") + 1
    )
    venue.price_lists.filter(id__in=removed).delete()
    for each in wanted:
        if each.is_removed:
            continue
        if list_id := each.id:
            venue.price_lists.filter(id=list_id).update(name=each.name, version=F("version") + 1)
            ListPrice.objects.filter(price_list=list_id).delete()
        else:
            list_id = venue.price_lists.create(name=each.name, currency=each.currency).id
        ListPrice.objects.bulk_create(
            ListPrice(price_list_id=list_id, zone_id=zone_id, ticket_type_id=type_id, **charge._asdict())
            for (zone_id, type_id), charge in each.charges.items()
        )


def require_fit(price_list: PriceList, *, venue_id: int, currency: str) -> None:
    if price_list.venue_id != venue_id:
        raise Invalid(f"The list “{price_list}” is for another venue.")
    if price_list.currency != currency:
        raise Invalid(f"The list “{price_list}” is in {price_list.currency}, and the show in {currency}.")


def give_prices(shows: Sequence[Show], charges: Charges) -> None:
    """In a few statements, as these shows are locked exclusively and their buyers wait."""
    had = set(Price.objects.filter(show__in=shows).values_list("show", "zone"))
    Price.objects.filter(show__in=shows).delete()
    Price.objects.bulk_create(
        Price(show=show, zone_id=zone_id, ticket_type_id=type_id, **charge._asdict())
        for show in shows
        for (zone_id, type_id), charge in charges.items()
    )
    Show.objects.filter(id__in=[show.id for show in shows]).update(version=F("version") + 1)
    topics.shows_changed(Q(id__in=[show.id for show in shows]))
    for show in shows:
        # A standing zone gets its places with its first price.
        if show.status == Show.Status.PUBLISHED and any(
            (show.id, zone_id) not in had for zone_id, _type in charges
        ):
            sync_places(show)
