"""After the basket's till: an order's tickets and gift cards to print, or its pay link."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST, require_safe

from bookings import history
from bookings.admin.edit_pages import as_id
from bookings.admin.front_of_house.box_office import common
from bookings.admin.front_of_house.box_office.common import go, screen, staff_id
from bookings.admin.pages import new_nonce, url_of
from bookings.admin.sales.outcomes import delivery
from bookings.errors import Refused
from bookings.models import Item, Mail, Order, Payment
from bookings.orders import baskets, box_office
from bookings.orders.receipts import order_receipt_pdf
from bookings.outbox import queue_for_order
from bookings.roles import MAY_ISSUE
from bookings.tickets import order_wallets
from bookings.tickets.order_wallets import OrderWallet, wallet_of

# A card's code is as good as money. Whoever sold it may print it for this long.
SELLER_PRINTS_FOR = timedelta(hours=1)


def _printable_cards(request: HttpRequest, wallet: OrderWallet) -> list[Item]:
    if request.user.has_perm(MAY_ISSUE):
        return wallet.gift_cards
    sold = Item.objects.filter(
        order=wallet.order, parts__payment__staff=staff_id(request), paid_at__gt=Now() - SELLER_PRINTS_FOR
    )
    return [each for each in wallet.gift_cards if each in sold]


@require_safe
def done(request: HttpRequest, order_id: int) -> HttpResponse:
    order = get_object_or_404(Order, id=order_id)
    wallet, basket = wallet_of(order), baskets.of_order(order)
    context: dict[str, Any] = {"order": order, "nonce": new_nonce()}
    if basket.bookings and basket.bookings[0].channel in box_office.KEPT_BY_STAFF:
        mailed = delivery(basket.bookings[0], Mail.Kind.RESERVED, "The link")
        context |= {
            "reserved": basket,
            "link": settings.SITE_URL + order.get_absolute_url(),
            "mailed": mailed,
        }
    elif not (wallet.wallets or wallet.items):
        return redirect(url_of(order))
    paid = Counter[str]()
    for payment in order.payments.filter(applied=True):
        paid[payment.get_method_display()] += payment.amount_minor
    cash = order.payments.filter(applied=True, method=Payment.Method.CASH).last()
    if cash and (given_minor := as_id(request.GET.get("given")) or 0) >= cash.amount_minor:
        context |= {"given_minor": given_minor, "change_minor": given_minor - cash.amount_minor}
    context |= {"wallet": wallet, "paid": list(paid.items()), "cards": _printable_cards(request, wallet)}
    return screen(request, "order_done.html", prints="print" in request.GET and wallet.has_tickets, **context)


@require_POST
def print_or_mail(request: HttpRequest, order_id: int) -> HttpResponse:
    wallet, what = wallet_of(get_object_or_404(Order, id=order_id)), request.POST.get("what", "")
    first = next((each.booking for each in wallet.wallets), None)
    if what == "mail" and (first or wallet.items):
        try:
            mail = queue_for_order(
                Mail.Kind.CONFIRMED, wallet.order, occasion=common.nonce_in(request.POST), booking=first
            )
            messages.success(
                request, f"A mail is on its way to {mail.to}." if mail else "There is no e-mail address."
            )
        except Refused as refusal:
            messages.error(request, str(refusal))
    elif what == "receipt" and (first or wallet.items):
        return common.pdf_to_print(order_receipt_pdf(wallet), f"receipt-{wallet.order}.pdf")
    elif card := next(
        (each for each in _printable_cards(request, wallet) if f"card-{each.id}" == what), None
    ):
        return common.pdf_to_print(order_wallets.gift_card_pdf(card), order_wallets.gift_card_name(card))
    elif what in ("print", "pdf") and first and wallet.has_tickets:
        history.record(first.id, "printed", "The whole order", staff_id=staff_id(request))
        if what == "print":
            return go("order_done", order_id, print=1)
        return common.pdf_to_print(order_wallets.tickets_pdf(wallet), f"tickets-{wallet.order}.pdf")
    else:
        messages.error(request, "There is nothing of that kind to print.")
    return go("order_done", order_id)
