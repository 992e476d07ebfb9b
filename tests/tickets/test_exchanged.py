"""What buyers and holders are told after an exchange."""

from bookings.models import Refund
from bookings.orders.cancellations import cancel_show, outlook
from bookings.orders.refunds import cancel_booking
from bookings.payments.provider_refunds import mark_paid_by_hand, retry_refund
from bookings.tickets.transfers import pass_on
from tests.helpers import make_show, run_sweeps
from tests.orders.steps import clerk, hold_at_counter, move, sell
from tests.tickets.reading import booked, text_of, valid


def words(message):
    return " ".join(text_of(message).split())


def test_the_holder_of_an_exchanged_ticket_is_told_what_became_of_it(post):
    booking = booked()
    pass_on(booking=booking, ticket_id=valid(booking)[0].id, name="Bob", email="bob@example.com")
    post.deliver()
    move(booking, make_show(), "A1")
    (told,) = [words(each) for each in post.deliver() if each.recipients == ["bob@example.com"]]
    assert "has been exchanged at the box office" in told
    assert "taken back" not in told


def test_cash_that_moved_to_a_cancelled_show_is_to_be_collected(post, client):
    show = make_show()
    new = move(sell(hold_at_counter(make_show(), "A1"), email="jo@example.com"), show, "A1")
    post.deliver()
    assert outlook(show.id).to_collect == 1
    cancel_show(show_id=show.id)
    run_sweeps()
    post.deliver()
    assert "€25.00 was paid at the counter. Please collect" in words(post.received[-1])
    assert "Please collect the money at the box office." in client.get(new.get_absolute_url()).text
    mark_paid_by_hand(refund=Refund.objects.get(status="to_collect"), staff_id=clerk())
    assert "Paid back by the box office." in client.get(new.get_absolute_url()).text


def test_the_page_follows_moved_money_through_a_failed_refund_and_its_second_try(db, client):
    new = move(booked(), make_show(), "A1")
    cancel_booking(booking=new)
    Refund.objects.filter(status="owed").update(status="failed", due_at=None)
    assert "The refund did not go through." in client.get(new.get_absolute_url()).text
    retry_refund(refund=Refund.objects.get(status="failed"), staff_id=clerk())
    assert "The refund is on its way." in client.get(new.get_absolute_url()).text
