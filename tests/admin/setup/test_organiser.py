"""The organiser's settings, from the form to pages, mail and PDFs."""

from io import BytesIO

import pypdfium2
import pytest
from django.db import DatabaseError, connection, transaction
from django.db.models import F
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from bookings.mail.sender import send_mail
from tests.admin.forms import open_form, submit, text
from tests.helpers import hold_seats, make_show
from tests.tickets.reading import booked, pdf_text, scan_pdf, valid
from venues.accents import DARK_PANEL, DARK_PAPER, LIGHT_PAPER, Accent, contrast
from venues.models import OrganiserSettings
from venues.organiser import current_organiser

PAGE = "/admin/venues/organisersettings/1/change/"
GREEN = (0, 160, 60)


def upload(content):
    file = BytesIO(content)
    file.name = "logo.png"
    return file


def ring(colour=GREEN):
    image, encoded = Image.new("RGBA", (400, 400)), BytesIO()
    ImageDraw.Draw(image).ellipse((100, 100, 299, 299), outline=colour, width=50)
    image.save(encoded, "PNG")
    return upload(encoded.getvalue())


@pytest.fixture
def save(admin_client, django_capture_on_commit_callbacks):
    def send(form=None, **changes):
        with django_capture_on_commit_callbacks(execute=True):
            return submit(admin_client, PAGE, form, **changes)

    return send


@pytest.fixture
def orpheum(save):
    contact = {"email": "desk@orpheum.example", "phone": "0123 456", "address": "1 Lyre Lane"}
    texts = {"terms": "Welcome.\r\n\r\n# Refunds\r\nNone <b>ever</b>.", "privacy": "We keep little."}
    assert "Saved" in text(save(name="Orpheum <&>", accent="#1F4F8B", upload=ring(), **contact, **texts))
    return current_organiser()


def test_until_something_is_set_the_site_has_its_default_name_and_no_legal_pages(client, db):
    page = client.get(hold_seats(make_show(), "A1").get_absolute_url())
    assert "Box Office" in text(page)
    assert [part for part in ("/terms/", "/privacy/", "/accent/", "/logo/") if part in page.text] == []
    assert client.get("/terms/").status_code == client.get("/privacy/").status_code == 404


def test_pages_carry_the_name_contact_colour_and_texts(client, admin_client, orpheum):
    show = make_show()
    for address in ("/", show.get_absolute_url(), "/nowhere/"):
        page = client.get(address)
        assert "Orpheum <&> 1 Lyre Lane 0123 456 desk@orpheum.example" in text(page)
        assert orpheum.logo.path in page.text
        assert orpheum.stylesheet_path in page.text
    assert "--accent: #1f4f8b" in client.get(orpheum.stylesheet_path).text
    assert "<h2>Refunds</h2><p>None &lt;b&gt;ever&lt;/b&gt;.</p>" in client.get("/terms/").text
    assert "We keep little." in client.get("/privacy/").text
    assert "By booking you accept the terms" in text(client.get(hold_seats(show, "A1").get_absolute_url()))
    assert "Orpheum <&> Staff" in text(admin_client.get("/admin/"))


def test_a_logo_keeps_its_transparency_until_it_is_removed(client, orpheum, save):
    served = Image.open(BytesIO(client.get(orpheum.logo.path).content))
    assert (served.size, served.getpixel((60, 60))[3], served.getpixel((10, 60))) == (
        (120, 120),
        0,
        (*GREEN, 255),
    )
    assert save(phone="1").text.count(f'src="{orpheum.logo.path}"') == 2
    assert client.get(orpheum.logo.path).status_code == 200
    save(remove_logo="on")
    assert client.get(orpheum.logo.path).status_code == 404


def test_pdfs_carry_them_and_still_scan(client, orpheum):
    booking = booked()
    tickets, receipt = (
        client.get(f"{booking.get_absolute_url()}{name}.pdf").content for name in ("tickets", "receipt")
    )
    assert scan_pdf(tickets) == [valid(booking)[0].code]
    assert "Orpheum <&>" in pdf_text(tickets)
    assert "Orpheum <&> 1 Lyre Lane 0123 456 desk@orpheum.example" in pdf_text(receipt)
    for content in (tickets, receipt):
        drawn = pypdfium2.PdfDocument(content)[0].render(1).to_pil().convert("RGB")
        assert {GREEN, (0x1F, 0x4F, 0x8B)} <= {colour for _count, colour in drawn.getcolors(1 << 20)}


def test_mail_carries_them_and_replies_go_to_the_contact(orpheum, mailoutbox):
    booked()
    send_mail()
    (mail,) = mailoutbox
    assert (mail.reply_to, "Orpheum <&>" in mail.from_email) == (["desk@orpheum.example"], True)
    assert "1 Lyre Lane" in mail.body
    assert "http://testserver/terms/" in mail.body
    html = mail.alternatives[0].content
    assert [part in html for part in ("#1f4f8b", orpheum.logo.path, "<&>")] == [True, True, False]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"accent": "#123;}a"}, "Write the colour like"),
        ({"upload": upload(b"<svg/>")}, "not a readable"),
        ({"upload": ring((0, 0, 0, 0))}, "wholly transparent"),
        ({"retention_days": "0"}, "greater than or equal to 7"),
        ({"terms": "x" * 100_001}, "at most 100000"),
    ],
)
def test_a_bad_value_is_named_and_nothing_is_saved(save, change, reason):
    assert reason in text(save(name="New", **change))
    assert OrganiserSettings.objects.get().name == ""


def test_the_second_of_two_editors_overwrites_nothing(admin_client, save):
    earlier = open_form(admin_client, PAGE)
    save(name="First")
    assert "was changed after you opened it" in text(save(earlier, name="Second"))
    assert OrganiserSettings.objects.get().name == "First"


def test_only_those_who_may_erase_set_the_retention_time(staff_client):
    submit(staff_client("change_organisersettings"), PAGE, name="Mine", retention_days="7")
    assert OrganiserSettings.objects.values_list("name", "retention_days").get() == ("Mine", None)


@pytest.mark.parametrize("queue_capacity", [None, 5])
def test_a_change_by_another_process_reaches_cached_pages(client, orpheum, settings, queue_capacity):
    settings.SNAPSHOT_SECONDS = 1000
    address = make_show(queue_capacity=queue_capacity).get_absolute_url()
    client.get(address, follow=True)
    OrganiserSettings.objects.update(name="Renamed", version=F("version") + 1)
    assert "Renamed" not in client.get(address, follow=True).text
    settings.ORGANISER_SECONDS = 0
    assert "Renamed" in client.get(address, follow=True).text


def test_an_error_page_and_its_files_never_ask_the_database(
    client, orpheum, settings, django_assert_num_queries
):
    settings.ORGANISER_SECONDS = 0
    with django_assert_num_queries(0):
        assert "Orpheum" in client.get("/nowhere/").text
        assert (
            client.get(orpheum.logo.path).status_code
            == client.get(orpheum.stylesheet_path).status_code
            == 200
        )


def test_in_a_broken_transaction_the_last_known_settings_serve(orpheum, settings):
    settings.ORGANISER_SECONDS = 0
    with transaction.atomic():
        with pytest.raises(DatabaseError), connection.cursor() as cursor:
            cursor.execute("SELECT 1 / 0")
        assert current_organiser() is orpheum
        transaction.set_rollback(True)


def test_contrast_is_measured_as_wcag_does():
    assert contrast("#000000", "#ffffff") == pytest.approx(21)
    assert contrast("#767676", "#ffffff") == pytest.approx(4.54, abs=0.01)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.binary(min_size=3, max_size=3))
@example(b"\xff\xff\xff")
@example(b"\xff\xff\x00")
@example(b"\x00\x00\x00")
def test_any_accent_can_be_read_in_light_and_dark(colour):
    accent = Accent(f"#{colour.hex()}")
    assert min(contrast(accent.on_light, behind) for behind in (LIGHT_PAPER, "#ffffff")) >= 4.5
    assert min(contrast(accent.on_dark, behind) for behind in (DARK_PAPER, DARK_PANEL)) >= 4.5
