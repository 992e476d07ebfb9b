"""The funds that donations go to, and the refund of a gift card or a donation."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from bookings.admin.edit_pages import MAX_NAMED, GuardedAdmin, VersionedForm
from bookings.admin.pages import OnceForm, link, url_of
from bookings.admin.sales import addon_forms
from bookings.models import Item
from bookings.orders import items
from bookings.orders.refund_plans import for_staff, shares_of
from venues.models import Fund
from venues.money import format_money, to_major
from venues.organiser import note_fund_change
from venues.plans.changes import counted
from venues.slugs import slug_of, unused_slug


class FundForm(VersionedForm):
    suggestions = addon_forms.amounts_field(
        "Suggested amounts", "Such as 5 10 25. People can give any other."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["suggestions"] = addon_forms.as_typed(
            self.instance.suggestions_minor, self.instance.currency
        )

    def clean_currency(self) -> str:
        return addon_forms.known_currency(self.cleaned_data["currency"])

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        currency = self.instance.currency if self.instance.pk else data.get("currency")
        return data | {"suggestions_minor": addon_forms.amounts_in(self, "suggestions", currency)}


@admin.register(Fund)
class FundAdmin(GuardedAdmin):
    form = FundForm
    list_display = ["name", "is_open", "at_checkout", "given"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Fund]:
        paid = Q(donations__paid_at__isnull=False)
        totals = {
            "count": Count("donations", filter=paid, distinct=True),
            "kept": Sum("donations__entries__amount_minor", default=0),
        }
        return super().get_queryset(request).annotate(**totals).order_by("id")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        typed = ["suggestions"] if not obj or self.has_change_permission(request, obj) else []
        return ["name", "text", "currency", *typed, "is_open", "at_checkout", *(["given"] if obj else [])]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["currency", "given"] if obj else []

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"currency": addon_forms.usual_currency()}

    def view_on_site(self, fund: Fund) -> str | None:
        return fund.get_absolute_url() if fund.is_open else None

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.suggestions_minor = form.cleaned_data["suggestions_minor"]
        obj.slug = obj.slug or unused_slug(slug_of(obj.name)[:90].strip("-") or "fund", Fund.objects.all())
        super().save_model(request, obj, form, change)
        note_fund_change()

    def used_by(self, row: Fund) -> list[Any]:
        return list(row.donations.all()[:MAX_NAMED])

    def delete_model(self, request: HttpRequest, obj: Fund) -> None:
        obj.delete()
        note_fund_change()

    @admin.display(description="Given, less refunds")
    def given(self, fund: Any) -> str:
        orders = f"{reverse('admin:bookings_order_changelist')}?fund={fund.id}"
        return link(
            orders, f"{format_money(int(fund.kept), fund.currency)} in {counted(fund.count, 'donation')}"
        )


class RefundForm(OnceForm):
    amount = addon_forms.amount_field("Amount")
    currency = ""

    def clean(self) -> dict[str, Any]:
        return self.cleaned_data | {"amount_minor": addon_forms.in_minor(self, "amount", self.currency)}


def refund_item(request: HttpRequest, item_id: int) -> HttpResponse:
    item = get_object_or_404(Item.objects.exclude(paid_at=None), id=item_id)
    assert item.order
    order, most_minor = item.order, items.refundable_minor(item)

    def act(data: dict[str, Any]) -> HttpResponse:
        assert request.user.pk
        made = items.refund(
            item=item, amount_minor=data["amount_minor"], nonce=data["nonce"], staff_id=request.user.pk
        )
        is_slip = item.kind == Item.Kind.INVOICE and all(each.method == "transfer" for each in made)
        messages.success(
            request, "It is taken back, and owed again." if is_slip else " ".join(for_staff(shares_of(made)))
        )
        return redirect(url_of(order))

    form = RefundForm(addon_forms.posted(request), initial={"amount": to_major(most_minor, item.currency)})
    form.currency = item.currency
    price, most = (format_money(each, item.currency) for each in (item.price_minor, most_minor))
    intro = f"{item} cost {price}. At most {most} can be refunded."
    if item.kind == Item.Kind.INVOICE:
        intro = f"{price} was paid. Take back up to {most} if that was a slip. It is then owed again."
    if item.plan_id:
        intro += " The membership ends once all of its price has gone back."
    if item.card:
        intro += " What you refund is taken off the card."
    return addon_forms.act_on_form(request, form, act, title="Refund", intro=intro, about=order)
