"""What a staff form was answered, kept for the second half of a double click."""

from datetime import timedelta

from django.db import models
from django.db.models.functions import Now


class FormAnswer(models.Model):
    """See `bookings.admin.replays`. Each login has one, for a few minutes."""

    # Long enough to send a form again after a lost connection. An answer can name a buyer, so no longer.
    KEPT_FOR = timedelta(minutes=5)

    # Keyed digests: of all that the form sent, and of the session.
    form = models.CharField(max_length=64, primary_key=True)
    login = models.CharField(max_length=64)
    sent_at = models.DateTimeField(db_default=Now())
    # Null while the first request is at work.
    status = models.PositiveSmallIntegerField(null=True)
    location = models.TextField(db_default="")
    body = models.TextField(db_default="")
    messages = models.TextField(db_default="")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Answer to a form sent at {self.sent_at}"
