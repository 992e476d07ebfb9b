from datetime import timedelta
from email import message_from_bytes, policy

import pytest
from django.db.models.functions import Now

from bookings.mail.sender import MAX_FAILURES, send_mail
from bookings.models import Booking, Mail
from tests.helpers import buy, hold_seats, make_show
from tests.mail.conftest import DROP
from tests.tickets.reading import booked, files_of, html_of, scan_pdf, text_of, valid

ANN, BOB, CY = PEOPLE = ["ann@example.com", "bob@example.com", "cy@example.com"]


@pytest.fixture
def three_buyers(db):
    show = make_show()
    return [buy(hold_seats(show, f"A{seat}"), email=email) for seat, email in enumerate(PEOPLE, 1)]


def recipients(messages):
    return sorted(address for message in messages for address in message.recipients)


@pytest.mark.parametrize(
    ("step", "answer"),
    [("at_rcpt", "450 Greylisted"), ("at_data", "451 Later"), ("at_rcpt", "421 Closing"), ("at_data", DROP)],
)
def test_a_mail_refused_for_now_is_sent_later_and_holds_up_no_other(post, three_buyers, step, answer):
    getattr(post, step)[ANN] = answer
    assert recipients(post.deliver()) == [BOB, CY]
    waiting = Mail.objects.get(status="waiting")
    assert (waiting.to, waiting.failures) == (ANN, 1)
    getattr(post, step).clear()
    assert recipients(post.deliver()) == [ANN]
    assert post.deliver() == []


def test_in_a_rush_new_ticket_mails_wait_but_old_ones_and_other_kinds_go(post, three_buyers, settings):
    settings.RUSH_HOLDS_PER_SECOND = 1
    # However slow the test, they were made just now.
    Booking.objects.update(created_at=Now() + timedelta(hours=1))
    Mail.objects.filter(to=BOB).update(created_at=Now() - timedelta(minutes=6))
    Mail.objects.filter(to=CY).update(kind=Mail.Kind.RESEATED)
    assert recipients(post.deliver()) == [BOB, CY]
    Booking.objects.update(created_at=Now() - timedelta(seconds=10))
    assert recipients(post.deliver()) == [ANN]


@pytest.mark.parametrize("step", ["at_rcpt", "at_data"])
def test_a_mail_refused_for_good_is_undeliverable_and_holds_up_no_other(post, three_buyers, step):
    getattr(post, step)[ANN] = "550 No such mailbox"
    assert recipients(post.deliver()) == [BOB, CY]
    refused = Mail.objects.get(to=ANN)
    assert (refused.status, refused.last_error, refused.due_at) == (
        "undeliverable",
        "550 No such mailbox",
        None,
    )


def test_mail_waits_while_the_server_is_down(post, three_buyers):
    post.stop()
    assert post.deliver() == []
    assert list(Mail.objects.values_list("status", "failures")) == [("waiting", 0)] * 3
    post.start()
    assert recipients(post.deliver()) == PEOPLE


def test_a_server_that_wants_a_login_loses_no_mail(post, three_buyers):
    post.at_rcpt = dict.fromkeys(PEOPLE, "530 Authentication required")
    assert post.deliver() == []
    post.at_rcpt = {}
    assert recipients(post.deliver()) == PEOPLE


def test_a_mail_that_keeps_failing_is_given_up_with_its_last_error(post):
    booked()
    Mail.objects.update(failures=MAX_FAILURES - 1)
    post.at_rcpt[ANN] = "452 Mailbox full"
    assert post.deliver() + post.deliver() == []
    assert list(Mail.objects.values_list("status", "last_error")) == [("undeliverable", "452 Mailbox full")]


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("o'brien+seats@example.com", "o'brien+seats@example.com"),
        ("Ann.{x}=1/2@Sub.Example.com", "Ann.{x}=1/2@Sub.Example.com"),
        ('"ann,bob"@example.com', '"ann,bob"@example.com'),
        ("ann@bücher.example", "ann@xn--bcher-kva.example"),
    ],
)
def test_odd_but_valid_addresses_get_their_mail(post, typed, sent):
    booked(email=typed)
    assert recipients(post.deliver()) == [sent]


@pytest.mark.parametrize(
    "address", ["=?utf-8?q?bob?=@example.com", "\N{KELVIN SIGN}im@example.com", "a@b\n.c"]
)
def test_an_address_that_would_be_rewritten_goes_to_staff_and_not_to_another_mailbox(post, address):
    booked()
    Mail.objects.update(to=address)
    assert post.deliver() == []
    assert Mail.objects.get().status == "undeliverable"


@pytest.mark.parametrize(
    "text", ["Hi\r\nBcc: bob@example.com\r\n.\r\n", "=?utf-8?q?x=0D=0ABcc:_b?=", "王\u2028" * 60]
)
def test_titles_and_names_stay_text(post, settings, text):
    settings.SITE_NAME = text[:40] + ', "Co"'
    booked(name=text, production__title=f"<b>{text}")
    (message,) = post.deliver()
    assert (message.recipients, message["Bcc"], len(message["From"].addresses)) == ([ANN], None, 1)
    assert " ".join(text.split()) in message["Subject"].replace("\N{WORD JOINER}", "")
    assert "<b>" in text_of(message)
    assert "<b>" not in html_of(message)


def test_with_no_server_each_mail_is_a_file_that_a_mail_program_opens(three_buyers, settings, tmp_path):
    settings.EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
    settings.EMAIL_FILE_PATH = tmp_path / "mail"
    send_mail()
    paths = sorted((tmp_path / "mail").iterdir())
    assert [path.suffix for path in paths] == [".eml"] * 3
    messages = [message_from_bytes(path.read_bytes(), policy=policy.default) for path in paths]
    tickets = {str(each["To"]): scan_pdf(files_of(each)["tickets.pdf"]) for each in messages}
    assert tickets == {booking.email: [valid(booking)[0].code] for booking in three_buyers}
