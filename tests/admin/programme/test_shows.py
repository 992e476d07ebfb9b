from datetime import UTC, datetime

import pytest

from bookings.admin.pages import url_of
from bookings.inventory.places import publish_show
from bookings.models import Mail, Ticket
from bookings.orders.cancellations import cancel_show
from tests.admin.forms import open_form, post_at_once, price_field, submit, text
from tests.factories import ProductionFactory, VenueFactory, ZoneFactory
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show, pass_deadline
from venues.models import Show

pytestmark = pytest.mark.django_db

LIST, ADD = "/admin/venues/show/", "/admin/venues/show/add/"
EVENING = {"starts_at": "2037-05-01T19:30", "ends_at": "2037-05-01T21:30"}


@pytest.fixture
def berlin():
    ProductionFactory()
    return VenueFactory(timezone="Europe/Berlin")


def test_times_are_typed_and_shown_on_the_venues_clock(admin_client, berlin):
    response = submit(admin_client, ADD, **EVENING, currency="eur")
    show = Show.objects.get()
    assert show.starts_at == datetime(2037, 5, 1, 17, 30, tzinfo=UTC)
    assert (show.slug, show.status, show.currency) == ("the-tempest-2037-05-01", "draft", "EUR")
    assert "Next step: set its prices" in text(response)
    assert open_form(admin_client, show)["starts_at"] == "2037-05-01T19:30"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"starts_at": "2027-03-28T02:30"}, "does not exist in Europe/Berlin"),
        ({"starts_at": "2027-10-31T02:30"}, "happens twice in Europe/Berlin"),
        ({"starts_at": "0001-01-01T00:00"}, "Give a year from 2000"),
        ({"starts_at": "soon\0"}, "Give a date and time"),
        ({"starts_at": "2037-05-01T19:30+05:00"}, "with no offset"),
        ({"ends_at": "2037-05-01T19:30"}, "must end after it starts"),
        ({"sale_opens_at": "2037-06-01T10:00"}, "must open before it closes"),
        ({"currency": "EUX"}, "not a currency code"),
        ({"venue": ""}, "This field is required"),
        ({"venue": "9" * 30}, "Select a valid choice"),
        ({"production": ""}, "This field is required"),
        ({"hold_seconds": "0"}, "Give a time above zero"),
    ],
)
def test_a_mistake_is_a_form_message(admin_client, berlin, typed, message):
    assert message in text(submit(admin_client, ADD, **EVENING | typed))
    assert not Show.objects.exists()


def test_shows_may_be_back_to_back_but_not_overlap(admin_client, berlin):
    submit(admin_client, ADD, **EVENING)
    response = submit(admin_client, ADD, starts_at="2037-05-01T21:29", ends_at="2037-05-01T23:00")
    assert "until 21:30. Shows cannot overlap" in text(response)
    submit(admin_client, ADD, starts_at="2037-05-01T21:30", ends_at="2037-05-01T23:00")
    assert [show.slug for show in Show.objects.all()] == [
        "the-tempest-2037-05-01",
        "the-tempest-2037-05-01-2",
    ]


@pytest.mark.django_db(transaction=True)
def test_of_eight_staff_racing_for_one_evening_one_wins_and_seven_get_a_message(
    admin_client, admin_user, berlin
):
    form = open_form(admin_client, ADD) | EVENING
    responses = post_at_once(admin_user, [(ADD, form)] * 8)
    assert Show.objects.count() == 1
    assert sum("Shows cannot overlap" in text(response) for response in responses) == 7


@pytest.mark.django_db(transaction=True)
def test_of_eight_staff_saving_a_price_at_once_one_wins(admin_client, admin_user):
    show = make_show()
    form, field = open_form(admin_client, show), price_field(show)
    responses = post_at_once(admin_user, [(url_of(show), form | {field: str(30 + n)}) for n in range(8)])
    (winner,) = [n for n, response in enumerate(responses) if response.status_code == 302]
    assert sum("was changed after you opened it" in text(response) for response in responses) == 7
    assert show.prices.get().amount_minor == (30 + winner) * 100
    assert fresh(show).version == show.version + 1


@pytest.mark.parametrize(
    ("currency", "typed", "minor"), [("EUR", "19.99", 1999), ("JPY", "3000", 3000), ("KWD", "1.234", 1234)]
)
def test_prices_are_typed_in_major_units(admin_client, currency, typed, minor):
    show = make_show(currency=currency)
    submit(admin_client, show, **{price_field(show): typed, price_field(show, "fee"): "1"})
    assert show.prices.get().amount_minor == minor
    assert open_form(admin_client, show)[price_field(show)] == typed


@pytest.mark.parametrize(
    ("price", "fee", "message"),
    [
        ("1.005", "", "cannot be charged"),
        ("-1", "", "greater than or equal to 0"),
        ("NaN", "", "Enter a number"),
        ("1e15", "", "Give an amount from 0"),
        ("5", "6", "cannot be larger"),
        ("", "1", "Give a price"),
    ],
)
def test_a_bad_price_is_a_form_message(admin_client, price, fee, message):
    show = make_show()
    assert message in text(
        submit(admin_client, show, **{price_field(show): price, price_field(show, "fee"): fee})
    )
    assert show.prices.get().amount_minor == 2500


def test_only_the_venues_zones_for_sale_can_be_priced_and_an_empty_price_is_removed(admin_client):
    show = make_show()
    house, foreign = ZoneFactory(venue=show.venue, for_sale=False), ZoneFactory()
    type_id = show.prices.get().ticket_type_id
    submit(
        admin_client,
        show,
        **{f"price_{zone.id}_{type_id}": "5" for zone in (house, foreign)},
        **{price_field(show): ""},
    )
    assert not show.prices.exists()


def test_a_draft_that_changes_venue_loses_its_prices_and_keeps_its_clock_time(admin_client, berlin):
    show = make_show(publish=False)
    assert "set the prices again" in text(submit(admin_client, show, venue=berlin.id, **EVENING))
    assert not show.prices.exists()
    assert fresh(show).starts_at == datetime(2037, 5, 1, 17, 30, tzinfo=UTC)


def test_capacity_follows_the_form_but_never_goes_below_what_is_taken(admin_client):
    show = make_show(rows="", standing=10)
    capacity = f"capacity_{show.venue.zones.get().id}"
    buy(hold_standing(show, 4))
    submit(admin_client, show, **{capacity: "6"})
    assert show.places.filter(status="free").count() == 2

    before = fresh(show)
    response = submit(admin_client, show, **{capacity: "3", price_field(show): "99"}, **EVENING)
    assert "Nothing was saved. Floor cannot go down to 3: 4 places" in text(response)
    assert 'value="99"' in response.text
    assert (fresh(show).version, fresh(show).starts_at) == (before.version, before.starts_at)
    assert show.prices.get().amount_minor == 2500
    assert not Mail.objects.filter(kind="show_moved").exists()


def test_the_publish_button_saves_and_publishes(admin_client):
    show = make_show(publish=False)
    assert "It is on sale now" in text(submit(admin_client, show, _publish="1", **{price_field(show): "12"}))
    assert (fresh(show).status, show.places.count(), show.prices.get().amount_minor) == (
        "published",
        20,
        1200,
    )


def test_publishing_with_no_price_is_a_form_message(admin_client):
    show = make_show(publish=False)
    assert "has no prices yet" in text(submit(admin_client, show, _publish="1", **{price_field(show): ""}))
    assert (fresh(show).status, show.prices.count()) == ("draft", 1)


def test_the_list_action_publishes_what_it_can_and_explains_the_rest(admin_client):
    ready, bare = make_show(publish=False), make_show(publish=False)
    bare.prices.all().delete()
    response = admin_client.post(
        LIST, {"action": "publish", "_selected_action": [ready.id, bare.id]}, follow=True
    )
    assert (fresh(ready).status, fresh(bare).status) == ("published", "draft")
    assert "was not published. This show has no prices" in text(response)


def test_staff_are_told_when_there_is_no_payment_provider(admin_client, settings):
    settings.PAYMENT_PROVIDER = ""
    show, free = make_show(publish=False), make_show(price=0)
    published = admin_client.post(LIST, {"action": "publish", "_selected_action": [show.id]}, follow=True)
    for response in (published, admin_client.get("/admin/"), admin_client.get(url_of(show))):
        assert "Paid shows are not sold online, because" in text(response)
        assert "PAYMENT_PROVIDER=stripe" in text(response)
        assert "Sandbox:" not in text(response)
    assert "Paid shows are not sold online" not in text(admin_client.get(url_of(free)))


def test_a_form_opened_before_publishing_or_cancelling_changes_nothing(admin_client):
    show = make_show(publish=False)
    form = open_form(admin_client, show)
    publish_show(show_id=show.id)
    assert "was changed after you opened it" in text(submit(admin_client, show, form, max_tickets="3"))
    form = open_form(admin_client, show)
    cancel_show(show_id=show.id)
    assert "cancelled, so nothing was saved" in text(submit(admin_client, show, form, max_tickets="3"))
    assert (fresh(show).status, fresh(show).max_tickets) == ("cancelled", 10)


def test_a_published_show_keeps_its_venue_and_currency_and_cannot_be_deleted(admin_client, berlin):
    show, draft = make_show(), make_show(publish=False)
    submit(admin_client, show, venue=berlin.id, currency="USD", max_tickets="4")
    assert (fresh(show).venue, fresh(show).currency, fresh(show).max_tickets) == (show.venue, "EUR", 4)
    assert admin_client.post(f"{LIST}{show.id}/delete/", {"post": "yes"}).status_code == 403
    admin_client.post(LIST, {"action": "delete_selected", "_selected_action": [show.id], "post": "yes"})
    admin_client.post(f"{LIST}{draft.id}/delete/", {"post": "yes"})
    assert list(Show.objects.all()) == [show]


def test_counts_treat_an_overdue_hold_as_free(admin_client):
    show = make_show()
    buy(hold_seats(show, "A1", "A2", "A3"))
    hold_seats(show, "B1", "B2")
    pass_deadline(hold_seats(show, "B5"))
    assert "Free15 Held2 Sold3" in text(admin_client.get(url_of(show)))
    assert admin_client.get(LIST).context["cl"].result_list[0].counts == (15, 2, 3)


def test_moving_a_show_mails_each_buyer_and_holder_once_per_move(admin_client):
    show = make_show()
    booking = buy(hold_seats(show, "A1", "A2", "A3"))
    passed, refunded, _kept = booking.tickets.all()
    Ticket.objects.filter(id=passed.id).update(holder_email="bo@example.com")
    Ticket.objects.filter(id=refunded.id).update(holder_email="cy@example.com", status="refunded")
    hold_seats(show, "B1")
    buy(hold_seats(make_show(), "A1"))
    moved = Mail.objects.filter(kind="show_moved", status="waiting", due_at__isnull=False)

    submit(admin_client, show, max_tickets="5")
    assert (moved.count(), fresh(show).schedule_version, fresh(show).starts_at) == (0, 0, show.starts_at)

    assert "is being told: 2 mails" in text(submit(admin_client, show, confirmed="yes", **EVENING))
    assert set(moved.values_list("key", "to", "ticket")) == {
        (f"show_moved:{booking.id}:1", "ann@example.com", None),
        (f"show_moved:{booking.id}:1-{passed.id}", "bo@example.com", passed.id),
    }
    submit(admin_client, show, ends_at="2037-05-01T22:00", confirmed="yes")
    assert (moved.count(), fresh(show).schedule_version) == (4, 2)


def test_a_failed_save_with_the_address_cleared_comes_back_as_a_form(admin_client):
    assert "This field is required" in text(submit(admin_client, make_show(), slug="", starts_at=""))


def test_only_a_new_show_is_offered_the_productions_of_years_ago(admin_client):
    long_ago = datetime(2015, 5, 1, tzinfo=UTC)
    old, other = (
        make_show(production=ProductionFactory(title=title), starts_at=long_ago, publish=False)
        for title in ("Bygone", "Forgotten")
    )
    make_show(production=ProductionFactory(title="Running"))
    ProductionFactory(title="Planned")

    def offered(address):
        productions = admin_client.get(address).context["adminform"].form.fields["production"].queryset
        return sorted(each.title for each in productions)

    assert offered(url_of(old)) == ["Bygone", "Planned", "Running"]
    assert other.production.title in offered(ADD)
