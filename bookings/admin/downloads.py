"""Sends a table as a file."""

from typing import Any

from django.http import Http404, StreamingHttpResponse
from django.utils.http import content_disposition_header

from bookings.reports.sheets import XLSX_TYPE, Sheet, as_csv, as_xlsx


def download(sheet: Sheet, *, name: str, kind: str) -> Any:
    if kind not in ("csv", "xlsx"):
        raise Http404
    if kind == "csv":
        response = StreamingHttpResponse(as_csv(sheet), content_type="text/csv; charset=utf-8")
    else:
        response = StreamingHttpResponse(as_xlsx([sheet]), content_type=XLSX_TYPE)
    response["Content-Disposition"] = content_disposition_header(True, f"{name}.{kind}") or ""
    return response
