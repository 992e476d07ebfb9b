"""Prices as buyers read them: free, pay what you want, a tier's, and where a show's prices start."""

from collections.abc import Collection, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.inventory.catalog import Catalog, Offer
from bookings.inventory.listings import Listing
from venues.money import format_money, format_price
from venues.times import format_local


def or_more(least_minor: int, currency: str) -> str:
    return _("%s or more") % format_money(least_minor, currency) if least_minor else _("Any amount")


def listed_price(offer: Offer, currency: str) -> str:
    return (or_more if offer.is_flexible else format_price)(offer.amount_minor, currency)


def price_now(offer: Offer, currency: str) -> str:
    return (or_more if offer.is_flexible else format_price)(offer.now_minor, currency)


def span_of(offers: Collection[Offer], currency: str) -> str:
    if not offers:
        return _("not on sale")
    lowest, *dearer = sorted(offers, key=lambda offer: offer.now_minor)
    if lowest.is_flexible or not dearer or dearer[-1].now_minor == lowest.now_minor:
        return price_now(lowest, currency)
    return f"{format_price(lowest.now_minor, currency)} – {format_price(dearer[-1].now_minor, currency)}"


def starting_price(listings: Sequence[Listing]) -> tuple[str, str]:
    """The lowest ordinary price of these shows, and its ticket type. Concessions do not count."""
    currency = next((each.show.currency for each in listings if each.prices), "")
    prices = [price for each in listings if each.show.currency == currency for price in each.prices]
    if not prices:
        return "", ""
    if not any(each.amount_minor or each.may_rise for each in prices):
        return _("Free"), ""
    # A zone may sell only what is a concession in the others.
    concessions = {each.ticket_type for each in prices if not each.is_ordinary}
    firsts = [each for each in prices if each.is_ordinary]
    ordinary = [each for each in firsts if each.ticket_type not in concessions] or firsts
    lowest = min(ordinary, key=lambda each: each.amount_minor)
    if any(each.may_rise or each.amount_minor > lowest.amount_minor for each in ordinary):
        return _("from %s") % format_money(lowest.amount_minor, currency), lowest.ticket_type
    return format_price(lowest.amount_minor, currency), lowest.ticket_type


def tier_lines(catalog: Catalog) -> list[tuple[str, str]]:
    """Each tier's name, and how long its price lasts."""
    offers = [(zone.id, offer) for zone in catalog.zones.values() for offer in zone.offers.values()]
    lines = []
    for tier in catalog.tiers:
        applies = any(
            tier.price_for(zone_id, offer.ticket_type_id, offer.amount_minor) is not None
            for zone_id, offer in offers
            if not offer.is_flexible
        )
        if tier.is_over or not applies:
            continue
        words = [] if tier.left else [_("None left")]
        if tier.left and tier.row.quantity:
            words.append(ngettext("%d left", "%d left", tier.left) % tier.left)
        if tier.left and tier.ends_at:
            words.append(
                _("until %(time)s") % {"time": format_local(tier.ends_at, catalog.show.venue.timezone)}
            )
        lines.append((tier.row.name, ", ".join(words)))
    return lines
