"""Sold tickets: what is taken over, what is left out, and what a second run does."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from bookings.imports import people
from bookings.models import Booking, Customer, ImportedTicket, Mail, Order, Place, SeasonTicket, Ticket
from tests.helpers import buy, hold_seats, make_show, pass_deadline, place, run_sweeps
from tests.imports.steps import HEADER, import_csv, import_seats, sales
from tests.seasons.steps import make_series, nights_of, scan_code
from venues.models import Show

pytestmark = pytest.mark.usefixtures("audited")


def test_800_seats_imported_twice_with_one_clash_are_799_tickets():
    show = make_show(rows="ABCDEFGH", per_row=100)
    ours = buy(hold_seats(show, "A3"))
    lines = [
        f"{show.slug},{'ABCDEFGH'[n // 100]},{n % 100 + 1},Buyer,b{n // 4}@example.com,20,{n:06},X{n // 4}"
        for n in range(800)
    ]
    first, second = (import_csv("\n".join([HEADER, *lines])) for _ in range(2))
    assert (first.new, first.already, second.new, second.already) == (799, 0, 0, 799)
    assert first.problems == second.problems
    (clash,) = first.problems
    assert clash.startswith("Line 4: Stalls")
    assert f"is sold here, in booking {ours.reference}" in clash
    assert (Ticket.objects.count(), show.places.filter(status="sold").count()) == (800, 800)
    assert place(show, "A3").booking == ours
    assert Order.objects.exclude(old_reference="").count() == 200
    assert [scan_code(show, code) for code in ("000007", "7", "000002")] == ["admitted", "unknown", "unknown"]


def test_an_order_keeps_its_buyer_and_number_across_shows():
    one = make_show()
    other = make_show(venue=one.venue)
    import_csv(sales(one, "A1", "A2") + sales(other, "B1", price="12.50").removeprefix(HEADER))
    order = Order.objects.get()
    assert (order.old_reference, order.name, order.email) == ("X-1", "Ann Example", "ann@example.com")
    assert dict(Booking.objects.values_list("show", "total_minor")) == {one.id: 4000, other.id: 1250}
    assert order.payments.get().amount_minor == 5250
    assert Customer.objects.get().name == "Ann Example"


def test_a_bad_line_is_named_and_the_rest_goes_on():
    show = make_show()
    lines = {
        "A,1,Ann,ann@example.com,20,1.23E+11,": "was rounded by a spreadsheet",
        "Z,1,Ann,ann@example.com,20,2,": "has no seat",
        "A,3,Ann,ann@example.com,,3,": "The price is empty",
        "A,4,Ann,ann@example.com,-5,4,": "cannot be used",
        "A,5,Ann,ann@example.com,$20,5,": "where EUR is needed",
        "A,6,Ann,ann@example.com,20,50,6,X": "more cells than the header",
        "A,7,Ann,ann@example.com,20,7,": "",
        "A,7,Bob,bob@example.com,20,8,": "is on line 8 too",
        "A,8,Bob,bob@example.com,20,7,": "Its barcode is on line 8 too",
    }
    report = import_csv("\n".join([HEADER, *(f"{show.slug},{line}" for line in lines)]))
    said = dict(report.left_out)
    assert [why for number, why in enumerate(lines.values(), 2) if why not in said.get(number, "")] == []
    assert (report.new, len(said), Ticket.objects.get().place) == (1, 8, place(show, "A7"))


def test_a_live_hold_keeps_its_seat_and_an_overdue_one_does_not():
    show = make_show()
    live = hold_seats(show, "A1")
    pass_deadline(hold_seats(show, "A2"))
    report = import_csv(sales(show, "A1", "A2"))
    assert (report.new, place(show, "A1").booking, place(show, "A2").status) == (1, live, "sold")
    assert "is held here" in report.problems[0]


def test_standing_places_stop_at_the_capacity_and_a_later_export_adds_only_what_is_new():
    show, header = make_show(rows="", standing=5), "show,quantity,name,price"
    ann, bob = f"{show.slug},3,Ann,10", f"{show.slug},3,Bob,10"
    assert import_csv(f"{header}\n{ann}").new == 3
    report = import_csv(f"{header}\n{bob}\n{ann}")
    assert (report.new, report.already, show.places.filter(status="sold").count()) == (2, 3, 5)
    assert "no room left" in report.problems[0]


def test_a_ticket_cancelled_there_after_its_import_is_pointed_out():
    show = make_show()
    booking = import_seats(show, "A1")
    lines = [f"{show.slug},A,1,OLD-A1,refunded", f"{show.slug},A,2,OLD-A2,refunded"]
    report = import_csv("\n".join(["show,row,seat,barcode,status", *lines]))
    imported, never = report.problems
    assert f"still valid here, in booking {booking.reference}" in imported
    assert never == "Line 3: It was cancelled, refunded or has expired."


@pytest.mark.parametrize("status", ["draft", "cancelled"])
def test_only_published_shows_take_tickets(status):
    show = make_show(publish=status != "draft")
    Show.objects.filter(id=show.id).update(status=status)
    report = import_csv(sales(show, "A1"))
    assert report.new == 0
    assert status in report.problems[0]


def test_no_mail_goes_out_unless_asked():
    show = make_show()
    import_seats(show, "A1", "A2")
    run_sweeps()
    assert not Mail.objects.exists()
    import_csv(sales(show, "A1", "B1", "B2", email="bob@example.com"), mail=True)
    assert Mail.objects.get().booking.email == "bob@example.com"


def test_a_series_slug_makes_a_season_ticket_with_its_seat_on_every_night():
    series = make_series(3)
    nights = nights_of(series)
    buy(hold_seats(nights[1], "A2"))
    first, second = (import_csv(sales(series, "A1", "A2", price="50.00")) for _ in range(2))
    assert (first.new, second.new, second.already) == (1, 0, 1)
    assert str(nights[1]) in first.problems[0]
    bookings = SeasonTicket.objects.get().subscription.bookings.all()
    assert sorted(each.total_minor for each in bookings) == [1666, 1667, 1667]
    assert [place(night, "A2").status for night in nights] == ["free", "sold", "free"]
    assert [scan_code(night, "OLD-A1") for night in [*nights, nights[0]]] == [*["admitted"] * 3, "used"]


def command(tmp_path, text, *flags):
    (file := tmp_path / "sales.csv").write_text(text)
    call_command("import_sales", str(file), *flags, stdout=(out := io.StringIO()))
    return out.getvalue()


def test_a_dry_run_says_what_the_import_does_and_saves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(people, "BATCH", 1)
    text = sales(make_show(), "A1", "A2", "Z9")
    dry = json.loads(command(tmp_path, text, "--dry-run", "--json"))
    assert (dry["tickets"], len(dry["warnings"]), dry["dry_run"]) == (2, 1, True)
    assert dry["warnings"][0].startswith("Line 4:")
    assert not (Order.objects.exists())
    assert not (Customer.objects.exists())
    assert not (Place.objects.exclude(status="free"))
    assert json.loads(command(tmp_path, text, "--json")) == dry | {"dry_run": False}
    assert command(tmp_path, text).startswith("Imported: 0 tickets. Here already: 2. Left out: 1 line.")


def test_the_command_is_told_columns_and_shows(tmp_path):
    show, text = make_show(), "Piece,Row,Seat,Cost,Scan\nStorm,A,1,9.50,77"
    flags = ["--column=show=Piece", "--column=price=Cost", "--column=barcode=Scan"]
    with pytest.raises(CommandError, match="no heading “Fee”"):
        command(tmp_path, text, "--column=price=Fee")
    assert "No show here is “Storm”" in command(tmp_path, text, *flags)
    command(tmp_path, text, *flags, f"--show=Storm={show.slug}")
    assert ImportedTicket.objects.get(barcode="77").ticket.line.price_minor == 950
