"""The forms in which buyers type."""

import re
import unicodedata

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from bookings.errors import Invalid
from bookings.invoices.documents import Buyer
from bookings.orders.amendments import Changes
from bookings.views.buyers import whole_number
from venues.emails import EmailField
from venues.money import decimal_places

# As many as fit the head of an invoice.
MAX_ADDRESS_LINES = 8


class NameField(forms.CharField):
    """Any script, on one line."""

    def to_python(self, value: object) -> str:
        name = " ".join((super().to_python(value) or "").split())
        if any(unicodedata.category(character) == "Cc" for character in name):
            raise ValidationError(_("The name has a character that cannot be printed."))
        return name


class LinesField(NameField):
    """The same on each of several lines."""

    widget = forms.Textarea({"rows": 3})

    def to_python(self, value: object) -> str:
        return "\n".join(filter(None, map(super().to_python, str(value or "").splitlines())))


class ProblemsForm(forms.Form):
    @property
    def problems(self) -> str:
        return " ".join(str(message) for messages in self.errors.values() for message in messages)


class AddressForm(ProblemsForm):
    email = EmailField(error_messages={"required": _("Give an e-mail address.")})


class BillingForm(ProblemsForm):
    """Its fields are those of `bookings.invoices.documents.Buyer`."""

    buyer_name = NameField(
        label="Made out to", max_length=200, error_messages={"required": _("Give a name.")}
    )
    buyer_address = LinesField(
        label="Billing address", max_length=400, error_messages={"required": _("Give the billing address.")}
    )
    buyer_tax_number = NameField(label="Their tax number", max_length=40, required=False)
    buyer_reference = NameField(label="Their order number", max_length=60, required=False)

    def clean_buyer_address(self) -> str:
        if self.cleaned_data["buyer_address"].count("\n") >= MAX_ADDRESS_LINES:
            raise ValidationError(gettext("An address can have at most %d lines.") % MAX_ADDRESS_LINES)
        return self.cleaned_data["buyer_address"]

    @property
    def buyer(self) -> Buyer:
        return Buyer(*(self.cleaned_data[name] for name in Buyer._fields))


class PersonForm(AddressForm):
    name = NameField(max_length=200, error_messages={"required": _("Give a name.")})


def numbered_fields(form: QueryDict, prefix: str, problem: str) -> dict[int, int]:
    """Fields such as type_12=3, as {12: 3}."""
    return {
        whole_number(name.removeprefix(prefix), problem): whole_number(form.get(name) or "0", problem)
        for name in form
        if name.startswith(prefix)
    }


def typed_amount(typed: str, currency: str) -> int:
    """With a point or a comma."""
    places = decimal_places(currency)
    # "1,000" is a thousand to some and one to others, so it is neither.
    found = re.fullmatch(r"([0-9]{1,12})(?:(?:\.|,(?![0-9]{3}))([0-9]{1,4}))?", typed)
    if not found or len(found[2] or "") > places:
        raise Invalid(
            gettext("Type the amount in digits, such as 25, with no currency sign or thousands mark.")
        )
    return int(found[1] + (found[2] or "").ljust(places, "0"))


def _amounts(form: QueryDict, currency: str) -> dict[int, int]:
    problem = gettext("One of those tickets is not in this booking.")
    typed = {name: form.get(name, "").strip() for name in form if name.startswith("pays_")}
    return {
        whole_number(name.removeprefix("pays_"), problem): typed_amount(text, currency)
        for name, text in typed.items()
        if text
    }


def changes_in(form: QueryDict, currency: str) -> Changes:
    """What the held booking's form asks for."""
    removing = form.get("remove", "")
    return Changes(
        types=numbered_fields(form, "type_", gettext("That is not one of the ticket types on offer.")),
        extras=numbered_fields(form, "extra_", gettext("Give the number of each extra in digits.")) or None,
        typed="" if removing else form.get("code", "").strip(),
        drop_code=removing == "code",
        drop_gift_cards=removing not in ("", "code"),
        amounts=_amounts(form, currency),
    )
