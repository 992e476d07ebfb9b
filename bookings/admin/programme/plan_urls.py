"""The routes of a venue's seating plan, and who may use them."""

from django.urls import URLPattern

from bookings.admin.pages import View, staff_path
from bookings.admin.programme import plan_builder, plan_export, plan_import, plan_preview
from venues.models import Venue

MAY_CHANGE = ["venues.change_venue"]


def plan_urls() -> list[URLPattern]:
    def route(tail: str, view: View, name: str, needs: list[str]) -> URLPattern:
        return staff_path(
            f"<int:venue_id>/plan/{tail}", view, name=f"venues_venue_{name}", needs=needs, sees=Venue
        )

    uploads = [
        route("", plan_import.import_plan, "plan", MAY_CHANGE),
        route("builder/", plan_builder.builder, "plan_builder", MAY_CHANGE),
    ]
    for upload in uploads:
        upload.callback = plan_import.refusing_oversized(upload.callback)
    return [
        *uploads,
        route("<uuid:proposal_id>/", plan_preview.preview, "plan_preview", MAY_CHANGE),
        route("<uuid:proposal_id>/again/", plan_preview.compare_again, "plan_again", MAY_CHANGE),
        route("drawing/", plan_export.drawing, "plan_drawing", []),
        route("export.<slug:kind>", plan_export.export, "plan_export", []),
    ]
