"""Who is a member, and what that gives them.

A member gets a code of their own for each show, with as many uses as the plan has tickets. So the rules of
codes count their tickets, return them when a hold ends, and keep the price of a hold.
"""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from decimal import Decimal

from dateutil.relativedelta import relativedelta
from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings import modes
from bookings.customers import records
from bookings.db import locks, transactions
from bookings.db.leases import BATCH
from bookings.errors import Invalid
from bookings.inventory.stock import make_counters
from bookings.models import (
    Code,
    Customer,
    Item,
    LedgerEntry,
    Mail,
    Membership,
    Payment,
    PaymentPart,
    Promotion,
)
from bookings.outbox import queue
from venues.models import MembershipPlan, Show, Venue
from venues.money import format_rate
from venues.organiser import current_organiser, note_fund_change
from venues.times import DAY, format_local

# Or a quarter of its time, if it is a short one.
REMINDED_BEFORE = timedelta(days=30)


def save_terms(plan: MembershipPlan) -> None:
    """After a plan was stored. Its promotion is what prices a member's tickets."""
    terms = {"name": plan.name, "percent_off": plan.percent_off, "opens_early": plan.early_days > 0}
    Promotion.objects.update_or_create(plan=plan, defaults=terms)
    note_fund_change()


def of(customer_id: int) -> QuerySet[Membership]:
    """Past, present and to come, with those of merged duplicates."""
    theirs = Customer.objects.filter(Q(id=customer_id) | Q(merged_into=customer_id))
    return Membership.objects.filter(_paid_for(), customer__in=theirs)


def _paid_for() -> Q:
    """On a live site, test money has bought none."""
    tests = PaymentPart.objects.filter(
        item=OuterRef("item"), payment__mode=Payment.Mode.TEST, payment__applied=True
    )
    return Q(~Exists(tests), is_refunded=False) if modes.is_live() else Q(is_refunded=False)


def running() -> Q:
    return _paid_for() & Q(starts_at__lte=Now(), ends_at__gt=Now())


def opens_at(plan: MembershipPlan, show: Show) -> datetime | None:
    return show.sale_opens_at and show.sale_opens_at - timedelta(days=plan.early_days)


def best_for(plans: Iterable[MembershipPlan], show: Show, *, by_staff: bool = False) -> MembershipPlan | None:
    """Of a member's plans, the one that does most for them at that show now. None if none does anything."""
    now = timezone.now()
    if show.is_series:
        return None
    if not by_staff and show.sale_opens_at and now < show.sale_opens_at:
        useful = [plan for plan in plans if (opens_at(plan, show) or now) <= now]
    else:
        useful = [plan for plan in plans if plan.percent_off]
    return max(useful, key=lambda plan: (plan.percent_off, plan.tickets_per_show), default=None)


def code_for(whose: Q, show: Show, *, by_staff: bool = False) -> Code | None:
    """For the customer whom the condition finds, if they are a member now."""
    if not current_organiser().plans:
        return None
    customer = Customer.objects.filter(whose).values("id")
    theirs = Customer.objects.filter(Q(id__in=customer) | Q(merged_into__in=customer))
    memberships = Membership.objects.filter(running(), customer__in=theirs).select_related("plan")
    member_of = {each.plan: each.customer_id for each in memberships.order_by("-id")}
    if not (plan := best_for(member_of, show, by_staff=by_staff)):
        return None
    # The same through a renewal, which so brings no second allowance for one show.
    text = f"{Code.OF_A_MEMBER}{plan.id}-{member_of[plan]}-{show.id}"
    codes = Code.objects.select_related("promotion").filter(text=text)
    if code := codes.first():
        return code
    with transactions.all_or_busy():
        locks.lock_form(text)
        if not codes.exists():
            (counter,) = make_counters(plan.tickets_per_show)
            Code.objects.create(promotion=plan.promotion, text=text, counter=counter)
    return codes.get()


def look_alike(plan: MembershipPlan) -> Code:
    """Never stored. It opens a page as the member's own code would, with no query."""
    promotion = Promotion(name=plan.name, percent_off=plan.percent_off, opens_early=plan.early_days > 0)
    return Code(promotion=promotion, text=Code.OF_A_MEMBER)


def benefits(plan: MembershipPlan) -> list[str]:
    said = []
    if plan.percent_off:
        said.append(_("%s%% off") % format_rate(Decimal(plan.percent_off)))
    if plan.early_days:
        early = ngettext("Book %d day before the public", "Book %d days before the public", plan.early_days)
        said.append(early % plan.early_days)
    if said:
        tickets = ngettext("For %d ticket per show", "For %d tickets per show", plan.tickets_per_show)
        said.append(tickets % plan.tickets_per_show)
    return said


def begin(item: Item, now: datetime) -> None:
    """For an item that has just been paid. A renewal starts when the period before it ends."""
    assert item.plan
    customer = records.lock(_customer_for(item).id)
    latest = of(customer.id).filter(plan=item.plan).aggregate(at=Max("ends_at"))["at"]
    starts_at = max(now, latest or now)
    # It stays with the record that the earlier periods are on, whose id is in their codes.
    earlier = of(customer.id).filter(plan=item.plan).first()
    membership = Membership(
        customer_id=earlier.customer_id if earlier else customer.id, plan=item.plan, item=item
    )
    lasting(membership, starts_at, starts_at + relativedelta(months=item.plan.months)).save()


def lasting(membership: Membership, starts_at: datetime, ends_at: datetime) -> Membership:
    membership.starts_at, membership.ends_at = starts_at, ends_at
    membership.remind_at = ends_at - min(REMINDED_BEFORE, (ends_at - starts_at) / 4)
    return membership


def _customer_for(item: Item) -> Customer:
    assert item.order
    if customer := records.row_of(item.email) if item.email else item.order.customer:
        return customer
    if not item.name:
        raise Invalid("A membership needs a name or an e-mail address.")
    item.order.customer = Customer.objects.create(name=item.name, language=item.order.language)
    item.order.save(update_fields=["customer"])
    return item.order.customer


def follow_ledger(item_ids: Collection[int]) -> None:
    """A membership stands while any of its price is kept. A renewal behind one that goes moves up."""
    for membership in Membership.objects.filter(item__in=item_ids):
        kept = LedgerEntry.objects.filter(item=membership.item_id, payment__applied=True)
        total = kept.exclude(kind=LedgerEntry.Kind.OVERPAID).aggregate(sum=Sum("amount_minor", default=0))
        customer = records.lock(membership.customer_id)
        Membership.objects.filter(id=membership.id).update(is_refunded=total["sum"] <= 0)
        free_from = timezone.now()
        for later in of(customer.id).filter(plan=membership.plan_id, ends_at__gt=free_from):
            if later.starts_at > free_from:
                lasting(later, free_from, free_from + (later.ends_at - later.starts_at)).save()
            free_from = later.ends_at


def timezone_of_members() -> str:
    """A membership belongs to no venue, so its days are those of the first."""
    return Venue.objects.order_by("id").values_list("timezone", flat=True).first() or "UTC"


def last_day(membership: Membership) -> str:
    """A day's last moment belongs to that day."""
    return format_local(membership.ends_at - timedelta(seconds=1), timezone_of_members(), DAY)


def is_renewed(membership: Membership) -> bool:
    customer = membership.customer.survivor
    return of(customer.id).filter(plan=membership.plan_id, ends_at__gt=membership.ends_at).exists()


@transactions.whole_transaction
def remind_members() -> int:
    """The sweep. The letter itself finds out whether they have renewed by the time that it is sent."""
    due = list(
        Membership.objects.filter(remind_at__lte=Now()).select_related("customer__merged_into")[:BATCH]
    )
    for membership in due:
        customer = membership.customer.survivor
        if customer.email and not membership.is_refunded:
            about = {"customer": customer, "to": customer.email, "language": customer.language}
            queue(Mail(key=reminder_key(membership), kind=Mail.Kind.MEMBERSHIP_ENDS, **about))
    return Membership.objects.filter(id__in=[each.id for each in due]).update(remind_at=None)


def reminder_key(membership: Membership) -> str:
    return f"{Mail.Kind.MEMBERSHIP_ENDS}:{membership.id}"
