"""What the forms for codes, extras and gift cards share."""

from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

from django import forms
from django.db.models import Model, Q
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse

from bookings.admin.pages import page
from bookings.errors import Refused
from bookings.orders.items import MAX_PRICE_MINOR
from venues.models import Show
from venues.money import to_major, to_minor, validate_currency

# More than any venue holds, and far inside the column.
MAX_COUNT = 1_000_000
# More would not fit a phone.
MAX_SUGGESTIONS = 6


def act_on_form(
    request: HttpRequest,
    form: forms.Form,
    act: Callable[[dict[str, Any]], HttpResponse],
    *,
    title: str,
    intro: str,
    about: Model | None,
) -> HttpResponse:
    """A page with one form. A refusal brings it back as it was typed."""
    if form.is_valid():
        try:
            return act(form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    return page(request, "one_form.html", title, about, form=form, intro=intro)


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def amount_field(label: str, *, signed: bool = False, **options: Any) -> forms.DecimalField:
    return forms.DecimalField(label=label, min_value=None if signed else 0, max_digits=15, **options)


def amounts_field(label: str, help_text: str) -> forms.CharField:
    return forms.CharField(label=label, required=False, max_length=100, help_text=help_text)


def as_typed(amounts_minor: list[int], currency: str) -> str:
    return " ".join(str(to_major(each, currency)) for each in amounts_minor)


def amounts_in(form: forms.BaseForm, name: str, currency: str | None) -> list[int]:
    """Those of an `amounts_field`, smallest first. If they cannot be read, the form gets the error."""
    typed = form.cleaned_data.get(name, "").replace(", ", " ").replace(";", " ").split()
    try:
        amounts = sorted({to_minor(Decimal(each), currency) for each in typed if currency})
    except (InvalidOperation, forms.ValidationError):
        amounts = [0]
    if len(amounts) > MAX_SUGGESTIONS or not all(0 < each <= MAX_PRICE_MINOR for each in amounts):
        form.add_error(
            name, f"Give up to {MAX_SUGGESTIONS} amounts above zero with spaces between, such as 10 25.50."
        )
    return amounts


def count_field(label: str, *, least: int = 0, **options: Any) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=least, max_value=MAX_COUNT, **options)


def known_currency(typed: str) -> str:
    validate_currency(typed.upper())
    return typed.upper()


def usual_currency() -> str:
    return Show.objects.order_by("id").values_list("currency", flat=True).last() or "EUR"


def in_minor(form: forms.BaseForm, name: str, currency: str | None) -> int:
    """The typed amount, exactly. If it cannot be charged, the form gets the error."""
    amount = form.cleaned_data.get(name) or Decimal(0)
    try:
        return to_minor(abs(amount), currency) * (-1 if amount < 0 else 1) if currency else 0
    except forms.ValidationError as error:
        form.add_error(name, error)
        return 0


def offer_shows(form: forms.ModelForm) -> None:
    """Tick boxes for the shows to come. Those already chosen stay, or saving would drop them."""
    if field := form.fields.get("shows"):
        chosen = form.instance.shows.values("id") if form.instance.pk else []
        offered = Q(id__in=chosen) | (Q(ends_at__gt=Now()) & ~Q(status=Show.Status.CANCELLED))
        form.fields["shows"] = forms.ModelMultipleChoiceField(
            Show.objects.filter(offered).select_related("production", "venue"),
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text=form.instance._meta.get_field("shows").help_text
            or "Buyers of these shows are offered it.",
            label=field.label,
        )


def refuse_other_currencies(form: forms.ModelForm, currency: str | None) -> None:
    if currency and (
        other := [show for show in form.cleaned_data.get("shows", []) if show.currency != currency]
    ):
        form.add_error("shows", f"“{other[0]}” is sold in {other[0].currency}, and this is in {currency}.")
