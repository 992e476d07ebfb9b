"""What is done for one subscriber: a new code, other places, or the end of their season."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks, transactions
from bookings.db.locks import LockedPlace
from bookings.errors import Invalid, Outdated, Refused, SeatsTaken
from bookings.inventory import claims, resale_places
from bookings.inventory.catalog import Catalog
from bookings.inventory.releases import lock_addons
from bookings.models import (
    Booking,
    BookingEvent,
    Line,
    LostCode,
    Mail,
    Order,
    Refund,
    SeasonTicket,
    Subscription,
    Ticket,
)
from bookings.models.base import new_ticket_code
from bookings.orders import exchanges, season_holds
from bookings.orders.choices import Choice, Wanted
from bookings.orders.refund_plans import RefundPlan, plan_refund
from bookings.orders.refunds import carry_out, valid_tickets
from bookings.outbox import queue_for_order
from bookings.webhooks import topics
from venues.models import Series, Show, StandingRoom

# Each sends a mail with a PDF. Staff are not limited.
MAX_NEW_CODES = 5


def sold() -> QuerySet[Subscription]:
    bought = Booking.objects.filter(subscription=OuterRef("id"), confirmed_at__isnull=False)
    return Subscription.objects.filter(Exists(bought))


def former() -> QuerySet[Subscription]:
    """Those of the previous system. Their series is a draft that has no shows, and only renewals use it."""
    return Subscription.objects.exclude(former_order=None)


def season_tickets() -> QuerySet[SeasonTicket]:
    """Those that were bought, here or in the previous system, and have not been given back."""
    valid = Ticket.objects.filter(line__season_ticket=OuterRef("id"), status=Ticket.Status.VALID)
    stands = Q(Exists(valid)) | Q(subscription__former_order__isnull=False)
    tickets = SeasonTicket.objects.filter(stands, subscription__ended_at=None)
    return tickets.select_related("seat__section", "zone", "ticket_type")


def season_tickets_of(series: Series) -> QuerySet[SeasonTicket]:
    return season_tickets().filter(subscription__series=series)


def orders_of(subscription_ids: Collection[int]) -> dict[int, Order]:
    """By subscription."""
    bought = Booking.objects.filter(subscription__in=subscription_ids, confirmed_at__isnull=False)
    imported = former().filter(id__in=subscription_ids).order_by().values_list("id", "former_order")
    ids = dict(bought.order_by().values_list("subscription", "order").union(imported))
    orders = Order.objects.in_bulk(ids.values())
    return {subscription_id: orders[order_id] for subscription_id, order_id in ids.items()}


def lock_orders_of(subscription_ids: Collection[int]) -> dict[int, Order]:
    """An order's lock guards its subscriptions and their season tickets."""
    locks.lock_orders([order.id for order in orders_of(subscription_ids).values()])
    return orders_of(subscription_ids)


def _coming(subscription: Subscription) -> QuerySet[Booking]:
    nights = subscription.bookings.filter(status=Booking.Status.CONFIRMED, show__starts_at__gt=Now())
    return nights.filter(show__status=Show.Status.PUBLISHED).order_by("id")


@transactions.whole_transaction
def replace_code(*, ticket: SeasonTicket, seen: int, staff_id: int | None = None) -> None:
    """`seen` is how often it had been replaced, so that a second click does not replace it again."""
    locks.lock_shows([])
    if not (order := lock_orders_of([ticket.subscription_id]).get(ticket.subscription_id)):
        raise Invalid(_("That is not a ticket of this booking."))
    ticket.refresh_from_db()
    if ticket.lost_codes.count() != seen:
        return
    if seen >= MAX_NEW_CODES and not staff_id:
        raise Refused(
            _("This ticket has been replaced as often as it can be online. Please ask at the box office.")
        )
    LostCode.objects.create(code=ticket.code, season_ticket=ticket)
    SeasonTicket.objects.filter(id=ticket.id).update(code=new_ticket_code())
    topics.tickets_changed(Q(line__season_ticket=ticket, status="valid", holder_token=""), "new_code")
    nights = ticket.subscription.bookings.filter(confirmed_at__isnull=False)
    # The mail is erased with its booking, so that must be one that has not been erased yet.
    first = nights.exclude(email="").order_by("id").first() or nights.earliest("id")
    history.record(first.id, "season_ticket_replaced", history.names([ticket]), staff_id=staff_id)
    queue_for_order(Mail.Kind.NEW_CODE, order, occasion=f"{ticket.id}-{seen}", booking=first)


def move(
    *,
    subscription: Subscription,
    ticket_ids: Collection[int],
    catalog: Catalog,
    choice: Choice,
    nonce: str,
    staff_id: int,
) -> None:
    """To other places in every night that is still to come, or in none. No money moves."""
    if not ticket_ids or len(set(ticket_ids)) != len(choice.wanted):
        raise Invalid("Choose as many new places as there are season tickets to move.")
    # Not the catalog's nights: tonight's sale may have closed, and the card still admits there.
    show_ids = list(_coming(subscription).values_list("show", flat=True))
    rooms = StandingRoom.objects.filter(show__in=show_ids, allowance__gt=0)
    promised = {(each.show_id, each.zone_id): each.compensation_minor for each in rooms}
    places = claims.places_of_seats(show_ids, [item.seat_id for item in choice.wanted if item.seat_id])

    @transactions.whole_transaction
    def attempt(wait: bool) -> None:
        nights = list(_coming(subscription).filter(show__in=show_ids))
        bookings = {each.id: each for each in locks.lock_together(nights).bookings}
        if BookingEvent.objects.filter(booking__in=nights, nonce=nonce).exists():
            return
        if _coming(subscription).filter(show__in=show_ids).count() != len(nights):
            raise transactions.StartAgain
        wanted = _pairs(list(subscription.tickets.filter(id__in=ticket_ids)), choice)
        valid = Ticket.objects.filter(booking__in=nights, status=Ticket.Status.VALID, admitted_at=None)
        tickets = list(valid.filter(line__season_ticket__in=list(wanted)).select_related("line"))
        if not tickets:
            raise Refused("These season tickets have no nights left to move.")
        resale_places.require_not_listed(tickets)
        by_show: dict[int, list[Ticket]] = {}
        for ticket in tickets:
            by_show.setdefault(bookings[ticket.booking_id].show_id, []).append(ticket)
        given_up = frozenset(ticket.place_id for ticket in tickets)
        demands = [
            season_holds.demands_for(
                [show_id], [wanted[t.line.season_ticket_id] for t in own], places, blocked_too=True
            )[0]
            for show_id, own in by_show.items()
        ]
        found = claims.lock_demands(
            [(replace(each, alongside=given_up), None) for each in demands], wait=wait
        )
        for own, claim in zip(by_show.values(), found, strict=True):
            _move_night(own, bookings, wanted, claim.places, promised, staff_id=staff_id, nonce=nonce)
        for ticket_id, item in wanted.items():
            SeasonTicket.objects.filter(id=ticket_id or 0).update(zone_id=item.zone_id, seat_id=item.seat_id)
        first = bookings[tickets[0].booking_id]
        assert first.order
        queue_for_order(Mail.Kind.RESEATED, first.order, occasion=nonce, booking=first)

    try:
        claims.keep_trying(attempt)
    except SeatsTaken as loss:
        raise season_holds.as_seats(loss, places) from None


def _pairs(tickets: list[SeasonTicket], choice: Choice) -> dict[int | None, Wanted]:
    """The new place of each that moves. From A1 and A2 to A2 and A3 is from A1 to A3."""
    if len(tickets) != len(choice.wanted):
        raise Invalid("Choose season tickets of this subscriber.")
    kept = {each.seat_id for each in tickets} & {item.seat_id for item in choice.wanted} - {None}
    if len(kept) == len(tickets):
        raise Invalid("These season tickets already have those seats.")
    new = [item for item in choice.wanted if item.seat_id not in kept]
    return dict(zip((each.id for each in tickets if each.seat_id not in kept), new, strict=True))


def _move_night(
    tickets: list[Ticket],
    bookings: dict[int, Booking],
    wanted: dict[int | None, Wanted],
    free: list[LockedPlace],
    promised: dict[tuple[int, int], int],
    *,
    staff_id: int,
    nonce: str,
) -> None:
    """A fixture that was given in two goes has two bookings, so each ticket moves by itself."""
    for ticket in tickets:
        booking, item = bookings[ticket.booking_id], wanted[ticket.line.season_ticket_id]
        place = next(
            each
            for each in free
            if each.seat_id == item.seat_id and (item.seat_id or each.zone_id == item.zone_id)
        )
        free.remove(place)
        claims.take(claims.Claim([place], []), booking)
        line = Line(
            zone_id=item.zone_id,
            seat_id=item.seat_id,
            compensation_minor=promised.get((booking.show_id, item.zone_id), 0),
        )
        exchanges.reseat(booking, [ticket], [line], [place], staff_id=staff_id, nonce=nonce)


def plan_end(subscription: Subscription) -> list[RefundPlan]:
    """For the nights that have not begun."""
    return _plans(list(_coming(subscription)))


def _plans(bookings: Sequence[Booking]) -> list[RefundPlan]:
    plans = [plan_refund(each, tickets=valid_tickets(each), at_counter=True) for each in bookings]
    return [plan for plan in plans if plan.tickets]


@transactions.whole_transaction
def end(*, subscription: Subscription, amount_minor: int, staff_id: int) -> list[int]:
    """Refund the rest of the season, for the sum that staff saw. Returns the ids of the refunds."""
    nights = list(_coming(subscription))
    bookings = locks.lock_together(
        nights, order_ids=[o.id for o in orders_of([subscription.id]).values()]
    ).bookings
    if not Subscription.objects.filter(id=subscription.id, ended_at=None).update(ended_at=Now()):
        return []
    if _coming(subscription).count() != len(nights):
        raise transactions.StartAgain
    plans = _plans(bookings)
    if sum(plan.amount_minor for plan in plans) != amount_minor:
        raise Outdated("The sum to refund has changed, so nothing was refunded. Check it again.")
    locks.lock_places(Q(id__in=[ticket.place_id for plan in plans for ticket in plan.tickets]))
    lock_addons(
        bookings, card_ids=[each.gift_card_id for plan in plans for each in plan.back if each.gift_card_id]
    )
    made = [each for plan in plans for each in carry_out(plan, Refund.Reason.STAFF, staff_id=staff_id)]
    for first in bookings[:1]:
        assert first.order
        queue_for_order(
            Mail.Kind.REFUNDED,
            first.order,
            occasion=f"ended-{subscription.id}",
            booking=first,
            refund_ids=made,
        )
    return made
