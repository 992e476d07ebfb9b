"""No webhook is delivered in these tests."""

from datetime import timedelta

from django.utils import timezone

from bookings.models import ProviderEvent, ProviderFeed, Refund
from bookings.orders.refunds import cancel_booking, refund_amount
from bookings.payments.event_feed import catch_up_with_stripe
from bookings.payments.provider_refunds import retry_refund
from tests.helpers import booking_of, fresh, make_show, run_sweeps
from tests.payments.steps import assert_books_agree, bought, let_time_pass, sweep
from tests.races.racing import race


def test_dashboard_refunds_late_failures_and_disputes_are_all_found(stripe):
    show = make_show()
    refunded, bounced, disputed = (bought(stripe, seat, show=show) for seat in ("A1", "A2", "A3"))
    cancel_booking(booking=booking_of(bounced))
    run_sweeps()
    stripe.page_size = 2
    for amount in (100, 200, 300):
        stripe.refund_in_dashboard(refunded.charge_ref, amount)
    stripe.finish_refund(bounced.refunds.get().provider_ref, "failed")
    stripe.dispute(disputed.charge_ref)
    let_time_pass()
    run_sweeps()
    assert fresh(refunded).refunded_minor == 600
    assert bounced.refunds.get().status == "failed"
    assert fresh(disputed).review == "disputed"
    assert_books_agree()


def test_the_account_is_read_once_an_hour_however_many_machines_sweep(stripe, transactional_db):
    race(*[catch_up_with_stripe] * 8, expected=())
    catch_up_with_stripe()
    assert len(stripe.asked("events")) == 1
    assert ProviderFeed.objects.get().due_at > timezone.now() + timedelta(minutes=50)


def test_an_interrupted_pass_carries_on_from_its_page_and_the_next_takes_what_came_meanwhile(stripe):
    stripe.page_size = 2
    for number in range(6):
        stripe.emit("refund.created", {"payment_intent": f"pi_{number}"})
    stripe.fail("events", None, 429)
    catch_up_with_stripe()
    assert ProviderEvent.objects.count() == 2
    stripe.emit("refund.created", {"payment_intent": "pi_meanwhile"})
    let_time_pass()
    assert (catch_up_with_stripe(), ProviderEvent.objects.count()) == (2, 6)
    let_time_pass()
    catch_up_with_stripe()
    assert ProviderEvent.objects.count() == 7


def test_a_place_that_stripe_has_forgotten_starts_the_pass_again(stripe):
    catch_up_with_stripe()
    ProviderFeed.objects.update(cursor="evt_forgotten")
    stripe.emit("refund.created", {"payment_intent": "pi_1"})
    for _try in range(2):
        let_time_pass()
        catch_up_with_stripe()
    assert ProviderEvent.objects.count() == 1


def test_a_site_without_stripe_has_nothing_to_read(db, django_assert_num_queries):
    with django_assert_num_queries(0):
        assert catch_up_with_stripe() == 0


def test_a_sandbox_site_reads_the_account_only_if_it_once_took_money_there(stripe, settings):
    settings.PAYMENT_PROVIDER = "sandbox"
    assert (catch_up_with_stripe(), stripe.requests) == (0, [])
    settings.PAYMENT_PROVIDER = "stripe"
    bought(stripe)
    settings.PAYMENT_PROVIDER = "sandbox"
    assert catch_up_with_stripe() == 1


def test_a_pending_refund_is_asked_about_until_it_ends_and_can_be_retried(stripe, admin_user):
    stripe.new_refund_status = "pending"
    refund_amount(booking=booking_of(bought(stripe)), amount_minor=1000, nonce="once")
    sweep()
    refund = Refund.objects.get(status="sent")
    stripe.finish_refund(refund.provider_ref, "failed")
    let_time_pass()
    sweep()
    retry_refund(refund=Refund.objects.get(status="failed"), staff_id=admin_user.id)
    sweep()
    stripe.finish_refund(Refund.objects.get(status="sent").provider_ref, "succeeded")
    let_time_pass()
    sweep()
    assert list(Refund.objects.values_list("status", flat=True)) == ["replaced", "succeeded"]
    assert stripe.refunded() == [1000]
    assert_books_agree()


def test_a_debt_that_staff_have_already_paid_in_the_dashboard_is_not_paid_again(remote):
    payment = bought(remote)
    remote.refund(payment, 2000)
    cancel_booking(booking=booking_of(payment))
    sweep()
    assert remote.refunded() == [2000, 500]
    assert not Refund.objects.filter(status="failed").exists()
    assert_books_agree(remote.name)


def test_a_fraction_of_a_forint_refunded_in_the_dashboard_stops_nothing(stripe):
    payment = bought(stripe, currency="HUF", price=1000)
    for amount in (50, 10050):
        stripe.refund_in_dashboard(payment.charge_ref, amount)
    run_sweeps()
    assert (fresh(payment).refunded_minor, fresh(payment).due_at) == (100, None)
