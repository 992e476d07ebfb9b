"""Short ways to put a series on sale, to subscribe, to pay for a basket, and to give."""

from datetime import timedelta
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from bookings.door.scans import check_in, ticket_with_code
from bookings.inventory.catalog import get_catalog
from bookings.models import Booking, Payment, Renewal
from bookings.orders import baskets, choices
from bookings.orders.seats import hold_choice
from bookings.payments.pay_pages import start_payment
from bookings.seasons import renewals
from bookings.seasons.series import add_series
from tests.door.door_steps import usher
from tests.helpers import come_back, fresh, make_show, new_buyer, press
from tests.orders.steps import clerk, nonce
from venues.models import Fund, OrganiserSettings, Show
from venues.organiser import note_fund_change, reload_organiser


def make_nights(count=3, *, prices=None, venue=None, **fields):
    """Shows of different productions in one venue, in the order of their dates."""
    shows = []
    for number, price in enumerate(prices or [2500] * count, 1):
        fields["production__title"] = f"Play {number}"
        shows.append(make_show(price=price, venue=venue, **fields))
        venue = shows[0].venue
    return shows


def make_series(shows=3, *, price="60.00", title="Fridays", **fields):
    shows = make_nights(shows) if isinstance(shows, int) else shows
    return add_series(title=title, shows=shows, price=Decimal(price), **fields)


def nights_of(series):
    return list(Show.objects.filter(in_series__series=series))


def choose(catalog, *wanted):
    """Seats written like "A1", or a number of standing places."""
    if isinstance(wanted[0], int):
        zone = next(zone for zone in catalog.zones.values() if zone.is_standing)
        return choices.choose_standing(catalog, zone.id, {None: wanted[0]})
    by_label = {entry.seat.row + entry.seat.number: entry.place_id for entry in catalog.hall.seats.values()}
    return choices.choose_seats(catalog, [by_label[label] for label in wanted])


def hold_season(series, *wanted, buyer=None):
    """Returns the first night's booking."""
    catalog = get_catalog(series.slug)
    return hold_choice(catalog=catalog, buyer=buyer or new_buyer(), choice=choose(catalog, *wanted))


def basket_of(booking):
    return baskets.of_buyer(booking.buyer, booking.channel)


def start_paying_for(basket, name="Ann Example", email="ann@example.com"):
    """The payment, or None if nothing was due."""
    address = start_payment(bookings=basket.bookings, items=basket.items, name=name, email=email)
    return Payment.objects.filter(url=address).first()


def pay_for(basket, **details):
    """Returns the order."""
    if payment := start_paying_for(basket, **details):
        press(payment)
        come_back(payment)
    return fresh(basket.things[0]).order


def subscribe(series, *wanted, **details):
    first = hold_season(series, *wanted)
    pay_for(basket_of(first), **details)
    return first.subscription


def nights(subscription):
    return list(subscription.bookings.order_by("show__starts_at", "id"))


def order_of(subscription):
    return nights(subscription)[0].order


def pass_deadlines(**which):
    Booking.objects.filter(status="held", **which).update(expires_at=timezone.now() - timedelta(seconds=1))


def let_begin(show):
    """Move it to yesterday or before, where no other show is."""
    starts_at = timezone.now() - timedelta(days=1, hours=3 * show.id)
    Show.objects.filter(id=show.id).update(starts_at=starts_at, ends_at=starts_at + timedelta(hours=2))


def scan_code(show, code):
    ticket_id = ticket_with_code(code, show.id)
    return check_in(
        show_id=show.id, ticket_id=ticket_id, door="North", key=nonce(), staff_id=usher(), typed=code
    ).outcome


def next_season(series, *, count=2, **fields):
    """In the same venue, and not on sale to the public for a week."""
    later = timezone.now() + timedelta(days=7)
    shows = make_nights(count, venue=series.venue, sale_opens_at=later)
    return make_series(shows, **{"title": "Next Fridays", "price": "50.00", "sale_opens_at": later} | fields)


def offer_renewals(series, previous, *, sweep=True):
    deadline = timezone.now() + timedelta(days=5)
    count = renewals.send(series=series, previous=previous, deadline=deadline, staff_id=clerk())
    if sweep:
        renewals.offer_renewals()
    return count


def offer_to(subscription):
    """The order of the offer to renew it."""
    return nights(subscription.renewals.get().offers.last())[0].order


def answers(series):
    return [each.answer for each in renewals.with_answers(Renewal.objects.filter(series=series))]


def make_fund(name="The roof", **fields):
    fund = Fund.objects.create(name=name, slug=name.split()[-1], suggestions_minor=[500, 1000], **fields)
    note_fund_change()
    reload_organiser()
    return fund


def sell_gift_cards():
    with transaction.atomic():
        note_fund_change()
        OrganiserSettings.objects.update(gift_card_amounts_minor=[2500, 5000])
    reload_organiser()
