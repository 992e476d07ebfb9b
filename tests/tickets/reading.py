"""Reads what the site sends, as a PDF reader, a scanner and a mail program would."""

import pypdfium2
import zxingcpp
from icalendar import Calendar

from bookings.models import Ticket
from tests.helpers import buy, hold_seats, make_show


def booked(*labels, name="Ann Example", email="ann@example.com", **show):
    return buy(hold_seats(make_show(**show), *labels or ["A1"]), name=name, email=email)


def valid(booking):
    return list(Ticket.objects.filter(booking=booking, status="valid"))


def pdf_text(content):
    pages = pypdfium2.PdfDocument(content)
    return " ".join(" ".join(page.get_textpage().get_text_range() for page in pages).split())


def scan(image):
    return [found.text for found in zxingcpp.read_barcodes(image)]


def scan_pdf(content):
    return [code for page in pypdfium2.PdfDocument(content) for code in scan(page.render(1).to_pil())]


def event(content):
    (entry,) = Calendar.from_ical(content).walk("VEVENT")
    return entry


def text_of(message):
    return message.get_body("plain").get_content()


def html_of(message):
    return message.get_body("html").get_content()


def files_of(message):
    return {part.get_filename(): part.get_payload(decode=True) for part in message.iter_attachments()}
