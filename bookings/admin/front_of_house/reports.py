"""The report pages: a run of days, a show, a production, a series, cash-up, and their downloads."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path, reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from bookings.admin.downloads import download
from bookings.admin.fields import FIRST_YEAR, LAST_YEAR
from bookings.admin.front_of_house.report_pictures import day_chart, with_bars
from bookings.admin.pages import View, page
from bookings.reports import exports, houses
from bookings.reports.cash_up import Till, cash_up, totals_of
from bookings.reports.resales import resales_of
from bookings.reports.scope import Scope, today_in, venue_timezones
from bookings.reports.sheets import Sheet
from bookings.reports.takings import takings
from bookings.roles import MAY_REPORT, MAY_SELL
from venues.models import Production, Series, Show

USUAL_DAYS = 30
# Each download's title, its table, and what it needs beside the right to see reports.
EXPORTS: dict[str, tuple[str, Callable[[Scope], Sheet], list[str]]] = {
    "takings": ("Takings, with every breakdown", exports.breakdowns, []),
    "places": ("Places and attendance", exports.places, []),
    "tickets": ("Tickets and attendees", exports.tickets, ["bookings.view_booking"]),
    "payments": ("Payments and refunds", exports.money, ["bookings.view_booking", "bookings.view_payment"]),
}


def urls() -> list[URLPattern]:
    def route(tail: str, view: View, name: str, *any_of: str) -> URLPattern:
        def checked(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if not any(map(request.user.has_perm, any_of)):
                raise PermissionDenied
            return require_safe(view)(request, **kwargs)

        return path(f"reports/{tail}", admin.site.admin_view(checked), name=name)

    return [
        route("", days, "reports", MAY_REPORT),
        route("cash-up/", tills, "cash_up", MAY_REPORT, MAY_SELL),
        route("cash-up.<slug:kind>", export_tills, "cash_up_export", MAY_REPORT, MAY_SELL),
        route("<slug:table>.<slug:kind>", export_days, "report_export", MAY_REPORT),
        route("show/<int:show_id>/", one_show, "show_report", MAY_REPORT),
        route("show/<int:show_id>/<slug:table>.<slug:kind>", export_show, "show_report_export", MAY_REPORT),
        *(
            route(f"{what}/<int:{what}_id>/{tail}", view, f"{what}_report{name}", MAY_REPORT)
            for what in ("production", "series")
            for tail, view, name in (
                ("", several_shows, ""),
                ("<slug:table>.<slug:kind>", export_several, "_export"),
            )
        ),
    ]


class DaysForm(forms.Form):
    first = forms.DateField(label="From", widget=forms.DateInput({"type": "date"}))
    last = forms.DateField(label="To", widget=forms.DateInput({"type": "date"}))
    zone = forms.ChoiceField(label="Clock")

    def __init__(self, request: HttpRequest, *, usual_days: int) -> None:
        zones = venue_timezones()
        asked = {name: value for name, value in request.GET.dict().items() if value}
        self.zone_name = asked["zone"] if asked.get("zone") in zones else zones[0]
        self.today = today_in(self.zone_name)
        usual = {"first": self.today - timedelta(usual_days - 1), "last": self.today, "zone": zones[0]}
        super().__init__(
            {name: asked.get(name, str(value)) for name, value in usual.items()}, label_suffix=""
        )
        self.fields["zone"] = forms.ChoiceField(label="Clock", choices=[(zone, zone) for zone in zones])
        self.has_zones = len(zones) > 1

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if "first" in data and "last" in data:
            if data["first"] > data["last"]:
                raise forms.ValidationError("The first day must not be after the last.")
            if data["first"].year < FIRST_YEAR or data["last"].year > LAST_YEAR:
                raise forms.ValidationError(f"Give years from {FIRST_YEAR} to {LAST_YEAR}.")
        return data

    def scope(self) -> Scope:
        return Scope(self.cleaned_data["zone"], self.cleaned_data["first"], self.cleaned_data["last"])

    def shortcuts(self) -> list[tuple[str, str]]:
        today, month = self.today, self.today.replace(day=1)
        yesterday, month_before = today - timedelta(1), month - timedelta(1)
        spans = {
            "Today": (today, today),
            "Yesterday": (yesterday, yesterday),
            "7 days": (today - timedelta(6), today),
            "30 days": (today - timedelta(29), today),
            "Last month": (month_before.replace(day=1), month_before),
            "This year": (date(today.year, 1, 1), date(today.year, 12, 31)),
        }
        return [(name, _query(Scope(self.zone_name, *span))) for name, span in spans.items()]


def _query(scope: Scope) -> str:
    return urlencode({"first": str(scope.first), "last": str(scope.last), "zone": scope.timezone})


def range_page(
    request: HttpRequest, template: str, title: str, form: forms.Form, **context: Any
) -> HttpResponse:
    response = page(request, template, title, None, form=form, **context)
    response.status_code = 200 if form.is_valid() else 400
    return response


def _figures(request: HttpRequest, scope: Scope, export_url: Callable[[str, str], str]) -> dict[str, Any]:
    currencies = [
        {
            "currency": each.currency,
            "total": each.total,
            "chart": day_chart(each, scope.first, scope.last),
            "by": {name: with_bars(rows) for name, rows in each.by.items()},
        }
        for each in takings(scope)
    ]
    downloads = [
        (title, export_url(table, "xlsx"), export_url(table, "csv"))
        for table, (title, _sheet, needs) in EXPORTS.items()
        if request.user.has_perms(needs)
    ]
    return {"scope": scope, "currencies": currencies, "downloads": downloads}


def days(request: HttpRequest) -> HttpResponse:
    form = DaysForm(request, usual_days=USUAL_DAYS)
    if not form.is_valid():
        return range_page(request, "report_days.html", "Reports", form)
    scope = form.scope()
    shows = houses.with_houses(houses.shows_in(scope))
    figures = _figures(
        request, scope, lambda *file: f"{reverse('admin:report_export', args=file)}?{_query(scope)}"
    )
    house = houses.added_up(house for _show, house in shows)
    sold = Series.objects.filter(ends_at__gt=scope.since)
    series = sold.exclude(status=Show.Status.DRAFT).select_related("production")
    return range_page(
        request, "report_days.html", "Reports", form, shows=shows, house=house, series=series, **figures
    )


def _show(show_id: int) -> Show:
    return get_object_or_404(Show.objects.select_related("production", "venue"), id=show_id)


def one_show(request: HttpRequest, show_id: int) -> HttpResponse:
    show = _show(show_id)
    zones = houses.houses_by_zone([show.id])[show.id]
    return page(
        request,
        "report_show.html",
        show.production.title,
        None,
        subtitle=f"{show.when} · {show.venue}",
        show=show,
        zones=list(zones.items()),
        resales=resales_of([show.id]),
        house=houses.added_up(zones.values()),
        **_figures(
            request,
            Scope.of_show(show),
            lambda *file: reverse("admin:show_report_export", args=[show.id, *file]),
        ),
    )


def _several(production_id: int | None, series_id: int | None) -> tuple[Production | Series, Scope]:
    if series_id is not None:
        series = get_object_or_404(Series.objects.select_related("production", "venue"), id=series_id)
        return series, Scope(series.venue.timezone, series_id=series_id)
    production = get_object_or_404(Production, id=production_id)
    zone = production.shows.values_list("venue__timezone", flat=True).first() or venue_timezones()[0]
    return production, Scope(zone, production_id=production_id)


def several_shows(
    request: HttpRequest, production_id: int | None = None, series_id: int | None = None
) -> HttpResponse:
    about, scope = _several(production_id, series_id)
    shows = houses.with_houses(houses.shows_in(scope))
    figures = _figures(request, scope, lambda table, kind: f"{request.path}{table}.{kind}")
    house = houses.added_up(house for _show, house in shows)
    figures["resales"] = resales_of([show.id for show, _house in shows])
    return page(request, "report_shows.html", str(about), None, shows=shows, house=house, **figures)


def export_several(
    request: HttpRequest,
    table: str,
    kind: str,
    production_id: int | None = None,
    series_id: int | None = None,
) -> HttpResponse:
    about, scope = _several(production_id, series_id)
    return download(_sheet(request, table)(scope), name=f"{table}-{about.slug}", kind=kind)


def _sheet(request: HttpRequest, table: str) -> Callable[[Scope], Sheet]:
    if table not in EXPORTS:
        raise Http404
    _title, sheet, needs = EXPORTS[table]
    if not request.user.has_perms(needs):
        raise PermissionDenied
    return sheet


def export_days(request: HttpRequest, table: str, kind: str) -> HttpResponse:
    sheet, form = _sheet(request, table), DaysForm(request, usual_days=USUAL_DAYS)
    if not form.is_valid():
        return range_page(request, "report_days.html", "Reports", form)
    scope = form.scope()
    return download(sheet(scope), name=f"{table}-{scope.first}-to-{scope.last}", kind=kind)


def export_show(request: HttpRequest, show_id: int, table: str, kind: str) -> HttpResponse:
    show = _show(show_id)
    return download(_sheet(request, table)(Scope.of_show(show)), name=f"{table}-{show.slug}", kind=kind)


def _tills(request: HttpRequest, scope: Scope) -> list[Till]:
    counted = cash_up(scope, staff_id=None if request.user.has_perm(MAY_REPORT) else request.user.pk)
    return counted + (totals_of(counted) if len({till.staff for till in counted}) > 1 else [])


def tills(request: HttpRequest) -> HttpResponse:
    form = DaysForm(request, usual_days=1)
    if not form.is_valid():
        return range_page(request, "cash_up.html", "Cash-up", form)
    scope = form.scope()
    return range_page(
        request,
        "cash_up.html",
        "Cash-up",
        form,
        scope=scope,
        tills=_tills(request, scope),
        query=_query(scope),
    )


def export_tills(request: HttpRequest, kind: str) -> HttpResponse:
    form = DaysForm(request, usual_days=1)
    if not form.is_valid():
        return range_page(request, "cash_up.html", "Cash-up", form)
    scope = form.scope()
    return download(
        exports.tills(_tills(request, scope)), name=f"cash-up-{scope.first}-to-{scope.last}", kind=kind
    )
