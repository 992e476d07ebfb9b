"""Receivers of webhooks, with their deliveries: sending a test, and sending again."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.views.decorators.http import require_POST

from bookings.admin.edit_pages import GuardedAdmin, VersionedForm, as_id
from bookings.admin.pages import badge, link, page, staff_path
from bookings.admin.sales.records import local_time
from bookings.admin.setup.api_keys import tick_boxes
from bookings.errors import Invalid, Refused
from bookings.models import Delivery, Receiver
from bookings.models.webhooks import Topic
from bookings.reports.scope import venue_timezones
from bookings.sweeps import nudge
from bookings.webhooks import calls, sender
from venues.plans.changes import counted

PER_PAGE = 50
REFRESH_SECONDS = 2
# Each has a thread while it is called, and a row for every event.
MAX_RECEIVERS = 20
MAY_CHANGE = "bookings.change_receiver"


class ReceiverForm(VersionedForm):
    topics = tick_boxes("Tell it when", Topic.choices, required="Tick what it is to be told of.")

    def clean_url(self) -> str:
        try:
            calls.check_address(self.cleaned_data["url"])
        except Invalid as invalid:
            raise forms.ValidationError(str(invalid)) from None
        return self.cleaned_data["url"]

    def clean(self) -> dict[str, Any]:
        if not self.instance.pk and Receiver.objects.count() >= MAX_RECEIVERS:
            self.add_error(None, f"There can be {MAX_RECEIVERS} webhooks. Delete one first.")
        return super().clean()


@admin.register(Receiver)
class ReceiverAdmin(GuardedAdmin):
    form = ReceiverForm
    change_form_template = "admin/bookings/receiver/change_form.html"
    list_display = ["name", "url", "state", "sent"]
    fields = ["name", "url", "topics", "is_active"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Receiver]:
        is_failing = Exists(sender.all_undelivered().filter(receiver=OuterRef("id")))
        return super().get_queryset(request).annotate(is_failing=is_failing)

    def get_urls(self) -> list[URLPattern]:
        return [
            staff_path(
                "<int:receiver_id>/deliveries/", deliveries, name="deliveries", needs=[], sees=Receiver
            ),
            staff_path(
                "<int:receiver_id>/send/", send, name="send_webhook", needs=[MAY_CHANGE], sees=Receiver
            ),
            *super().get_urls(),
        ]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"topics": Topic.values}

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if change and {"url", "is_active"} & set(form.changed_data):
            # What waits for the old address need not wait out its hours at the new one.
            obj.deliveries.filter(due_at__gt=Now()).update(due_at=Now())
            nudge("send_webhooks")

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: str | None = None
    ) -> HttpResponse:
        messages.success(
            request, f"“{obj}” is added. Next step: give its secret to the receiver, and send a test."
        )
        return redirect("admin:deliveries", obj.id)

    def used_by(self, row: Receiver) -> list[Any]:
        return []

    @admin.display(description="Status")
    def state(self, receiver: Any) -> str:
        if not receiver.is_active:
            return badge("off", "Off")
        return badge("failed", "Failing") if receiver.is_failing else badge("valid", "Active")

    @admin.display(description="Deliveries")
    def sent(self, receiver: Receiver) -> str:
        return link(reverse("admin:deliveries", args=[receiver.id]), "See deliveries")


def deliveries(request: HttpRequest, receiver_id: int) -> HttpResponse:
    receiver, zone = get_object_or_404(Receiver, id=receiver_id), venue_timezones()[0]
    undelivered, only_undelivered = sender.undelivered(receiver), "undelivered" in request.GET
    found = undelivered if only_undelivered else receiver.deliveries.all()
    before = as_id(request.GET.get("before"))
    newest = list(found.filter(Q(id__lt=before) if before else Q()).order_by("-id")[: PER_PAGE + 1])
    response = page(
        request,
        "deliveries.html",
        "Deliveries",
        receiver,
        deliveries=[
            (
                each,
                calls.body_of(each),
                *(local_time(at, zone) for at in (each.created_at, each.tried_at, each.due_at)),
            )
            for each in newest[:PER_PAGE]
        ],
        older=newest[PER_PAGE - 1].id if len(newest) > PER_PAGE else None,
        undelivered=undelivered.count(),
        only_undelivered=only_undelivered,
        may_send=request.user.has_perm(MAY_CHANGE),
    )
    awaited = as_id(request.GET.get("sent"))
    if (
        awaited
        and receiver.is_active
        and any(e.id == awaited and e.due_at and not e.failures for e in newest)
    ):
        response["Refresh"] = REFRESH_SECONDS
    return response


@require_POST
def send(request: HttpRequest, receiver_id: int) -> HttpResponse:
    """Its button says what: a `test`, `all` that is undelivered, or one `delivery`."""
    receiver, sent_id = get_object_or_404(Receiver, id=receiver_id), as_id(request.POST.get("delivery"))
    try:
        if "test" in request.POST:
            sent_id, done = sender.send_test(receiver=receiver).id, "Sent a test."
        else:
            chosen = (
                sender.undelivered(receiver)
                if "all" in request.POST
                else Delivery.objects.filter(id=sent_id or 0)
            )
            done = (
                f"Sending {counted(sender.send_again(receiver=receiver, deliveries=chosen), 'event')} again."
            )
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        admin.site.get_model_admin(Receiver).log_change(request, receiver, done)
        messages.info(request, "The test is on its way." if "test" in request.POST else done)
    return redirect(reverse("admin:deliveries", args=[receiver.id]) + (f"?sent={sent_id}" if sent_id else ""))
