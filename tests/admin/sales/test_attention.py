from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.utils import timezone

from bookings.admin.sales.attention import MAX_SHOWN
from bookings.db import leases
from bookings.errors import Busy
from bookings.models import Booking, Mail, Payment, Refund
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import refund_amount
from bookings.payments.provider import ProviderRefused
from bookings.payments.sandbox import Sandbox
from tests.admin.forms import open_form, text
from tests.helpers import buy, fresh, hold_seats, make_show, press, run_sweeps, start_paying
from tests.orders.steps import hold_at_counter, sell

pytestmark = pytest.mark.django_db

PAGE = "/admin/attention/"


@pytest.fixture
def booking():
    booking = buy(hold_seats(make_show(), "A1"))
    run_sweeps()
    return booking


@pytest.fixture
def refund(booking):
    refund_amount(booking=booking, amount_minor=700, nonce="n")
    return Refund.objects.get()


def hours(count):
    return timezone.now() + timedelta(hours=count)


def click(client, remedy, row, **data):
    url = f"{PAGE}{remedy}/{row.id}/"
    assert url in client.get(PAGE).text
    return text(client.post(url, data, follow=True))


def test_work_that_is_only_in_line_needs_no_attention(admin_client, refund):
    start_paying(hold_seats(make_show(), "A1"))
    assert "Nothing needs attention" in text(admin_client.get(PAGE))


def test_a_failed_refund_is_counted_explained_and_tried_again_once(admin_client, refund):
    Refund.objects.update(status="failed", due_at=None, last_error="Balance too low")
    assert "Needs attention 1" in text(admin_client.get("/admin/"))
    assert "Balance too low" in text(admin_client.get(PAGE))
    assert "Nothing needs attention" in click(admin_client, "retry-refund", refund)
    again = admin_client.post(f"{PAGE}retry-refund/{refund.id}/", follow=True)
    assert "already been dealt with" in text(again)
    run_sweeps()
    assert [each.status for each in Refund.objects.all()] == ["replaced", "succeeded"]


def test_a_failed_refund_is_marked_as_paid_by_hand(admin_client, admin_user, booking, refund):
    Refund.objects.update(status="failed", due_at=None)
    click(admin_client, "paid-by-hand", refund)
    assert (fresh(refund).status, booking.events.last().staff) == ("by_hand", admin_user)


def test_a_refund_owed_for_an_hour_can_be_hurried(admin_client, refund):
    Refund.objects.update(created_at=hours(-2), due_at=hours(1))
    click(admin_client, "send-refund", refund)
    run_sweeps()
    assert fresh(refund).status == "succeeded"


def test_a_review_is_closed_only_as_it_was_seen(admin_client, booking):
    payment = booking.payments.get()
    Payment.objects.update(review="refunded_outside")
    seen = open_form(admin_client, PAGE)["seen"]
    Payment.objects.update(review="disputed", dispute_status="needs_response")
    page = click(admin_client, "reviewed", payment, seen=seen)
    assert ("There is news" in page, "dispute: needs response" in page) == (True, True)
    click(admin_client, "reviewed", payment, seen=open_form(admin_client, PAGE)["seen"])
    assert (fresh(payment).review, booking.events.last().kind) == ("", "reviewed")


@pytest.mark.parametrize(("hold_ends", "failures"), [(-2, 0), (1, 5)])
def test_a_stuck_payment_is_asked_about(admin_client, hold_ends, failures):
    payment = start_paying(hold_seats(make_show(), "A1"))
    press(payment)
    Booking.objects.update(expires_at=hours(hold_ends))
    Payment.objects.update(due_at=hours(1), failures=failures)
    click(admin_client, "ask-provider", payment)
    assert fresh(payment).due_at < hours(0.5)
    run_sweeps()
    assert "Nothing needs attention" in text(admin_client.get(PAGE))


def test_refused_pay_pages_are_listed_and_dismissed_together(admin_client, monkeypatch):
    def refuse(self, payment):
        raise ProviderRefused("Invalid API key")

    monkeypatch.setattr(Sandbox, "start", refuse)
    show = make_show()
    for seat in ("A1", "A2"):
        with pytest.raises(Busy):
            start_paying(hold_seats(show, seat))
    run_sweeps()
    assert text(admin_client.get(PAGE)).count("Invalid API key") == 2
    assert "Nothing needs attention" in click(admin_client, "dismiss-refusals", Payment.objects.first())


def test_undeliverable_mail_is_sent_again(admin_client, booking, mailoutbox):
    mail, sent = booking.mails.get(), len(mailoutbox)
    Mail.objects.update(status="undeliverable", failures=32)
    click(admin_client, "retry-mail", mail)
    run_sweeps()
    assert (fresh(mail).status, len(mailoutbox)) == ("sent", sent + 1)


def test_mail_that_was_given_up_stays_so_when_a_worker_then_fails_on_it(admin_client, booking):
    Mail.objects.update(status="waiting", failures=6, due_at=hours(-0.1))
    lease = leases.take(booking.mails.get())
    assert "may arrive" in click(admin_client, "give-up-mail", lease.subject)
    lease.fail(OSError("down"))
    assert list(Mail.objects.values_list("status", "due_at")) == [("dropped", None)]


def test_the_page_is_bounded_and_all_mail_is_retried_at_once(
    admin_client, booking, django_assert_num_queries
):
    Mail.objects.bulk_create(
        Mail(key=n, kind="confirmed", booking=booking, to="a@example.com", status="undeliverable")
        for n in range(90)
    )
    with django_assert_num_queries(20):
        page = text(admin_client.get(PAGE))
    assert (page.count("a@example.com"), "oldest 20 of 90" in page) == (MAX_SHOWN, True)
    assert "Trying 90 mails again" in text(admin_client.post(f"{PAGE}retry-mail/", follow=True))
    assert Mail.objects.filter(status="waiting").count() == 90


@pytest.fixture
def waiting_cash():
    show = make_show()
    sell(hold_at_counter(show, "A1"))
    cancel_show(show_id=show.id)
    run_sweeps()
    return Refund.objects.get(status="to_collect")


def test_cash_that_waits_to_be_collected_cannot_be_tried_again(admin_client, waiting_cash):
    url = f"{PAGE}retry-refund/{waiting_cash.id}/"
    assert url not in admin_client.get(PAGE).text
    assert "the site cannot send it" in text(admin_client.post(url, follow=True))
    assert Refund.objects.values_list("status", "handed_back_at").get() == ("to_collect", None)


def test_the_box_office_records_paying_out_cash_that_waited(role_client, waiting_cash):
    click(role_client("Box office"), "handed-back", waiting_cash)
    paid = fresh(waiting_cash)
    assert (paid.status, paid.staff.groups.get().name) == ("by_hand", "Box office")


def test_trying_all_mail_again_records_who_did_it(admin_client, admin_user, booking):
    Mail.objects.update(status="undeliverable")
    admin_client.post(f"{PAGE}retry-mail/")
    entry, mail = LogEntry.objects.get(), Mail.objects.get()
    assert (entry.user, entry.get_edited_object(), mail.status) == (admin_user, mail, "waiting")


FAILED, UNDELIVERABLE = {"status": "failed", "due_at": None}, {"status": "undeliverable"}
REFUSED = {"status": "failed", "session_ref": "", "last_error": "No", "due_at": None}


@pytest.mark.parametrize(
    ("button", "model", "trouble", "first", "later"),
    [
        ("retry-refund", Refund, FAILED, "is being sent again", "already been dealt with"),
        ("paid-by-hand", Refund, FAILED, "recorded as paid by hand", "already been dealt with"),
        ("give-up-mail", Mail, UNDELIVERABLE, "will not be sent", "already been sent or given up"),
        ("dismiss-refusals", Payment, REFUSED, "are dismissed", "already been dismissed"),
    ],
)
def test_a_double_click_gets_the_first_answer_and_a_later_one_the_truth(
    admin_client, refund, button, model, trouble, first, later
):
    start_paying(hold_seats(make_show(), "A1"))
    row = model.objects.last()
    model.objects.filter(id=row.id).update(**trouble)
    url, form = f"{PAGE}{button}/{row.id}/", open_form(admin_client, PAGE)
    for _ in range(2):
        assert first in text(admin_client.post(url, form, follow=True))
    assert LogEntry.objects.count() == 1
    assert later in text(admin_client.post(url, follow=True))


def test_no_button_claims_to_act_on_what_is_already_finished(admin_client, booking, refund):
    run_sweeps()
    for path, answer in {
        f"ask-provider/{booking.payments.get().id}/": "already has its result",
        f"ask-about-refund/{refund.id}/": "nothing to ask",
        f"send-refund/{refund.id}/": "no longer waiting",
        f"retry-mail/{booking.mails.first().id}/": "already been sent",
        "retry-mail/": "no mail left",
        f"keep-test-tickets/{booking.id}/": "already been dealt with",
    }.items():
        assert answer in text(admin_client.post(PAGE + path, follow=True))
    assert not LogEntry.objects.exists()
