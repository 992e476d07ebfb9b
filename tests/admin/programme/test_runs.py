"""A production's dates: adding them, changing them together, and copying."""

from datetime import UTC, datetime, timedelta

import pytest

from bookings.inventory.blocks import blocks_of, set_block
from bookings.models import Counter, Place, PlannedBlock
from tests.admin.forms import open_form, submit, text
from tests.factories import ProductionFactory
from tests.helpers import buy, fresh, hold_seats, make_show, place
from tests.orders.steps import make_code, make_extra
from tests.prices.steps import amounts, change, early, left_in_tiers, save_list, set_tiers
from venues.models import Label, Production, Show
from venues.times import to_wall_clock

pytestmark = pytest.mark.django_db

ADD = "/admin/venues/production/add/"
# The clocks go forward on Sunday the 29th.
WEEK = {"run_first": "2037-03-26", "run_last": "2037-03-30", "kind_1_weekdays": [0, 3], "kind_1_at": "19:30"}


@pytest.fixture
def venue():
    return make_show(timezone="Europe/Berlin", tax_rate=7, production__title="Earlier").venue


@pytest.fixture
def run(admin_client, venue):
    preview, weekday, weekend = (
        save_list(venue, *each).id for each in [("Preview", 1000), ("Weekday", 2000), ("Weekend", 3000)]
    )
    kinds = {"kind_1_list": weekday, "kind_2_weekdays": [5], "kind_2_at": "15:00", "kind_2_list": weekend}
    previews = {
        "previews_count": 1,
        "previews_list": preview,
        "previews_label": Label.objects.create(name="Preview").id,
    }
    submit(admin_client, ADD, title="Hamlet", **WEEK | kinds | previews)
    return list(Show.objects.filter(production__title="Hamlet"))


def together(shows):
    return f"/admin/venues/show/together/?show={','.join(str(show.id) for show in shows)}"


def apply(client, shows, **typed):
    form = open_form(client, together(shows)) | typed
    preview = submit(client, together(shows), form)
    assert "Not saved yet" in text(preview)
    return preview, submit(
        client, together(shows), form, confirmed="yes", previewed=preview.context["preview"]["digest"]
    )


def clock(instants):
    return [f"{to_wall_clock(each, 'Europe/Berlin'):%a %d %H:%M}" for each in instants]


def seats_in_row(show, row):
    return str(show.venue.sections.get().seats.filter(row=row).order_by("id").first().id)


def test_a_production_and_its_dates_are_one_form(admin_client, run):
    assert clock(show.starts_at for show in run) == ["Thu 26 19:30", "Sat 28 15:00", "Mon 30 19:30"]
    assert (amounts(*run), [show.labels.count() for show in run]) == ([1000, 3000, 2000], [1, 0, 0])
    assert {(show.status, show.tax_rate, show.ends_at - show.starts_at) for show in run} == {
        ("draft", 7, timedelta(hours=2))
    }
    assert (run[0].production.slug, run[0].slug) == ("hamlet", "hamlet-2037-03-26")


def test_the_table_has_prices_state_and_sales_in_a_fixed_number_of_queries(
    admin_client, run, django_assert_max_num_queries
):
    change(*run[:2], publish=True)
    buy(hold_seats(run[0], "A1", "A2"))
    with django_assert_max_num_queries(40):
        page = text(admin_client.get(f"/admin/venues/production/{run[0].production_id}/change/"))
    for words in (
        "Preview €10.00Preview On sale 2 of 20",
        "€30.00Weekend On sale 0 of 20",
        "€20.00Weekday Draft",
    ):
        assert words in page


def test_more_dates_are_like_the_last_and_those_that_are_there_are_skipped(admin_client, run):
    apply(
        admin_client, run, opens_at="2037-01-10T10:00", max_tickets="4", seats_1_row=seats_in_row(run[0], "A")
    )
    submit(admin_client, run[0].production, **WEEK | {"run_last": "2037-04-02"})
    (new,) = run[0].production.shows.exclude(id__in=[show.id for show in run])
    assert clock([new.starts_at, new.sale_opens_at]) == ["Thu 02 19:30", "Sat 10 10:00"]
    assert (new.max_tickets, new.price_list.name, amounts(new), len(blocks_of(new))) == (
        4,
        "Weekday",
        [2000],
        10,
    )


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"kind_1_at": ""}, "Tick the weekdays and give the time"),
        ({"run_first": ""}, "Give the first and the last day"),
        ({"run_last": "2039-01-01"}, "at most a year apart"),
        ({"run_first": "9999-12-30", "run_last": "9999-12-31"}, "Give years from"),
        ({"kind_1_weekdays": [1]}, "No ticked weekday"),
        ({"kind_1_weekdays": [6], "kind_1_at": "02:30"}, "does not exist in Europe/Berlin"),
        ({"run_minutes": ""}, "needed to add dates"),
        ({}, "Thu 26 Mar 2037, 19:30: Hall"),
    ],
)
def test_dates_that_cannot_be_added_are_named_and_not_even_the_production_is_saved(
    admin_client, run, typed, problem
):
    assert problem in text(submit(admin_client, ADD, title="Faust", **WEEK | typed))
    assert (Production.objects.count(), Show.objects.count()) == (2, 4)


def test_a_selection_gets_its_sale_limits_labels_extras_and_house_seats_and_is_published(admin_client, run):
    chosen, shirt = [run[0], run[2]], make_extra()
    typed = {
        "opens_days": "3",
        "opens_clock": "10:00",
        "closes_minutes": "45",
        "hold_seconds": "7.5",
        "max_per_person": "6",
    }
    typed |= {
        "new_label": "Captioned",
        f"label_{Label.objects.get().id}": "remove",
        f"extra_{shirt.extra_id}": "add",
    }
    typed |= {"seats_1_row": seats_in_row(run[0], "B"), "seats_1_numbers": "2–4; 9", "then": "publish"}
    preview, _done = apply(admin_client, chosen, price_list=run[1].price_list_id, **typed)
    for words in (
        "Price list: Preview → Weekend",
        "Sale opens: on publishing → 27 Mar 2037, 10:00",
        "Hold time: 10 minutes → 7.5 minutes",
        "house seats (4)",
    ):
        assert words in text(preview)

    first, untouched, last = map(fresh, run)
    assert clock([first.sale_opens_at, last.sale_opens_at, last.sale_closes_at]) == [
        "Mon 23 10:00",
        "Fri 27 10:00",
        "Mon 30 18:45",
    ]
    for show in (first, last):
        assert (show.status, show.hold_seconds, show.max_per_person, amounts(show)) == (
            "published",
            450,
            6,
            [3000],
        )
        assert ([str(each) for each in show.labels.all()], show.extras.count()) == (["Captioned"], 1)
        assert sorted(
            each.seat.number for each in show.places.filter(status="blocked", block="house")
        ) == list("2349")
    assert (untouched.status, untouched.version, PlannedBlock.objects.count()) == ("draft", run[1].version, 0)


def test_house_seats_pass_by_a_seat_that_is_sold_and_can_go_back_on_sale(admin_client, run):
    change(*run, publish=True)
    buy(hold_seats(run[0], "A1"))
    row = {"seats_1_row": seats_in_row(run[0], "A"), "seats_1_numbers": "1-2"}
    assert "Sold or held, and so not blocked: 1" in text(apply(admin_client, run, block="press", **row)[0])
    assert Place.objects.filter(block="press").count() == 5
    apply(admin_client, run, block="free", **row)
    assert (Place.objects.exclude(block="").count(), place(run[0], "A1").status) == (0, "sold")


def test_a_limit_and_a_waiting_room_can_be_switched_off(admin_client, run):
    change(*run, values={"max_per_person": 2, "queue_capacity": 5, "queue_paused": True})
    apply(admin_client, run, no_max_per_person="on", no_queue_capacity="on")
    assert {(each.max_per_person, each.queue_capacity, each.queue_paused) for each in map(fresh, run)} == {
        (None, None, False)
    }


def test_a_second_editor_is_told_which_show_has_changed(admin_client, run):
    form = open_form(admin_client, together(run)) | {"max_tickets": "2"}
    digest = submit(admin_client, together(run), form).context["preview"]["digest"]
    submit(admin_client, run[1], max_tickets="8")
    assert f"Changed after you opened this page: {run[1]}." in text(
        submit(admin_client, together(run), form, confirmed="yes", previewed=digest)
    )
    assert [fresh(show).max_tickets for show in run] == [10, 8, 10]


def test_a_form_that_is_edited_under_its_preview_is_previewed_again(admin_client, run):
    digest = submit(admin_client, together(run), max_tickets="2").context["preview"]["digest"]
    assert "10 → 3" in text(
        submit(admin_client, together(run), max_tickets="3", confirmed="yes", previewed=digest)
    )
    assert fresh(run[0]).max_tickets == 10


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({}, "Say what is to change"),
        ({"opens_at": "2037-03-27T10:00"}, "26 Mar 2037, 19:30: The sale would close before it opens"),
        ({"opens_at": "2037-01-01T10:00", "opens_none": "on"}, "in only one way"),
        ({"opens_days": "1", "opens_clock": "02:30"}, "does not exist"),
        ({"opens_days": "1"}, "both the days and the time"),
        ({"max_tickets": "101"}, "less than or equal to 100"),
        ({"max_per_person": "0"}, "greater than or equal to 1"),
        ({"tax_rate": "101"}, "less than or equal to 100"),
        ({"group_size": "5"}, "Each show: A group discount needs both"),
        (
            {"tier_1_name": "Early", "tier_1_percent_off": "5", "tier_1_ends_at": "2001-01-01T10:00"},
            "in the past",
        ),
        ({"group_size": "11", "group_percent": "10"}, "at most 10 tickets"),
        ({"seats_1_numbers": "1"}, "Choose the row"),
        ({"seats_1_row": "A", "seats_1_numbers": "8-11"}, "This row has no “8-11”"),
        ({"tier_1_name": "Early", "tier_1_price_minor": "5"}, "a number of tickets, an end, or both"),
        ({"tier_1_name": "Early", "tier_1_quantity": "5"}, "a price or a percentage"),
    ],
)
def test_a_mistake_in_changing_many_is_named(admin_client, run, typed, problem):
    typed = typed | ({"seats_1_row": seats_in_row(run[0], "A")} if "seats_1_row" in typed else {})
    page = text(submit(admin_client, together(run), **typed))
    assert (problem in page, "Not saved yet" in page) == (True, False)


def test_if_one_show_cannot_be_changed_none_is(admin_client, run):
    change(*run, tiers=[("", early(5))], publish=True)
    hold_seats(run[2], "A1", "A2")
    assert f"{run[2]}: Early bird: That cannot go down to 1" in text(
        apply(admin_client, run, tier_1_quantity="1", max_tickets="3")[1]
    )
    assert ([left_in_tiers(show) for show in run], fresh(run[0]).max_tickets) == ([[5], [5], [3]], 10)


def test_drafts_are_deleted_together_unless_something_needs_them(admin_client, run):
    change(*run, tiers=[("", early(5))])
    change(run[0], publish=True)
    make_code(percent_off=5, shows=[run[1]])
    page = text(submit(admin_client, together(run), then="delete"))
    assert ("can only be cancelled" in page, "The promotion “Offer” names it" in page) == (True, True)
    apply(admin_client, run[2:], then="delete")
    assert (run[0].production.shows.count(), Counter.objects.count()) == (2, 2)


def test_changing_shows_gives_no_right_to_block_or_delete(staff_client, run):
    typed = {"seats_1_row": seats_in_row(run[0], "A"), "then": "delete"}
    assert "Select a valid choice" in text(
        submit(client := staff_client("change_show"), together(run), **typed)
    )
    assert "Say what is to change" in text(submit(client, together(run), **typed | {"then": ""}))


def test_a_shows_own_form_has_tiers_and_takes_minutes(admin_client, run):
    tier = {"tier_1_name": "Early", "tier_1_percent_off": "50", "tier_1_ends_at": "2037-02-01T12:00"}
    submit(admin_client, run[0], hold_seconds="15", _publish="yes", **tier)
    assert (fresh(run[0]).hold_seconds, run[0].tiers.get().ends_at) == (
        900,
        datetime(2037, 2, 1, 11, tzinfo=UTC),
    )
    assert hold_seats(run[0], "A1").total_minor == 500
    submit(admin_client, run[0], tier_1_remove="on")
    assert hold_seats(run[0], "A2").total_minor == 1000


@pytest.mark.parametrize("seconds", [1, 7, 100, 43199])
def test_a_hold_time_in_odd_seconds_outlasts_a_save(admin_client, seconds):
    submit(admin_client, show := make_show(hold_seconds=seconds), max_tickets="3")
    assert (fresh(show).hold_seconds, fresh(show).max_tickets) == (seconds, 3)


@pytest.mark.parametrize(("keep", "blocked"), [({}, 0), ({"keep_blocks": "on"}, 1)])
def test_a_copy_skips_the_sources_own_date_and_keeps_blocks_if_asked(admin_client, run, keep, blocked):
    source = run[2]
    change(source, tiers=[("", early(5))], publish=True)
    hold_seats(source, "A2")
    set_block(show_id=source.id, place_ids=[place(source, "A1").id], reason="broken")
    days = {
        "first": "2037-03-30",
        "last": "2037-04-01",
        "at": "20:00",
        "weekdays": list(range(7)),
        "publish": "on",
    }
    assert "Copied to 2 dates" in text(
        submit(admin_client, f"/admin/box-office/shows/{source.id}/copy/", **days | keep)
    )
    for copy in source.production.shows.filter(starts_at__gt=source.starts_at):
        assert (copy.places.filter(block="broken").count(), left_in_tiers(copy), copy.price_list) == (
            blocked,
            [5],
            source.price_list,
        )


def test_a_drafts_address_follows_its_production_and_a_published_one_stays(admin_client, run):
    change(run[0], publish=True)
    submit(admin_client, run[1], production=ProductionFactory(title="Faust").id)
    submit(admin_client, run[0].production, title="Hamlet, Prince")
    assert [fresh(show).slug for show in run] == [
        "hamlet-2037-03-26",
        "faust-2037-03-28",
        "hamlet-prince-2037-03-30",
    ]
    assert fresh(run[0].production).slug == "hamlet"


def test_a_drafts_tiers_are_read_in_its_new_currency(admin_client):
    set_tiers(show := make_show(publish=False, currency="JPY", price=25), early(5, 10))
    submit(admin_client, show, currency="EUR")
    assert (amounts(show), show.tiers.get().price_minor) == ([2500], 1000)


def test_the_preview_has_the_prices_that_a_list_brings_and_the_zones_that_it_takes_off_sale(admin_client):
    shows = [make_show(standing=5)]
    shows.append(make_show(venue=shows[0].venue))
    price_list = save_list(shows[0].venue, "Weekday", 3300)
    price_list.prices.filter(zone__name="Floor").delete()
    page = text(submit(admin_client, together(shows), price_list=price_list.id))
    for words in (
        "and 1 more with the same prices",
        "Stalls, Adult€25.00€33.00",
        "This takes Floor off sale",
    ):
        assert words in page
