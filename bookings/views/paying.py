"""Where the provider sends buyers back to."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from bookings.models import Payment
from bookings.payments.reconciling import buyer_returned
from bookings.views.pages import SeeOther


def _payment(key: str) -> Payment:
    return get_object_or_404(Payment.objects.select_related("booking"), key=key)


@require_safe
def came_back(request: HttpRequest, token: str) -> HttpResponse:
    payment = _payment(token)
    buyer_returned(payment)
    return SeeOther(payment.booking.get_absolute_url())


@require_safe
def gave_up(request: HttpRequest, token: str) -> HttpResponse:
    return SeeOther(_payment(token).booking.get_absolute_url())
