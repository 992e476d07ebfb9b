"""The forms in which buyers type."""

import unicodedata

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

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
