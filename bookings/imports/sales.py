"""Reads the tickets of a file, and checks them against each other and against what is sold here."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count, Q

from bookings.imports import people, takeover
from bookings.imports.halls import Hall, Spot
from bookings.imports.people import People
from bookings.imports.reports import Options, Report, name_lines
from bookings.imports.shows import Match, Named, match_shows
from bookings.imports.tables import BadLine, Record, Table
from bookings.imports.takeover import Sold
from bookings.inventory.releases import expire_overdue
from bookings.models import ImportedTicket, Place, Ticket
from bookings.models.base import plain_code
from bookings.models.bookings import overdue_hold
from bookings.orders.choices import digest
from venues.models import Show
from venues.models.programme import MAX_TICKETS_PER_BOOKING
from venues.money import format_money, split_minor
from venues.plans.changes import counted, name_some
from venues.plans.plan import PlanError
from venues.plans.text import keyword
from venues.plans.validate import quoted

LONGEST_BARCODE = 200
# Codes with fewer digits are plain counts, which differ in length anyway.
_SHORTEST_PADDED = 6
_STANDS = re.compile(
    "|paid|p|valid|sold|confirmed|completed?|active|ok|issued|printed|comp|free"
    "|bezahlt|verkauft|gultig|paye|pagado"
)
_GONE = re.compile(
    "cancell?ed(paidfee)?|c|refunded|returned|void(ed)?|expired|e|exchanged"
    "|storniert(bezahltegebuhr)?|abgebrochen|abgelaufen|erstattet|annule|cancelado"
)
_ORDER_TOTALS = {"ordertotal", "bestellsumme", "gesamtbetrag"}


def import_tickets(
    table: Table, report: Report, options: Options, *, save: bool, staff_id: int | None
) -> Iterator[None]:
    """Yields after each batch."""
    _require_tickets(table)
    matches, report.shows = match_shows(table, options.shows)
    tickets = _Reader(table, matches, report).read()
    nights = {show: takeover.nights_of(show) for show in {each.show for each in tickets}}
    if save and nights:
        expire_overdue(*{night.id for own in nights.values() for night in own})
    for batch in _batches(_without_clashes(tickets, nights, report), nights):
        new = [each for party in batch for each in party]
        if save:
            new, lost = takeover.take_over(batch, mail=options.mail, staff_id=staff_id)
            report.left_out += [
                (each.line, f"{each.spot.name} of “{each.show}” has just been taken.") for each in lost
            ]
            report.already += sum(map(len, batch)) - len(new) - len(lost)
        for each in new:
            price, person = format_money(each.price_minor, each.show.currency), each.person
            report.add_worth(each.price_minor, each.show.currency)
            report.note(
                [str(each.show), each.spot.name, person.name, person.email, price, each.barcode, each.order]
            )
        report.new += len(new)
        yield


def _require_tickets(table: Table) -> None:
    found = table.columns.keys()
    if not found & {"seat", "barcode", "price"} and _ORDER_TOTALS & set(map(keyword, table.sheet.header)):
        raise PlanError("This file lists orders, and not their tickets. In pretix, export “Order positions”.")
    if not found & {"seat", "barcode", "zone", "section", "quantity", "price"}:
        raise PlanError("No column has seats, barcodes or prices. Say which columns they are.")
    if "price" in found and "paid" in keyword(heading := table.sheet.header[table.columns["price"]]):
        table.warnings.append(
            f"{quoted(heading)} is read as the price of one ticket, not of its whole order."
        )
    if not found & {"price", "line_total"}:
        table.warnings.append(
            "No column has prices, so these tickets count as free and nothing can be refunded. If one has, "
            "say which before you import."
        )
    if "barcode" not in found:
        table.warnings.append("No column has barcodes, so the door finds these tickets only by name.")


class _Reader:
    def __init__(self, table: Table, matches: dict[Named, Match], report: Report) -> None:
        self.table, self.matches, self.report = table, matches, report
        self.halls: dict[int, Hall] = {}
        # How many of each series' nights are to come, and how many are not.
        self.seasons: dict[int, tuple[int, int]] = {}
        # The show and the barcode of each line that the previous system has cancelled.
        self.gone: dict[int, tuple[int, str]] = {}
        self.people, self.alike, self.unknown_types = People(), Counter[object](), set[str]()

    def read(self) -> list[Sold]:
        tickets: list[Sold] = []
        for record in self.table.records:
            try:
                tickets += self._line(record)
            except BadLine as problem:
                self.report.left_out.append((record.line, str(problem)))
        self.people.warn(self.report)
        self._name_those_still_valid(tickets)
        _warn_of_lost_zeros(tickets, self.report)
        if self.unknown_types:
            names = name_some(sorted(map(quoted, self.unknown_types)))
            self.report.warnings.append(
                f"These are no ticket types here, so each zone's first is used: {names}."
            )
        return tickets

    def _name_those_still_valid(self, tickets: list[Sold]) -> None:
        """An import takes nothing away, so staff must hear of what was cancelled since an earlier one."""
        codes = {code for _show, code in self.gone.values() if code}
        earlier = ImportedTicket.objects.filter(barcode__in=codes).exclude(barcode="")
        valid = {
            (show_id, code): reference
            for path in ("ticket", "season_ticket__lines__tickets")
            for show_id, code, reference in earlier.filter(
                **{f"{path}__status": Ticket.Status.VALID}
            ).values_list("show", "barcode", f"{path}__booking__reference")
        }
        for each in tickets:
            valid.pop((each.show.id, each.barcode), None)
        for index, (line, why) in enumerate(self.report.left_out):
            if line in self.gone and (reference := valid.get(self.gone[line])):
                still = (
                    f"{why} It is still valid here, in booking {reference}: refund it, but do not pay twice."
                )
                self.report.left_out[index] = (line, still)

    def _line(self, record: Record) -> list[Sold]:
        record.require_whole()
        show, problem, _guess = self.matches[Named.by(record)]
        if _GONE.fullmatch(keyword(record.text("status"))):
            if show:
                self.gone[record.line] = (show.id, plain_code(record.text("barcode", 2 * LONGEST_BARCODE)))
            raise BadLine("It was cancelled, refunded or has expired.")
        _require_standing(record)
        if problem or not show:
            raise BadLine(problem)
        hall = self.halls.get(show.venue_id) or self.halls.setdefault(show.venue_id, Hall(show.venue))
        spots, barcode = hall.spots(record), record.code("barcode", LONGEST_BARCODE)
        if barcode and len(spots) > 1:
            raise BadLine(
                "One barcode admits one person here. Give each ticket a line, or leave the barcode out."
            )
        prices = self._prices(record, show.currency, len(spots))
        order, guest = record.text("order", 60), record.text("guest")
        person, (type_id, type_name) = self.people.on(record), hall.type_of(record)
        self.unknown_types |= {type_name} if type_name and not type_id else set()
        return [
            Sold(
                record.line,
                show,
                spot,
                type_id,
                self._still_owed(show, paid_minor) if show.is_series else paid_minor,
                person,
                guest,
                order,
                barcode,
                self._key(show, spot, barcode, order or person.key, paid_minor),
            )
            for spot, paid_minor in zip(spots, prices, strict=True)
        ]

    def _prices(self, record: Record, currency: str, count: int) -> list[int]:
        if "line_total" in self.table.columns:
            return split_minor(record.amount_minor("line_total", currency), [1] * count)
        return [record.amount_minor("price", currency) if "price" in self.table.columns else 0] * count

    def _still_owed(self, series: Show, paid_minor: int) -> int:
        """The share of a season ticket's price that is for nights still to come."""
        if series.id not in self.seasons:
            every = Show.objects.filter(in_series__series=series.id).count()
            self.seasons[series.id] = (coming := len(takeover.nights_of(series))), every - coming
            self.report.warnings.append(
                f"The price of “{series}” is shared over its {counted(every, 'show')} here, of which "
                f"{coming} will come. If it also paid for shows that are not set up here, take their part "
                "off it first."
            )
        return split_minor(paid_minor, self.seasons[series.id])[0]

    def _key(self, show: Show, spot: Spot, barcode: str, whose: str, paid_minor: int) -> str:
        """The same in a later export, in which lines have been added, dropped or sorted."""
        if barcode:
            return digest("barcode", barcode)
        if spot.seat_id:
            return digest("seat", spot.seat_id, whose)
        self.alike[what := (show.id, spot.zone_id, whose, paid_minor)] += 1
        return digest("standing", what, self.alike[what])


def _warn_of_lost_zeros(tickets: list[Sold], report: Report) -> None:
    """A spreadsheet drops leading zeros and leaves no trace, except that the codes then differ in length."""
    codes = [each for each in tickets if each.barcode.isdigit()]
    longest = max((len(each.barcode) for each in codes), default=0)
    short = [each.line for each in codes if len(each.barcode) < longest]
    if short and longest >= _SHORTEST_PADDED and not any(each.barcode[0] == "0" for each in codes):
        report.warnings.append(
            f"{name_lines(short)}: The barcode is shorter than others. Compare it with a ticket: "
            "if a spreadsheet has dropped its leading zeros, it will not scan."
        )


def _require_standing(record: Record) -> None:
    status = record.text("status")
    if not _STANDS.fullmatch(keyword(status)):
        raise BadLine(
            f"Its status is {quoted(status)}, and only paid tickets are imported. Reserve it at the till."
        )
    if record.text("add_on"):
        raise BadLine("It is an add-on to a ticket, and only tickets are imported.")
    if record.flag("blocked"):
        raise BadLine("It is blocked in the previous system.")


@dataclass
class _House:
    """One show as it stands, read with no lock. The claim decides."""

    # Why each seat cannot be had, and those that staff have blocked.
    taken: dict[int, str]
    blocked: set[int]
    # Free standing places, by zone.
    room: Counter[int]

    @classmethod
    def of(cls, show: Show) -> "_House":
        places = Place.objects.filter(show=show).order_by()
        is_free = (Q(status=Place.Status.FREE) | overdue_hold("booking__")) & Q(resale=None)
        seats = (
            places.exclude(seat=None)
            .exclude(is_free)
            .values_list(
                "seat", "status", "block", "booking__reference", "resale__ticket__booking__reference"
            )
        )
        taken, blocked = {}, set()
        for seat_id, status, block, reference, seller in seats:
            if seller:
                taken[seat_id] = f"is sold here, in booking {seller}"
            elif reference or block == Place.Block.WITHDRAWN:
                taken[seat_id] = (
                    f"is {status} here, in booking {reference}" if reference else "is not in its plan"
                )
            else:
                blocked.add(seat_id)
        room = places.filter(is_free, seat=None).values_list("zone").annotate(Count("id"))
        return cls(taken, blocked, Counter(dict(room)))

    def why_not(self, spot: Spot) -> str:
        if spot.seat_id:
            return self.taken.get(spot.seat_id, "")
        return "" if self.room[spot.zone_id] > 0 else "has no room left, or no price"


def _without_clashes(tickets: list[Sold], nights: dict[Show, list[Show]], report: Report) -> Iterator[Sold]:
    houses = {night: _House.of(night) for night in {each for own in nights.values() for each in own}}
    earlier = ImportedTicket.objects.filter(show__in=list(nights))
    found = earlier.values_list("show", "key", "ticket__place__seat", "season_ticket__seat")
    done = {(show_id, key): seat or season_seat for show_id, key, seat, season_seat in found}
    lines: dict[tuple[int, str], int] = {}
    blocked = []
    for each in tickets:
        key, own = (each.show.id, each.key), nights[each.show]
        if key in lines:
            problem = f"Its {'barcode' if each.barcode else 'seat'} is on line {lines[key]} too."
        elif key in done and done[key] == each.spot.seat_id:
            lines[key], report.already = each.line, report.already + 1
            continue
        elif key in done:
            problem = "Its barcode was imported before, for another seat. Move that ticket at the till."
        else:
            reasons = ((night, houses[night].why_not(each.spot)) for night in own)
            problem = next((f"{each.spot.name} of “{night}” {why}." for night, why in reasons if why), "")
            problem = problem if own else f"“{each.show}” has no shows left."
        if problem:
            report.left_out.append((each.line, problem))
            continue
        lines[key] = each.line
        for house in (houses[night] for night in own):
            house.room[each.spot.zone_id] -= not each.spot.seat_id
            house.taken[each.spot.seat_id or 0] = f"is on line {each.line} too"
            blocked += [each.line] * (each.spot.seat_id in house.blocked)
        yield each
    if blocked:
        report.warnings.append(f"{name_lines(blocked)}: The seat is blocked here, and is taken all the same.")


def _batches(tickets: Iterator[Sold], nights: dict[Show, list[Show]]) -> Iterator[list[list[Sold]]]:
    """Each party becomes an order: the lines of one old order, or else of one person."""
    parties: dict[object, list[Sold]] = defaultdict(list)
    for each in tickets:
        who = each.person.email.lower() or each.person.name.casefold()
        parties[(each.order, who, each.show.currency) if each.order or who else each.line].append(each)
    batch: list[list[Sold]] = []
    places = 0
    for party in sorted(parties.values(), key=lambda own: own[0].show.id):
        for start in range(0, len(party), MAX_TICKETS_PER_BOOKING):
            batch.append(party[start : start + MAX_TICKETS_PER_BOOKING])
            places += sum(len(nights[each.show]) for each in batch[-1])
            if places >= people.BATCH:
                yield batch
                batch, places = [], 0
    if batch:
        yield batch
