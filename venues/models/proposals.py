"""Plans that wait for someone to confirm them."""

import uuid

from django.db import models
from django.db.models.functions import Now

from venues.models.halls import Venue


class PlanProposal(models.Model):
    """Kept here between preview and confirmation, since those may reach different machines."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    venue = models.ForeignKey(Venue, models.CASCADE, related_name="plan_proposals")
    # The version of the venue's plan that this one was made to replace.
    plan_version = models.PositiveIntegerField()
    # Empty for a plan from the builder.
    filename = models.CharField(max_length=255, blank=True)
    packed = models.BinaryField()
    created_at = models.DateTimeField(db_default=Now())
    applied_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.filename or "the builder"
