"""pretix's order export. The headings and the way that values are written are those of its release 2026.8."""

import csv
import io
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from bookings.models import Customer, GiftCard, Ticket
from tests.factories import TicketTypeFactory
from tests.helpers import make_show
from tests.imports.steps import import_csv, import_file, workbook
from tests.seasons.steps import scan_code
from venues.plans.plan import PlanError

pytestmark = pytest.mark.usefixtures("audited")

POSITIONS = (
    "Event slug,Event name,Order code,Position ID,Status,Email,Phone number,Order date,Order time,Date,"
    "Start date,End date,Product,Product ID,Variation,Variation ID,Price,Tax rate,Tax rule,Tax value,"
    "Attendee name,Attendee name: Given name,Attendee name: Family name,Attendee email,Attendee company,"
    "Address,ZIP code,City,Country,State,Voucher,Voucher budget usage,Voucher tag,Pseudonymization ID,"
    "Ticket secret,Seat ID,Seat name,Seat zone,Seat row,Seat number,Blocked,Valid from,Valid until,"
    "Order comment,Follow-up date,Add-on to position ID,Invoice address company,Invoice address name,"
    "Invoice address name: Given name,Invoice address name: Family name,Invoice address street,"
    "Invoice address ZIP code,Invoice address city,Invoice address country,Invoice address state,VAT ID,"
    "Sales channel,Order locale,Email address verified,External customer ID,Check-in lists,"
    "Payment providers,Position order link"
)
ORDERS = (
    "Event slug,Event name,Order code,Order total,Status,Email,Phone number,Order date,Order time,Company,"
    "Name,Address,ZIP code,City,Country,State,VAT ID,Date of last payment,Fees,Order locale,Comment,Positions"
)
FEES = (
    "Event slug,Event name,Order code,Status,Email,Phone number,Order date,Order time,Fee type,Description,"
    "Price,Tax rate,Tax rule,Tax value,Company,Invoice address name,Address,ZIP code,City,Country"
)
EVENING = (timezone.now() + timedelta(days=30)).replace(hour=19)
SECRET = "k7m2xq9vw4hd8rtz3bnc6fjp5sgya0e"


def rows(headings, show, *changes):
    usual = {
        "Event slug": "tempest27",
        "Event name": "The Tempest",
        "Order code": "Q7XKM",
        "Status": "paid",
        "Email": "ann@example.com",
        "Phone number": "+441632960001",
        "Order date": "2026-09-14",
        "Order time": "10:02:11",
        "Date": "Opening night",
        "Start date": f"{show.starts_at:%Y-%m-%d %H:%M:%S}",
        "Product": "Adult",
        "Price": Decimal("23.50"),
        "Invoice address name": "Ann Example",
        "Invoice address street": "1 High Street",
        "Invoice address ZIP code": "01067",
        "Invoice address city": "Dresden",
        "Order locale": "en",
    }
    header = headings.split(",")
    return [header, *([(usual | each).get(name, "") for name in header] for each in changes)]


def positions(show):
    def seat(number):
        where = {"Seat zone": "Stalls", "Seat row": "A", "Seat number": str(number)}
        return where | {"Seat ID": f"stalls-A-{number}", "Seat name": f"Stalls, Row A, Seat {number}"}

    lines = [
        seat(1),
        seat(2) | {"Variation": "Child", "Price": Decimal("10.00"), "Attendee name": "Cy Example"},
        {"Product": "Floor"},
        {"Product": "Programme", "Add-on to position ID": 1},
        seat(3) | {"Status": "canceled"},
        seat(4) | {"Status": "pending"},
        seat(5) | {"Blocked": "Yes"},
    ]
    return rows(POSITIONS, show, *(each | {"Ticket secret": f"{SECRET}{n}"} for n, each in enumerate(lines)))


def as_csv(lines):
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(lines)
    return text.getvalue().encode()


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_order_positions_are_read_as_they_are(kind):
    show, child = make_show(standing=5, starts_at=EVENING), TicketTypeFactory(name="Child")
    make_show(venue=show.venue, starts_at=EVENING.replace(hour=14))
    sheets = {
        "Orders": rows(ORDERS, show, {}),
        "Order positions": positions(show),
        "Order fees": rows(FEES, show, {}),
    }
    report = import_file(as_csv(positions(show)) if kind == "csv" else workbook(**sheets))
    assert (report.new, [line for line, _why in report.left_out]) == (3, [5, 6, 7, 8])
    lines = [each.line for each in Ticket.objects.filter(booking__show=show).order_by("line")]
    assert [(each.seat and each.seat.number, each.price_minor, each.guest_name) for each in lines] == [
        ("1", 2350, ""),
        ("2", 1000, "Cy Example"),
        (None, 2350, ""),
    ]
    assert lines[1].ticket_type == child
    ann = Customer.objects.get()
    assert (ann.name, ann.phone, ann.address) == (
        "Ann Example",
        "+441632960001",
        "1 High Street\n01067 Dresden",
    )
    assert scan_code(show, f"{SECRET}0") == "admitted"


def test_the_list_of_orders_is_refused_with_the_name_of_the_right_export():
    with pytest.raises(PlanError, match="Order positions"):
        import_file(as_csv(rows(ORDERS, make_show(), {})))


def test_its_german_exports_are_read_too():
    show = make_show()
    header = (
        "Kurzname der Veranstaltung;Veranstaltungstitel;Bestellnummer;Status;E-Mail;Preis;Postleitzahl;"
        "Ticket-Code;Sitzplatz-ID;Sitzbezeichnung;Sitzbereich;Sitzreihe;Sitzplatz-Nummer;"
        "Rechnungsadresse: Name;Rechnungsadresse: Straße;Rechnungsadresse: PLZ;Rechnungsadresse: Stadt"
    )
    line = "sturm;The Tempest;Q7XKM;bezahlt;ann@example.com;23,50;;abc;x;y;Stalls;A;1;Ann;Weg 1;01067;Dresden"
    import_csv(f"{header}\n{line}")
    assert Ticket.objects.get(booking__show=show).line.price_minor == 2350
    assert Customer.objects.get().address == "Weg 1\n01067 Dresden"
    import_csv(
        "Gutscheincode;Testgutschein;Ablaufdatum;Währung;Aktueller Wert\n"
        "REALCARD1;Nein;;EUR;12,50\nTESTCARD1;Ja;;EUR;99,00"
    )
    assert list(GiftCard.objects.values_list("code", "balance_minor")) == [("REALCARD1", 1250)]
