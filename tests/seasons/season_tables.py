"""What season_machine.py reads: the rows that a step can act on, and its checks beside the audit."""

from collections import Counter

from django.db.models import Count, Sum

from bookings.models import (
    Booking,
    GiftCard,
    Item,
    LedgerEntry,
    Line,
    Payment,
    Refund,
    Renewal,
    SandboxRefund,
    SandboxSession,
    Ticket,
)
from bookings.models.bookings import live_hold
from bookings.payments.comparison import compare_books
from bookings.seasons import subscribers
from venues.models import Night


def open_pages():
    keys = SandboxSession.objects.filter(status="open").values("key")
    return list(Payment.objects.filter(key__in=keys).order_by("id"))


def live_holds(**which):
    return list(Booking.objects.filter(live_hold(), **which).order_by("id"))


def open_offers():
    return list({each.order_id: each for each in live_holds(channel="renewal")}.values())


def season_tickets():
    return list(subscribers.season_tickets())


def sold_nights():
    return list(Booking.objects.filter(status="confirmed", show__status="published").order_by("id"))


def paid_items():
    return list(Item.objects.exclude(paid_at=None).order_by("id"))


def total(rows, column="amount_minor"):
    return rows.aggregate(total=Sum(column))["total"] or 0


def valid_tickets():
    return Ticket.objects.filter(status="valid")


def what_people_have():
    held = Line.objects.filter(live_hold("booking__")).values_list("booking", "seat", "price_minor")
    return Counter(held), set(valid_tickets().values_list("id", "place")), LedgerEntry.objects.count()


def money_is_conserved(donations_refunded_minor):
    """All of it came through the sandbox. What is kept is in a ticket, on a gift card, or donated."""
    heard = Payment.objects.filter(status="paid").values("key")
    charged = total(SandboxSession.objects.filter(status="paid", key__in=heard))
    kept = charged - total(SandboxRefund.objects) - total(Refund.objects.filter(status="owed"))
    assert kept == total(LedgerEntry.objects.filter(payment__method="online"))
    tickets = total(valid_tickets(), "line__price_minor")
    set_aside = total(Booking.objects.filter(status="held"), "gift_minor")
    cards = total(GiftCard.objects, "balance_minor") + set_aside
    donated = total(Item.objects.filter(kind="donation").exclude(paid_at=None), "price_minor")
    assert kept == tickets + cards + donated - donations_refunded_minor


def bought_all_or_nothing(payment):
    if payment.applied:
        assert not payment.bookings.filter(confirmed_at=None)
        assert not Item.objects.filter(id__in=payment.parts.values("item"), paid_at=None)
    else:
        assert total(payment.refunds) == payment.asked_minor


def is_sold_whole(subscription, programme):
    """For one that has just been sold. Only a cancelled night is left out, and with it its share."""
    nights = Night.objects.filter(series=subscription.series_id, is_fixture=False)
    running = set(nights.filter(show__status="published").values_list("show", flat=True))
    for season_ticket in subscription.tickets.all():
        own = valid_tickets().filter(line__season_ticket=season_ticket)
        prices = dict(own.values_list("place__show", "line__price_minor"))
        assert running <= set(prices)
        shares = programme.shares[subscription.series_id]
        assert prices == {show_id: shares.get(show_id, 0) for show_id in prices}


def season_tickets_keep_their_places():
    own = valid_tickets().filter(booking__show__status="published").exclude(line__season_ticket=None)
    for row in own.values_list(
        "place__zone", "place__seat", "line__season_ticket__zone", "line__season_ticket__seat"
    ):
        assert row[:2] == row[2:]


def packages_cost_their_price(programme):
    """Those confirmed together have one time of confirmation."""
    sold = Line.objects.filter(series=programme.package, replaces=None).exclude(booking__confirmed_at=None)
    by_sale = sold.order_by().values_list("booking__order", "booking__confirmed_at")
    for *_sale, count, paid_minor in by_sale.annotate(Count("id"), Sum("price_minor")):
        assert 2 * paid_minor == count * programme.package_minor
    singles = Line.objects.filter(series=None, replaces=None)
    assert not singles.exclude(discount_minor=0)


def nothing_is_left_to_do():
    """After the sweeps."""
    comparison = compare_books(provider_name="sandbox")
    assert (comparison.differences, comparison.under_way) == ([], 0)
    assert not Refund.objects.filter(status__in=["owed", "failed"])
    assert not Renewal.objects.filter(status="waiting")
    assert not valid_tickets().filter(booking__show__status="cancelled")
    for night in Night.objects.filter(is_fixture=True, show__status="published"):
        for ticket in subscribers.season_tickets_of(night.series):
            has_it = Line.objects.filter(season_ticket=ticket, booking__show=night.show_id).exists()
            assert has_it or ticket.missed.filter(id=night.show_id).exists()
