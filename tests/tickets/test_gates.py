import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from bookings.inventory.cache import forget_all
from bookings.inventory.catalog import catalog_by_id
from bookings.mail.mime import write_letter
from bookings.orders.refunds import refund_tickets
from bookings.tickets.gates import gate_in_words
from bookings.tickets.transfers import pass_on
from bookings.tickets.wallets import holders_path
from tests.admin.forms import text
from tests.helpers import buy, hold_standing, make_show
from tests.seasons.steps import make_series, order_of, subscribe
from tests.tickets.reading import booked, pdf_text, scan_pdf, valid
from tests.venues.test_gates import add_gate

pytestmark = pytest.mark.django_db


def name_gates(venue, *names, ticked="Stalls"):
    for name in names:
        add_gate(venue, name, ticked)
    forget_all()


def test_the_gate_is_on_every_page_file_and_mail_that_shows_a_ticket(client, admin_client):
    booking = booked("A1", "A2")
    name_gates(booking.show.venue, "North", "East")
    pass_on(booking=booking, ticket_id=valid(booking)[0].id, name="Bo", email="bo@example.com")
    held = holders_path(booking.tickets.get(holder_name="Bo"))
    for path in (booking.get_absolute_url(), booking.order.get_absolute_url(), held):
        assert "Gate: North or East" in text(client.get(path)), path
        assert "Gate: North or East" in pdf_text(client.get(f"{path}tickets.pdf").content), path
    assert "Gate: North or East" in text(admin_client.get(f"/admin/box-office/bookings/{booking.id}/done/"))
    letter = write_letter(booking.mails.get(kind="confirmed"))
    assert "Gate: North or East" in letter.body
    assert "Gate: North or East" in letter.alternatives[0].content


def test_a_season_ticket_has_its_gate(client, admin_client):
    series = make_series(2)
    name_gates(series.venue, "North")
    order = order_of(subscribe(series, "A1"))
    assert "Gate: North" in text(client.get(order.get_absolute_url()))
    assert "Gate: North" in pdf_text(client.get(f"{order.get_absolute_url()}tickets.pdf").content)
    assert "Gate: North" in text(admin_client.get(f"/admin/box-office/orders/{order.id}/done/"))
    assert "Gate: North" in write_letter(order.mails.get(kind="confirmed")).body


def test_a_place_that_no_gate_names_prints_none_and_nor_does_a_void_ticket(client):
    booking = booked("A1", standing=5)
    standing = buy(hold_standing(booking.show, 2))
    name_gates(booking.show.venue, "South", ticked="Floor")
    refund_tickets(booking=standing, ticket_ids=[valid(standing)[0].id])
    assert "Gate" not in text(client.get(booking.get_absolute_url()))
    assert text(client.get(standing.get_absolute_url())).count("Gate: South") == 1


def test_gates_are_listed_in_the_readers_language():
    booking = booked()
    name_gates(booking.show.venue, "A", "B", "C")
    expected = {"en-us": "Gate: A, B, or C", "de": "Eingang: A, B oder C", "fr": "Porte\xa0: A, B ou C"}
    for language, words in expected.items():
        with translation.override(language):
            assert gate_in_words(booking.show, booking.lines.get()) == words


def test_names_stay_text_in_any_script_and_a_long_list_is_cut_short(client):
    booking = booked()
    name_gates(booking.show.venue, "<b>{0}%s", "北門", *(letter * 40 for letter in "WXYZ"))
    page = client.get(booking.get_absolute_url())
    assert "<bdi>&lt;b&gt;{0}%s</bdi>, <bdi>北門</bdi>" in page.text
    assert f"{'W' * 40}, among others" in text(page)
    pdf = client.get(f"{booking.get_absolute_url()}tickets.pdf").content
    assert "Gate: <b>{0}%s, 北門" in pdf_text(pdf)
    assert scan_pdf(pdf) == [valid(booking)[0].code]


@pytest.mark.parametrize(("names", "queries"), [([], 0), (["North"], 1)])
def test_gates_are_read_once_and_only_where_there_are_some(names, queries):
    booking = buy(hold_standing(make_show(rows="", standing=5), 1))
    name_gates(booking.show.venue, *names, ticked="Floor")
    show, line = catalog_by_id(booking.show_id).show, booking.lines.get()
    with CaptureQueriesContext(connection) as made:
        assert gate_in_words(show, line) == gate_in_words(show, line)
    assert len(made) == queries
