"""All of a venue's price lists on one page, with a preview of the shows that a change reaches."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern

from bookings.admin.edit_pages import as_id
from bookings.admin.fields import minor_of
from bookings.admin.pages import page, staff_path
from bookings.admin.programme.price_changes import price_changes
from bookings.admin.programme.price_grid import PriceGrid
from bookings.errors import Invalid, Refused
from bookings.inventory import price_lists
from bookings.inventory.edits import charges_of
from bookings.inventory.price_lists import MAX_LISTS, Charges, Reach, Wanted
from bookings.roles import MAY_PRICE
from venues.models import PriceList, Show, Venue
from venues.money import to_minor, validate_currency
from venues.plans.changes import counted

TITLE = "Price lists"
USUAL_NAMES = ("Preview", "Weekday", "Weekend")
MAX_PERCENT = 1000


class Sheet(NamedTuple):
    """One list in the form."""

    stored: PriceList | None
    name: forms.BoundField
    grid: PriceGrid
    remove: forms.BoundField | None


class ListsForm(forms.Form):
    version = forms.CharField(widget=forms.HiddenInput, required=False)
    currency = forms.CharField(label="Currency of new lists", max_length=3)
    percent = forms.DecimalField(
        label="By a percentage", required=False, min_value=-99, max_value=MAX_PERCENT, decimal_places=2
    )
    amount = forms.DecimalField(
        label="or by an amount", required=False, max_digits=12, widget=forms.NumberInput({"step": "any"})
    )
    step = forms.DecimalField(
        label="Round to the nearest",
        required=False,
        min_value=0,
        max_digits=12,
        widget=forms.NumberInput({"step": "any", "placeholder": "0.01"}),
    )

    def __init__(self, data: Any, *, venue: Venue, like: Show | None) -> None:
        last = like or venue.price_lists.last() or Show.objects.order_by("id").last()
        initial = {"version": price_lists.version_of(venue), "currency": last.currency if last else "EUR"}
        super().__init__(data, initial=initial)
        self.venue = venue
        self.wanted: list[Wanted] = []
        stored = list(venue.price_lists.all())
        self.sheets = [
            self._sheet(f"list_{each.id}_", each, charges_of(each), each.currency) for each in stored
        ]
        blanks = min(1 if stored else len(USUAL_NAMES), MAX_LISTS - len(stored))
        for number in range(blanks):
            charges = charges_of(like) if like and not number else {}
            self.sheets.append(sheet := self._sheet(f"new_{number + 1}_", None, charges, initial["currency"]))
            sheet.name.field.widget.attrs["placeholder"] = f"Such as {USUAL_NAMES[number]}"

    def _sheet(self, prefix: str, stored: PriceList | None, charges: Charges, currency: str) -> Sheet:
        self.fields[f"{prefix}name"] = forms.CharField(
            label="Name", max_length=60, required=bool(stored), initial=stored and stored.name
        )
        if stored:
            self.fields[f"{prefix}remove"] = forms.BooleanField(label="Remove this list", required=False)
        grid = PriceGrid(self, venue_id=self.venue.id, currency=currency, stored=charges, prefix=prefix)
        return Sheet(stored, self[f"{prefix}name"], grid, self[f"{prefix}remove"] if stored else None)

    def clean_currency(self) -> str:
        validate_currency(currency := self.cleaned_data["currency"].upper())
        return currency

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("percent") and data.get("amount"):
            self.add_error("amount", "Give a percentage or an amount, not both.")
        for sheet in self.sheets if "currency" in data else ():
            currency = sheet.stored.currency if sheet.stored else data["currency"]
            name, charges = data.get(sheet.name.name, ""), sheet.grid.clean_prices(currency)
            if sheet.stored and sheet.remove and data.get(sheet.remove.name):
                self.wanted.append(Wanted(sheet.stored.id, name, currency, charges, is_removed=True))
            elif name or charges:
                self._check(sheet, name, charges)
                self.wanted.append(
                    Wanted(
                        sheet.stored.id if sheet.stored else None,
                        name,
                        currency,
                        self._raised(charges, currency),
                    )
                )
        return data

    def _check(self, sheet: Sheet, name: str, charges: Charges) -> None:
        if not name and not sheet.name.errors:
            self.add_error(sheet.name.name, "Give the list a name.")
        elif any(each.name.casefold() == name.casefold() and not each.is_removed for each in self.wanted):
            self.add_error(sheet.name.name, "Another list has this name.")
        elif not charges:
            self.add_error(sheet.name.name, "Give the list at least one price.")

    def _raised(self, charges: Charges, currency: str) -> Charges:
        data = self.cleaned_data
        percent, amount = data.get("percent") or Decimal(0), data.get("amount") or Decimal(0)
        if not (percent or amount or data.get("step")):
            return charges
        try:
            amount_minor = to_minor(abs(amount), currency) * (-1 if amount < 0 else 1)
            step_minor = minor_of(self, "step", currency) or 1
            return price_lists.raised(
                charges, percent=percent, amount_minor=amount_minor, step_minor=step_minor
            )
        except (Invalid, forms.ValidationError) as problem:
            self.add_error(
                "percent" if percent else "amount",
                problem if isinstance(problem, forms.ValidationError) else str(problem),
            )
            return charges


def _store(request: HttpRequest, form: ListsForm, reaches: Sequence[Reach]) -> None:
    shows = price_lists.store_lists(
        venue=form.venue,
        wanted=form.wanted,
        version=form.cleaned_data["version"],
        previewed=price_lists.digest_of(reaches),
    )
    LogEntry.objects.log_actions(request.user.pk or 0, [form.venue], CHANGE, "Changed the price lists.")
    LogEntry.objects.log_actions(request.user.pk or 0, shows, CHANGE, "New prices from its list.")
    reached = (
        f" They now apply to {counted(len(shows), 'show')}. Holds and sales keep their prices."
        if shows
        else ""
    )
    messages.success(request, f"The price lists are saved.{reached}")


def lists(request: HttpRequest) -> HttpResponse:
    venues = list(Venue.objects.defer("shapes").order_by("name"))
    if not venues:
        return page(request, "price_lists.html", TITLE, None)
    venue = get_object_or_404(
        Venue.objects.defer("shapes"), id=as_id(request.GET.get("venue")) or venues[0].id
    )
    like = venue.shows.filter(id=as_id(request.GET.get("like")) or 0).first()
    form, address = (
        ListsForm(request.POST or None, venue=venue, like=like),
        f"{request.path}?venue={venue.id}",
    )
    context: dict[str, Any] = {
        "form": form,
        "venue": venue,
        "venues": venues,
        "address": address,
        "like": like,
    }
    if form.is_bound and request.POST.get("version", "") != form.initial["version"]:
        context["is_outdated"] = True
    elif form.is_valid():
        reaches = price_lists.reach_of(venue, form.wanted)
        digest = price_lists.digest_of(reaches)
        is_confirmed = "confirmed" in request.POST and request.POST.get("previewed") == digest
        if not is_confirmed and any(each.following or each.with_own_prices for each in reaches):
            context |= {
                "preview": [
                    (each, price_changes(each.before, each.wanted.charges, venue, each.wanted.currency))
                    for each in reaches
                ],
                "digest": digest,
            }
        else:
            try:
                _store(request, form, reaches)
                return redirect(address)
            except Refused as refusal:
                form.add_error(None, f"Nothing was saved. {refusal}")
    in_use = [show.price_list_id for show in price_lists.coming_shows_on(venue.price_lists.in_bulk())]
    context["sheets"] = [(each, in_use.count(each.stored.id) if each.stored else 0) for each in form.sheets]
    return page(request, "price_lists.html", TITLE, None, **context)


def urls() -> list[URLPattern]:
    return [staff_path("price-lists/", lists, name="price_lists", needs=[MAY_PRICE], sees=Venue)]
