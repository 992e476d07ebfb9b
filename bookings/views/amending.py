"""The forms that change a held booking."""

from collections.abc import Callable
from functools import wraps

from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from bookings.checkout import amending
from bookings.errors import Invalid, Refused
from bookings.inventory import freeing
from bookings.models import Booking
from bookings.onsale import rates
from bookings.views.addresses import address_of
from bookings.views.booking import booking_or_404, booking_page, revision_in
from bookings.views.buyers import whole_number
from bookings.views.pages import SeeOther


def booking_form(act: Callable[[HttpRequest, Booking], None]) -> Callable[..., HttpResponse]:
    """Act, and go back to the booking; or show it with the reason why not."""

    @require_POST
    @wraps(act)
    def view(request: HttpRequest, token: str) -> HttpResponse:
        found = booking_or_404(token)
        try:
            act(request, found)
        except Refused as refusal:
            return booking_page(request, token, refusal=refusal)
        return SeeOther(found.get_absolute_url())

    return view


def numbered_fields(form: QueryDict, prefix: str, problem: str) -> dict[int, int]:
    """Fields such as type_12=3, as {12: 3}."""
    return {
        whole_number(name.removeprefix(prefix), problem): whole_number(form.get(name) or "0", problem)
        for name in form
        if name.startswith(prefix)
    }


@booking_form
def change_types(request: HttpRequest, booking: Booking) -> None:
    types = numbered_fields(request.POST, "type_", _("That is not one of the ticket types on offer."))
    amending.change_ticket_types(booking=booking, revision=revision_in(request), types=types)


@booking_form
def change_extras(request: HttpRequest, booking: Booking) -> None:
    quantities = numbered_fields(request.POST, "extra_", _("Give the number of each extra in digits."))
    amending.set_extras(booking=booking, quantities=quantities)


@booking_form
def redeem(request: HttpRequest, booking: Booking) -> None:
    """One field takes a code or a gift card: buyers should not need to know which they have."""
    if removing := request.POST.get("remove"):
        if removing == "code":
            amending.use_code(booking=booking, typed="")
        else:
            amending.drop_gift_cards(booking=booking)
        return
    if not (typed := request.POST.get("code", "").strip()):
        raise Invalid(_("Type a code or the number of a gift card."))
    rates.spend(rates.CODE, buyer=booking.buyer or booking.reference, address=address_of(request))
    amending.redeem(booking=booking, typed=typed)


@booking_form
def release(request: HttpRequest, booking: Booking) -> None:
    freeing.release(booking=booking)
