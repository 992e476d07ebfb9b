"""Edit pages on which two people cannot overwrite each other.

A save takes its locks first. Django then reads the row, checks the form and writes, all under them.
"""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import NON_FIELD_ERRORS
from django.db import IntegrityError
from django.db.models import F, Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html
from psycopg.errors import UniqueViolation

from bookings.admin import home
from bookings.admin.pages import link, url_of
from bookings.admin.programme.changes import Unconfirmed
from bookings.db import transactions
from bookings.errors import Outdated, Refused

# A page that explains why something cannot be deleted names this many of its users.
MAX_NAMED = 20


def as_id(text: str | None) -> int | None:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 19 else None


class VersionedForm(forms.ModelForm):
    seen_version = forms.CharField(widget=forms.HiddenInput, required=False)

    # Why the rules turned down a form that was itself in order.
    refusal = ""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["seen_version"] = self.current_version()

    def current_version(self) -> str:
        return str(self.instance.version)

    @property
    def is_only_refused(self) -> bool:
        return list(self.errors) == [NON_FIELD_ERRORS] and self.has_error(NON_FIELD_ERRORS, "refused")

    def clean(self) -> dict[str, Any]:
        super().clean()
        if self.instance.pk and self.cleaned_data.get("seen_version") != self.current_version():
            message = format_html(
                "This {} was changed after you opened it, so nothing was saved. {} and try again.",
                self.instance._meta.verbose_name,
                link(url_of(self.instance), "Open the latest version"),
            )
            self.add_error(None, message)
        elif self.refusal:
            self.add_error(None, forms.ValidationError(f"Nothing was saved. {self.refusal}", "refused"))
        return self.cleaned_data


class GuardedAdmin(admin.ModelAdmin):
    form: type[VersionedForm] = VersionedForm
    change_form_template = "admin/staff/guarded_form.html"
    view_on_site: Any = False

    def lock(self, request: HttpRequest, row_id: int | None) -> None:
        list(self.model.objects.select_for_update(no_key=True, of=("self",)).filter(id=row_id).values("id"))

    def used_by(self, row: Any) -> Any:
        """A queryset of what keeps the row from being deleted."""
        return row.shows.select_related("production", "venue")

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        def respond() -> HttpResponse:
            return super(GuardedAdmin, self).changeform_view(request, object_id, form_url, extra_context)

        allowed = self.has_change_permission(request) if object_id else self.has_add_permission(request)
        if request.method != "POST" or not allowed:
            return respond()
        try:
            return self._under_locks(request, object_id, respond)
        except Refused as refusal:
            # All was rolled back. This time the form fails, and comes back as it was typed.
            request.refusal = refusal  # type: ignore[attr-defined]
            return respond()

    def render_change_form(
        self,
        request: HttpRequest,
        context: dict[str, Any],
        add: bool = False,
        change: bool = False,
        form_url: str = "",
        obj: Any = None,
    ) -> HttpResponse:
        refusal = getattr(request, "refusal", None)
        # After any other error, someone else has saved in between, and the preview is out of date.
        if isinstance(refusal, Unconfirmed) and context["adminform"].form.is_only_refused:
            context |= {"unconfirmed": refusal, "errors": [], "lost_upload": bool(request.FILES)}
        return super().render_change_form(request, context, add, change, form_url, obj)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        def respond() -> HttpResponse:
            return super(GuardedAdmin, self).delete_view(request, object_id, extra_context)

        if request.method != "POST" or not self.has_delete_permission(request):
            return respond()
        try:
            return self._under_locks(request, object_id, respond)
        except Refused as refusal:
            messages.error(request, str(refusal))
            return HttpResponseRedirect(request.path)

    @transactions.whole_transaction
    def _under_locks(
        self, request: HttpRequest, object_id: str | None, respond: Callable[[], HttpResponse]
    ) -> HttpResponse:
        self.lock(request, as_id(object_id))
        try:
            return respond()
        except IntegrityError as error:
            # No lock covers a name that is not in use yet.
            if isinstance(error.__cause__, UniqueViolation):
                raise Outdated("Someone has just used the same name or address.") from error
            raise

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        # Read as `lock` reads it, so that no spelling of an id reaches a row unlocked.
        return super().get_object(request, object_id, from_field) if as_id(object_id) else None

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **kwargs)
        form.refusal = str(getattr(request, "refusal", ""))
        return form

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if not change:
            obj.save()
            return
        # Status and the other counters belong to the rules, and are never written from here.
        typed = [field.name for field in obj._meta.concrete_fields if field.name in form.cleaned_data]
        obj.version = F("version") + 1
        obj.save(update_fields=[*typed, "version"])
        obj.refresh_from_db(fields=["version"])

    def response_add(
        self, request: HttpRequest, obj: Model, post_url_continue: str | None = None
    ) -> HttpResponse:
        response = super().response_add(request, obj, post_url_continue)
        if "_popup" not in request.POST:
            home.suggest_next_step(request)
        return response

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        # Deleting in bulk would take no locks.
        return {
            name: action for name, action in super().get_actions(request).items() if name != "delete_selected"
        }

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """A summary: Django's own page would list every seat and every ticket."""
        (row,) = objs
        users = [f"{user._meta.verbose_name.capitalize()}: {user}" for user in self.used_by(row)[:MAX_NAMED]]
        return [str(row)], {self.opts.verbose_name_plural: 1}, set(), users
