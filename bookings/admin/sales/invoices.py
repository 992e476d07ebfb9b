"""Invoices and credit notes: the list, one page for each with its order's account, and what is done there."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.html import format_html
from django.views.decorators.http import require_POST, require_safe

from bookings.admin.edit_pages import as_id
from bookings.admin.front_of_house.box_office import common
from bookings.admin.pages import OnceForm, badge, new_nonce, staff_path, url_of
from bookings.admin.sales import addon_forms
from bookings.admin.sales.addon_forms import act_on_form, posted
from bookings.admin.sales.invoice_form import InvoiceForm
from bookings.admin.sales.records import RecordAdmin, local_time
from bookings.errors import Refused
from bookings.invoices import debts, documents, groups, papers
from bookings.invoices.charges import charges_in
from bookings.models import Booking, Invoice, Item, Payment, PaymentPart, Refund
from bookings.models.base import plain_code
from bookings.orders import items, ledger
from bookings.orders.refund_plans import for_staff, shares_of
from bookings.reports.scope import today_in, venue_timezones
from bookings.roles import MAY_INVOICE, MAY_RECORD_PAYMENT
from venues.money import format_money, to_major
from venues.times import format_date


class StateFilter(admin.SimpleListFilter):
    title, parameter_name = "state", "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("overdue", "Overdue"), ("unpaid", "Not paid yet"), ("credit", "Credit notes")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        late = debts.overdue(today_in(venue_timezones()[0]))
        conditions = {"overdue": late, "unpaid": debts.unpaid(), "credit": Q(total_minor__lt=0)}
        return queryset.filter(conditions.get(self.value() or "", Q()))


@admin.register(Invoice)
class InvoiceAdmin(RecordAdmin):
    change_form_template = "admin/bookings/invoice/change_form.html"
    list_display = ["number", "made_out_to", "issued", "due", "total", "standing"]
    list_filter = [StateFilter]
    fields = ["made_out_to", "issued", "due", "total", "standing"]
    search_help_text = (
        "Its number, whom it is made out to, their order number, or anything that finds a booking."
    )

    def get_urls(self) -> list[URLPattern]:
        routes = [
            ("pdf", pdf, []),
            ("pay", record_payment, [MAY_RECORD_PAYMENT]),
            ("correct", correct, [MAY_INVOICE]),
            ("send", send, [MAY_INVOICE]),
        ]
        own = [
            staff_path(f"<int:invoice_id>/{name}/", view, name=f"invoice_{name}", needs=needs, sees=Invoice)
            for name, view, needs in routes
        ]
        return [*own, *super().get_urls()]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup == StateFilter.parameter_name

    def get_queryset(self, request: HttpRequest) -> QuerySet[Invoice]:
        return debts.with_open_amounts(super().get_queryset(request))

    def of_bookings(self, bookings: QuerySet[Booking]) -> Q:
        return Q(billing__order__in=bookings.values("order"))

    def matching(self, term: str) -> Q:
        named = Q(number__icontains=term) | Q(buyer_name__icontains=term) | Q(buyer_reference__iexact=term)
        return named | Q(billing__order__reference=plain_code(term)) | super().matching(term)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        invoice = context["original"]
        billing, zone = invoice.billing, venue_timezones()[0]
        paid = billing.order.items.filter(kind=Item.Kind.INVOICE).exclude(paid_at=None)
        payment_of = {
            part.item_id: part.payment
            for part in PaymentPart.objects.filter(item__in=paid, payment__applied=True)
        }
        too_much = Refund.objects.filter(payment__in=payment_of.values(), status__in=Refund.UNFINISHED)
        parties = billing.order.bookings.filter(status=Booking.Status.CONFIRMED).order_by("id")
        details = {
            "billing": billing,
            "charges": charges_in([invoice]),
            "documents": [
                (each, self.standing(each)) for each in debts.with_open_amounts(billing.invoices.all())
            ],
            "payments": [
                (each, payment_of[each.id], local_time(each.paid_at, zone), items.refundable_minor(each))
                for each in paid
            ],
            "owed_minor": ledger.owed_minor(billing.order_id),
            "to_go_back": for_staff(shares_of(too_much)),
            "is_withheld": documents.withheld(billing).exists(),
            "parties": parties,
            "by_count": {each.show_id: each for each in parties if not groups.why_not(each)}.values(),
            "link": settings.SITE_URL + billing.get_absolute_url(),
            "nonce": new_nonce(),
        }
        return super().render_change_form(request, context | details, *args, **kwargs)

    @admin.display(description="Made out to", ordering="buyer_name")
    def made_out_to(self, invoice: Invoice) -> str:
        return format_html(
            '{} <span class="hint">{}</span>', invoice.buyer_name or "Erased", invoice.buyer_reference
        )

    @admin.display(ordering="serial")
    def issued(self, invoice: Invoice) -> str:
        return format_date(invoice.issued_on)

    @admin.display(ordering="due_on")
    def due(self, invoice: Invoice) -> str:
        return format_date(invoice.due_on) if invoice.due_on else "–"

    @admin.display(ordering="total_minor")
    def total(self, invoice: Invoice) -> str:
        return format_money(invoice.total_minor, invoice.currency)

    @admin.display(description="Status")
    def standing(self, invoice: Any) -> str:
        if invoice.is_credit_note:
            return badge("note", "Credit note")
        if invoice.is_cancelled:
            return badge("note", "Cancelled")
        if not (invoice.due_on and invoice.open_minor):
            return badge("paid", "Settled")
        amount = format_money(invoice.open_minor, invoice.currency)
        is_late = invoice.due_on < today_in(venue_timezones()[0])
        return badge("failed", f"{amount} overdue") if is_late else badge("open", f"{amount} to pay")


def _invoice(invoice_id: int) -> Invoice:
    return get_object_or_404(Invoice.objects.select_related("billing__order"), id=invoice_id)


@require_safe
def pdf(request: HttpRequest, invoice_id: int) -> HttpResponse:
    invoice = _invoice(invoice_id)
    return common.pdf_to_print(papers.invoice_pdf(invoice), papers.file_name(invoice))


class PaymentForm(OnceForm):
    amount = addon_forms.amount_field("Amount")
    method = forms.ChoiceField(
        label="Paid by",
        choices=[(each.value, each.label) for each in debts.METHODS],
        initial=Payment.Method.TRANSFER,
        widget=forms.RadioSelect,
    )
    may_overpay = forms.BooleanField(
        label="They have paid more than is owed, and get the rest back", required=False
    )
    currency = ""

    def clean(self) -> dict[str, Any]:
        return self.cleaned_data | {"amount_minor": addon_forms.in_minor(self, "amount", self.currency)}


def record_payment(request: HttpRequest, invoice_id: int) -> HttpResponse:
    invoice = _invoice(invoice_id)
    billing, currency = invoice.billing, invoice.currency

    def act(data: dict[str, Any]) -> HttpResponse:
        asked = {name: data[name] for name in ("amount_minor", "method", "nonce", "may_overpay")}
        debts.record_payment(billing=billing, staff_id=common.staff_id(request), **asked)
        documents.update(billing)
        left = format_money(ledger.owed_minor(billing.order_id), currency)
        messages.success(
            request, f"{format_money(data['amount_minor'], currency)} is recorded. {left} is left to pay."
        )
        return redirect(url_of(invoice))

    owed_minor = ledger.owed_minor(billing.order_id)
    form = PaymentForm(posted(request), initial={"amount": to_major(owed_minor, currency)})
    form.currency = currency
    intro = (
        f"{format_money(owed_minor, currency)} is owed. Record all of it or a part. It is booked as of today."
    )
    return act_on_form(request, form, act, title="Record a payment", intro=intro, about=invoice)


def correct(request: HttpRequest, invoice_id: int) -> HttpResponse:
    billing = _invoice(invoice_id).billing
    last = documents.last_invoice(billing)

    def act(data: dict[str, Any]) -> HttpResponse:
        asked = {"buyer": form.buyer, "email": data["email"], "due_on": data.get("due_on") or last.due_on}
        is_new = documents.reissue(
            billing=billing, seen=as_id(data["seen"]) or 0, staff_id=common.staff_id(request), **asked
        )
        newest = documents.last_invoice(billing)
        messages.success(
            request, f"{newest} replaces the earlier ones." if is_new else "Saved. No new invoice was needed."
        )
        return redirect(url_of(newest))

    seen = billing.invoices.latest("serial").serial
    initial = documents.Buyer.on(last)._asdict() | {
        "email": billing.email,
        "due_on": last.due_on,
        "seen": seen,
    }
    form = InvoiceForm(posted(request), initial=initial)
    if not last.due_on:
        del form.fields["due_on"]
    intro = (
        "An invoice never changes. If you change anything but the e-mail address, a credit note cancels it "
        "and a new invoice is written. Payments so far count towards the new one."
    )
    return act_on_form(request, form, act, title="Correct the details", intro=intro, about=last)


@require_POST
def send(request: HttpRequest, invoice_id: int) -> HttpResponse:
    """The document again, or the tickets that wait for its payment."""
    invoice = _invoice(invoice_id)
    try:
        if "tickets" in request.POST:
            documents.release_tickets(billing=invoice.billing, staff_id=common.staff_id(request))
            messages.success(
                request, "The tickets are released. They are mailed if the booking has an address."
            )
        elif mail := documents.mail_invoice(invoice, occasion=f"-{common.nonce_in(request.POST)}"):
            messages.success(request, f"A mail is on its way to {mail.to}.")
        else:
            messages.error(request, "There is no address for invoices. Add one under “Correct the details”.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect(url_of(invoice))
