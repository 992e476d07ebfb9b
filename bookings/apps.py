from django.apps import AppConfig
from django.db.models.signals import post_migrate


class BookingsConfig(AppConfig):
    name = "bookings"

    def ready(self) -> None:
        from bookings.roles import install_roles
        from bookings.tasks import install_schedules

        post_migrate.connect(install_schedules, sender=self)
        post_migrate.connect(install_roles, sender=self)
