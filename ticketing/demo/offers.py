"""The sample codes, extras, gift card, fund, membership and question. The shows' texts name them."""

from decimal import Decimal

from bookings.customers import memberships
from bookings.inventory import gift_cards
from bookings.inventory.stock import make_counters
from bookings.models import Code, Extra, GiftCard, Promotion, Question, Variant
from bookings.models.base import plain_code
from bookings.orders.codes import add_codes
from venues.models import Fund, MembershipPlan, Show
from venues.organiser import note_fund_change

DISCOUNT_CODE, PRESALE_CODE, GIFT_CODE = "STORM10", "FRIENDS", "TAKE-THEM-SEAT-CARD"
GIFT_MINOR = 50_00

_PROMOTIONS = {
    DISCOUNT_CODE: {"name": "Ten per cent off", "percent_off": Decimal(10)},
    PRESALE_CODE: {"name": "Friends' presale", "opens_early": True},
}
_USES = 200
# Each extra's description and tax rate, and its variants' names, prices and stock.
_EXTRAS: dict[str, tuple[str, int, list[tuple[str, int, int | None]]]] = {
    "Programme": ("Forty pages, with rehearsal photographs.", 7, [("", 5_00, None)]),
    "Tempest shirt": ("Collect it in the foyer.", 19, [("S", 22_00, 3), ("M", 22_00, 40), ("L", 22_00, 40)]),
}


def add_codes_and_gift_card() -> None:
    for text, details in _PROMOTIONS.items():
        if not Code.objects.filter(text=text).exists():
            add_codes(promotion=Promotion.objects.create(**details), texts=[text], uses=_USES)
    card, is_new = GiftCard.objects.get_or_create(code=plain_code(GIFT_CODE), defaults={"note": "Sample"})
    if is_new:
        gift_cards.post(card, GIFT_MINOR, gift_cards.Kind.ISSUED)


def add_fund() -> None:
    if not Fund.objects.exists():
        Fund.objects.create(
            name="Youth theatre",
            slug="youth-theatre",
            text="Pays for a year of free workshops for children from the neighbourhood.",
            suggestions_minor=[2_00, 5_00, 20_00],
        )
        note_fund_change()


def add_membership_and_question() -> None:
    if not MembershipPlan.objects.exists():
        plan = MembershipPlan.objects.create(
            name="Friend of the house",
            text="With an invitation to one open rehearsal in each season.",
            price_minor=40_00,
            percent_off=Decimal(15),
            early_days=7,
        )
        memberships.save_terms(plan)
    if not Question.objects.exists():
        Question.objects.create(label="Is there anything that would help you at the door?", at_door=True)


def offer_extras(show: Show) -> None:
    for name, (description, tax_rate, variants) in _EXTRAS.items():
        if not (extra := Extra.objects.filter(name=name).first()):
            extra = Extra.objects.create(name=name, description=description, tax_rate=tax_rate)
            for size, price_minor, stock in variants:
                counter = make_counters(stock)[0] if stock else None
                Variant.objects.create(extra=extra, name=size, price_minor=price_minor, counter=counter)
        extra.shows.add(show)
