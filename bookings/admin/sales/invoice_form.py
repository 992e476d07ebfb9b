"""Whom an invoice is made out to, where it is sent and when it is due."""

from django import forms

from bookings.admin.fields import day_field
from bookings.views.forms import BillingForm
from venues.emails import EmailField


class InvoiceForm(BillingForm):
    email = EmailField(label="Mail it to", required=False, help_text="Leave empty to print it instead.")
    due_on = day_field("Due on")
    seen = forms.CharField(widget=forms.HiddenInput, required=False)
