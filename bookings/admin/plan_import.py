"""The page that takes a seating plan as a file."""

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from bookings import locks
from bookings.admin import home
from bookings.admin.pages import page, url_of
from bookings.errors import Refused
from bookings.inventory.freeing import expire_overdue
from bookings.inventory.replan import replace_plan
from venues.models import Venue
from venues.plans.changes import counted
from venues.plans.plan import PlanError
from venues.plans.read import read_plan
from venues.plans.store import load_plan
from venues.plans.validate import MAX_FILE_BYTES


class PlanForm(forms.Form):
    file = forms.FileField(
        label="Plan file", help_text=f"CSV, XLSX or pretix JSON, up to {MAX_FILE_BYTES >> 20} MB."
    )


def import_plan(request: HttpRequest, venue_id: int) -> HttpResponse:
    venue = get_object_or_404(Venue, id=venue_id)
    form = PlanForm(request.POST, request.FILES) if request.method == "POST" else PlanForm()
    if form.is_valid():
        upload = form.cleaned_data["file"]
        try:
            plan = read_plan(upload.read(MAX_FILE_BYTES + 1), upload.name, load_plan(venue))
            expire_overdue()
            changes = locks.whole_transaction(replace_plan)(venue=venue, plan=plan)
        except (PlanError, Refused) as error:
            form.add_error("file", f"{error} Nothing was imported.")
        else:
            admin.site.get_model_admin(Venue).log_change(
                request, venue, f"Imported a plan. {changes.summary}"
            )
            messages.success(request, f"{venue} has {counted(len(plan.seats), 'seat')}. {changes.summary}")
            for warning in plan.warnings:
                messages.warning(request, warning)
            home.suggest_next_step(request)
            return redirect(url_of(venue))
    return page(request, "plan_import.html", "Import a seating plan", venue, form=form)
