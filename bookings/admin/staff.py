"""Staff accounts. Only a superuser can give, or reach an account that has, a permission that they lack."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, Permission, User
from django.db.models import Q, QuerySet
from django.forms import CheckboxSelectMultiple
from django.http import HttpRequest


def _beyond(user: Any) -> QuerySet[Permission]:
    own = Permission.objects.filter(Q(user=user) | Q(group__user=user))
    return Permission.objects.exclude(id__in=own.values("id"))


admin.site.unregister(User)


@admin.register(User)
class StaffAdmin(auth_admin.UserAdmin):
    list_display = ["username", "first_name", "last_name", "roles", "is_active"]
    list_filter = ["groups", "is_active"]
    filter_horizontal = ["user_permissions"]
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        users = super().get_queryset(request).prefetch_related("groups")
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

    def roles(self, user: User) -> str:
        return (
            "Superuser" if user.is_superuser else ", ".join(group.name for group in user.groups.all()) or "–"
        )
