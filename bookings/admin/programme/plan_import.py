"""The page that takes a seating plan as a file."""

from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.csrf import csrf_exempt

from bookings.admin.edit_pages import as_id
from bookings.admin.pages import View, page
from bookings.admin.programme.plan_preview import preview_url
from venues.models import Venue
from venues.plans.plan import Plan, PlanError
from venues.plans.proposals import propose
from venues.plans.read import read_plan
from venues.plans.store import load_plan
from venues.plans.validate import MAX_FILE_BYTES

# Room for the form's other fields and its boundaries.
MAX_REQUEST_BYTES = MAX_FILE_BYTES + 64 * 1024
TOO_LARGE = f"The file is larger than {MAX_FILE_BYTES >> 20} MB. Nothing was imported."
ENCODINGS = {
    "": "Work it out",
    "utf-8": "UTF-8",
    "cp1252": "Western European (Windows)",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1254": "Turkish",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
}


class PlanForm(forms.Form):
    file = forms.FileField(
        label="Plan file",
        help_text=f"CSV, XLSX or pretix JSON, up to {MAX_FILE_BYTES >> 20} MB.",
        widget=forms.FileInput({"data-max-bytes": MAX_FILE_BYTES, "data-too-large": TOO_LARGE}),
    )
    encoding = forms.ChoiceField(
        choices=ENCODINGS, required=False, help_text="Only for a CSV file whose letters come out wrong."
    )


def refusing_oversized(admin_view: View) -> View:
    """Answer before the body is read. The CSRF middleware would read it, so the admin's own check is left."""

    @csrf_exempt
    @wraps(admin_view)
    def checked(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if request.method == "POST" and (as_id(request.META.get("CONTENT_LENGTH")) or 0) > MAX_REQUEST_BYTES:
            messages.error(request, TOO_LARGE)
            return redirect(request.path)
        return admin_view(request, **kwargs)

    return checked


def read_upload(upload: UploadedFile, venue: Venue, **options: Any) -> Plan:
    return read_plan(upload.read(MAX_FILE_BYTES + 1), upload.name or "", load_plan(venue), **options)


def import_plan(request: HttpRequest, venue_id: int) -> HttpResponse:
    venue = get_object_or_404(Venue, id=venue_id)
    form = PlanForm(request.POST, request.FILES) if request.method == "POST" else PlanForm()
    if form.is_valid():
        upload = form.cleaned_data["file"]
        try:
            plan = read_upload(upload, venue, encoding=form.cleaned_data["encoding"])
        except PlanError as error:
            form.add_error("file", f"{error} Nothing was imported.")
        else:
            proposal = propose(venue=venue, plan=plan, plan_version=venue.plan_version, filename=upload.name)
            return redirect(preview_url(proposal))
    return page(request, "plan_import.html", "Seating plan", venue, form=form)
