import unicodedata
from decimal import Decimal

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.tickets.pdf import fonts, typesetter
from bookings.tickets.pdf.document import Document, Style, fit
from tests.helpers import buy, hold_seats, hold_standing, make_show, run_sweeps
from tests.tickets.reading import booked, event, pdf_text, scan_pdf, valid
from venues.models import Price, Seat, Section, Venue

NAMES = ["王小明", "محمد", "Łukasz", "Дмитрий", "שרה", "Ελένη", "สมชาย", "क्षितिज", "さくら", "김민준"]
NAMES += ["கமல்", "রবীন্দ্র", "ሰላም", "Արամ", "សុខា", "ಕಮಲ", "Ɓala", "ᏣᎳᎩ"]


def download(client, booking, name):
    response = client.get(booking.get_absolute_url() + name)
    assert (response.status_code, response["Cache-Control"]) == (200, "no-store")
    return response.content


def glyphs(text):
    shaped = typesetter.shape(text, fonts.REGULAR, typesetter.is_right_to_left(text))
    return [glyph for run in shaped.runs for glyph in run.glyphs]


def test_each_valid_ticket_has_a_page_with_its_seat_and_code(db, client):
    booking = booked("A1", "A2", "B10")
    refund_tickets(booking=booking, ticket_ids=[valid(booking)[0].id])
    pdf = download(client, booking, "tickets.pdf")
    assert scan_pdf(pdf) == [ticket.code for ticket in valid(booking)]
    assert "SECTION Stalls ROW B SEAT 10" in pdf_text(pdf)
    assert valid(booking)[1].printed_code in pdf_text(pdf)


def test_a_standing_ticket_names_its_zone(db, client):
    booking = buy(hold_standing(make_show(rows="", standing=5), 1))
    assert "STANDING Floor" in pdf_text(download(client, booking, "tickets.pdf"))


@pytest.mark.parametrize("name", NAMES)
def test_a_name_in_any_script_is_legible(db, client, name):
    pdf = download(client, booked(name=name), "tickets.pdf")
    assert name in pdf_text(pdf)
    assert 0 not in [glyph.id for glyph in glyphs(name)]
    assert (fonts.CJK.encode() in pdf) == (name in ("王小明", "さくら", "김민준"))


def printed(text, font=fonts.REGULAR):
    return [run for line in fit(text, Style(10, font), 10**6, 20).lines for run in line.runs]


def test_no_character_at_all_prints_as_a_box():
    assigned = [chr(code) for code in range(0x20000) if unicodedata.category(chr(code)) != "Cn"]
    sample = [*assigned[:0x3000:3], *assigned[0x3000::37], "\U0010ffff", "\u0378", "\U0002a6d6"]
    for start in range(0, len(sample), 50):
        runs = printed("".join(sample[start : start + 50]), fonts.BOLD)
        assert [run.text for run in runs if 0 in [glyph.id for glyph in run.glyphs]] == []


@pytest.mark.parametrize(
    ("name", "text"),
    [("𝓐𝓷𝓷", "Ann"), ("Ann ❤\ufe0f", "Ann ❤"), ("Ann 🦄", "Ann :unicorn:"), ("A\ue000n", "A?n")],
)
def test_what_no_font_has_is_spelled_in_latin_letters(name, text):
    assert "".join(run.text for run in printed(name)) == text


def test_a_word_is_set_in_one_font_so_that_its_letters_join():
    assert not fonts.load(fonts.REGULAR).has("ݨ")
    assert [run.font.name for run in printed("پاݨی")] == ["NotoSansArabic-Regular"]


def test_without_the_systems_font_a_chinese_name_is_spelled_out(db, client, monkeypatch):
    shipped = [name for name in fonts._fallbacks() if name != fonts.CJK]
    monkeypatch.setattr(fonts, "_fallbacks", lambda: shipped)
    assert "WangXiaoMing" in pdf_text(download(client, booked(name="王小明"), "tickets.pdf"))


def test_the_embedded_cjk_glyphs_are_the_ones_that_were_asked_for():
    def ink(character):
        document = Document(title="", width=120, height=130)
        document.add_page()
        document.write(fit(character, Style(100), 120, 130), 10, 0)
        image = pypdfium2.PdfDocument(document.finish())[0].render(1).to_pil().convert("L")
        left, top, right, bottom = image.point(lambda shade: 255 * (shade < 128)).getbbox()
        return right - left > 70, bottom - top > 70

    assert [ink(character) for character in "一丨王"] == [(True, False), (False, True), (True, True)]


def test_arabic_is_joined_and_runs_from_right_to_left():
    assert [glyph.text for glyph in glyphs("محمد")] == list("محمد")[::-1]
    first_meem, second_meem = (glyph.id for glyph in glyphs("محمد") if glyph.text == "م")
    assert first_meem != second_meem
    assert "".join(glyph.text for glyph in glyphs("שרה 12 Ann")) == "Ann 12 " + "שרה"[::-1]


def test_devanagari_is_shaped_even_after_latin():
    assert [glyph.id for glyph in glyphs("A क्षि")][2:] == [glyph.id for glyph in glyphs("क्षि")]
    assert len(glyphs("क्षि")) < len("क्षि")


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.text(st.characters() | st.sampled_from("".join(NAMES) + " \u200c\u202e\u2067\u0301(1"), max_size=60)
)
def test_any_text_fits_its_box_and_makes_a_pdf(text):
    paragraph = fit(text, Style(36, fonts.DISPLAY), 150, 40)
    assert paragraph.height <= 40
    assert all(glyph.id for line in paragraph.lines for run in line.runs for glyph in run.glyphs)
    assert max(line.width for line in paragraph.lines) * paragraph.size <= 151
    document = Document(title=text, width=200, height=100)
    document.add_page()
    document.write(paragraph, 0, 0)
    assert len(pypdfium2.PdfDocument(document.finish())) == 1


def test_the_longest_texts_are_all_there_and_leave_the_code_readable(db, client):
    booking = booked(name="🎭" + "W" * 199, production__title="Marat " * 33)
    Venue.objects.update(name="Hall " * 40, address="Street " * 42)
    Section.objects.update(name="Circle " * 14)
    Seat.objects.update(row_label="Table " * 16, access="wheelchair", restricted_view=True)
    pdf = download(client, booking, "tickets.pdf")
    assert scan_pdf(pdf) == [valid(booking)[0].code]
    text = pdf_text(pdf)
    assert [text.count(word) for word in ("Marat", "Hall", "Street", "Circle", "Table")] == [
        33,
        40,
        42,
        14,
        16,
    ]
    assert "W" * 199 in text.replace(" ", "")


def test_five_tickets_at_99_with_22_percent_tax_total_495_before_and_after_refunds(db, client):
    show = make_show(price=9900, tax_rate=Decimal(22))
    Price.objects.update(fee_minor=150)
    booking = buy(hold_seats(show, "A1", "A2", "A3", "A4", "A5"))
    text = pdf_text(download(client, booking, "receipt.pdf"))
    # Five times 17.85. Tax on the total would round to 89.26.
    for part in ("Total €495.00", "Fees €7.50", "Tax at 22% €89.25", "On €405.75", "Payment €495.00"):
        assert part in text
    for ticket in valid(booking):
        refund_tickets(booking=booking, ticket_ids=[ticket.id])
    run_sweeps()
    text = pdf_text(download(client, booking, "receipt.pdf"))
    assert text.count("Refund -€99.00") == 5
    assert "Paid after refunds €0.00" in text


def test_a_long_receipt_in_yen_runs_over_pages(db, client):
    show = make_show(rows="", standing=40, max_tickets=40, price=3000, currency="JPY")
    text = pdf_text(download(client, buy(hold_standing(show, 40)), "receipt.pdf"))
    assert text.count("Floor ¥3,000") == 40
    assert "continued" in text
    assert "Total ¥120,000" in text


def test_the_calendar_entry_keeps_text_as_text_has_no_secret_and_is_cancelled_with_the_booking(db, client):
    booking = booked(production__title="A; b, c\r\nEND:VEVENT")
    content = download(client, booking, "calendar.ics")
    assert event(content)["summary"] == "A; b, c END:VEVENT"
    for secret in (booking.token, valid(booking)[0].code, valid(booking)[0].printed_code):
        assert secret not in content.decode().replace("\r\n ", "")
    cancel_booking(booking=booking)
    after = event(download(client, booking, "calendar.ics"))
    assert (after["uid"], after["status"], after["sequence"]) == (event(content)["uid"], "CANCELLED", 1)
    assert client.get(booking.get_absolute_url() + "tickets.pdf").status_code == 410


@pytest.mark.parametrize("name", ["tickets.pdf", "receipt.pdf", "calendar.ics", "pass-on/1/"])
def test_a_hold_has_no_files(db, client, name):
    assert client.get(hold_seats(make_show(), "A1").get_absolute_url() + name).status_code == 404


def test_a_qr_code_is_drawn_for_any_well_formed_code_without_the_database(client):
    assert client.get("/tickets/ABCDEFGH2345.svg")["Content-Type"] == "image/svg+xml"
    for code in ("abcdefgh2345", "ABCDEFGH234", "ABCDEFGH2340"):
        assert client.get(f"/tickets/{code}.svg").status_code == 404


def test_a_receipt_names_its_number(db, client):
    booking = booked()
    text = pdf_text(download(client, booking, "receipt.pdf"))
    assert f"Receipt and booking number {booking.reference}" in text
