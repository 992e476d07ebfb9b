"""Where Stripe sends its events."""

from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from bookings.payments.news import receive

# The events that we use are a few kilobytes. This leaves room for any other that the account sends.
MAX_EVENT_BYTES = 512 * 1024


@csrf_exempt
@require_POST
def stripe_events(request: HttpRequest) -> HttpResponse:
    if not settings.STRIPE_WEBHOOK_SECRET:
        return _answer(HTTPStatus.FORBIDDEN, "STRIPE_WEBHOOK_SECRET is not set, so no event can be trusted.")
    # Imported here, so that a site without Stripe never loads its SDK.
    from bookings.payments.stripe.events import read_webhook
    from bookings.payments.stripe.reports import Malformed

    body = request.read(MAX_EVENT_BYTES + 1)
    if len(body) > MAX_EVENT_BYTES:
        return _answer(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"An event may have {MAX_EVENT_BYTES:,} bytes.")
    signature = request.headers.get("Stripe-Signature", "")
    try:
        news = read_webhook(body=body, signature=signature, secret=settings.STRIPE_WEBHOOK_SECRET)
    except Malformed as error:
        return _answer(HTTPStatus.BAD_REQUEST, str(error))
    receive("stripe", news)
    return _answer(HTTPStatus.OK, "Received.")


def _answer(status: HTTPStatus, text: str) -> HttpResponse:
    return HttpResponse(text, status=status, content_type="text/plain; charset=utf-8")
