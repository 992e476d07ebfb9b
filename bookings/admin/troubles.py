"""The kinds of trouble on the "Needs attention" page: what each means, and its remedies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import Model, QuerySet
from django.http import HttpRequest

from bookings.admin.pages import may_view
from bookings.errors import Refused
from bookings.models import Mail, Payment, Refund
from bookings.payments import attention, refunds
from bookings.roles import MAY_REPORT
from bookings.upkeep.nightly import last_breaches


@dataclass(frozen=True)
class Remedy:
    name: str
    label: str
    model: type[Model]
    # Takes the row, the staff id and what the page showed of the row.
    apply: Callable[[Any, int, str], object]
    done: str
    # Whether the row gets the button.
    suits: Callable[[Any], bool] = lambda _row: True

    @property
    def permission(self) -> str:
        return f"bookings.change_{self.model._meta.model_name}"


@dataclass(frozen=True)
class Trouble:
    title: str
    advice: str
    model: type[Model]
    find: Callable[[], QuerySet[Any]]
    remedies: tuple[Remedy, ...]


def _retry_one_mail(mail: Mail, _staff_id: int, _seen: str) -> None:
    if not attention.retry_mail(Mail.objects.filter(id=mail.id)):
        raise Refused("That mail has already been sent or given up.")


RETRY_REFUND = Remedy(
    "retry-refund",
    "Try again",
    Refund,
    lambda refund, staff_id, _seen: refunds.retry_refund(refund=refund, staff_id=staff_id),
    "The refund is being sent again.",
    suits=lambda refund: bool(refund.payment.provider),
)
PAID_BY_HAND = Remedy(
    "paid-by-hand",
    "I have paid it by hand",
    Refund,
    lambda refund, staff_id, _seen: refunds.mark_paid_by_hand(refund=refund, staff_id=staff_id),
    "The refund is recorded as paid by hand.",
)
SEND_REFUND = Remedy(
    "send-refund",
    "Try now",
    Refund,
    lambda refund, _staff_id, _seen: attention.send_refund_now(refund=refund),
    "The refund is next in line. It leaves this list once it has been sent.",
)
REVIEWED = Remedy(
    "reviewed",
    "Mark as dealt with",
    Payment,
    lambda payment, staff_id, seen: attention.mark_reviewed(payment=payment, seen=seen, staff_id=staff_id),
    "The payment is marked as dealt with.",
)
ASK_PROVIDER = Remedy(
    "ask-provider",
    "Ask the provider now",
    Payment,
    lambda payment, _staff_id, _seen: attention.ask_provider_now(payment=payment),
    "The provider is being asked. The payment leaves this list once it has a result.",
)
DISMISS_REFUSALS = Remedy(
    "dismiss-refusals",
    "Dismiss all with this error",
    Payment,
    lambda payment, _staff_id, _seen: attention.dismiss_refusals(payment=payment),
    "The refusals with that error are dismissed.",
)
RETRY_MAIL = Remedy("retry-mail", "Try again", Mail, _retry_one_mail, "The mail is being sent again.")
GIVE_UP_MAIL = Remedy(
    "give-up-mail",
    "Give up",
    Mail,
    lambda mail, staff_id, _seen: attention.give_up_mail(mail=mail, staff_id=staff_id),
    "The mail will not be sent.",
)

TROUBLES = [
    Trouble(
        "Refunds that failed",
        "The provider could not pay these back, and the buyer is still owed. Remove the cause, such "
        "as a low balance, and try again. Or pay the buyer another way, and say so here. "
        "What was paid at the counter can only be paid back by hand.",
        Refund,
        attention.failed_refunds,
        (RETRY_REFUND, PAID_BY_HAND),
    ),
    Trouble(
        "Refunds not sent after an hour",
        "The site keeps trying, so do not pay these by hand. If there is an error, check the provider's keys "
        "and status. If there is none, check that the site's background tasks are running.",
        Refund,
        attention.overdue_refunds,
        (SEND_REFUND,),
    ),
    Trouble(
        "Payments disputed",
        "The buyer's bank has challenged these. Answer in the provider's dashboard before its deadline. "
        "The dispute itself does not void any tickets.",
        Payment,
        lambda: attention.payments_to_review().filter(review=Payment.Review.DISPUTED),
        (REVIEWED,),
    ),
    Trouble(
        "Payments refunded at the provider",
        "Someone refunded these in the provider's dashboard, which voids no tickets. If they should go, "
        "cancel the booking: no more than was paid ever goes back.",
        Payment,
        lambda: attention.payments_to_review().exclude(review=Payment.Review.DISPUTED),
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
        "The provider refused to open its page, so no one was charged. Wrong keys are the usual cause, and "
        "stop every sale: correct the cause, restart the site and try a purchase.",
        Payment,
        attention.refused_payments,
        (DISMISS_REFUSALS,),
    ),
    Trouble(
        "Mail that has not been delivered",
        "If the mail server could not be used, check EMAIL_URL and try again. If it refused the address, "
        "reach the buyer another way and give up. With no error, check that background tasks are running.",
        Mail,
        attention.troubled_mail,
        (RETRY_MAIL, GIVE_UP_MAIL),
    ),
]
REMEDIES = list({remedy.name: remedy for trouble in TROUBLES for remedy in trouble.remedies}.values())


def visible_troubles(request: HttpRequest) -> list[Trouble]:
    return [trouble for trouble in TROUBLES if may_view(request, trouble.model)]


def visible_breaches(request: HttpRequest) -> list[str]:
    return last_breaches() if request.user.has_perm(MAY_REPORT) else []
