"""Shows: their list, their page, and publishing."""

from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.db.models import ManyToManyField, QuerySet
from django.db.models.functions import Now
from django.forms import CheckboxSelectMultiple
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.text import capfirst

from bookings.admin.edit_pages import MAX_NAMED, GuardedAdmin, as_id
from bookings.admin.fields import WallClockField
from bookings.admin.pages import badge, link, url_of
from bookings.admin.programme import cancellations, changes, on_sale, oversell, together
from bookings.admin.programme.moves import follow_move
from bookings.admin.programme.show_form import TIMES, ShowForm
from bookings.db import transactions
from bookings.errors import Refused
from bookings.inventory.availability import count_places
from bookings.inventory.edits import lock_for_editing, store_offer
from bookings.inventory.new_shows import delete_draft
from bookings.inventory.places import publish_show
from bookings.inventory.sale import Sale, explain, sale_state
from bookings.inventory.tier_edits import store_tiers
from bookings.inventory.tiers import read_tiers
from bookings.models import Promotion
from venues.models import Label, PriceList, Production, Show, Venue
from venues.money import format_money
from venues.times import format_local

Status = Show.Status
PUT_AWAY = {"classes": ["collapse"]}
RARE_FIELDSETS: list[tuple[str, dict[str, Any]]] = [
    ("Tax, currency and address", {"fields": ["tax_rate", "currency", "slug"]}),
    ("Group discount", {"fields": ["group_size", "group_percent"]}),
    (
        "Limits",
        {
            "fields": [
                "max_tickets",
                "max_per_person",
                "max_holds_per_address",
                "hold_seconds",
                "cancel_until_hours",
            ]
        },
    ),
    ("Giving out places", {"fields": ["avoid_single_seats", "ordered_allocation", "offer_minutes"]}),
    ("Resale", {"fields": ["resale", "resale_fee_percent"]}),
    (
        "Waiting room",
        {
            "fields": ["queue_capacity", "queue_per_minute", "queue_proof_of_work", "queue_paused"],
            "description": "For a sale that draws a crowd. When it is quiet, buyers pass straight through.",
        },
    ),
]


class WhenFilter(admin.SimpleListFilter):
    title = "date"
    parameter_name = "when"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("coming", "Coming up"), ("past", "Past")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Show]) -> QuerySet[Show]:
        if self.value() == "coming":
            return queryset.filter(ends_at__gt=Now())
        return queryset.filter(ends_at__lte=Now()) if self.value() == "past" else queryset


class CountedList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        counts = count_places([show.id for show in self.result_list])
        for show in self.result_list:
            show.counts = counts[show.id]


def _sale_state(show: Show) -> Sale:
    return sale_state(show, timezone.now(), costs_money=show.prices.filter(amount_minor__gt=0).exists())


@admin.register(Show)
class ShowAdmin(GuardedAdmin):
    form = ShowForm
    change_form_template = "admin/venues/show/change_form.html"
    list_display = ["title", "starts", "venue", "state", "free", "held", "sold", "live"]
    list_filter = [WhenFilter, "status", "venue", "production"]
    list_per_page = 100
    search_fields = ["production__title", "venue__name", "slug"]
    ordering = ["-starts_at"]
    actions = ["change_together", "publish"]
    formfield_overrides = {ManyToManyField: {"widget": CheckboxSelectMultiple}}
    show_facets = admin.ShowFacets.NEVER

    def get_urls(self) -> list[URLPattern]:
        return [
            *cancellations.urls(),
            *changes.urls(),
            *on_sale.urls(),
            *oversell.urls(),
            *together.urls(),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Show]:
        return super().get_queryset(request).select_related("production", "venue")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return CountedList

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request) and not (obj and obj.status == Status.CANCELLED)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request) and (not obj or obj.status == Status.DRAFT)

    def used_by(self, row: Show) -> list[Any]:
        # A promotion that lost its only show would be good for all shows.
        return [*row.bookings.all()[:MAX_NAMED], *Promotion.objects.filter(shows=row)]

    def view_on_site(self, show: Show) -> str | None:
        return None if show.status == Status.DRAFT else show.get_absolute_url()

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return [
                (None, {"fields": ["production", "venue", "starts", "ends", "sale", "prices"]}),
                *RARE_FIELDSETS,
            ]
        clock = f"Times are on the venue's clock{f' ({obj.venue.timezone})' if obj else ''}."
        if obj and obj.status == Status.PUBLISHED:
            clock += " If you change the start or end, you see who will be told before anything is saved."
        if obj:
            clock += " The sale's times move with the start, unless you change them too."
        # A description is not escaped by Django.
        when = {
            "fields": [("production", "venue"), ("starts_at", "ends_at")],
            "description": format_html("{}", clock),
        }
        sale: list[Any] = [("sale_opens_at", "sale_closes_at")]
        if PriceList.objects.exists():
            sale.append(("price_list", "follow_list") if obj and obj.has_own_prices else "price_list")
        if Label.objects.exists():
            sale.append("labels")
        # A first show needs its tax rate and currency.
        shown = 0 if obj else 1
        return [
            ("What and when", when),
            ("Sale", {"fields": sale}),
            *RARE_FIELDSETS[:shown],
            *((name, options | PUT_AWAY) for name, options in RARE_FIELDSETS[shown:]),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        fixed = ["venue", "currency"] if obj and obj.status != Status.DRAFT else []
        return ["starts", "ends", "sale", "prices", *fixed]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name in TIMES:
            label = capfirst(db_field.verbose_name)
            return WallClockField(label=label, required=not db_field.blank, help_text=db_field.help_text)
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        """A new show starts from the settings of the last one, and from the only venue or production."""
        initial = dict(Show.objects.order_by("id").values("venue", "currency", "tax_rate").last() or {})
        for name, model in (("venue", Venue), ("production", Production)):
            ids = list(model._default_manager.values_list("id", flat=True)[:2])
            if chosen := as_id(request.GET.get(name)) or (ids[0] if len(ids) == 1 else None):
                initial[name] = chosen
        return initial

    def render_change_form(
        self,
        request: HttpRequest,
        context: dict[str, Any],
        add: bool = False,
        change: bool = False,
        form_url: str = "",
        obj: Any = None,
    ) -> HttpResponse:
        if obj:
            # A form that failed has left what was typed on `obj`.
            obj = show = self.get_queryset(request).get(id=obj.id)
            state = _sale_state(show)
            context |= {
                "title": show.production.title,
                "subtitle": f"{show.when} · {show.venue}",
                "show": show,
                "is_oversold": show.standing_rooms.filter(allowance__gt=0).exists(),
                "tiers_now": read_tiers([show], timezone.now())[show.id],
                "counts": count_places([show.id])[show.id],
                "sale_note": explain(state, show) or "On sale now.",
                "needs_provider": not settings.PAYMENT_PROVIDER
                and (show.status == Status.DRAFT or show.prices.filter(amount_minor__gt=0).exists()),
            }
        return super().render_change_form(request, context, add, change, form_url, obj)

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        cancelled = Show.objects.filter(id=as_id(object_id) or 0, status=Status.CANCELLED)
        if request.method == "POST" and self.has_change_permission(request) and cancelled.exists():
            messages.error(request, "This show has been cancelled, so nothing was saved.")
            return redirect(request.path)
        return super().changeform_view(request, object_id, form_url, extra_context)

    def lock(self, request: HttpRequest, row_id: int | None) -> None:
        lock_for_editing(show_id=row_id, venue_id=as_id(request.POST.get("venue")))

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        show = form.instance
        if change and "venue" in form.changed_data:
            store_tiers(show, [])
            show.planned_blocks.all().delete()
        elif form.tiers is not None:
            store_tiers(show, form.tiers)
        store_offer(show=show, prices=form.prices, capacities=form.capacities, allowances=form.allowances)
        if change and {"starts_at", "ends_at"} & set(form.changed_data):
            follow_move(request, form)
        if change and show.status != Status.PUBLISHED and "_publish" in request.POST:
            self._publish(request, show)
        elif change and "venue" in form.changed_data:
            messages.warning(request, "The new venue has other zones, so set the prices again.")

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: str | None = None
    ) -> HttpResponse:
        if (
            "_popup" in request.POST
            or "_addanother" in request.POST
            or not self.has_change_permission(request)
        ):
            return super().response_add(request, obj, post_url_continue)
        step = "check" if obj.price_list else "set"
        messages.success(
            request, f"The show is saved as a draft. Next step: {step} its prices below, then publish it."
        )
        return redirect(url_of(obj))

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        if "confirmed" in request.POST:
            messages.success(request, f"“{obj}” was changed successfully.")
        if "_publish" in request.POST or "confirmed" in request.POST:
            return redirect(url_of(obj))
        response = super().response_change(request, obj)
        if obj.status == Status.DRAFT:
            step = "Publish it" if obj.prices.exists() else "Set its prices"
            messages.info(
                request, format_html("It is still a draft. Next step: {}.", link(url_of(obj), step))
            )
        return response

    def delete_model(self, request: HttpRequest, obj: Show) -> None:
        delete_draft(obj)

    @admin.action(description="Change the selected shows together", permissions=["change"])
    def change_together(self, request: HttpRequest, queryset: QuerySet[Show]) -> HttpResponse:
        return together.go_to(request, queryset)

    @admin.action(description="Publish the selected shows", permissions=["change"])
    def publish(self, request: HttpRequest, queryset: QuerySet[Show]) -> None:
        for show in queryset:
            if show.status == Status.PUBLISHED:
                messages.info(request, f"“{show}” was already published.")
                continue
            try:
                transactions.whole_transaction(self._publish)(request, show)
            except Refused as refusal:
                messages.error(
                    request, format_html("{} was not published. {}", link(url_of(show), show), refusal)
                )

    def _publish(self, request: HttpRequest, show: Show) -> None:
        publish_show(show_id=show.id)
        show.refresh_from_db()
        self.log_change(request, show, "Published.")
        state = _sale_state(show)
        page = link(show.get_absolute_url(), "See its page")
        note = explain(state, show) if state != Sale.OPEN else "It is on sale now."
        if state == Sale.OFFLINE:
            note = ""
            messages.warning(request, render_to_string("admin/staff/no_provider_text.html"))
        messages.success(request, format_html("“{}” is published. {} {}.", show, note, page))

    @admin.display(description="Production", ordering="production__title")
    def title(self, show: Show) -> str:
        return show.production.title

    @admin.display(ordering="starts_at")
    def starts(self, show: Show) -> str:
        return show.when

    def ends(self, show: Show) -> str:
        return format_local(show.ends_at, show.venue.timezone)

    def sale(self, show: Show) -> str:
        zone = show.venue.timezone
        opens = format_local(show.sale_opens_at, zone) if show.sale_opens_at else "publication"
        return f"From {opens} until {format_local(show.sale_closes_at or show.starts_at, zone)}"

    def prices(self, show: Show) -> str:
        prices = show.prices.select_related("zone", "ticket_type").order_by(
            "zone_id", "ticket_type__position"
        )
        items = [(price, format_money(price.amount_minor, show.currency)) for price in prices]
        return format_html('<ul class="chips">{}</ul>', format_html_join("", "<li>{} <b>{}</b></li>", items))

    @admin.display(description="Status", ordering="status")
    def state(self, show: Show) -> str:
        return badge(show.status, show.get_status_display())

    @admin.display(description="Sale")
    def live(self, show: Show) -> str:
        url = reverse("admin:on_sale", args=[show.id])
        return link(url, "Live") if show.status == Status.PUBLISHED else "–"

    def free(self, show: Any) -> str:
        return f"{show.counts.free:,}" if show.status == Status.PUBLISHED else "–"

    def held(self, show: Any) -> str:
        return f"{show.counts.held:,}" if show.status != Status.DRAFT else "–"

    def sold(self, show: Any) -> str:
        return f"{show.counts.sold:,}" if show.status != Status.DRAFT else "–"
