"""Resale: a buyer lists tickets, may withdraw them, and is paid back when someone else gets their places.

A listed place is claimed and paid for like any other, at the show's price. Its seller gets a refund.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from bookings import history, modes
from bookings.db import locks, transactions
from bookings.db.locks import LockedPlace
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import resale_places, sale
from bookings.inventory.catalog import Catalog, current_catalog
from bookings.inventory.releases import expire
from bookings.models import (
    Booking,
    Bucket,
    GiftCard,
    Line,
    Mail,
    Order,
    Payment,
    Place,
    Refund,
    Resale,
    StockUse,
    Ticket,
)
from bookings.models.bookings import live_hold, overdue_hold
from bookings.orders import refunds
from bookings.orders.refund_plans import RefundPlan, Way, plan_refund
from bookings.outbox import queue_mail
from bookings.tickets.wallets import with_places
from venues.models import Show
from venues.money import percent_of

Status = Resale.Status
# Each listing sends a mail, and can make an offer to the waitlist.
MAX_LISTINGS = 10


def fee_for(show: Show, ticket: Ticket) -> int:
    return percent_of(ticket.line.price_minor, show.resale_fee_percent or 0)


def plan_for_all(booking: Booking) -> RefundPlan:
    """What the booking has left to give back, and by which ways if its seller takes credit."""
    return plan_refund(booking, tickets=refunds.valid_tickets(booking), at_counter=False, as_credit=True)


def would_get_minor(whole: RefundPlan, ticket: Ticket, fee_minor: int) -> int:
    """If this ticket is the next to be sold. `whole` is from `plan_for_all`."""
    return max(0, min(ticket.line.price_minor, whole.amount_minor) - fee_minor)


def is_offered(show: Show, now: datetime) -> bool:
    """Whether tickets can be listed, if need be once the show has sold out. Runs no query."""
    state = sale.sale_state(show, now, costs_money=False)
    return bool(show.resale) and state in (sale.Sale.OPEN, sale.Sale.NOT_YET)


def why_not_now(catalog: Catalog, now: datetime) -> str:
    """Empty while the show takes listings."""
    if not is_offered(catalog.show, now):
        return _("Tickets for this show cannot be listed for resale.")
    if catalog.show.resale == Show.Resale.SOLD_OUT and _has_own_places(catalog):
        return _("Tickets can be listed for resale once the show is sold out.")
    return ""


def _has_own_places(catalog: Catalog) -> bool:
    """That anyone could book. Wheelchair spaces that are left do not keep a show from being sold out."""
    ours = Place.objects.filter(show=catalog.show.id, zone__in=list(catalog.zones), resale=None, block="")
    ordinary = ours.filter(Q(seat=None) | Q(seat__access=""))
    return (
        ordinary.filter(status=Place.Status.FREE).exists()
        or ordinary.filter(overdue_hold("booking__")).exists()
    )


def why_not(catalog: Catalog, booking: Booking, ticket: Ticket) -> str:
    """Empty if this valid ticket may be listed."""
    if booking.is_withheld:
        return _("Your tickets follow as soon as the invoice is paid.")
    if ticket.admitted_at:
        return _("It has been used, so it cannot be resold.")
    if ticket.holder_token:
        return _("You have passed it on. To resell it, take it back first.")
    if ticket.place.zone_id not in {zone.id for zone in catalog.all_zones} or modes.is_unpaid(booking.id):
        return _("This ticket cannot be resold online. Please ask at the box office.")
    if Line.objects.filter(live_hold("booking__"), booking__order=booking.order_id, replaces=ticket).exists():
        return _("An exchange of this ticket is waiting to be paid.")
    if ticket.resales.count() >= MAX_LISTINGS:
        return _("A ticket can be listed %d times at most.") % MAX_LISTINGS
    return ""


def valid_tickets(booking: Booking) -> QuerySet[Ticket]:
    return with_places(booking.tickets.filter(status=Ticket.Status.VALID)).select_related("place")


@transactions.whole_transaction
def list_tickets(
    *,
    booking: Booking,
    ticket_ids: Collection[int],
    as_credit: bool,
    fee_percent: int,
    staff_id: int | None = None,
) -> None:
    """`fee_percent` is the one that the seller saw. Tickets that are listed already are passed over."""
    show, booking = locks.lock_booking(booking)
    if not ticket_ids:
        raise Invalid(_("Choose the tickets to resell."))
    valid = list(valid_tickets(booking))
    if not set(ticket_ids) <= {each.id for each in valid}:
        raise Outdated(_("One of those tickets has just been refunded or replaced. Check the booking again."))
    unlisted = [each for each in valid if not each.place.resale_id]
    if not (going := [each for each in unlisted if each.id in ticket_ids]):
        return
    catalog = current_catalog(show)
    reasons = (why_not_now(catalog, show.now), *(why_not(catalog, booking, each) for each in going))
    if reason := next(filter(None, reasons), ""):
        raise Refused(reason)
    if refunds.leaves_companion_alone(going, [each for each in unlisted if each not in going]):
        raise Refused(_("A companion seat goes with its wheelchair space. Please list them together."))
    if fee_percent != (catalog.show.resale_fee_percent or 0):
        raise Outdated(_("The fee has changed, so nothing was listed. Please check it again."))
    resales = [
        Resale(ticket=each, fee_minor=fee_for(catalog.show, each), as_credit=as_credit) for each in going
    ]
    resale_places.put_on_sale(booking, resales)
    history.record(booking.id, "listed_for_resale", history.names(going), staff_id=staff_id)
    queue_mail(Mail.Kind.LISTED, booking, occasion=resales[0].id)


def withdraw(*, booking: Booking, resale_id: int, staff_id: int | None = None) -> None:
    """The place is its seller's again, unless someone holds it. Withdrawing twice is withdrawing once."""
    listed = Place.objects.filter(tickets__booking=booking, resale=resale_id)
    for holder in listed.filter(overdue_hold("booking__")).values_list("booking", flat=True):
        expire(show_id=booking.show_id, booking_id=holder)
    _withdraw(booking, resale_id, staff_id)


@transactions.whole_transaction
def _withdraw(booking: Booking, resale_id: int, staff_id: int | None) -> None:
    _show, booking = locks.lock_booking(booking)
    if not (resale := Resale.objects.filter(id=resale_id, ticket__booking=booking).first()):
        raise Invalid(_("That is not a ticket of this booking."))
    if resale.status == Status.SOLD:
        raise Refused(_("That ticket has just been resold, so it cannot be withdrawn."))
    if resale.status == Status.WITHDRAWN:
        return
    valid = list(valid_tickets(booking))
    still_listed = [each for each in valid if each.place.resale_id not in (None, resale.id)]
    if refunds.leaves_companion_alone(still_listed, set(valid) - set(still_listed)):
        raise Refused(_("A companion seat goes with its wheelchair space. Please withdraw that first."))
    (place,) = locks.lock_places(Q(id=resale.ticket.place_id))
    if place.booking_id:
        raise Refused(
            _("Someone is holding that place, so it cannot be withdrawn now. If they do not pay, you can.")
        )
    resale_places.give_back(booking, place)
    history.record(booking.id, "resale_withdrawn", history.names([resale.ticket]), staff_id=staff_id)


def pay_sellers(places: Iterable[LockedPlace], buyers: Sequence[Booking]) -> None:
    """Call it before locked places get new tickets. Those that are listed lose their old ones."""
    if not (ids := [place.resale_id for place in places if place.resale_id]):
        return
    sellers = Booking.objects.filter(id__in=Resale.objects.filter(id__in=ids).values("ticket__booking"))
    # An exchange that buys these places will refund its own old booking afterwards.
    refunding = Booking.objects.filter(
        id__in=[*sellers.values_list("id", flat=True), *(each.replaces_id for each in buyers)]
    )
    paid_by_card = Payment.objects.filter(order__in=refunding.values("order")).values_list(
        "gift_card", flat=True
    )
    credit = Resale.objects.filter(ticket__booking__in=sellers).values_list("card", flat=True)
    locks.lock_out_of_turn(Order.objects.filter(id__in=sellers.values("order")), sellers)
    locks.lock_out_of_turn(
        Bucket.objects.filter(id__in=StockUse.objects.filter(booking__in=refunding).values("bucket")),
        GiftCard.objects.filter(id__in=[*paid_by_card, *credit]),
    )
    listed = list(Resale.objects.filter(id__in=ids).select_related("ticket__line"))
    for seller in sellers.order_by("id"):
        own = [each for each in listed if each.ticket.booking_id == seller.id]
        made = [refund_id for resale in own for refund_id in _pay(seller, resale)]
        queue_mail(Mail.Kind.RESOLD, seller, occasion=own[0].id, refund_ids=made)


def _pay(seller: Booking, resale: Resale) -> list[int]:
    plan = plan_refund(
        seller,
        tickets=[resale.ticket],
        at_counter=False,
        fee_minor=resale.fee_minor,
        as_credit=resale.as_credit,
    )
    card = None
    if Way.CREDIT in map(plan.way_for, plan.back):
        card = credit_cards(seller).first() or GiftCard.objects.create(currency=seller.currency)
    sold = {"fee_minor": plan.fee_minor, "owed_minor": plan.amount_minor, "card": card}
    listed = Resale.objects.filter(id=resale.id, status=Status.LISTED)
    history.expect_rows(listed.update(status=Status.SOLD, ended_at=Now(), **sold), 1)
    detail = f"{history.names([resale.ticket])}; fee {history.amount(plan.fee_minor, seller.currency)}"
    history.record(seller.id, "resold", detail)
    return refunds.carry_out(plan, Refund.Reason.RESALE, card=card)


def credit_cards(booking: Booking) -> QuerySet[GiftCard]:
    """A booking's credit all goes on one card."""
    return GiftCard.objects.filter(id__in=Resale.objects.filter(ticket__booking=booking).values("card"))


def standing(bookings: Iterable[Booking]) -> list[Resale]:
    """What they have listed or resold."""
    theirs = Resale.objects.filter(ticket__booking__in=[each for each in bookings if each.has_resales])
    named = ("ticket__line__zone", "ticket__line__seat__section", "ticket__line__ticket_type")
    return list(theirs.exclude(status=Status.WITHDRAWN).select_related(*named, "ticket__place__booking"))
