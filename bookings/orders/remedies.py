"""When an oversold zone runs out of room: volunteers, and the remedy of a refund plus credit."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks, transactions
from bookings.db.leases import BATCH
from bookings.db.locks import LockedShow
from bookings.door.guests import expected
from bookings.errors import Invalid, Refused
from bookings.inventory import gift_cards
from bookings.inventory.standing_room import oversold_rooms
from bookings.models import Booking, BookingEvent, Mail, Place, Refund, Remedy, Scan, Ticket, Volunteer
from bookings.orders.refund_plans import plan_refund
from bookings.orders.refunds import carry_out
from bookings.outbox import queue_mail
from bookings.sweeps import nudge
from bookings.tickets.compensation import asked_to_volunteer, due_minor, unused_standing
from venues.models import Show
from venues.money import format_money


@transactions.whole_transaction
def ask_for_volunteers(*, show_id: int, zone_id: int, staff_id: int) -> int:
    """Offer the remedy on the zone's booking pages, and mail buyers not yet asked. Returns how many."""
    show = locks.lock_show(show_id)
    if not takes_volunteers(show):
        raise Refused("This show is over or cancelled, so no one was asked.")
    rooms = oversold_rooms(show_id).filter(zone_id=zone_id)
    room = rooms.first()
    if not room or expected(show_id).filter(line__zone_id=zone_id).count() <= room.capacity:
        raise Refused("Everyone with a ticket for that zone fits in, so no one was asked.")
    rooms.update(volunteers_asked=True)
    theirs = asked_to_volunteer(show_id).filter(line__zone_id=zone_id).values("booking_id")
    unasked = Booking.objects.filter(id__in=theirs).exclude(email="")
    bookings = list(unasked.exclude(mails__kind=Mail.Kind.VOLUNTEERS).only("email", "language"))
    kind = Mail.Kind.VOLUNTEERS
    mails = [
        Mail(key=f"{kind}:{b.id}:", kind=kind, booking=b, to=b.email, language=b.language, due_at=Now())
        for b in bookings
    ]
    Mail.objects.bulk_create(mails, batch_size=BATCH, ignore_conflicts=True)
    BookingEvent.objects.bulk_create(
        [BookingEvent(booking=b, kind="asked_to_volunteer", staff_id=staff_id) for b in bookings], BATCH
    )
    nudge("send_mail")
    return len(mails)


def takes_volunteers(show: LockedShow) -> bool:
    return show.status == Show.Status.PUBLISHED and show.now < show.ends_at


@transactions.whole_transaction
def volunteer(*, booking: Booking, ticket_ids: Collection[int]) -> None:
    """Offer to give these up. They stay valid until staff take the offer."""
    show, booking = locks.lock_booking(booking)
    if not ticket_ids:
        raise Invalid(_("Choose the tickets that you would give up."))
    tickets = list(asked_to_volunteer(show.id).filter(booking=booking, id__in=ticket_ids))
    if not takes_volunteers(show) or len(tickets) < len(set(ticket_ids)):
        raise Refused(_("Those tickets can no longer be given up, so nothing was changed."))
    made = [
        Volunteer.objects.get_or_create(ticket=ticket, defaults={"compensation_minor": due_minor(ticket)})[1]
        for ticket in tickets
    ]
    if any(made):
        history.record(booking.id, "volunteered", f"Tickets: {sum(made)}")


@transactions.whole_transaction
def withdraw(*, booking: Booking) -> None:
    _show, booking = locks.lock_booking(booking)
    offers = Volunteer.objects.filter(ticket__booking=booking)
    if offers.filter(ticket__status=Ticket.Status.VALID).delete()[0]:
        history.record(booking.id, "volunteer_withdrew")
    elif offers.filter(ticket__remedies__isnull=False).exists():
        raise Refused(_("We had already taken your offer, so it cannot be withdrawn."))


def awaiting_remedy(show_id: int) -> QuerySet[Ticket]:
    """The unused tickets of volunteers, and of those whom the door turned away for lack of room."""
    turned_away = Scan.objects.filter(show_id=show_id, line=OuterRef("line"), outcome=Scan.Outcome.FULL)
    tickets = unused_standing(show_id).filter(Q(due_minor__gt=0)).annotate(turned_away=Exists(turned_away))
    return tickets.filter(Q(volunteer__isnull=False) | Q(turned_away=True)).select_related(
        "line", "volunteer"
    )


@transactions.whole_transaction
def apply_remedy(*, booking: Booking, ticket_ids: Collection[int], staff_id: int) -> list[Remedy]:
    """Refund the tickets, keep their places off sale and give the credit, as one card.

    Tickets that have had their remedy are passed over. Returns the remedy of each ticket asked for.
    """
    show, booking = locks.lock_booking(booking)
    if not ticket_ids:
        raise Invalid("Choose at least one ticket.")
    remedies = Remedy.objects.filter(ticket__booking=booking, ticket_id__in=ticket_ids)
    if wanted := set(ticket_ids) - set(remedies.values_list("ticket_id", flat=True)):
        if show.status == Show.Status.CANCELLED:
            raise Refused("This show has been cancelled, and all its tickets are being refunded.")
        tickets = list(awaiting_remedy(show.id).filter(booking=booking, id__in=wanted))
        if len(tickets) < len(wanted):
            raise Refused(
                "Nothing was changed: one of those tickets has since been used, refunded or passed on, "
                "or its offer withdrawn."
            )
        _compensate(booking, tickets, staff_id)
    return list(remedies.select_related("card"))


def _compensate(booking: Booking, tickets: list[Ticket], staff_id: int) -> None:
    plan = plan_refund(booking, tickets=tickets, at_counter=True)
    made = carry_out(plan, Refund.Reason.OVERSOLD, block=Place.Block.KEPT_OFF, staff_id=staff_id)
    credit_minor = sum(map(due_minor, tickets))
    card = gift_cards.issue(
        amount_minor=credit_minor,
        currency=booking.currency,
        nonce=f"remedy:{tickets[0].id}:{booking.token}",
        note=f"No room for booking {booking.reference}",
        kind=gift_cards.Kind.COMPENSATION,
        booking=booking,
        staff_id=staff_id,
    )
    Remedy.objects.bulk_create(
        Remedy(
            ticket=ticket,
            card=card,
            compensation_minor=due_minor(ticket),
            volunteered=hasattr(ticket, "volunteer"),
            staff_id=staff_id,
        )
        for ticket in tickets
    )
    history.record(booking.id, "compensated", format_money(credit_minor, booking.currency), staff_id=staff_id)
    queue_mail(Mail.Kind.COMPENSATED, booking, occasion=card.id, refund_ids=made)
