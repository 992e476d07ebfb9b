"""One edit of many shows. It is described first, and then made in all of them or in none."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import F, Q

from bookings.db import locks, transactions
from bookings.errors import Clashes, Invalid, Outdated, Refused
from bookings.inventory.blocks import block_seats
from bookings.inventory.edits import MAX_NAMED, charges_of, editable
from bookings.inventory.new_shows import delete_draft
from bookings.inventory.places import MAX_PLACES_PUBLISHED, places_in, publish_show
from bookings.inventory.price_lists import give_prices, require_fit
from bookings.inventory.tier_edits import Terms, make_way, store_tiers
from bookings.models import Extra, Promotion
from bookings.webhooks import topics
from venues.models import Label, PriceList, Show
from venues.times import from_wall_clock, to_wall_clock

# Their buyers wait while all are changed.
MAX_SHOWS = 400


class SaleTime(NamedTuple):
    """One moment on the venue's clock, or one before each show. With neither, the show has no such time."""

    at: datetime | None = None
    before: timedelta | None = None
    # With `before` in days: the time of that day.
    clock: time | None = None

    def of(self, show: Show) -> datetime | None:
        zone = show.venue.timezone
        if self.before is None:
            return self.at and from_wall_clock(self.at, zone)
        if self.clock is None:
            return show.starts_at - self.before
        day = to_wall_clock(show.starts_at, zone).date() - self.before
        return from_wall_clock(datetime.combine(day, self.clock), zone)


@dataclass(frozen=True)
class Edit:
    """What it does not name stays as each show has it."""

    # Of the show's own fields, by name.
    values: Mapping[str, Any] = field(default_factory=dict)
    times: Mapping[str, SaleTime] = field(default_factory=dict)
    price_list: PriceList | None = None
    tiers: Sequence[tuple[str, Terms]] | None = None
    # True to add, and false to take away. A label may be a new one.
    labels: Sequence[tuple[Label, bool]] = ()
    extras: Sequence[tuple[Extra, bool]] = ()
    seat_ids: Collection[int] = ()
    # Empty to put those seats back on sale.
    block: str = ""
    publish: bool = False
    delete: bool = False

    @property
    def is_empty(self) -> bool:
        return self.tiers is None and not any(vars(self).values())


def plan(shows: Sequence[Show], edit: Edit) -> list[Show]:
    """Unsaved copies of the shows as they will be. Raises Refused with all that stands in the way."""
    planned, problems = [], defaultdict(list)
    for show in shows:
        try:
            planned.append(after := _edited(show, edit))
            found = list(_problems(after, edit))
        except ValidationError as error:
            found = error.messages
        except Invalid as refusal:
            found = [str(refusal)]
        for problem in found:
            problems[problem].append(show)
    if problems:
        raise Clashes(
            [f"{_name(theirs, among=len(shows))}: {problem}" for problem, theirs in problems.items()]
        )
    drafts = [show for show in shows if edit.publish and show.status == Show.Status.DRAFT]
    if len(drafts) > 1 and sum(map(places_in, drafts)) > MAX_PLACES_PUBLISHED:
        raise Invalid(
            f"Publish fewer shows at a time: together they may have {MAX_PLACES_PUBLISHED:,} places."
        )
    return planned


def _name(shows: Sequence[Show], *, among: int) -> str:
    more = f"; and {len(shows) - MAX_NAMED} more" if len(shows) > MAX_NAMED else ""
    return "Each show" if 1 < len(shows) == among else "; ".join(map(str, shows[:MAX_NAMED])) + more


def _edited(show: Show, edit: Edit) -> Show:
    after = copy(show)
    for name, value in [*edit.values.items(), *((name, each.of(show)) for name, each in edit.times.items())]:
        setattr(after, name, value)
    if edit.price_list:
        if show.status == Show.Status.DRAFT and not show.prices.exists():
            after.currency = edit.price_list.currency
        require_fit(edit.price_list, venue_id=show.venue_id, currency=after.currency)
        after.price_list, after.has_own_prices = edit.price_list, False
    return after


def _problems(show: Show, edit: Edit) -> Iterator[str]:
    if show.sale_opens_at and show.sale_opens_at >= (show.sale_closes_at or show.starts_at):
        yield "The sale would close before it opens."
    if (show.group_size is None) != (show.group_percent is None):
        yield "A group discount needs both a number of tickets and a percentage."
    if show.group_size and show.group_size > show.max_tickets:
        yield f"A booking has at most {show.max_tickets} tickets, so no one would get the group discount."
    for extra, is_added in edit.extras:
        if is_added and extra.currency != show.currency:
            yield f"“{extra}” is in {extra.currency}, and the show in {show.currency}."
    if edit.publish and not (edit.price_list or show.prices.exists()):
        yield "It has no prices yet. Choose a price list."
    if edit.delete and show.status != Show.Status.DRAFT:
        yield "It is published, so it can only be cancelled."
    if edit.delete and (promotion := Promotion.objects.filter(shows=show).first()):
        yield f"The promotion “{promotion}” names it."


@transactions.whole_transaction
def edit_shows(*, versions: Mapping[int, int], edit: Edit) -> list[Show]:
    """`versions` has each show's as staff saw it, by its id."""
    chosen = Show.objects.filter(id__in=versions)
    locks.lock_venues(Q(id__in=chosen.values("venue")))
    # An extra's own page has its row before any show's lock.
    extras = Extra.objects.filter(id__in=[extra.id for extra, _is_added in edit.extras])
    extras.update(version=F("version") + 1)
    locks.lock_shows(versions, exclusive=True)
    transactions.allow_long_job()
    shows = list(editable(chosen))
    if {show.id: show.version for show in shows} != versions:
        raise Outdated("Someone has just changed one of these shows.")
    shows = plan(shows, edit)
    make_way(list(versions))
    if edit.delete:
        for show in shows:
            delete_draft(show)
        return shows
    listed = ["price_list", "has_own_prices", "currency"] if edit.price_list else []
    if fields := [*edit.values, *edit.times, *listed]:
        Show.objects.bulk_update(shows, fields)
    chosen.update(version=F("version") + 1)
    topics.shows_changed(Q(id__in=versions))
    if edit.price_list:
        give_prices(shows, charges_of(edit.price_list))
    _link(shows, edit)
    for show in shows:
        _stock(show, edit)
    return shows


def _link(shows: Sequence[Show], edit: Edit) -> None:
    for label, is_added in edit.labels:
        stored = label if label.pk else Label.objects.get_or_create(name=label.name)[0]
        (stored.shows.add if is_added else stored.shows.remove)(*shows)
    for extra, is_added in edit.extras:
        (extra.shows.add if is_added else extra.shows.remove)(*shows)


def _stock(show: Show, edit: Edit) -> None:
    try:
        if edit.tiers is not None:
            store_tiers(show, edit.tiers)
        if edit.seat_ids:
            block_seats(show, edit.seat_ids, edit.block)
        if edit.publish and show.status == Show.Status.DRAFT:
            publish_show(show_id=show.id)
    except Refused as refusal:
        raise Clashes([f"{show}: {refusal}"]) from refusal
