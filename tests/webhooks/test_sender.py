"""Receivers that fail, hang and recover; the guard against private addresses; and what staff can do."""

import socket
from datetime import timedelta

import pytest
from django.db.models import F

from bookings.models import Delivery, Receiver
from bookings.models.webhooks import Topic
from bookings.upkeep.cleanup import prune
from bookings.webhooks import calls, sender, topics
from tests.admin.forms import submit, text
from tests.races.racing import in_background, race
from tests.site.harness import PATIENCE_SECONDS, wait_for
from tests.webhooks.steps import HANG, HANG_UP, TRICKLE, bare_listener, make_due

pytestmark = pytest.mark.django_db

ADD = "/admin/bookings/receiver/add/"


def happen(*slugs):
    topics.note(Topic.SHOW_SOLD_OUT, [{"show": slug} for slug in slugs or ["gig"]])


def press(client, listener, **button):
    return text(client.post(f"/admin/bookings/receiver/{listener.receiver.id}/send/", button, follow=True))


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (500, "It answered 500."),
        (307, "Redirects are not followed"),
        (302, "Redirects"),
        (HANG_UP, "hung up"),
    ],
)
def test_a_failure_is_tried_again_later_under_the_same_id(listen, answer, said):
    listener = listen()
    listener.answer = answer
    happen()
    assert (listener.news(), said in Delivery.objects.get().last_error) == ([], True)
    listener.answer = 200
    make_due()
    assert listener.news() == ["show.sold_out"]
    delivery = Delivery.objects.get()
    assert listener.calls == [("/news", delivery.event, listener.calls[0][2])] * 2
    assert (delivery.status, delivery.due_at, delivery.last_error) == ("sent", None, "")


@pytest.mark.parametrize("answer", [HANG, TRICKLE])
def test_a_receiver_that_never_finishes_its_answer_is_given_only_so_long(listen, settings, answer):
    listener, settings.WEBHOOK_SECONDS = listen(), 0.2
    listener.answer = answer
    happen()
    assert (listener.news(), Delivery.objects.get().last_error) == ([], "No answer within 0.2 seconds.")
    listener.answer, settings.WEBHOOK_SECONDS = 204, 60
    make_due()
    assert listener.news() == ["show.sold_out"]


@pytest.mark.parametrize("sweep_seconds", [60, 1])
def test_others_are_served_while_one_receiver_hangs(sound, listen, monkeypatch, sweep_seconds):
    """Also once the sweep's time is up, and it only waits for that call."""
    dead, well = listen(), listen()
    dead.answer, clock = HANG, [0]
    monkeypatch.setattr(sender, "SWEEP_SECONDS", sweep_seconds)
    monkeypatch.setattr(sender, "monotonic", lambda: clock[0])
    happen("a", "b")
    with in_background(sender.send_webhooks):
        assert dead.called.wait(PATIENCE_SECONDS)
        clock[0] = 2
        happen("c")
        wait_for(lambda: len(well.accepted) == 3, "the receiver that works")
        assert len(dead.calls) == 1
        dead.answer = 204
        dead.let_go.set()


def test_a_dead_receiver_is_tried_for_days_and_ends_in_needs_attention(listen, admin_client, caplog):
    listener, waits, listed = listen(name="The <b>Shop</b>"), [], []
    listener.answer = 503
    happen()
    while (delivery := Delivery.objects.get()).status == "waiting":
        waits += [delivery.due_at - delivery.tried_at] if delivery.tried_at else []
        listed.append(sender.troubled_receivers().exists())
        make_due()
        sender.send_webhooks()
    assert (waits == sorted(waits), sum(waits, timedelta()) > timedelta(days=3)) == (True, True)
    assert (len(listener.calls), listed) == (11, [False] * 5 + [True] * 6)
    page = text(admin_client.get("/admin/attention/"))
    assert all(each in page for each in ("The <b>Shop</b>: 1 event", "It answered 503."))
    listener.answer = 204
    admin_client.post(f"/admin/attention/retry-webhooks/{listener.receiver.id}/")
    assert (listener.news(), len({call[1] for call in listener.calls})) == (["show.sold_out"], 1)
    assert "Nothing needs attention" in text(admin_client.get("/admin/attention/"))


def test_a_receiver_is_shown_as_failing_from_its_first_failure(listen, admin_client):
    listener = listen()
    happen()
    for listener.answer, state in ((500, "Failing"), (204, "Active")):
        make_due()
        listener.news()
        assert f">{state}</span>" in admin_client.get("/admin/bookings/receiver/").text


def test_staff_can_give_up_and_still_send_one_again(listen, admin_client):
    listener = listen()
    happen("a", "b")
    Delivery.objects.update(failures=sender.MANY_FAILURES)
    admin_client.post(f"/admin/attention/give-up-webhooks/{listener.receiver.id}/")
    assert (listener.news(), sender.troubled_receivers().exists()) == ([], False)
    assert "nothing left" in press(admin_client, listener, all="yes")
    assert "nothing left" in press(admin_client, listen(), delivery=Delivery.objects.first().id)
    assert "Sending 1 event again" in press(
        admin_client, listener, delivery=Delivery.objects.get(data__show="b").id
    )
    assert listener.news("show.sold_out") == [{"show": "b"}]


def test_many_workers_send_each_event_once(sound, listen):
    listener = listen()
    happen(*map(str, range(40)))
    assert sum(race(*[sender.send_webhooks] * 8)) == 40
    assert sorted(int(each["data"]["show"]) for each in listener.accepted) == list(range(40))


def test_staff_add_a_receiver_and_test_it(role_client, staff_client, settings):
    manager, settings.ALLOW_PRIVATE_WEBHOOKS = role_client("Manager"), True
    with bare_listener() as listener:
        page = submit(manager, ADD, name="Shop", url=listener.url, topics=["order.confirmed"])
        listener.receiver = Receiver.objects.get()
        listener.secret = listener.receiver.secret
        assert listener.secret in page.text
        assert listener.secret not in staff_client("view_receiver").get(page.request["PATH_INFO"]).text
        press(manager, listener, test="yes")
        assert listener.news() == ["test"]
        listener.answer = 404
        press(manager, listener, test="yes")
        sender.send_webhooks()
    page = text(manager.get(page.request["PATH_INFO"]))
    assert all(each in page for each in ("test Delivered", "test Failed", "It answered 404."))
    assert not sender.troubled_receivers().exists()


def test_a_corrected_address_gets_what_waited_at_once(listen, admin_client):
    listener = listen()
    listener.answer = 404
    happen()
    Delivery.objects.update(failures=6)
    sender.send_webhooks()
    listener.answer = 204
    submit(admin_client, listener.receiver, url=f"{listener.url}/right", topics=Topic.values)
    assert (listener.news(), listener.calls[-1][0]) == (["show.sold_out"], "/news/right")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]", "[::ffff:127.0.0.1]"])
def test_the_form_refuses_loopback_unless_the_operator_allows_it(admin_client, host):
    assert "ALLOW_PRIVATE_WEBHOOKS" in text(submit(admin_client, ADD, name="Shop", url=f"http://{host}:9/"))
    assert not Receiver.objects.exists()


@pytest.mark.parametrize(
    "url", ["example.org/news", "ftp://example.org/", "https://example.org:99999/", "https://"]
)
def test_the_form_refuses_what_is_no_web_address(admin_client, url):
    assert "Give a whole address" in text(submit(admin_client, ADD, name="Shop", url=url))


@pytest.mark.parametrize("host", ["shop.example", "127.0.0.1"])
def test_each_call_checks_where_the_name_leads_now(listen, settings, monkeypatch, host):
    listener, real = listen(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _name, *rest, **more: real("127.0.0.1", *rest, **more))
    Receiver.objects.update(url=listener.url.replace("127.0.0.1", host))
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    happen()
    assert (listener.news(), listener.calls, Delivery.objects.get().last_error) == ([], [], calls.PRIVATE)
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    make_due()
    assert listener.news() == ["show.sold_out"]


def test_deliveries_go_after_a_month_unless_they_are_still_being_tried(listen):
    listener = listen()
    happen("sent")
    listener.news()
    happen("waiting")
    Delivery.objects.update(created_at=F("created_at") - timedelta(days=31))
    prune()
    assert Delivery.objects.get().data == {"show": "waiting"}
