"""Offers last season's subscribers their places in the next series.

An offer is an ordinary hold that lasts until the deadline. So its places are for sale from then on,
whether or not a task runs.
"""

import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Case, Exists, OuterRef, QuerySet, Subquery, Value, When
from django.utils import timezone

from bookings import history
from bookings.db import locks, rows, transactions
from bookings.db.leases import SWEEP_SECONDS
from bookings.db.locks import LockedPlace
from bookings.errors import Invalid
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.inventory.releases import expire_overdue
from bookings.models import Booking, Mail, Order, PendingErasure, Renewal, SeasonTicket, Subscription
from bookings.models.bookings import live_hold
from bookings.orders import holds, season_holds
from bookings.orders.choices import Choice, Wanted, seats_digest
from bookings.orders.limits import email_key
from bookings.orders.new_bookings import Buyer
from bookings.orders.season_holds import NewSubscription
from bookings.outbox import new_order_mail
from bookings.seasons import batches, subscribers
from bookings.sweeps import nudge
from venues.models import Series, Show

Status = Renewal.Status
# In the order in which staff read them.
ANSWERS = {
    "waiting": "Being made",
    "open": "No answer yet",
    "renewed": "Renewed",
    "moved": "Renewed, with other seats",
    "declined": "Declined",
    "lapsed": "Lapsed",
    "failed": "No place could be kept",
}
MAX_BATCH = 50
NOT_FREE = "is sold, held or blocked in at least one show"


@dataclass(frozen=True)
class Preview:
    subscribers: int
    places: int
    total_minor: int
    without_address: list[Order]
    # Each season ticket whose place cannot be kept, with its subscriber's order and the reason.
    problems: list[tuple[SeasonTicket, Order, str]]
    # How many places lose their ticket type, by the names of the old type and the new.
    retyped: dict[tuple[str, str], int]


def _place_for(catalog: Catalog, ticket: SeasonTicket) -> Wanted | str:
    """The same place in the new series, or why it has none. A ticket type that has gone becomes the first."""
    entry = catalog.hall.seats.get(ticket.seat_id or 0)
    if ticket.seat_id and not entry:
        return "is no longer in the seating plan"
    if not (zone := catalog.zones.get(entry.zone_id if entry else ticket.zone_id)):
        return "has no price in this series"
    type_id = (
        ticket.ticket_type_id if ticket.ticket_type_id in zone.offers else zone.default_offer.ticket_type_id
    )
    return Wanted(zone.id, type_id, ticket.seat_id, ticket.seat_id)


def _not_offered_yet(series: Series, previous: Series) -> QuerySet[SeasonTicket]:
    offered = Renewal.objects.filter(series=series, previous=OuterRef("subscription")).exclude(
        status=Status.FAILED
    )
    to_erase = Booking.objects.filter(
        subscription=OuterRef("subscription"),
        id__in=PendingErasure.objects.filter(kind=Booking._meta.model_name).values("row_id"),
    )
    return subscribers.season_tickets_of(previous).filter(~Exists(offered), ~Exists(to_erase))


def _catalog_for(series: Series, previous: Series, deadline: datetime) -> Catalog:
    if series.is_package or previous.is_package or series == previous or series.venue_id != previous.venue_id:
        raise Invalid("Choose another season ticket or pass of the same venue.")
    if series.status != Show.Status.PUBLISHED:
        raise Invalid("Publish this series first. To keep the public out for now, let its sale open later.")
    catalog = catalog_by_id(series.id, fresh=True).for_staff
    if not catalog.nights or not timezone.now() < deadline <= catalog.nights[0].closes_at:
        raise Invalid("The deadline must be in the future, and before the sale of the first show closes.")
    return catalog


def preview(*, series: Series, previous: Series, deadline: datetime) -> Preview:
    catalog, stock = _catalog_for(series, previous, deadline), get_availability(series.id, fresh=True)
    tickets = list(_not_offered_yet(series, previous))
    orders = subscribers.orders_of({each.subscription_id for each in tickets})
    room, problems, total_minor = dict(stock.by_zone), [], 0
    retyped = Counter[tuple[str, str]]()
    for ticket in tickets:
        item = _place_for(catalog, ticket)
        if isinstance(item, Wanted) and (
            item.seat_id in stock.free_seats if item.seat_id else room.get(item.zone_id)
        ):
            room[item.zone_id] -= 1
            offer = catalog.zones[item.zone_id].offers[item.ticket_type_id or 0]
            total_minor += offer.amount_minor
            if offer.ticket_type_id != ticket.ticket_type_id:
                retyped[ticket.ticket_type.name, offer.name] += 1
        else:
            problems.append(
                (ticket, orders[ticket.subscription_id], item if isinstance(item, str) else NOT_FREE)
            )
    without_address = [order for order in orders.values() if not order.email]
    return Preview(
        len(orders), len(tickets) - len(problems), total_minor, without_address, problems, dict(retyped)
    )


@transactions.whole_transaction
def send(*, series: Series, previous: Series, deadline: datetime, staff_id: int | None) -> int:
    """Note whom to make an offer, for the sweep. Anyone who has had one is passed over. Returns how many."""
    _catalog_for(series, previous, deadline)
    locks.lock_form(f"renewals:{series.id}")
    ids = set(_not_offered_yet(series, previous).values_list("subscription", flat=True))
    Renewal.objects.filter(series=series, previous__in=ids, status=Status.FAILED).delete()
    new = [
        Renewal(series=series, previous_id=each, deadline=deadline, staff_id=staff_id) for each in sorted(ids)
    ]
    Renewal.objects.bulk_create(new, batch_size=2000)
    nudge("offer_renewals")
    return len(new)


def offer_renewals() -> int:
    """The sweep. Each batch commits by itself, so it carries on from wherever it was stopped."""
    done, stop_at = 0, time.monotonic() + SWEEP_SECONDS
    waiting = Renewal.objects.filter(status=Status.WAITING)
    for series_id in set(waiting.values_list("series", flat=True)):
        catalog = catalog_by_id(series_id, fresh=True).for_staff
        if catalog.nights:
            expire_overdue(*(night.show.id for night in catalog.nights))
        while waiting.filter(series=series_id).exists():
            if time.monotonic() > stop_at:
                nudge("offer_renewals")
                return done
            try:
                done += _offer_batch(catalog)
            except holds.ShowChanged:
                catalog = catalog_by_id(series_id, fresh=True).for_staff
    return done


@transactions.whole_transaction
def _offer_batch(catalog: Catalog) -> int:
    now = season_holds.lock_nights(catalog)[catalog.show.id].now
    locks.lock_form(f"renewals:{catalog.show.id}")
    # A party is two on average.
    count = max(1, batches.PLACES_PER_BATCH // (2 * len(catalog.nights) or 1))
    renewals = list(
        Renewal.objects.filter(series=catalog.show.id, status=Status.WAITING)[: min(count, MAX_BATCH)]
    )
    earlier = subscribers.lock_orders_of([each.previous_id for each in renewals])
    tickets = list(subscribers.season_tickets().filter(subscription__in=list(earlier)))
    in_time = {each.previous_id for each in renewals if each.deadline > now and catalog.nights}
    asked = {
        each.id: _place_for(catalog, each) if each.subscription_id in in_time else "was not offered in time"
        for each in tickets
    }
    wanted = {ticket_id: item for ticket_id, item in asked.items() if isinstance(item, Wanted)}
    places = batches.lock_places_for([night.show.id for night in catalog.nights], wanted)

    offers = []
    for renewal in renewals:
        own = [each for each in tickets if each.subscription_id == renewal.previous_id]
        lost = [each for each in own if each.id not in places]
        renewal.problem = " ".join(
            f"{history.names([t])} {NOT_FREE if t.id in wanted else asked[t.id]}." for t in lost
        )
        renewal.status = Status.OFFERED if len(lost) < len(own) else Status.FAILED
        if kept := [each.id for each in own if each.id in places]:
            old = earlier[renewal.previous_id]
            order = Order(
                name=old.name, email=old.email, language=old.language, currency=catalog.show.currency
            )
            offers.append((renewal, order, kept))
    Renewal.objects.bulk_update(renewals, ["status", "problem"])
    if offers:
        rows.insert([order for _renewal, order, _kept in offers])
        new = [
            _subscription(
                renewal, order, [wanted[each] for each in kept], [p for each in kept for p in places[each]]
            )
            for renewal, order, kept in offers
        ]
        made = season_holds.open_subscriptions(catalog, new)
        mails = [
            new_order_mail(Mail.Kind.RENEWAL, order, occasion=renewal.id, booking=bookings[0])
            for (renewal, order, _kept), bookings in zip(offers, made, strict=True)
            if order.email
        ]
        if mails:
            rows.insert(mails)
            nudge("send_mail")
    return len(renewals)


def _subscription(
    renewal: Renewal, order: Order, wanted: list[Wanted], places: list[LockedPlace]
) -> NewSubscription:
    buyer = Buyer(renewal.key, "", order.language, channel=Booking.Channel.RENEWAL, staff_id=renewal.staff_id)
    choice = Choice(tuple(wanted), seats_digest(item.seat_id or 0 for item in wanted))
    person = {"name": order.name, "email": order.email, "email_key": email_key(order.email)}
    fields = {"expires_at": renewal.deadline, "order_id": order.id, **person}
    return NewSubscription(buyer, choice, places, fields, renewal.id)


def places_allowed(renewal: Renewal) -> int:
    """As many as the subscriber had, even if not all could be kept."""
    return subscribers.season_tickets().filter(subscription=renewal.previous_id).count() or 1


def with_answers(renewals: QuerySet[Renewal]) -> QuerySet[Any]:
    """Each with its `answer`, a key of ANSWERS."""
    latest = Subscription.objects.filter(renewal=OuterRef("id")).order_by("-id").values("id")[:1]
    nights = Booking.objects.filter(subscription=OuterRef("latest")).exclude(
        ended_by=Booking.EndedBy.SHOW_CANCELLED
    )
    renewed = Exists(nights.filter(confirmed_at__isnull=False))
    chose_again = Exists(Subscription.objects.filter(renewal=OuterRef("id"), id__lt=OuterRef("latest")))
    answer = Case(
        When(status__in=[Status.WAITING, Status.FAILED], then="status"),
        When(renewed, then=Case(When(chose_again, then=Value("moved")), default=Value("renewed"))),
        When(Exists(nights.filter(live_hold())), then=Value("open")),
        When(Exists(nights.filter(status=Booking.Status.RELEASED)), then=Value("declined")),
        default=Value("lapsed"),
    )
    return renewals.annotate(latest=Subquery(latest)).annotate(answer=answer)
