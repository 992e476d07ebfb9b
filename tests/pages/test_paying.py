from datetime import timedelta

import pytest
from django.core.exceptions import EmptyResultSet
from django.db.models.sql.compiler import SQLCompiler
from django.utils import timezone

from bookings.models import Booking, Payment, Refund, SandboxRefund, SandboxSession, Ticket
from bookings.orders import purchases
from bookings.orders.cancellations import cancel_show
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import (
    come_back,
    hold_seats,
    make_show,
    pass_deadline,
    place,
    press,
    run_sweeps,
    start_paying,
)


@pytest.fixture
def held(ann, show):
    return ann.choose(ann.open(show), "A1")


def reload(visitor):
    return visitor.get(Booking.objects.order_by("id").first().get_absolute_url())


def open_provider(visitor, page, **details):
    return visitor.submit(page, "pay", **{"name": "Ann", "email": "ann@example.com"} | details)


def test_paying_gives_tickets_and_one_mail(ann, held, mailoutbox):
    page = ann.pay(held)
    run_sweeps()
    assert page.state == "confirmed"
    assert Ticket.objects.get().printed_code in page.text
    assert "pay" not in page.forms
    assert [mail.to for mail in mailoutbox] == [["ann@example.com"]]


def test_query_counts_of_a_whole_purchase(ann, bob, settings, django_assert_num_queries):
    settings.SNAPSHOT_SECONDS = 3600
    show = make_show(rows="", standing=10)
    bob.pay(bob.submit(bob.open(show), "quantity"))
    page = ann.open(show)
    # Each step includes the pages that it leads to, and two for each transaction.
    with django_assert_num_queries(9):
        page = ann.submit(page, "quantity")
    with django_assert_num_queries(12):
        page = open_provider(ann, page)
    with django_assert_num_queries(18):
        assert ann.submit(page, "sandbox", outcome="paid").state == "confirmed"


def test_a_plain_purchase_builds_no_query_that_it_does_not_send(ann, bob, settings, monkeypatch):
    """One that asks for nothing, such as `id__in=[]`, is in no count, but costs as much to build."""
    show, build, wasted = make_show(), SQLCompiler.as_sql, []
    settings.SNAPSHOT_SECONDS = 1000
    bob.pay(bob.choose(bob.open(show), "B1"))

    def watch(compiler, *args, **kwargs):
        try:
            return build(compiler, *args, **kwargs)
        except EmptyResultSet:
            wasted.append(compiler.query.model)
            raise

    monkeypatch.setattr(SQLCompiler, "as_sql", watch)
    assert (ann.pay(ann.choose(ann.open(show), "A1")).state, wasted) == ("confirmed", [])


def test_every_page_of_a_purchase_has_the_sandbox_banner(ann, show, held):
    for page in (ann.get("/"), ann.open(show), held, open_provider(ann, held), ann.get("/nothing/")):
        assert "no real money moves" in page.text


def test_a_free_booking_skips_the_provider(ann):
    held = ann.choose(ann.open(make_show(price=0)), "A1")
    assert [open_provider(ann, held).state for _click in range(2)] == ["confirmed"] * 2
    assert (Payment.objects.count(), Ticket.objects.count()) == (0, 1)


def test_opening_the_pay_page_twice_opens_one_and_leaves_the_booking_held(ann, held):
    assert (
        open_provider(ann, held).forms["sandbox"].action == open_provider(ann, held).forms["sandbox"].action
    )
    assert reload(ann).state == "held"


def test_a_declined_card_then_a_good_one_is_the_same_seat_and_one_charge(ann, show, held):
    declined = ann.pay(held, "declined")
    assert (declined.state, "did not go through" in declined.text) == ("held", True)
    assert ann.pay(declined).state == "confirmed"
    assert SandboxSession.objects.filter(status="paid").count() == 1
    assert Ticket.objects.get().place == place(show, "A1")


def test_abandoning_leads_back_to_the_hold(ann, held):
    back = ann.pay(held, "abandoned")
    assert (back.state, back.forms["pay"].values["name"]) == ("held", ["Ann Example"])
    assert ann.pay(back).state == "confirmed"


def test_a_buyer_who_never_comes_back_gets_tickets_from_the_sandboxs_news(ann, held):
    ann.send(open_provider(ann, held), "sandbox", outcome="paid")
    assert not Ticket.objects.exists()
    run_sweeps()
    assert reload(ann).state == "confirmed"


def test_a_buyer_back_before_the_news_sees_confirming_and_cannot_pay_again(ann, held):
    page = ann.pay(held, "late")
    run_sweeps()
    assert (page.state, "pay" in page.forms) == ("confirming", False)
    assert open_provider(ann, held).state == "confirming"
    pass_deadline(Booking.objects.get())
    assert reload(ann).state == "confirmed"
    assert Payment.objects.count() == 1


def test_a_late_payment_for_a_seat_that_has_gone_is_refunded_and_the_buyer_told(
    ann, bob, show, held, mailoutbox
):
    ann.pay(held, "late")
    pass_deadline(Booking.objects.get())
    assert bob.pay(bob.choose(bob.open(show), "A1"), email="bob@example.com").state == "confirmed"
    run_sweeps()
    run_sweeps()
    page = reload(ann)
    assert (page.state, "the places had gone" in page.text) == ("refunded", True)
    assert SandboxRefund.objects.get().amount_minor == 2500
    (letter,) = [mail for mail in mailoutbox if mail.to == ["ann@example.com"]]
    assert "€25.00" in letter.body


def test_not_charged_is_said_only_once_the_provider_confirms_it(ann, held):
    provider = open_provider(ann, held)
    Booking.objects.update(expires_at=timezone.now())
    page = reload(ann)
    assert (page.state, "not charged" in page.text, "full refund" in page.text) == ("expired", False, True)
    run_sweeps()
    assert "You were not charged." in reload(ann).text
    assert ann.submit(provider, "sandbox", outcome="paid").state == "expired"


def test_paying_for_an_older_choice_is_refunded_and_the_new_one_stays_held(ann, show, held):
    provider = open_provider(ann, held)
    ann.choose(ann.open(show), "A1", "A2")
    page = ann.submit(provider, "sandbox", outcome="paid")
    assert (page.state, "earlier choice" in page.text, Ticket.objects.count()) == ("held", True, 0)
    assert ann.pay(page).state == "confirmed"
    assert (Ticket.objects.count(), Refund.objects.get().amount_minor) == (2, 2500)


def test_a_stale_tab_cannot_pay_a_total_that_it_never_showed(ann, show, held):
    ann.choose(ann.open(show), "A1", "A2")
    page = open_provider(ann, held)
    assert (page.status, "Pay €50.00" in page.text, Payment.objects.count()) == (409, True, 0)


def test_starting_to_pay_extends_a_hold_once_to_a_third_of_its_time(ann, held):
    start = Booking.objects.get().expires_at
    open_provider(ann, held)
    assert Booking.objects.get().expires_at == start

    Booking.objects.update(expires_at=timezone.now() + timedelta(seconds=100))
    before = timezone.now()
    open_provider(ann, held)
    assert before <= Booking.objects.get().expires_at - timedelta(seconds=200) <= timezone.now()

    Booking.objects.update(expires_at=(last := timezone.now() + timedelta(seconds=100)))
    open_provider(ann, held)
    assert Booking.objects.get().expires_at == last


def test_an_expired_hold_cannot_be_paid(ann, held):
    pass_deadline(Booking.objects.get())
    page = open_provider(ann, held)
    assert (page.status, page.state, Payment.objects.count()) == (409, "expired", 0)


def test_a_hold_for_a_cancelled_show_cannot_be_paid(ann, show, held):
    cancel_show(show_id=show.id)
    page = open_provider(ann, held)
    assert (page.status, page.state, Payment.objects.count()) == (409, "released", 0)


def test_releasing_frees_the_seat_and_twice_is_once(ann, show, held):
    assert [ann.submit(held, "release").state for _click in range(2)] == ["released"] * 2
    assert place(show, "A1").status == "free"


def test_a_paid_booking_cannot_be_released(ann, held):
    ann.pay(held)
    page = ann.submit(held, "release")
    assert (page.status, page.state) == (409, "confirmed")


def test_ticket_types_are_chosen_on_the_booking_page(ann, show):
    child = TicketTypeFactory(name="Child", position=1)
    PriceFactory(show=show, zone=show.venue.zones.get(name="Stalls"), ticket_type=child, amount_minor=1000)
    page = ann.choose(ann.open(show), "A1", "A2")
    first = next(name for name in page.forms["types"].values if name.startswith("type_"))
    assert ann.submit(page, "types", **{first: "999999"}).status == 400
    for _click in range(2):
        changed = ann.submit(page, "types", **{first: str(child.id)})
        assert (changed.status, "Pay €35.00" in changed.text) == (200, True)
    assert changed.text.index("Seat 1") < changed.text.index("Seat 2")
    assert "Pay €60.00" in ann.choose(ann.open(show), "A1", "A2", "A3").text


@pytest.mark.parametrize(
    ("details", "reason"),
    [
        ({"name": " "}, "Give a name."),
        ({"name": "A\0nn"}, "cannot be printed"),
        ({"name": "x" * 201}, "at most 200"),
        ({"email": "ann@example"}, "does not look right"),
        ({"email": "ann@example.com\nBcc: bob@example.com"}, "does not look right"),
    ],
)
def test_bad_details_are_refused_and_the_hold_stays(ann, held, details, reason):
    page = open_provider(ann, held, **details)
    assert (page.status, page.state, reason in page.text) == (400, "held", True)
    assert not Payment.objects.exists()


def test_the_sandbox_page_is_gone_when_the_sandbox_is_off(ann, held, settings):
    provider = open_provider(ann, held)
    assert ann.submit(provider, "sandbox", outcome="stolen").status == 400
    settings.PAYMENT_PROVIDER = ""
    assert ann.submit(provider, "sandbox", outcome="paid").status == 404


def test_a_late_payment_that_settles_while_the_page_is_read_is_not_called_refunded(db, client, monkeypatch):
    booking = hold_seats(make_show(), "A1")
    press(payment := start_paying(booking))
    pass_deadline(booking)
    read_payments = purchases.payments_for

    def settle_first(found):
        monkeypatch.setattr(purchases, "payments_for", read_payments)
        come_back(payment)
        return read_payments(found)

    monkeypatch.setattr(purchases, "payments_for", settle_first)
    assert 'data-status="confirming"' in client.get(booking.get_absolute_url()).text
    assert 'data-status="confirmed"' in client.get(booking.get_absolute_url()).text
