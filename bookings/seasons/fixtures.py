"""Adds a show to a series, and gives every subscriber their place in it at no charge.

The sweep finds its work by what is missing, so it also serves someone who pays for the series afterwards.
"""

import time
from itertools import groupby

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from bookings.db import locks, transactions
from bookings.db.leases import SWEEP_SECONDS
from bookings.errors import Invalid, Refused
from bookings.inventory import claims
from bookings.inventory.catalog import Catalog, current_catalog
from bookings.inventory.releases import expire_overdue
from bookings.models import Booking, Line, SeasonTicket
from bookings.orders import addons, prices, settlement
from bookings.orders.choices import Choice, Wanted
from bookings.orders.limits import email_key
from bookings.orders.new_bookings import Buyer, deadline, new_booking, store_bookings
from bookings.seasons import batches, subscribers
from bookings.seasons.series import check_shows
from bookings.sweeps import nudge
from bookings.webhooks import topics
from venues.models import Night, Price, Series, Show

# Subscribers in one transaction.
BATCH = 25


@transactions.whole_transaction
def add_fixture(*, series: Series, show: Show) -> Night:
    """Twice is once."""
    locks.lock_show(series.id, exclusive=True)
    if night := series.nights.filter(show=show).first():
        if not night.is_fixture:
            raise Refused(f"“{show}” is in this series already.")
        return night
    if series.is_package or not Show.objects.filter(id=show.id, starts_at__gt=Now()).exists():
        raise Invalid("A fixture is a show that is still to come, added to a season ticket or a pass.")
    check_shows([*Show.objects.filter(in_series__series=series), show])
    Show.with_series.filter(id=series.id).update(version=F("version") + 1)
    topics.shows_changed(Q(id=series.id))
    nudge("give_fixtures")
    return Night.objects.create(series=series, show=show, is_fixture=True)


def zones_without_price(night: Night) -> list[str]:
    """Those of the series that the fixture does not sell. No one gets a place there, or can subscribe."""
    priced = Price.objects.filter(show=night.show_id).values("zone")
    lacking = Price.objects.filter(show=night.series_id).exclude(zone__in=priced)
    return sorted(set(lacking.values_list("zone__name", flat=True)))


def _without_place(night: Night) -> QuerySet[SeasonTicket]:
    has_it = Line.objects.filter(season_ticket=OuterRef("id"), booking__show=night.show_id)
    return subscribers.season_tickets_of(night.series).filter(~Exists(has_it))


def still_to_give(night: Night) -> QuerySet[SeasonTicket]:
    return _without_place(night).exclude(missed=night.show_id)


def missed(night: Night) -> QuerySet[SeasonTicket]:
    """Those whose place someone else had, or that the show does not sell."""
    return _without_place(night).filter(missed=night.show_id)


def try_again(night: Night) -> None:
    SeasonTicket.missed.through.objects.filter(show=night.show_id, seasonticket__in=missed(night)).delete()
    nudge("give_fixtures")


def give_fixtures() -> int:
    """Returns how many season tickets it has dealt with."""
    done, stop_at = 0, time.monotonic() + SWEEP_SECONDS
    coming = Night.objects.filter(
        is_fixture=True, show__status=Show.Status.PUBLISHED, show__starts_at__gt=Now()
    )
    for night in coming.select_related("series"):
        ids = list(dict.fromkeys(still_to_give(night).values_list("subscription", flat=True)))
        if ids:
            expire_overdue(night.show_id)
        for start in range(0, len(ids), BATCH):
            if time.monotonic() > stop_at:
                nudge("give_fixtures")
                return done
            done += _give(night, ids[start : start + BATCH])
    return done


@transactions.whole_transaction
def _give(night: Night, subscription_ids: list[int]) -> int:
    show = locks.lock_show(night.show_id)
    if show.status != Show.Status.PUBLISHED:
        return 0
    orders = subscribers.lock_orders_of(subscription_ids)
    catalog = current_catalog(show).for_staff
    tickets = list(
        still_to_give(night).filter(subscription__in=subscription_ids).order_by("subscription", "id")
    )
    zone_of = {each.id: each.seat.zone_id if each.seat else each.zone_id for each in tickets}
    wanted = {
        each.id: Wanted(zone_of[each.id], seat_id=each.seat_id)
        for each in tickets
        if zone_of[each.id] in catalog.zones
    }
    places = batches.lock_places_for([show.id], wanted)
    for ticket in tickets:
        if ticket.id not in places:
            ticket.missed.add(show.id)

    unpaid = Booking.objects.filter(subscription__in=subscription_ids, is_withheld=True)
    withheld = set(unpaid.filter(status=Booking.Status.CONFIRMED).values_list("subscription", flat=True))
    served = [each for each in tickets if each.id in places]
    for subscription_id, own in groupby(served, key=lambda each: each.subscription_id):
        lines = {each.id: _free_line(catalog, each, wanted[each.id], night) for each in own}
        order = orders[subscription_id]
        booking = new_booking(
            catalog.show,
            Buyer("", "", order.language, channel=Booking.Channel.COUNTER),
            Choice((), ""),
            0,
            expires_at=deadline(show),
            order=order,
            series_id=night.series_id,
            subscription_id=subscription_id,
            name=order.name,
            email=order.email,
            email_key=email_key(order.email),
            is_withheld=subscription_id in withheld,
        )
        store_bookings([(booking, list(lines.values()))])
        claims.take(claims.Claim([places[ticket_id][0] for ticket_id in lines], []), booking)
        settlement.confirm_nothing_due(
            locks.Locked({show.id: show}, [booking], [], [], show.now), is_fixture=True
        )
    return len(tickets)


def _free_line(catalog: Catalog, ticket: SeasonTicket, wanted: Wanted, night: Night) -> Line:
    line = prices.price_line(catalog, wanted)
    line.ticket_type_id, line.season_ticket_id, line.series_id = (
        ticket.ticket_type_id,
        ticket.id,
        night.series_id,
    )
    addons.set_price(line, 0)
    return line
