"""An order's invoices, with the way to pay them; and asking for one."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from bookings.errors import Invalid, Refused
from bookings.invoices import debts, documents, papers
from bookings.mail.customer_letters import state_of_account
from bookings.models import Billing, Item, Order, Payment
from bookings.onsale import rates
from bookings.orders import ledger
from bookings.payments.pay_pages import start_payment
from bookings.payments.reconciler import reconcile_if_due
from bookings.views import buyers, staff_links
from bookings.views.aftersale import bought_or_404
from bookings.views.booking import REFRESH_SECONDS
from bookings.views.downloads import as_file
from bookings.views.forms import BillingForm
from bookings.views.pages import SeeOther, form_page
from bookings.views.problems import problem

_either = require_http_methods(["GET", "HEAD", "POST"])


def _billing(token: str) -> Billing:
    return get_object_or_404(Billing.objects.select_related("order"), token=token)


@_either
def invoices(request: HttpRequest, token: str) -> HttpResponse:
    billing, refusal = _billing(token), None
    if request.method == "POST":
        try:
            return SeeOther(_start_paying(request, billing))
        except Refused as refused:
            refusal = refused
    own = billing.order.payments.filter(parts__item__kind=Item.Kind.INVOICE)
    for payment in own.filter(status__in=Payment.UNDECIDED):
        reconcile_if_due(payment)
    payments, found = list(own), list(debts.with_open_amounts(billing.invoices.all()))
    is_confirming = any(each.seems_paid for each in payments)
    context = {
        "order": billing.order,
        "path": billing.get_absolute_url(),
        "invoices": found,
        "payments": [
            (each, documents.day_of(each.paid_at, billing.order))
            for each in payments
            if each.applied and each.paid_at
        ],
        "owed_minor": max(0, ledger.owed_minor(billing.order_id)),
        "due_on": min((each.due_on for each in found if each.due_on and each.open_minor), default=None),
        "state": state_of_account(billing),
        "is_confirming": is_confirming,
        "declined": payments and payments[-1].status == Payment.Status.FAILED and payments[-1].session_ref,
        "may_pay": bool(settings.PAYMENT_PROVIDER),
        "footer": found[-1].footer,
        "is_withheld": documents.withheld(billing).exists(),
    }
    response = form_page(request, "invoices/page.html", context, refusal=refusal)
    response["X-Robots-Tag"] = "noindex"
    if is_confirming:
        response["Refresh"] = f"{REFRESH_SECONDS}; url={billing.get_absolute_url()}"
    return response


def _start_paying(request: HttpRequest, billing: Billing) -> str:
    order, incomplete = billing.order, _("The form was incomplete. Please try again from this page.")
    amount_minor = buyers.whole_number(request.POST.get("amount", ""), incomplete)
    rates.spend(rates.PAY, buyer=order.reference, ip_hash=buyers.ip_hash_of(request))
    item = debts.item_to_pay(billing=billing, amount_minor=amount_minor)
    return start_payment(
        bookings=[], items=[item], name=order.name, email=billing.email, language=order.language
    )


@require_safe
def pdf(request: HttpRequest, token: str, serial: str) -> HttpResponse:
    invoice = get_object_or_404(_billing(token).invoices, serial=serial)
    return as_file(papers.invoice_pdf(invoice), "application/pdf", papers.file_name(invoice))


@_either
def ask_for_booking(request: HttpRequest, token: str) -> HttpResponse:
    booking = bought_or_404(token)
    assert booking.order
    # An invoice lists the whole order, whose last payer may have been someone else.
    if booking.email.lower() != booking.order.email.lower() or staff_links.is_staff_link(booking):
        return problem(403, _("Invoice"), _("Please ask at the box office for this invoice."))
    return _ask(request, booking.order, booking.get_absolute_url())


@_either
def ask_for_order(request: HttpRequest, token: str) -> HttpResponse:
    order = get_object_or_404(Order, token=token)
    return _ask(request, order, order.get_absolute_url())


def _ask(request: HttpRequest, order: Order, back: str) -> HttpResponse:
    if billing := Billing.objects.filter(order=order).first():
        return SeeOther(billing.get_absolute_url())
    if reason := documents.why_not_invoice(order):
        return problem(409, _("Invoice"), reason, link=back, link_text=_("Go to your booking"))
    refusal = None
    if request.method == "POST":
        try:
            if not (form := BillingForm(request.POST)).is_valid():
                raise Invalid(form.problems)
            billing = documents.invoice_paid_order(order=order, buyer=form.buyer, email=order.email)
            return SeeOther(billing.get_absolute_url())
        except Refused as refused:
            refusal = refused
    context = {
        "order": order,
        "path": request.path,
        "back": back,
        "details": {"buyer_name": order.name} | request.POST.dict(),
    }
    return form_page(request, "invoices/ask.html", context, refusal=refusal)
