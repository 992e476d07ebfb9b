"""Every staff route, found from the URL configuration, as each role and as a stranger."""

import re
from uuid import uuid4

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.urls import URLResolver, get_resolver

from bookings.api.keys import make_key
from bookings.inventory import gift_cards
from bookings.models import Customer, Membership, Promotion, Question, Receiver, Refund, Upload, WaitlistEntry
from bookings.orders import baskets, items
from bookings.orders.codes import add_codes
from bookings.orders.refunds import refund_amount
from tests.admin.routes import WHO
from tests.helpers import buy, hold_seats, make_show
from tests.invoices.steps import sell_on_invoice
from tests.orders.steps import clerk, hold_at_counter, nonce
from tests.reports.steps import make_shirt
from tests.seasons.steps import make_fund, make_series, pay_for, subscribe
from venues.models import Label, MembershipPlan, OrganiserSettings

pytestmark = pytest.mark.django_db

PARAMETER = re.compile(r"\(\?P<(\w+)>.*?\)|<(?:\w+:)?(\w+)>")
GROUPS = {"M": "Manager", "B": "Box office", "D": "Door"}


def all_routes(patterns, prefix=""):
    for entry in patterns:
        route = prefix + str(entry.pattern).strip("^$")
        yield from all_routes(entry.url_patterns, route) if isinstance(entry, URLResolver) else [route]


def staff_routes():
    """Each route, by its name in the table."""
    routes = [
        each.removeprefix("admin/")
        for each in all_routes(get_resolver().url_patterns)
        if each.startswith("admin/")
    ]
    return {PARAMETER.sub("<>", route): route for route in routes}


@pytest.fixture
def addresses():
    show = make_show()
    booking = buy(hold_seats(show, "A1"))
    refund_amount(booking=booking, amount_minor=1, nonce="n")
    promotion, card = (
        Promotion.objects.create(name="Off"),
        gift_cards.issue(amount_minor=1, currency="EUR", nonce="n"),
    )
    season = subscribe(make_series(2), "A1")
    donation = items.add_donation(buyer="b", nonce="n", fund=make_fund(), amount_minor=500)
    pay_for(baskets.of_buyer("b"))
    customer, plan = Customer.objects.get(), MembershipPlan.objects.create(name="Friend", price_minor=1)
    period = {"starts_at": show.starts_at, "ends_at": show.ends_at}
    rows = [
        *(customer, plan, Membership.objects.create(customer=customer, plan=plan, **period)),
        Question.objects.create(label="Why?"),
        show.venue.gates.create(name="North"),
        Upload.objects.create(content=b"seat,price\n1,1", staff_id=clerk()),
        sell_on_invoice(hold_at_counter(show, "B1")).invoices.get(),
        *(season.series, season, donation, donation.fund),
        *(show, show.venue, show.production, show.prices.get().ticket_type, show.places.first()),
        *(
            booking,
            booking.order,
            booking.payments.get(),
            Refund.objects.get(),
            booking.mails.first(),
            card,
            promotion,
        ),
        *(add_codes(promotion=promotion, texts=["A"], uses=1)[0], make_shirt(show).extra),
        WaitlistEntry.objects.create(show=show, size=99, email="a@example.com"),
        *(OrganiserSettings(), Label.objects.create(name="Relaxed")),
        Receiver.objects.create(name="Shop", url="https://example.org/", topics=[]),
        *(User.objects.create_user("someone"), Group.objects.first()),
    ]
    values = {f"{row._meta.model_name}_id": row.pk for row in rows}
    values |= {"card_id": card.id, "row_id": 0, "proposal_id": uuid4(), "table": "tickets", "kind": "csv"}
    values |= {
        # One is revoked, and can then no longer be changed.
        **{name: make_key(name="Shop", scopes=["programme"])[0].pk for name in ("key_id", "apikey_id")},
        "app_label": "bookings",
        "url": "nowhere",
        "sale": nonce(),
        "ticket_id": season.tickets.get().id,
    }

    def fill(route):
        def value(found):
            name = found[1] or found[2]
            return str(values[f"{route.split('/')[1]}_id" if name in ("object_id", "id") else name])

        return "/admin/" + PARAMETER.sub(value, route).replace("books/tickets", "books/journal")

    return {name: fill(route) for name, route in staff_routes().items()}


def test_the_table_has_every_route_and_no_other():
    assert staff_routes().keys() == WHO.keys()


@pytest.mark.parametrize("role", "MBDVN")
def test_each_role_gets_exactly_where_the_table_says(role, addresses, role_client, staff_client):
    looking = Permission.objects.filter(codename__startswith="view_").values_list("codename", flat=True)
    client = role_client(GROUPS[role]) if role in GROUPS else staff_client(*(looking if role == "V" else ()))
    wrong = []
    for name in sorted(addresses, key=lambda name: name == "logout/"):
        pair = WHO[name] if isinstance(WHO[name], tuple) else (WHO[name],) * 2
        for send, who in zip((client.get, client.post), pair, strict=True):
            response = send(addresses[name])
            signed_out = response.get("Location", "").startswith("/admin/login/")
            if signed_out or (response.status_code != 403) != (role in who):
                wrong.append((send.__name__, name, response.status_code))
    assert wrong == []


def test_a_stranger_is_sent_to_sign_in_from_everywhere(client, addresses):
    for name, address in addresses.items():
        statuses = {"login/": (200, 200), "logout/": (405, 200)}.get(name, (302, 302))
        for response, status in zip((client.get(address), client.post(address)), statuses, strict=True):
            expected = (status, "/admin/login/" if status == 302 else "")
            assert (response.status_code, response.get("Location", "").split("?")[0]) == expected, name
