"""Customers, gift cards and last season's subscribers."""

from datetime import UTC, datetime

import pytest
from django.utils import timezone

from bookings.customers import consent
from bookings.inventory.gift_cards import find_card
from bookings.models import Booking, Consent, Customer, GiftCard, Mail, Membership, Place
from tests.helpers import fresh, hold_seats, make_show, place, start_paying
from tests.imports.steps import import_csv
from tests.orders.steps import add, balance, make_card
from tests.seasons.steps import answers, make_series, nights_of, offer_renewals
from venues.models import MembershipPlan, Series

pytestmark = pytest.mark.usefixtures("audited")
YEAR = timezone.now().year + 1
CUSTOMERS = f"""First name,Surname,E-mail,Phone,Newsletter,Consent date,Membership,Member until,Access needs
Ann,Example,ann@example.com,01632 960001,yes,14/09/2025,Friends,03/04/{YEAR},Step-free
Bob,Example,bob@example.com,,no,,Friends,31/12/2020,
Cy,Example,,01632 960003,yes,,,,
Di,Example,di@example.com,,perhaps,,,,
Ed,Example,ed@example.com,,,,Patrons,31/12/{YEAR},
Ann,Again,ANN@example.com,,,,,,
"""


@pytest.fixture
def friends():
    return MembershipPlan.objects.create(name="Friends", price_minor=3000)


def test_customers_come_with_their_consent_and_membership_once(friends):
    first, second = import_csv(CUSTOMERS), import_csv(CUSTOMERS)
    assert (first.kind, first.new, second.new, second.already) == ("customers", 3, 0, 3)
    assert [line for line, _why in first.left_out] == [5, 6, 7]
    ann = Customer.objects.get(email="ann@example.com")
    assert (ann.name, ann.phone, ann.access_needs) == ("Ann Example", "01632 960001", "Step-free")
    given, member = Consent.objects.get(), Membership.objects.get()
    assert (consent.of(ann), given.at, given.source) == (given, datetime(2025, 9, 14, tzinfo=UTC), "import")
    assert (member.customer, member.plan, member.ends_at) == (ann, friends, datetime(YEAR, 4, 4, tzinfo=UTC))
    assert (Customer.objects.count(), Mail.objects.count()) == (3, 0)


def test_an_import_fills_gaps_but_overrules_no_one(friends):
    ann = Customer.objects.create(name="Ann B. Example", email="ann@example.com")
    import_csv(CUSTOMERS)
    consent.withdraw(customer=ann, source=Consent.Source.LINK)
    import_csv(CUSTOMERS)
    ann.refresh_from_db()
    assert (ann.name, ann.phone, consent.of(ann)) == ("Ann B. Example", "01632 960001", None)


def test_a_gift_cards_old_code_pays_at_checkout_and_a_second_run_does_not_refill_it():
    show, ours = make_show(), make_card(100)
    cards = f"""Code;Balance;Expires
gift-0042-xk;35,00;31.12.{YEAR}
EXPIRED-01;5,00;01.01.2020
EMPTY-0001;0;
{ours.code};9,00;
0042;7,50;
"""
    report = import_csv(cards)
    assert (report.kind, report.new, sorted(dict(report.left_out))) == ("gift-cards", 2, [3, 4, 5])
    card = find_card("GIFT-0042-XK")
    start_paying(booking := add(hold_seats(show, "A1"), card=card))
    assert fresh(booking).status == "confirmed"
    assert (import_csv(cards).already, balance(card), balance(ours)) == (2, 1000, 100)
    assert (find_card("0042"), GiftCard.objects.get(note="Old code 0042").balance_minor) == (None, 750)


def test_last_seasons_subscribers_are_offered_their_seats(admin_client):
    series = make_series(2)
    text = """season,row,seat,name,email
Fridays,A,1,Ann Example,ann@example.com
Fridays,A,2,Ann Example,ann@example.com
Fridays,B,5,Bob Example,bob@example.com
Fridays,B,5,Cy Example,cy@example.com
"""
    first, second = (import_csv(text, kind="subscribers") for _ in range(2))
    assert (first.new, len(first.left_out), second.new, second.already) == (3, 1, 0, 3)
    assert not (Place.objects.exclude(status="free").exists())
    assert not (Mail.objects.exists())
    previous = Series.objects.exclude(id=series.id).get()
    page = admin_client.get(f"/admin/venues/series/{series.id}/renewals/")
    assert "Fridays (previous system)" in page.text
    assert offer_renewals(series, previous) == 2
    for night in nights_of(series):
        owners = [place(night, label).booking.email for label in ("A1", "A2", "B5")]
        assert owners == ["ann@example.com", "ann@example.com", "bob@example.com"]
    assert (len(answers(series)), Mail.objects.count()) == (2, 2)
    assert set(Booking.objects.values_list("status", "total_minor")) == {("held", 6000), ("held", 3000)}
