"""What the background work has done lately."""

from django.db import models
from django.db.models.functions import Now

from bookings.models.base import Leased


class Heartbeat(models.Model):
    sweep = models.CharField(max_length=40, primary_key=True)
    finished_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.sweep


class AuditRun(Leased):
    """One night's audit. It is due while staff have yet to be told of its breaches."""

    night = models.DateField(unique=True)
    started_at = models.DateTimeField(db_default=Now())
    tries = models.PositiveSmallIntegerField(default=1)
    finished_at = models.DateTimeField(null=True)
    # One sentence each.
    breaches = models.JSONField(default=list)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Audit of {self.night}"
