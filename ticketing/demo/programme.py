"""What the sample venues put on."""

from dataclasses import dataclass, field
from datetime import time

from ticketing.demo import posters
from ticketing.demo.offers import DISCOUNT_CODE, GIFT_CODE, PRESALE_CODE
from ticketing.demo.theatre import BOXES, PREMIUM, STANDARD, VALUE

FLOOR, GALLERY = "Floor", "Gallery"

_EVENING, _MATINEE = time(19, 30), time(15)
LABELS = {
    "Preview": "Before the opening night, so details may still change.",
    "Relaxed": "Softer light and sound, and you may come and go.",
    "Captioned": "The words are shown beside the stage.",
}
_PLAY_EUROS = {PREMIUM: 54, STANDARD: 39, VALUE: 24, BOXES: 62}


@dataclass(frozen=True)
class Sample:
    title: str
    summary: str
    text: str
    painter: posters.Painter
    minutes: int
    # The adult price, by zone.
    euros: dict[str, int]
    # Days from today, and the time on the venue's clock.
    dates: tuple[tuple[int, time], ...]
    nearly_sold_out: bool = False
    queue_capacity: int | None = None
    has_extras: bool = False
    last_date_in_presale: bool = False
    # The dates are put off until the first is a Saturday.
    from_saturday: bool = False
    # Of the dates, counted from 0.
    labels: dict[int, str] = field(default_factory=dict)
    has_early_price: bool = False


AT_THE_THEATRE = (
    Sample(
        "The Tempest",
        "A shipwreck, an island full of noises, and one afternoon to settle an old score.",
        "Twelve years after he was set adrift with his daughter and his books, Prospero sees his enemies "
        "sail within reach. He raises a storm, and then must decide what to do with them.\n\n"
        "Shakespeare's late play, staged with **live music** and a great deal of water. "
        "There is one interval.\n\n"
        f"Try it: once you have chosen seats, add a programme or a shirt, enter {DISCOUNT_CODE} for 10% off, "
        f"or pay with the gift card {GIFT_CODE}.",
        posters.storm,
        150,
        _PLAY_EUROS,
        ((3, _EVENING), (4, _EVENING), (11, _MATINEE), (11, _EVENING)),
        has_extras=True,
        labels={0: "Preview", 2: "Relaxed", 3: "Captioned"},
    ),
    Sample(
        "Carmen in Concert",
        "Bizet's opera with full orchestra and chorus, for one night only.",
        "A soldier throws away everything for a woman who has promised him nothing. The orchestra leaves "
        "the pit and takes the stage, with the singers in front.\n\n"
        "Sung in French, with surtitles. There is one interval.",
        posters.ribbons,
        170,
        {PREMIUM: 78, STANDARD: 56, VALUE: 34, BOXES: 90},
        ((6, time(19)),),
        nearly_sold_out=True,
    ),
    Sample(
        "A Midsummer Night's Dream",
        "Four lovers, one wood, and a spell that lands on the wrong man.",
        "Everyone who goes into the forest tonight is in love with someone, and by midnight it is someone "
        "else. Meanwhile six tradesmen are trying to rehearse a tragedy.\n\nFor everyone aged eight and up.",
        posters.forest,
        135,
        _PLAY_EUROS,
        ((17, _EVENING), (18, _MATINEE), (24, _EVENING)),
        labels={1: "Relaxed"},
        has_early_price=True,
    ),
    Sample(
        "The Goldberg Variations",
        "One aria, thirty variations and a single piano.",
        "Bach takes a quiet bass line and builds dances, canons and a drinking song on it, before the "
        "opening tune comes back exactly as it was.\n\nThere is no interval.\n\n"
        f"Try it: the second date is not on sale yet, but the presale code {PRESALE_CODE} opens it.",
        posters.tiles,
        85,
        {PREMIUM: 42, STANDARD: 32, VALUE: 19, BOXES: 48},
        ((14, time(20)), (31, time(20))),
        last_date_in_presale=True,
    ),
)

AT_THE_CLUB = (
    Sample(
        "Night Signals",
        "Analogue synthesisers and two drum kits, live until late.",
        "Three live sets, each louder than the last. Stand on the floor by the speakers, or watch from "
        "the gallery next to the bar.\n\nStanding only. For ages 18 and up.",
        posters.pulse,
        240,
        {FLOOR: 22, GALLERY: 28},
        ((9, time(21)), (10, time(21))),
        from_saturday=True,
    ),
    Sample(
        "The Last Encore",
        "A farewell concert, with a waiting room that lets in one buyer at a time.",
        "You are the one buyer who may shop now. Open this page in another browser, or a private window, "
        "to see the queue: it moves on when you finish or your time runs out.\n\n"
        "Staff can watch it and change its limits under Live sale, on the show's page in the admin.",
        posters.spotlights,
        150,
        {FLOOR: 35, GALLERY: 45},
        ((20, time(20)),),
        queue_capacity=1,
    ),
)


@dataclass(frozen=True)
class SampleSeries:
    title: str
    summary: str
    # The adult price, by zone.
    euros: dict[str, int]
    # Each production's title, and which of its dates, counted from 0.
    dates: dict[str, tuple[int, ...]]
    package_size: int | None = None


SERIES = (
    SampleSeries(
        "The Lantern Season",
        "Two plays and a recital, in the same seats every time.",
        {PREMIUM: 120, STANDARD: 88, VALUE: 54, BOXES: 138},
        {"The Tempest": (1,), "The Goldberg Variations": (0,), "A Midsummer Night's Dream": (2,)},
    ),
    SampleSeries(
        "Two by Shakespeare",
        "Both plays for less, on dates and in seats of your choice.",
        {PREMIUM: 96, STANDARD: 68, VALUE: 42, BOXES: 110},
        {"The Tempest": (0, 1, 2, 3), "A Midsummer Night's Dream": (0, 1, 2)},
        package_size=2,
    ),
    SampleSeries(
        "Night Signals Weekend",
        "One pass for both nights.",
        {FLOOR: 36, GALLERY: 46},
        {"Night Signals": (0, 1)},
    ),
)
