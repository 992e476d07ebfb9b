"""Faults of the mail server or the account pause mail, and lose none."""

import socket
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.mail import EmailMessage
from django.utils import timezone
from django_q.models import OrmQ

from bookings import tasks
from bookings.mail.sender import MAX_FAILURES, REFUSALS_TO_PAUSE, is_about_the_mail, is_paused, send_mail
from bookings.models import Mail
from tests.admin.forms import text
from ticketing import checks, environment

PEOPLE = [f"buyer{number}@example.com" for number in range(5)]
PAGE = "/admin/attention/"


@pytest.fixture
def outbox(post, monkeypatch):
    """Short letters, as drawing tickets is slow."""
    monkeypatch.setattr("bookings.mail.sender.write_letter", lambda mail: EmailMessage(to=[mail.to]))
    for address in PEOPLE:
        Mail.objects.create(
            key=address, kind="found", to=address, due_at=timezone.now() - timedelta(hours=0.1)
        )


def recipients(messages):
    return sorted(message.recipients[0] for message in messages)


@pytest.mark.parametrize(
    "answer",
    [
        "550 5.4.5 Daily user sending limit exceeded",
        "554 5.7.1 <ann@example.com>: Relay access denied",
        "554 5.7.1 <ann@example.com>: Recipient address rejected: Access denied",
        "550 relay not permitted",
        "504 5.5.2 <box>: Helo command rejected: need fully-qualified hostname",
        "550 Access denied - Invalid HELO name (See RFC2821 4.1.1.1)",
        "554 Client host rejected: Access denied",
        "550 Your IP is listed at blocklist.example",
        "550 TLS encryption required",
        "550 Daily quota exceeded",
        "550-5.7.0 Mail relay denied [192.0.2.1]",
        "553 5.1.8 Sender address rejected: Domain not found",
        "550 5.1.0 <tickets@example.org>: Sender address rejected: User unknown",
        "550 Requested action not taken: mailbox unavailable Sender address is not allowed",
        "554 Message rejected: Email address is not verified",
        "554 5.2.0 STOREDRV.Submission.Exception:SendAsDeniedException",
        "554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceededException",
        "552 Your account has used its credits",
        "550 Your account is suspended",
        "535 5.7.8 Bad credentials",
        "530 Must issue a STARTTLS command first",
        "454 Throttling failure",
        "452 4.3.1 Insufficient system storage",
        "421 4.7.0 Try again later",
    ],
)
def test_an_answer_about_the_server_or_account_is_not_about_the_mail(answer):
    assert not is_about_the_mail(int(answer[:3]), answer[4:], at_recipient=True)


@pytest.mark.parametrize(
    "answer",
    [
        "550 5.1.1 The email account that you tried to reach does not exist",
        "550 5.1.1 <a@example.com>: User unknown in relay recipient table",
        "550 <relay.sender@example.com> is not here",
        "550 5.4.4 Unable to route",
        "550 5.2.1 The account is disabled",
        "552 5.2.2 Over quota",
        "552 Mailbox quota exceeded",
        "552 Message size exceeds fixed limit",
        "553 Malformed address",
        "450 4.1.2 Domain not found",
    ],
)
def test_an_answer_about_the_recipient_or_the_size_is_about_the_mail(answer):
    assert is_about_the_mail(int(answer[:3]), answer[4:], at_recipient=True)


@pytest.mark.parametrize(
    ("step", "answer"),
    [
        ("at_data", "550 5.4.5 Daily quota exceeded"),
        ("at_rcpt", "554 5.7.1 <buyer0@example.com>: Relay access denied"),
        ("at_rcpt", "421 4.3.2 Shutting down"),
        ("at_sender", "553 5.7.1 Sender not owned by user"),
    ],
)
def test_the_server_is_paused_staff_are_told_and_all_mail_goes_however_long_it_took(
    post, outbox, admin_client, caplog, django_capture_on_commit_callbacks, step, answer
):
    setattr(post, step, dict.fromkeys([*PEOPLE, "any"], answer))
    with django_capture_on_commit_callbacks(execute=True):
        assert post.deliver() == []
    tried = Mail.objects.exclude(last_error="")
    assert tried.count() == (1 if step == "at_sender" else REFUSALS_TO_PAUSE)
    page = text(admin_client.get(PAGE))
    assert all(
        each in page for each in ("The mail server cannot be used", answer[:9], "Waiting in all: 5 mails")
    )
    assert (answer[:9] in caplog.text, "buyer0" in caplog.text) == (True, False)

    before = list(Mail.objects.values())
    tasks.run_nudged("send_mail", 0)
    assert list(Mail.objects.values()) == before
    assert OrmQ.objects.get(key="mail").args() == ("send_mail", 0)

    for _ in range(3):
        post.deliver()
    assert set(Mail.objects.values_list("status", "failures")) == {("waiting", 0)}
    setattr(post, step, {})
    with django_capture_on_commit_callbacks(execute=True):
        assert recipients(post.deliver()) == PEOPLE
    assert "The mail server takes mail again." in caplog.text
    assert "Nothing needs attention" in text(admin_client.get(PAGE))


def test_a_policy_against_one_address_holds_up_no_other_and_does_not_keep_the_server_paused(post, outbox):
    post.at_rcpt[PEOPLE[0]] = "554 5.7.1 Access denied"
    assert recipients(post.deliver()) == PEOPLE[1:]
    post.deliver()
    refused = Mail.objects.filter(to=PEOPLE[0])
    assert refused.values_list("failures", "last_error").get() == (2, "554 5.7.1 Access denied")
    refused.update(failures=MAX_FAILURES)
    post.deliver()
    assert refused.get().status == "undeliverable"


@pytest.mark.parametrize("password", ["wrong", "pässword"])
def test_a_failed_login_pauses_the_server(post, outbox, settings, password):
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "me", password
    assert post.deliver() == []
    assert (
        Mail.objects.exclude(last_error="").get().last_error.startswith("The mail server could not be used")
    )
    settings.EMAIL_HOST_PASSWORD = "right"
    assert recipients(post.deliver()) == PEOPLE


def test_a_silent_server_costs_one_timeout_and_staff_are_told(outbox, settings, admin_client):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = silent.getsockname()[1], 0.05
        assert send_mail() == 0
    assert text(admin_client.get(PAGE)).count("It did not answer within 0.05 seconds.") == 1


@pytest.fixture
def read(monkeypatch):
    def read(url):
        monkeypatch.setenv("EMAIL_URL", url)
        return environment.email()

    return read


@pytest.mark.parametrize(
    ("url", "port", "how"),
    [
        ("smtps://me:pw@mail.example:465", 465, "SSL"),
        ("smtps://me:pw@mail.example", 465, "SSL"),
        ("smtps://me:pw@mail.example:2465", 2465, "SSL"),
        ("smtps://me:pw@mail.example:587", 587, "TLS"),
        ("smtp+tls://me:pw@mail.example:465", 465, "SSL"),
        ("smtp://me:pw@mail.example:465", 465, "SSL"),
        ("smtp+tls://me:pw@mail.example", 587, "TLS"),
        ("smtp+ssl://me:pw@mail.example", 465, "SSL"),
        ("smtp://me:pw@mail.example", 25, ""),
    ],
)
def test_the_scheme_and_port_choose_the_encryption_and_a_bare_password_is_warned_of(
    read, settings, url, port, how
):
    config = read(url)
    used = "".join(name for name in ("SSL", "TLS") if config.get(f"EMAIL_USE_{name}"))
    assert (config["EMAIL_PORT"], used) == (port, how)
    for name, value in ({"EMAIL_USE_SSL": False, "EMAIL_USE_TLS": False} | config).items():
        setattr(settings, name, value)
    assert [warning.id for warning in checks.mail_password()] == ([] if how else ["ticketing.W007"])


@pytest.mark.parametrize(
    "password", ["hunter/2", "/hunter2", "123/hunter2", "hunter#2", "12?hunter", "hunter[2"]
)
def test_a_password_that_is_not_encoded_is_named_and_not_repeated(read, password):
    with pytest.raises(ImproperlyConfigured, match=r"^EMAIL_URL must.*percent-encoded") as refusal:
        read(f"smtp+tls://AKIA:{password}@mail.example:587")
    assert "hunter" not in str(refusal.value)


def test_an_encoded_password_is_read(read):
    config = read("smtp+tls://me@example.org:a%2Fb+c@mail.example")
    assert (config["EMAIL_HOST"], config["EMAIL_HOST_PASSWORD"]) == ("mail.example", "a/b+c")


def test_the_other_addresses_name_a_password_that_is_not_encoded_too(monkeypatch):
    monkeypatch.setenv("REDIS_URL", "redis://:hunter/2@cache.example")
    with pytest.raises(ImproperlyConfigured, match=r"^REDIS_URL must.*percent-encoded"):
        environment.redis_url()
    with pytest.raises(ImproperlyConfigured, match=r"^DATABASE_URL must.*percent-encoded"):
        environment.database("postgres://me:hunter/2@db.example/shop")


def test_one_address_that_is_refused_by_policy_stops_pausing_mail_once_another_mail_has_gone(post, outbox):
    refused, *others = PEOPLE
    post.at_rcpt[refused] = "550 5.7.1 Recipient address rejected: account disabled"
    Mail.objects.filter(to__in=others).update(due_at=None)
    assert (post.deliver(), is_paused()) == ([], True)
    Mail.objects.filter(to__in=others).update(due_at=timezone.now() - timedelta(hours=1))
    assert recipients(post.deliver()) == others
    assert (is_paused(), Mail.objects.get(to=refused).failures) == (False, 1)
