"""Fits a show into the calendar."""

from django.core.exceptions import ValidationError

from venues.models import Show
from venues.slugs import slug_of, unused_slug
from venues.times import to_wall_clock


def free_slug(show: Show) -> str:
    """An unused address such as the-tempest-2027-05-01."""
    title = slug_of(show.production.title)[:90].strip("-") or "show"
    base = title if show.is_series else f"{title}-{to_wall_clock(show.starts_at, show.venue.timezone).date()}"
    return unused_slug(base, Show.with_series.all())


def refuse_overlap(show: Show) -> None:
    """Names the show in the way. The exclusion constraint is the guard; this is the explanation."""
    others = Show.objects.filter(venue=show.venue).exclude(status=Show.Status.CANCELLED).exclude(id=show.id)
    if other := others.filter(starts_at__lt=show.ends_at, ends_at__gt=show.starts_at).first():
        until = to_wall_clock(other.ends_at, show.venue.timezone)
        raise ValidationError(
            "%(venue)s already has “%(other)s” until %(until)s. Shows cannot overlap; back to back is fine.",
            params={"venue": show.venue, "other": other, "until": f"{until:%H:%M}"},
        )
