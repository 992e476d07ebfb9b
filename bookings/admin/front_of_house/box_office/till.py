"""The till: one form that changes a hold, and ends it as a sale, a reservation or nothing."""

from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from bookings import history
from bookings.admin.edit_pages import as_id
from bookings.admin.fields import WallClockField
from bookings.admin.front_of_house.box_office import common, customers
from bookings.admin.front_of_house.box_office.common import booking_or_404, go, screen, staff_id
from bookings.admin.pages import new_nonce, url_of
from bookings.errors import HoldEnded, Invalid, Outdated, Refused
from bookings.inventory import releases
from bookings.inventory.catalog import catalog_by_id
from bookings.invoices import groups
from bookings.models import Booking, Payment
from bookings.orders import amendments, baskets, box_office, packages, trade_ins
from bookings.orders.purchases import Thing
from bookings.roles import MAY_COMP
from bookings.views.booking import revision_in
from bookings.views.forms import NameField, changes_in
from bookings.views.held import amount_box, lines_of
from bookings.views.pages import SeeOther
from venues.emails import EmailField
from venues.money import format_money, to_major, to_minor
from venues.times import from_wall_clock, to_wall_clock

# The deadline that is offered: three days, but in time to sell the seats to someone else.
RESERVED_FOR, COLLECT_BEFORE = timedelta(days=3), timedelta(minutes=30)
PRINT_AT_ONCE = "box_office_prints"
TAKES_MONEY = (Payment.Method.CASH, Payment.Method.TERMINAL)
CHANGED_ELSEWHERE = "The booking has changed since this page was drawn. Check the total again."


class NewTotal(Refused):
    """The form's changes were made, but no money was taken."""


class PersonForm(forms.Form):
    name = NameField(max_length=200, required=False)
    email = EmailField(label="E-mail", required=False)


def till(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = booking_or_404(booking_id)
    if request.method != "POST":
        return _page(request, booking)
    try:
        return _act(request, booking)
    except Refused as refusal:
        booking = booking_or_404(booking_id)
        # The page that follows an unsold hold says itself that it has ended.
        if booking.confirmed_at or not isinstance(refusal, HoldEnded):
            messages.error(request, str(refusal))
        return _page(request, booking, refusal)


def _act(request: HttpRequest, booking: Booking) -> HttpResponse:
    """Whichever button was pressed, the booking first becomes what the form says."""
    action, revision = request.POST.get("action", "update"), revision_in(request)
    if action == box_office.COMP and not request.user.has_perm(MAY_COMP):
        raise PermissionDenied
    if action == "release":
        rest = common.basket_address(booking)
        releases.release(booking=booking, detail="At the box office", staff_id=staff_id(request))
        messages.success(request, f"Booking {booking} is released.")
        if booking.email:
            messages.warning(request, f"No mail goes to {booking.email}, so tell them yourself.")
        return SeeOther(rest) if rest and not booking.subscription_id else go("hall", booking.show_id)
    if common.is_live_hold(booking):
        revision = _amend(request, booking, revision, action)
    if "pick" in request.POST:
        customers.pick(request, _with_its_basket(booking))
        return go("till", booking.id)
    if action in ("invoice", "numbers", "answers"):
        person = person_in(request)
        order_id = box_office.name_basket(things=[booking], staff_id=staff_id(request), **person)
        return go(action, order_id if action == "invoice" else booking.id)
    if action in ("more", "basket") and (address := _onward(request, booking, action)):
        return SeeOther(address)
    if action in box_office.METHODS:
        return _sell(request, booking_or_404(booking.id), revision, action)
    if action == "reserve":
        until, person = until_in(request, booking), person_in(request)
        box_office.reserve(
            booking=booking, revision=revision, until=until, staff_id=staff_id(request), **person
        )
        return go("done", booking.id)
    if action == "places":
        box_office.note_buyer(booking=booking, staff_id=staff_id(request), **person_in(request))
        return go("hall", booking.show_id, sale=booking.id)
    booking = booking_or_404(booking.id)
    if common.is_live_hold(booking) and booking.revision != revision:
        raise Outdated(CHANGED_ELSEWHERE)
    return _page(request, booking)


def _with_its_basket(booking: Booking) -> list[Thing]:
    if booking.channel == Booking.Channel.COUNTER and not booking.replaces_id:
        return baskets.of_buyer(booking.buyer, booking.channel).things or [booking]
    return [booking]


def _onward(request: HttpRequest, booking: Booking, action: str) -> str:
    """To the basket that the booking is in, or to the shows to add another to it."""
    if any((person := person_in(request)).values()):
        box_office.note_buyer(booking=booking, staff_id=staff_id(request), **person)
    if action == "more" and booking.channel == Booking.Channel.COUNTER and not booking.replaces_id:
        request.session[common.OPEN_BASKET] = booking.buyer
        return common.address("shows")
    return common.basket_address(booking_or_404(booking.id))


def _amend(request: HttpRequest, booking: Booking, revision: int, action: str) -> int:
    """Returns the revision that has what the form says."""
    changes = changes_in(request.POST, booking.currency)
    if action in ("remove_code", "remove_gift"):
        changes = replace(
            changes, typed="", drop_code=action == "remove_code", drop_gift_cards=action == "remove_gift"
        )
    seen = amendments.Seen(revision, request.POST.get("page", ""), request.POST.get("prices", ""))
    try:
        amended = amendments.amend(booking=booking, changes=changes, seen=seen, by_staff=True)
    except Outdated:
        raise Outdated(CHANGED_ELSEWHERE) from None
    except HoldEnded:
        # The action finds that too, and knows whether it was this very sale.
        return revision
    revision = amended.revision or revision
    # The rules name whoever made the hold, and that may be the buyer or a colleague.
    is_theirs = (booking.channel, booking.staff_id) == (Booking.Channel.COUNTER, staff_id(request))
    if not is_theirs and revision > booking.revision:
        history.record(booking.id, "changed_at_the_till", staff_id=staff_id(request))
    # The prices of types and extras are on the screen. What a code or gift card takes off is not.
    if action in TAKES_MONEY and (changes.typed or amended.warning):
        raise NewTotal("The total has changed, so nothing is sold yet. Check the total again.")
    return revision


def _sell(request: HttpRequest, booking: Booking, revision: int, method: str) -> HttpResponse:
    due_minor = booking.due_minor if common.is_live_hold(booking) else 0
    given_minor = cash_given(request, booking.currency, due_minor) if method == Payment.Method.CASH else 0
    box_office.sell(
        booking=booking, revision=revision, method=method, staff_id=staff_id(request), **person_in(request)
    )
    prints = request.session[PRINT_AT_ONCE] = "print" in request.POST
    if prints and not booking.events.filter(kind="printed").exists():
        history.record(booking.id, "printed", staff_id=staff_id(request))
    if method in TAKES_MONEY and as_id(request.POST.get("due")) not in (None, booking.due_minor):
        due = format_money(booking.due_minor, booking.currency)
        messages.warning(request, f"With your last changes it came to {due}. Be sure to take that.")
    return go("done", booking.id, print=int(prints), given=given_minor)


def cash_given(request: HttpRequest, currency: str, due_minor: int) -> int:
    if not (typed := request.POST.get("given", "").strip()):
        return 0
    try:
        given_minor = to_minor(Decimal(typed.replace(",", ".")), currency)
    except (InvalidOperation, forms.ValidationError):
        raise Invalid("Type the cash given as a plain amount, such as 50, or leave it empty.") from None
    if given_minor < due_minor:
        short = format_money(due_minor - given_minor, currency)
        raise Invalid(f"The cash given is short by {short}, so nothing is sold yet.")
    return given_minor


def person_in(request: HttpRequest) -> dict[str, Any]:
    form = PersonForm(request.POST)
    if not form.is_valid():
        raise Invalid(" ".join(str(problem) for problems in form.errors.values() for problem in problems))
    return form.cleaned_data


def until_in(request: HttpRequest, booking: Booking) -> datetime:
    try:
        typed = WallClockField(label="").to_python(request.POST.get("until"))
        if not typed:
            raise Invalid("Say until when the tickets are kept.")
        return from_wall_clock(typed, booking.show.venue.timezone)
    except forms.ValidationError as error:
        raise Invalid(error.messages[0]) from error


def usual_deadline(booking: Any) -> datetime:
    if booking.channel in box_office.KEPT_BY_STAFF:
        return booking.expires_at
    usual = min(booking.now + RESERVED_FOR, booking.show.starts_at - COLLECT_BEFORE)
    return usual if usual > booking.now + COLLECT_BEFORE else booking.show.ends_at


def _after_the_hold(request: HttpRequest, booking: Booking) -> HttpResponse:
    if booking.confirmed_at:
        messages.warning(request, f"Booking {booking} is no longer held, so take no money for it.")
        return redirect(url_of(booking))
    if booking.replaces:
        messages.warning(request, "The exchange is no longer held, so take no money. Move the tickets again.")
        return redirect(url_of(booking.replaces))
    return go("hall", booking.show_id, again=booking.id)


def _page(request: HttpRequest, booking: Booking, refusal: Refused | None = None) -> HttpResponse:
    if booking.status == Booking.Status.CONFIRMED:
        return go("done", booking.id)
    if not common.is_live_hold(booking):
        return _after_the_hold(request, booking)
    in_basket = common.basket_address(booking)
    if booking.subscription_id:
        if not in_basket:
            messages.warning(
                request, "This night is part of a season ticket that its buyer is choosing online."
            )
        return SeeOther(in_basket or url_of(booking))
    # What it was paid with has gone, and a package's price with that.
    if booking.in_package and not in_basket and packages.settle_prices([booking]):
        booking = booking_or_404(booking.id)
    extras = list(booking.extra_lines.select_related("variant__extra"))
    basket = lines_of(booking, list(booking.lines.all()), extras, by_staff=True)
    counts = Counter(extra.variant_id for extra in extras)
    until = to_wall_clock(usual_deadline(booking), booking.show.venue.timezone)
    typed = {"name": booking.name, "email": booking.email, "until": until.strftime(WallClockField.FORMAT)}
    typed |= request.POST.dict()
    is_outdated = isinstance(refusal, Outdated)
    # Choices that were refused stay on the screen, unless they were made for tickets that have changed.
    chosen = typed if refusal and not is_outdated else {}
    if not refusal or isinstance(refusal, NewTotal):
        typed["code"] = typed.get("code", "") if typed.get("action", "").startswith("remove") else ""
    return screen(
        request,
        "till.html",
        status=refusal.http_status if refusal else 200,
        booking=booking,
        show=booking.show,
        tickets=[
            (
                line,
                offers,
                as_id(chosen.get(f"type_{line.id}")) or line.ticket_type_id,
                amount_box(line, offers, booking.currency, chosen),
            )
            for line, offers in basket["lines"]
        ],
        variants=[
            (each, chosen.get(f"extra_{each.id}", str(counts[each.id]))) for each in basket["on_offer"]
        ],
        gift_uses=booking.gift_uses.select_related("card") if booking.gift_minor else [],
        in_basket=in_basket,
        **common.cautions_on(booking.places.all()),
        lapsed=trade_ins.has_lapsed(booking),
        has_unsaved_details=booking.channel == Booking.Channel.PHONE
        and (typed["name"], typed["email"]) != (booking.name, booking.email),
        typed=typed,
        page=new_nonce(),
        is_outdated=is_outdated,
        due_major=str(to_major(booking.due_minor, booking.currency)),
        prints="print" in request.POST if request.POST else request.session.get(PRINT_AT_ONCE, True),
        has_provider=bool(settings.PAYMENT_PROVIDER),
        prices=basket["prices"],
        promises=basket["promises"],
        tier_notes=basket["tier_notes"],
        by_count=not groups.why_not(booking) and groups.in_words(line for line, _offers in basket["lines"]),
        has_questions=not booking.replaces_id and catalog_by_id(booking.show_id).question_ids,
        **customers.context(request, [booking]),
    )
