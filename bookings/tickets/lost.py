"""Find my tickets. Asking only queues a mail, so it cannot show whether an address is known."""

from dataclasses import dataclass

from django.db.models import Q, Value
from django.db.models.functions import Lower

from bookings.models import Booking, Item, Mail, Order, Ticket
from bookings.models.bookings import live_hold
from bookings.outbox import queue_for_address

# Keeps the mail readable. The latest shows come first, so it is the oldest that are left out.
MAX_FOUND = 50


def ask_for_links(*, email: str, language: str) -> None:
    queue_for_address(Mail.Kind.FOUND, email, language=language)


@dataclass(frozen=True)
class Found:
    bookings: list[Booking]
    tickets: list[Ticket]
    # Those with a season ticket, an offer to renew, a gift card or a donation.
    orders: list[Order]

    @property
    def address(self) -> str:
        """As we have it. Links never go to a typed spelling that only compares equal. Empty if unknown."""
        known = [each.email for each in self.bookings] + [each.email for each in self.orders]
        known += [each.holder_email for each in self.tickets]
        return known[0] if known else ""


def look_up(*, email: str) -> Found:
    """What the address bought, and the valid tickets that were passed on to it."""
    wanted = Lower(Value(email))
    theirs = Booking.objects.alias(lower_email=Lower("email")).filter(lower_email=wanted).exclude(email="")
    items = Item.objects.alias(lower_email=Lower("email")).filter(lower_email=wanted).exclude(email="")
    stands = Q(confirmed_at__isnull=False) | Q(live_hold(), channel=Booking.Channel.RENEWAL)
    in_orders = theirs.filter(stands, subscription__isnull=False).values("order")
    order_ids = in_orders.union(items.filter(Item.BOUGHT).values("order").order_by())
    orders = Order.objects.alias(lower_email=Lower("email")).filter(id__in=order_ids, lower_email=wanted)
    bookings = (
        theirs.filter(confirmed_at__isnull=False, subscription=None)
        .select_related("show__production", "show__venue")
        .order_by("-show__starts_at", "-id")
    )
    tickets = (
        Ticket.objects.alias(lower_email=Lower("holder_email"))
        .filter(lower_email=wanted, status=Ticket.Status.VALID)
        .exclude(holder_email="")
        .select_related(
            "booking__show__production", "booking__show__venue", "line__zone", "line__seat__section"
        )
        .order_by("-booking__show__starts_at", "-id")
    )
    return Found(
        list(bookings[:MAX_FOUND]), list(tickets[:MAX_FOUND]), list(orders.order_by("-id")[:MAX_FOUND])
    )
