from importlib import import_module

from django.apps import AppConfig
from django.contrib.admin import apps as admin
from django.db.models.signals import post_migrate


class BookingsConfig(AppConfig):
    name = "bookings"
    default = True

    def ready(self) -> None:
        from bookings.roles import install_roles
        from bookings.tasks import install_schedules

        post_migrate.connect(install_schedules, sender=self)
        post_migrate.connect(install_roles, sender=self)


class StaffAdminConfig(admin.AdminConfig):
    default = False
    default_site = "bookings.admin.site.StaffSite"

    def ready(self) -> None:
        super().ready()
        import_module("bookings.admin.registry")
