"""The kinds of membership that are sold, and the list of members."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from bookings.admin.audience.customers import state_of
from bookings.admin.edit_pages import MAX_NAMED, GuardedAdmin, VersionedForm
from bookings.admin.pages import link, may_view, url_of
from bookings.admin.sales import addon_forms
from bookings.admin.sales.records import RecordAdmin
from bookings.customers import memberships, records
from bookings.models import Customer, Membership
from bookings.orders.items import MAX_PRICE_MINOR
from venues.models import MembershipPlan
from venues.money import format_money, to_major
from venues.organiser import note_fund_change


class PlanForm(VersionedForm):
    price = addon_forms.amount_field("Price")

    class Meta:
        widgets = {"text": forms.Textarea({"rows": 4})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["price"] = to_major(self.instance.price_minor, self.instance.currency)

    def clean_currency(self) -> str:
        return addon_forms.known_currency(self.cleaned_data["currency"])

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        data["price_minor"] = addon_forms.in_minor(self, "price", data.get("currency"))
        if not self.errors and not 0 < data["price_minor"] <= MAX_PRICE_MINOR:
            most = format_money(MAX_PRICE_MINOR, data["currency"])
            self.add_error("price", f"Give a price above zero, and of at most {most}.")
        return data


@admin.register(MembershipPlan)
class PlanAdmin(GuardedAdmin):
    form = PlanForm
    list_display = ["name", "costs", "gives", "is_open", "members"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[MembershipPlan]:
        running = Q(memberships__in=Membership.objects.filter(memberships.running()))
        return (
            super().get_queryset(request).annotate(count=Count("memberships", filter=running)).order_by("id")
        )

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        price = "price" if not obj or self.has_change_permission(request, obj) else "costs"
        note = "These apply to every member at once. Shows that they have booked keep their number."
        return [
            (None, {"fields": ["name", "text", price, "currency", "tax_rate", "months", "is_open"]}),
            (
                "What it gives",
                {"fields": ["percent_off", "early_days", "tickets_per_show"], "description": note},
            ),
        ]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"currency": addon_forms.usual_currency()}

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.price_minor = form.cleaned_data["price_minor"]
        super().save_model(request, obj, form, change)
        memberships.save_terms(obj)

    def used_by(self, row: MembershipPlan) -> list[Any]:
        return [*row.memberships.all()[:MAX_NAMED], *row.items.all()[:MAX_NAMED]]

    def delete_model(self, request: HttpRequest, obj: MembershipPlan) -> None:
        obj.delete()
        note_fund_change()

    @admin.display(description="Price")
    def costs(self, plan: MembershipPlan) -> str:
        return format_money(plan.price_minor, plan.currency)

    def gives(self, plan: MembershipPlan) -> str:
        return " · ".join(memberships.benefits(plan))

    def members(self, plan: Any) -> str:
        return link(
            f"{reverse('admin:bookings_membership_changelist')}?plan__id__exact={plan.id}&when=now",
            plan.count,
        )


class WhenFilter(admin.SimpleListFilter):
    title = parameter_name = "when"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("now", "Running"), ("ended", "Ended")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        conditions = {"now": memberships.running(), "ended": Q(ends_at__lte=Now()) | Q(is_refunded=True)}
        return queryset.filter(conditions.get(self.value() or "", Q()))


@admin.register(Membership)
class MembershipAdmin(RecordAdmin):
    list_display = ["member", "plan", "until", "standing"]
    list_filter = [WhenFilter, "plan"]
    list_select_related = ["plan", "customer__merged_into"]
    search_help_text = "Name, e-mail or phone number."

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_view(request, Customer)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup in (WhenFilter.parameter_name, "plan__id__exact")

    def matching(self, term: str) -> Q:
        found = records.matching(term)
        return Q(customer__in=found) | Q(customer__merged_into__in=found)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        """All that there is to see is on the customer's page."""
        if self.has_view_permission(request) and (membership := self.get_object(request, object_id)):
            return redirect(url_of(membership.customer))
        return super().change_view(request, object_id, *args, **kwargs)

    def member(self, membership: Membership) -> str:
        customer = membership.customer.survivor
        return format_html('{} <span class="hint">{}</span>', customer.name or customer, customer.email)

    @admin.display(ordering="ends_at")
    def until(self, membership: Membership) -> str:
        return memberships.last_day(membership)

    @admin.display(description="Status")
    def standing(self, membership: Membership) -> str:
        return state_of(membership)
