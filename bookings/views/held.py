"""What the form of a held booking offers, on the buyer's page and at the till."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from bookings.customers import answers
from bookings.errors import Refused
from bookings.inventory.catalog import Catalog, Offer, catalog_by_id, name_lines
from bookings.models import Booking, ExtraLine, Item, Line
from bookings.orders import amendments, codes, discounts, trade_ins
from bookings.tickets.wallets import cancellation_deadline
from bookings.views import gifts
from bookings.views.buyers import new_random
from bookings.views.drafts import Draft
from bookings.views.oversold import promises_for
from venues.money import to_major


def lines_of(
    found: Booking, lines: list[Line], extras: list[ExtraLine], *, by_staff: bool = False
) -> dict[str, Any]:
    name_lines(lines, catalog_by_id(found.show_id))
    for line in lines:
        line.code = found.code if line.code_id else None
    lines = sorted(lines, key=lambda line: line.seat.sequence if line.seat else math.inf)
    catalog = amendments.catalog_for(found, by_staff=by_staff)
    offers = [[] if found.replaces_id else _offers_for(line, catalog) for line in lines]
    is_held = found.status == Booking.Status.HELD and not found.replaces_id
    variants = amendments.variants_for(found) if is_held and (catalog.has_extras or extras) else []
    return {
        "lines": list(zip(lines, offers, strict=True)),
        "on_offer": variants,
        "prices": amendments.price_digest(catalog, variants),
        "promises": promises_for(found, lines),
        "has_types": any(len(each) > 1 or any(offer.is_flexible for offer in each) for each in offers),
        "tier_notes": discounts.notes_for(lines, catalog) if is_held and not found.is_comp else [],
        "fees_minor": sum(line.fee_minor for line in lines),
        "tax_minor": sum(line.tax_minor for line in lines) + sum(extra.tax_minor for extra in extras),
        "has_access_seats": any(line.seat and line.seat.access for line in lines),
    }


def _offers_for(line: Line, catalog: Catalog) -> list[Offer]:
    """Always with the line's own type: a list without it would send another, and so change the ticket."""
    offers = catalog.zones[line.zone_id].offers if line.zone_id in catalog.zones else {}
    if line.given_type_id and (zone := catalog.unlocking({line.given_type_id}).zones.get(line.zone_id)):
        offers = zone.offers | offers
    listed = [
        replace(offer, amount_minor=discounts.price_as(offer, line, catalog)) if line.tier_id else offer
        for offer in offers.values()
    ]
    own = Offer(line.ticket_type_id, line.ticket_type.name, line.tiered_minor, line.fee_minor)
    if not (on_sale := offers.get(line.ticket_type_id)):
        return [own, *listed]
    own = on_sale if on_sale.is_flexible else own
    return [own if offer.ticket_type_id == own.ticket_type_id else offer for offer in listed]


def amount_box(line: Line, offers: list[Offer], currency: str, typed: Mapping[str, str]) -> dict[str, Any]:
    """Pay what you want: the least, and what the box holds. Empty for a ticket with a fixed price."""
    own = next((each for each in offers if each.ticket_type_id == line.ticket_type_id), None)
    if not (own and own.is_flexible):
        return {}
    return {"offer": own, "value": typed.get(f"pays_{line.id}", to_major(line.listed_minor, currency))}


def form_of(
    found: Booking,
    page: dict[str, Any],
    extras: list[ExtraLine],
    draft: Draft,
    now: datetime,
    known: dict[str, str],
) -> dict[str, Any]:
    """The held page's fields: as the buyer left them, or else as the booking has them."""
    typed, counts = draft.typed_for(found.revision), Counter(extra.variant_id for extra in extras)
    lines = [line for line, _offers in page["lines"]]
    until = None if found.in_package or found.series_id else cancellation_deadline(found.show)
    parts = {"types": page["has_types"], "extras": page["on_offer"], "code": not found.replaces_id}
    return {
        "page_id": new_random(),
        "donations": [] if found.replaces_id else gifts.donation_fields(found.currency, typed),
        "lapsed": trade_ins.has_lapsed(found) and trade_ins.LAPSED,
        "at": draft.at,
        # A refusal stands by the button that was pressed, if the page has that part.
        "problem_at": draft.at if parts.get(draft.at) else "",
        "invalid": draft.invalid,
        "details": details_of(found, known) | typed,
        "questions": answers.asked_before_paying([found]),
        "choices": [
            (
                line,
                offers,
                _chosen(typed.get(f"type_{line.id}", ""), offers) or line.ticket_type_id,
                settings.PAYMENT_PROVIDER and amount_box(line, offers, found.currency, typed),
            )
            for line, offers in page["lines"]
        ],
        "variants": [
            (each, typed.get(f"extra_{each.id}", counts[each.id]), counts[each.id], _most(each, counts))
            for each in page["on_offer"]
        ],
        "tickets_minor": sum(line.price_minor for line in lines),
        "extras_minor": sum(extra.price_minor for extra in extras),
        "code_note": _code_note(found, page["lines"]),
        "seconds_left": max(0, int((found.expires_at - now).total_seconds())),
        "cancel_until": until if until and until > now else None,
    }


def details_of(thing: Booking | Item, known: dict[str, str]) -> dict[str, str]:
    """Its own, or else those of whoever is signed in."""
    own = {"name": thing.name, "email": thing.email}
    return own if any(own.values()) else own | known


def _chosen(typed: str, offers: list[Offer]) -> int | None:
    return next((offer.ticket_type_id for offer in offers if str(offer.ticket_type_id) == typed), None)


def _most(variant: Any, counts: Counter[int]) -> int:
    return max(counts[variant.id], variant.extra.max_per_booking if variant.is_offered else 0)


def _code_note(found: Booking, offered: list[tuple[Line, list[Offer]]]) -> str:
    """Why the booking's code is not on every ticket."""
    lines = [line for line, _offers in offered]
    if not found.code or found.replaces_id or all(line.code_id or not line.price_minor for line in lines):
        return ""
    promotion, used = found.code.promotion, sum(line.code_id is not None for line in lines)
    try:
        cover = codes.cover_for(found, found.code)
    except Refused as refusal:
        return str(refusal)
    if used and (promotion.percent_off or promotion.amount_off_minor):
        return codes.cover_in_words(found.code, used)
    notes = [codes.cover_in_words(found.code, cover)] if cover and cover < len(lines) else []
    if promotion.unlocks and not used and all(line.ticket_type_id != promotion.unlocks_id for line in lines):
        if any(offer.ticket_type_id == promotion.unlocks_id for _line, offers in offered for offer in offers):
            notes.append(_("To use the code, choose the ticket type %s.") % promotion.unlocks)
        else:
            notes.append(
                _("The code is for the ticket type %s, which these places do not have.") % promotion.unlocks
            )
    return " ".join(notes)
