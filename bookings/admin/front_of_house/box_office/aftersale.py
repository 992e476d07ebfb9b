"""What the counter does with a booking that exists: print it, correct it, mail it again."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from bookings import history
from bookings.admin.edit_pages import as_id
from bookings.admin.front_of_house.box_office import common
from bookings.admin.front_of_house.box_office.common import admin_page, booking_or_404, go, screen, staff_id
from bookings.admin.front_of_house.box_office.till import PersonForm
from bookings.admin.pages import new_nonce, url_of
from bookings.admin.sales.outcomes import delivery
from bookings.customers import answers
from bookings.errors import Invalid, Refused
from bookings.models import Booking, Mail, Payment, Refund
from bookings.orders import box_office
from bookings.tickets import wallets
from bookings.tickets.phrases import extras_of
from bookings.views.pages import SeeOther
from bookings.views.staff_links import page_for
from venues.models import Show


def _wallet(booking: Booking, ticket_id: int | None) -> wallets.Wallet:
    """The buyer's tickets, or one that was passed on: neither is printed for the other."""
    if ticket := booking.tickets.filter(id=ticket_id or 0).exclude(holder_token="").first():
        return wallets.holders_wallet(booking, ticket)
    return wallets.buyers_wallet(booking)


@require_safe
def done(request: HttpRequest, booking_id: int) -> HttpResponse:
    """After the till: the tickets, ready to print, or the reservation with its pay link."""
    booking = booking_or_404(booking_id)
    context: dict[str, Any] = {"booking": booking, "show": booking.show, "extras": extras_of(booking)}
    if common.is_live_hold(booking) and booking.channel in box_office.KEPT_BY_STAFF:
        if booking.order_id and common.basket_address(booking):
            return go("order_done", booking.order_id)
        link = settings.SITE_URL + booking.get_absolute_url()
        mailed = delivery(booking, Mail.Kind.RESERVED, "The link")
        return screen(request, "reserved.html", link=link, mailed=mailed, **context)
    if booking.status != Booking.Status.CONFIRMED or booking.show.status == Show.Status.CANCELLED:
        return redirect(url_of(booking))
    ticket_id = as_id(request.GET.get("ticket"))
    payments = list(booking.payments.filter(applied=True))
    cash_minor = sum(each.amount_minor for each in payments if each.method == Payment.Method.CASH)
    if cash_minor and (given_minor := as_id(request.GET.get("given")) or 0) >= cash_minor:
        context |= {"given_minor": given_minor, "change_minor": given_minor - cash_minor}
    refund_ids = [as_id(each) or 0 for each in request.GET.getlist("refund")]
    made = Refund.objects.filter(id__in=refund_ids, payment__order=booking.order_id or 0)
    return screen(
        request,
        "done.html",
        handed_back=made.filter(status=Refund.Status.BY_HAND),
        tickets=_wallet(booking, ticket_id).tickets,
        ticket_id=ticket_id,
        payments=payments,
        has_questions=answers.still_open([booking], by_staff=True),
        prints="print" in request.GET,
        **context,
    )


@require_POST
def print_tickets(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking, ticket_id = booking_or_404(booking_id), as_id(request.POST.get("ticket"))
    wallet = _wallet(booking, ticket_id)
    if not wallet.tickets or booking.show.status == Show.Status.CANCELLED:
        why = (
            "they wait for their invoice"
            if booking.is_withheld
            else "they were refunded, cancelled or passed on"
        )
        messages.error(request, f"There are no tickets to print: {why}.")
        return redirect(url_of(booking))
    history.record(booking.id, "printed", "; ".join(map(str, wallet.tickets)), staff_id=staff_id(request))
    if "pdf" not in request.POST:
        return go("done", booking.id, print=1, ticket=ticket_id)
    return common.pdf_to_print(wallets.tickets_pdf(wallet), f"tickets-{booking.reference}.pdf")


@require_POST
def buyers_page(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = booking_or_404(booking_id)
    history.record(booking.id, "opened_as_the_buyer", staff_id=staff_id(request))
    return SeeOther(page_for(request.user, booking))


@require_POST
def resend(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = booking_or_404(booking_id)
    try:
        address = box_office.resend(
            booking=booking,
            ticket_id=as_id(request.POST.get("ticket")),
            nonce=common.nonce_in(request.POST),
            staff_id=staff_id(request),
        )
        messages.success(request, f"A mail is on its way to {address}.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect(url_of(booking))


class CorrectionForm(PersonForm):
    old_name = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    old_email = forms.CharField(required=False, widget=forms.HiddenInput)


def correct(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = booking_or_404(booking_id)
    present = {"name": booking.name, "email": booking.email}
    initial = present | {f"old_{name}": value for name, value in present.items()}
    form = CorrectionForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        data = form.cleaned_data
        try:
            box_office.correct_details(
                booking=booking,
                name=data["name"],
                email=data["email"],
                was=(data["old_name"], data["old_email"]),
                staff_id=staff_id(request),
            )
        except Invalid as refusal:
            form.add_error("email", str(refusal))
        except Refused as refusal:
            messages.error(request, str(refusal))
            return redirect(request.path)
        else:
            messages.success(request, f"The details are saved. {_link_mailed(booking)}".strip())
            if "resend" in request.POST:
                return resend(request, booking_id)
            return redirect(url_of(booking))
    context = {"form": form, "nonce": new_nonce()}
    return admin_page(request, "correct.html", "Correct name or e-mail", booking, **context)


def _link_mailed(before: Booking) -> str:
    booking = booking_or_404(before.id)
    is_reserved = common.is_live_hold(booking) and booking.channel == Booking.Channel.PHONE
    is_news = is_reserved and booking.email != before.email
    return delivery(booking, Mail.Kind.RESERVED, "The pay link") if is_news else ""
