"""Where the provider sends buyers back to."""

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from bookings import rows
from bookings.models import Booking, Payment
from bookings.payments.reconciling import buyer_returned
from bookings.views.pages import SeeOther


def _payment(key: str) -> Payment:
    if not (matches := rows.select(Payment, "key = %s", key)):
        raise Http404
    (payment,) = matches
    (payment.booking,) = rows.select(Booking, "id = %s", payment.booking_id)
    return payment


@require_safe
def came_back(request: HttpRequest, token: str) -> HttpResponse:
    payment = _payment(token)
    buyer_returned(payment)
    return SeeOther(payment.booking.get_absolute_url())


@require_safe
def gave_up(request: HttpRequest, token: str) -> HttpResponse:
    return SeeOther(_payment(token).booking.get_absolute_url())
