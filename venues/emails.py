"""E-mail addresses are stored as people read them, and sent as mail servers do.

Django encodes domains by IDNA 2003, which turns straße.example into another domain. So does Chromium in an
`<input type="email">`, which is why the forms use `inputmode`.
"""

from typing import Any

import email_validator
from django import forms
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

MAX_LENGTH = 254
INVALID = _("That e-mail address does not look right. It should be like name@example.com.")

# Sites are tried out with addresses at .test, .invalid and localhost, and offices have .local.
email_validator.SPECIAL_USE_DOMAIN_NAMES.clear()


def clean_email(typed: str) -> str:
    """The one spelling that is stored and searched for. Raises ValidationError."""
    return _read(typed).normalized


def ascii_email(email: str) -> str:
    """For a mail server or a payment provider. What cannot be encoded is left for them to refuse."""
    try:
        return email if email.isascii() else _read(email).ascii_email or email
    except ValidationError:
        return email


def _read(typed: str) -> email_validator.ValidatedEmail:
    # The library's time grows with the square of the length.
    if len(typed := typed.strip()) > MAX_LENGTH:
        raise ValidationError(INVALID, code="invalid")
    try:
        return email_validator.validate_email(
            typed,
            check_deliverability=False,
            allow_smtputf8=False,
            allow_quoted_local=True,
            allow_domain_literal=True,
            globally_deliverable=not typed.endswith("@localhost"),
        )
    except email_validator.EmailNotValidError:
        raise ValidationError(INVALID, code="invalid") from None


class EmailField(forms.CharField):
    widget = forms.TextInput({"inputmode": "email", "autocapitalize": "none", "spellcheck": "false"})

    def __init__(self, **options: Any) -> None:
        options.setdefault("max_length", MAX_LENGTH)
        super().__init__(**options)

    def to_python(self, value: object) -> str:
        typed = super().to_python(value)
        return clean_email(typed) if typed else ""


# For a ModelAdmin's `formfield_overrides`.
IN_THE_ADMIN: dict[Any, Any] = {models.EmailField: {"form_class": EmailField, "widget": EmailField.widget}}
