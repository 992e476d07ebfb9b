"""Tickets, receipts and calendar entries as files."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from bookings.models import Order
from bookings.orders.receipts import order_receipt_pdf, receipt_pdf
from bookings.tickets import calendars, order_wallets, wallets
from bookings.tickets.order_wallets import OrderWallet
from bookings.tickets.qr import qr_svg
from bookings.tickets.wallets import Wallet
from bookings.views.aftersale import bought_or_404, held_or_404
from bookings.views.problems import problem
from venues.models import Show


@require_safe
def qr_code(request: HttpRequest, code: str) -> HttpResponse:
    """Draws any well-formed code, so the answer does not tell whether a ticket has it."""
    headers = {"Cache-Control": "private, max-age=31536000, immutable", "X-Robots-Tag": "noindex"}
    return HttpResponse(qr_svg(code), content_type="image/svg+xml", headers=headers)


@require_safe
def tickets(request: HttpRequest, token: str, holder: bool = False) -> HttpResponse:
    wallet = _wallet(token, holder)
    show = wallet.booking.show
    if not wallet.tickets or show.status == Show.Status.CANCELLED:
        return problem(410, _("No tickets to download"), _("They were refunded, cancelled or passed on."))
    return as_file(wallets.tickets_pdf(wallet), "application/pdf", _("tickets-%s.pdf") % show.slug)


@require_safe
def calendar(request: HttpRequest, token: str, holder: bool = False) -> HttpResponse:
    wallet = _wallet(token, holder)
    name = f"{wallet.booking.show.slug}.ics"
    content = wallets.calendar_file(wallet)
    return as_file(content, calendars.content_type(content), name)


@require_safe
def receipt(request: HttpRequest, token: str) -> HttpResponse:
    booking = bought_or_404(token)
    return as_file(receipt_pdf(booking), "application/pdf", _("receipt-%s.pdf") % booking.reference)


def _wallet(token: str, holder: bool) -> Wallet:
    if holder:
        ticket = held_or_404(token)
        return wallets.holders_wallet(ticket.booking, ticket)
    return wallets.buyers_wallet(bought_or_404(token))


def as_file(content: bytes, content_type: str, name: str) -> HttpResponse:
    headers = {
        "Content-Disposition": content_disposition_header(as_attachment=True, filename=name),
        "Cache-Control": "no-store",
        "X-Robots-Tag": "noindex",
    }
    return HttpResponse(content, content_type=content_type, headers=headers)


@require_safe
def order_tickets(request: HttpRequest, token: str) -> HttpResponse:
    if not (wallet := _order_wallet(token)).has_tickets:
        return problem(410, _("No tickets to download"), _("They were refunded, cancelled or passed on."))
    return as_file(order_wallets.tickets_pdf(wallet), "application/pdf", _("tickets-%s.pdf") % wallet.order)


@require_safe
def order_calendar(request: HttpRequest, token: str) -> HttpResponse:
    wallet = _order_wallet(token)
    content = order_wallets.calendar_file(wallet)
    return as_file(content, calendars.content_type(content), f"{wallet.order}.ics")


@require_safe
def order_receipt(request: HttpRequest, token: str) -> HttpResponse:
    wallet = _order_wallet(token)
    return as_file(order_receipt_pdf(wallet), "application/pdf", _("receipt-%s.pdf") % wallet.order)


@require_safe
def gift_card(request: HttpRequest, token: str, item_id: str) -> HttpResponse:
    for item in _order_wallet(token).gift_cards:
        if item.id == int(item_id):
            return as_file(
                order_wallets.gift_card_pdf(item), "application/pdf", order_wallets.gift_card_name(item)
            )
    raise Http404


def _order_wallet(token: str) -> OrderWallet:
    wallet = order_wallets.wallet_of(get_object_or_404(Order, token=token))
    if not (wallet.wallets or wallet.items):
        raise Http404
    return wallet
