"""Making codes for the promotions that staff have set up."""

from datetime import datetime
from decimal import Decimal

from django.contrib.admin.models import CHANGE, LogEntry
from django.db.models import Prefetch, QuerySet
from ninja import Router
from pydantic import BaseModel, Field

from bookings import models
from bookings.api.endpoints import Asked, Id, Scope, not_found, reads, writes
from bookings.api.replays import Write
from bookings.errors import Invalid
from bookings.models import ApiKey
from bookings.orders import codes
from venues.models import Show
from venues.models.halls import MAX_PLACES
from venues.plans.changes import counted

router = Router(tags=["Codes"])

# The answer is kept for its repeats, so it must stay small.
MAX_CODES = 1000


class Promotion(BaseModel):
    id: int
    name: str
    percent_off: Decimal
    amount_off_minor: int
    currency: str
    is_presale: bool
    shows: list[str] | None = Field(description="Null if it is for all shows.")
    starts_at: datetime | None
    ends_at: datetime | None


class Promotions(BaseModel):
    results: list[Promotion]


class CodesAsked(Asked):
    promotion: Id
    count: int | None = Field(None, ge=1, le=MAX_CODES, description="So many that cannot be guessed.")
    prefix: str = Field("", pattern="^[A-Za-z0-9]{0,20}$", description="What each of them begins with.")
    text: str | None = Field(None, max_length=60, description="In place of `count`: one code that you name.")
    uses: int | None = Field(
        1,
        ge=1,
        le=MAX_PLACES,
        description="How many tickets each is good for. Only `text` may have null, for no limit.",
    )


class Codes(BaseModel):
    promotion: int
    uses: int | None
    codes: list[str] = Field(description="Buyers may type them in any case, with spaces and dashes.")


def _promotions() -> QuerySet[models.Promotion]:
    """Without those that carry a membership's terms."""
    return models.Promotion.objects.filter(plan=None)


def _promotion(row: models.Promotion) -> Promotion:
    same = ("id", "name", "percent_off", "amount_off_minor", "currency", "starts_at", "ends_at")
    shows = list(row.shows.all())
    slugs = [each.slug for each in shows if each.status != Show.Status.DRAFT] if shows else None
    return Promotion(**{name: getattr(row, name) for name in same}, is_presale=row.opens_early, shows=slugs)


@reads(router, "promotions/", Scope.CODES)
def list_promotions(key: ApiKey) -> Promotions:
    """List promotions.

    A promotion says what its codes do.
    """
    found = _promotions().prefetch_related(Prefetch("shows", Show.objects.only("slug", "status")))
    return Promotions(results=[_promotion(each) for each in found.order_by("id")])


@writes(router, "codes/", Scope.CODES)
def make_codes(write: Write, body: CodesAsked) -> Codes:
    """Make codes."""
    if not (promotion := _promotions().filter(id=body.promotion).first()):
        raise not_found("promotion")
    if body.count and body.uses and body.text is None:
        made = codes.add_unique_codes(
            promotion=promotion, count=body.count, start=body.prefix, uses=body.uses, nonce=write.nonce
        )
    elif body.text is not None and not body.count and not body.prefix:
        made = codes.add_named_code(promotion=promotion, text=body.text, uses=body.uses)
    else:
        raise Invalid("Give either text, or a count with a number of uses and perhaps a prefix.")
    LogEntry.objects.log_actions(write.key.pk, [promotion], CHANGE, f"Made {counted(len(made), 'code')}.")
    return Codes(promotion=promotion.id, uses=body.uses, codes=made)
