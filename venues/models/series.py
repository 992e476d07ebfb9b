"""Shows that are sold together."""

from datetime import timedelta
from typing import ClassVar

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from venues.models.programme import Show
from venues.times import DAY, format_local

# A hold locks every night's show and places at once. This is more than a season of home games.
MAX_NIGHTS = 90
# A show that ends in these belongs to the day before.
SMALL_HOURS = timedelta(hours=6)


class Series(Show):
    """A show's row gives it prices, a sale window, limits and a waiting room, which work as a show's do."""

    class Kind(models.TextChoices):
        SEASON = "season", _("Season ticket")
        PASS = "pass", _("Pass")
        PACKAGE = "package", _("Package")

    kind = models.CharField(max_length=8, choices=Kind, default=Kind.SEASON)
    package_size = models.PositiveSmallIntegerField(
        "productions in a package",
        null=True,
        blank=True,
        validators=[MinValueValidator(2), MaxValueValidator(MAX_NIGHTS)],
        help_text="Only for a package: how many productions its price is for.",
    )
    exchange_until_hours = models.PositiveSmallIntegerField(
        "subscribers may exchange until (hours before)",
        null=True,
        blank=True,
        help_text="For another date of the same production. Leave empty if only staff may exchange.",
    )

    objects: ClassVar[models.Manager["Series"]] = models.Manager()  # type: ignore[assignment]

    class Meta:
        verbose_name_plural = "series"
        constraints = [
            models.CheckConstraint(
                condition=Q(kind="package", package_size__isnull=False)
                | Q(kind__in=["season", "pass"], package_size__isnull=True),
                name="only_packages_have_a_size",
                violation_error_message="Only a package has a number of productions, and it needs one.",
            )
        ]

    def __str__(self) -> str:
        return self.production.title

    @property
    def is_package(self) -> bool:
        return self.kind == self.Kind.PACKAGE

    @property
    def when(self) -> str:
        last = max(self.starts_at, self.ends_at - SMALL_HOURS)
        days = (format_local(each, self.venue.timezone, DAY) for each in (self.starts_at, last))
        return " – ".join(dict.fromkeys(days))


class Night(models.Model):
    """One show of a series."""

    series = models.ForeignKey(Series, models.CASCADE, related_name="nights", db_index=False)
    show = models.ForeignKey(Show, models.PROTECT, related_name="in_series")
    # Added for all subscribers: whoever has not paid for it gets their place there at no charge.
    is_fixture = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["series", "show"], name="show_is_once_in_a_series")]

    def __str__(self) -> str:
        return str(self.show)
