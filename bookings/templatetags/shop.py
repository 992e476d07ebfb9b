"""Money, times and seats, as buyers read them."""

from datetime import datetime
from functools import cache

from babel.numbers import get_group_symbol
from django import template
from django.conf import settings
from django.utils.html import format_html
from django.utils.safestring import mark_safe
from django.utils.text import capfirst
from django.utils.translation import get_language, get_language_info, ngettext, to_locale
from django.utils.translation import gettext as _

from bookings.inventory.halls import ShowSeat
from bookings.models import Line, SeasonTicket
from bookings.tickets.gates import gate_in_words
from bookings.tickets.phrases import seat_notes
from bookings.views import price_words
from bookings.views.seatmap import SectionLeft
from venues.descriptions import to_html
from venues.models import Seat, Show, Venue
from venues.money import decimal_places, format_money, format_price
from venues.regions import without_region
from venues.times import CLOCK, format_date, format_day, format_local

register = template.Library()
register.filter("money", format_money)
register.filter("price", format_price)
register.filter("decimal_places", decimal_places)
register.filter("day", format_day)
register.filter("dated", format_date)
register.filter("markdown", to_html)
for words in (price_words.or_more, price_words.listed_price, price_words.price_now):
    register.filter(words)


@register.filter
def local(instant: datetime, venue: Venue) -> str:
    return format_local(instant, venue.timezone)


@register.filter
def clock(instant: datetime, venue: Venue) -> str:
    return format_local(instant, venue.timezone, CLOCK)


@register.simple_tag
def offered_languages() -> list[tuple[str, str]]:
    return _named(settings.SITE_LANGUAGES)


@cache
def _named(codes: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(code, capfirst(get_language_info(code)["name_local"]) or code) for code in codes]


@register.filter
def notes(seat: Seat | None) -> str:
    return ", ".join(seat_notes(seat.access, seat.restricted_view)) if seat else ""


@register.filter
def gate(place: Line | SeasonTicket, show: Show) -> str:
    # The names are escaped one by one, and the words between them are the site's own.
    return mark_safe(gate_in_words(show, place, lambda name: format_html("<bdi>{}</bdi>", name)))


@register.filter
def minutes_and_seconds(seconds: int) -> str:
    return f"{seconds // 60}:{seconds % 60:02}"


@register.filter
def grouped(number: int) -> str:
    # Babel's own formatting would be a tenth of the cost of joining a queue.
    return f"{number:,}".replace(",", _group_symbol(get_language()))


@cache
def _group_symbol(language: str) -> str:
    return get_group_symbol(to_locale(without_region(language)))


@register.filter
def printable(text: str) -> str:
    return "".join(character for character in text if character >= " ")


@register.filter
def seats_together(block: list[ShowSeat]) -> str:
    return ", ".join([block[0].seat.name, *(entry.seat.number for entry in block[1:])])


@register.filter
def what_is_left(section: SectionLeft, currency: str) -> str:
    if not section.left:
        return _("None left")
    if section.is_free:
        return ngettext("%d left", "%d left", section.left) % section.left
    text = ngettext("%(left)d left, from %(price)s", "%(left)d left, from %(price)s", section.left)
    return text % {"left": section.left, "price": format_money(section.lowest_minor, currency)}
