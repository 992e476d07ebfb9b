"""One person goes through every flow with marked details. Afterwards no column and no file has a mark."""

import json
import os
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F

from bookings.audit import run_audit
from bookings.customers import consent, records
from bookings.inventory import gift_cards
from bookings.invoices.documents import Buyer
from bookings.models import (
    Billing,
    Booking,
    Customer,
    DataRequest,
    ErasedShow,
    GiftCard,
    GiftEntry,
    Item,
    Mail,
    Payment,
    PendingErasure,
    Refund,
    SandboxSession,
    Ticket,
)
from bookings.orders.refunds import cancel_booking
from bookings.payments import sandbox
from bookings.privacy.erasure import what_waits
from bookings.privacy.retention import erase_idle_customers, erase_people
from bookings.privacy.traces import find_traces
from bookings.reports.cash_up import cash_up
from bookings.reports.houses import houses_by_zone
from bookings.reports.scope import Scope
from bookings.reports.takings import takings
from bookings.tickets.transfers import pass_on
from tests.admin.forms import text
from tests.helpers import (
    booking_of,
    buy,
    fresh,
    hold_seats,
    make_show,
    pass_deadline,
    run_sweeps,
    start_paying,
)
from tests.orders.steps import clerk, move
from tests.privacy.columns import PERSONAL
from tests.privacy.life import ANN, EMAIL, HER, NAME, WORDING, live_a_life
from tests.privacy.steps import columns_with, erase, put_in_the_past
from tests.races.racing import overtake
from tests.reports.steps import mix_of_everything
from venues.models import OrganiserSettings

pytestmark = pytest.mark.django_db

PAGE = "/admin/people/"


@pytest.fixture(autouse=True)
def mail_files(settings, tmp_path):
    settings.EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
    settings.EMAIL_FILE_PATH = tmp_path
    return tmp_path


@pytest.fixture
def life(admin_client):
    return live_a_life(admin_client)


def books():
    scope = Scope("UTC")
    return (
        takings(scope),
        cash_up(scope),
        houses_by_zone(list(Booking.objects.values_list("show", flat=True))),
    )


def files_with(folder, marker):
    return [path for path in folder.iterdir() if marker in path.name + path.read_text().lower()]


def test_erasing_one_person_leaves_no_mark_and_the_same_books(life, admin_client, client, mail_files):
    assert columns_with(*life.markers) == PERSONAL
    assert files_with(mail_files, "quokka")
    before = books()
    assert "Erased: 5 bookings" in text(
        admin_client.post(PAGE, {"email": EMAIL.upper(), "action": "erase"}, follow=True)
    )
    assert columns_with(*life.markers) == set()
    assert files_with(mail_files, "quokka") == []
    assert (books(), run_audit().breaches) == (before, [])
    assert (DataRequest.objects.get().staff.username, PendingErasure.objects.count()) == ("admin", 0)

    assert (fresh(life.anns).email, life.anns.mails.filter(to=ANN).count()) == (ANN, 1)
    assert len(files_with(mail_files, ANN)) == 2
    assert "Passed on to someone else" in client.get(life.anns.get_absolute_url()).text
    for booking in Booking.objects.all():
        assert client.get(booking.get_absolute_url()).status_code == 200
        assert admin_client.get(f"/admin/bookings/booking/{booking.id}/change/").status_code == 200


def test_the_sweep_erases_everyone_once_their_time_has_passed(life, mail_files):
    Mail.objects.filter(kind="found").update(created_at=F("created_at") - timedelta(31))
    Item.objects.update(paid_at=F("paid_at") - timedelta(31))
    consent.withdraw(customer=records.of_address(EMAIL), source="link")
    Customer.objects.update(changed_at=F("changed_at") - timedelta(31))
    os.utime(next(mail_files.glob("*your-tickets-from*")), (0, 0))
    unspent = gift_cards.issue(amount_minor=1, currency="EUR", nonce="unspent", note="Still worth money")
    card = GiftCard.objects.get(note__contains="Quokka")
    gift_cards.adjust(card=card, amount_minor=-card.balance_minor, nonce="spent", staff_id=clerk())
    GiftEntry.objects.update(at=F("at") - timedelta(31))
    recent = buy(hold_seats(make_show(), "A1"), name="Bob Recent", email="bob@example.com")
    put_in_the_past(recent.show, days=29)
    run_sweeps()
    assert columns_with(*life.markers) == PERSONAL
    before = books()
    OrganiserSettings.objects.update(retention_days=30)
    assert erase_people() > 0
    assert erase_idle_customers() > 0
    assert columns_with(*life.markers, ANN, "Ann Example") == set()
    assert list(mail_files.iterdir()) == files_with(mail_files, "bob@example.com") != []
    assert (books(), run_audit().breaches, fresh(recent).name) == (before, [], "Bob Recent")
    assert (erase_people(), fresh(unspent).note) == (0, "Still worth money")


def test_a_season_of_every_kind_of_sale_adds_up_after_the_sweep():
    shows = mix_of_everything(seed=1, sales=6)
    Mail.objects.update(status="sent", due_at=None)
    run_sweeps()
    put_in_the_past(*shows, days=8)
    before = books()
    OrganiserSettings.objects.create(retention_days=7)
    erase_people()
    assert (books(), run_audit().breaches) == (before, [])
    assert columns_with(ANN, "Ann Example") == set()


def test_the_export_has_her_data_and_no_one_elses_and_no_way_in(life, admin_client):
    preview = text(admin_client.post(PAGE, {"email": EMAIL}))
    assert "Found: 5 bookings, 1 gift, 1 passed-on ticket" in preview
    assert "For Mrs Quokka" in preview
    assert not DataRequest.objects.exists()
    content = admin_client.post(PAGE, {"email": EMAIL, "action": "export"}).text
    data = json.loads(content)
    assert [each["name"] for each in data["bookings"] if each["email"]] == [NAME] * 3
    assert [refund["amount"] for each in data["payments"] for refund in each["refunds"]] == ["€1.00"]
    assert data["tickets_passed_on_to_you"][0]["name"] == NAME
    assert [len(data[part]) for part in ("waitlist", "queue_turns", "seat_requests")] == [2, 1, 1]
    assert "With love from the Quokkas" in content
    typed = [*records.DETAILS[1:], *Buyer._fields, "Diet", "Guest"]
    hers = [WORDING, "QUOKKA-1", *(f"Quokka’s {name}" for name in typed)]
    assert [each for each in hers if each not in content] == []
    secrets = [
        *Customer.objects.values_list("token", "login_key").get(email=EMAIL),
        Billing.objects.get().token,
        *GiftCard.objects.values_list("code", flat=True),
        *Booking.objects.values_list("token", flat=True),
        *Ticket.objects.values_list("code", flat=True),
    ]
    assert [each for each in (ANN, life.anns.reference, *secrets) if each in content] == []
    assert DataRequest.objects.get().kind == "export"
    assert columns_with(*life.markers) == PERSONAL


def past_booking():
    booking = buy(hold_seats(make_show(per_row=2), "A1"), **HER)
    run_sweeps()
    put_in_the_past(booking.show, days=8)
    return booking


def future_tickets():
    booking = buy(hold_seats(make_show(per_row=2), "A1"), **HER)
    return booking, lambda: put_in_the_past(booking.show)


def live_hold():
    payment = start_paying(hold_seats(make_show(per_row=2), "A1"), **HER)
    return booking_of(payment), lambda: pass_deadline(booking_of(payment))


def undecided_payment():
    booking, end_hold = live_hold()
    end_hold()
    return booking, run_sweeps


def refund_owed():
    cancel_booking(booking=(booking := past_booking()))
    return booking, run_sweeps


def dispute():
    booking = past_booking()
    Payment.objects.update(review="disputed")
    return booking, lambda: Payment.objects.update(review="")


def unsent_mail():
    booking = buy(hold_seats(make_show(per_row=2), "A1"), **HER)
    put_in_the_past(booking.show)
    return booking, run_sweeps


@pytest.mark.parametrize(
    ("arrange", "until"),
    [
        (future_tickets, "its show is over"),
        (live_hold, "its hold has ended"),
        (undecided_payment, "its payment is decided"),
        (refund_owed, "its refund is paid"),
        (dispute, "its payment has been reviewed"),
        (unsent_mail, "its mail is sent"),
    ],
)
def test_what_is_still_needed_waits_and_then_goes_by_itself(arrange, until, mail_files):
    booking, finish = arrange()
    assert what_waits(find_traces(email=EMAIL)) == [f"Booking {booking.reference} stays until {until}."]
    erase(EMAIL)
    erase(EMAIL)
    erase_people()
    assert (fresh(booking).email, DataRequest.objects.count()) == (EMAIL, 1)
    finish()
    run_sweeps()
    assert (columns_with("quokka"), files_with(mail_files, "quokka")) == (set(), [])
    assert (PendingErasure.objects.count(), run_audit().breaches) == (0, [])


def test_the_sweep_comes_back_for_a_booking_that_had_to_wait():
    booking, finish = dispute()
    OrganiserSettings.objects.create(retention_days=7)
    erase_people()
    assert (fresh(booking).email, booking.payments.get().email) == (EMAIL, EMAIL)
    finish()
    ErasedShow.objects.update(look_again_at=F("look_again_at") - timedelta(hours=1))
    erase_people()
    assert columns_with("quokka") == set()


def test_a_waiting_erasure_follows_an_exchange_but_spares_a_later_purchase():
    show, other = make_show(per_row=3), make_show(per_row=3)
    hers, anns = buy(hold_seats(show, "A1"), **HER), buy(hold_seats(show, "A2"))
    pass_on(booking=anns, ticket_id=anns.tickets.get().id, **HER)
    erase(EMAIL)
    exchanged = move(hers, other, "A1")
    move(anns, show, "A3")
    later = buy(hold_seats(other, "B1"), **HER)
    run_sweeps()
    assert (fresh(hers).email, fresh(exchanged).email) == ("", EMAIL)
    assert Ticket.objects.get(holder_email=EMAIL).status == "valid"
    put_in_the_past(show, other)
    run_sweeps()
    assert (list(Booking.objects.filter(email=EMAIL)), Ticket.objects.filter(holder_name=NAME).count()) == (
        [later],
        0,
    )


def test_erasing_a_buyer_spares_the_person_that_they_passed_a_ticket_to():
    booking = buy(hold_seats(make_show(per_row=2), "A1"), **HER)
    pass_on(booking=booking, ticket_id=booking.tickets.get().id, name="Ann", email=ANN)
    put_in_the_past(booking.show)
    run_sweeps()
    erase(EMAIL)
    assert (columns_with("quokka"), columns_with(ANN)) == (
        set(),
        {"bookings_ticket.holder_email", "bookings_mail.to"},
    )


def test_money_that_arrives_after_erasure_is_refunded_and_its_card_forgotten():
    booking, end_hold = live_hold()
    end_hold()
    run_sweeps()
    erase(EMAIL)
    SandboxSession.objects.update(status="open")
    sandbox.decide(SandboxSession.objects.get(), "paid", card="4242")
    card = SandboxSession.objects.get().card
    run_sweeps()
    assert (fresh(booking).status, Refund.objects.get().status) == ("expired", "succeeded")
    assert (columns_with("quokka", card), run_audit().breaches) == (set(), [])


def test_only_notes_about_that_very_person_are_found():
    past_booking()
    notes = [f"Sent to {EMAIL.lower()}.", f"For {NAME}", f"mrs.{EMAIL}", f"{EMAIL}.au", f"{NAME}-Smith"]
    cards = [gift_cards.issue(amount_minor=1, currency="EUR", nonce=note[:60], note=note) for note in notes]
    erase(EMAIL)
    assert [fresh(card).note for card in cards] == ["", "", *notes[2:]]


@pytest.mark.django_db(transaction=True)
def test_a_refund_that_commits_while_erasure_waits_for_the_lock_still_reaches_its_buyer():
    booking = past_booking()
    overtake(lambda: cancel_booking(booking=booking), lambda: erase(EMAIL))
    assert (fresh(booking).email, Mail.objects.get(kind="refunded").to) == (EMAIL, EMAIL)
    run_sweeps()
    assert (Mail.objects.get(kind="refunded").status, columns_with("quokka")) == ("sent", set())


def run(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


def test_the_commands_export_preview_and_erase():
    booking = past_booking()
    buy(hold_seats(make_show(per_row=2), "A1"), email="zelda.quokka+opera@example.com")
    assert json.loads(run("export_buyer", EMAIL))["bookings"][0]["reference"] == booking.reference
    assert "Not included: zelda.quokka+opera@example.com" in run("erase_buyer", EMAIL, "--dry-run")
    assert fresh(booking).name == NAME
    assert "All of it is erased." in run("erase_buyer", EMAIL)
    with pytest.raises(CommandError, match="Nothing is kept"):
        run("export_buyer", EMAIL)
    for nonsense in ("", "%", "a\x00@example.com"):
        with pytest.raises(CommandError, match="not an e-mail address"):
            run("erase_buyer", nonsense)
    assert Booking.objects.exclude(email="").count() == 1
