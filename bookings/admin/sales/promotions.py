"""Promotions: what their codes take off, open early or unlock."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.forms import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.html import format_html

from bookings.admin.edit_pages import GuardedAdmin, VersionedForm
from bookings.admin.fields import WallClockField
from bookings.admin.pages import may_view, url_of
from bookings.admin.sales import addon_forms, codes
from bookings.models import Booking, Code, Counter, Promotion
from bookings.reports.scope import venue_timezones
from venues.models import TicketType
from venues.money import format_money, to_major
from venues.times import STAMP, format_local, from_wall_clock, to_wall_clock

TIMES = ("starts_at", "ends_at")
CODES_SHOWN = 10


class PromotionForm(VersionedForm):
    amount_off = addon_forms.amount_field("Amount off", required=False, help_text="Off each ticket.")
    starts_at = WallClockField(label="Valid from", required=False)
    ends_at = WallClockField(label="Valid until", required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.zone = venue_timezones()[0]
        super().__init__(*args, **kwargs)
        promotion = self.instance
        addon_forms.offer_shows(self)
        if promotion.amount_off_minor:
            self.initial["amount_off"] = to_major(promotion.amount_off_minor, promotion.currency)
        for name in TIMES:
            if instant := getattr(promotion, name):
                self.initial[name] = to_wall_clock(instant, self.zone).replace(second=0, microsecond=0)
        if percent := self.fields.get("percent_off"):
            percent.required = False

    def current_version(self) -> str:
        # The times are typed on this clock, so a form drawn on another is out of date too.
        return f"{self.instance.version} {self.zone}"

    def clean_currency(self) -> str:
        return addon_forms.known_currency(self.cleaned_data["currency"])

    def clean_percent_off(self) -> Any:
        return self.cleaned_data["percent_off"] or 0

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        amount = data["amount_off_minor"] = addon_forms.in_minor(self, "amount_off", data.get("currency"))
        self.instance.amount_off_minor = amount
        if amount and data.get("percent_off"):
            self.add_error("amount_off", "Give a percentage or an amount, not both.")
        addon_forms.refuse_other_currencies(self, data.get("currency") if amount else None)
        self._place_times()
        if not (self.errors or amount or any(map(data.get, ("percent_off", "opens_early", "unlocks")))):
            self.add_error(None, "Its codes would do nothing. Give a discount, a presale or a ticket type.")
        return data

    def _place_times(self) -> None:
        data = self.cleaned_data
        for name in filter(data.get, TIMES):
            try:
                unchanged = name not in self.changed_data
                data[name] = (
                    getattr(self.instance, name) if unchanged else from_wall_clock(data[name], self.zone)
                )
            except ValidationError as error:
                self.add_error(name, error)
        if data.get("starts_at") and data.get("ends_at") and data["ends_at"] <= data["starts_at"]:
            self.add_error("ends_at", "It must end after it starts.")


@admin.register(Promotion)
class PromotionAdmin(GuardedAdmin):
    form = PromotionForm
    change_form_template = "admin/bookings/promotion/change_form.html"
    list_display = ["name", "effect", "valid", "number_of_codes"]
    search_fields = ["name"]

    def get_urls(self) -> list[URLPattern]:
        return [*codes.urls(), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Promotion]:
        promotions = super().get_queryset(request).filter(plan=None).select_related("unlocks")
        return promotions.annotate(code_count=Count("codes")).order_by("name", "id")

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return False

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["effect", "valid"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj and not self.has_change_permission(request):
            return [(None, {"fields": ["name", "effect", "valid", "max_per_person", "shows"]})]
        clock = format_html("All optional. Times are on the clock of {}.", venue_timezones()[0])
        return [
            (None, {"fields": ["name"]}),
            (
                "What its codes do",
                {"fields": ["percent_off", "amount_off", "currency", "opens_early", "unlocks"]},
            ),
            ("Limits", {"fields": [*TIMES, "max_per_person", "shows"], "description": clock}),
        ]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        unlocked = Promotion.objects.exclude(unlocks=None).values("unlocks")
        kwargs["queryset"] = TicketType.objects.filter(Q(needs_code=True) | Q(id__in=unlocked))
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"currency": addon_forms.usual_currency(), "percent_off": None}

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if (promotion := context["original"]) and may_view(request, Code):
            context["codes"] = codes.with_uses(promotion.codes.order_by("id"))[:CODES_SHOWN]
        return super().render_change_form(request, context, *args, **kwargs)

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: str | None = None
    ) -> HttpResponse:
        if "_save" not in request.POST or not self.has_view_permission(request):
            return super().response_add(request, obj, post_url_continue)
        messages.success(request, "The promotion is saved. Next step: give it a code.")
        return redirect(url_of(obj))

    def used_by(self, row: Promotion) -> QuerySet[Booking]:
        return Booking.objects.filter(code__promotion=row)

    def delete_model(self, request: HttpRequest, obj: Promotion) -> None:
        counters = list(obj.codes.exclude(counter=None).values_list("counter", flat=True))
        obj.delete()
        Counter.objects.filter(id__in=counters).delete()

    def effect(self, promotion: Promotion) -> str:
        amount = promotion.amount_off_minor
        effects = [
            f"{promotion.percent_off.normalize():f}% off" if promotion.percent_off else "",
            f"{format_money(amount, promotion.currency)} off" if amount else "",
            "Presale" if promotion.opens_early else "",
            f"Unlocks {promotion.unlocks}" if promotion.unlocks else "",
        ]
        return " · ".join(filter(None, effects))

    def valid(self, promotion: Promotion) -> str:
        limits = {"From": promotion.starts_at, "Until": promotion.ends_at}
        zone = getattr(promotion, "zone", None) or venue_timezones()[0]
        return (
            " · ".join(f"{word} {format_local(at, zone, STAMP)}" for word, at in limits.items() if at)
            or "Always"
        )

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listed, zone = super().get_changelist_instance(request), venue_timezones()[0]
        for promotion in listed.result_list:
            promotion.zone = zone
        return listed

    @admin.display(description="Codes", ordering="code_count")
    def number_of_codes(self, promotion: Any) -> str:
        return f"{promotion.code_count:,}"
