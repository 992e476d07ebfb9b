"""The ways into a venue, and who may use each."""

from django.db import models
from django.db.models.functions import Lower

from venues.models.halls import Section, Venue, Zone


class Gate(models.Model):
    venue = models.ForeignKey(Venue, models.CASCADE, related_name="gates")
    # A scan names its door, so this is as long as a door's name may be.
    name = models.CharField(max_length=40, help_text="As on its sign. Tickets print it.")
    sections = models.ManyToManyField(Section, blank=True, related_name="gates")
    zones = models.ManyToManyField(Zone, blank=True, related_name="gates")

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                "venue",
                Lower("name"),
                name="one_gate_per_name",
                violation_error_message="The venue has a gate with this name already.",
            )
        ]

    def __str__(self) -> str:
        return self.name
