"""The addresses that payment providers use: the buyer's way back, the sandbox's page and Stripe's webhook."""

from http import HTTPStatus

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from bookings.db import rows
from bookings.errors import Invalid
from bookings.models import Payment
from bookings.orders.purchases import address_of_payment
from bookings.payments import sandbox
from bookings.payments.news import receive
from bookings.payments.reconciler import buyer_returned
from bookings.views.pages import SeeOther, form_page

# The events that we use are a few kilobytes. This leaves room for any other that the account sends.
MAX_EVENT_BYTES = 512 * 1024


def _payment(key: str) -> Payment:
    if not (matches := rows.select(Payment, "key = %s AND provider <> ''", key)):
        raise Http404
    return matches[0]


def _back_to_booking(payment: Payment) -> HttpResponse:
    return SeeOther(address_of_payment(payment))


@require_safe
def came_back(request: HttpRequest, token: str) -> HttpResponse:
    payment = _payment(token)
    buyer_returned(payment)
    return _back_to_booking(payment)


@require_safe
def gave_up(request: HttpRequest, token: str) -> HttpResponse:
    return _back_to_booking(_payment(token))


@require_http_methods(["GET", "HEAD", "POST"])
def pay_page(request: HttpRequest, token: str) -> HttpResponse:
    # A page left over from trying things out must not buy real tickets.
    if settings.PAYMENT_PROVIDER != "sandbox" or not (found := sandbox.sessions("key = %s", token)):
        raise Http404
    (session,) = found
    refusal = None
    if request.method == "POST":
        if (outcome := request.POST.get("outcome", "")) in sandbox.OUTCOMES:
            return SeeOther(sandbox.decide(session, outcome, request.POST.get("card", "").strip()))
        refusal = Invalid(_("Press one of the buttons."))
    return form_page(request, "sandbox.html", {"session": session, "path": request.path}, refusal=refusal)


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
