"""Extras, with the price and stock of each variant."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Prefetch, Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join

from bookings.admin.edit_pages import GuardedAdmin, VersionedForm
from bookings.admin.programme.changes import preview_or_tell
from bookings.admin.sales import addon_forms
from bookings.errors import Refused
from bookings.inventory.stock import make_counters, resize
from bookings.models import Booking, Counter, Extra, ExtraLine, Variant
from bookings.orders.show_changes import coming_shows
from bookings.tickets.changes import Difference
from venues.money import format_money, to_major

MAX_VARIANTS = 50


def _with_sales() -> QuerySet[Any]:
    live = Q(
        lines__refunded=False, lines__booking__status__in=[Booking.Status.HELD, Booking.Status.CONFIRMED]
    )
    variants = Variant.objects.select_related("counter", "extra").order_by("id")
    return variants.annotate(taken=Count("lines", filter=live))


class ExtraForm(VersionedForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        addon_forms.offer_shows(self)

    def clean_currency(self) -> str:
        return addon_forms.known_currency(self.cleaned_data["currency"])

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        addon_forms.refuse_other_currencies(
            self, self.instance.currency if self.instance.pk else data.get("currency")
        )
        return data


class VariantForm(forms.ModelForm):
    price = addon_forms.amount_field("Price")
    stock = addon_forms.count_field(
        "Stock", required=False, help_text="In all, with those sold. Empty for no limit."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if (variant := self.instance).pk:
            self.initial["price"] = to_major(variant.price_minor, variant.extra.currency)
            self.initial["stock"] = variant.counter.total if variant.counter else None
            # Units sold with no limit were never counted, so a limit can be changed but not added.
            self.fields["stock"].required = bool(variant.counter)
            self.fields["stock"].disabled = not variant.counter


class VariantFormSet(forms.BaseInlineFormSet):
    def clean(self) -> None:
        filled = [form for form in self.forms if form.instance.pk or form.has_changed()]
        kept = [form for form in filled if not form.cleaned_data.get("DELETE")]
        for form in kept:
            form.instance.price_minor = addon_forms.in_minor(form, "price", self.instance.currency)
        for variant in (form.instance for form in filled if form not in kept):
            if variant.pk and variant.lines.exists():
                raise forms.ValidationError(f"“{variant}” is in bookings, so it cannot be deleted.")
        names = [form.cleaned_data.get("name", "") for form in kept]
        if not names:
            raise forms.ValidationError("Give a price. If there is no choice to make, leave the name empty.")
        if len(names) > 1 and (not all(names) or len(set(names)) < len(names)):
            raise forms.ValidationError("Give each variant a name of its own.")
        super().clean()


class VariantInline(admin.TabularInline):
    """Part of the extra's form, so it takes the extra's permissions."""

    model, form, formset = Variant, VariantForm, VariantFormSet
    verbose_name_plural = "Prices and stock: a row for each size or kind"
    readonly_fields = ["taken", "offer"]
    max_num = MAX_VARIANTS

    def get_queryset(self, request: HttpRequest) -> QuerySet[Variant]:
        return _with_sales()

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["name", "price", "stock", "taken"] if self.has_change_permission(request, obj) else ["offer"]

    def get_extra(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> int:
        return 1 if obj else 3

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("bookings.change_extra" if obj and obj.pk else "bookings.add_extra")

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    @admin.display(description="Sold or held")
    def taken(self, variant: Any) -> str:
        return f"{variant.taken:,}" if variant.pk else ""

    def offer(self, variant: Any) -> str:
        return _describe(variant)


def _describe(variant: Any) -> str:
    stock = f" of {variant.counter.total:,}" if variant.counter else ""
    price = format_money(variant.price_minor, variant.extra.currency)
    return f"{variant.name} {price} · {variant.taken:,}{stock} sold or held"


@admin.register(Extra)
class ExtraAdmin(GuardedAdmin):
    form = ExtraForm
    inlines = [VariantInline]
    list_display = ["name", "offer"]
    search_fields = ["name"]
    fields = ["name", "description", "currency", "tax_rate", "max_per_booking", "shows"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Extra]:
        return super().get_queryset(request).prefetch_related(Prefetch("variants", _with_sales()))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["currency"] if obj else []

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"currency": addon_forms.usual_currency()}

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        # First, because the shows' locks come before those of the stock.
        if change and (differences := _new_names(form, *formsets)):
            booked = ExtraLine.objects.filter(variant__extra=form.instance).values("booking__show")
            preview_or_tell(request, dict.fromkeys(coming_shows().filter(id__in=booked), differences))
        super().save_related(request, form, formsets, change)

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        formset.save(commit=False)
        _delete(formset.deleted_objects)
        for each in formset.forms:
            if each.has_changed() and each not in formset.deleted_forms:
                _store(each.instance, each.cleaned_data["stock"])

    def used_by(self, row: Extra) -> QuerySet[Booking]:
        return Booking.objects.filter(extra_lines__variant__extra=row).distinct()

    def delete_model(self, request: HttpRequest, obj: Extra) -> None:
        _delete(list(obj.variants.all()))
        obj.delete()

    @admin.display(description="Prices and stock")
    def offer(self, extra: Extra) -> str:
        return format_html_join("", "<div>{}</div>", ((_describe(each),) for each in extra.variants.all()))


def _new_names(form: Any, variants: Any) -> list[Difference]:
    differences = []
    for each in variants.initial_forms:
        old = Variant(extra=Extra(name=form.initial["name"]), name=each.initial["name"])
        new = Variant(extra=form.instance, name=each.instance.name)
        if str(old) != str(new):
            differences.append(Difference("extra", str(old), str(new), each.instance.pk))
    return differences


def _store(variant: Variant, stock: int | None) -> None:
    if stock is not None and not variant.pk:
        (variant.counter,) = make_counters(stock)
    elif stock is not None and variant.counter and stock != variant.counter.total:
        try:
            resize(variant.counter, stock)
        except Refused as refusal:
            raise Refused(f"{variant}: {refusal}") from refusal
    variant.save()


def _delete(variants: list[Variant]) -> None:
    Variant.objects.filter(id__in=[variant.id for variant in variants]).delete()
    Counter.objects.filter(id__in=[variant.counter_id for variant in variants if variant.counter_id]).delete()
