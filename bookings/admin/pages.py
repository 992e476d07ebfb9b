"""What the admin's own pages share: permission checks, links, the frame, and each form's nonce."""

import secrets
from collections.abc import Callable
from functools import wraps
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

View = Callable[..., HttpResponse]

NONCE = r"\A[0-9a-f]{32}\Z"


def may_view(request: HttpRequest, model: type[Model]) -> bool:
    return admin.site.get_model_admin(model).has_view_permission(request)


def staff_path(route: str, view: View, *, name: str, needs: list[str], sees: type[Model]) -> URLPattern:
    """A route for staff who may view `sees` and have every permission in `needs`."""

    @wraps(view)
    def checked(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not (may_view(request, sees) and request.user.has_perms(needs)):
            raise PermissionDenied
        return view(request, **kwargs)

    return path(route, admin.site.admin_view(checked), name=name)


def page(
    request: HttpRequest, template: str, title: str, about: Model | None, **context: Any
) -> TemplateResponse:
    frame = {"title": title, "about": about, "opts": about._meta if about else None}
    return TemplateResponse(
        request, f"admin/staff/{template}", admin.site.each_context(request) | frame | context
    )


def url_of(row: Model) -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])


def link(url: str, text: object) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, text)


def badge(status: str, text: str) -> SafeString:
    return format_html('<span class="badge badge-{}">{}</span>', status, text)


def new_nonce() -> str:
    return secrets.token_hex(16)


class OnceForm(forms.Form):
    nonce = forms.RegexField(NONCE, widget=forms.HiddenInput, initial=new_nonce)
