"""What a buyer can do with a confirmed booking, and the page of someone who was passed a ticket."""

from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from bookings import history
from bookings.errors import Invalid, Outdated, Refused
from bookings.models import Booking, Ticket
from bookings.orders import remedies
from bookings.orders.refund_plans import for_buyer, plan_refund
from bookings.orders.refunds import cancel_as_buyer, tickets_to_cancel
from bookings.roles import MAY_REFUND
from bookings.tickets import transfers
from bookings.tickets.wallets import holders_path, with_places
from bookings.views import drafts, progress, staff_links
from bookings.views.booking import booking_or_404, booking_page, posted_from_booking
from bookings.views.buyers import whole_number
from bookings.views.forms import PersonForm
from bookings.views.pages import SeeOther, form_page, page


def bought_or_404(token: str) -> Booking:
    booking = booking_or_404(token)
    if not booking.confirmed_at:
        raise Http404
    return booking


def held_or_404(token: str) -> Ticket:
    tickets = with_places(Ticket.objects.exclude(holder_token=""))
    with_show = tickets.select_related("booking__show__production", "booking__show__venue")
    return get_object_or_404(with_show, holder_token=token)


class NotForStaff(Refused):
    http_status = 403


@require_http_methods(["GET", "HEAD", "POST"])
def cancel(request: HttpRequest, token: str) -> HttpResponse:
    """A POST cancels the tickets that it names, or all of them. A GET shows what that would refund."""
    booking = booking_or_404(token)
    try:
        if request.method == "POST":
            _cancel(request, booking)
        elif request.GET and (tickets := tickets_to_cancel(booking, ids_in(request.GET), timezone.now())):
            return _cancel_page(request, booking, tickets)
    except Refused as refusal:
        return booking_page(request, token, refusal=refusal)
    return SeeOther(booking.get_absolute_url())


def _cancel(request: HttpRequest, booking: Booking) -> None:
    staff = staff_links.signed_in_staff(request)
    if staff_links.is_staff_link(booking) or (staff and not staff.has_perm(MAY_REFUND)):
        raise NotForStaff(_("Staff who may not refund cannot cancel tickets here. Nothing was changed."))
    ticket_ids = ids_in(request.POST) if "ticket" in request.POST else None
    amount = number_in(request.POST["amount"]) if "amount" in request.POST else None
    if cancel_as_buyer(booking=booking, ticket_ids=ticket_ids, amount_minor=amount) and staff:
        history.record(booking.id, "cancelled_on_the_buyers_page", staff_id=staff.id)


def ids_in(form: QueryDict) -> set[int]:
    return {number_in(each) for each in form.getlist("ticket")}


def number_in(text: object) -> int:
    return whole_number(str(text), _("The form was incomplete. Please try again from this page."))


def _cancel_page(request: HttpRequest, booking: Booking, tickets: list[Ticket]) -> HttpResponse:
    plan = plan_refund(booking, tickets=tickets, at_counter=False)
    context = {
        "booking": booking,
        "show": booking.show,
        "path": booking.get_absolute_url(),
        "tickets": tickets,
        "plan": plan,
        "ways_back": for_buyer(plan.shares),
        "earlier_minor": plan.worth_minor - plan.amount_minor,
    }
    response = form_page(request, "booking/cancel.html", context)
    response["X-Robots-Tag"] = "noindex"
    return response


@require_http_methods(["GET", "HEAD", "POST"])
def pass_on(request: HttpRequest, token: str, ticket_id: str) -> HttpResponse:
    booking = bought_or_404(token)
    ticket = get_object_or_404(with_places(booking.tickets.all()), id=ticket_id)
    if request.method != "POST":
        if ticket.status != Ticket.Status.VALID:
            return SeeOther(booking.get_absolute_url())
        return _pass_on_page(request, booking, ticket, drafts.kept(request))
    form = PersonForm(request.POST)
    try:
        if not form.is_valid():
            raise Invalid(form.problems)
        transfers.pass_on(booking=booking, ticket_id=ticket.id, **form.cleaned_data)
    except Refused as refusal:
        if isinstance(refusal, Outdated) or ticket.status != Ticket.Status.VALID:
            return booking_page(request, token, refusal=refusal)
        draft = drafts.of_form(request, request.path, invalid=list(form.errors)).refused(refusal)
        if drafts.is_browser(request):
            return drafts.keep(request, SeeOther(request.path), draft, under=booking.get_absolute_url())
        return _pass_on_page(request, booking, ticket, draft)
    return SeeOther(booking.get_absolute_url())


def _pass_on_page(
    request: HttpRequest, booking: Booking, ticket: Ticket, draft: drafts.Draft
) -> HttpResponse:
    path = booking.get_absolute_url()
    mails = booking.mails.filter(ticket=ticket) if ticket.holder_email else []
    context = {
        "show": booking.show,
        "path": path,
        "ticket": ticket,
        "delivery": progress.delivery_of(transfers.last_mail_to_holder(ticket, mails)),
        "closed": transfers.why_not_now(booking.show, timezone.now()),
        "passes_left": transfers.passes_left(ticket),
        "details": {"name": ticket.holder_name, "email": ticket.holder_email} | draft.typed,
        "invalid": draft.invalid,
    }
    response = form_page(request, "booking/pass_on.html", context, refusal=draft.refusal)
    response["X-Robots-Tag"] = "noindex"
    return drafts.keep(request, response, draft.once_shown(), under=path)


@posted_from_booking
def take_back(request: HttpRequest, token: str, ticket_id: str) -> HttpResponse:
    booking = bought_or_404(token)
    try:
        transfers.take_back(booking=booking, ticket_id=int(ticket_id))
    except Refused as refusal:
        return booking_page(request, token, refusal=refusal)
    return SeeOther(booking.get_absolute_url())


@require_safe
def held_ticket(request: HttpRequest, token: str) -> HttpResponse:
    ticket = held_or_404(token)
    context = {"ticket": ticket, "show": ticket.booking.show, "path": holders_path(ticket)}
    if ticket.status == Ticket.Status.REPLACED:
        following = Ticket.objects.filter(line_id=ticket.line_id, id__gt=ticket.id).order_by("id").first()
        context["has_successor"] = following and following.holder_email == ticket.holder_email
    response = page("booking/holder.html", context)
    response["X-Robots-Tag"] = "noindex"
    return response


@posted_from_booking
def volunteer(request: HttpRequest, token: str) -> HttpResponse:
    booking = bought_or_404(token)
    try:
        if "withdraw" in request.POST:
            remedies.withdraw(booking=booking)
        else:
            problem = _("The form was incomplete. Please try again from this page.")
            ticket_ids = [whole_number(each, problem) for each in request.POST.getlist("ticket")]
            remedies.volunteer(booking=booking, ticket_ids=ticket_ids)
    except Refused as refusal:
        return booking_page(request, token, refusal=refusal)
    return SeeOther(booking.get_absolute_url())
