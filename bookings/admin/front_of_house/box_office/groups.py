"""For schools and companies: a party's numbers, its invoice, and anyone's answers to the questions."""

from datetime import date
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from bookings.admin.front_of_house.box_office import common
from bookings.admin.front_of_house.box_office.common import booking_or_404, go, screen, staff_id
from bookings.admin.pages import url_of
from bookings.admin.sales.addon_forms import act_on_form, posted
from bookings.admin.sales.invoice_form import InvoiceForm
from bookings.customers import answers, records
from bookings.errors import Outdated, Refused
from bookings.invoices import documents, groups
from bookings.models import Billing, Booking, Invoice, Order
from bookings.orders import baskets, ledger
from bookings.orders.refund_plans import Way, for_staff
from bookings.roles import MAY_COMP, MAY_INVOICE, MAY_REFUND
from bookings.views.forms import numbered_fields
from venues.money import format_money
from venues.plans.changes import counted, name_some
from venues.times import format_date


def numbers(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = booking_or_404(booking_id)
    party = groups.party_of(booking)
    is_over = not (party.lines and (booking.confirmed_at or common.is_live_hold(booking)))
    if reason := "This booking has no tickets to change." if is_over else groups.why_not(booking):
        messages.error(request, reason)
        return redirect(url_of(booking))
    if booking.confirmed_at and not request.user.has_perms([MAY_REFUND, MAY_INVOICE]):
        raise PermissionDenied
    context: dict[str, Any] = {"status": 200}
    if request.method == "POST":
        try:
            wanted = numbered_fields(request.POST, "count_", "Give each number in digits.")
            if wanted.get(groups.FREE, 0) > party.numbers[groups.FREE] and not request.user.has_perm(
                MAY_COMP
            ):
                raise Refused("Only a manager can give free places.")
            previewed = f"{party.digest} {sorted(wanted.items())}"
            if not booking.confirmed_at or request.POST.get("confirmed") == previewed:
                return _set_numbers(request, booking, wanted)
            context |= {"effects": _effects(party, wanted, booking), "previewed": previewed}
        except Refused as refusal:
            messages.error(request, str(refusal))
            context["status"] = refusal.http_status
    rows = [
        (kind, name, price, request.POST.get(f"count_{kind}", party.numbers[kind]))
        for kind, name, price in _kinds(booking, party)
    ]
    total_minor = sum(line.price_minor for line in party.lines)
    return screen(
        request,
        "group.html",
        booking=booking,
        show=booking.show,
        party=party,
        rows=rows,
        total_minor=total_minor,
        **context,
    )


def _kinds(booking: Booking, party: groups.Party) -> list[tuple[int, str, str]]:
    """Each ticket type that the party has or could have, with its prices in their zones."""
    catalog, prices = common.staff_catalog(booking.show_id), dict[int, set[int]]()
    names = {line.ticket_type_id: line.ticket_type.name for line in party.lines}
    for line in (each for each in party.lines if not each.is_free):
        prices.setdefault(line.ticket_type_id, set()).add(line.price_minor)
    offered: dict[int, set[int]] = {}
    for zone in filter(None, map(catalog.zones.get, {line.zone_id for line in party.lines})):
        for type_id, offer in zone.offers.items():
            names[type_id] = offer.name
            offered.setdefault(type_id, set()).add(offer.amount_minor)
    kinds = [
        (
            type_id,
            names[type_id],
            " or ".join(format_money(each, booking.currency) for each in sorted(amounts)),
        )
        for type_id, amounts in (offered | prices).items()
    ]
    return [*kinds, (groups.FREE, "Free places", "")]


def _effects(party: groups.Party, wanted: groups.Numbers, booking: Booking) -> list[str]:
    change, said = groups.plan_change(party, wanted), []
    money = partial(format_money, currency=booking.currency)
    new, _spots = groups.new_lines(common.staff_catalog(booking.show_id), party, change)
    shares = [share for plan in groups.refunds_for(party, change) for share in plan.shares]
    if change.going:
        worth, places = (
            sum(line.price_minor for line in change.going),
            name_some(list(map(str, change.going))),
        )
        said.append(
            f"{counted(len(change.going), 'ticket')} worth {money(worth)} will stop being valid: {places}."
        )
        said += for_staff(each for each in shares if each.way != Way.CREDIT_NOTE)
    more_minor = sum(line.price_minor for line in new)
    if new:
        places = name_some(list(map(str, new)))
        said.append(f"{counted(len(new), 'new ticket')} for {money(more_minor)} will be issued: {places}.")
    owed = ledger.owed_minor(booking.order_id or 0) + more_minor
    owed -= sum(each.amount_minor for each in shares if each.way == Way.CREDIT_NOTE)
    then = f"They will owe {money(owed)}." if owed >= 0 else f"They will have paid {money(-owed)} too much."
    return (
        [*said, f"A credit note or a further invoice is written for the difference. {then}"] if said else []
    )


def _set_numbers(request: HttpRequest, booking: Booking, wanted: groups.Numbers) -> HttpResponse:
    groups.set_numbers(
        booking=booking, wanted=wanted, seen=request.POST.get("seen", ""), staff_id=staff_id(request)
    )
    messages.success(request, f"The party has {counted(sum(wanted.values()), 'ticket')}.")
    if not booking.confirmed_at:
        return go("till", booking.id)
    billing = Billing.objects.get(order=booking.order_id or 0)
    documents.update(billing)
    return redirect(url_of(billing.invoices.latest("serial")))


class SaleForm(InvoiceForm):
    withhold = forms.BooleanField(label="Keep the tickets back until it is paid", required=False)
    first_day = date.max

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("withhold") and data.get("due_on", date.min) > self.first_day:
            problem = (
                f"Tickets that are kept back must be due by their show, on {format_date(self.first_day)}."
            )
            self.add_error("due_on", problem)
        return data


def invoice(request: HttpRequest, order_id: int) -> HttpResponse:
    """Sells what the order holds on invoice. With nothing held, it invoices what has been paid."""
    order = get_object_or_404(Order, id=order_id)
    basket, billing = baskets.of_order(order), Billing.objects.filter(order=order).first()
    was_held = bool(request.POST.get("seen")) if request.method == "POST" else bool(basket.bookings)
    if billing and not basket.bookings:
        return redirect(url_of(documents.last_invoice(billing)))
    if not basket.bookings and (
        reason := "The hold has ended." if was_held else documents.why_not_invoice(order)
    ):
        messages.error(request, reason)
        return redirect(url_of(order))

    def act(data: dict[str, Any]) -> HttpResponse:
        details: dict[str, Any] = {"buyer": form.buyer, "email": data["email"], "staff_id": staff_id(request)}
        if not was_held:
            made = documents.invoice_paid_order(order=order, **details)
        elif data["seen"] != basket.digest:
            raise Outdated(
                "The tickets have changed since this page was drawn. Open it again to see the total."
            )
        else:
            seen = {each: each.revision for each in basket.things}
            made = documents.sell_on_invoice(
                seen=seen, due_on=data["due_on"], withhold=data["withhold"], **details
            )
            request.session.pop(common.OPEN_BASKET, None)
        newest = documents.last_invoice(made)
        messages.success(
            request, f"{newest} is written{f', and goes to {made.email}' if made.email else ''}."
        )
        return redirect(url_of(newest))

    initial = _usual_buyer(order) | {"due_on": documents.today_for(order) + documents.USUAL_TERM}
    form = SaleForm(posted(request), initial=initial | {"seen": basket.digest if was_held else ""})
    form.fields["due_on"].required = True
    if basket.bookings:
        form.first_day = documents.day_of(min(each.show.starts_at for each in basket.bookings), order)
    if was_held:
        tickets = counted(sum(each.lines.count() for each in basket.bookings), "ticket")
        intro = (
            f"{tickets} for {format_money(basket.due_minor, order.currency)}. The places are sold at once."
        )
    else:
        del form.fields["due_on"], form.fields["withhold"]
        intro = "This order has been paid, and the invoice says so."
    return act_on_form(request, form, act, title="Write the invoice", intro=intro, about=order)


def _usual_buyer(order: Order) -> dict[str, Any]:
    """As on the customer's last invoice, or else as their record has it."""
    customer = (order.customer and order.customer.survivor) or records.of_address(order.email)
    if not customer:
        return {"buyer_name": order.name, "email": order.email}
    theirs = Invoice.objects.filter(billing__order__in=records.bookings_of(customer).values("order"))
    if earlier := theirs.exclude(buyer_name="").last():
        return documents.Buyer.on(earlier)._asdict() | {"buyer_reference": "", "email": earlier.billing.email}
    return {"buyer_name": order.name, "buyer_address": customer.address, "email": order.email}


def edit_answers(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = booking_or_404(booking_id)
    nights = list(booking.subscription.bookings.all()) if booking.subscription else [booking]
    bookings, status = answers.still_open(nights, by_staff=True), 200
    if not (fields := answers.fields_for(bookings)):
        messages.info(request, "This booking has no questions whose answers can be changed.")
        return redirect(url_of(booking))
    if request.method == "POST":
        try:
            answers.change(bookings=bookings, typed=request.POST.dict(), staff_id=staff_id(request))
            messages.success(request, "The answers are saved.")
            return redirect(url_of(booking)) if booking.confirmed_at else go("till", booking.id)
        except Refused as refusal:
            messages.error(request, str(refusal))
            status = refusal.http_status
            for box in fields:
                box.typed = request.POST.get(box.name)
    return screen(
        request, "answers.html", status=status, booking=booking, show=booking.show, questions=fields
    )
