"""Moving in: upload a file, match its columns and shows, read the preview, and import it."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path

from bookings.admin.downloads import download
from bookings.admin.pages import View, page
from bookings.admin.programme.plan_import import PlanForm, refusing_oversized
from bookings.imports import columns, uploads
from bookings.imports.columns import Kind
from bookings.imports.reports import Options, Report
from bookings.imports.tables import DAY_FIRST, MAX_LINES, MONTH_FIRST, Table
from bookings.models import Upload
from bookings.orders.choices import digest
from bookings.reports.sheets import Sheet
from bookings.roles import MAY_IMPORT
from venues.models import Show, Venue
from venues.plans.plan import PlanError
from venues.plans.text import tidy
from venues.plans.validate import MAX_FILE_BYTES

TITLE = "Move in"
KINDS = {
    Kind.TICKETS: "Sold tickets",
    Kind.CUSTOMERS: "Customers",
    Kind.GIFT_CARDS: "Gift cards",
    Kind.SUBSCRIBERS: "Last season’s subscribers",
}
SAMPLE_HEADINGS = {
    Kind.TICKETS: ["Show", "Place", "Name", "E-mail", "Price", "Barcode", "Order"],
    Kind.CUSTOMERS: ["Name", "E-mail", "Phone", "Address", "News", "Membership"],
    Kind.GIFT_CARDS: ["Card", "Balance", "Note"],
    Kind.SUBSCRIBERS: ["Season", "Place", "Name", "E-mail"],
}
# Most files are done by then. A larger one goes on in the background.
SECONDS_IN_THE_REQUEST = 10
REFRESH_SECONDS = 3
# On the page. The download has all.
MAX_LISTED = 200
# Each has a list of all shows to choose from.
MAX_SHOWS_ASKED = 100
LEAVE_OUT = "-"


def urls() -> list[URLPattern]:
    def route(view: View) -> View:
        def checked(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if not request.user.has_perm(MAY_IMPORT):
                raise PermissionDenied
            return view(request, **kwargs)

        return admin.site.admin_view(checked)

    return [
        path("move-in/", refusing_oversized(route(upload)), name="imports"),
        path("move-in/<uuid:upload_id>/", route(preview), name="import_preview"),
        path("move-in/<uuid:upload_id>/left-out.<slug:kind>", route(left_out), name="import_left_out"),
    ]


class UploadForm(PlanForm):
    kind = forms.ChoiceField(
        label="What it has",
        choices=[("", "Work it out"), *((each.value, KINDS[each]) for each in Kind)],
        required=False,
    )
    field_order = ["file", "kind"]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["file"].label = "File"
        self.fields[
            "file"
        ].help_text = f"CSV or XLSX, up to {MAX_FILE_BYTES >> 20} MB and {MAX_LINES:,} lines."


def upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        file, options = (
            form.cleaned_data["file"],
            Options(form.cleaned_data["kind"], form.cleaned_data["encoding"]),
        )
        content = file.read(MAX_FILE_BYTES + 1)
        try:
            options.kind = uploads.table_of(content, options).kind.value
        except PlanError as error:
            form.add_error("file", f"{error} Nothing was imported.")
        else:
            about = {"filename": tidy(file.name)[:255], "staff_id": request.user.pk}
            stored = Upload.objects.create(content=content, options=asdict(options), **about)
            return redirect("admin:import_preview", stored.id)
    recent = Upload.objects.defer("content").order_by("-created_at")[:10]
    return page(request, "move_in.html", TITLE, None, form=form, recent=recent)


def preview(request: HttpRequest, upload_id: UUID) -> HttpResponse:
    stored = get_object_or_404(Upload, id=upload_id)
    if stored.status != Upload.Status.PREVIEW:
        return redirect(request.path) if request.method == "POST" else _outcome(request, stored)
    options = Options(**stored.options)
    table = uploads.table_of(bytes(stored.content), options)
    if request.method == "POST":
        return _act(request, stored, options, table)
    context: dict[str, Any] = {
        "upload": stored,
        "options": options,
        "kinds": KINDS,
        "seen": digest(asdict(options)),
    }
    try:
        report = uploads.run(table, options, save=False)
        Upload.objects.filter(id=stored.id, status=Upload.Status.PREVIEW).update(report=asdict(report))
        context |= _about(report) | _shows(report, options)
    except PlanError as error:
        context["problem"] = str(error)
    headings = [each for each in dict.fromkeys(table.sheet.header) if each]
    context |= {
        "headings": headings,
        "columns": [
            (column, columns.COLUMNS[column][0], _heading_of(table, column), _example(table, column))
            for column in sorted(columns.OF_KIND[table.kind], key=lambda each: each not in table.columns)
        ],
        "has_dates": any("date" in each or each in ("member_until", "expires") for each in table.columns),
        "venues": Venue.objects.all() if table.kind == Kind.SUBSCRIBERS else [],
    }
    return page(request, "move_in_preview.html", f"Preview of {stored}", None, **context)


def _heading_of(table: Table, column: str) -> str:
    return table.sheet.header[table.columns[column]] if column in table.columns else ""


def _example(table: Table, column: str) -> str:
    return str(next((cell for record in table.records[:50] if (cell := record.cell(column)) != ""), ""))


def _about(report: Report) -> dict[str, Any]:
    problems = report.problems
    return {
        "report": report,
        "problems": [each[:1000] for each in problems[:MAX_LISTED]],
        "more_problems": max(0, len(problems) - MAX_LISTED),
        "sample_headings": SAMPLE_HEADINGS.get(Kind(report.kind), []) if report.kind else [],
    }


def _shows(report: Report, options: Options) -> dict[str, Any]:
    """Only those that the file did not settle get a list to choose from."""
    asked = [each for each in report.shows if not each["slug"] or each["label"] in options.shows][
        :MAX_SHOWS_ASKED
    ]
    coming = Show.with_series.filter(status=Show.Status.PUBLISHED, ends_at__gt=Now()).order_by("starts_at")
    return {
        "asked_shows": [(each, options.shows.get(each["label"], each["guess"]) or "") for each in asked],
        "left_out_shows": [label for label, slug in options.shows.items() if not slug],
        "found_shows": [each for each in report.shows if each not in asked][:MAX_LISTED],
        "offered": [(each.slug, str(each)) for each in coming.select_related("production", "venue")]
        if asked
        else [],
    }


def _act(request: HttpRequest, stored: Upload, before: Options, table: Table) -> HttpResponse:
    """The button that imports is for the choices that were previewed. Any other choice is previewed first."""
    waiting = Upload.objects.filter(id=stored.id, status=Upload.Status.PREVIEW)
    if "discard" in request.POST:
        waiting.delete()
        return redirect("admin:imports")
    options = _options_in(request.POST, before, table)
    is_previewed = request.POST.get("import") == digest(asdict(before)) and options == before
    options.mail = is_previewed and "mail" in request.POST
    stored.options = asdict(options)
    waiting.update(options=stored.options)
    if is_previewed:
        uploads.start(stored, seconds=SECONDS_IN_THE_REQUEST)
    elif "import" in request.POST:
        messages.warning(
            request, "Your choices have changed, so nothing is imported yet. Check the new preview."
        )
    return redirect(request.path)


def _options_in(sent: QueryDict, before: Options, table: Table) -> Options:
    if (kind := sent.get("kind", before.kind)) != before.kind and kind in KINDS:
        return Options(kind, before.encoding)
    chosen = dict(before.columns)
    for column in columns.OF_KIND[table.kind]:
        heading = sent.get(f"column_{column}", _heading_of(table, column))
        if heading != _heading_of(table, column) and heading in ("", *table.sheet.header):
            chosen[column] = heading
    shows = dict(before.shows)
    for label, slug in zip(sent.getlist("named"), sent.getlist("show"), strict=False):
        if "\0" not in label + slug:
            shows = {key: value for key, value in shows.items() if key != label}
            shows |= {label: "" if slug == LEAVE_OUT else slug} if slug else {}
    dates = sent.get("dates") if sent.get("dates") in (DAY_FIRST, MONTH_FIRST) else ""
    venue = sent.get("venue", "").replace("\0", "")
    return Options(before.kind, before.encoding, chosen, shows, dates or "", venue)


def _outcome(request: HttpRequest, stored: Upload) -> HttpResponse:
    is_done = stored.status == Upload.Status.DONE
    context = _about(Report(**stored.report)) | {"upload": stored, "is_done": is_done}
    response = page(request, "move_in_done.html", f"Import of {stored}", None, **context)
    if not is_done:
        response["Refresh"] = REFRESH_SECONDS
    return response


def left_out(request: HttpRequest, upload_id: UUID, kind: str) -> HttpResponse:
    report = Report(**get_object_or_404(Upload.objects.defer("content"), id=upload_id).report)
    return download(Sheet("Left out", ["Line", "Why"], sorted(report.left_out)), name="left-out", kind=kind)
