"""Two cookies that let a browser choose more: other seats for a renewal, and a package's shows early."""

from contextlib import suppress
from dataclasses import replace

from django.core.signing import BadSignature, Signer
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from bookings.inventory import sale
from bookings.inventory.catalog import Catalog, get_catalog
from bookings.models import Booking, Renewal, SeasonTicket
from bookings.models.bookings import live_hold
from bookings.orders.choices import Held, read_held
from bookings.orders.new_bookings import Buyer
from bookings.seasons import renewals
from bookings.views import buyers
from venues.models import Series

RENEWAL_COOKIE, PACKAGE_COOKIE = "renewal", "package"
_SALT = "bookings.renewal"
_READ = "ticketing.renewal"


def start_changing(response: HttpResponseBase, booking: Booking) -> None:
    """On the way from a held season ticket to the series' page."""
    if booking.series and booking.subscription and (renewal_id := booking.subscription.renewal_id):
        signed = Signer(salt=_SALT).sign(str(renewal_id))
        buyers.set_cookie(response, RENEWAL_COOKIE, signed, path=booking.series.get_absolute_url())


def renewal_of(request: HttpRequest, catalog: Catalog) -> Renewal | None:
    """The offer that this browser is choosing other seats for, while it is open."""
    if _READ not in request.META:
        request.META[_READ] = None
        if catalog.show.is_series and (cookie := request.COOKIES.get(RENEWAL_COOKIE)):
            with suppress(BadSignature):
                named = Renewal.objects.filter(id=Signer(salt=_SALT).unsign(cookie), series=catalog.show.id)
                request.META[_READ] = named.filter(live_hold("offers__bookings__")).first()
    return request.META[_READ]


def seen_by(request: HttpRequest, catalog: Catalog) -> Catalog:
    if RENEWAL_COOKIE in request.COOKIES and (renewal := renewal_of(request, catalog)):
        types = SeasonTicket.objects.filter(subscription__renewal=renewal).values_list(
            "ticket_type", flat=True
        )
        return catalog.for_renewal(renewals.places_allowed(renewal), frozenset(types))
    if (slug := request.COOKIES.get(PACKAGE_COOKIE)) and (package := _package_opening(catalog, slug)):
        return catalog.for_package(package)
    return catalog


def _package_opening(catalog: Catalog, slug: str) -> Series | None:
    """A package with an opening time of its own sells its shows from then, but not beside a presale."""
    now, show = timezone.now(), catalog.show
    is_in_it = any((each["slug"], each["kind"]) == (slug, Series.Kind.PACKAGE) for each in catalog.part_of)
    if not (is_in_it and show.sale_opens_at and now < show.sale_opens_at):
        return None
    package = get_catalog(slug)
    is_open = package.show.sale_opens_at and sale.state_for(package, package.show, now) == sale.Sale.OPEN
    is_offered = any(night.show.id == show.id and not night.in_presale for night in package.nights)
    return package.series if is_open and is_offered else None


def held_by(request: HttpRequest, catalog: Catalog) -> Held | None:
    if renewal := renewal_of(request, catalog):
        return read_held(catalog.show, renewal.key, Booking.Channel.RENEWAL)
    return read_held(catalog.show, buyers.buyer_id(request))


def asking_as(request: HttpRequest, catalog: Catalog, buyer: Buyer) -> Buyer:
    if catalog.renewing and (renewal := renewal_of(request, catalog)):
        return replace(buyer, id=renewal.key, browser=buyer.id, channel=Booking.Channel.RENEWAL)
    return buyer
