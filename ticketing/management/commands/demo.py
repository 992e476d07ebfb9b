import secrets

from django.contrib.auth.models import User

from ticketing.management.commands import serve

USERNAME = "demo"


class Command(serve.Command):
    """`ticketing.cli` chooses the demo's home and the sandbox, as it must before the settings load."""

    help = "Run the site with sample shows, play money and a staff login."

    def prepare(self) -> list[str]:
        from ticketing.demo import populate  # here, so that `ticketing help` does not load it

        populate()
        password = secrets.token_hex(8)
        user, _ = User.objects.update_or_create(
            username=USERNAME, defaults={"is_staff": True, "is_superuser": True, "is_active": True}
        )
        user.set_password(password)
        user.save(update_fields=["password"])
        return [f"Username: {USERNAME}", f"Password: {password}"]
