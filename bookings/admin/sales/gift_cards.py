"""Gift cards and credit. The whole code is as good as money, so only the printable card has it."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern

from bookings.admin.pages import OnceForm, page, staff_path, url_of
from bookings.admin.sales import addon_forms
from bookings.admin.sales.addon_forms import act_on_form, posted
from bookings.admin.sales.records import RecordAdmin
from bookings.errors import Refused
from bookings.models import GiftCard, GiftEntry
from bookings.models.base import plain_code
from bookings.orders import gift_sales
from bookings.reports.scope import venue_timezones
from bookings.roles import MAY_ISSUE
from venues.money import format_money
from venues.times import STAMP, format_local

MAY_ADJUST = "bookings.change_giftcard"
SHOWN_OF_CODE = 4
NO_MONEY = "none"


def _method_field(label: str, *, initial: str | None = None) -> forms.Field:
    return forms.TypedChoiceField(
        label=label,
        choices=[*GiftEntry.Method.choices, (NO_MONEY, "No money at the counter")],
        coerce=lambda method: "" if method == NO_MONEY else method,
        initial=initial,
        widget=forms.RadioSelect,
        error_messages={"required": "Say how it is paid for."},
    )


class IssueForm(OnceForm):
    amount = addon_forms.amount_field("Amount")
    currency = forms.CharField(max_length=3)
    method = _method_field("Paid by")
    note = forms.CharField(
        max_length=200, required=False, help_text="Who it is for, or why. Only staff see it."
    )

    def clean_currency(self) -> str:
        return addon_forms.known_currency(self.cleaned_data["currency"])

    def clean(self) -> dict[str, Any]:
        return _with_amount(self, self.cleaned_data.get("currency"))


class AdjustForm(OnceForm):
    amount = addon_forms.amount_field(
        "Amount to add", signed=True, help_text="With a minus sign, it is taken off."
    )
    method = _method_field("Taken, or handed back, by", initial=NO_MONEY)
    currency = ""

    def clean(self) -> dict[str, Any]:
        return _with_amount(self, self.currency)


def _with_amount(form: forms.Form, currency: str | None) -> dict[str, Any]:
    if form.cleaned_data.get("amount") == 0:
        form.add_error("amount", "Give an amount other than zero.")
    amount_minor = addon_forms.in_minor(form, "amount", currency)
    return form.cleaned_data | {"amount_minor": amount_minor}


def _require_same(data: dict[str, Any], **card: Any) -> None:
    """A form that is changed and sent again, after Back, must not look as if it had acted again."""
    same = {name: data[name] for name in ("nonce", "amount_minor", "method")}
    if not GiftEntry.objects.filter(**same, **card).exists():
        raise Refused("This form has already been used with other details. Open it again.")


def issue(request: HttpRequest) -> HttpResponse:
    def act(data: dict[str, Any]) -> HttpResponse:
        assert request.user.pk
        details = {name: data[name] for name in ("amount_minor", "currency", "nonce", "note", "method")}
        card = gift_sales.issue_card(**details, staff_id=request.user.pk)
        _require_same(data, card__currency=data["currency"], card__note=data["note"])
        messages.success(request, f"Gift card {card} is ready to print.")
        return redirect("admin:print_gift_card", card.id)

    form = IssueForm(posted(request), initial={"currency": addon_forms.usual_currency()})
    intro = "It can be spent at once. Money that you take for it counts in your cash-up."
    return act_on_form(request, form, act, title="Issue a gift card", intro=intro, about=None)


def adjust(request: HttpRequest, card_id: int) -> HttpResponse:
    card = get_object_or_404(GiftCard, id=card_id)

    def act(data: dict[str, Any]) -> HttpResponse:
        assert request.user.pk
        details = {name: data[name] for name in ("amount_minor", "nonce", "method")}
        gift_sales.adjust_card(card=card, **details, staff_id=request.user.pk)
        _require_same(data, card=card)
        card.refresh_from_db()
        messages.success(request, f"The balance is now {format_money(card.balance_minor, card.currency)}.")
        return redirect(url_of(card))

    form = AdjustForm(posted(request))
    form.currency = card.currency
    intro = f"The balance is {format_money(card.balance_minor, card.currency)}."
    return act_on_form(request, form, act, title="Adjust the balance", intro=intro, about=card)


def printable(request: HttpRequest, card_id: int) -> HttpResponse:
    card = get_object_or_404(GiftCard, id=card_id)
    admin.site.get_model_admin(GiftCard).log_change(request, card, "Opened the card to print, with its code.")
    return page(request, "gift_card.html", "Gift card", card, address=settings.SITE_URL.partition("://")[2])


@admin.register(GiftCard)
class GiftCardAdmin(RecordAdmin):
    change_form_template = "admin/bookings/giftcard/change_form.html"
    list_display = ["card", "note", "balance"]
    fields = ["balance", "note"]
    search_help_text = "The whole code, its last four characters, or part of the note."

    def get_urls(self) -> list[URLPattern]:
        return [
            staff_path(
                "<int:card_id>/adjust/", adjust, name="adjust_gift_card", needs=[MAY_ADJUST], sees=GiftCard
            ),
            staff_path(
                "<int:card_id>/print/", printable, name="print_gift_card", needs=[MAY_ISSUE], sees=GiftCard
            ),
            *super().get_urls(),
        ]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return False

    def matching(self, term: str) -> Q:
        # Any longer ending would let a code be spelt out backwards.
        code = plain_code(term)
        return Q(note__icontains=term) | (
            Q(code__endswith=code) if len(code) == SHOWN_OF_CODE else Q(code=code)
        )

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(MAY_ISSUE) and self.has_view_permission(request)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return issue(request)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        zone, balance, ledger = venue_timezones()[0], 0, []
        for entry in context["original"].entries.select_related("booking", "staff", "item__order"):
            balance += entry.amount_minor
            ledger.append((entry, format_local(entry.at, zone, STAMP), balance))
        return super().render_change_form(
            request, context | {"ledger": ledger, "zone": zone}, *args, **kwargs
        )

    @admin.display(description="Card", ordering="id")
    def card(self, card: GiftCard) -> str:
        return str(card)

    @admin.display(ordering="balance_minor")
    def balance(self, card: GiftCard) -> str:
        return format_money(card.balance_minor, card.currency)
