"""The "Needs attention" page and its buttons."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.core.exceptions import PermissionDenied
from django.db.models import Model, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from bookings.admin.pages import page, staff_path, url_of
from bookings.admin.sales.records import local_time, zone_of
from bookings.admin.sales.troubles import (
    BUTTONS,
    RETRY_MAIL,
    Button,
    Trouble,
    visible_breaches,
    visible_troubles,
)
from bookings.door import traffic
from bookings.errors import Refused
from bookings.mail.sender import held_up_mail
from bookings.models import Booking, Mail, Payment, Receiver, Refund
from bookings.payments.attention import retry_mail, review_state, troubled_mail
from bookings.reports.scope import venue_timezones
from bookings.webhooks.sender import undelivered
from venues.models import Show
from venues.money import format_money
from venues.plans.changes import counted

# An outage can put thousands on the list, all for one reason. The oldest of each kind are shown.
MAX_SHOWN = 20
# From each kind of row to its booking, for the venue's clock.
_BOOKING_OF: dict[type[Model], dict[str, OuterRef]] = {
    Booking: {"id": OuterRef("id")},
    Mail: {"id": OuterRef("booking")},
    Payment: {"order": OuterRef("order")},
    Refund: {"order": OuterRef("payment__order")},
    Show: {"show": OuterRef("id")},
}
_SHOWN_WITH = {
    Show: "venue",
    Booking: "show__venue",
    Mail: "booking",
    Payment: "order",
    Refund: "payment__order",
}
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
    rows = trouble.find().order_by("id")
    if trouble.model in _BOOKING_OF:
        rows = rows.annotate(zone=zone_of(**_BOOKING_OF[trouble.model])).select_related(
            _SHOWN_WITH[trouble.model]
        )
    buttons = [button for button in trouble.buttons if request.user.has_perm(button.permission)]
    return {
        "trouble": trouble,
        "total": total,
        "extent": trouble.extent(),
        "rows": [_describe(row) | {"buttons": buttons} for row in rows[:MAX_SHOWN]],
        "is_held_up": trouble.find is held_up_mail,
        "retry_all": RETRY_MAIL in buttons and total > 1,
    }


def _describe(row: Any) -> dict[str, Any]:
    if isinstance(row, Receiver):
        unsent = undelivered(row)
        oldest, last_tried = unsent.order_by("id").first(), unsent.order_by("tried_at").last()
        return {
            "row": row,
            "url": reverse("admin:deliveries", args=[row.id]) + "?undelivered",
            "when": oldest and f"Since {local_time(oldest.created_at, venue_timezones()[0])}",
            "what": f"{row}: {counted(unsent.count(), 'event')}",
            "error": last_tried and last_tried.last_error,
        }
    if isinstance(row, Show):
        unseen = traffic.conflicts().filter(show=row, seen_at=None).order_by("at", "id")
        return {
            "row": row,
            "url": reverse("admin:door_entries", args=[row.id]),
            "when": row.when,
            "what": f"{row.production}: {counted(unseen.count(), 'scan')}",
            "seen": " ".join(map(str, unseen.values_list("id", flat=True)[: traffic.CONFLICTS_SHOWN])),
        }
    when = local_time(row.created_at, row.zone)
    if isinstance(row, Booking):
        return {
            "row": row,
            "url": url_of(row),
            "when": when,
            "what": f"Booking {row}: {format_money(row.total_minor, row.currency)}",
            "notes": filter(None, [row.name, str(row.show)]),
        }
    item = {"row": row, "url": url_of(row), "when": when, "error": row.last_error}
    if isinstance(row, Mail):
        return item | {"what": f"“{row}” to {row.to}", "booking": row.booking}
    if isinstance(row, Refund):
        if row.obstacle:
            item["error"] = OBSTACLES.get(row.obstacle, f"Stripe says: {row.obstacle.replace('_', ' ')}.")
        order, amount = row.payment.order, format_money(row.amount_minor, row.payment.currency)
        agent = f": {row.payment.staff}" if row.method == Payment.Method.AGENT else ""
        notes = [order.name, f"{row.get_method_display()}{agent}"]
        return item | {"what": f"{row}: {amount}", "order": order, "notes": filter(None, notes)}
    notes = [row.charge_ref or row.session_ref]
    if row.dispute_status:
        notes.append(f"dispute: {row.dispute_in_words}")
    if row.refunded_minor:
        notes.append(f"{format_money(row.refunded_minor, row.currency)} refunded")
    if row.overpaid_minor:
        notes.append(f"{format_money(row.overpaid_minor, row.currency)} too much")
    item["order"] = row.order
    amount = format_money(row.amount_minor or row.asked_minor, row.currency)
    return item | {"what": f"{row}: {amount}", "notes": filter(None, notes), "seen": review_state(row)}


def _apply(button: Button, request: HttpRequest, row_id: int) -> HttpResponse:
    row = get_object_or_404(button.model, id=row_id)
    assert request.user.pk
    try:
        said = button.apply(row, request.user.pk, request.POST.get("seen", ""))
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        admin.site.get_model_admin(button.model).log_change(request, row, f"{button.label}.")
        messages.success(request, said if isinstance(said, str) and said else button.done)
    if isinstance(row, Refund) and request.GET.get("to") == "order":
        return redirect(url_of(row.payment.order))
    if isinstance(row, Show) and request.GET.get("to") == "entries":
        return redirect("admin:door_entries", row.id)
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
    routes = [
        staff_path(
            f"attention/{button.name}/<int:row_id>/",
            require_POST(partial(_apply, button)),
            name=button.name,
            needs=[button.permission],
            sees=button.model,
        )
        for button in BUTTONS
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
        *routes,
    ]
