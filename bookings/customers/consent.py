"""Consent to news. It is given only by someone who has shown that the address is theirs, or through staff."""

from datetime import timedelta

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from bookings.customers import links, records
from bookings.db import locks, transactions
from bookings.errors import Outdated, Refused
from bookings.models import Consent, Customer, Mail
from bookings.outbox import queue_for_address
from venues.organiser import current_organiser

ONE_REQUEST_PER = timedelta(hours=1)


def standing() -> QuerySet[Consent]:
    """For each address, the newest decision if that was yes."""
    newest = Consent.objects.filter(customer=OuterRef("customer")).order_by("-id").values("id")[:1]
    return Consent.objects.filter(is_given=True, id=Subquery(newest)).exclude(customer__email="")


def of(customer: Customer) -> Consent | None:
    return standing().filter(customer__in=records.family(customer.survivor)).last()


def ticked_at_checkout(*, email: str, language: str, wording: str, signed_in: Customer | None) -> None:
    """Anyone can type any address there. Unless its owner is signed in, they are asked by mail."""
    if not current_organiser().news_wording:
        return
    is_theirs = signed_in and signed_in.email.lower() == email.lower()
    if signed_in and is_theirs and wording == current_organiser().news_wording:
        give(customer=signed_in, wording=wording, source=Consent.Source.ACCOUNT)
    else:
        queue_for_address(Mail.Kind.CONSENT, email, language=language, every=ONE_REQUEST_PER)


@transactions.whole_transaction
def confirm(*, token: str, wording: str) -> Customer:
    locks.lock_shows([])
    customer = links.owner_of(links.spend(token, Mail.Kind.CONSENT))
    _give(customer, wording, Consent.Source.LINK, None)
    return customer


@transactions.whole_transaction
def give(*, customer: Customer, wording: str, source: str, staff_id: int | None = None) -> None:
    """`wording` is what was on the screen."""
    locks.lock_shows([])
    _give(customer, wording, source, staff_id)


def _give(customer: Customer, wording: str, source: str, staff_id: int | None) -> None:
    if not wording or wording != current_organiser().news_wording:
        raise Outdated(_("The wording has changed. Please read it again."))
    if not locks.lock_customers([customer.id])[0].email:
        raise Refused("They have no e-mail address to send news to.")
    if not standing().filter(customer=customer).exists():
        customer.consents.create(is_given=True, wording=wording, source=source, staff_id=staff_id)


@transactions.whole_transaction
def withdraw(*, customer: Customer, source: str, staff_id: int | None = None) -> None:
    """For every address that they have had. Twice is once."""
    locks.lock_shows([])
    theirs = list(records.family(customer.survivor).values_list("id", flat=True))
    locks.lock_customers(theirs)
    Consent.objects.bulk_create(
        Consent(customer_id=each.customer_id, is_given=False, source=source, staff_id=staff_id)
        for each in standing().filter(customer__in=theirs)
    )


def customer_with(token: str) -> Customer | None:
    """By the token in `Customer.news_path`."""
    customer_id, _dot, secret = token.partition(".")
    customer = Customer.objects.filter(id=customer_id).first()
    return customer if customer and constant_time_compare(secret, customer.token) else None
