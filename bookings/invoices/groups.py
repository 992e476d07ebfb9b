"""A party's tickets by count: how many of each type and how many free, before the sale or after it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from django.db.models import Q

from bookings import history
from bookings.customers import answers
from bookings.db import locks, transactions
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import claims, resale_places, sale
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.inventory.releases import close_open_payments, free_places, lock_addons
from bookings.invoices import documents
from bookings.models import Billing, Booking, Line, Mail, Payment, Place, Refund, Ticket
from bookings.models.base import new_token
from bookings.orders import addons, box_office, discounts, holds, ledger, prices, refunds
from bookings.orders.choices import Choice, Wanted, digest
from bookings.orders.new_bookings import Buyer, count_tickets, open_bookings
from bookings.orders.refund_plans import RefundPlan, plan_refund
from bookings.outbox import queue_mail

# Six coaches. Its tickets still make one PDF that a mail server takes.
MAX_PARTY = 300
# Among ticket types' ids, the free places.
FREE = 0
Numbers = Mapping[int, int]


class Party(NamedTuple):
    """A hold; or what an order has bought of one show, which may be several bookings."""

    bookings: list[Booking]
    lines: list[Line]
    # By line id. None while it is held.
    tickets: dict[int, Ticket]

    @property
    def numbers(self) -> Counter[int]:
        return Counter(map(_kind_of, self.lines))

    @property
    def digest(self) -> str:
        return digest(
            [(line.id, _kind_of(line), line.price_minor) for line in self.lines], list(self.tickets)
        )


class Change(NamedTuple):
    going: list[Line]
    # The kind of each ticket that is added.
    coming: list[int]

    def pairs(self, new: list[Line]) -> list[tuple[Line, Line]]:
        """Each line that goes with the new one that takes its seat."""
        return list(zip(reversed(self.going), new, strict=False))


def _kind_of(line: Line) -> int:
    return FREE if line.is_free else line.ticket_type_id


def in_words(lines: Iterable[Line]) -> str:
    counts = Counter("free" if line.is_free else line.ticket_type.name for line in lines)
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


def why_not(booking: Booking) -> str:
    """Empty if its numbers can be changed."""
    if booking.subscription_id or booking.in_package or booking.is_comp:
        return "Season tickets, packages and complimentary bookings are not changed by count."
    if not booking.confirmed_at:
        is_staffs = booking.staff_id and not booking.replaces_id
        return "" if is_staffs else "Only what staff have held or reserved is changed by count."
    if not ledger.on_account(booking.order_id or 0).exists():
        return "This was not sold on invoice. Refund single tickets, or sell more at the till."
    return ""


def party_of(booking: Booking) -> Party:
    bookings, valid = [booking], Ticket.objects.none()
    if booking.confirmed_at:
        same = Booking.objects.filter(order=booking.order_id, show=booking.show_id, subscription=None)
        bookings = list(same.filter(status=Booking.Status.CONFIRMED).order_by("id"))
        valid = Ticket.objects.filter(booking__in=bookings, status=Ticket.Status.VALID)
    tickets = {each.line_id: each for each in valid.select_related("line")}
    lines = Line.objects.filter(Q(id__in=list(tickets)) if booking.confirmed_at else Q(booking=booking))
    in_order = lines.select_related("zone", "seat__section", "ticket_type").order_by("seat__sequence", "id")
    return Party(bookings, list(in_order), tickets)


def plan_change(party: Party, wanted: Numbers) -> Change:
    """The dearest go first, then the last seats, and never a ticket that was used or passed on."""
    if min(wanted.values(), default=0) < 0 or not 0 < sum(wanted.values()) <= MAX_PARTY:
        raise Invalid(f"A party has from 1 to {MAX_PARTY} tickets. To give up all, release or cancel it.")
    surplus, going = party.numbers - Counter(wanted), []
    # A wheelchair space stays with the party for as long as any other seat can go.
    in_turn = sorted(party.lines, key=lambda each: (not (each.seat and each.seat.access), each.price_minor))
    for line in reversed(in_turn):
        ticket = party.tickets.get(line.id)
        if surplus[_kind_of(line)] > 0 and not (ticket and (ticket.admitted_at or ticket.holder_token)):
            surplus[_kind_of(line)] -= 1
            going.append(line)
    if +surplus:
        raise Refused("So many cannot go: the others have been used at the door, or passed on.")
    return Change(going, list((Counter(wanted) - party.numbers).elements()))


def refunds_for(party: Party, change: Change) -> list[RefundPlan]:
    """Of a party that is sold."""
    going = [party.tickets[line.id] for line in change.going]
    return [
        plan_refund(booking, tickets=own, at_counter=False)
        for booking in party.bookings
        if (own := [each for each in going if each.booking_id == booking.id])
    ]


def new_lines(catalog: Catalog, party: Party, change: Change) -> tuple[list[Line], list[Wanted]]:
    """With the further places that they need. Those who come first take the seats of those who go."""
    spots = _more_places(catalog, party, len(change.coming) - len(change.going))
    vacated = [Wanted(line.zone_id, seat_id=line.seat_id) for line in reversed(change.going)]
    new = [
        _line(catalog, party, kind, spot)
        for kind, spot in zip(change.coming, [*vacated, *spots], strict=False)
    ]
    for old, line in change.pairs(new):
        line.guest_name = old.guest_name
    return new, spots


def set_numbers(*, booking: Booking, wanted: Numbers, seen: str, staff_id: int) -> None:
    """`seen` is the digest of the party that staff saw. Asking for what it has already changes nothing."""
    claims.keep_trying(lambda wait: _set(booking, wanted, seen, staff_id, wait))


@transactions.whole_transaction
def _set(stale: Booking, wanted: Numbers, seen: str, staff_id: int, wait: bool) -> None:
    stale.refresh_from_db()
    catalog = catalog_by_id(stale.show_id, fresh=True).for_staff
    locked = locks.lock_together(list(dict.fromkeys([stale, *party_of(stale).bookings])))
    show, booking = locked.shows[stale.show_id], locked.bookings[0]
    if not booking.confirmed_at:
        holds.require_live(show, booking)
    if reason := why_not(booking):
        raise Refused(reason)
    party = party_of(booking)
    if not catalog.is_current(show) or not {*party.bookings} <= {*locked.bookings}:
        raise transactions.StartAgain
    if party.numbers == +Counter(wanted):
        return
    if party.digest != seen or not party.lines:
        raise Outdated("These tickets have changed since the page was drawn. Check the numbers again.")
    sale.require_open(catalog, show, show.now)
    # Or a party that grows could be given its own listed places.
    resale_places.require_not_listed(party.tickets.values())
    change = plan_change(party, wanted)
    own = list(Place.objects.filter(booking__in=party.bookings).order_by("id"))
    new, spots = new_lines(catalog, party, change)
    demand = replace(Choice(tuple(spots), "").demand(show.id), alongside=frozenset(each.id for each in own))
    claim = claims.lock_demand(demand, owner=None, wait=wait)
    if booking.confirmed_at:
        _change_sale(catalog, show, party, change, new, claim, staff_id)
    else:
        _change_hold(catalog, booking, party, change, new, own, staff_id)
        claims.take(claim, booking)


def _more_places(catalog: Catalog, party: Party, count: int) -> list[Wanted]:
    """In the party's zones: the ordinary seats that follow theirs, or else those before."""
    last = party.lines[-1]
    if count <= 0 or not last.seat_id:
        return [Wanted(last.zone_id)] * count
    free = get_availability(catalog.show.id, fresh=True).free_seats
    zones, theirs = {line.zone_id for line in party.lines}, {line.seat_id for line in party.lines}
    seats = catalog.hall.in_order
    ends = [index for index, entry in enumerate(seats) if entry.seat.id in theirs] or [0]
    near = sorted(range(len(seats)), key=lambda index: max(ends[0] - index + 0.5, index - ends[-1]))
    fits = [seats[each] for each in near if seats[each].place_id in free and seats[each].zone_id in zones]
    ordinary = [entry for entry in fits if not entry.seat.access]
    if len(ordinary) < count:
        raise Refused(f"{count} more seats are needed, and the party's zones have {len(ordinary)} free.")
    return [Wanted(entry.zone_id, None, entry.place_id, entry.seat.id) for entry in ordinary[:count]]


def _line(catalog: Catalog, party: Party, kind: int, spot: Wanted) -> Line:
    line = prices.price_line(catalog, spot._replace(ticket_type_id=kind or None))
    line.is_free = kind == FREE
    alike = (each for each in party.lines if (_kind_of(each), each.zone_id) == (kind, spot.zone_id))
    if line.is_free:
        addons.set_price(line, 0)
    elif party.tickets and (agreed := max(map(_price_for_one_more, alike), default=None)) is not None:
        addons.set_price(line, agreed)
    return line


def _price_for_one_more(invoiced: Line) -> int:
    """What that one cost, but without a discount of which there are only so many."""
    is_counted = invoiced.tier_id or (invoiced.code and invoiced.code.counter_id)
    return invoiced.listed_minor - invoiced.group_minor if is_counted else invoiced.price_minor


def _change_hold(
    catalog: Catalog,
    booking: Booking,
    party: Party,
    change: Change,
    new: list[Line],
    own: list[Place],
    staff_id: int,
) -> None:
    given_up = _places_of(change.going[: max(0, len(change.going) - len(new))], own)
    free_places(booking, given_up)
    for line in new:
        line.booking = booking
    Line.objects.bulk_create(new)
    for old, line in change.pairs(new):
        old.answers.update(line=line)
    Line.objects.filter(id__in=[line.id for line in change.going]).delete()
    addons.reprice(booking, new=discounts.NewLines(catalog, {line.id for line in new}))
    history.change(booking, revision=booking.revision + 1, choice="")
    history.record(booking.id, "changed", count_tickets(list(booking.lines.all())), staff_id=staff_id)
    close_open_payments(booking)


def _places_of(lines: Sequence[Line], own: list[Place]) -> list[int]:
    left, found = list(own), []
    for line in lines:
        place = next(
            each
            for each in left
            if each.seat_id == line.seat_id and (line.seat_id or each.zone_id == line.zone_id)
        )
        left.remove(place)
        found.append(place.id)
    return found


def _change_sale(
    catalog: Catalog,
    show: locks.LockedShow,
    party: Party,
    change: Change,
    new: list[Line],
    claim: claims.Claim,
    staff_id: int,
) -> None:
    """Tickets that go are refunded, and those that come are a new booking on the same account."""
    first, going = party.bookings[0], [party.tickets[line.id] for line in change.going]
    plans = refunds_for(party, change)
    if any(plan.extras for plan in plans):
        raise Refused("Its extras would go with its last ticket. Keep one ticket as it is, or refund them.")
    lock_addons(
        party.bookings, card_ids=[p.gift_card_id for plan in plans for p in plan.back if p.gift_card_id]
    )
    made = [
        refund_id
        for plan in plans
        for refund_id in refunds.carry_out(plan, Refund.Reason.STAFF, staff_id=staff_id, sells_more=True)
    ]
    if going:
        # What comes off the invoice is told by its credit note.
        paid_back = Refund.objects.filter(id__in=made).exclude(method=Payment.Method.INVOICE)
        staying = next((each for each in party.bookings if each.status == Booking.Status.CONFIRMED), first)
        ids = list(paid_back.values_list("id", flat=True))
        queue_mail(Mail.Kind.REFUNDED, staying, occasion=f"ticket-{going[0].id}", refund_ids=ids)
    if new:
        buyer = Buyer(new_token(), "", first.language, channel=Booking.Channel.COUNTER, staff_id=staff_id)
        same = {
            name: getattr(first, name) for name in ("order_id", "name", "email", "email_key", "is_withheld")
        }
        (added,) = open_bookings(catalog, show, [(buyer, Choice((), ""), new)], **same)
        answers.carry_over(first, added, {old.id: line.id for old, line in change.pairs(new)})
        vacated = [ticket.place_id for ticket in reversed(going)][: len(new)]
        claims.take_for_each(dict.fromkeys([*vacated, *(place.id for place in claim.places)], added))
        locked = locks.Locked({show.id: show}, [added], [], [], show.now)
        box_office.sell_locked(locked, Payment.Method.INVOICE, staff_id)
    refunds.return_overpayment(first.order_id or 0)
    documents.write_next(Billing.objects.get(order=first.order_id or 0), staff_id=staff_id)
