"""Upload, match, preview and import, as staff do it."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from bookings import tasks
from bookings.admin.setup import imports as pages
from bookings.imports import people
from bookings.models import Mail, Ticket, Upload
from tests.admin.conftest import role_client  # noqa: F401
from tests.admin.forms import open_form, submit, text
from tests.helpers import make_show
from tests.imports.steps import HEADER, sales, workbook

pytestmark = pytest.mark.usefixtures("audited")


@pytest.fixture
def manager(role_client):  # noqa: F811
    return role_client("Manager")


def upload(client, content, **fields):
    file = SimpleUploadedFile("sales", content if isinstance(content, bytes) else content.encode())
    return client.post(reverse("admin:imports"), {"file": file, **fields}, follow=True)


def path_of(page):
    return page.request["PATH_INFO"]


def press_import(client, page, **changes):
    button = re.search(r'name="import" value="(\w+)"', page.text)[1]
    return submit(client, path_of(page), **{"import": button}, **changes)


def test_staff_match_a_column_and_a_show_then_preview_and_import(manager):
    show = make_show()
    rows = [
        ["Event", "Row", "Seat", "Cost", "E-mail"],
        *(["Storm", row, 1, 12.5, "a@example.com"] for row in "ABZ"),
    ]
    page = upload(manager, workbook(Sales=rows))
    assert "No show here is “Storm”" in text(page)
    assert 'name="import"' not in page.text
    page = submit(manager, path_of(page), show=show.slug, column_price="Cost")
    assert "To import: 2 tickets. Left out: 1 line." in text(page)
    assert "€12.50" in text(page)
    assert not Ticket.objects.exists()
    form = open_form(manager, path_of(page))
    for _click in range(2):
        assert "Imported: 2 tickets." in text(press_import(manager, page, form=form, mail="on"))
    assert [each.line.price_minor for each in Ticket.objects.all()] == [1250, 1250]
    assert (Mail.objects.count(), bytes(Upload.objects.get().content)) == (1, b"")
    assert "has no seat" in manager.get(f"{path_of(page)}left-out.csv").getvalue().decode()


def test_a_choice_that_was_not_previewed_imports_nothing(manager):
    page = press_import(manager, upload(manager, sales(make_show(), "A1")), column_price="")
    assert "nothing is imported yet" in text(page)
    assert not Ticket.objects.exists()
    submit(manager, path_of(page), discard="yes")
    assert not Upload.objects.exists()


def test_a_big_file_goes_on_in_the_background(manager, monkeypatch):
    monkeypatch.setattr(people, "BATCH", 1)
    monkeypatch.setattr(pages, "SECONDS_IN_THE_REQUEST", -1)
    slug = make_show().slug
    lines = [f"{slug},A,{n},Buyer,b{n}@example.com,20,{n},X{n}" for n in (1, 2, 3)]
    page = press_import(manager, upload(manager, "\n".join([HEADER, *lines])))
    assert "So far: 1 ticket." in text(page)
    assert page["Refresh"]
    tasks.run("finish_imports")
    page = manager.get(path_of(page))
    assert "Imported: 3 tickets. Worth: €60.00." in text(page)
    assert "Here already" not in text(page)
    assert (Ticket.objects.count(), Mail.objects.count(), page.has_header("Refresh")) == (3, 0, False)


@pytest.mark.parametrize(
    ("content", "kind", "said"),
    [
        ("name,email\nAnn,ann@example.com", "", "Imported: 1 customer."),
        ("code,balance\nGIFT-0042-XK,35", "", "Imported: 1 gift card. Worth: €35.00."),
        ("row,seat,name\nA,1,Ann", "subscribers", "Imported: 1 subscriber place."),
    ],
)
def test_the_other_kinds_go_the_same_way(manager, content, kind, said):
    make_show(per_row=2)
    assert said in text(press_import(manager, upload(manager, content, kind=kind)))


def test_a_file_that_is_no_table_is_refused_on_the_form(manager):
    assert "This is a PDF document" in text(upload(manager, b"%PDF-1.7"))
    assert not Upload.objects.exists()


def test_the_box_office_may_not_import(manager, role_client):  # noqa: F811
    preview, clerk = path_of(upload(manager, "name,email\nAnn,ann@example.com")), role_client("Box office")
    for path in (reverse("admin:imports"), preview, f"{preview}left-out.csv"):
        assert (clerk.get(path).status_code, clerk.post(path).status_code) == (403, 403)
