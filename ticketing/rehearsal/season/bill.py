"""What a rehearsed season has on sale, as its buyers know it."""

from typing import NamedTuple

SERIES_TITLE = "Season"
# The first has the queue and the tiers. The last is cancelled during the sale.
TITLES = ("First night", "Second night", "Third night", "Last night")
RESALE_FEE_PERCENT = 10
GIFT_CARD_MINOR = 30_00
# What a buyer comes for, by weight.
ERRANDS = {"one night": 45, "basket": 40, "season ticket": 15}
# The shares of the buyers who do each of these.
ADD_EXTRAS, USE_A_CODE, USE_A_GIFT_CARD, BUY_A_GIFT_CARD = 0.25, 0.25, 0.25, 0.1
RESELL, GO_TO_THE_DOOR = 0.25, 0.3


class Bill(NamedTuple):
    """Plain values, so that it can be handed to other processes."""

    # In the order of `TITLES`.
    slugs: list[str]
    series_slug: str
    # Of all the nights.
    places: int
    standing_zone_id: int
    extra_id: int
    code: str
    gift_cards: list[str]
    api_key: str
