"""Fits a show into the calendar."""

import re

from django.core.exceptions import ValidationError

from venues.models import Production, Show
from venues.slugs import slug_of, unused_slug
from venues.times import to_wall_clock


def free_slug(show: Show) -> str:
    """An unused address such as the-tempest-2027-05-01."""
    title = _stem(show.production.title) or "show"
    base = title if show.is_series else f"{title}-{to_wall_clock(show.starts_at, show.venue.timezone).date()}"
    return unused_slug(base, Show.with_series.exclude(id=show.pk))


def free_production_slug(title: str, own_id: int | None = None) -> str:
    return unused_slug(_stem(title) or "production", Production._base_manager.exclude(id=own_id or 0))


def _stem(title: str) -> str:
    return slug_of(title)[:90].strip("-")


def is_made_from(slug: str, title: str) -> bool:
    """Whether a show's or production's address was made for that title, and not chosen by staff."""
    stem = re.escape(_stem(title)) or "(show|production)"
    return bool(re.fullmatch(rf"{stem}(-\d{{4}}-\d\d-\d\d)?(-\d+)?", slug))


def refuse_overlap(show: Show) -> None:
    """Names the show in the way. The exclusion constraint is the guard; this is the explanation."""
    others = Show.objects.filter(venue=show.venue).exclude(status=Show.Status.CANCELLED).exclude(id=show.id)
    if other := others.filter(starts_at__lt=show.ends_at, ends_at__gt=show.starts_at).first():
        until = to_wall_clock(other.ends_at, show.venue.timezone)
        raise ValidationError(
            "%(venue)s already has “%(other)s” until %(until)s. Shows cannot overlap; back to back is fine.",
            params={"venue": show.venue, "other": other, "until": f"{until:%H:%M}"},
        )
