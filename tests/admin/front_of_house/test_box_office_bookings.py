import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from bookings.admin.front_of_house.box_office.common import address
from bookings.admin.pages import new_nonce
from bookings.mail.sender import send_mail
from bookings.models import Booking, Mail
from bookings.orders.box_office import correct_details
from bookings.tickets.search import find_bookings
from bookings.tickets.transfers import pass_on
from tests.admin.forms import open_form, submit, text
from tests.admin.front_of_house.counter import sell
from tests.helpers import buy, fresh, hold_seats, make_show

pytestmark = pytest.mark.django_db


@pytest.fixture
def booking():
    return buy(hold_seats(make_show(per_row=12), "B12", "B11"), name="Łukasz Müller", email="LM@Example.com")


def give_away(booking):
    pass_on(booking=booking, ticket_id=booking.tickets.first().id, name="Zoë O’Strauß", email="z@example.org")
    return booking.tickets.exclude(holder_email="").get()


def test_search_finds_by_anything_whatever_the_case_or_accents(booking):
    buy(hold_seats(booking.show, "B1", "A12"), name="Ann Lukas", email="ann@example.net")
    ticket = give_away(booking)
    names = [
        "muller",
        "MÜLLER",
        "Mu\u0308ller, lukasz",
        "ŁUKASZ",
        "lm@example.COM",
        "zoe o'strauss",
        "Z@example",
    ]
    codes = [booking.reference.lower(), ticket.code, ticket.printed_code.lower()]
    for term in [*names, *codes, "B12", "b 12", "b-12", "row B seat 12", "Stalls, Row B, Seat 12"]:
        assert list(find_bookings(term)) == [booking], term
    for term in [
        "%",
        "_",
        "％",
        "l%r",
        "m_ller",
        "l％r",
        "\\",
        "\0",
        ",",
        "'",
        "\u0308",
        "Balcony B12",
        "B2",
        "müller ann",
        "x" * 9000,
    ]:
        assert not find_bookings(term).exists(), term


@pytest.mark.usefixtures("unworn_bookings")
def test_search_uses_its_indexes_and_a_fixed_number_of_queries(admin_client, booking):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert "Łukasz Müller" in text(admin_client.get(address("search", q="muller")))
        return len(captured)

    few = queries()
    fields = {"show": booking.show, "status": "expired", "total_minor": 0, "expires_at": booking.expires_at}
    Booking.objects.bulk_create(Booking(name=f"Guest Müller {n}", **fields) for n in range(60))
    assert queries() == few
    assert "There are more" in text(admin_client.get(address("search", q="muller")))
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off")
    assert "booking_by_words" in find_bookings("łukasz").explain()


def test_a_corrected_address_gets_the_waiting_mail_and_stays_out_of_the_history(
    admin_client, admin_user, booking, mailoutbox
):
    booking.mails.update(status="undeliverable", due_at=None)
    give_away(booking)
    submit(admin_client, address("correct", booking.id), email="L.M+x@gmail.com")
    assert fresh(booking).email_key == "lm@gmail.com"
    send_mail()
    assert sorted(mail.to[0] for mail in mailoutbox) == ["L.M+x@gmail.com", "z@example.org"]
    assert booking.events.get(kind="address_corrected").staff == admin_user
    assert not booking.events.filter(detail__contains="@").exists()


def test_the_second_of_two_corrections_overwrites_nothing(admin_client, admin_user, booking):
    url = address("correct", booking.id)
    form, was = open_form(admin_client, url), (booking.name, booking.email)
    assert "not removed" in text(submit(admin_client, url, form, email=""))
    correct_details(booking=booking, name="A", email="a@example.com", was=was, staff_id=admin_user.id)
    assert "nothing was saved" in text(submit(admin_client, url, form, email="b@example.com"))
    assert fresh(booking).email == "a@example.com"


def test_tickets_are_resent_once_for_each_form(admin_client, booking, mailoutbox):
    ticket, nonce = give_away(booking), new_nonce()
    send_mail()
    mailoutbox.clear()
    for sent in [{"nonce": nonce}, {"nonce": nonce, "ticket": ticket.id}] * 2:
        admin_client.post(address("resend", booking.id), sent)
    send_mail()
    assert sorted((mail.to[0], mail.attachments[0][0]) for mail in mailoutbox) == [
        ("LM@Example.com", "tickets.pdf"),
        ("z@example.org", "tickets.pdf"),
    ]
    assert booking.events.filter(kind="mail_resent").count() == 2


def test_a_sale_with_no_address_gets_one_and_its_tickets_in_one_step(admin_client):
    booking = sell(admin_client, make_show(), "A1")
    page = admin_client.post(address("resend", booking.id), {"nonce": new_nonce()}, follow=True)
    assert "no e-mail address" in text(page)
    submit(admin_client, address("correct", booking.id), email="jo@example.com", resend="yes")
    assert Mail.objects.values_list("kind", "to").get() == ("confirmed", "jo@example.com")


def test_printing_and_opening_the_buyers_page_are_recorded(admin_client, admin_user, booking):
    given, url = give_away(booking), address("print", booking.id)
    kept = booking.tickets.get(status="valid", holder_email="")
    for sent, printed, withheld in [({}, kept, given), ({"ticket": given.id}, given, kept)]:
        page = admin_client.post(url, sent, follow=True).text
        assert (printed.printed_code in page, withheld.printed_code in page) == (True, False)
    assert admin_client.post(url, {"pdf": 1}).content.startswith(b"%PDF")
    assert admin_client.post(address("buyers_page", booking.id)).url == booking.get_absolute_url()
    kinds = list(booking.events.filter(staff=admin_user).values_list("kind", flat=True))
    assert kinds == ["printed"] * 3 + ["opened_as_the_buyer"]
