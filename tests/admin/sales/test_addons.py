"""The admin for promotions, codes, extras, gift cards and the waitlist."""

import csv
import io
from datetime import UTC, datetime
from html import unescape

import pytest

from bookings.admin.pages import url_of
from bookings.inventory import gift_cards
from bookings.models import Bucket, Code, Counter, Extra, GiftCard, Promotion, Variant, WaitlistEntry
from bookings.orders.codes import add_codes
from tests.admin.forms import open_form, post_at_once, submit, text
from tests.factories import TicketTypeFactory
from tests.helpers import buy, fresh, hold_seats, make_show
from tests.orders import amending
from tests.visitor import Visitor

pytestmark = pytest.mark.django_db

NEW_PROMOTION, NEW_EXTRA, NEW_CARD = (
    f"/admin/bookings/{name}/add/" for name in ("promotion", "extra", "giftcard")
)


@pytest.fixture
def show():
    return make_show(timezone="Europe/Berlin")


@pytest.fixture
def promotion():
    return Promotion.objects.create(name="Spring", percent_off=10)


def beside(row, page):
    return url_of(row).replace("change/", page)


def delete(client, row):
    client.post(beside(row, "delete/"), {"post": "yes"})
    return not type(row).objects.filter(id=row.id).exists()


def test_a_promotion_is_typed_in_major_units_and_its_link_gives_the_discount(admin_client, show):
    details = {"amount_off": "2.50", "ends_at": "2040-07-01T12:00", "shows": [show.id]}
    submit(admin_client, NEW_PROMOTION, name="Spring", **details)
    promotion = Promotion.objects.get()
    assert (promotion.amount_off_minor, promotion.ends_at) == (250, datetime(2040, 7, 1, 10, tzinfo=UTC))
    for _twice in range(2):
        assert "is ready" in text(
            submit(admin_client, beside(promotion, "add-code/"), text="spring-25", uses=5)
        )
    link = f"{show.get_absolute_url()}?code=SPRING25"
    assert link in text(admin_client.get(url_of(Code.objects.get())))
    ann = Visitor()
    assert "Pay €22.50" in ann.choose(ann.get(link), "A1").text

    submit(admin_client, promotion, amount_off="3")
    assert (fresh(promotion).amount_off_minor, fresh(promotion).ends_at) == (300, promotion.ends_at)


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({}, "would do nothing"),
        ({"amount_off": "1", "percent_off": "5"}, "not both"),
        ({"amount_off": "1.005"}, "cannot be charged"),
        ({"amount_off": "1", "currency": "XYZ"}, "not a currency"),
        ({"amount_off": "1", "currency": "usd"}, "is sold in EUR"),
        ({"percent_off": "5", "starts_at": "2040-02-01T00:00", "ends_at": "2040-01-01T00:00"}, "end after"),
    ],
)
def test_a_promotion_that_makes_no_sense_is_explained(admin_client, show, typed, problem):
    assert problem in text(submit(admin_client, NEW_PROMOTION, name="Bad", shows=[show.id], **typed))
    assert not Promotion.objects.exists()


def test_the_second_of_two_saves_overwrites_nothing(admin_client, promotion):
    (code,) = add_codes(promotion=promotion, texts=["A"], uses=5)
    for row, field in ((promotion, "percent_off"), (code, "uses")):
        stale = open_form(admin_client, row)
        submit(admin_client, row, **{field: 20})
        assert "changed after you opened it" in text(submit(admin_client, row, stale, **{field: 30}))
    assert (fresh(promotion).percent_off, Counter.objects.get().total) == (20, 20)


@pytest.mark.django_db(transaction=True)
def test_forms_sent_four_times_at_once_act_once(admin_client, admin_user, promotion):
    def send(address, **typed):
        form = open_form(admin_client, address) | typed
        assert {answer.status_code for answer in post_at_once(admin_user, [(address, form)] * 4)} == {302}

    send(beside(promotion, "make-codes/"), count=30, start="vip")
    send(NEW_CARD, amount="20", method="cash")
    send(beside(GiftCard.objects.get(), "adjust/"), amount="-7.50")
    assert (Code.objects.filter(text__startswith="VIP").count(), GiftCard.objects.get().balance_minor) == (
        30,
        1250,
    )


def test_uses_are_counted_downloaded_and_never_lowered_below_what_is_taken(admin_client, show, promotion):
    promotion.shows.add(show)
    code, unused = add_codes(promotion=promotion, texts=["A", "B"], uses=5)
    booking = hold_seats(show, "A1", "A2")
    amending.use_code(booking=booking, typed="A")
    buy(fresh(booking))
    assert "2 are sold or held" in text(submit(admin_client, code, uses=1))
    submit(admin_client, code, uses=3)
    content = admin_client.get(beside(promotion, "codes.csv")).getvalue().decode("utf-8-sig")
    link = f"http://testserver{show.get_absolute_url()}?code="
    assert list(csv.reader(io.StringIO(content)))[1:] == [
        ["A", "3", "2", "1", f"{link}A"],
        ["B", "5", "0", "5", f"{link}B"],
    ]
    assert [delete(admin_client, row) for row in (promotion, code, unused)] == [False, False, True]


def test_what_a_promotion_names_cannot_be_deleted_before_it(admin_client, promotion):
    draft, members = make_show(publish=False), TicketTypeFactory(name="Member")
    submit(admin_client, members, needs_code="on")
    submit(admin_client, promotion, unlocks=members.id, shows=[draft.id])
    add_codes(promotion=promotion, texts=["A"], uses=5)
    rows = (draft, members, promotion, draft, members)
    assert [delete(admin_client, row) for row in rows] == [False, False, True, True, True]
    assert not Bucket.objects.exists()


def variants(*rows):
    return {f"variants-{n}-{name}": value for n, row in enumerate(rows) for name, value in row.items()}


def test_an_extra_has_variants_whose_stock_stays_above_what_is_taken(admin_client, show):
    sizes = variants({"name": "S", "price": "19.99", "stock": 4}, {"name": "M", "price": "21"})
    submit(admin_client, NEW_EXTRA, name="Shirt", shows=[show.id], **sizes)
    extra, (small, medium) = Extra.objects.get(), Variant.objects.all()
    assert (small.price_minor, small.counter.total, medium.price_minor, medium.counter) == (
        1999,
        4,
        2100,
        None,
    )
    amending.set_extras(booking=hold_seats(show, "A1"), quantities={small.id: 3})

    refused = submit(admin_client, extra, name="Top", **variants({"stock": 2}))
    assert "3 are sold or held" in text(refused)
    assert "cannot be deleted" in text(submit(admin_client, extra, **variants({"DELETE": "on"})))
    assert (fresh(extra).name, delete(admin_client, extra)) == ("Shirt", False)

    stale = open_form(admin_client, extra)
    submit(admin_client, extra, **variants({"stock": 10, "price": "18"}, {"DELETE": "on"}))
    assert "changed after you opened it" in text(submit(admin_client, extra, stale))
    assert "S €18.00 · 3 of 10 sold or held" in text(admin_client.get("/admin/bookings/extra/"))
    assert (Variant.objects.count(), sum(Bucket.objects.values_list("remaining", flat=True))) == (1, 7)


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({}, "Give a price"),
        (variants({"price": "1"}, {"price": "2"}), "name of its own"),
        (variants({"price": "1.001"}), "cannot be charged"),
        (variants({"price": "1"}) | {"currency": "XYZ"}, "not a currency"),
    ],
)
def test_an_extra_that_makes_no_sense_is_explained(admin_client, typed, problem):
    assert problem in text(submit(admin_client, NEW_EXTRA, name="Parking", **typed))
    assert not Extra.objects.exists()


def test_a_gift_card_is_issued_printed_and_never_overdrawn(admin_client):
    form = open_form(admin_client, NEW_CARD) | {"method": "none"}
    printed = text(submit(admin_client, NEW_CARD, form, amount="50", note="Raffle"))
    card = GiftCard.objects.get()
    assert (card.printed_code in printed, "€50.00" in printed, "Raffle" in printed) == (True, True, False)
    assert "already been used" in text(submit(admin_client, NEW_CARD, form, amount="60", note="Raffle"))
    assert "does not have that much" in text(submit(admin_client, beside(card, "adjust/"), amount="-50.01"))
    ledger = text(submit(admin_client, beside(card, "adjust/"), amount="-10"))
    assert "admin -€10.00 €40.00" in ledger


def test_looking_at_gift_cards_does_not_give_away_their_codes(staff_client):
    card, client = (
        gift_cards.issue(amount_minor=100, currency="EUR", nonce="n"),
        staff_client("view_giftcard"),
    )
    listed = "/admin/bookings/giftcard/"
    for address in (listed, url_of(card)):
        assert card.code[:8] not in unescape(client.get(address).text).replace("-", "")
    searches = (card.printed_code.lower(), card.code[-4:], card.code[-5:])
    assert ["€1.00" in text(client.get(listed, {"q": term})) for term in searches] == [True, True, False]
    assert client.get(listed, {"code__startswith": "A"}).status_code == 400


def test_a_party_is_taken_off_the_waitlist_by_those_who_may(staff_client, show):
    entry = WaitlistEntry.objects.create(show=show, size=2, email="ann@example.com", email_key="ann")
    action = ("/admin/bookings/waitlistentry/", {"action": "remove", "_selected_action": [entry.id]})
    looker = staff_client("view_waitlistentry")
    looker.post(*action)
    assert fresh(entry).status == "waiting"
    assert entry.token not in looker.get(url_of(entry)).text
    staff_client("view_waitlistentry", "delete_waitlistentry").post(*action)
    assert fresh(entry).status == "left"
