"""The "Needs attention" page and its buttons."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from bookings.admin.pages import page, staff_path, url_of
from bookings.admin.sales.records import local_time
from bookings.admin.sales.troubles import (
    REMEDIES,
    RETRY_MAIL,
    Remedy,
    Trouble,
    visible_breaches,
    visible_troubles,
)
from bookings.errors import Refused
from bookings.mail.sender import held_up_mail
from bookings.models import Booking, Mail, Payment, Refund
from bookings.payments.attention import retry_mail, review_state, troubled_mail
from venues.money import format_money
from venues.plans.changes import counted

# An outage can put thousands on the list, all for one reason. The oldest of each kind are shown.
MAX_SHOWN = 20
_VENUE_OF: dict[type[Model], str] = {Refund: "payment__booking__show__venue", Booking: "show__venue"}
# By `Refund.obstacle`.
OBSTACLES = {
    "insufficient_funds": "Your Stripe balance is too low. Top it up in Stripe's dashboard.",
    "charge_pending": "The payment itself has not cleared yet.",
    "requires_action": "Stripe has mailed the buyer for their bank details, and waits for them.",
}


def needs_attention(request: HttpRequest) -> HttpResponse:
    if not (troubles := visible_troubles(request)):
        raise PermissionDenied
    groups = [_group(request, trouble, total) for trouble in troubles if (total := trouble.find().count())]
    return page(
        request, "attention.html", "Needs attention", None, groups=groups, breaches=visible_breaches(request)
    )


def _group(request: HttpRequest, trouble: Trouble, total: int) -> dict[str, Any]:
    venue = _VENUE_OF.get(trouble.model, "booking__show__venue")
    rows = trouble.find().select_related(venue).order_by("id")[:MAX_SHOWN]
    remedies = [remedy for remedy in trouble.remedies if request.user.has_perm(remedy.permission)]
    return {
        "trouble": trouble,
        "total": total,
        "extent": trouble.extent(),
        "rows": [_describe(row) | {"remedies": [r for r in remedies if r.suits(row)]} for row in rows],
        "is_held_up": trouble.find is held_up_mail,
        "retry_all": RETRY_MAIL in remedies and total > 1,
    }


def _describe(row: Refund | Payment | Mail | Booking) -> dict[str, Any]:
    if isinstance(row, Booking):
        return {
            "row": row,
            "url": url_of(row),
            "when": local_time(row.created_at, row),
            "what": f"Booking {row}: {format_money(row.total_minor, row.currency)}",
            "notes": filter(None, [row.name, str(row.show)]),
        }
    booking = row.payment.booking if isinstance(row, Refund) else row.booking
    item = {"row": row, "url": url_of(row), "booking": booking, "when": local_time(row.created_at, booking)}
    item["error"] = row.last_error
    if isinstance(row, Mail):
        return item | {"what": f"“{row}” to {row.to}"}
    if isinstance(row, Refund):
        if row.obstacle:
            item["error"] = OBSTACLES.get(row.obstacle, f"Stripe says: {row.obstacle.replace('_', ' ')}.")
        return item | {"what": f"{row}: {format_money(row.amount_minor, row.payment.currency)}"}
    notes = [row.charge_ref or row.session_ref]
    if row.dispute_status:
        notes.append(f"dispute: {row.dispute_status.replace('_', ' ')}")
    if row.refunded_minor:
        notes.append(f"{format_money(row.refunded_minor, row.currency)} refunded")
    amount = format_money(row.amount_minor or row.asked_minor, row.currency)
    return item | {"what": f"{row}: {amount}", "notes": filter(None, notes), "seen": review_state(row)}


def _apply(remedy: Remedy, request: HttpRequest, row_id: int) -> HttpResponse:
    row = get_object_or_404(remedy.model, id=row_id)
    assert request.user.pk
    try:
        said = remedy.apply(row, request.user.pk, request.POST.get("seen", ""))
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        admin.site.get_model_admin(remedy.model).log_change(request, row, f"{remedy.label}.")
        messages.success(request, said if isinstance(said, str) and said else remedy.done)
    return redirect("admin:attention")


@require_POST
def retry_all_mail(request: HttpRequest) -> HttpResponse:
    assert request.user.pk
    mails = list(held_up_mail() if request.POST.get("held_up") else troubled_mail())
    count = retry_mail(Mail.objects.filter(id__in=[mail.id for mail in mails]))
    LogEntry.objects.log_actions(request.user.pk, mails, CHANGE, "Try all again.")
    if count:
        messages.success(request, f"Trying {counted(count, 'mail')} again.")
    else:
        messages.info(request, "There is no mail left to try again.")
    return redirect("admin:attention")


def urls() -> list[URLPattern]:
    buttons = [
        staff_path(
            f"attention/{remedy.name}/<int:row_id>/",
            require_POST(partial(_apply, remedy)),
            name=remedy.name,
            needs=[remedy.permission],
            sees=remedy.model,
        )
        for remedy in REMEDIES
    ]
    return [
        path("attention/", admin.site.admin_view(needs_attention), name="attention"),
        staff_path(
            "attention/retry-mail/",
            retry_all_mail,
            name="retry-all-mail",
            needs=[RETRY_MAIL.permission],
            sees=Mail,
        ),
        *buttons,
    ]
