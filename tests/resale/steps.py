"""Short ways to list tickets for resale, and to withdraw them."""

from django.db.models import F

from bookings.inventory.cache import forget_all
from bookings.models import Resale
from bookings.orders import resales
from tests.helpers import fresh, make_show
from venues.models import Show


def resale_show(fee=None, resale="always", **fields):
    """Its tickets cost 25.00."""
    return make_show(resale=resale, resale_fee_percent=fee, **fields)


def allow_resale(*shows, fee=None, resale="always"):
    theirs = Show.objects.filter(id__in=[each.id for each in shows])
    theirs.update(resale=resale, resale_fee_percent=fee, version=F("version") + 1)
    forget_all()


def valid(booking):
    return list(booking.tickets.filter(status="valid").order_by("id"))


def list_tickets(booking, tickets=None, *, as_credit=False):
    """All that are valid, unless some are given. Returns their listings."""
    ids = [each.id for each in tickets or valid(booking)]
    percent = fresh(booking.show).resale_fee_percent or 0
    resales.list_tickets(booking=booking, ticket_ids=ids, as_credit=as_credit, fee_percent=percent)
    return list(Resale.objects.filter(ticket__in=ids).exclude(status="withdrawn"))


def withdraw(resale):
    resales.withdraw(booking=resale.ticket.booking, resale_id=resale.id)


def states(listed):
    return [fresh(each).status for each in listed]
