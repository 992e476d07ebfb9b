"""Who a sale at the till is for: finding them by a half-remembered name, and filling in the sale."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from bookings.admin.edit_pages import as_id
from bookings.admin.front_of_house.box_office.common import staff_id
from bookings.admin.pages import may_view
from bookings.customers import memberships, records
from bookings.errors import Outdated, Refused
from bookings.models import Booking, Customer
from bookings.orders import amendments, box_office
from bookings.orders.purchases import Thing


def pick(request: HttpRequest, things: Sequence[Thing]) -> None:
    """The sale gets their name and address, and what their membership gives."""
    if not may_view(request, Customer):
        raise PermissionDenied
    if not (customer := records.everyone().filter(id=as_id(request.POST.get("pick")) or 0).first()):
        raise Outdated("That customer has just been merged or erased. Find them again.")
    box_office.name_basket(
        things=things, name=customer.name, email=customer.email, customer=customer, staff_id=staff_id(request)
    )
    bookings = Booking.objects.filter(id__in=[each.id for each in things if isinstance(each, Booking)])
    amendments.use_membership(bookings=bookings, customer=customer, by_staff=True)


def follow(things: Sequence[Thing]) -> None:
    """A show that is added to a customer's basket gets their membership too."""
    if customer := _chosen(things):
        amendments.use_membership(
            bookings=[each for each in things if isinstance(each, Booking) and not each.order_id],
            customer=customer,
            by_staff=True,
        )


def _chosen(things: Sequence[Thing]) -> Customer | None:
    order_ids = [each.order_id for each in things if each.order_id]
    chosen = Customer.objects.filter(orders__in=order_ids).first() if order_ids else None
    return chosen and chosen.survivor


def context(request: HttpRequest, things: Sequence[Thing]) -> dict[str, Any]:
    """For the template `admin/box_office/person.html`."""
    if not may_view(request, Customer):
        return {}
    shown: dict[str, Any] = {"may_find": True, "customer": _chosen(things)}
    if customer := shown["customer"]:
        shown["member_of"] = memberships.of(customer.id).filter(memberships.running()).select_related("plan")
    if request.POST.get("action") == "find":
        typed = [request.POST.get(name, "").strip() for name in ("name", "email")]
        try:
            found = [each for term in filter(None, typed) for each in records.find(term)]
        except Refused as refusal:
            messages.error(request, str(refusal))
            found = []
        shown |= {"matches": list(dict.fromkeys(found)), "has_searched": True}
    return shown
