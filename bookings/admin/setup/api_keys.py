"""Keys for the API. No one can give a key a scope for something that they may not do themselves."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.models import ADDITION, LogEntry
from django.core.exceptions import PermissionDenied
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.html import format_html

from bookings.admin.edit_pages import GuardedAdmin, VersionedForm
from bookings.admin.pages import OnceForm, badge, page, staff_path, url_of
from bookings.admin.sales.addon_forms import act_on_form, posted
from bookings.admin.sales.records import local_time
from bookings.api import keys
from bookings.api.problems import ROOT
from bookings.errors import Invalid
from bookings.models import ApiKey
from bookings.orders import agents
from bookings.reports.scope import timezones_by_use
from bookings.roles import MAY_ADMIT, MAY_REFUND, MAY_REPORT, MAY_SELL
from venues.money import format_money

Scope = ApiKey.Scope

NEEDS: dict[str, str] = {
    Scope.PROGRAMME: "venues.view_show",
    Scope.ORDERS: "bookings.view_booking",
    Scope.CUSTOMERS: "bookings.view_customer",
    Scope.LEDGER: MAY_REPORT,
    Scope.SCANS: MAY_ADMIT,
    Scope.HOLDS: MAY_SELL,
    Scope.AGENT: MAY_SELL,
    Scope.OWN_REFUNDS: MAY_REFUND,
    Scope.REFUNDS: MAY_REFUND,
    Scope.CHECK_IN: MAY_ADMIT,
    Scope.CODES: "bookings.add_code",
    Scope.SKIP_QUEUE: MAY_SELL,
    # A buyer's page can cancel for a refund.
    Scope.SECRETS: MAY_REFUND,
}


def tick_boxes(label: str, choices: list[Any], *, required: str) -> forms.MultipleChoiceField:
    """Each with the name by which programs know it."""
    named = [
        (value, format_html("<span>{} <code>{}</code></span>", words, value)) for value, words in choices
    ]
    return forms.MultipleChoiceField(
        label=label, choices=named, widget=forms.CheckboxSelectMultiple, error_messages={"required": required}
    )


class KeyForm(VersionedForm):
    scopes = tick_boxes("It may", Scope.choices, required="Tick what the key is for.")
    user: Any

    class Meta:
        model = ApiKey
        fields = ["name", "scopes", "per_minute"]

    def clean_name(self) -> str:
        try:
            return keys.clean_name(self.cleaned_data["name"])
        except Invalid as invalid:
            raise forms.ValidationError(str(invalid)) from None

    def clean_scopes(self) -> list[str]:
        scopes = self.cleaned_data["scopes"]
        if beyond := [s for s in scopes if not (self.instance.may(s) or self.user.has_perm(NEEDS[s]))]:
            raise forms.ValidationError(
                f"You may not do this yourself, so you cannot give it: {', '.join(beyond)}."
            )
        if Scope.HOLDS not in scopes and {Scope.AGENT, Scope.SKIP_QUEUE} & set(scopes):
            raise forms.ValidationError(
                "A key that sells as an agent, or passes a queue, must also hold places."
            )
        return scopes


class NewKeyForm(OnceForm, KeyForm):
    pass


@admin.register(ApiKey)
class KeyAdmin(GuardedAdmin):
    form = KeyForm
    change_form_template = "admin/bookings/apikey/change_form.html"
    list_display = ["name", "start", "state", "last_used", "may"]
    ordering = [F("revoked_at").desc(nulls_first=True), "name"]  # type: ignore[list-item]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiKey]:
        return super().get_queryset(request).annotate(zone=timezones_by_use()[:1])

    def get_urls(self) -> list[URLPattern]:
        needs = ["bookings.change_apikey"]
        revoke = staff_path("<int:key_id>/revoke/", self.revoke, name="revoke_key", needs=needs, sees=ApiKey)
        return [revoke, *super().get_urls()]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        scopes = "scopes" if self.has_change_permission(request, obj) else "may"
        taken = ["taken"] if request.user.has_perm(MAY_REPORT) and agents.takings_of(obj.pk) else []
        return ["state", "name", scopes, "per_minute", "start", "made", "last_used", *taken]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["state", "may", "start", "made", "last_used", "taken"]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        form.user = request.user
        return form

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and not (obj and obj.revoked_at)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """The history names it."""
        return False

    def lock(self, request: HttpRequest, row_id: int | None) -> None:
        list(ApiKey.objects.select_for_update(no_key=True).filter(pk=row_id).values("pk"))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        keys.follow_name(obj)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """It ends in no redirect, which would have to carry the key."""
        if not self.has_add_permission(request):
            raise PermissionDenied

        def make(data: dict[str, Any]) -> HttpResponse:
            key, secret = keys.make_key(**{name: data[name] for name in (*KeyForm.Meta.fields, "nonce")})
            LogEntry.objects.log_actions(request.user.pk or 0, [key], ADDITION, f"Scopes: {self.may(key)}.")
            return page(
                request, "new_key.html", "Copy the key", key, secret=secret, root=settings.SITE_URL + ROOT
            )

        form = NewKeyForm(posted(request), initial={"scopes": [Scope.PROGRAMME]})
        form.user = request.user
        intro = "A key lets another program use the API. Give each program its own, with only what it needs."
        return act_on_form(request, form, make, title="Make a key", intro=intro, about=None)

    def revoke(self, request: HttpRequest, key_id: int) -> HttpResponse:
        key = get_object_or_404(ApiKey, pk=key_id)

        def act(_data: dict[str, Any]) -> HttpResponse:
            if keys.revoke(key=key):
                self.log_change(request, key, "Revoked.")
            messages.success(request, f"The key “{key}” no longer works.")
            return redirect(url_of(key))

        intro = (
            f"“{key}” stops working at once, and for good. What it has sold stays valid, and what it holds "
            "can be paid until the hold ends."
        )
        return act_on_form(request, forms.Form(posted(request)), act, title="Revoke", intro=intro, about=key)

    @admin.display(description="Status")
    def state(self, key: ApiKey) -> str:
        return badge("cancelled", "Revoked") if key.revoked_at else badge("valid", "Active")

    @admin.display(description="Scopes")
    def may(self, key: ApiKey) -> str:
        return ", ".join(key.scopes)

    def made(self, key: Any) -> str:
        return local_time(key.created_at, key.zone)

    def last_used(self, key: Any) -> str:
        return local_time(key.used_at, key.zone) if key.used_at else "Never"

    @admin.display(description="Taken as an agent, less paid back")
    def taken(self, key: ApiKey) -> str:
        return ", ".join(
            format_money(total, currency) for currency, total in agents.takings_of(key.pk).items()
        )
