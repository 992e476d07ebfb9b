"""Short ways to sign in, to read a mailed link, and to be a member."""

import re
from datetime import timedelta

from django.core import mail
from django.utils import timezone

from bookings.customers import memberships
from bookings.mail.sender import send_mail
from bookings.models import Customer, Mail, Membership
from tests.visitor import Visitor
from venues.models import MembershipPlan, OrganiserSettings
from venues.organiser import note_fund_change, reload_organiser

ANN, BOB = "ann@example.com", "bob@example.com"
MARKUP = '"><script>x()</script>'


def set_up(**values):
    note_fund_change()
    OrganiserSettings.objects.update(**values)
    reload_organiser()


def letters(kind):
    """Sends what waits of that kind. Tickets are left, as drawing them is slow."""
    Mail.objects.filter(status="waiting").exclude(kind=kind).update(status="sent", due_at=None)
    before = len(mail.outbox)
    send_mail()
    return mail.outbox[before:]


def mailed_link(kind, to):
    (letter,) = letters(kind)
    assert letter.to == [to]
    return re.search(r"http://testserver(/(?:sign-in|news|memberships)/\S*)", letter.body)[1]


def ask_for_link(visitor, email=ANN, path="/account/"):
    visitor.submit(visitor.get(path), "sign-in", email=email)
    return mailed_link("sign_in", email)


def sign_in(email=ANN, visitor=None):
    visitor = visitor or Visitor()
    assert visitor.send(visitor.get(ask_for_link(visitor, email)), "enter").status_code == 303
    return visitor


def is_signed_in(visitor):
    return "details" in visitor.get("/account/").forms


def make_plan(**terms):
    plan = MembershipPlan.objects.create(**{"name": "Friend", "price_minor": 4000, "percent_off": 20} | terms)
    memberships.save_terms(plan)
    reload_organiser()
    return plan


def make_member(plan, email=ANN, name="Ann Example"):
    customer, _is_new = Customer.objects.get_or_create(email=email, defaults={"name": name})
    since = timezone.now() - timedelta(days=1)
    membership = memberships.lasting(Membership(customer=customer, plan=plan), since, since + timedelta(365))
    membership.save()
    return membership
