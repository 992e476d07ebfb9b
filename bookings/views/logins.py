"""Who is signed in, from a signed cookie. It has what the busy pages show, so that they need no query."""

from typing import NamedTuple

from django.core import signing
from django.db.models import Q
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from bookings.customers import memberships
from bookings.models import Code, Customer
from bookings.views import buyers
from venues.models import MembershipPlan, Show
from venues.organiser import current_organiser

COOKIE = "account"


class Login(NamedTuple):
    """Only a hint. Whatever is private, or has a price, asks `whose`."""

    customer_id: int
    key: str
    name: str
    email: str
    # The id of each plan that they are a member of, with its end in seconds of the epoch.
    plans: list[list[int]]

    @property
    def whose(self) -> Q:
        return Q(id=self.customer_id, login_key=self.key, merged_into=None)


def read(request: HttpRequest) -> Login | None:
    if not (cookie := request.COOKIES.get(COOKIE)):
        return None
    try:
        return Login(*signing.loads(cookie, salt=__name__, max_age=buyers.COOKIE_SECONDS))
    except signing.BadSignature:
        return None


def customer_of(request: HttpRequest) -> Customer | None:
    login = read(request)
    return Customer.objects.filter(login.whose).first() if login else None


def remember(response: HttpResponseBase, customer: Customer) -> None:
    theirs = memberships.of(customer.id).filter(ends_at__gt=Now()).values_list("plan", "ends_at")
    plans = [[plan_id, int(ends_at.timestamp())] for plan_id, ends_at in dict(theirs).items()]
    login = Login(customer.id, customer.login_key, customer.name, customer.email, plans)
    buyers.set_cookie(response, COOKIE, signing.dumps(login, salt=__name__, compress=True))


def forget(response: HttpResponseBase) -> None:
    response.delete_cookie(COOKIE, samesite="Lax")


def details(request: HttpRequest) -> dict[str, str]:
    """To start a pay form with."""
    return {"name": login.name, "email": login.email} if (login := read(request)) else {}


def plan_for(request: HttpRequest, show: Show) -> MembershipPlan | None:
    """For drawing a page."""
    if not (plans := current_organiser().plans) or not (login := read(request)):
        return None
    running = {plan_id for plan_id, until in login.plans if until > timezone.now().timestamp()}
    return memberships.best_for([plan for plan in plans if plan.id in running], show)


def member_code(request: HttpRequest, show: Show) -> Code | None:
    """For a hold."""
    return memberships.code_for(login.whose, show) if (login := read(request)) else None
