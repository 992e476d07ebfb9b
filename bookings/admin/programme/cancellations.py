"""Cancelling a show: a preview, one button, then a page that follows the work."""

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern

from bookings.admin.pages import page, staff_path, url_of
from bookings.admin.programme.changes import everyone_without_address
from bookings.errors import Refused
from bookings.models import LedgerEntry, Refund
from bookings.orders import cancellations
from bookings.orders.cancellations import outlook, progress
from bookings.orders.refund_plans import for_staff, waits_for_dispute
from bookings.roles import MAY_REFUND
from venues.models import Show
from venues.money import format_money

REFRESH_SECONDS = 5


def cancel_show(request: HttpRequest, show_id: int) -> HttpResponse:
    show = get_object_or_404(Show, id=show_id)
    if show.status == Show.Status.CANCELLED:
        return redirect("admin:cancellation", show.id)
    if show.status == Show.Status.DRAFT:
        messages.info(request, cancellations.NEVER_ON_SALE)
        return redirect(url_of(show))
    if "confirmed" in request.POST:
        try:
            cancellations.cancel_show(show_id=show.id)
        except Refused as refusal:
            messages.error(request, str(refusal))
        else:
            admin.site.get_model_admin(Show).log_change(request, show, "Cancelled the show.")
            return redirect("admin:cancellation", show.id)
    left = outlook(show.id)
    amount = format_money(left.refund_minor, show.currency)
    return page(
        request,
        "cancel_show.html",
        "Cancel the show",
        show,
        outlook=left,
        ways_back=for_staff(left.shares),
        amount=amount,
        no_address=everyone_without_address(request, show),
    )


def cancellation(request: HttpRequest, show_id: int) -> HttpResponse:
    show = get_object_or_404(Show, id=show_id, status=Show.Status.CANCELLED)
    stages = progress(show.id)
    running = any(stage.is_running for stage in stages)
    of_show = Refund.objects.filter(id__in=LedgerEntry.objects.filter(booking__show=show).values("refund"))
    response = page(
        request,
        "cancellation.html",
        "Cancellation",
        show,
        stages=stages,
        running=running,
        failed=sum(stage.failed for stage in stages),
        to_collect=of_show.filter(status=Refund.Status.TO_COLLECT).count(),
        disputed=of_show.filter(waits_for_dispute()).count(),
        no_address=everyone_without_address(request, show),
    )
    if running:
        response["Refresh"] = REFRESH_SECONDS
    return response


def urls() -> list[URLPattern]:
    may_cancel = ["venues.change_show", MAY_REFUND]
    return [
        staff_path("<int:show_id>/cancel/", cancel_show, name="cancel_show", needs=may_cancel, sees=Show),
        staff_path("<int:show_id>/cancellation/", cancellation, name="cancellation", needs=[], sees=Show),
    ]
