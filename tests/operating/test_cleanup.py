import os
import time
from collections import Counter
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models import DateTimeField, F
from django.utils import timezone
from django_q.models import Task

from bookings import tasks
from bookings.audit import run_audit
from bookings.models import Booking, Mail, Payment, Refund, SandboxSession, Ticket
from bookings.payments.comparison import compare_books
from bookings.tickets.lost import ask_for_links
from bookings.upkeep import cleanup
from tests.door.door_steps import scan
from tests.helpers import (
    come_back,
    hold_seats,
    make_show,
    press,
    rewriting_the_ledger,
    run_sweeps,
    start_paying,
)
from tests.seasons.steps import make_series
from tests.upgrades.sample import add_picture, make_sample
from venues.models import Picture, PlanProposal, Production, Show, Venue

pytestmark = pytest.mark.django_db


def count_rows():
    return Counter(
        {each.__name__: each.objects.count() for each in apps.get_models() if not each._meta.proxy}
    )


def read_books():
    return [list(model.objects.order_by("id").values()) for model in (Booking, Ticket, Payment, Refund, Mail)]


def let_pass(days):
    for model in apps.get_models():
        times = [field.name for field in model._meta.concrete_fields if isinstance(field, DateTimeField)]
        if times and not model._meta.proxy:
            with rewriting_the_ledger():
                model._base_manager.update(**{name: F(name) - timedelta(days) for name in times})


@pytest.fixture
def season():
    """A bit of everything, with all its work done and its shows just over."""
    make_sample()
    declined = start_paying(hold_seats(make_show(rows="A"), "A1"))
    press(declined, "declined")
    come_back(declined)
    used = Ticket.objects.exclude(admitted_at=None).get()
    scan(used.booking.show, used)
    ask_for_links(email="ann@example.com", language="en")
    now = timezone.now()
    Session.objects.create(session_key="key", expire_date=now + timedelta(days=14))
    Task.objects.create(id="failed", started=now, stopped=now, success=False)
    PlanProposal.objects.create(venue=Venue.objects.first(), plan_version=1, packed=b"")
    let_pass(1)
    run_sweeps()
    Show.objects.update(starts_at=now - timedelta(hours=2), ends_at=now)
    connection.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")


def test_only_what_is_spent_goes_and_the_books_stay_whole_and_old_news_does_no_harm(season, monkeypatch):
    monkeypatch.setattr(cleanup, "BATCH", 2)
    before = count_rows()
    assert cleanup.prune() == 0

    let_pass(31)
    cleanup.prune()
    after_a_month = {"Session", "Task", "PlanProposal", "Mail", "Admission", "PlaceRequest", "WaitlistEntry"}
    assert set(before - count_rows()) == after_a_month

    let_pass(3650)
    before_the_rest = count_rows()
    cleanup.prune()
    gone = before - count_rows()
    assert set(before_the_rest - count_rows()) == {"AuditRun", "ProviderEvent", "Scan", "SandboxSession"}
    # The mails are those of "Find my tickets" and of the waitlist, which belong to no booking.
    assert (gone["Mail"], gone["Scan"], gone["SandboxSession"]) == (2, 1, 2)
    assert run_audit().breaches == []
    # The sample has two disputes, and the sandbox keeps none in its books.
    assert [kind for kind, _text in compare_books(provider_name="sandbox").differences] == [
        "dispute_differs"
    ] * 2

    books = read_books()
    assert SandboxSession.objects.update(news_due_at=timezone.now()) == tasks.run("send_sandbox_news") > 5
    assert read_books() == books


def test_a_picture_goes_when_no_production_has_it():
    add_picture(Production.objects.create(title="Gala"))
    assert cleanup.prune() == 0
    Production.objects.update(picture=None)
    assert (cleanup.prune(), Picture.objects.count()) == (1, 0)


def test_a_series_keeps_its_picture():
    add_picture(make_series().production)
    assert (cleanup.prune(), Picture.objects.count()) == (0, 1)


def test_pruning_knows_of_everything_that_can_have_a_picture():
    assert [
        field.related_model for field in Picture._meta.get_fields(include_hidden=True) if field.is_relation
    ] == [Production]


@pytest.mark.parametrize("backend", ["filebased", "smtp"])
def test_old_mail_files_go_and_other_files_stay(settings, tmp_path, backend):
    settings.EMAIL_BACKEND = f"django.core.mail.backends.{backend}.EmailBackend"
    settings.EMAIL_FILE_PATH = tmp_path
    for name, days in (("old.eml", 31), ("new.eml", 29), ("notes.txt", 31)):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, time.time() - days * 86_400))
    assert cleanup.prune() == 1
    assert sorted(each.name for each in tmp_path.iterdir()) == ["new.eml", "notes.txt"]
