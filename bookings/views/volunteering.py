"""A buyer offers to give up tickets of an oversold zone, or takes the offer back."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from bookings.checkout import overselling
from bookings.errors import Refused
from bookings.views.aftersale import bought_or_404
from bookings.views.booking import booking_page, posted_from_booking
from bookings.views.buyers import whole_number
from bookings.views.pages import SeeOther


@posted_from_booking
def volunteer(request: HttpRequest, token: str) -> HttpResponse:
    booking = bought_or_404(token)
    try:
        if "withdraw" in request.POST:
            overselling.withdraw(booking=booking)
        else:
            problem = _("The form was incomplete. Please try again from this page.")
            ticket_ids = [whole_number(each, problem) for each in request.POST.getlist("ticket")]
            overselling.volunteer(booking=booking, ticket_ids=ticket_ids)
    except Refused as refusal:
        return booking_page(request, token, refusal=refusal)
    return SeeOther(booking.get_absolute_url())
