"""Subscribers: the list, and one page for each with their season tickets and nights."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.html import format_html, format_html_join
from django.views.decorators.http import require_POST

from bookings.admin.edit_pages import as_id
from bookings.admin.pages import may_view, staff_path, url_of
from bookings.admin.sales.addon_forms import act_on_form, posted
from bookings.admin.sales.records import RecordAdmin
from bookings.errors import Refused
from bookings.models import Booking, Customer, Refund, SeasonTicket, Subscription
from bookings.orders.refund_plans import for_staff, planned_shares, shares_of
from bookings.roles import MAY_REFUND, MAY_SELL
from bookings.seasons import subscribers
from venues.models import Series
from venues.money import format_money
from venues.plans.changes import counted


class SeriesFilter(admin.SimpleListFilter):
    title = parameter_name = "series"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        seasons = Series.objects.exclude(kind=Series.Kind.PACKAGE).select_related("production")
        seasons = seasons.exclude(id__in=subscribers.former().values("series"))
        return [(str(each.id), str(each)) for each in seasons.order_by("-starts_at")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(series=as_id(self.value()) or 0) if self.value() else queryset


@require_POST
def replace_code(request: HttpRequest, subscription_id: int, ticket_id: int) -> HttpResponse:
    subscription = get_object_or_404(subscribers.sold(), id=subscription_id)
    ticket = get_object_or_404(subscription.tickets, id=ticket_id)
    try:
        subscribers.replace_code(
            ticket=ticket, seen=as_id(request.POST.get("seen")) or 0, staff_id=request.user.pk
        )
        messages.success(request, f"{ticket} has a new code, and the old one admits no one. Print it again.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect(url_of(subscription))


class EndForm(forms.Form):
    amount = forms.IntegerField(widget=forms.HiddenInput)


def end(request: HttpRequest, subscription_id: int) -> HttpResponse:
    subscription = get_object_or_404(subscribers.sold(), id=subscription_id)
    plans = subscribers.plan_end(subscription)
    amount_minor = sum(plan.amount_minor for plan in plans)
    if not plans and request.method != "POST":
        messages.info(request, "This subscriber has no nights left to refund.")
        return redirect(url_of(subscription))

    def act(data: dict[str, Any]) -> HttpResponse:
        assert request.user.pk
        try:
            made = subscribers.end(
                subscription=subscription, amount_minor=data["amount"], staff_id=request.user.pk
            )
        except Refused as refusal:
            messages.error(request, str(refusal))
            return redirect(request.path)
        ways = for_staff(shares_of(Refund.objects.filter(id__in=made).select_related("payment__gift_card")))
        messages.success(request, " ".join(["The rest of the season is cancelled.", *ways]))
        return redirect(url_of(subscription))

    ways = for_staff(planned_shares([each for plan in plans for each in plan.back.items()], at_counter=True))
    total = format_money(amount_minor, subscription.series.currency)
    shows = counted(len(plans), "show")
    intro = f"This voids their tickets for {shows}, puts the places on sale, and refunds {total}."
    intro = " ".join([intro, *ways, "Nights that were exchanged are bookings of their own, and stay."])
    form = EndForm(posted(request), initial={"amount": amount_minor})
    return act_on_form(
        request, form, act, title="Refund the rest of the season", intro=intro, about=subscription
    )


@admin.register(Subscription)
class SubscriptionAdmin(RecordAdmin):
    change_form_template = "admin/bookings/subscription/change_form.html"
    list_display = ["person", "series", "places"]
    list_filter = [SeriesFilter]
    fields = ["person", "series"]

    def get_urls(self) -> list[URLPattern]:
        one = "<int:subscription_id>/"
        return [
            staff_path(f"{one}end/", end, name="end_subscription", needs=[MAY_REFUND], sees=Booking),
            staff_path(
                f"{one}new-code/<int:ticket_id>/",
                replace_code,
                name="replace_code",
                needs=[MAY_SELL],
                sees=Booking,
            ),
            *super().get_urls(),
        ]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_view(request, Booking)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        """A subscriber of the previous system has only a customer's page."""
        former = Customer.objects.filter(orders__former_subscription=as_id(object_id) or 0).first()
        if former and may_view(request, Customer):
            return redirect(url_of(former))
        return super().change_view(request, object_id, *args, **kwargs)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup == SeriesFilter.parameter_name

    def get_queryset(self, request: HttpRequest) -> QuerySet[Subscription]:
        own = Booking.objects.filter(subscription=OuterRef("id")).order_by("-id")
        named = {name: Subquery(own.values(f"order__{name}")[:1]) for name in ("name", "email", "reference")}
        sold = subscribers.sold().select_related("series__production").annotate(**named).order_by("-id")
        return sold.prefetch_related("tickets__seat__section", "tickets__zone")

    def of_bookings(self, bookings: QuerySet[Booking]) -> Q:
        return Q(id__in=bookings.values("subscription"))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        subscription = context["original"]
        nights = subscription.bookings.select_related("show__production", "show__venue").order_by(
            "show__starts_at"
        )
        tickets: QuerySet[SeasonTicket] = subscribers.season_tickets().filter(subscription=subscription)
        details = {
            "order": subscribers.orders_of([subscription.id])[subscription.id],
            "tickets": [(each, each.lost_codes.count()) for each in tickets],
            "nights": nights,
        }
        return super().render_change_form(request, context | details, *args, **kwargs)

    @admin.display(description="Subscriber")
    def person(self, subscription: Any) -> str:
        return format_html(
            '{} <span class="hint">{}</span>', subscription.name or subscription.reference, subscription.email
        )

    def places(self, subscription: Subscription) -> str:
        if subscription.ended_at:
            return "Ended"
        return format_html_join("", "<div>{}</div>", ((each,) for each in subscription.tickets.all()))
