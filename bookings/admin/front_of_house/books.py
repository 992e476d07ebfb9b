"""The books: a month's pack, its journal, and the account codes."""

import calendar
import json
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.views.decorators.http import require_safe

from bookings.admin.downloads import download
from bookings.admin.fields import FIRST_YEAR, LAST_YEAR
from bookings.admin.front_of_house.reports import range_page
from bookings.admin.pages import View, may_view, page
from bookings.db import locks, transactions
from bookings.errors import Outdated, Refused
from bookings.models import Account, AccountCode, Invoice
from bookings.reports import exports, journal, packs
from bookings.reports.scope import Scope, today_in, venue_timezones
from bookings.roles import MAY_REPORT

TITLE = "The books"
MAY_SET_CODES = "venues.change_organisersettings"


def urls() -> list[URLPattern]:
    def route(tail: str, view: View, name: str, *needs: str) -> URLPattern:
        def checked(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if not request.user.has_perms([MAY_REPORT, *needs]):
                raise PermissionDenied
            return view(request, **kwargs)

        return path(f"books/{tail}", admin.site.admin_view(checked), name=name)

    return [
        route("", month, "books"),
        route("codes/", codes, "account_codes", MAY_SET_CODES),
        route("<slug:table>.<slug:kind>", export, "books_export"),
    ]


class MonthForm(forms.Form):
    month = forms.DateField(
        input_formats=["%Y-%m"],
        widget=forms.DateInput({"type": "month"}),
        error_messages={"invalid": "Give a month, such as 2027-05."},
    )
    zone = forms.ChoiceField(label="Clock")

    def __init__(self, request: HttpRequest) -> None:
        zones = venue_timezones()
        zone = request.GET.get("zone") or zones[0]
        self.today = today_in(zone if zone in zones else zones[0])
        super().__init__(
            {"month": request.GET.get("month") or f"{self.today:%Y-%m}", "zone": zone}, label_suffix=""
        )
        self.fields["zone"] = forms.ChoiceField(label="Clock", choices=[(each, each) for each in zones])
        self.has_zones, self.zone_name = len(zones) > 1, zone

    def clean_month(self) -> date:
        if not FIRST_YEAR <= self.cleaned_data["month"].year <= LAST_YEAR:
            raise forms.ValidationError(f"Give a year from {FIRST_YEAR} to {LAST_YEAR}.")
        return self.cleaned_data["month"]

    def scope(self) -> Scope:
        first = self.cleaned_data["month"]
        return Scope(
            self.zone_name, first, first.replace(day=calendar.monthrange(first.year, first.month)[1])
        )

    def query(self, day: date) -> str:
        return urlencode({"month": f"{day:%Y-%m}", "zone": self.zone_name})

    def shortcuts(self) -> list[tuple[str, str]]:
        days = [self.today]
        while len(days) < 4:
            days.insert(0, days[0].replace(day=1) - timedelta(days=1))
        return [(f"{day:%B}", self.query(day)) for day in days]


@require_safe
def month(request: HttpRequest) -> HttpResponse:
    form = MonthForm(request)
    if not form.is_valid():
        return range_page(request, "books.html", TITLE, form)
    scope, now = form.scope(), timezone.now()
    return range_page(
        request,
        "books.html",
        TITLE,
        form,
        scope=scope,
        query=form.query(form.cleaned_data["month"]),
        is_over=scope.until <= now,
        packs=packs.packs(scope, now),
        has_invoices=may_view(request, Invoice) and Invoice.objects.exists(),
        has_codes=bool(journal.account_codes()),
        may_set_codes=request.user.has_perm(MAY_SET_CODES),
    )


@require_safe
def export(request: HttpRequest, table: str, kind: str) -> HttpResponse:
    form, now = MonthForm(request), timezone.now()
    if table not in ("pack", "journal", "invoices"):
        raise Http404
    if table == "invoices" and not may_view(request, Invoice):
        raise PermissionDenied
    if not form.is_valid():
        return month(request)
    sheets = {
        "pack": lambda: packs.as_sheet(packs.packs(form.scope(), now)),
        "journal": lambda: journal.journal(form.scope(), now),
        "invoices": lambda: exports.invoices(form.scope()),
    }
    return download(sheets[table](), name=f"{table}-{form.cleaned_data['month']:%Y-%m}", kind=kind)


class CodesForm(forms.Form):
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any) -> None:
        stored = journal.account_codes()
        super().__init__(data, initial=stored | {"seen": _version_of(stored)})
        for account in Account:
            self.fields[account.value] = forms.CharField(label=account.label, max_length=30, required=False)


def _version_of(stored: dict[str, str]) -> str:
    return json.dumps(stored, sort_keys=True)


@transactions.whole_transaction
def _store_codes(*, seen: str, **typed: str) -> None:
    locks.lock_form("account codes")
    if seen != _version_of(journal.account_codes()):
        raise Outdated(
            "The codes were changed after you opened this page, so nothing was saved. Open it again."
        )
    AccountCode.objects.all().delete()
    AccountCode.objects.bulk_create(AccountCode(account, code) for account, code in typed.items() if code)


def codes(request: HttpRequest) -> HttpResponse:
    form = CodesForm(request.POST or None)
    if form.is_valid():
        try:
            _store_codes(**form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, "The account codes are saved.")
            return redirect("admin:books")
    intro = "Give each account the code that it has in your own books. Several may share one."
    return page(request, "one_form.html", "Set account codes", None, form=form, intro=intro)
