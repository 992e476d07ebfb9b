"""The record that people's data was handed out or erased. It never says whose."""

from django.conf import settings
from django.db import models
from django.db.models.functions import Now

from venues.models import Show


class DataRequest(models.Model):
    class Kind(models.TextChoices):
        EXPORT = "export", "Exported"
        ERASURE = "erasure", "Erased"

    kind = models.CharField(max_length=8, choices=Kind)
    # None for a command.
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # How much there was, such as "2 bookings, 3 mails".
    summary = models.CharField(max_length=200)
    at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["-id"]
        default_permissions = ()
        permissions = [("handle_personal_data", "Can export and erase people's data")]

    def __str__(self) -> str:
        return f"{self.kind.capitalize()} of {self.summary}"


class PendingErasure(models.Model):
    """A row that someone has asked us to erase, and that is still needed or has not been reached yet."""

    request = models.ForeignKey(DataRequest, models.CASCADE, related_name="pending")
    # One of `bookings.privacy.kinds`.
    kind = models.CharField(max_length=20)
    row_id = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["kind", "row_id"], name="each_row_is_erased_once")]

    def __str__(self) -> str:
        return f"{self.kind} {self.row_id}"


class ErasedShow(models.Model):
    """A show that the retention sweep has been through."""

    show = models.OneToOneField(Show, models.CASCADE, primary_key=True, related_name="erased")
    # For what had to wait, and for what was typed in since.
    look_again_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Erased show {self.pk}"
