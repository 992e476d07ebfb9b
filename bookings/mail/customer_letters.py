"""Letters to a customer that are about no booking, and those that carry an invoice."""

from collections.abc import Callable
from typing import Any

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from bookings.customers import consent, links, memberships, records
from bookings.mail.notices import Letter, Link
from bookings.models import Billing, Mail, Membership, Refund
from bookings.orders import ledger
from bookings.orders.refund_plans import for_buyer, shares_of
from bookings.tickets.lost import look_up
from venues.money import format_money
from venues.organiser import current_organiser
from venues.times import format_date


def _letter(heading: str, paragraphs: list[str], link: Link, **options: Any) -> Letter:
    subject = _("%(heading)s: %(show)s") % {"heading": heading, "show": current_organiser().name}
    return Letter(subject, heading, list(filter(None, paragraphs)), links=[link], **options)


def _sign_in(mail: Mail) -> Letter | None:
    """A duplicate's address may be a slip that is a stranger's, so the link goes to the main one."""
    minutes = links.LASTS[mail.kind].seconds // 60
    link = Link(_("Sign in"), links.path_of(mail), _("It works once, for %d minutes.") % minutes)
    ignore = _("If you did not ask for this, ignore this mail.")
    if mail.customer_id:
        asked = _("Open this link to make this the address of your account.")
        return _letter(_("Your new address"), [asked, ignore], link._replace(label=_("Confirm the address")))
    customer = records.of_address(mail.to)
    if not (address := customer.email if customer else look_up(email=mail.to).address):
        return None
    asked = _("Here is the link to your orders, tickets and details.")
    return _letter(_("Sign in"), [asked, ignore], link, to=address)


def _consent(mail: Mail) -> Letter | None:
    customer, wording = records.row_of(mail.to), current_organiser().news_wording
    if not wording or (customer and consent.standing().filter(customer=customer).exists()):
        return None
    paragraphs = [
        _("This was ticked with your address: “%s”") % wording,
        _("It counts only once you confirm it. If you do not want our news, do nothing."),
    ]
    return _letter(
        _("Do you want our news?"), paragraphs, Link(_("Confirm"), links.path_of(mail)), is_private=False
    )


def _membership_ends(mail: Mail) -> Letter | None:
    membership = Membership.objects.get(id=mail.key.rpartition(":")[2])
    is_over = membership.is_refunded or membership.ends_at < timezone.now()
    if is_over or memberships.is_renewed(membership) or not (plan := membership.plan).is_open:
        return None
    words = {
        "plan": plan,
        "day": memberships.last_day(membership),
        "price": format_money(plan.price_minor, plan.currency),
    }
    paragraphs = [
        _("Your membership “%(plan)s” ends on %(day)s.") % words,
        _("Renewing costs %(price)s. Use this e-mail address, and the new period starts when this one ends.")
        % words,
    ]
    return _letter(
        _("Renew your membership"), paragraphs, Link(_("Renew"), reverse("memberships")), is_private=False
    )


def state_of_account(billing: Billing) -> list[str]:
    """What is owed now, either way."""
    if (owed_minor := ledger.owed_minor(billing.order_id)) > 0:
        return [
            _("There is %(amount)s to pay.") % {"amount": format_money(owed_minor, billing.order.currency)}
        ]
    too_much = Refund.objects.filter(payment__order=billing.order_id, reason=Refund.Reason.PAID_TOO_MUCH)
    standing = too_much.exclude(status=Refund.Status.REPLACED).select_related("payment__gift_card")
    return [_("There is nothing left to pay."), *for_buyer(shares_of(standing))]


def _page_of(billing: Billing) -> Link:
    return Link(_("Your invoices"), billing.get_absolute_url(), _("Order %s") % billing.order.reference)


def _invoice(mail: Mail) -> Letter:
    assert mail.invoice
    invoice, billing = mail.invoice, mail.invoice.billing
    words = {"document": invoice, "amount": format_money(abs(invoice.total_minor), invoice.currency)}
    paragraphs = [
        _("%(document)s, for %(amount)s, is attached.") % words,
        " ".join(state_of_account(billing)),
    ]
    if invoice.due_on and ledger.owed_minor(billing.order_id) > 0:
        paragraphs.append(_("Please pay by %s.") % format_date(invoice.due_on))
    return _letter(str(invoice), paragraphs, _page_of(billing), invoice=invoice, is_private=False)


def _invoice_paid(mail: Mail) -> Letter:
    billing = Billing.objects.get(order=mail.order_id or 0)
    item = billing.order.items.get(id=mail.key.rpartition(":")[2])
    thanks = _("Thank you. We have received %s.") % format_money(item.price_minor, item.currency)
    paragraphs = [thanks, " ".join(state_of_account(billing))]
    return _letter(_("Your payment"), paragraphs, _page_of(billing), is_private=False)


WRITERS: dict[str, Callable[[Mail], Letter | None]] = {
    Mail.Kind.SIGN_IN: _sign_in,
    Mail.Kind.CONSENT: _consent,
    Mail.Kind.MEMBERSHIP_ENDS: _membership_ends,
    Mail.Kind.INVOICE: _invoice,
    Mail.Kind.INVOICE_PAID: _invoice_paid,
}
