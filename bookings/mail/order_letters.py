"""Letters about a whole order, and what they share with those about one booking's money."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from bookings.customers import memberships
from bookings.mail.notices import Letter
from bookings.mail.party_letters import is_on_invoice
from bookings.models import Booking, Item, Mail, Refund
from bookings.orders import baskets
from bookings.orders.late_payments import lost_in_words
from bookings.orders.refund_plans import for_buyer, shares_of
from bookings.tickets.order_wallets import OrderWallet, wallet_of
from bookings.tickets.phrases import places_of
from venues.money import format_money
from venues.times import format_local


def money_back(refunds: QuerySet[Refund]) -> str:
    return " ".join(for_buyer(shares_of(refunds.select_related("payment__gift_card"))))


def failed_refund_in_words(refund: Refund | None) -> str:
    """Empty once it has been put right."""
    if not refund or refund.status != Refund.Status.FAILED:
        return ""
    return _(
        "Our refund of %s could not be paid to your card or account. We still owe you this money. "
        "The box office knows, and will try again or pay you another way."
    ) % format_money(refund.amount_minor, refund.payment.currency)


def letter_for_order(mail: Mail) -> Letter | None:
    assert mail.order
    letter = _WRITERS[mail.kind](mail, wallet_of(mail.order))
    # The address given with a payment may not be the one that got the tickets in the end.
    if letter and mail.to.lower() != mail.order.email.lower():
        letter.button, letter.list_tickets, letter.attach_tickets = "", False, False
        letter.attach_calendar = letter.attach_gift_cards = False
    return letter


def _draft(wallet: OrderWallet, heading: str, *paragraphs: str, about: object = "", **options: Any) -> Letter:
    about = about or _("Order %s") % wallet.order.reference
    subject = _("%(heading)s: %(show)s") % {"heading": heading, "show": about}
    options.setdefault("button", _("See your order"))
    return Letter(subject, heading, list(filter(None, paragraphs)), order=wallet, **options)


def _with_tickets(wallet: OrderWallet, heading: str, *paragraphs: str, **options: Any) -> Letter:
    about = wallet.seasons[0].series if len(wallet.seasons) == 1 else ""
    has = wallet.has_tickets
    return _draft(wallet, heading, *paragraphs, about=about, list_tickets=has, attach_tickets=has, **options)


def _confirmed(mail: Mail, wallet: OrderWallet) -> Letter:
    paragraphs = []
    if wallet.has_tickets:
        paragraphs.append(
            _(
                "You are booked. Your tickets are attached: show their codes at the door, "
                "on your phone or on paper."
            )
        )
    elif wallet.wallets:
        paragraphs.append(_("Your order went through. Its page says what has become of its tickets since."))
    if any(season.tickets for season in wallet.seasons):
        paragraphs.append(
            _("A season ticket or pass has one code, which admits you once to each of its shows.")
        )
    for item in wallet.items:
        terms = {"amount": format_money(item.price_minor, item.currency), "fund": item.fund}
        is_card = item.kind == Item.Kind.GIFT_CARD
        text = (
            _("Your gift card for %(amount)s is attached, ready to print or to send on.")
            if is_card
            else _("Thank you for giving %(amount)s to %(fund)s.")
        )
        paragraphs.append(_welcome(item) if item.plan_id else text % terms)
    if wallet.total_minor and not any(is_on_invoice(each.booking) for each in wallet.wallets):
        total = format_money(wallet.total_minor, wallet.order.currency)
        paragraphs.append(_("The total was %s. Your receipt is on the order’s page.") % total)
    heading = (
        _("Your tickets") if wallet.wallets else _("Your gift card") if wallet.gift_cards else _("Thank you")
    )
    return _with_tickets(
        wallet, heading, *paragraphs, attach_calendar=wallet.has_tickets, attach_gift_cards=True
    )


def _welcome(item: Item) -> str:
    terms: dict[str, object] = {"plan": item.plan, "day": memberships.last_day(item.membership)}
    terms["address"] = settings.SITE_URL + reverse("account")
    text = _(
        "Your membership “%(plan)s” lasts until %(day)s. To use it online, sign in at %(address)s first."
    )
    return text % terms


def _payment_returned(mail: Mail, wallet: OrderWallet) -> Letter:
    assert mail.refund
    payment = mail.refund.payment
    money = money_back(payment.refunds.exclude(status=Refund.Status.REPLACED))
    why = f"{mail.refund.get_reason_display()} {_('This payment bought nothing.')}"
    return _draft(wallet, _("Your payment is being returned"), why, lost_in_words(payment), money)


def _refunded(mail: Mail, wallet: OrderWallet) -> Letter:
    refunds = Refund.objects.filter(id__in=mail.refund_ids)
    ended = mail.booking and mail.booking.subscription and mail.booking.subscription.ended_at
    items = Item.objects.filter(entries__refund__in=refunds).distinct()
    return _draft(
        wallet,
        _("Your refund"),
        _("The rest of your season is cancelled, and its tickets are no longer valid.") if ended else "",
        *(_("This is for: %s.") % item for item in items),
        money_back(refunds),
    )


def _refund_failed(mail: Mail, wallet: OrderWallet) -> Letter | None:
    text = failed_refund_in_words(mail.refund)
    return _draft(wallet, _("Your refund did not go through"), text) if text else None


def _held(mail: Mail, wallet: OrderWallet) -> Letter | None:
    """A reservation's pay link, or an offer to renew."""
    if not (basket := baskets.of_order(wallet.order)).bookings:
        return None
    first = basket.bookings[0]
    named = [
        f"{each.series if each.subscription_id else each.show}: {places_of(each)}"
        if isinstance(each, Booking)
        else str(each)
        for each, *_rest in basket.entries.values()
    ]
    until = format_local(basket.expires_at or first.expires_at, first.show.venue.timezone)
    due = _("There is %(amount)s to pay.") % {"amount": format_money(basket.due_minor, basket.currency)}
    if first.channel != Booking.Channel.RENEWAL:
        kept = _("We are holding these for you until %s:") % until
        return _draft(wallet, _("Your reservation"), kept, *named, due, button=_("Get the tickets"))
    return _draft(
        wallet,
        _("Renew your season"),
        _("We are keeping your places for the new season until %s:") % until,
        *named,
        baskets.not_kept_in_words(first),
        due,
        _("You can renew, choose other seats or decline. After that date, the places go on sale."),
        about=first.series,
        button=_("See your offer"),
    )


def _new_code(mail: Mail, wallet: OrderWallet) -> Letter | None:
    text = _("The code that was lost no longer admits anyone. Please use the attached tickets from now on.")
    return _with_tickets(wallet, _("Your new code"), text) if wallet.has_tickets else None


def _reseated(mail: Mail, wallet: OrderWallet) -> Letter | None:
    text = _("The box office has moved you for the rest of the season. Your code stays the same.")
    return _with_tickets(wallet, _("Your new places"), text) if wallet.has_tickets else None


_WRITERS: dict[str, Callable[[Mail, OrderWallet], Letter | None]] = {
    Mail.Kind.CONFIRMED: _confirmed,
    Mail.Kind.PAYMENT_RETURNED: _payment_returned,
    Mail.Kind.REFUNDED: _refunded,
    Mail.Kind.REFUND_FAILED: _refund_failed,
    Mail.Kind.RESERVED: _held,
    Mail.Kind.RENEWAL: _held,
    Mail.Kind.NEW_CODE: _new_code,
    Mail.Kind.RESEATED: _reseated,
}
