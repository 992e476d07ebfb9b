"""The organiser's settings as pages, mail and PDFs use them. Each process keeps a copy."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from django.conf import settings
from django.db import Error, transaction
from django.db.models import F

from venues.accents import Accent
from venues.logos import Logo, open_logo
from venues.models import Fund, MembershipPlan, OrganiserSettings
from venues.models.organiser import DEFAULT_ACCENT, ONLY_ROW
from venues.websites import Website, read_websites


@dataclass(frozen=True, eq=False)
class Organiser:
    """It stays the same object until the settings change, so it can be part of a cache's key."""

    version: int = 0
    own_name: str = ""
    logo: Logo | None = None
    accent: Accent = Accent(DEFAULT_ACCENT)  # noqa: RUF009  (it is frozen)
    email: str = ""
    phone: str = ""
    address: str = ""
    websites: tuple[Website, ...] = ()
    terms: str = ""
    privacy: str = ""
    gift_card_amounts_minor: tuple[int, ...] = ()
    gift_card_currency: str = "EUR"
    # Those that take donations.
    funds: tuple[Fund, ...] = ()
    # Also those that are no longer sold, as they may still have members.
    plans: tuple[MembershipPlan, ...] = ()
    news_wording: str = ""
    offline_door: bool = True

    @property
    def name(self) -> str:
        return self.own_name or settings.SITE_NAME

    @property
    def stylesheet_path(self) -> str:
        """Empty for the colour that the site's own stylesheet has."""
        return "" if self.accent.chosen == DEFAULT_ACCENT else self.accent.path

    def funds_at_checkout(self, currency: str) -> list[Fund]:
        return [fund for fund in self.funds if fund.at_checkout and fund.currency == currency]

    @cached_property
    def open_plans(self) -> list[MembershipPlan]:
        return [plan for plan in self.plans if plan.is_open]

    @cached_property
    def contact(self) -> list[str]:
        return [part for part in (self.address, self.phone, self.email) if part]


_known = Organiser()
_read_at = float("-inf")
_reading = threading.Lock()


def current_organiser() -> Organiser:
    """At most ORGANISER_SECONDS old. If the database does not answer, the last that was known."""
    # While one thread reads, the others use the old value, if there is one.
    if _is_stale() and _reading.acquire(blocking=_read_at == float("-inf")):
        try:
            if _is_stale():
                reload_organiser()
        finally:
            _reading.release()
    return _known


def last_known_organiser() -> Organiser:
    """For error pages: it never touches the database."""
    return _known


def reload_organiser() -> None:
    organiser = _known
    # The savepoint keeps a failure from breaking the caller's transaction.
    with suppress(Error), transaction.atomic():
        if row := OrganiserSettings.objects.exclude(version=organiser.version).first():
            organiser = _from_row(row)
    remember(organiser)


def note_fund_change() -> None:
    """Has every process read the funds and the membership plans again."""
    OrganiserSettings.objects.get_or_create(id=ONLY_ROW)
    OrganiserSettings.objects.update(version=F("version") + 1)
    transaction.on_commit(reload_organiser)


def remember(organiser: Organiser) -> None:
    global _known, _read_at
    _known, _read_at = organiser, time.monotonic()


def _is_stale() -> bool:
    return time.monotonic() - _read_at >= settings.ORGANISER_SECONDS


def _from_row(row: OrganiserSettings) -> Organiser:
    return Organiser(
        version=row.version,
        own_name=row.name,
        logo=open_logo(bytes(row.logo)) if row.logo else None,
        accent=Accent(row.accent.lower()),
        email=row.email,
        phone=row.phone,
        address=row.address,
        websites=read_websites(row.websites),
        terms=row.terms,
        privacy=row.privacy,
        gift_card_amounts_minor=tuple(row.gift_card_amounts_minor),
        gift_card_currency=row.gift_card_currency,
        funds=tuple(Fund.objects.filter(is_open=True)),
        plans=tuple(MembershipPlan.objects.all()),
        news_wording=row.news_wording,
        offline_door=row.offline_door,
    )
