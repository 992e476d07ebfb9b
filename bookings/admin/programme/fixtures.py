"""Shows that are added to a series for all its subscribers."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils import timezone

from bookings.admin.edit_pages import as_id
from bookings.admin.pages import page, staff_path
from bookings.admin.programme.renewals import MAY_SEND, REFRESH_SECONDS, season_or_404
from bookings.errors import Refused
from bookings.models import Booking
from bookings.roles import MAY_COMP
from bookings.seasons import fixtures, subscribers
from venues.models import Night, Series, Show


def urls() -> list[URLPattern]:
    return [staff_path("<int:series_id>/fixtures/", overview, name="fixtures", needs=[], sees=Booking)]


class FixtureForm(forms.Form):
    show = forms.ModelChoiceField(
        Show.objects.none(), help_text="Publish it first, with its own sale opening later."
    )

    def __init__(self, *args: Any, series: Series) -> None:
        super().__init__(*args)
        coming = series.venue.shows.filter(
            status=Show.Status.PUBLISHED, starts_at__gt=Now(), currency=series.currency
        )
        self.shows = coming.exclude(in_series__series=series).select_related("production", "venue")
        self.fields["show"].queryset = self.shows  # type: ignore[attr-defined]


def overview(request: HttpRequest, series_id: int) -> HttpResponse:
    # It gives tickets away, and mails everyone.
    series, may_add = season_or_404(series_id), request.user.has_perms([*MAY_SEND, MAY_COMP])
    added = (
        series.nights.filter(is_fixture=True)
        .select_related("show__production", "show__venue")
        .order_by("-id")
    )
    if request.method == "POST" and not may_add:
        raise PermissionDenied
    if "again" in request.POST:
        fixtures.try_again(get_object_or_404(added, id=as_id(request.POST.get("again")) or 0))
        return redirect(request.path)
    form = FixtureForm(request.POST if request.method == "POST" else None, series=series)
    if form.is_valid():
        try:
            night = fixtures.add_fixture(series=series, show=form.cleaned_data["show"])
            messages.success(request, f"“{night}” is added. Every subscriber is being given their place.")
            return redirect(request.path)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    total = subscribers.season_tickets_of(series).count()
    nights = [_progress(night, total) for night in added]
    response = page(
        request, "fixtures.html", "Fixtures", series, form=form, nights=nights, total=total, may_add=may_add
    )
    if request.method != "POST" and any(each["is_running"] for each in nights):
        response["Refresh"] = REFRESH_SECONDS
    return response


def _progress(night: Night, total: int) -> dict[str, Any]:
    left, missed = fixtures.still_to_give(night).count(), list(fixtures.missed(night))
    orders = subscribers.orders_of({each.subscription_id for each in missed})
    is_to_come = night.show.status == Show.Status.PUBLISHED and night.show.starts_at > timezone.now()
    return {
        "night": night,
        "given": max(0, total - left - len(missed)),
        "is_to_come": is_to_come,
        "without_price": fixtures.zones_without_price(night) if is_to_come else [],
        "is_running": left and is_to_come,
        "missed": [(each, orders[each.subscription_id]) for each in missed],
    }
