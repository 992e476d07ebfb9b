"""The till for a whole basket: several shows, season tickets, gift cards and donations, paid at once."""

import re
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone

from bookings.admin.edit_pages import as_id
from bookings.admin.fields import WallClockField
from bookings.admin.front_of_house.box_office import common, customers
from bookings.admin.front_of_house.box_office.common import go, screen, staff_id
from bookings.admin.front_of_house.box_office.till import (
    PRINT_AT_ONCE,
    TAKES_MONEY,
    cash_given,
    person_in,
    until_in,
    usual_deadline,
)
from bookings.admin.pages import NONCE, new_nonce, url_of
from bookings.admin.sales.addon_forms import usual_currency
from bookings.errors import Invalid, Outdated, Refused
from bookings.models import Booking, Order, Payment, Place
from bookings.orders import baskets, box_office, items
from bookings.orders.baskets import Basket
from bookings.orders.purchases import Thing
from bookings.roles import MAY_COMP
from bookings.views import basket_lines, gifts
from bookings.views.basket import Source
from bookings.views.forms import numbered_fields
from bookings.views.pages import SeeOther
from venues.models import Fund, MembershipPlan
from venues.money import to_major
from venues.times import to_wall_clock

ADDED_FIELDS = ("code", "card_other", "recipient", "message", "donation_other", "plan")


def till(request: HttpRequest, sale: str = "", order_id: int = 0) -> HttpResponse:
    """For a sale at the counter, by its nonce; or for an order that is reserved, or offered for renewal."""
    if sale and not re.match(NONCE, sale):
        raise Http404
    source = Source(
        get_object_or_404(Order, id=order_id) if order_id else None, sale, Booking.Channel.COUNTER
    )
    if request.method != "POST":
        return _page(request, source, {})
    try:
        if response := _act(request, source):
            return response
    except Refused as refusal:
        messages.error(request, str(refusal))
        return _page(request, source, request.POST.dict(), status=refusal.http_status)
    return _page(
        request,
        source,
        {name: value for name, value in request.POST.dict().items() if name not in ADDED_FIELDS},
    )


def _act(request: HttpRequest, source: Source) -> HttpResponse | None:
    """None to stay on the page."""
    action, basket, sent = request.POST.get("action", "update"), source.read(), request.POST
    if action == box_office.COMP and not request.user.has_perm(MAY_COMP):
        raise PermissionDenied
    if action == "release" or "remove" in sent:
        for key in list(basket.entries) if action == "release" else [sent.get("remove", "")]:
            baskets.remove(basket, key, staff_id=staff_id(request))
        return go("shows", new=1) if action == "release" else None
    if sent.get("seen") != (
        basket_lines.as_seen(basket, basket_lines.entries_of(basket, by_staff=True)) if basket else ""
    ):
        raise Outdated(
            "The basket has changed, run out or been paid since this page was drawn. Take no money yet."
        )
    due_minor = basket.due_minor
    basket = _as_on_screen(request, source, basket)
    if first := basket.entries.get(sent.get("change", ""), [None])[0]:
        return _change(request, source, basket, first)
    if basket and "pick" in sent:
        customers.pick(request, basket.things)
        return SeeOther(request.path)
    if basket and action == "invoice":
        person = person_in(request)
        return go(
            "invoice", box_office.name_basket(things=basket.things, staff_id=staff_id(request), **person)
        )
    if action == "more":
        _keep_open(request, source, basket)
        return go("shows")
    if action not in (*box_office.METHODS, "reserve") or not basket:
        return None
    if basket.due_minor != due_minor and action in TAKES_MONEY:
        raise Outdated("The total has changed, so nothing is sold yet. Check the total again.")
    return _finish(request, basket, action)


def _as_on_screen(request: HttpRequest, source: Source, basket: Basket) -> Basket:
    sent, currency = request.POST, basket.currency if basket else usual_currency()
    # Read before anything is changed, so that a slip in one field leaves all as it was.
    types = numbered_fields(sent, "type_", common.DAMAGED)
    amounts = {
        name: gifts.amount_in(sent, name, currency)
        for name in ("card", "donation")
        if sent.get(f"{name}_other", "").strip()
    }
    wish, fund = gifts.WishForm(sent).wish(), _funds(currency).filter(id=as_id(sent.get("fund")) or 0).first()
    if amounts and (source.order or ("donation" in amounts and not fund)):
        raise Invalid(common.DAMAGED)
    baskets.retype(basket, types, by_staff=True)
    form = {"buyer": source.buyer, "nonce": common.nonce_in(sent)}
    if "card" in amounts:
        items.add_gift_card(amount_minor=amounts["card"], currency=currency, **form, **wish)
    if fund and "donation" in amounts:
        items.add_donation(fund=fund, amount_minor=amounts["donation"], **form)
    if (plan_id := as_id(sent.get("plan"))) and not source.order:
        items.add_membership(plan_id=plan_id, **form)
    if typed := sent.get("code", "").strip():
        baskets.redeem(source.read(), typed)
    return source.tidied()


def _funds(currency: str) -> QuerySet[Fund]:
    return Fund.objects.filter(is_open=True, currency=currency)


def _keep_open(request: HttpRequest, source: Source, basket: Basket) -> None:
    """For a visit to a seat map. What was typed about the buyer stays with the first booking."""
    request.session[common.OPEN_BASKET] = source.buyer
    if basket.bookings and any((person := person_in(request)).values()):
        box_office.note_buyer(booking=basket.bookings[0], staff_id=staff_id(request), **person)


def _change(request: HttpRequest, source: Source, basket: Basket, first: Thing) -> HttpResponse | None:
    if not isinstance(first, Booking):
        return None
    _keep_open(request, source, basket)
    return go("hall", first.series_id) if first.subscription_id and first.series_id else go("till", first.id)


def _finish(request: HttpRequest, basket: Basket, action: str) -> HttpResponse:
    seen, person = {each: each.revision for each in basket.things}, person_in(request)
    given_minor = (
        cash_given(request, basket.currency, basket.due_minor) if action == Payment.Method.CASH else 0
    )
    if action != "reserve":
        box_office.sell_together(seen=seen, method=action, staff_id=staff_id(request), **person)
    elif basket.bookings:
        until = until_in(request, basket.bookings[0])
        box_office.reserve_together(seen=seen, until=until, staff_id=staff_id(request), **person)
    else:
        raise Invalid("Only tickets can be reserved.")
    request.session.pop(common.OPEN_BASKET, None)
    prints = request.session[PRINT_AT_ONCE] = "print" in request.POST
    first = basket.things[0]
    first.refresh_from_db()
    return go("order_done", first.order_id or 0, print=int(prints and action != "reserve"), given=given_minor)


def _page(request: HttpRequest, source: Source, typed: dict[str, Any], status: int = 200) -> HttpResponse:
    basket = source.tidied()
    if source.order and not any(each.channel in box_office.KEPT_BY_STAFF for each in basket.bookings):
        messages.warning(request, f"Order {source.order} has nothing reserved, so take no money for it.")
        return redirect(url_of(source.order))
    currency = basket.currency if basket else usual_currency()
    context: dict[str, Any] = {"currency": currency}
    if basket:
        context |= basket_lines.about(basket, basket_lines.entries_of(basket, by_staff=True))
        named = next((each for each in basket.things if each.name or each.email), basket.things[0])
        typed = {"name": named.name, "email": named.email} | typed
    if basket.bookings:
        first: Any = min(basket.bookings, key=lambda each: each.show.starts_at)
        first.now = timezone.now()
        until = to_wall_clock(usual_deadline(first), first.show.venue.timezone)
        typed = {"until": until.strftime(WallClockField.FORMAT)} | typed
    return screen(
        request,
        "basket.html",
        status=status,
        order=source.order,
        typed=typed,
        nonce=new_nonce(),
        has_provider=bool(settings.PAYMENT_PROVIDER),
        funds=_funds(currency),
        plans=MembershipPlan.objects.filter(is_open=True, currency=currency),
        **customers.context(request, basket.things),
        **common.cautions_on(Place.objects.filter(booking__in=basket.bookings)),
        due_major=str(to_major(basket.due_minor, currency)),
        prints="print" in request.POST if request.POST else request.session.get(PRINT_AT_ONCE, True),
        **context,
    )
