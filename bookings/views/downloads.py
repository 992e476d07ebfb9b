"""Tickets, receipts and calendar entries as files."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from bookings.tickets.qr import qr_svg


@require_safe
def qr_code(request: HttpRequest, code: str) -> HttpResponse:
    """Draws any well-formed code, so the answer does not tell whether a ticket has it."""
    headers = {"Cache-Control": "private, max-age=31536000, immutable", "X-Robots-Tag": "noindex"}
    return HttpResponse(qr_svg(code), content_type="image/svg+xml", headers=headers)
