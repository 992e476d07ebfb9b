"""Puts a rehearsed season on sale. Whatever is limited is scarce enough to run out."""

import json
import math
import secrets
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from bookings.api.keys import make_key
from bookings.inventory import gift_cards, price_lists
from bookings.inventory.edits import charges_of
from bookings.inventory.new_shows import add_show
from bookings.inventory.stock import make_counters
from bookings.models import ApiKey, Extra, Place, Promotion, Variant
from bookings.models.api import MAX_PER_MINUTE
from bookings.orders.codes import add_codes
from bookings.seasons.series import add_series
from ticketing.rehearsal.history import History, Limit, Priced, ResaleFee
from ticketing.rehearsal.season.bill import GIFT_CARD_MINOR, RESALE_FEE_PERCENT, SERIES_TITLE, TITLES, Bill
from venues.models import OrganiserSettings, Show, Venue
from venues.organiser import note_fund_change

VENUE = "Rehearsal"
PRICE, TIER_PRICES, SEASON_PRICE = 25, (15, 20), 80
STANDING_PLACES = 100
CODE_PERCENT = 10
EXTRA_MINOR = 5_00
# Many buyers share each card.
GIFT_CARDS = 5


def print_bill(history: str, buyers: int, hold_seconds: int) -> None:
    print(json.dumps(put_on_sale(History(Path(history)), buyers=buyers, hold_seconds=hold_seconds)))


def put_on_sale(history: History, *, buyers: int, hold_seconds: int) -> Bill:
    """In the venue that has been given its plan."""
    scarce = math.ceil(min(buyers, 1000) / 20)
    shows = [
        add_show(
            venue_name=VENUE,
            title=title,
            starts=timezone.now() + timedelta(days=30 + night),
            price=Decimal(PRICE),
            standing=STANDING_PLACES,
            tiers=[] if night else [(Decimal(price), scarce) for price in TIER_PRICES],
            hold_seconds=hold_seconds,
            resale=Show.Resale.ALWAYS,
            resale_fee_percent=RESALE_FEE_PERCENT,
        )
        for night, title in enumerate(TITLES)
    ]
    for show in shows:
        show.refresh_from_db()
    series = add_series(title=SERIES_TITLE, shows=shows, price=Decimal(SEASON_PRICE))
    _put_on_one_list(shows)
    extra = Extra.objects.create(name="Programme")
    extra.shows.set(shows)
    variant = Variant.objects.create(extra=extra, price_minor=EXTRA_MINOR, counter=make_counters(scarce)[0])
    promotion = Promotion.objects.create(name="Offer", percent_off=CODE_PERCENT)
    (code,) = add_codes(promotion=promotion, texts=["OFFER"], uses=4 * scarce)
    balance_minor = scarce * 10_00 + 7_00
    cards = [
        gift_cards.issue(amount_minor=balance_minor, currency=series.currency, nonce=secrets.token_hex(8))
        for _card in range(GIFT_CARDS)
    ]
    with transaction.atomic():
        note_fund_change()
        OrganiserSettings.objects.update(gift_card_amounts_minor=[GIFT_CARD_MINOR])
    history.note(
        *(Limit("tier", tier.id, scarce) for tier in shows[0].tiers.all()),
        Priced("whole season", SEASON_PRICE * 100),
        Priced("extra", EXTRA_MINOR),
        Priced("gift card", GIFT_CARD_MINOR),
        ResaleFee(RESALE_FEE_PERCENT),
        Limit("extra", variant.id, scarce),
        Limit("code", code.id, 4 * scarce),
        *(Limit("gift card", card.id, balance_minor) for card in cards),
    )
    note_price(history, PRICE * 100)
    for price in TIER_PRICES:
        note_price(history, price * 100, "ticket in a tier")
    return Bill(
        slugs=[show.slug for show in shows],
        series_slug=series.slug,
        places=Place.objects.filter(zone__in=shows[0].prices.values("zone")).count(),
        standing_zone_id=shows[0].standing_rooms.get().zone_id,
        extra_id=variant.id,
        code=code.text,
        gift_cards=[card.code for card in cards],
        api_key=make_key(name="Rehearsal", scopes=ApiKey.Scope.values, per_minute=MAX_PER_MINUTE)[1],
    )


def note_price(history: History, amount_minor: int, kind: str = "ticket") -> None:
    with_code_minor = amount_minor * (100 - CODE_PERCENT) // 100
    history.note(Priced(kind, amount_minor), Priced(f"{kind} with a code", with_code_minor))


def store_list(venue: Venue, wanted: price_lists.Wanted) -> None:
    previewed = price_lists.digest_of(price_lists.reach_of(venue, [wanted]))
    version = price_lists.version_of(venue)
    price_lists.store_lists(venue=venue, wanted=[wanted], version=version, previewed=previewed)


def _put_on_one_list(shows: list[Show]) -> None:
    first = shows[0]
    store_list(first.venue, price_lists.Wanted(None, "Usual", first.currency, charges_of(first)))
    Show.objects.filter(id__in=[show.id for show in shows]).update(price_list=first.venue.price_lists.get())
