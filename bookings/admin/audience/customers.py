"""Customers: the list, one page for each with their history, merging two, and the list for a mailing tool."""

import json
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import ADDITION, CHANGE, LogEntry
from django.contrib.admin.views.main import ORDER_VAR
from django.contrib.contenttypes.models import ContentType
from django.db.models import Case, Count, Q, QuerySet, When
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.http import require_POST, require_safe

from bookings.admin.downloads import download
from bookings.admin.edit_pages import GuardedAdmin, VersionedForm, as_id
from bookings.admin.pages import badge, may_view, page, staff_path, url_of
from bookings.admin.sales.records import local_time
from bookings.customers import consent, memberships, records
from bookings.errors import Refused
from bookings.invoices import debts
from bookings.models import (
    Booking,
    Consent,
    Customer,
    GiftCard,
    Invoice,
    Item,
    Membership,
    SeasonTicket,
    Ticket,
)
from bookings.orders.box_office import KEPT_BY_STAFF
from bookings.reports import exports
from bookings.reports.scope import venue_timezones
from bookings.roles import MAY_LIST_CONSENT, MAY_MERGE
from bookings.views.forms import LinesField, NameField
from venues.emails import EmailField
from venues.organiser import current_organiser

MAY_CHANGE = "bookings.change_customer"
# The page is for a glance. Searching the bookings finds the rest.
MAX_LISTED = 100


class CustomerForm(VersionedForm):
    name = NameField(max_length=200, required=False, widget=forms.TextInput({"class": "vTextField"}))
    phone = NameField(max_length=40, required=False)
    address = LinesField(max_length=400, required=False)
    # Not the model's field, as a rule of its own changes it.
    email_address = EmailField(
        label="E-mail", required=False, help_text="Links to sign in go here. Their bookings keep their own."
    )
    not_theirs = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick an address that is someone else's. What is bought with it then leaves this record.",
    )

    class Meta:
        widgets = {name: forms.Textarea({"rows": 3}) for name in ("access_needs", "notes")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["email_address"] = self.instance.email
        self.fields["email_address"].widget.attrs["class"] = "vTextField"
        others = records.other_addresses(self.instance) if self.instance.pk else []
        self.fields["not_theirs"].choices = [(each, each) for each in others]  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if not (self.errors or data.get("name") or data.get("email_address")):
            self.add_error("name", "Give a name or an e-mail address.")
        return data


class KindFilter(admin.SimpleListFilter):
    title, parameter_name = "kind", "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [
            ("members", "Members"),
            ("news", "Want news"),
            ("access", "With access needs"),
            ("twins", "Same name"),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        def people(rows: QuerySet[Any]) -> Q:
            return Q(
                id__in=Customer.objects.filter(id__in=rows.values("customer")).values(person=records.SURVIVOR)
            )

        if self.value() == "twins":
            names = (
                records.everyone().exclude(name="").values(plain=Lower("name")).annotate(count=Count("id"))
            )
            return queryset.alias(plain=Lower("name")).filter(
                plain__in=names.filter(count__gt=1).values("plain")
            )
        conditions = {
            "members": people(Membership.objects.filter(memberships.running())),
            "news": people(consent.standing()),
            "access": ~Q(access_needs=""),
        }
        return queryset.filter(conditions.get(self.value() or "", Q()))


@admin.register(Customer)
class CustomerAdmin(GuardedAdmin):
    form = CustomerForm
    change_form_template = "admin/bookings/customer/change_form.html"
    change_list_template = "admin/bookings/customer/change_list.html"
    list_display = ["person", "email", "phone"]
    list_filter = [KindFilter]
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    search_fields = ["name"]  # Turns the search box on.
    search_help_text = "Name, e-mail or phone number. Names that are nearly right follow."

    def get_urls(self) -> list[URLPattern]:
        one = "<int:customer_id>/"
        return [
            staff_path(f"{one}merge/", merge, name="merge_customer", needs=[MAY_MERGE], sees=Customer),
            staff_path(f"{one}consent/", set_consent, name="set_consent", needs=[MAY_CHANGE], sees=Customer),
            staff_path(
                "news.<slug:kind>", news_list, name="news_list", needs=[MAY_LIST_CONSENT], sees=Customer
            ),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Customer]:
        return records.everyone()

    def get_ordering(self, request: HttpRequest) -> list[str]:
        return (
            [] if request.GET.get("q") else ["name", "id"] if request.GET.get("kind") == "twins" else ["-id"]
        )

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        emails = ["email_address" if not obj or self.has_change_permission(request, obj) else "email"]
        if obj and self.has_change_permission(request, obj) and records.other_addresses(obj):
            emails.append("not_theirs")
        return ["name", *emails, "phone", "address", "access_needs", "notes"]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django would filter on any column, and so spell out a secret.
        return lookup == KindFilter.parameter_name

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> Any:
        if not (term := search_term.strip()):
            return queryset, False
        matching = records.matching(term)
        near = records.near(term, every_word=matching.exists())
        exact = set(matching.filter(id__in=near).values_list("id", flat=True))
        near = [each for each in near if each not in exact]
        ids = matching.order_by().values("id").union(Customer.objects.filter(id__in=near).values("id"))
        rank = Case(*(When(id=each, then=index) for index, each in enumerate(near, 1)), default=0)
        found = queryset.filter(id__in=ids).annotate(near_rank=rank)
        return found if ORDER_VAR in request.GET else found.order_by("near_rank", "name", "id"), False

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        survivor = Customer.objects.filter(duplicates=as_id(object_id) or 0).first()
        if survivor and self.has_view_permission(request):
            return redirect(url_of(survivor))
        return super().change_view(request, object_id, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        records.touch(obj)
        if (email := form.cleaned_data["email_address"]) != obj.email:
            records.change_address(obj, email, keep_old=True)
        records.disown(obj, form.cleaned_data["not_theirs"])

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        return _log(request, obj, ADDITION, "Added.")

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        return _log(request, obj, CHANGE, message if isinstance(message, str) else json.dumps(message))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        customer = context["original"]
        more = _history(request, customer) | {"title": str(customer), "subtitle": None} if customer else {}
        return super().render_change_form(request, context | more, *args, **kwargs)

    @admin.display(description="Name", ordering="name")
    def person(self, customer: Customer) -> str:
        near = badge("near", "Near match") if getattr(customer, "near_rank", 0) else ""
        return format_html("{} {}", customer.name or "No name", near)


def _log(request: HttpRequest, customer: Customer, action: int, message: str) -> LogEntry:
    """Without the name, which no erasure would find there."""
    return LogEntry.objects.create(
        user_id=request.user.pk or 0,
        content_type=ContentType.objects.get_for_model(Customer),
        object_id=str(customer.id),
        object_repr=f"Customer {customer.id}",
        action_flag=action,
        change_message=message,
    )


def _history(request: HttpRequest, customer: Customer) -> dict[str, Any]:
    family, zone = records.family(customer), venue_timezones()[0]
    decisions = Consent.objects.filter(customer__in=family).select_related("staff").order_by("-id")
    details: dict[str, Any] = {
        "other_addresses": records.other_addresses(customer),
        "consent": consent.of(customer),
        "decisions": [(each, local_time(each.at, zone)) for each in decisions],
        "wording": current_organiser().news_wording,
        "periods": [
            (each, local_time(each.starts_at, zone), memberships.last_day(each), state_of(each))
            for each in Membership.objects.filter(customer__in=family).select_related("plan", "item__order")
        ],
        "former_seats": SeasonTicket.objects.filter(subscription__former_order__customer__in=family),
        "cards": records.cards_of(customer) if may_view(request, GiftCard) else [],
    }
    if not may_view(request, Booking):
        return details
    theirs = records.bookings_of(customer).filter(
        Q(confirmed_at__isnull=False) | Q(channel__in=KEPT_BY_STAFF)
    )
    valid = Q(tickets__status=Ticket.Status.VALID)
    counted = theirs.annotate(
        valid=Count("tickets", filter=valid), came=Count("tickets__admitted_at", filter=valid)
    )
    invoices = Invoice.objects.filter(
        Q(billing__order__in=theirs.values("order"))
        | records.with_address(records.addresses(customer), "billing__email")
    )
    return details | {
        "booking_count": theirs.count(),
        "bookings": counted.select_related("show__production", "show__venue").order_by("-show__starts_at")[
            :MAX_LISTED
        ],
        "items": records.items_of(customer).filter(Item.BOUGHT, plan=None),
        "invoices": debts.with_open_amounts(invoices) if may_view(request, Invoice) else [],
    }


def state_of(membership: Membership) -> str:
    now = timezone.now()
    if membership.is_refunded:
        return badge("cancelled", "Refunded")
    if membership.starts_at > now:
        return badge("waiting", "To come")
    return badge("valid", "Running") if membership.ends_at > now else badge("ended", "Ended")


def merge(request: HttpRequest, customer_id: int) -> HttpResponse:
    """The search is a POST, so that names stay out of access logs."""
    customer = get_object_or_404(records.everyone(), id=customer_id)
    sent = request.POST
    other = records.everyone().filter(id=as_id(sent.get("other")) or 0).exclude(id=customer.id).first()
    try:
        if other and (kept := {"this": customer, "other": other}.get(sent.get("keep", ""))):
            gone = other if kept == customer else customer
            records.merge(keep=kept, duplicate=gone)
            _log(request, kept, CHANGE, f"Customer {gone.id} was merged into this one.")
            messages.success(request, "The two are one now.")
            return redirect(url_of(kept))
        found = [each for each in records.find(sent.get("q", customer.name[:100])) if each != customer]
    except Refused as refusal:
        messages.error(request, str(refusal))
        found = []
    pair = [
        (name, each, records.bookings_of(each).count())
        for name, each in (("this", customer), ("other", other))
        if each
    ]
    context = {"term": sent.get("q", customer.name), "found": found, "other": other, "pair": pair}
    return page(request, "merge.html", "Merge a duplicate", customer, **context)


@require_POST
def set_consent(request: HttpRequest, customer_id: int) -> HttpResponse:
    customer = get_object_or_404(records.everyone(), id=customer_id)
    by_staff: dict[str, Any] = {
        "customer": customer,
        "source": Consent.Source.STAFF,
        "staff_id": request.user.pk,
    }
    try:
        if wording := request.POST.get("news"):
            consent.give(wording=wording, **by_staff)
        else:
            consent.withdraw(**by_staff)
        messages.success(request, "They get your news." if wording else "They do not get your news.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect(url_of(customer))


@require_safe
def news_list(request: HttpRequest, kind: str) -> HttpResponse:
    return download(exports.news_list(), name=f"news-list-{timezone.localdate()}", kind=kind)
