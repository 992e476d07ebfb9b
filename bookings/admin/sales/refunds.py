"""Giving money back from a booking's page. Nothing happens until staff have confirmed the sum."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern

from bookings.admin.fields import MoneyField
from bookings.admin.pages import OnceForm, page, staff_path, url_of
from bookings.admin.sales.outcomes import Outcome
from bookings.errors import Refused
from bookings.inventory.resale_places import any_listed
from bookings.models import Booking, Ticket
from bookings.orders import ledger, refunds
from bookings.orders.refund_plans import RefundPlan, for_staff, plan_refund
from bookings.roles import MAY_REFUND
from venues.money import format_money, to_minor
from venues.plans.changes import counted

USED_STAYS_OFF = " The place of a ticket that was used at the door stays off sale."
HELD_CAN_BE_BOUGHT = " If someone is holding a place that is listed for resale, they can still buy it."
PLACES_IF_USED = [
    ("sell", "Go back on sale, unless the ticket was used at the door"),
    ("sell_used", "All go back on sale: whoever came in has left"),
    ("keep", "Stay off sale"),
]


class TicketsForm(forms.Form):
    tickets = forms.TypedMultipleChoiceField(
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        error_messages={
            "required": "Choose at least one ticket.",
            "invalid_choice": "One of those tickets is no longer valid, so nothing more was refunded.",
        },
    )
    places = forms.ChoiceField(
        label="Their places",
        choices=[("sell", "Go back on sale"), ("keep", "Stay off sale")],
        initial="sell",
        widget=forms.RadioSelect,
    )

    def __init__(self, data: Any, booking: Booking) -> None:
        super().__init__(data)
        valid = booking.tickets.filter(status=Ticket.Status.VALID)
        related = valid.select_related("line__seat__section", "line__zone", "line__ticket_type")
        self.valid = {ticket.id: ticket for ticket in related}
        choices = [(ticket.id, _describe(ticket, booking)) for ticket in self.valid.values()]
        self.fields["tickets"].choices = choices  # type: ignore[attr-defined]
        if any(ticket.admitted_at for ticket in self.valid.values()):
            self.fields["places"].choices = PLACES_IF_USED  # type: ignore[attr-defined]


class ExtrasForm(forms.Form):
    extra = forms.TypedMultipleChoiceField(
        label="Extras",
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        error_messages={
            "required": "Choose at least one extra.",
            "invalid_choice": "One of those extras has just been refunded, so nothing more was refunded.",
        },
    )

    def __init__(self, data: Any, booking: Booking) -> None:
        super().__init__(data)
        self.left = booking.extra_lines.filter(refunded=False).select_related("variant__extra").in_bulk()
        self.fields["extra"].choices = [  # type: ignore[attr-defined]
            (each.id, f"{each} · {format_money(each.price_minor, booking.currency)}")
            for each in self.left.values()
        ]


class AmountForm(OnceForm):
    def __init__(self, data: Any, booking: Booking) -> None:
        super().__init__(data)
        self.currency = booking.currency
        self.fields["amount"] = MoneyField(label=f"Amount in {booking.currency}")

    def clean_amount(self) -> int:
        if amount_minor := to_minor(self.cleaned_data["amount"], self.currency):
            return amount_minor
        raise forms.ValidationError("Give an amount above zero.")


def refund_tickets(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = get_object_or_404(Booking, id=booking_id)
    form = TicketsForm(request.POST if request.method == "POST" else None, booking)
    if form.is_valid():
        chosen = [form.valid[ticket_id] for ticket_id in sorted(set(form.cleaned_data["tickets"]))]
        keep = form.cleaned_data["places"] == "keep"
        sell_used = form.cleaned_data["places"] == "sell_used"
        if "confirmed" not in request.POST:
            fate = "stay off" if keep else "go back on"
            effect = f"These tickets stop being valid, and their places {fate} sale."
            if not keep and not sell_used and any(ticket.admitted_at for ticket in chosen):
                effect += USED_STAYS_OFF
            if keep and booking.has_resales and any_listed(chosen):
                effect += HELD_CAN_BE_BOUGHT
            return _confirm_tickets(request, booking, "Refund tickets", effect, chosen, form)
        outcome = Outcome(booking, request.user.pk)
        try:
            amount = refunds.refund_tickets(
                booking=booking,
                ticket_ids=[ticket.id for ticket in chosen],
                keep_off_sale=keep,
                sell_used=sell_used,
                staff_id=request.user.pk,
            )
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            if not outcome.recorded("tickets_refunded"):
                return _already(request, booking, "Those tickets had just been refunded")
            what = f"{counted(len(chosen), 'ticket')} refunded: {format_money(amount, booking.currency)}."
            return _done(request, booking, outcome.after(what))
    if not form.valid:
        messages.info(request, "This booking has no valid tickets left to refund.")
        return redirect(url_of(booking))
    intro = "Each ticket is refunded at the price that was paid for it. Any extras go with the last ticket."
    return page(request, "refund_form.html", "Refund tickets", booking, form=form, intro=intro)


def refund_amount(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = get_object_or_404(Booking, id=booking_id)
    form = AmountForm(request.POST if request.method == "POST" else None, booking)
    left_minor = _left(booking)
    left = format_money(left_minor, booking.currency)
    if form.is_valid():
        amount, nonce = form.cleaned_data["amount"], form.cleaned_data["nonce"]
        if "confirmed" in request.POST:
            outcome = Outcome(booking, request.user.pk)
            try:
                refunds.refund_amount(
                    booking=booking, amount_minor=amount, nonce=nonce, staff_id=request.user.pk
                )
            except Refused as refusal:
                form.add_error("amount", str(refusal))
            else:
                what = f"{format_money(amount, booking.currency)} refunded."
                if not outcome.money():
                    return _already(request, booking, "This form had already made its refund")
                return _done(request, booking, outcome.after(what))
        elif amount > left_minor:
            form.add_error("amount", f"Only {left} is left to refund.")
        else:
            plan = plan_refund(booking, amount_minor=amount, at_counter=True)
            return _confirm(request, plan, "Refund an amount", "The tickets stay valid.", form)
    intro = f"Give back part or all of the money, and leave the tickets valid. {left} is left to refund."
    return page(request, "refund_form.html", "Refund an amount", booking, form=form, intro=intro)


def cancel_booking(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = get_object_or_404(Booking, id=booking_id)
    if "confirmed" in request.POST:
        outcome = Outcome(booking, request.user.pk)
        try:
            refunds.cancel_booking(booking=booking, staff_id=request.user.pk)
        except Refused as refusal:
            messages.error(request, str(refusal))
            return redirect(url_of(booking))
        if not outcome.recorded(Booking.Status.CANCELLED):
            return _already(request, booking, "The booking had already been cancelled")
        return _done(request, booking, outcome.after("The booking is cancelled."))
    if booking.status != Booking.Status.CONFIRMED:
        messages.info(request, f"This booking is {booking.status}, so there is nothing to cancel.")
        return redirect(url_of(booking))
    tickets = refunds.valid_tickets(booking)
    effect = "All its tickets stop being valid, and their places go back on sale."
    if any(ticket.admitted_at for ticket in tickets):
        effect += USED_STAYS_OFF
    return _confirm_tickets(request, booking, "Cancel the booking", effect, tickets, None)


def _describe(ticket: Ticket, booking: Booking) -> str:
    price = format_money(ticket.line.price_minor, booking.currency)
    passed_on = " · passed on to someone else" if ticket.holder_token else ""
    used = " · already used at the door" if ticket.admitted_at else ""
    return f"{ticket} · {ticket.line.ticket_type} · {price} · {ticket.printed_code}{passed_on}{used}"


def _left(booking: Booking) -> int:
    return sum(ledger.balance_of(booking).values())


def _confirm_tickets(
    request: HttpRequest,
    booking: Booking,
    title: str,
    effect: str,
    tickets: list[Ticket],
    form: forms.Form | None,
) -> HttpResponse:
    plan = plan_refund(booking, tickets=tickets, at_counter=True)
    if plan.extras:
        effect += " No ticket is left, so the extras are refunded too."
    return _confirm(request, plan, title, effect, form)


def _confirm(
    request: HttpRequest, plan: RefundPlan, title: str, effect: str, form: forms.Form | None
) -> HttpResponse:
    booking = plan.booking
    items = [_describe(ticket, booking) for ticket in plan.tickets]
    items += [f"{extra} · {format_money(extra.price_minor, booking.currency)}" for extra in plan.extras]
    return page(
        request,
        "refund_confirm.html",
        title,
        booking,
        form=form,
        amount=format_money(plan.amount_minor, booking.currency),
        already_back_minor=plan.worth_minor - plan.amount_minor,
        effect=effect,
        items=items,
        ways_back=for_staff(plan.shares),
    )


def refund_extras(request: HttpRequest, booking_id: int) -> HttpResponse:
    """A GET with `extra` shows what would go back, and a POST refunds."""
    booking = get_object_or_404(Booking, id=booking_id)
    is_post = request.method == "POST"
    form = ExtrasForm(request.POST if is_post else request.GET or None, booking)
    if not form.left or booking.status != Booking.Status.CONFIRMED:
        return _already(request, booking, "This booking has no extras left")
    if not form.is_valid():
        return page(request, "refund_extras.html", "Refund extras", booking, form=form)
    chosen = [form.left[extra_id] for extra_id in sorted(set(form.cleaned_data["extra"]))]
    if not is_post:
        plan = plan_refund(booking, extras=chosen, at_counter=True)
        return _confirm(request, plan, "Refund extras", "They go back into stock.", form)
    outcome = Outcome(booking, request.user.pk)
    try:
        amount = refunds.refund_extras(
            booking=booking, extra_ids=[each.id for each in chosen], staff_id=request.user.pk
        )
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect(request.path)
    if not outcome.recorded("extras_refunded"):
        return _already(request, booking, "Those extras were no longer in the booking")
    return _done(
        request, booking, outcome.after(f"Extras refunded: {format_money(amount, booking.currency)}.")
    )


def _done(request: HttpRequest, booking: Booking, what: str) -> HttpResponse:
    messages.success(request, what)
    return redirect(url_of(booking))


def _already(request: HttpRequest, booking: Booking, what: str) -> HttpResponse:
    messages.info(request, f"{what}, so nothing more was refunded.")
    return redirect(url_of(booking))


def urls() -> list[URLPattern]:
    views = {"refund-tickets": refund_tickets, "refund-amount": refund_amount, "cancel": cancel_booking}
    return [
        staff_path(f"<int:booking_id>/{route}/", view, name=view.__name__, needs=[MAY_REFUND], sees=Booking)
        for route, view in views.items()
    ]
