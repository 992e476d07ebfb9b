"""A staff form carries a nonce, so that sending it twice acts once."""

import secrets

from django import forms

NONCE = r"\A[0-9a-f]{32}\Z"


def new_nonce() -> str:
    return secrets.token_hex(16)


class OnceForm(forms.Form):
    nonce = forms.RegexField(NONCE, widget=forms.HiddenInput, initial=new_nonce)
