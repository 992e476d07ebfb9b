"""Holding places, and the three ends of a hold: released, paid online, or sold by the agent who holds it."""

import time
from collections import Counter
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import urljoin

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import get_language
from ninja import Router
from pydantic import BaseModel, Field

from bookings import tallies
from bookings.api.endpoints import Asked, Id, ReferenceInPath, Scope, Slug, not_found, one_of, reads, writes
from bookings.api.orders import Line, describe_line
from bookings.api.problems import Problem
from bookings.api.programme import catalog_of
from bookings.api.replays import Write
from bookings.customers import answers
from bookings.db import transactions
from bookings.errors import Busy, HoldEnded, Invalid, Outdated, Refused, SeatsTaken, SoldOut
from bookings.inventory import releases
from bookings.inventory.catalog import Catalog
from bookings.models import ApiKey, Booking, PlaceRequest, Ticket
from bookings.models import Line as StoredLine
from bookings.onsale import ordered, requests, room
from bookings.orders import agents, box_office, choices, codes, purchases
from bookings.orders.new_bookings import Buyer
from bookings.payments.pay_pages import start_payment
from bookings.views.forms import NameField
from bookings.views.quantities import areas
from venues.emails import MAX_LENGTH, EmailField
from venues.models.programme import MAX_TICKETS_PER_BOOKING as MOST

router = Router(tags=["Holds"])

# Under ordered allocation, how long a request waits for those before it.
WAITS_SECONDS = 5.0


class HoldAsked(Asked):
    show: Slug = Field(description="A show, or a season ticket or pass.")
    seats: list[Id] | None = Field(None, min_length=1, max_length=MOST, description="Seats by their ids.")
    quantity: int | None = Field(
        None, ge=1, le=MOST, description="In place of `seats`: so many standing places, or best seats."
    )
    zone: Id | None = Field(
        None, description="With `quantity`. Without it: the dearest standing zone, or else all seats."
    )
    ticket_types: list[Id] | None = Field(
        None, max_length=MOST, description="One for each ticket, in the order of `seats`."
    )
    wheelchairs: int = Field(
        0, ge=0, le=MOST, description="How many of the best seats are wheelchair spaces."
    )
    max_groups: int = Field(1, ge=1, le=MOST, description="Into how many groups the best seats may be split.")
    code: str | None = Field(None, max_length=100, description="A discount or presale code.")


class Sale(Asked):
    amount_minor: Annotated[int, Field(ge=0, description="The `due_minor` that the buyer agreed to.")]
    name: str = Field("", max_length=200)
    email: str = Field("", max_length=MAX_LENGTH, description="The tickets are mailed there.")


class OnlineSale(Sale):
    name: str = Field(min_length=1, max_length=200)
    email: str = Field(min_length=1, max_length=MAX_LENGTH, description="The tickets are mailed there.")


class HeldTicket(Line):
    booking: str
    id: int | None = Field(description="Set while it has a valid ticket.")
    code: str | None = Field(description="What the door scans. Only the agent who sold it gets it.")


class Hold(BaseModel):
    reference: str
    status: str = one_of(Booking.Status.values)
    show: str
    order: str | None
    expires_at: datetime
    currency: str
    total_minor: int
    due_minor: int = Field(description="The total, less gift cards that the buyer has entered.")
    pay_url: str | None = Field(
        description="While it is held: our page, where the buyer gives their details and pays. "
        "It later shows their tickets, so give it to no one else."
    )
    tickets_url: str | None = Field(description="The page with the tickets, for the agent who sold them.")
    tickets: list[HeldTicket]


class PayLink(BaseModel):
    url: str = Field(description="The payment provider's page or, with nothing to pay, that of the tickets.")
    expires_at: datetime


@writes(router, "holds/", Scope.HOLDS)
def hold(write: Write, body: HoldAsked) -> Hold:
    """Hold named seats, the best available, or standing places.

    All or none. The show's sale times, limits, waitlist and waiting room apply as they do on its page.
    Send the buyer's language as `Accept-Language`, and their mails and tickets are in it.
    """
    if (body.seats is None) == (body.quantity is None):
        raise Invalid("Give either seats or quantity.")
    if body.ticket_types is not None and len(body.ticket_types) != (body.quantity or len(body.seats or ())):
        raise Invalid("Give one of ticket_types for each ticket.")
    catalog = catalog_of(body.show)
    address = settings.SITE_URL + catalog.show.get_absolute_url()
    if catalog.show.is_series and catalog.series.is_package:
        raise Refused(f"The shows of a package are chosen on its page. Send the buyer to {address}.")
    code = codes.usable_code(body.code, catalog.show, buyer=write.nonce)[0] if body.code else None
    catalog = catalog.with_code(code)
    # Each hold is a buyer of its own, and each key counts as one network address.
    buyer = Buyer(write.nonce, write.nonce, get_language(), f"key:{write.key.pk}", code).through(write.key)
    if room.has_queue(catalog, timezone.now()) and not buyer.skips_queue:
        raise Problem("queue", f"Send the buyer to the queue at {address}, or ask for the scope skip_queue.")
    try:
        booking = (_named if body.seats else _by_quantity)(catalog, buyer, body, write.is_repeat)
    except Refused as refusal:
        tallies.hold_lost(refusal)
        if not isinstance(refusal, SeatsTaken):
            raise
        gone = sorted(catalog.hall.seats[each].seat.id for each in refusal.place_ids)
        raise Problem("seats_taken", str(refusal), seats=gone) from None
    if booking.subscription_id and not booking.order_id:
        # Its nights are paid for together, on the page of an order.
        box_office.name_basket(things=_nights(booking), name="", email="", staff_id=write.key.pk)
    return _describe(write.key, booking.reference)


def _named(catalog: Catalog, buyer: Buyer, body: HoldAsked, is_repeat: bool) -> Booking:
    if body.zone or body.wheelchairs or body.max_groups > 1:
        raise Invalid("zone, wheelchairs and max_groups go with quantity, and not with seats.")
    if strangers := set(body.seats or ()) - catalog.hall.by_seat_id.keys():
        raise Invalid(f"This show has no seat {min(strangers)}.")
    chosen = [catalog.hall.by_seat_id[each] for each in body.seats or ()]
    typed = list(zip(chosen, body.ticket_types or (), strict=False))
    for entry, type_id in typed:
        choices.check_type(choices.find_zone(catalog, entry.zone_id), type_id)
    booking = requests.ask_for_seats(
        catalog=catalog,
        buyer=buyer,
        place_ids=[each.place_id for each in chosen],
        returning=is_repeat,
        had=[(entry.seat.id, type_id) for entry, type_id in typed],
    )
    tallies.hold_won()
    return booking


def _by_quantity(catalog: Catalog, buyer: Buyer, body: HoldAsked, is_repeat: bool) -> Booking:
    offered = areas(catalog)
    if not (area := next((each for each in offered if not body.zone or each.value == str(body.zone)), None)):
        raise Invalid("That zone is not on sale for this show.")
    if area.is_standing and body.wheelchairs:
        raise Invalid("Standing room has no wheelchair spaces. Name a zone with seats.")
    quantities = Counter[int | None](body.ticket_types) or Counter({None: body.quantity or 0})
    asked = choices.Asked(
        area.zone_ids, dict(quantities), area.is_standing, body.wheelchairs, body.max_groups
    )
    answer = requests.ask_for_quantity(catalog=catalog, buyer=buyer, asked=asked, returning=is_repeat)
    if not isinstance(answer, Booking):
        return _in_its_turn(catalog, answer)
    tallies.hold_won()
    return answer


def _in_its_turn(catalog: Catalog, request_id: int) -> Booking:
    """Under ordered allocation. A repeat finds the stored request, and so keeps its place."""
    give_up_at = time.monotonic() + WAITS_SECONDS
    while (stored := PlaceRequest.objects.get(id=request_id)).status == PlaceRequest.Status.WAITING:
        if time.monotonic() > give_up_at:
            raise Busy("The request has its place in the order of arrival. Send it again for the answer.")
        ordered.serve_up_to(catalog.show.id, request_id)
    if stored.booking:
        return stored.booking
    if stored.remaining is not None:
        raise SoldOut(zone_id=None, remaining=stored.remaining)
    raise (
        Problem("not_together", stored.answer, groups=stored.groups)
        if stored.groups
        else Refused(stored.answer)
    )


def _nights(booking: Booking) -> list[Booking]:
    """Those that it was held with. A season ticket gains others later, by exchanges and fixtures."""
    same = Booking.objects.filter(subscription=booking.subscription_id, api_key=booking.api_key_id)
    return list(same.select_related("show").order_by("id")) if booking.subscription_id else [booking]


def _own(key: ApiKey, reference: str) -> list[Booking]:
    found = Booking.objects.filter(reference=reference.upper(), api_key=key).select_related("show").first()
    if not found:
        raise not_found("hold of this key")
    return _nights(found)


def _still_its_own(key: ApiKey, reference: str) -> list[Booking]:
    bookings = _own(key, reference)
    if any(each.channel != Booking.Channel.API for each in bookings):
        raise Refused("The box office has taken this hold over as a reservation.")
    return bookings


def _describe(key: ApiKey, reference: str) -> Hold:
    with transactions.one_snapshot():
        bookings = _own(key, reference)
        first, by_id = bookings[0], {each.id: each for each in bookings}
        is_overdue = Booking.objects.filter(id=first.id, status="held", expires_at__lte=Now()).exists()
        status = Booking.Status.EXPIRED if is_overdue else first.status
        if any(each.status == Booking.Status.CONFIRMED for each in bookings):
            status = Booking.Status.CONFIRMED
        is_its_sale = bool(first.confirmed_at) and agents.has_sold(key.pk, first)
        valid = Ticket.objects.filter(booking__in=bookings, status=Ticket.Status.VALID)
        issued = (
            {each.line_id: each for each in valid.select_related("line__season_ticket")}
            if first.confirmed_at
            else {}
        )
        lines = StoredLine.objects.filter(booking__in=bookings).select_related(
            "seat__section", "zone", "ticket_type"
        )
        address = (
            settings.SITE_URL + purchases.address_of(bookings)
            if first.order_id or len(bookings) == 1
            else None
        )
        return Hold(
            reference=first.reference,
            status=status,
            show=first.series.slug if first.series else first.show.slug,
            order=first.order.reference if first.order else None,
            expires_at=min(each.expires_at for each in bookings),
            currency=first.currency,
            total_minor=sum(each.total_minor for each in bookings),
            due_minor=sum(each.due_minor for each in bookings),
            pay_url=address if status == Booking.Status.HELD else None,
            tickets_url=address if is_its_sale else None,
            tickets=[
                HeldTicket(
                    **describe_line(line, by_id[line.booking_id].show.slug),
                    booking=by_id[line.booking_id].reference,
                    id=ticket.id if ticket else None,
                    code=ticket.door_code if ticket and is_its_sale and not ticket.holder_token else None,
                )
                for line in lines
                for ticket in [issued.get(line.id)]
            ],
        )


@reads(router, "holds/{reference}/", Scope.HOLDS, Scope.AGENT)
def get_hold(key: ApiKey, reference: ReferenceInPath) -> Hold:
    """Read a hold of this key, and what became of it."""
    return _describe(key, reference)


@writes(router, "holds/{reference}/release/", Scope.HOLDS, status=200)
def release(write: Write, reference: ReferenceInPath) -> Hold:
    """Release a hold.

    Its places are for sale at once.
    """
    releases.release(booking=_still_its_own(write.key, reference)[0], staff_id=write.key.pk)
    return _describe(write.key, reference)


def _person(body: Sale, *, required: bool) -> dict[str, Any]:
    try:
        name = NameField(required=required, error_messages={"required": "Give a name."}).clean(body.name)
        email = EmailField(required=required, error_messages={"required": "Give an address."}).clean(
            body.email
        )
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    return {"name": name, "email": email}


@writes(router, "holds/{reference}/pay-link/", Scope.HOLDS)
def get_pay_link(write: Write, reference: ReferenceInPath, body: OnlineSale) -> PayLink:
    """Get a link straight to the payment provider.

    For a site that has asked for the buyer's details itself, and has shown them the terms of sale. A show
    with questions that must be answered needs the hold's `pay_url` instead.
    """
    bookings, person = _still_its_own(write.key, reference), _person(body, required=True)
    if any(each.confirmed_at for each in bookings) and not write.is_repeat:
        raise HoldEnded
    if body.amount_minor != sum(each.due_minor for each in bookings):
        raise Outdated("That is not the amount due, so nothing was changed. Read the hold again.")
    try:
        answers.require_answered(bookings)
    except Invalid as unanswered:
        raise Refused(f"{unanswered} Send the buyer to the hold's pay_url.") from None
    url = start_payment(bookings=bookings, seen={each: each.revision for each in bookings}, **person)
    expires_at = min(each.expires_at for each in _own(write.key, reference))
    return PayLink(url=urljoin(settings.SITE_URL, url), expires_at=expires_at)


@writes(router, "holds/{reference}/confirm/", Scope.AGENT, status=200)
def confirm(write: Write, reference: ReferenceInPath, body: Sale) -> Hold:
    """Confirm a hold as paid elsewhere.

    For an agent, who takes the money and owes it to the organiser. Keep the buyer's money only if this
    succeeds, which it does once. The answer has the tickets' codes. As at the box office, the show's
    questions need no answers yet.
    """
    bookings, person = _still_its_own(write.key, reference), _person(body, required=False)
    agents.sell(
        bookings=bookings,
        amount_minor=body.amount_minor,
        api_key_id=write.key.pk,
        is_repeat=write.is_repeat,
        **person,
    )
    return _describe(write.key, reference)
