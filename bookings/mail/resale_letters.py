"""Letters about resale. None tells a seller of the buyer, or a buyer of the seller."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from bookings.mail.notices import Letter, draft, is_off
from bookings.mail.order_letters import money_back
from bookings.models import Booking, Mail, Refund, Resale
from bookings.orders import baskets, resales
from bookings.tickets.phrases import places_of, void_tickets
from bookings.tickets.wallets import Wallet
from venues.money import format_money
from venues.times import format_local


def _listed(mail: Mail, wallet: Wallet) -> Letter | None:
    listed = [each for each in resales.standing([wallet.booking]) if each.status == Resale.Status.LISTED]
    if is_off(wallet) or not listed:
        return None
    return draft(
        wallet,
        _("Listed for resale"),
        _("Now on sale: %s.") % "; ".join(str(each.ticket) for each in listed),
        _(
            "A listed ticket stays valid until someone pays for its place. "
            "If you use it at the door first, it comes off sale."
        ),
        _("We will tell you if it is sold. You can withdraw it on your booking page."),
    )


def _resold(mail: Mail, wallet: Wallet) -> Letter:
    booking = wallet.booking
    # Each sale has its own letter, queued just after it.
    sold = Resale.objects.filter(
        ticket__booking=booking, status=Resale.Status.SOLD, ended_at__lte=mail.created_at
    )
    if told := booking.mails.filter(kind=mail.kind, id__lt=mail.id).last():
        sold = sold.filter(ended_at__gt=told.created_at)
    fee_minor = sum(each.fee_minor for each in sold)
    return draft(
        wallet,
        _("Your ticket is resold"),
        _("Resold, and no longer valid: %s.") % void_tickets(each.ticket for each in sold),
        _("Your season ticket or pass stays valid for its other shows.") if booking.subscription_id else "",
        money_back(Refund.objects.filter(id__in=mail.refund_ids)),
        _("The amount includes your extras.") if any(each.includes_extras for each in sold) else "",
        _("The fee was %s.") % format_money(fee_minor, booking.currency) if fee_minor else "",
        *(
            _("Enter the code %s when you next book.") % card.printed_code
            for card in {each.card for each in sold if each.card}
        ),
    )


def _seller_came(mail: Mail, wallet: Wallet) -> Letter | None:
    booking = wallet.booking
    if is_off(wallet) or booking.confirmed_at:
        return None
    sorry = _("We are sorry: one of these places was on resale, and has been taken off sale.")
    letter = draft(wallet, _("These tickets were released"), places_of(booking), sorry)
    if booking.replaces_id:
        letter.paragraphs.append(
            _("Your earlier tickets are not affected. To exchange them, please ask at the box office.")
        )
    elif booking.channel == Booking.Channel.WAITLIST:
        letter.paragraphs.append(_("You keep your place on the waitlist."))
    elif booking.order and (rest := baskets.of_order(booking.order)).bookings:
        until = format_local(rest.expires_at or booking.expires_at, booking.show.venue.timezone)
        letter.paragraphs += [
            _("We are still holding the rest until %s. The link in your reservation leads to it.") % until,
            _("There is %(amount)s to pay.") % {"amount": format_money(rest.due_minor, rest.currency)},
        ]
    else:
        letter.paragraphs.append(_("There is nothing to pay. Anything you paid is refunded."))
    return letter


WRITERS: dict[str, Callable[[Mail, Wallet], Letter | None]] = {
    Mail.Kind.LISTED: _listed,
    Mail.Kind.RESOLD: _resold,
    Mail.Kind.SELLER_CAME: _seller_came,
}
