from datetime import UTC, datetime

import pytest
from django.utils import translation

from bookings.inventory.releases import release
from bookings.models import Booking
from bookings.orders.box_office import staff_buyer
from bookings.orders.cancellations import cancel_show, refund_cancelled_shows
from bookings.orders.waitlist import make_offers
from tests.helpers import hold_seats, hold_standing, make_show
from tests.languages.test_choosing import speaking
from tests.tickets.reading import event, files_of, pdf_text, text_of
from venues.times import CLOCK, DAY, WHEN, format_local

STARTS_AT = datetime(2098, 3, 7, 18, 30, tzinfo=UTC)
READ = {
    "en": ("Your tickets: ", "Friday 7 March 2098, 19:30", "Row A, Seat 1", "€1,234.50", "Tax at 5.5%"),
    "de": ("Ihre Karten: ", "Freitag, 7. März 2098, 19:30", "Reihe A, Platz 1", "1.234,50 €", "(5,5 %)"),
    "fr": ("Vos billets : ", "vendredi 7 mars 2098, 19:30", "Rang A, Place 1", "1 234,50 €", "à 5,5 %"),
    "es": ("Sus entradas: ", "viernes, 7 de marzo de 2098, 19:30", "Fila A, Asiento 1", "234,50 €", "5,5 %"),
}


def plain(text):
    return " ".join(str(text).split())


def hold_first_seat(visitor, show):
    page = visitor.open(show)
    return visitor.submit(page, "seats", seat=next(iter(page.forms["seats"].seats)))


@pytest.mark.parametrize("language", READ)
def test_a_ticket_is_bought_and_sent_in_the_buyers_language(post, language):
    subject, when, seat, price, tax = READ[language]
    show = make_show(price=123450, tax_rate="5.5", starts_at=STARTS_AT, timezone="Europe/Berlin")
    visitor = speaking(language)
    page = visitor.pay(hold_first_seat(visitor, show))
    assert (page.state, seat in page.text, price in page.text) == ("confirmed", True, True)

    (letter,) = post.deliver()
    assert (plain(letter["Subject"]).startswith(subject), letter["Content-Language"]) == (True, language)
    assert [each for each in (when, seat, price) if each not in plain(text_of(letter))] == []
    tickets, calendar = files_of(letter).values()
    assert [each for each in (when, price) if each not in pdf_text(tickets)] == []
    assert seat in event(calendar)["description"]

    other = speaking("fr" if language == "de" else "de").client
    address = Booking.objects.get().get_absolute_url()
    assert when in pdf_text(other.get(f"{address}tickets.pdf").content)
    assert tax in pdf_text(other.get(f"{address}receipt.pdf").content)
    assert seat in event(other.get(f"{address}calendar.ics").content)["description"]


def test_a_booking_keeps_the_language_that_it_was_paid_in_whoever_acts_on_it(post):
    show, visitor = make_show(), speaking("de")
    held = hold_first_seat(visitor, show)
    visitor.get("/language/es/")
    visitor.pay(held)
    post.deliver()
    with translation.override("fr"):
        cancel_show(show_id=show.id)
        refund_cancelled_shows()
        (letter,) = post.deliver()
    assert plain(letter["Subject"]).startswith("Función cancelada: ")


@pytest.mark.django_db
def test_the_history_that_staff_read_stays_in_english():
    visitor = speaking("de")
    page = visitor.pay(hold_first_seat(visitor, make_show(cancel_until_hours=1)))
    assert "Sie haben die Buchung storniert." in visitor.submit(page, "cancel").text
    history = " ".join(Booking.objects.get().events.values_list("detail", flat=True))
    assert ("Row A, Seat 1" in history, history.count("€25.00"), "25,00" in history) == (True, 3, False)


def test_the_waitlist_and_find_my_tickets_write_in_the_language_of_the_asking(post):
    show, visitor = make_show(rows="", standing=1), speaking("fr")
    rival = hold_standing(show, 1)
    form = visitor.get(f"{show.get_absolute_url()}waitlist/")
    waiting = visitor.submit(form, "waitlist", size="1", email="ann@example.com")
    release(booking=rival)
    make_offers()
    (offer,) = post.deliver()
    assert plain(offer["Subject"]).startswith("Des billets se sont libérés")

    visitor.pay(visitor.get(waiting.forms["leave"].action))
    post.deliver()
    asker = speaking("de")
    asker.submit(asker.get("/find/"), "find", email="ann@example.com")
    (links,) = post.deliver()
    assert links["Subject"] == "Ihre Karten von Box Office"


@pytest.mark.django_db
def test_a_refusal_is_translated():
    show, visitor = make_show(), speaking("de")
    page = visitor.open(show)
    hold_seats(show, "A1")
    refused = visitor.submit(page, "seats", seat=next(iter(page.forms["seats"].seats)))
    assert "Stalls, Reihe A, Platz 1 wurde soeben vergeben." in refused.text


def test_the_box_office_sells_in_the_default_language(settings):
    settings.SITE_LANGUAGES = ("fr", "en")
    assert staff_buyer(nonce="a", staff_id=1).language == "fr"


@pytest.mark.parametrize(
    ("language", "written"),
    [
        ("en", ["Fri 7 Mar 2098, 08:30", "7 Mar 2098", "08:30"]),
        ("de", ["Fr., 7. März 2098, 08:30", "7. März 2098", "08:30"]),
        ("fr", ["ven. 7 mars 2098, 08:30", "7 mars 2098", "08:30"]),
        ("es", ["vie, 7 mar 2098, 8:30", "7 mar 2098", "8:30"]),
    ],
)
def test_times_are_written_as_each_language_writes_them(language, written):
    with translation.override(language):
        assert [format_local(STARTS_AT, "Pacific/Honolulu", way) for way in (WHEN, DAY, CLOCK)] == written
