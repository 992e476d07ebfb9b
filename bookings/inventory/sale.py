"""The one home of "may this be sold now"."""

from datetime import datetime
from enum import StrEnum

from django.conf import settings
from django.utils.translation import gettext as _

from bookings.db.locks import LockedShow
from bookings.errors import NotOnSale
from bookings.inventory.catalog import Catalog
from venues.models import Show
from venues.times import format_local


class Sale(StrEnum):
    OPEN = "open"
    NOT_YET = "not_yet"
    CLOSED = "closed"
    CANCELLED = "cancelled"
    # It costs money, and no payment provider is set up.
    OFFLINE = "offline"


def sale_state(show: Show | LockedShow, now: datetime, *, costs_money: bool) -> Sale:
    if show.status == Show.Status.CANCELLED:
        return Sale.CANCELLED
    if show.status != Show.Status.PUBLISHED or now >= min(
        show.sale_closes_at or show.starts_at, show.ends_at
    ):
        return Sale.CLOSED
    if show.sale_opens_at and now < show.sale_opens_at:
        return Sale.NOT_YET
    if costs_money and not settings.PAYMENT_PROVIDER:
        return Sale.OFFLINE
    return Sale.OPEN


def explain(state: Sale, show: Show) -> str:
    """Why a buyer cannot book, or nothing if they can."""
    if state == Sale.NOT_YET and show.sale_opens_at:
        return _("The sale opens on %s.") % format_local(show.sale_opens_at, show.venue.timezone)
    if state == Sale.OPEN:
        return ""
    if show.is_series:
        return _("This is not on sale online. Please ask at the box office.")
    if state == Sale.CANCELLED:
        return _("This show has been cancelled.")
    if state == Sale.OFFLINE:
        return _("This show is not sold online. Please ask at the box office.")
    return _("The sale for this show has closed.")


def state_for(catalog: Catalog, show: Show | LockedShow, now: datetime) -> Sale:
    """A presale code opens the sale early. The box office sells until the show is over."""
    state = sale_state(show, now, costs_money=catalog.costs_money)
    if catalog.show.is_series and not catalog.nights:
        return Sale.CLOSED
    if catalog.is_staff and show.status == Show.Status.PUBLISHED and now < show.ends_at:
        return Sale.OPEN
    if catalog.is_presale and state == Sale.NOT_YET and show.sale_opens_at:
        return sale_state(show, show.sale_opens_at, costs_money=catalog.costs_money)
    return state


def is_presale(catalog: Catalog, show: Show | LockedShow, now: datetime) -> bool:
    return catalog.is_presale and show.sale_opens_at is not None and now < show.sale_opens_at


def require_open(catalog: Catalog, show: Show | LockedShow, now: datetime) -> None:
    if (state := state_for(catalog, show, now)) != Sale.OPEN:
        raise NotOnSale(explain(state, catalog.show))
