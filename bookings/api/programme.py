"""Reading what is on: productions, shows and series, with their prices, seats and what is left."""

from bisect import bisect_right
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.utils import timezone
from ninja import Query, Router
from pydantic import BaseModel, Field

from bookings.api.cursors import Page, Paging, next_address, read_page
from bookings.api.endpoints import MAX_ID, Scope, Slug, SlugInPath, not_found, one_of, reads
from bookings.inventory import sale
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import Catalog, get_catalog
from bookings.models import ApiKey
from bookings.onsale import room
from bookings.orders.season_holds import nights_with_queue
from bookings.views.previews import address_of_picture
from venues import models

router = Router(tags=["Programme"])

DRAFT = models.Show.Status.DRAFT
SEATS_PER_PAGE = 5000
LASTING = "It never changes. Staff can change the `slug`."


class Production(BaseModel):
    id: int = Field(description=LASTING)
    slug: str
    title: str
    summary: str
    text: str = Field(description="Markdown.")
    picture_url: str | None
    url: str


class Venue(BaseModel):
    name: str
    address: str
    timezone: str


class OnSale(BaseModel):
    id: int = Field(description=LASTING)
    slug: str
    title: str
    status: str = one_of(["published", "cancelled"])
    venue: Venue
    starts_at: datetime
    ends_at: datetime
    sale_opens_at: datetime | None
    sale_closes_at: datetime | None = Field(description="Null if it is sold until it starts.")
    currency: str
    tax_rate: Decimal = Field(description="In per cent, and included in the prices.")
    hold_seconds: int
    max_tickets: int = Field(description="In one hold.")
    max_per_person: int | None
    has_queue: bool
    ordered_allocation: bool = Field(description="Seats cannot be named: ask for a quantity.")
    url: str


class Show(OnSale):
    production: str
    labels: list[str]


class Series(OnSale):
    kind: str = one_of(models.Series.Kind.values)
    package_size: int | None
    shows: list[str]


class Price(BaseModel):
    zone: int
    zone_name: str
    is_standing: bool
    ticket_type: int
    ticket_type_name: str
    is_default: bool = Field(description="A hold gets this type in the zone unless it names another.")
    needs_code: bool
    amount_minor: int = Field(description="What the next ticket costs, with fee and tax.")
    listed_minor: int = Field(description="What it costs once the tiers have gone.")
    fee_minor: int
    is_flexible: bool = Field(description="Pay what you want: this is the least.")


class Prices(BaseModel):
    currency: str
    prices: list[Price]


class Seat(BaseModel):
    id: int = Field(description="The same in all shows of the venue.")
    name: str
    section: str
    row: str
    number: str
    zone: int
    x: float
    y: float
    access: str = one_of(models.Seat.Access.values, "Empty for an ordinary seat.")
    restricted_view: bool
    is_free: bool


class Seats(BaseModel):
    results: list[Seat]
    next: str | None


class ZoneLeft(BaseModel):
    zone: int
    name: str
    is_standing: bool
    places_left: int
    access_places_left: int = Field(description="How many of them are wheelchair spaces and companion seats.")


class Availability(BaseModel):
    sale: str = one_of(
        [*sale.Sale, "sold_out"], "`offline` means that it costs money, and no provider is set up."
    )
    is_queueing: bool = Field(description="A hold needs the scope `skip_queue` just now.")
    places_left: int
    zones: list[ZoneLeft]
    free_seats: list[int]


class ProductionPage(Page[Production]):
    pass


class ShowPage(Page[Show]):
    pass


class SeriesPage(Page[Series]):
    pass


class ShowsQuery(Paging):
    production: Slug | None = None
    coming: bool = Field(False, description="Only those that have not ended.")


class SeatsQuery(BaseModel):
    cursor: int = Field(0, ge=0, le=MAX_ID, description="The id of the last seat of the page before.")


def _productions() -> QuerySet[models.Production]:
    return models.Production.objects.filter(Exists(_dates()))


def _dates() -> QuerySet[models.Show]:
    return models.Show.objects.filter(production=OuterRef("id")).exclude(status=DRAFT)


def _production(row: models.Production) -> Production:
    texts = {name: getattr(row, name) for name in ("id", "slug", "title", "summary", "text")}
    url = settings.SITE_URL + row.get_absolute_url()
    return Production(**texts, picture_url=address_of_picture(row) or None, url=url)


@reads(router, "productions/", Scope.PROGRAMME)
def list_productions(key: ApiKey, query: Query[Paging]) -> ProductionPage:
    """List productions.

    Those that have a show which is no draft.
    """
    found = _productions()
    if since := query.changed_since:
        found = found.filter(Q(changed_at__gte=since) | Exists(_dates().filter(changed_at__gte=since)))
    return read_page(ProductionPage, "productions/", query, found, lambda page: map(_production, page))


@reads(router, "productions/{slug}/", Scope.PROGRAMME)
def get_production(key: ApiKey, slug: SlugInPath) -> Production:
    """Read a production."""
    return _production(_production_at(slug))


def _production_at(slug: str) -> models.Production:
    if not (row := _productions().filter(slug=slug).first()):
        raise not_found("production")
    return row


def _public(shows: QuerySet[Any], since: datetime | None) -> QuerySet[Any]:
    found = shows.exclude(status=DRAFT).select_related("production", "venue").defer("venue__shapes")
    if not since:
        return found
    return found.filter(
        Q(changed_at__gte=since)
        | Q(production__changed_at__gte=since)
        | Q(venue__changed_at__gte=since)
        | Q(id__in=models.Show.objects.filter(labels__changed_at__gte=since).values("id"))
        | Q(id__in=models.Price.objects.filter(ticket_type__changed_at__gte=since).values("show"))
        | Q(id__in=models.Night.objects.filter(show__changed_at__gte=since).values("series"))
    )


def _on_sale(row: models.Show) -> dict[str, Any]:
    own = {
        "title": row.production.title,
        "venue": Venue(name=row.venue.name, address=row.venue.address, timezone=row.venue.timezone),
        "has_queue": bool(row.queue_capacity),
        "url": settings.SITE_URL + row.get_absolute_url(),
    }
    return own | {name: getattr(row, name) for name in OnSale.model_fields.keys() - own.keys()}


def _shows(since: datetime | None = None) -> QuerySet[models.Show]:
    return _public(models.Show.objects.prefetch_related("labels"), since)


def _show(row: models.Show) -> Show:
    return Show(
        **_on_sale(row), production=row.production.slug, labels=[each.name for each in row.labels.all()]
    )


@reads(router, "shows/", Scope.PROGRAMME)
def list_shows(key: ApiKey, query: Query[ShowsQuery]) -> ShowPage:
    """List shows.

    Past and cancelled ones too, but no drafts. A show also counts as changed when staff change its prices.
    """
    found = _shows(query.changed_since)
    if query.production:
        found = found.filter(production=_production_at(query.production))
    if query.coming:
        found = found.filter(ends_at__gt=timezone.now())
    return read_page(ShowPage, "shows/", query, found, lambda page: map(_show, page))


@reads(router, "shows/{slug}/", Scope.PROGRAMME)
def get_show(key: ApiKey, slug: SlugInPath) -> Show:
    """Read a show."""
    if not (row := _shows().filter(slug=slug).first()):
        raise not_found("show")
    return _show(row)


def catalog_of(slug: str) -> Catalog:
    try:
        return get_catalog(slug)
    except models.Show.DoesNotExist:
        raise not_found("show or series") from None


@reads(router, "shows/{slug}/prices/", Scope.PROGRAMME)
def get_prices(key: ApiKey, slug: SlugInPath) -> Prices:
    """Read the prices of a show or series.

    They may be a second old. A hold says what its tickets cost.
    """
    catalog = catalog_of(slug)
    prices = [
        Price(
            zone=zone.id,
            zone_name=zone.name,
            is_standing=zone.is_standing,
            ticket_type=offer.ticket_type_id,
            ticket_type_name=offer.name,
            is_default=offer is zone.default_offer,
            needs_code=offer.needs_code,
            amount_minor=offer.now_minor,
            listed_minor=offer.amount_minor,
            fee_minor=offer.fee_minor,
            is_flexible=offer.is_flexible,
        )
        for zone in catalog.all_zones
        for offer in zone.offers.values()
    ]
    return Prices(currency=catalog.show.currency, prices=prices)


@reads(router, "shows/{slug}/seats/", Scope.PROGRAMME)
def list_seats(key: ApiKey, slug: SlugInPath, query: Query[SeatsQuery]) -> Seats:
    """List the seats of a show or series.

    A page has up to 5,000. To follow a sale, read the availability instead.
    """
    catalog = catalog_of(slug)
    free, by_id = _free_seats(catalog), catalog.hall.by_seat_id
    ids = list(by_id)
    following = ids[bisect_right(ids, query.cursor) :]
    named = ("id", "name", "section", "row", "number", "x", "y", "access", "restricted_view")
    seats = [
        Seat(
            zone=entry.zone_id, is_free=seat_id in free, **{name: getattr(entry.seat, name) for name in named}
        )
        for seat_id in following[:SEATS_PER_PAGE]
        for entry in [by_id[seat_id]]
    ]
    has_more = len(following) > SEATS_PER_PAGE
    return Seats(
        results=seats, next=next_address(f"shows/{slug}/seats/", query, seats[-1].id) if has_more else None
    )


def _free_seats(catalog: Catalog) -> set[int]:
    priced, free = {zone.id for zone in catalog.all_zones}, get_availability(catalog.show.id).free_seats
    if catalog.show.status == models.Show.Status.CANCELLED:
        return set()
    return {
        each.seat.id for each in catalog.hall.in_order if each.place_id in free and each.zone_id in priced
    }


@reads(router, "shows/{slug}/availability/", Scope.PROGRAMME)
def get_what_is_left(key: ApiKey, slug: SlugInPath) -> Availability:
    """Read what is left of a show or series.

    It may be a few seconds old, and only a hold decides. Held places are not left. Of a season ticket or
    pass, it has what is free in every night.
    """
    catalog, now = catalog_of(slug), timezone.now()
    snapshot, state = get_availability(catalog.show.id), sale.state_for(catalog, catalog.show, now)
    zones = [
        ZoneLeft(
            zone=zone.id,
            name=zone.name,
            is_standing=zone.is_standing,
            places_left=left.places,
            access_places_left=left.access,
        )
        for zone in catalog.all_zones
        for left in [snapshot.left(catalog, [] if state == sale.Sale.CANCELLED else [zone.id])]
    ]
    places_left = sum(zone.places_left for zone in zones if zone.zone in catalog.zones)
    return Availability(
        sale="sold_out" if state == sale.Sale.OPEN and not places_left else state,
        is_queueing=room.has_queue(catalog, now) or bool(nights_with_queue(catalog)),
        places_left=places_left,
        zones=zones,
        free_seats=sorted(_free_seats(catalog)),
    )


def _all_series(since: datetime | None = None) -> QuerySet[models.Series]:
    nights = (
        models.Night.objects.exclude(show__status=DRAFT).select_related("show").order_by("show__starts_at")
    )
    return _public(models.Series.objects.prefetch_related(Prefetch("nights", nights)), since)


def _series(row: models.Series) -> Series:
    shows = [night.show for night in row.nights.all()]
    # The stored times are those of when the series was last saved, and a night may have moved since.
    if played := [each for each in shows if each.status == models.Show.Status.PUBLISHED]:
        row.starts_at, row.ends_at = played[0].starts_at, max(each.ends_at for each in played)
    slugs = [each.slug for each in shows]
    return Series(**_on_sale(row), kind=row.kind, package_size=row.package_size, shows=slugs)


@reads(router, "series/", Scope.PROGRAMME)
def list_series(key: ApiKey, query: Query[Paging]) -> SeriesPage:
    """List season tickets, passes and packages.

    The sale times and limits of a series are its own, and those of its shows can narrow them. Its
    availability says whether it is on sale now. It counts as changed when one of its shows has.
    """
    found = _all_series(query.changed_since)
    return read_page(SeriesPage, "series/", query, found, lambda page: map(_series, page))


@reads(router, "series/{slug}/", Scope.PROGRAMME)
def get_series(key: ApiKey, slug: SlugInPath) -> Series:
    """Read a series.

    Its prices, seats and availability are under `shows/`, by the same slug.
    """
    if not (row := _all_series().filter(slug=slug).first()):
        raise not_found("series")
    return _series(row)
