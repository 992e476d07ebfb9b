"""What each kind of mail says. It is written when it is sent, so it speaks of things as they are by then."""

from collections.abc import Callable

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.mail import customer_letters, notices, reminders, resale_letters
from bookings.mail.notices import Letter, Link, draft, is_held, is_off
from bookings.mail.order_letters import failed_refund_in_words, letter_for_order, money_back
from bookings.mail.party_letters import change_to_party, is_on_invoice
from bookings.models import Booking, Mail, Refund, Resale, Ticket
from bookings.models.base import in_fours
from bookings.orders.late_payments import lost_in_words
from bookings.orders.refund_plans import earlier_refund_in_words
from bookings.tickets.compensation import asked_to_volunteer, credit_given, due_minor
from bookings.tickets.lost import look_up
from bookings.tickets.phrases import contents_of, places_of, void_tickets
from bookings.tickets.transfers import undelivered
from bookings.tickets.wallets import Wallet, buyers_wallet, holders_path, holders_wallet
from venues.money import format_money
from venues.organiser import current_organiser
from venues.times import format_local


def letter_for(mail: Mail) -> Letter | None:
    """None if there is nothing to say: the address is unknown, or another mail has overtaken this one."""
    if mail.kind == Mail.Kind.FOUND:
        return _found(mail)
    if mail.kind in customer_letters.WRITERS:
        return customer_letters.WRITERS[mail.kind](mail)
    if mail.order:
        return letter_for_order(mail)
    if mail.party:
        return notices.to_party(mail, mail.party)
    assert mail.booking
    # From here on a letter links only to its wallet, so a holder's cannot carry the buyer's link.
    wallet = holders_wallet(mail.booking, mail.ticket) if mail.ticket else buyers_wallet(mail.booking)
    return _WRITERS[mail.kind](mail, wallet)


def _confirmed(mail: Mail, wallet: Wallet) -> Letter:
    if is_off(wallet):
        text = _(
            "Your booking went through, but the show has since been cancelled. Anything you paid is refunded."
        )
        return draft(wallet, _("Your booking"), text)
    if wallet.booking.is_exchanged:
        return draft(wallet, _("Your booking"), _("Your tickets were exchanged for others."))
    if wallet.booking.is_resold:
        return draft(wallet, _("Your booking"), _("The tickets of this booking are no longer valid."))
    if wallet.booking.status != Booking.Status.CONFIRMED:
        return draft(wallet, _("Your booking"), _("Your booking went through, and has since been cancelled."))
    if not wallet.tickets:
        return draft(wallet, _("Your booking"), _("You are booked, and have passed your tickets on."))
    text = ngettext(
        "You are booked. Your ticket is attached: show its code at the door, on your phone or on paper.",
        "You are booked. Your tickets are attached: show their codes at the door, on your phone or on paper.",
        len(wallet.tickets),
    )
    total = format_money(wallet.booking.total_minor, wallet.booking.currency)
    paid = (
        _("The total was %s. Your receipt is on the booking page.") % total
        if wallet.booking.total_minor and not is_on_invoice(wallet.booking)
        else ""
    )
    if wallet.booking.replaces_id:
        text += " " + _("The tickets that you exchanged are no longer valid.")
    return draft(
        wallet, _("Your tickets"), text, paid, list_tickets=True, attach_tickets=True, attach_calendar=True
    )


def _refunds_in(mail: Mail) -> QuerySet[Refund]:
    return Refund.objects.filter(id__in=mail.refund_ids)


def _payment_returned(mail: Mail, wallet: Wallet) -> Letter:
    assert mail.refund
    payment = mail.refund.payment
    # All of such a payment goes back, though another refund may have taken over from the first.
    money = money_back(payment.refunds.exclude(status=Refund.Status.REPLACED))
    booked = wallet.booking.status == Booking.Status.CONFIRMED and not is_off(wallet)
    state = (
        _("Your booking stands, paid for by another payment.")
        if booked
        else _("This payment bought no tickets.")
    )
    letter = draft(
        wallet,
        _("Your payment is being returned"),
        f"{mail.refund.get_reason_display()} {state}",
        lost_in_words(payment),
        money,
    )
    return _for_payer(mail, wallet, letter)


def _for_payer(mail: Mail, wallet: Wallet, letter: Letter) -> Letter:
    """The address given with a payment may not be the one that got the tickets in the end."""
    if mail.to.lower() != wallet.booking.email.lower():
        letter.button = ""
    return letter


def _refund_failed(mail: Mail, wallet: Wallet) -> Letter | None:
    if not (text := failed_refund_in_words(mail.refund)):
        return None
    return _for_payer(mail, wallet, draft(wallet, _("Your refund did not go through"), text))


def _refunded(mail: Mail, wallet: Wallet) -> Letter | None:
    if mail.ticket:
        return _taken_back(mail, wallet)
    booking = wallet.booking
    money = money_back(_refunds_in(mail))
    if booking.is_exchanged:
        return draft(wallet, _("Your refund"), _("Your tickets were exchanged for others."), money)
    if booking.is_resold:
        return draft(wallet, _("Your refund"), money)
    if not is_off(wallet) and (said := change_to_party(mail, booking)):
        return draft(wallet, _("Your party has changed"), *said, money)
    if booking.status == Booking.Status.CANCELLED:
        text = _("Your booking is cancelled, and its tickets are no longer valid.")
        return draft(
            wallet,
            _("Your refund") if money else _("Booking cancelled"),
            text,
            money,
            earlier_refund_in_words(booking),
        )
    heading = _("Your refund") if money else _("Tickets cancelled")
    return draft(wallet, heading, money, "" if is_off(wallet) else _effect_on_tickets(mail, booking))


def _effect_on_tickets(mail: Mail, booking: Booking) -> str:
    """Leaves out the tickets of earlier refunds, which this one could be taken to be for."""
    if _refunds_in(mail).filter(reason=Refund.Reason.EXCHANGE).exists():
        return str(Refund.Reason.EXCHANGE.label)
    if not (
        void := booking.tickets.filter(status=Ticket.Status.REFUNDED).exclude(
            resales__status=Resale.Status.SOLD
        )
    ):
        return _("Your tickets stay valid.")
    told = booking.mails.filter(kind=mail.kind, to=mail.to, id__lt=mail.id).last()
    names = void_tickets(void.filter(voided_at__gt=told.created_at) if told else void)
    return names and _("No longer valid: %s. Your other tickets still are.") % names


def _show_cancelled(mail: Mail, wallet: Wallet) -> Letter:
    if wallet.booking.replaces_id and not wallet.booking.confirmed_at:
        off = _(
            "This show has been cancelled, so the exchange is off. Your earlier tickets are not affected."
        )
        return draft(wallet, _("Show cancelled"), off)
    if wallet.booking.subscription_id and not wallet.booking.confirmed_at:
        rest = _(
            "We are sorry: this show has been cancelled. Its share is taken off the price of the series."
        )
        return draft(wallet, _("Show cancelled"), rest)
    if not wallet.booking.confirmed_at:
        released = _(
            "We are sorry: this show has been cancelled, so we are not holding your places any more."
        )
        return draft(
            wallet,
            _("Show cancelled"),
            released,
            _("There is nothing to pay. Anything you paid is refunded."),
        )
    sorry = _("We are sorry: this show has been cancelled, and its tickets are no longer valid.")
    if wallet.booking.subscription_id and not mail.ticket:
        sorry += " " + _("Your season ticket or pass stays valid for its other shows.")
    holder = _("Any refund goes to the person who bought the ticket.")
    money = holder if mail.ticket else money_back(_refunds_in(mail)) or _returned_by_bank(wallet.booking)
    earlier = "" if mail.ticket else earlier_refund_in_words(wallet.booking)
    return draft(wallet, _("Show cancelled"), sorry, money, earlier, attach_calendar=True)


def _returned_by_bank(booking: Booking) -> str:
    """Why there is nothing to refund."""
    return money_back(
        Refund.objects.filter(
            entries__booking=booking, reason=Refund.Reason.DISPUTE, status=Refund.Status.SUCCEEDED
        ).distinct()
    )


def _passed_on(mail: Mail, wallet: Wallet) -> Letter | None:
    if is_off(wallet) or not wallet.tickets:
        return None
    giver = wallet.booking.name
    given = _("%s has passed a ticket on to you.") % giver if giver else _("A ticket was passed on to you.")
    how = _("It is attached: show its code at the door, on your phone or on paper.")
    heading = _("A ticket for you")
    return draft(
        wallet, heading, f"{given} {how}", list_tickets=True, attach_tickets=True, attach_calendar=True
    )


def _taken_back(mail: Mail, wallet: Wallet) -> Letter | None:
    assert mail.ticket
    offer = wallet.booking.mails.filter(ticket=mail.ticket, kind=Mail.Kind.PASSED_ON)
    if offer.filter(status=Mail.Status.NOT_NEEDED).exists():
        return None
    if mail.ticket.status == Ticket.Status.REFUNDED:
        why = _("The ticket that was passed on to you (%s) has been refunded to the person who bought it.")
    elif mail.ticket.status == Ticket.Status.EXCHANGED:
        why = _(
            "The ticket that was passed on to you (%s) has been exchanged at the box office. "
            "The person who bought it has the new one, and can pass it on to you."
        )
    else:
        why = _("The ticket that was passed on to you (%s) has been taken back by the person who bought it.")
    letter = draft(
        wallet, _("Ticket no longer valid"), why % mail.ticket, _("Its code will not admit anyone.")
    )
    letter.button = ""
    return letter


def _back_with_buyer(mail: Mail, wallet: Wallet) -> Letter | None:
    if is_off(wallet) or not wallet.tickets:
        return None
    text = _(
        "You have taken a ticket back, and it has a new code. "
        "Please use the attached tickets: that ticket’s earlier codes are void."
    )
    if all(ticket.is_on_season_ticket for ticket in wallet.tickets):
        text = _("You have taken a ticket back. Your season ticket or pass admits you to this show again.")
    return draft(wallet, _("Your ticket is back"), text, list_tickets=True, attach_tickets=True)


def _pass_bounced(mail: Mail, wallet: Wallet) -> Letter | None:
    if is_off(wallet) or not (tickets := undelivered(wallet.booking)):
        return None
    failed = _("We could not deliver %(ticket)s to %(email)s.")
    return draft(
        wallet,
        _("A ticket did not arrive"),
        *(failed % {"ticket": ticket, "email": ticket.holder_email} for ticket in tickets),
        _("On your booking page you can correct the address, or take the ticket back."),
    )


def _held(mail: Mail, wallet: Wallet) -> Letter | None:
    """A reservation's pay link, or an offer from the waitlist."""
    booking = wallet.booking
    if not is_held(wallet) or is_off(wallet):
        return None
    is_offer = mail.kind == Mail.Kind.OFFERED
    terms = {
        "places": places_of(booking),
        "until": format_local(booking.expires_at, booking.show.venue.timezone),
        "amount": format_money(booking.due_minor, booking.currency),
    }
    letter = draft(
        wallet,
        _("Tickets have come back") if is_offer else _("Your reservation"),
        _("We are holding these for you until %(until)s: %(places)s.") % terms,
        _("There is %(amount)s to pay.") % terms if booking.due_minor else "",
        _("If you do not take them by then, they go to the next in line.") if is_offer else "",
        _("Your earlier tickets stay valid until you have paid.") if booking.replaces_id else "",
    )
    letter.button = _("Get the tickets")
    return letter


def _reseated(mail: Mail, wallet: Wallet) -> Letter | None:
    if is_off(wallet) or not wallet.tickets:
        return None
    text = _("The box office has moved you. Please use the attached tickets: the old codes are void.")
    if all(ticket.is_on_season_ticket for ticket in wallet.tickets):
        text = _("The box office has moved you for this show. Your code stays the same.")
    return draft(wallet, _("Your new places"), text, list_tickets=True, attach_tickets=True)


def _fixture(mail: Mail, wallet: Wallet) -> Letter | None:
    if is_off(wallet) or not wallet.tickets:
        return None
    text = (
        _("This show has been added to %s, at no charge. Your usual code admits you.") % wallet.booking.series
    )
    return draft(wallet, _("One more show"), text, list_tickets=True, attach_calendar=True)


def _volunteers(mail: Mail, wallet: Wallet) -> Letter | None:
    booking = wallet.booking
    tickets = asked_to_volunteer(booking.show_id).filter(booking=booking)
    if is_off(wallet) or booking.show.ends_at <= timezone.now() or not tickets:
        return None
    letter = draft(
        wallet,
        _("Would you give up your place?"),
        _("More people may come than there is room for, so we are asking for volunteers first."),
        _("If we take your offer, you get a full refund plus %s in credit for each ticket.")
        % format_money(min(map(due_minor, tickets)), booking.currency),
        _("If you want to come, do nothing: your tickets stay valid."),
    )
    letter.button = _("Volunteer on your booking page")
    return letter


def _compensated(mail: Mail, wallet: Wallet) -> Letter:
    booking = wallet.booking
    void = void_tickets(booking.tickets.filter(remedies__isnull=False))
    credit = _("You also have %(amount)s in credit. Enter the code %(code)s when you next book.")
    return draft(
        wallet,
        _("Your refund and credit"),
        _("We are sorry: we sold more tickets than there was room for. No longer valid: %s.") % void,
        money_back(_refunds_in(mail)),
        *(
            credit % {"amount": format_money(given_minor, booking.currency), "code": in_fours(code)}
            for code, given_minor in credit_given(booking).values_list("code", "given_minor")
        ),
    )


def _announcement(mail: Mail, wallet: Wallet) -> Letter | None:
    assert mail.announcement
    if not (wallet.stands or is_held(wallet) or is_off(wallet)):
        return None
    return draft(wallet, mail.announcement.subject, *mail.announcement.text.split("\n\n"))


def _found(mail: Mail) -> Letter | None:
    found = look_up(email=mail.to)
    if not found.address:
        return None
    links = [
        Link(contents_of(order), order.get_absolute_url(), _("Order %s") % order.reference)
        for order in found.orders
    ]
    for booking in found.bookings:
        note = _("Booking %s") if booking.status == Booking.Status.CONFIRMED else _("Booking %s, cancelled")
        if booking.is_exchanged:
            note = _("Booking %s, exchanged")
        elif booking.is_resold:
            note = _("Booking %s, resold")
        links.append(Link(str(booking.show), booking.get_absolute_url(), note % booking.reference))
    for ticket in found.tickets:
        links.append(Link(str(ticket.booking.show), holders_path(ticket), _("Passed on to you: %s") % ticket))
    text = _(
        "Here are the links that you asked for. If you did not ask, ignore this mail: no one else has them."
    )
    subject = _("Your tickets from %s") % current_organiser().name
    return Letter(subject, _("Your tickets"), [text], links=links, to=found.address)


_WRITERS: dict[str, Callable[[Mail, Wallet], Letter | None]] = {
    Mail.Kind.CONFIRMED: _confirmed,
    Mail.Kind.PAYMENT_RETURNED: _payment_returned,
    Mail.Kind.REFUNDED: _refunded,
    Mail.Kind.REFUND_FAILED: _refund_failed,
    Mail.Kind.SHOW_CANCELLED: _show_cancelled,
    Mail.Kind.SHOW_MOVED: notices.show_changed,
    Mail.Kind.SHOW_CHANGED: notices.show_changed,
    Mail.Kind.PASSED_ON: _passed_on,
    Mail.Kind.RESERVED: _held,
    Mail.Kind.OFFERED: _held,
    Mail.Kind.RESEATED: _reseated,
    Mail.Kind.TAKEN_BACK: _taken_back,
    Mail.Kind.BACK_WITH_BUYER: _back_with_buyer,
    Mail.Kind.PASS_BOUNCED: _pass_bounced,
    Mail.Kind.FIXTURE: _fixture,
    Mail.Kind.VOLUNTEERS: _volunteers,
    Mail.Kind.COMPENSATED: _compensated,
    Mail.Kind.ANNOUNCEMENT: _announcement,
    Mail.Kind.REMINDER: reminders.reminder,
    **resale_letters.WRITERS,
}
