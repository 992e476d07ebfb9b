"""Staff accounts. Only a superuser can give, or reach an account that has, a permission that they lack."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, Permission, User
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.forms import CheckboxSelectMultiple, Form
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import URLPattern

from bookings import second_factor
from bookings.admin.pages import page, staff_path, url_of
from venues import emails


def _beyond(user: Any) -> QuerySet[Permission]:
    own = Permission.objects.filter(Q(user=user) | Q(group__user=user))
    return Permission.objects.exclude(id__in=own.values("id"))


admin.site.unregister(User)


@admin.register(User)
class StaffAdmin(auth_admin.UserAdmin):
    list_display = ["username", "first_name", "last_name", "roles", "has_second_factor", "is_active"]
    change_form_template = "admin/staff/user_form.html"
    formfield_overrides = emails.IN_THE_ADMIN
    list_filter = ["groups", "is_active"]
    filter_horizontal = ["user_permissions"]
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        people = super().get_queryset(request).filter(api_key=None)
        users = second_factor.with_factor(people).prefetch_related("groups")
        if request.user.is_superuser:
            return users
        # Whoever can set an account's password has all that the account has.
        beyond = _beyond(request.user)
        return users.exclude(
            Q(is_superuser=True) | Q(user_permissions__in=beyond) | Q(groups__permissions__in=beyond)
        )

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if request.user.is_superuser or not obj:
            return super().get_fieldsets(request, obj)
        return [
            (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
            ("Permissions", {"fields": ["is_active", "groups"]}),
        ]

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "groups":
            groups = Group.objects.order_by("name")
            if not request.user.is_superuser:
                groups = groups.exclude(permissions__in=_beyond(request.user))
            kwargs |= {"queryset": groups, "widget": CheckboxSelectMultiple, "help_text": ""}
        return super().formfield_for_manytomany(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        # Buyers have no accounts, so a new one is always for staff.
        obj.is_staff = obj.is_staff or not change
        super().save_model(request, obj, form, change)

    def get_urls(self) -> list[URLPattern]:
        route, needs = "<int:user_id>/reset-second-factor/", ["auth.change_user"]
        return [
            staff_path(route, self.reset_factor, name="reset_factor", needs=needs, sees=User),
            *super().get_urls(),
        ]

    def reset_factor(self, request: HttpRequest, user_id: int) -> HttpResponse:
        user = get_object_or_404(self.get_queryset(request), id=user_id)
        # One's own is changed on the page that asks for the password.
        if user == request.user:
            raise PermissionDenied
        if request.method != "POST":
            intro = (
                f"This removes the app and recovery codes of {user}, and logs them out everywhere. "
                "Their password alone then lets them in, so make sure that it is they who ask."
            )
            return page(request, "one_form.html", "Reset second factor", user, form=Form(), intro=intro)
        if second_factor.remove(user=user):
            self.log_change(request, user, "Reset the second factor.")
        messages.success(request, f"{user} has no second factor now, and can set up a new one.")
        return HttpResponseRedirect(url_of(user))

    @admin.display(boolean=True, description="Second factor", ordering="factor_id")
    def has_second_factor(self, user: Any) -> bool:
        return bool(user.factor_id)

    def roles(self, user: User) -> str:
        return (
            "Superuser" if user.is_superuser else ", ".join(group.name for group in user.groups.all()) or "–"
        )
