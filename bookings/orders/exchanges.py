"""Moves tickets to other seats or another show. If a new place has gone, nothing changes."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from django.db.models import Q
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks, transactions
from bookings.db.locks import LockedPlace, LockedShow, Person
from bookings.errors import Busy, Invalid, Refused
from bookings.inventory import claims, resale_places, sale, standing_room
from bookings.inventory.catalog import Catalog, current_catalog
from bookings.inventory.releases import free_places
from bookings.models import Booking, BookingEvent, Line, Mail, Payment, Promotion, Ticket
from bookings.models.bookings import live_hold
from bookings.orders import admissions, codes, holds, limits, prices, resales, settlement, trade_ins, waitlist
from bookings.orders.addons import set_price
from bookings.orders.choices import Choice
from bookings.orders.new_bookings import Buyer, deadline, open_bookings
from bookings.outbox import queue_mail
from bookings.tickets.issue import sell_places
from bookings.webhooks import topics
from venues.models import Night, Show

PAY_LINK_LASTS = timedelta(hours=24)
USED_AT_THE_DOOR = (
    "A ticket that has been used at the door can only be moved at the same price, within its show."
)


class Difference(StrEnum):
    """How dearer tickets are paid for. For cheaper ones the rest is refunded, unless the price is kept."""

    CASH = Payment.Method.CASH
    TERMINAL = Payment.Method.TERMINAL
    PAY_LINK = "pay_link"
    KEEP_PRICE = "keep_price"


@dataclass(frozen=True)
class Exchange:
    booking: Booking
    ticket_ids: Collection[int]
    show_id: int
    # One place for each ticket. Ticket types carry over where the new zone has them.
    choice: Choice
    difference: Difference
    # None where a subscriber exchanges a night. The show's queue, limits and waitlist then hold.
    staff_id: int | None
    nonce: str
    browser: str = ""


def exchange(asked: Exchange) -> Booking:
    """Returns the booking that has the new places: the same one if show and prices stay, else a new one.

    With a pay link the new one is held, and the old tickets stay valid until it is paid.
    """
    if not asked.ticket_ids or len(set(asked.ticket_ids)) != len(asked.choice.wanted):
        raise Invalid("Choose as many new places as there are tickets to move.")
    for _restart in range(holds.MAX_RESTARTS):
        try:
            return claims.keep_trying(lambda wait: _exchange(asked, wait))
        except holds.WaitlistFirst:
            waitlist.offer_places(asked.show_id)
    raise Busy


def leave_in_place(tickets: list[Ticket], choice: Choice) -> tuple[list[Ticket], Choice]:
    """Without the tickets whose own seats are chosen: from A1 and A2 to A2 and A3 is from A1 to A3."""
    kept = {ticket.place_id for ticket in tickets} & {item.place_id for item in choice.wanted}
    if kept and len(kept) == len(tickets):
        raise Invalid("These tickets already have those seats.")
    wanted = tuple(item for item in choice.wanted if item.place_id not in kept)
    return [ticket for ticket in tickets if ticket.place_id not in kept], replace(choice, wanted=wanted)


def quote(catalog: Catalog, tickets: list[Ticket], choice: Choice) -> list[Line]:
    """The new lines, each beside the ticket that it replaces."""
    lines = []
    for ticket, wanted in zip(tickets, choice.wanted, strict=True):
        zone = catalog.zones.get(wanted.zone_id)
        carried = ticket.line.ticket_type_id if zone and ticket.line.ticket_type_id in zone.offers else None
        line = prices.price_line(catalog, wanted._replace(ticket_type_id=carried))
        if carried and catalog.type_rows[carried].is_flexible:
            prices.set_chosen_price(line, max(line.price_minor, ticket.line.listed_minor))
        line.replaces, line.series_id = ticket, ticket.line.series_id
        line.is_free, line.guest_name = ticket.line.is_free, ticket.line.guest_name
        # The previous system may have asked more for the zone, which is no reason for a refund.
        was = (ticket.booking.channel, ticket.booking.show_id, ticket.line.zone_id)
        stays = was == (Booking.Channel.IMPORT, catalog.show.id, wanted.zone_id)
        set_price(line, ticket.line.price_minor if stays else _price_in_exchange(ticket, line.price_minor))
        line.group_minor = min(ticket.line.group_minor, line.discount_minor)
        lines.append(line)
    return lines


def _price_in_exchange(ticket: Ticket, listed_minor: int) -> int:
    """Whatever was taken off a ticket follows it: a comp, a tier, a discount, a move at no charge."""
    old = ticket.line
    was_listed_minor = old.listed_minor
    if ticket.booking.is_comp or old.is_free or listed_minor == was_listed_minor:
        return old.price_minor
    if old.code and not _has_grown(old.code.promotion, old):
        listed_minor -= codes.discount_minor(old.code.promotion, listed_minor)
        was_listed_minor -= codes.discount_minor(old.code.promotion, was_listed_minor)
    # What staff waived is waived again, but is never paid out.
    waived_minor = max(0, was_listed_minor - old.price_minor)
    return max(listed_minor - waived_minor, min(listed_minor, old.price_minor))


def _has_grown(promotion: Promotion, line: Line) -> bool:
    """Whether staff have made it more generous since the ticket was first sold."""
    while line.replaces:
        line = line.replaces.line
    return codes.discount_minor(promotion, line.listed_minor) > line.discount_minor


@transactions.whole_transaction
def _exchange(asked: Exchange, wait: bool) -> Booking:
    person = None if asked.staff_id else _enter_as_buyer(asked)
    locked = locks.lock_together([asked.booking], show_ids=[asked.show_id], person=person)
    show, (old,) = locked.shows[asked.show_id], locked.bookings
    if done := _earlier_answer(old, asked.nonce):
        return done
    catalog = current_catalog(show) if person else current_catalog(show).for_staff
    sale.require_open(catalog, show, show.now)
    tickets, choice = leave_in_place(_movable_tickets(old, asked.ticket_ids), asked.choice)
    asked = replace(asked, choice=choice)
    if person:
        _require_may_exchange(catalog, show, old, tickets, person)
    if catalog.show.currency != old.currency:
        raise Refused("That show is sold in another currency. Refund these tickets and sell new ones.")
    lines = quote(catalog, tickets, asked.choice)
    if asked.difference == Difference.KEEP_PRICE:
        for line, ticket in zip(lines, tickets, strict=True):
            set_price(line, ticket.line.price_minor)

    demand = replace(
        asked.choice.demand(show.id), blocked_too=not person, alongside=frozenset(t.place_id for t in tickets)
    )
    claim = claims.lock_demand(demand, owner=None, wait=wait)
    if person and show.has_waitlist and waitlist.someone_fits(catalog):
        raise holds.WaitlistFirst(show.id)
    same_prices = all(line.price_minor == t.line.price_minor for line, t in zip(lines, tickets, strict=True))
    if old.show_id == show.id and same_prices:
        claims.take(claim, old)
        issued = reseat(old, tickets, lines, claim.places, staff_id=asked.staff_id, nonce=asked.nonce)
        if not old.is_withheld and any(not ticket.holder_email for ticket in issued):
            queue_mail(Mail.Kind.RESEATED, old, occasion=asked.nonce)
        return old
    return _rebook(catalog, show, old, lines, claim, asked)


def _enter_as_buyer(asked: Exchange) -> Person:
    show = locks.lock_shows([asked.booking.show_id, asked.show_id])[asked.show_id]
    has_turn = not show.queue_capacity or admissions.use_turn(show.id, asked.browser)
    if not (has_turn or _earlier_answer(asked.booking, asked.nonce)):
        raise admissions.NotAdmitted
    return Person(asked.browser, asked.booking.email_key)


def exchanges_end_at(booking: Booking) -> datetime | None:
    """Until when its subscriber may exchange this night. None if only staff may."""
    hours = booking.series.exchange_until_hours if booking.subscription_id and booking.series else None
    if hours is None or booking.show.status != Show.Status.PUBLISHED:
        return None
    # A fixture is a gift of that one show, and is worth nothing towards another.
    fixtures = Night.objects.filter(series=booking.series_id or 0, show=booking.show_id, is_fixture=True)
    if not booking.total_minor and fixtures.exists():
        return None
    return booking.show.starts_at - timedelta(hours=hours)


def may_exchange(booking: Booking, now: datetime) -> bool:
    until = exchanges_end_at(booking)
    return until is not None and now < until


def is_other_date(booking: Booking, show: Show) -> bool:
    """Whether a subscriber may go there instead. Ordered allocation has no way in for chosen seats."""
    own = booking.show
    is_same = (show.production_id, show.venue_id, show.currency) == (
        own.production_id,
        own.venue_id,
        own.currency,
    )
    return is_same and show.id != own.id and not show.ordered_allocation


def _require_may_exchange(
    catalog: Catalog, show: LockedShow, old: Booking, tickets: list[Ticket], person: Person
) -> None:
    are_theirs = all(ticket.is_on_season_ticket for ticket in tickets) and not why_not_rebook(old, tickets)
    if not (may_exchange(old, show.now) and are_theirs and is_other_date(old, catalog.show)):
        raise Refused(_("These tickets cannot be exchanged online. Please ask at the box office."))
    limits.require_within_limit(show, person, len(tickets))


def _earlier_answer(old: Booking, nonce: str) -> Booking | None:
    if BookingEvent.objects.filter(booking=old, nonce=nonce).exists():
        return old
    return Booking.objects.filter(order=old.order_id or 0, replaces=old, buyer=nonce).first()


def _movable_tickets(old: Booking, ticket_ids: Collection[int]) -> list[Ticket]:
    tickets = list(old.tickets.filter(id__in=ticket_ids, status=Ticket.Status.VALID).select_related("line"))
    if len(tickets) < len(set(ticket_ids)):
        raise Refused(_("One of those tickets has just been refunded or replaced. Check the booking again."))
    resale_places.require_not_listed(tickets)
    return tickets


def reseat(
    booking: Booking,
    tickets: list[Ticket],
    new: list[Line],
    places: list[LockedPlace],
    *,
    staff_id: int | None,
    nonce: str,
) -> list[Ticket]:
    """No money moves, so the lines stay and only their places change. The caller tells the buyer."""
    detail = "; ".join(f"{ticket} → {line}" for ticket, line in zip(tickets, new, strict=True))
    pairs = zip(tickets, new, strict=True)
    entering = [line.zone_id for t, line in pairs if t.admitted_at and line.zone_id != t.line.zone_id]
    if not standing_room.has_room(booking.show_id, entering):
        raise Refused("That zone is full, so someone who is already inside cannot be moved there.")
    resales.pay_sellers(places, [booking])
    valid = Ticket.objects.filter(id__in=[ticket.id for ticket in tickets], status=Ticket.Status.VALID)
    history.expect_rows(valid.update(status=Ticket.Status.REPLACED), len(tickets))
    free_places(booking, [ticket.place_id for ticket in tickets])
    for ticket, line in zip(tickets, new, strict=True):
        ticket.line.zone_id, ticket.line.seat_id = line.zone_id, line.seat_id
        ticket.line.compensation_minor = max(ticket.line.compensation_minor, line.compensation_minor)
    Line.objects.bulk_update([ticket.line for ticket in tickets], ["zone", "seat", "compensation_minor"])
    issued = sell_places(booking, [ticket.line for ticket in tickets], places, succeeding=tickets)
    Ticket.objects.bulk_create(issued)
    topics.tickets_changed(topics.among([*tickets, *issued]), "moved")
    BookingEvent.objects.create(
        booking=booking, kind="reseated", detail=detail, staff_id=staff_id, nonce=nonce
    )
    for ticket in issued:
        if ticket.holder_email:
            queue_mail(Mail.Kind.RESEATED, booking, occasion=ticket.id, to=ticket.holder_email, ticket=ticket)
    return issued


def why_not_rebook(old: Booking, tickets: list[Ticket]) -> str:
    """What keeps the tickets from going to another show or price. They can still move within the booking."""
    if any(ticket.admitted_at for ticket in tickets):
        return USED_AT_THE_DOOR
    if trade_ins.strands_extras(old, tickets):
        return trade_ins.EXTRAS_IN_THE_WAY
    being_exchanged = Q(live_hold("booking__"), replaces__in=tickets)
    if pending := Line.objects.filter(being_exchanged, booking__replaces=old).first():
        return f"An exchange of that ticket is waiting to be paid, in booking {pending.booking}."
    return ""


def _rebook(
    catalog: Catalog,
    show: LockedShow,
    old: Booking,
    lines: list[Line],
    claim: claims.Claim,
    asked: Exchange,
) -> Booking:
    tickets = [line.replaces for line in lines if line.replaces]
    if reason := why_not_rebook(old, tickets):
        raise Refused(reason)
    by_link = asked.difference == Difference.PAY_LINK
    channel = Booking.Channel.PHONE if by_link else Booking.Channel.COUNTER
    expires_at = min(show.now + PAY_LINK_LASTS, show.ends_at)
    if not asked.staff_id:
        channel, expires_at = Booking.Channel.WEB, deadline(show)
    buyer = Buyer(asked.nonce, asked.nonce, old.language, channel=channel, staff_id=asked.staff_id)
    (booking,) = open_bookings(
        catalog,
        show,
        [(buyer, asked.choice, lines)],
        expires_at=expires_at,
        replaces=old,
        order_id=old.order_id,
        credit_minor=trade_ins.credit_for(lines),
        is_comp=old.is_comp and not prices.total_minor(lines),
        **{name: getattr(old, name) for name in ("name", "email", "email_key", "is_withheld")},
    )
    claims.take(claim, booking)
    if not (by_link and booking.due_minor):
        locked = locks.Locked({show.id: show}, [booking], [], [], show.now)
        settlement.settle_at_counter(locked, asked.difference, staff_id=asked.staff_id)
    elif asked.staff_id:
        queue_mail(Mail.Kind.RESERVED, booking)
    return booking
