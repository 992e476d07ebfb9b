"""The forms in which buyers type."""

import unicodedata

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from bookings.orders.amendments import Changes
from bookings.views.buyers import whole_number
from venues.emails import EmailField


class NameField(forms.CharField):
    """Any script, on one line."""

    def to_python(self, value: object) -> str:
        name = " ".join((super().to_python(value) or "").split())
        if any(unicodedata.category(character) == "Cc" for character in name):
            raise ValidationError(_("The name has a character that cannot be printed."))
        return name


class AddressForm(forms.Form):
    email = EmailField(error_messages={"required": _("Give an e-mail address.")})

    @property
    def problems(self) -> str:
        return " ".join(str(message) for messages in self.errors.values() for message in messages)


class PersonForm(AddressForm):
    name = NameField(max_length=200, error_messages={"required": _("Give a name.")})


def numbered_fields(form: QueryDict, prefix: str, problem: str) -> dict[int, int]:
    """Fields such as type_12=3, as {12: 3}."""
    return {
        whole_number(name.removeprefix(prefix), problem): whole_number(form.get(name) or "0", problem)
        for name in form
        if name.startswith(prefix)
    }


def changes_in(form: QueryDict) -> Changes:
    """What the held booking's form asks for."""
    removing = form.get("remove", "")
    return Changes(
        types=numbered_fields(form, "type_", gettext("That is not one of the ticket types on offer.")),
        extras=numbered_fields(form, "extra_", gettext("Give the number of each extra in digits.")) or None,
        typed="" if removing else form.get("code", "").strip(),
        drop_code=removing == "code",
        drop_gift_cards=removing not in ("", "code"),
    )
