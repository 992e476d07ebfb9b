"""A package's price, for tickets to enough of its productions that are paid for together."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks, transactions
from bookings.db.locks import Person
from bookings.errors import Outdated, Refused
from bookings.inventory.catalog import catalog_by_id
from bookings.models import Booking, Line
from bookings.orders import addons, limits
from bookings.orders.prices import chosen_minor
from venues.models import Series, Show
from venues.money import split_minor


class Priced(NamedTuple):
    package_id: int
    amount_minor: int


def packages_for(bookings: Sequence[Booking]) -> list[Series]:
    """The largest first, as it saves the most."""
    packages = Series.objects.filter(
        kind=Series.Kind.PACKAGE,
        status=Show.Status.PUBLISHED,
        nights__show__in=[each.show_id for each in bookings],
    )
    return list(packages.distinct().select_related("production").order_by("-package_size", "id"))


def _singles(bookings: Sequence[Booking]) -> list[Booking]:
    return [each for each in bookings if not (each.subscription_id or each.replaces_id or each.is_comp)]


def _was_on_sale(package: Series, booking: Booking) -> bool:
    """When the booking was made, so that a hold keeps its price."""
    opens_at, closes_at, at = package.sale_opens_at, package.sale_closes_at, booking.created_at
    return bool(booking.staff_id) or not ((opens_at and at < opens_at) or (closes_at and at >= closes_at))


def _single_minor(line: Line) -> int:
    return line.tiered_minor - line.group_minor


def _prices(
    bookings: Sequence[Booking], lines: Sequence[Line], *, coded_too: bool = False
) -> dict[int, Priced]:
    """By line id. One package is one ticket for each of that many productions."""
    priced: dict[int, Priced] = {}
    by_id = {each.id: each for each in bookings}
    for package in packages_for(bookings) if len(bookings) > 1 else ():
        size = package.package_size or 1
        offered = package.prices.select_related("ticket_type")
        listed = {(each.zone_id, each.ticket_type_id): each.amount_minor for each in offered}
        flexible = {each.ticket_type_id for each in offered if each.ticket_type.is_flexible}
        productions = dict(package.nights.values_list("show", "show__production"))
        pools: dict[int, list[Line]] = {}
        # In this order each person's tickets tend to make one package.
        for line in sorted(lines, key=lambda each: (each.ticket_type_id, -_single_minor(each), each.id)):
            booking = by_id[line.booking_id]
            pays_more = line.ticket_type_id in flexible and chosen_minor(catalog_by_id(booking.show_id), line)
            is_plain = (coded_too or not line.code_id) and not (pays_more or line.is_free)
            is_open = line.id not in priced and is_plain and _was_on_sale(package, booking)
            if is_open and booking.show_id in productions and (line.zone_id, line.ticket_type_id) in listed:
                pools.setdefault(productions[booking.show_id], []).append(line)
        for _each in range(_most(package, bookings[0], len(lines))):
            fullest = sorted(
                filter(None, pools.values()), key=lambda pool: (-len(pool), -_single_minor(pool[0]))
            )
            if len(fullest) < size:
                break
            one = sorted((pool.pop(0) for pool in fullest[:size]), key=lambda each: each.id)
            # Tickets of different zones or types each bring their part of their own package's price.
            amount_minor = sum(listed[each.zone_id, each.ticket_type_id] for each in one) // size
            singles = [_single_minor(each) for each in one]
            for line, share in zip(one, split_minor(min(amount_minor, sum(singles)), singles), strict=True):
                priced[line.id] = Priced(package.id, share)
    return priced


def _most(package: Series, booking: Booking, tickets: int) -> int:
    if booking.staff_id:
        return tickets
    left = limits.left_of_series(package, Person(booking.buyer))
    return min(package.max_tickets, tickets if left is None else left)


def saving_without_codes(bookings: Sequence[Booking], lines: Sequence[Line]) -> int:
    """How much less these holds would cost with a package's price in place of their codes. Mostly 0."""
    bookings = [each for each in _singles(bookings) if not each.is_presale]
    lines = [line for line in lines if any(line.booking_id == each.id for each in bookings)]
    if not any(line.code_id for line in lines):
        return 0
    priced = _prices(bookings, lines, coded_too=True)
    without = sum(
        priced[line.id].amount_minor if line.id in priced else _single_minor(line) for line in lines
    )
    return max(0, sum(line.price_minor for line in lines) - without)


def _wrongly_priced(bookings: Sequence[Booking]) -> tuple[list[Line], dict[int, Priced]]:
    bookings = _singles(bookings)
    if len(bookings) < 2 and not any(each.in_package for each in bookings):
        return [], {}
    lines = list(Line.objects.filter(booking__in=bookings))
    priced = _prices(bookings, lines)
    had = {line.id: Priced(line.series_id, line.price_minor) for line in lines if line.series_id}
    return [line for line in lines if had.get(line.id) != priced.get(line.id)], priced


def settle_prices(bookings: Sequence[Booking]) -> bool:
    """Give these holds the prices that they have if they are paid together. True if any changed."""
    return bool(_wrongly_priced(bookings)[0]) and _reprice(bookings)


@transactions.whole_transaction
def _reprice(stale: Sequence[Booking]) -> bool:
    locked = locks.lock_together(_singles(stale))
    bookings = [each for each in locked.bookings if each.is_live(locked.now)]
    lines, priced = _wrongly_priced(bookings)
    for line in lines:
        line.series_id, amount_minor = priced.get(line.id, (None, _single_minor(line)))
        addons.set_price(line, amount_minor)
    Line.objects.bulk_update(lines, ["series", *addons.PRICE_FIELDS])
    changed = [each for each in bookings if any(line.booking_id == each.id for line in lines)]
    for booking in changed:
        history.change(booking, in_package=booking.lines.exclude(series=None).exists())
    addons.note_new_prices(changed, "A package's price")
    return bool(changed)


def require_earned(bookings: Sequence[Booking]) -> None:
    """For locked holds that are about to be paid, with nothing else."""
    if any(each.in_package for each in bookings) and _wrongly_priced(bookings)[0]:
        raise Outdated(_("A package’s price is for all its shows together. Please check the total again."))
    for booking in _singles(bookings):
        # It was held before the show's own sale, so it has passed neither that opening nor its queue.
        if booking.series_id and booking.lines.exclude(series=booking.series_id).exists():
            message = _(
                "%(show)s was held for the package %(package)s. Complete the package, or remove the show."
            )
            raise Refused(message % {"show": booking.show, "package": booking.series})
