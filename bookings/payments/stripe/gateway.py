"""Stripe Checkout as a `Provider`."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from django.conf import settings

from bookings.models import Payment, Refund
from bookings.orders.settlement import PaymentReport
from bookings.payments.provider import (
    DisputeReport,
    PayPage,
    ProviderRefused,
    ProviderUnavailable,
    RefundReport,
)
from bookings.payments.stripe import amounts, reports
from bookings.payments.stripe.calls import Json, Request, call
from venues.emails import ascii_email
from venues.regions import without_region

if TYPE_CHECKING:
    from stripe import StripeClient
    from stripe.params import RefundCreateParams
    from stripe.params.checkout import SessionCreateParams

logger = logging.getLogger(__name__)

# Stripe allows 30 minutes to 24 hours. The margin is for a repeated request and for clocks that differ.
SHORTEST_SESSION, LONGEST_SESSION = timedelta(minutes=40), timedelta(hours=23, minutes=50)
PAGE_SIZE = 100
MAX_NAME_LENGTH = 250
# Between tries at one page of a long listing, which would otherwise have to start again.
HISTORY_PAUSES_SECONDS = (0.5, 2.0, 8.0)
# Stripe refuses a language that its page lacks. Without one, it follows the browser.
PAGE_LANGUAGES = re.compile(
    "bg|cs|da|de|el|en|es|et|fi|fil|fr|hr|hu|id|it|ja|ko|lt|lv|ms|mt|nb|nl|pl|pt|ro|ru|sk|sl|sv|th|tr|vi"
)
# The intent tells whether a slow payment has failed, and its charge names the card.
_EXPAND = ["payment_intent.latest_charge"]

Service = Callable[["StripeClient"], Any]


class Stripe:
    def minimum_minor(self, currency: str) -> int:
        return amounts.minimum_minor(currency)

    def step_minor(self, currency: str) -> int:
        return amounts.step_minor(currency)

    def start(self, payment: Payment) -> PayPage:
        params = _session_params(payment)
        session = call(
            lambda client: client.v1.checkout.sessions.create(params, {"idempotency_key": payment.key})
        )
        return PayPage(session["id"], session["url"])

    def look_up(self, payment: Payment) -> PaymentReport:
        ref = payment.session_ref
        session = call(lambda client: client.v1.checkout.sessions.retrieve(ref, {"expand": _EXPAND}))
        return reports.payment_report(session)

    def close(self, payment: Payment) -> PaymentReport:
        ref = payment.session_ref
        try:
            return reports.payment_report(call(lambda client: client.v1.checkout.sessions.expire(ref)))
        except ProviderRefused:
            # The session is no longer open, which may mean that it has just been paid.
            pass
        except ProviderUnavailable as error:
            # It may have been paid all the same. If it is still open, the next check closes it.
            logger.warning("The page of %s could not be closed: %s", payment, error)
        return self.look_up(payment)

    def refund(self, refund: Refund) -> RefundReport:
        params: RefundCreateParams = {
            "payment_intent": refund.payment.charge_ref,
            "amount": amounts.to_stripe(refund.amount_minor, refund.payment.currency),
            "metadata": {reports.REFUND_KEY: refund.key},
        }
        key = _idempotency_key(refund)
        made = call(lambda client: client.v1.refunds.create(params, {"idempotency_key": key}))
        return reports.refund_report(made)

    def refunds_of(self, payment: Payment) -> list[RefundReport]:
        return [reports.refund_report(each) for each in _of(payment, lambda client: client.v1.refunds)]

    def disputes_of(self, payment: Payment) -> list[DisputeReport]:
        return [reports.dispute_report(each) for each in _of(payment, lambda client: client.v1.disputes)]

    def payments_since(self, since: datetime) -> Iterator[tuple[str, PaymentReport]]:
        # The site may have moved, so every address that it has had counts.
        used = Payment.objects.filter(provider="stripe").order_by().values_list("request__site", flat=True)
        sites = {settings.SITE_URL, *used.distinct()}
        for session in _since(since, lambda client: client.v1.checkout.sessions):
            if reports.mark(session, reports.SITE) in sites:
                yield reports.mark(session, reports.PAYMENT_KEY), reports.payment_report(session)

    def refunds_since(self, since: datetime) -> Iterator[RefundReport]:
        return map(reports.refund_report, _since(since, lambda client: client.v1.refunds))

    def disputes_since(self, since: datetime) -> Iterator[DisputeReport]:
        return map(reports.dispute_report, _since(since, lambda client: client.v1.disputes))


def _session_params(payment: Payment) -> "SessionCreateParams":
    """From the row alone: Stripe refuses a repeated key if anything differs."""
    request = payment.request
    started_at = datetime.fromisoformat(request["started_at"])
    hold = datetime.fromisoformat(request["hold_ends_at"]) - started_at
    # It outlives the hold, for a session that runs out by itself releases the places.
    expires_at = started_at + min(hold + SHORTEST_SESSION, LONGEST_SESSION)
    metadata = {
        reports.SITE: request["site"],
        reports.PAYMENT_KEY: payment.key,
        "booking": request["reference"],
    }
    params: SessionCreateParams = {
        "mode": "payment",
        "client_reference_id": payment.key,
        "success_url": request["return_url"],
        "cancel_url": request["cancel_url"],
        "expires_at": int(expires_at.timestamp()),
        # The price shown is the price paid, whatever the dashboard says about local currencies.
        "adaptive_pricing": {"enabled": False},
        # On by default for some accounts. Stripe would be the seller, and refuse our other parameters.
        "managed_payments": {"enabled": False},
        "line_items": [
            {
                "quantity": 1,
                "price_data": {
                    "currency": payment.currency.lower(),
                    "unit_amount": amounts.to_stripe(payment.asked_minor, payment.currency),
                    "product_data": {"name": request["description"][:MAX_NAME_LENGTH]},
                },
            }
        ],
        "metadata": metadata,
        "payment_intent_data": {"description": request["label"], "metadata": metadata},
    }
    if PAGE_LANGUAGES.fullmatch(language := without_region(request["language"])):
        params["locale"] = language
    if payment.email:
        params["customer_email"] = ascii_email(payment.email)
    if request["methods"]:
        params["allowed_payment_method_types"] = request["methods"]
    return params


def _idempotency_key(refund: Refund) -> str:
    """Stripe replays a 500 under its key for a day, and may yet carry that request out.

    It never refunds more than a charge, so a whole refund can safely try again under a new key.
    A part could be paid twice, so it keeps its key and waits.
    """
    whole = refund.amount_minor == refund.payment.amount_minor
    return f"{refund.key}-{refund.failures if whole else 0}"


def _of(payment: Payment, service: Service) -> Iterator[Json]:
    # Without a charge to filter by, Stripe would list the whole account.
    return _list(service, {"payment_intent": payment.charge_ref}, call) if payment.charge_ref else iter(())


def _since(since: datetime, service: Service) -> Iterator[Json]:
    return _list(service, {"created": {"gte": int(since.timestamp())}}, _call_patiently)


def _list(service: Service, filters: Json, send: Callable[[Request], Json]) -> Iterator[Json]:
    params = filters | {"limit": PAGE_SIZE}
    while True:
        page = send(partial(_page, service, params))
        yield from page["data"]
        if not page["has_more"]:
            return
        params = params | {"starting_after": page["data"][-1]["id"]}


def _page(service: Service, params: Json, client: "StripeClient") -> Any:
    return service(client).list(params)


def _call_patiently(request: Request) -> Json:
    for pause in HISTORY_PAUSES_SECONDS:
        with suppress(ProviderUnavailable):
            return call(request, history=True)
        time.sleep(pause)
    return call(request, history=True)
