"""The one page on which the organiser sets name, looks, contact and legal texts."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string

from bookings.admin.edit_pages import GuardedAdmin, VersionedForm
from bookings.admin.pages import url_of
from bookings.admin.sales import addon_forms
from bookings.roles import MAY_ERASE
from venues import emails, pictures
from venues.logos import open_logo, prepare_logo
from venues.models import OrganiserSettings
from venues.models.organiser import ONLY_ROW
from venues.organiser import reload_organiser
from venues.websites import read_websites


class OrganiserForm(VersionedForm):
    upload = forms.FileField(
        label="Logo",
        required=False,
        help_text=f"PNG, WebP, GIF or JPEG, up to {pictures.MAX_BYTES >> 20} MB. Transparency is kept. "
        "A wide logo replaces the name; any other is shown beside it.",
        widget=forms.FileInput({"accept": "image/jpeg,image/png,image/webp,image/gif"}),
    )
    remove_logo = forms.BooleanField(label="Remove the logo", required=False)

    gift_card_amounts = addon_forms.amounts_field(
        "Suggested amounts",
        "Such as 25 50 100. Buyers can choose up to ten times the largest. Leave empty to sell none online.",
    )

    class Meta:
        widgets = {
            "accent": forms.ColorInput,
            "websites": forms.Textarea({"rows": 2}),
            "invoice_footer": forms.Textarea({"rows": 3}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "name" in self.fields:
            self.fields["name"].widget.attrs["placeholder"] = settings.SITE_NAME
        stored = self.instance
        if years := self.fields.get("invoice_years"):
            years.required = False
        self.initial["gift_card_amounts"] = addon_forms.as_typed(
            stored.gift_card_amounts_minor, stored.gift_card_currency
        )
        if currency := self.fields.get("gift_card_currency"):
            currency.required = False
            if not stored.gift_card_amounts_minor:
                self.initial["gift_card_currency"] = addon_forms.usual_currency()

    def clean_websites(self) -> str:
        return "\n".join(map(str, read_websites(self.cleaned_data["websites"])))

    def clean_invoice_years(self) -> int:
        return self.cleaned_data["invoice_years"] or self.instance.invoice_years

    def clean_gift_card_currency(self) -> str:
        return addon_forms.known_currency(
            self.cleaned_data["gift_card_currency"] or self.instance.gift_card_currency
        )

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        data["gift_card_amounts_minor"] = addon_forms.amounts_in(
            self, "gift_card_amounts", data.get("gift_card_currency")
        )
        if upload := data.get("upload"):
            upload.seek(0)
            try:
                data["logo"] = prepare_logo(upload.read(pictures.MAX_BYTES + 1))
            except forms.ValidationError as error:
                self.add_error("upload", error)
        elif data.get("remove_logo"):
            data["logo"] = b""
        return data


@admin.register(OrganiserSettings)
class OrganiserAdmin(GuardedAdmin):
    form = OrganiserForm
    formfield_overrides = emails.IN_THE_ADMIN
    change_form_template = "admin/staff/organiser.html"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return HttpResponseRedirect(url_of(OrganiserSettings()))

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        OrganiserSettings.objects.get_or_create(id=ONLY_ROW)
        return super().get_object(request, object_id, from_field)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        has_logo = bool(obj and obj.logo)
        logo = ["current_logo"] if has_logo else []
        if self.has_change_permission(request):
            logo += ["upload", "remove_logo"] if has_logo else ["upload"]
        gift_cards = ["gift_card_amounts", "gift_card_currency"][not self.has_change_permission(request) :]
        return [
            (None, {"fields": ["name", *logo, "accent"]}),
            ("Contact", {"fields": ["email", "phone", "address", "websites"]}),
            ("Gift cards sold online", {"fields": gift_cards}),
            ("Invoices", {"fields": ["invoice_prefix", "invoice_footer", "invoice_years"]}),
            ("Door", {"fields": ["offline_door"]}),
            ("Terms and privacy", {"fields": ["terms", "privacy", "news_wording", "retention_days"]}),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # Setting the time erases people, so it takes the same permission.
        return (
            ["current_logo"]
            if request.user.has_perm(MAY_ERASE)
            else ["current_logo", "retention_days", "invoice_years"]
        )

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.logo = form.cleaned_data.get("logo", obj.logo)
        obj.gift_card_amounts_minor = form.cleaned_data["gift_card_amounts_minor"]
        super().save_model(request, obj, form, change)
        transaction.on_commit(reload_organiser)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        messages.success(request, "Saved. Buyers see it within a few seconds.")
        return HttpResponseRedirect(request.path)

    @admin.display(description="Current logo")
    def current_logo(self, row: OrganiserSettings) -> str:
        return render_to_string("logo.html", {"logo": open_logo(bytes(row.logo))})
