"""What a buyer has of a whole order: tickets, season tickets, gift cards and donations."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Prefetch
from django.utils import translation
from django.utils.translation import gettext as _

from bookings.models import Booking, GiftEntry, Item, Order, SeasonTicket, Ticket
from bookings.tickets.calendars import write_calendar
from bookings.tickets.wallets import Wallet, calendar_entry, with_places
from venues.models import Series, Show


@dataclass(frozen=True)
class Season:
    series: Series
    # Those that still admit, or may again when a night is taken back.
    tickets: list[SeasonTicket]
    # By date, whatever has become of them.
    nights: list[Wallet]

    @property
    def standing_nights(self) -> list[Booking]:
        return [each.booking for each in self.nights if each.tickets]


@dataclass(frozen=True)
class OrderWallet:
    order: Order
    # One for each booking that was bought, by date. A cancelled show's has no tickets.
    wallets: list[Wallet]
    # Those that were paid for.
    items: list[Item]

    @property
    def is_withheld(self) -> bool:
        return any(each.booking.is_withheld and each.stands for each in self.wallets)

    @property
    def is_resold(self) -> bool:
        return all(each.booking.is_resold for each in self.wallets)

    @property
    def singles(self) -> list[Wallet]:
        return [each for each in self.wallets if not each.booking.subscription_id]

    @cached_property
    def seasons(self) -> list[Season]:
        nights: dict[int, list[Wallet]] = {}
        for each in self.wallets:
            if each.booking.subscription_id:
                nights.setdefault(each.booking.subscription_id, []).append(each)
        valid = SeasonTicket.objects.filter(
            subscription__in=list(nights),
            subscription__ended_at=None,
            lines__tickets__status=Ticket.Status.VALID,
        )
        named = valid.distinct().select_related("seat__section", "zone", "ticket_type")
        tickets = [] if self.is_withheld else list(named)
        series = Series.objects.filter(id__in={each[0].booking.series_id for each in nights.values()})
        by_id = series.select_related("production", "venue").in_bulk()
        seasons = []
        for subscription_id, own in nights.items():
            # As this subscriber has it, who may have joined late.
            one = copy(by_id[own[0].booking.series_id])
            one.starts_at, one.ends_at = own[0].booking.show.starts_at, own[-1].booking.show.ends_at
            seasons.append(
                Season(one, [each for each in tickets if each.subscription_id == subscription_id], own)
            )
        return seasons

    @property
    def has_tickets(self) -> bool:
        return any(each.tickets for each in self.singles) or any(each.tickets for each in self.seasons)

    @property
    def items_heading(self) -> str:
        are_plans = [bool(each.plan_id) for each in self.items]
        if not any(are_plans):
            return _("Gift cards and donations")
        return _("Membership") if all(are_plans) else _("Also in this order")

    @property
    def gift_cards(self) -> list[Item]:
        return [each for each in self.items if each.kind == Item.Kind.GIFT_CARD]

    @property
    def total_minor(self) -> int:
        """What old tickets paid of an exchange is counted once."""
        tickets = sum(each.booking.total_minor - each.booking.credit_minor for each in self.wallets)
        return tickets + sum(each.price_minor for each in self.items)


def wallet_of(order: Order) -> OrderWallet:
    own = with_places(Ticket.objects.filter(status=Ticket.Status.VALID, holder_token=""))
    bought = order.bookings.filter(confirmed_at__isnull=False).order_by("show__starts_at", "id")
    bookings: Any = bought.select_related("show__production", "show__venue").defer("show__venue__shapes")
    wallets = [
        Wallet(each, [] if _has_none(each) else each.own, each.get_absolute_url())
        for each in bookings.prefetch_related(Prefetch("tickets", own, to_attr="own"))
    ]
    items = order.items.filter(Item.BOUGHT)
    return OrderWallet(order, wallets, list(items.select_related("fund", "plan", "gift_entry__card")))


def _has_none(booking: Booking) -> bool:
    return booking.is_withheld or booking.show.status == Show.Status.CANCELLED


def tickets_pdf(wallet: OrderWallet) -> bytes:
    """This and the other files are in the order's language, whoever asks for them."""
    from bookings.tickets.pdf.tickets import draw_order

    with translation.override(wallet.order.language):
        singles = [(each.booking, each.tickets) for each in wallet.singles]
        seasons = [
            (each.series, each.tickets, each.standing_nights) for each in wallet.seasons if each.tickets
        ]
        return draw_order(wallet.order, singles, seasons)


def gift_card_pdf(item: Item) -> bytes:
    from bookings.tickets.pdf.gift_card import draw_gift_card

    assert item.order
    assert item.card
    # What has been refunded is no part of the gift. What has been spent still is.
    back = item.card.entries.filter(kind=GiftEntry.Kind.PURCHASE_BACK).values_list("amount_minor", flat=True)
    with translation.override(item.order.language):
        return draw_gift_card(item, item.price_minor + sum(back))


def gift_card_name(item: Item) -> str:
    assert item.card
    return _("gift-card-%s.pdf") % item.card.code[-4:]


def calendar_file(wallet: OrderWallet) -> bytes:
    """Its entries are those of the bookings' own files, so a later change replaces them."""
    return write_calendar(map(calendar_entry, wallet.wallets))
