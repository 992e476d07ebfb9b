"""Short ways to bring a file over from a previous system."""

import io

from openpyxl import Workbook

from bookings.imports import uploads
from bookings.imports.reports import Options
from bookings.models import ImportedTicket

HEADER = "show,row,seat,name,email,price,barcode,order"


def import_file(content, *, save=True, **options):
    """Returns the report. `options` are the fields of `Options`."""
    options = Options(**options)
    return uploads.run(uploads.table_of(content, options), options, save=save)


def import_csv(text, **options):
    return import_file(text.encode(), **options)


def sales(show, *labels, price="20.00", email="ann@example.com", order="X-1"):
    """One order's file. Seats are written like "A1", and that seat's barcode is OLD-A1."""
    lines = (
        f"{show.slug},{label[0]},{label[1:]},Ann Example,{email},{price},OLD-{label},{order}"
        for label in labels
    )
    return "\n".join([HEADER, *lines])


def import_seats(show, *labels, **details):
    """Returns their booking."""
    report = import_csv(sales(show, *labels, **details))
    assert (report.new, report.problems) == (len(labels), [])
    return ImportedTicket.objects.get(show=show, barcode=f"OLD{labels[0]}").ticket.booking


def workbook(**sheets):
    """An XLSX file, from each sheet's rows by its title."""
    book, file = Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()
