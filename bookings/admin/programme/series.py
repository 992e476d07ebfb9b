"""A series: its shows, prices and sale."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils import timezone
from django.utils.html import format_html

from bookings.admin.edit_pages import MAX_NAMED, GuardedAdmin, as_id
from bookings.admin.fields import HoldTimeField, WallClockField
from bookings.admin.pages import badge, link, url_of
from bookings.admin.programme import fixtures, renewals
from bookings.admin.programme.price_grid import PriceGrid
from bookings.admin.programme.productions import PictureForm
from bookings.errors import Invalid
from bookings.inventory import sale
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.inventory.edits import Charge, lock_for_editing, store_prices
from bookings.onsale.controls import NEED_A_ROOM
from bookings.seasons import series as rules
from bookings.seasons import subscribers
from bookings.seasons.subscribers import season_tickets_of
from venues.models import Production, Series, Show, Zone
from venues.times import from_wall_clock, to_wall_clock

TIMES = ("sale_opens_at", "sale_closes_at")
BILLING = ("title", "summary", "text")
WORDS = {
    "sale_opens_at": "Give a time to sell it before its single shows. "
    "Leave empty to sell it once they all are on sale.",
    "sale_closes_at": "Leave empty to sell what is left of it until its last show.",
    "max_per_person": "Season tickets, passes or packages, counted by browser, e-mail address and card. "
    "Each show's own limit holds too.",
    "kind": "A season ticket is the same place in every show, and a pass a standing one. "
    "A package is any few of the productions, with dates and seats of the buyer's choice.",
}


class SeriesForm(PictureForm):
    title = forms.CharField(max_length=200, help_text="Such as “Fridays 2027” or “Weekend pass”.")
    summary = forms.CharField(max_length=300, required=False, help_text="One line under the title.")
    text = forms.CharField(
        widget=forms.Textarea({"rows": 4}),
        required=False,
        help_text=Production._meta.get_field("text").help_text,
    )
    shows = forms.ModelMultipleChoiceField(Show.objects.none(), widget=forms.CheckboxSelectMultiple)
    sale_opens_at = WallClockField(label="Sale opens", required=False)
    sale_closes_at = WallClockField(label="Sale closes", required=False)
    hold_seconds = HoldTimeField()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        series = self.instance
        self.prices: dict[tuple[int, int], Charge] = {}
        self.stored = list(Show.objects.filter(in_series__series=series.pk)) if series.pk else []
        for name in WORDS.keys() & self.fields.keys():
            self.fields[name].help_text = WORDS[name]
        self._offer_shows()
        self.grid = PriceGrid.of(self, series, only=self._zones()) if series.pk else None
        if series.pk:
            self.initial.update(
                {name: getattr(series.production, name) for name in BILLING}, shows=self.stored
            )
            for name in TIMES:
                if instant := getattr(series, name):
                    self.initial[name] = to_wall_clock(instant, series.venue.timezone).replace(
                        second=0, microsecond=0
                    )

    def _offer_shows(self) -> None:
        series, field = self.instance, self.fields["shows"]
        assert isinstance(field, forms.ModelMultipleChoiceField)
        offered = Q(starts_at__gt=Now(), status=Show.Status.PUBLISHED) & (
            Q(venue=series.venue_id) if series.pk else Q()
        )
        field.help_text = (
            "Published shows of one venue. For a theatre's season ticket, one date of each production."
        )
        if series.pk and series.subscriptions.exists():
            offered, field.disabled = Q(pk__in=[]), True
            field.help_text = (
                "People have chosen these. To add a show, use “Fixtures”. To drop one, cancel it."
            )
        shows = Show.objects.filter(offered | Q(id__in=[each.id for each in self.stored]))
        field.queryset = shows.select_related("production", "venue").defer("venue__shapes")

    def _zones(self) -> list[Zone]:
        if self.instance.is_package:
            return list(Zone.objects.filter(prices__show__in=self.stored))
        paid = Show.objects.filter(in_series__series=self.instance, in_series__is_fixture=False)
        zones = rules.zones_in_all(list(paid.exclude(status=Show.Status.CANCELLED)))
        return [zone for zone in zones if zone.is_standing or self.instance.kind != Series.Kind.PASS]

    def clean(self) -> dict[str, Any]:
        data, series = super().clean(), self.instance
        if (
            "kind" in data
            and "package_size" in data
            and (data["kind"] == Series.Kind.PACKAGE) != bool(data["package_size"])
        ):
            self.add_error("package_size", "A package needs this number, and the other kinds have none.")
        if shows := list(data.get("shows", [])):
            try:
                rules.check_shows(shows, package_size=data.get("package_size", series.package_size))
            except Invalid as problem:
                self.add_error("shows", str(problem))
        for name in TIMES:
            self._place_time(name, shows[0].venue.timezone if shows else "UTC")
        if not data.get("queue_capacity"):
            for name in filter(data.get, NEED_A_ROOM):
                self.add_error(name, "This needs a waiting room. Say how many may shop at once, or clear it.")
        if self.grid:
            self.prices = self.grid.clean_prices(series.currency)
        return data

    def _place_time(self, name: str, zone: str) -> None:
        if not (typed := self.cleaned_data.get(name)):
            return
        try:
            is_as_stored = self.instance.pk and name not in self.changed_data
            self.cleaned_data[name] = (
                getattr(self.instance, name) if is_as_stored else from_wall_clock(typed, zone)
            )
        except forms.ValidationError as error:
            self.add_error(name, error)


@admin.register(Series)
class SeriesAdmin(GuardedAdmin):
    form = SeriesForm
    change_form_template = "admin/venues/series/change_form.html"
    list_display = ["title", "kind", "dates", "venue", "state"]
    ordering = ["-starts_at"]

    def get_urls(self) -> list[URLPattern]:
        return [*fixtures.urls(), *renewals.urls(), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Series]:
        return (
            super()
            .get_queryset(request)
            .select_related("production", "venue")
            .exclude(id__in=subscribers.former().values("series"))
            .annotate(count=Count("nights"))
        )

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request) and (not obj or obj.status == Show.Status.DRAFT)

    def used_by(self, row: Series) -> list[Any]:
        return list(row.subscriptions.all()[:MAX_NAMED])

    def delete_model(self, request: HttpRequest, obj: Series) -> None:
        production = obj.production
        obj.delete()
        production.delete()

    def view_on_site(self, series: Series) -> str | None:
        return None if series.status == Show.Status.DRAFT else series.get_absolute_url()

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return [(None, {"fields": ["kind", "venue", "dates"]})]
        picture = ["upload", "remove_picture"] if obj and obj.production.picture_id else ["upload"]
        put_away = {"classes": ["collapse"]}
        return [
            ("What", {"fields": ["title", "kind", "package_size", "shows"]}),
            (
                "Sale",
                {
                    "fields": [*TIMES, "exchange_until_hours"],
                    "description": "Times are on the venue's clock.",
                },
            ),
            ("Its page", {"fields": ["summary", "text", *picture], **put_away}),
            (
                "Limits",
                {
                    "fields": [
                        "max_tickets",
                        "max_per_person",
                        "max_holds_per_address",
                        "hold_seconds",
                        "avoid_single_seats",
                    ],
                    **put_away,
                },
            ),
            ("Waiting room", {"fields": ["queue_capacity", *NEED_A_ROOM], **put_away}),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["dates", *(["kind", "package_size"] if obj and obj.status != Show.Status.DRAFT else [])]

    def lock(self, request: HttpRequest, row_id: int | None) -> None:
        first_show = Show.objects.filter(id=as_id(request.POST.get("shows")) or 0).first()
        lock_for_editing(show_id=row_id, venue_id=first_show.venue_id if first_show else None)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        production = obj.production if change else Production()
        for name in (*BILLING, "picture"):
            if name in form.cleaned_data:
                setattr(production, name, form.cleaned_data[name])
        production.save()
        obj.production = production
        shows = list(form.cleaned_data["shows"])
        rules.follow_shows(obj, shows)
        form.cleaned_data |= {"starts_at": obj.starts_at, "ends_at": obj.ends_at}
        super().save_model(request, obj, form, change)
        if not form.fields["shows"].disabled:
            rules.set_shows(obj, shows)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        store_prices(form.instance, form.prices)
        if change and "_publish" in request.POST:
            rules.publish(form.instance)
            self.log_change(request, form.instance, "Published.")

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: str | None = None
    ) -> HttpResponse:
        messages.success(
            request, "The series is saved as a draft. Next step: set its prices below, then publish it."
        )
        return redirect(url_of(obj))

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        if "_publish" not in request.POST:
            return super().response_change(request, obj)
        messages.success(
            request, format_html("“{}” is published. {}.", obj, link(obj.get_absolute_url(), "See its page"))
        )
        return redirect(url_of(obj))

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
            obj = series = self.get_queryset(request).get(id=obj.id)
            context |= {"title": str(series), "subtitle": f"{series.when} · {series.venue}", "show": series}
            context |= _on_sale(series) if series.status == Show.Status.PUBLISHED else {}
        return super().render_change_form(request, context, add, change, form_url, obj)

    @admin.display(description="Series", ordering="production__title")
    def title(self, series: Series) -> str:
        return str(series)

    @admin.display(ordering="starts_at")
    def dates(self, series: Any) -> str:
        return f"{series.count} shows, {series.when}"

    @admin.display(description="Status", ordering="status")
    def state(self, series: Series) -> str:
        return badge(series.status, series.get_status_display())


def _on_sale(series: Series) -> dict[str, Any]:
    catalog = catalog_by_id(series.id, fresh=True)
    state = sale.state_for(catalog, catalog.show, timezone.now())
    notes = [sale.explain(state, catalog.show) if state != sale.Sale.OPEN else "On sale now."]
    if state == sale.Sale.NOT_YET and not series.sale_opens_at:
        notes.append("It waits for its single shows, because it has no opening time of its own.")
    notes += [
        f"It is not sold while “{night.show}” is in presale."
        for night in catalog.nights
        if night.in_presale and not series.is_package
    ]
    if series.is_package:
        return {"sale_note": " ".join(notes)}
    shut = series.prices.exclude(zone__in=list(catalog.for_staff.zones)).values_list("zone__name", flat=True)
    if catalog.nights and shut:
        notes.append(
            f"Not sold, because one of the shows has no price there: {', '.join(sorted(set(shut)))}."
        )
    if dearer := _dearer_than_singles(catalog.for_staff):
        notes.append(f"It costs more than the same single tickets in: {', '.join(dearer)}.")
    free = get_availability(series.id, fresh=True).left_in(catalog.zones)
    return {
        "sale_note": " ".join(notes),
        "figures": {"Free in every show": free, "Sold": season_tickets_of(series).count()},
    }


def _dearer_than_singles(catalog: Catalog) -> list[str]:
    """A venue may mean that, but it is more often a slip."""
    dearer = []
    for zone in catalog.zones.values():
        for type_id, offer in zone.offers.items():
            singles = [night.single_minor(zone.id, type_id) or 0 for night in catalog.nights]
            if offer.amount_minor > sum(singles):
                dearer.append(f"{zone.name} ({offer.name})")
    return dearer
