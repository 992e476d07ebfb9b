import json
from copy import deepcopy
from itertools import permutations

import pytest
from django.db import transaction

from bookings.models import Payment, ProviderEvent, Refund, Ticket
from bookings.orders.refunds import cancel_booking
from bookings.views.providers import MAX_EVENT_BYTES
from tests.helpers import booking_of, fresh, hold_seats, make_show, place, start_paying
from tests.payments.steps import assert_books_agree, bought, let_time_pass, mails, sweep, try_to_pay
from tests.stripe_standin.fixtures import post_webhook
from tests.stripe_standin.server import sign


@pytest.fixture
def payment(stripe):
    return start_paying(hold_seats(make_show(), "A1"))


@pytest.fixture
def completed(stripe, payment):
    stripe.pay(payment.session_ref)
    (event,) = stripe.take_events()
    return event


def post_signed(body):
    return post_webhook(body, sign(body))


def test_an_event_settles_once_and_without_a_call_to_stripe(stripe, payment, completed):
    stripe.deliver([completed] * 3)
    assert (booking_of(payment).status, Ticket.objects.count(), mails()) == (
        "confirmed",
        1,
        ["confirmed"],
    )
    assert ProviderEvent.objects.get().event_id == completed["id"]
    assert [request.action for request in stripe.requests] == ["start"]


def test_only_a_fresh_signature_over_the_same_bytes_is_accepted(payment, completed):
    body = json.dumps(completed).encode()
    wrong = [sign(body, secret="whsec_other"), sign(body, age=400), sign(body + b" ")]
    wrong += ["", "t=", "t=1,v1", "t=x,v1=0", "t=1,v1=é", f"t={'9' * 5000},v1=0"]
    assert {post_webhook(body, signature) for signature in wrong} == {400}
    assert (fresh(payment).status, ProviderEvent.objects.count()) == ("open", 0)


def test_with_no_secret_set_every_event_is_refused(settings, payment, completed):
    settings.STRIPE_WEBHOOK_SECRET, body = "", json.dumps(completed).encode()
    assert post_webhook(body, sign(body, secret="")) == 403
    assert fresh(payment).status == "open"


def test_signed_nonsense_is_a_400(stripe):
    bodies = [b"", b"\xff\xfe", b"{", b"[]", b"null", b"{}", b"[" * 100_000, b"9" * 5000]
    bodies += [b'{"id": "evt_\\u0000", "type": "x"}', b'{"id": "evt_1", "type": "refund.created", "data": 1}']
    assert [post_signed(body) for body in bodies] == [400] * len(bodies)
    assert not ProviderEvent.objects.exists()


def test_no_odd_value_in_any_field_is_a_500_or_buys_a_ticket_for_the_wrong_money(payment, completed):
    odd = [None, True, -1, 10**30, 1.5, "", "\0", "\ud800", "x" * 300, [], {"id": []}]
    fields = [("id",), ("type",), ("data",), ("data", "object", "metadata", "ticketing_payment")]
    used = ("id", "amount_total", "currency", "status", "payment_status", "payment_intent", "metadata")
    for *path, last in [*fields, *[("data", "object", name) for name in used]]:
        for value in odd:
            node = event = deepcopy(completed)
            for name in path:
                node = node[name]
            node[last] = value
            with transaction.atomic():
                transaction.get_connection().atomic_blocks[-1]._from_testcase = True
                assert post_signed(json.dumps(event).encode()) in (200, 400), (last, value)
                assert last == "status" or not Ticket.objects.exists(), (last, value)
                transaction.set_rollback(True)


def test_a_body_over_the_limit_is_refused(stripe, client):
    event = b'{"id": "evt_1", "type": "invoice.created"}'
    assert post_signed(event.ljust(MAX_EVENT_BYTES + 1)) == 413
    assert post_signed(event.ljust(MAX_EVENT_BYTES)) == 200
    assert client.get("/webhooks/stripe/").status_code == 405


def test_unknown_events_and_other_sites_events_are_taken_and_change_nothing(stripe, payment, completed):
    session = completed["data"]["object"]
    stripe.emit("customer.created", {"id": "cus_1"})
    stripe.emit("checkout.session.completed", session | {"metadata": None, "amount_total": None})
    stripe.emit("checkout.session.completed", session | {"metadata": {"ticketing_payment": "theirs"}})
    stripe.emit("checkout.session.completed", session | {"id": "cs_of_a_copy_of_this_site"})
    stripe.emit("refund.created", {"id": "re_1", "payment_intent": "pi_theirs"})
    stripe.emit("refund.created", {"id": "re_2", "payment_intent": None})
    stripe.deliver()
    sweep()
    assert (fresh(payment).status, ProviderEvent.objects.count(), len(stripe.requests)) == ("open", 6, 1)


def test_an_event_that_beats_our_record_of_the_session_settles_it(stripe):
    booking = hold_seats(make_show(), "A1")
    stripe.fail("start", "drop")
    try_to_pay(booking)
    (ref,) = stripe.sessions
    stripe.pay(ref)
    stripe.deliver()
    assert (fresh(booking).status, Payment.objects.get().session_ref) == ("confirmed", ref)


@pytest.mark.parametrize(("change", "back"), [({"amount_total": 2400}, 2400), ({"currency": "usd"}, 2500)])
def test_the_wrong_amount_or_currency_is_refunded(stripe, payment, change, back):
    stripe.sessions[payment.session_ref] |= change
    stripe.pay(payment.session_ref)
    stripe.deliver()
    sweep()
    assert (Ticket.objects.count(), Refund.objects.get().reason) == (0, "wrong_amount")
    assert stripe.refunded() == [back]


def test_a_session_that_expires_releases_the_hold_early(stripe, payment):
    stripe.expire_session({}, payment.session_ref)
    stripe.deliver()
    assert (booking_of(payment).status, place(booking_of(payment).show, "A1").status) == (
        "released",
        "free",
    )


@pytest.mark.parametrize("order", ["in order", "reversed", "only the first", "none"])
@pytest.mark.parametrize(("paid", "ending"), [(True, ("paid", "confirmed")), (False, ("failed", "held"))])
def test_a_slow_payment_ends_right_whichever_of_its_events_come(stripe, payment, order, paid, ending):
    stripe.pay(payment.session_ref, slow=True)
    if order in ("in order", "only the first"):
        stripe.deliver()
        assert (fresh(payment).status, Ticket.objects.count()) == ("processing", 0)
    stripe.finish_slow_payment(payment.session_ref, paid=paid)
    if order in ("in order", "reversed"):
        stripe.deliver(reversed(stripe.take_events()))
    else:
        let_time_pass()
        sweep()
    assert (fresh(payment).status, booking_of(payment).status) == ending
    assert_books_agree()


def test_a_refund_that_fails_after_succeeding_is_owed_again_in_any_order_of_events(stripe):
    cancel_booking(booking=booking_of(bought(stripe)))
    stripe.take_events()
    sweep(but=["catch_up_with_stripe", "send_mail"])
    stripe.finish_refund(Refund.objects.get(status="succeeded").provider_ref, "failed")
    for events in permutations(stripe.take_events()):
        savepoint = transaction.savepoint()
        for event in events:
            stripe.deliver([event])
            sweep(but=["catch_up_with_stripe", "send_mail"])
        refund = Refund.objects.get()
        assert (refund.status, refund.payment.refunded_minor) == ("failed", 2500)
        assert "expired or canceled card" in refund.last_error
        transaction.savepoint_rollback(savepoint)


def test_a_refund_that_is_heard_of_before_its_payment_is_not_lost(stripe, payment, completed):
    stripe.refund_in_dashboard(completed["data"]["object"]["payment_intent"], 500)
    stripe.deliver()
    sweep()
    stripe.deliver([completed])
    sweep()
    assert (fresh(payment).refunded_minor, fresh(payment).review) == (500, "refunded_outside")


def test_a_dispute_is_flagged_and_followed_to_its_end(stripe):
    payment = bought(stripe)
    dispute = stripe.dispute(payment.charge_ref)
    stripe.deliver()
    sweep()
    assert (fresh(payment).review, fresh(payment).dispute_status) == ("disputed", "needs_response")
    stripe.close_dispute(dispute, "lost")
    stripe.deliver()
    sweep()
    assert (fresh(payment).dispute_status, booking_of(payment).status) == ("lost", "confirmed")
