"""The kinds of trouble on the "Needs attention" page: what each means, and its buttons."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import Model, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest

from bookings.admin.edit_pages import as_id
from bookings.admin.pages import may_view
from bookings.door import traffic
from bookings.errors import Refused
from bookings.mail.sender import held_up_mail
from bookings.models import Booking, Mail, Payment, Receiver, Refund
from bookings.payments import attention, provider_refunds
from bookings.roles import MAY_COMP, MAY_REFUND, MAY_REPORT
from bookings.upkeep.nightly import last_breaches
from bookings.webhooks import sender
from venues.models import Show
from venues.plans.changes import counted


@dataclass(frozen=True)
class Button:
    name: str
    label: str
    model: type[Model]
    # Takes the row, the staff id and what the page showed of the row. Raises Refused if it changed nothing.
    # A string that it returns is said in place of `done`.
    apply: Callable[[Any, int, str], object]
    done: str
    # If changing the row is not the permission that it takes.
    needs: str = ""

    @property
    def permission(self) -> str:
        return self.needs or f"bookings.change_{self.model._meta.model_name}"


@dataclass(frozen=True)
class Trouble:
    title: str
    advice: str
    model: type[Model]
    find: Callable[[], QuerySet[Any]]
    buttons: tuple[Button, ...]
    # A sentence on what waits behind the rows that are listed.
    extent: Callable[[], str] = lambda: ""


def _retry_one_mail(mail: Mail, _staff_id: int, _seen: str) -> None:
    if not attention.retry_mail(Mail.objects.filter(id=mail.id)):
        raise Refused("That mail has already been sent or given up.")


def _give_up_mail(mail: Mail, staff_id: int, _seen: str) -> str:
    attention.give_up_mail(mail=mail, staff_id=staff_id)
    was_under_way = Mail.objects.filter(id=mail.id, leased_until__gt=Now()).exists()
    return "The mail will not be tried again. One try was under way, and may arrive." if was_under_way else ""


def _mark_conflicts_seen(show: Show, _staff_id: int, seen: str) -> None:
    shown = [scan_id for each in seen.split()[: traffic.CONFLICTS_SHOWN] if (scan_id := as_id(each))]
    if not traffic.mark_seen(show_id=show.id, scan_ids=shown):
        raise Refused("Those have been marked as seen already.")


def _mark_handed_back(refund: Refund, staff_id: int, _seen: str) -> str:
    provider_refunds.mark_paid_by_hand(refund=refund, staff_id=staff_id)
    is_outside = refund.method in Payment.OUTSIDE_THE_TILL
    return "The refund is recorded as paid back. It is in no cash-up." if is_outside else ""


def _waiting_mail() -> str:
    return f"Waiting in all: {counted(Mail.objects.filter(due_at__isnull=False).count(), 'mail')}."


RETRY_REFUND = Button(
    "retry-refund",
    "Try again",
    Refund,
    lambda refund, staff_id, _seen: provider_refunds.retry_refund(refund=refund, staff_id=staff_id),
    "The refund is being sent again.",
)
PAID_BY_HAND = Button(
    "paid-by-hand",
    "I have paid it by hand",
    Refund,
    lambda refund, staff_id, _seen: provider_refunds.mark_paid_by_hand(refund=refund, staff_id=staff_id),
    "The refund is recorded as paid by hand.",
)
HANDED_BACK = Button(
    "handed-back",
    "I have handed it back",
    Refund,
    _mark_handed_back,
    "The refund is recorded as handed back, and is in your cash-up.",
)
SEND_REFUND = Button(
    "send-refund",
    "Try now",
    Refund,
    lambda refund, _staff_id, _seen: attention.send_refund_now(refund=refund),
    "The refund is next in line. It leaves this list once it has been sent.",
)
ASK_ABOUT_REFUND = Button(
    "ask-about-refund",
    "Ask the provider now",
    Refund,
    lambda refund, _staff_id, _seen: attention.ask_about_refund_now(refund=refund),
    "The provider is being asked. The refund leaves this list once it has been paid.",
)
CANCEL_TEST_BOOKING = Button(
    "cancel-test-booking",
    "Cancel the booking",
    Booking,
    lambda booking, staff_id, _seen: attention.cancel_test_booking(booking=booking, staff_id=staff_id),
    "The booking is cancelled.",
    needs=MAY_REFUND,
)
KEEP_TEST_TICKETS = Button(
    "keep-test-tickets",
    "Keep the tickets",
    Booking,
    lambda booking, staff_id, _seen: attention.keep_test_tickets(booking=booking, staff_id=staff_id),
    "The door will accept those tickets.",
    needs=MAY_COMP,
)
REVIEWED = Button(
    "reviewed",
    "Mark as dealt with",
    Payment,
    lambda payment, staff_id, seen: attention.mark_reviewed(payment=payment, seen=seen, staff_id=staff_id),
    "The payment is marked as dealt with.",
)
ASK_PROVIDER = Button(
    "ask-provider",
    "Ask the provider now",
    Payment,
    lambda payment, _staff_id, _seen: attention.ask_provider_now(payment=payment),
    "The provider is being asked. The payment leaves this list once it has a result.",
)
DISMISS_REFUSALS = Button(
    "dismiss-refusals",
    "Dismiss all with this error",
    Payment,
    lambda payment, _staff_id, _seen: attention.dismiss_refusals(payment=payment),
    "The refusals with that error are dismissed.",
)
CONFLICTS_SEEN = Button(
    "conflicts-seen",
    "Mark as seen",
    Show,
    _mark_conflicts_seen,
    "They are marked as seen, and stay on the show's page of entries.",
    needs="venues.change_show",
)
RETRY_MAIL = Button("retry-mail", "Try again", Mail, _retry_one_mail, "The mail is being sent again.")
RETRY_WEBHOOKS = Button(
    "retry-webhooks",
    "Send again",
    Receiver,
    lambda receiver, _staff_id, _seen: sender.send_again(
        receiver=receiver, deliveries=sender.undelivered(receiver)
    ),
    "Its events are being sent again. If they keep failing, it is back here within an hour.",
)
GIVE_UP_WEBHOOKS = Button(
    "give-up-webhooks",
    "Give up",
    Receiver,
    lambda receiver, _staff_id, _seen: sender.give_up(receiver=receiver),
    "Those events will not be tried again. New ones will, until you turn the webhook off.",
)
GIVE_UP_MAIL = Button("give-up-mail", "Give up", Mail, _give_up_mail, "The mail will not be sent.")

TROUBLES = [
    Trouble(
        "The mail server cannot be used",
        "Mail is paused, and none is lost: the site tries every half minute, and sends all of it once the "
        "server works. Show the error to whoever runs the site, who should check EMAIL_URL, EMAIL_FROM and "
        "the mail account. Buyers have their tickets on the booking's page meanwhile.",
        Mail,
        held_up_mail,
        (RETRY_MAIL, GIVE_UP_MAIL),
        _waiting_mail,
    ),
    Trouble(
        "The payment provider is not answering",
        "The last call about each of these failed, so buyers may be unable to pay. The site keeps asking. "
        "If this lasts, check the provider's status page, and show the error to whoever runs the site.",
        Payment,
        attention.unanswered_payments,
        (ASK_PROVIDER,),
    ),
    Trouble(
        "Tickets bought with test money",
        "These were booked with a test key or in the sandbox, so nothing was paid, and the door refuses "
        "them. Cancel a booking to put its places back on sale: the test money is not paid out. "
        "Or keep its tickets as a gift.",
        Booking,
        attention.unpaid_bookings,
        (CANCEL_TEST_BOOKING, KEEP_TEST_TICKETS),
    ),
    Trouble(
        "People let in on a used or void ticket",
        "A door's phone was offline, and could not know. Open the show to see each ticket, with its doors "
        "and times.",
        Show,
        traffic.shows_with_unseen_conflicts,
        (CONFLICTS_SEEN,),
    ),
    Trouble(
        "Refunds that failed",
        "The provider could not pay these back, and the buyer is still owed. Remove the cause, such "
        "as a low balance, and try again. Or pay the buyer another way, and say so here.",
        Refund,
        attention.failed_refunds,
        (RETRY_REFUND, PAID_BY_HAND),
    ),
    Trouble(
        "Refunds to be paid back by hand",
        "These were paid at the counter, by bank transfer, to an agent or in the previous system, so the "
        "site cannot send them. Pay each back the way that it was paid, or have its agent do so, and say "
        "so here.",
        Refund,
        attention.refunds_to_collect,
        (HANDED_BACK,),
    ),
    Trouble(
        "Refunds that wait for a dispute",
        "Do not pay these by hand. If you win the dispute, the site sends them. If you lose it, the buyer's "
        "bank has paid them.",
        Refund,
        attention.disputed_refunds,
        (),
    ),
    Trouble(
        "Money that went back twice",
        "A refund was paid by hand or sent, and then the same money went back at the provider or by a lost "
        "dispute. Both are in the books. Unless the second was meant, ask the buyer to return one.",
        Payment,
        lambda: attention.payments_to_review().filter(review=Payment.Review.OVERPAID),
        (REVIEWED,),
    ),
    Trouble(
        "Refunds that have not been sent",
        "The site keeps trying, so do not pay these by hand. If there is an error, check the provider's keys "
        "and status. If there is none, check that the site's background tasks are running.",
        Refund,
        attention.overdue_refunds,
        (SEND_REFUND,),
    ),
    Trouble(
        "Refunds that the provider has not paid yet",
        "The provider has accepted these, so do not pay them by hand. Remove the cause, and it pays them.",
        Refund,
        attention.held_up_refunds,
        (ASK_ABOUT_REFUND,),
    ),
    Trouble(
        "Payments disputed",
        "The buyer's bank has challenged these. Answer in the provider's dashboard before its deadline. "
        "A lost dispute counts as a refund. It voids no tickets: if they should go, cancel the booking.",
        Payment,
        lambda: attention.payments_to_review().filter(review=Payment.Review.DISPUTED),
        (REVIEWED,),
    ),
    Trouble(
        "Payments refunded at the provider",
        "Someone refunded these in the provider's dashboard, which voids no tickets. If they should go, "
        "cancel the booking: no more than was paid ever goes back.",
        Payment,
        lambda: attention.payments_to_review().filter(review=Payment.Review.REFUNDED_OUTSIDE),
        (REVIEWED,),
    ),
    Trouble(
        "Payments that the provider does not know",
        "The site has stopped asking about these. They were probably started on another Stripe account. "
        "Look them up there, and pay back any money that bought no tickets.",
        Payment,
        lambda: attention.payments_to_review().filter(review=Payment.Review.MISSING),
        (REVIEWED,),
    ),
    Trouble(
        "Payments that are stuck",
        "The provider has given no result long after the hold ended, or cannot be asked. Look them up in its "
        "dashboard, and check its keys. If money does arrive, the buyer gets tickets or a refund.",
        Payment,
        attention.stuck_payments,
        (ASK_PROVIDER,),
    ),
    Trouble(
        "Buyers who could not start paying",
        "The provider refused to open its page, so no one was charged. Its reason is under each, and may "
        "stop every sale: correct the cause and try a purchase.",
        Payment,
        attention.refused_payments,
        (DISMISS_REFUSALS,),
    ),
    Trouble(
        "Mail that has not been delivered",
        "If the mail server refused the address or the mail, reach the buyer another way and give up. "
        "With no error, check that the mail server and the background tasks are running.",
        Mail,
        attention.troubled_mail,
        (RETRY_MAIL, GIVE_UP_MAIL),
    ),
    Trouble(
        "Webhooks that are not arriving",
        "Show the error to whoever runs the receiver. Each event is tried for three days, and can be sent "
        "again for a month. Sales and other receivers are not held up.",
        Receiver,
        sender.troubled_receivers,
        (RETRY_WEBHOOKS, GIVE_UP_WEBHOOKS),
    ),
]
BUTTONS = list({button.name: button for trouble in TROUBLES for button in trouble.buttons}.values())


def visible_troubles(request: HttpRequest) -> list[Trouble]:
    return [trouble for trouble in TROUBLES if may_view(request, trouble.model)]


def visible_breaches(request: HttpRequest) -> list[str]:
    return last_breaches() if request.user.has_perm(MAY_REPORT) else []
