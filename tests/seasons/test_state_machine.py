"""Random and scripted runs of the machine in season_machine.py."""

import logging
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.helpers import make_show
from tests.machines import explore, play, short_and_long
from tests.seasons.season_machine import KINDS, Seasons
from tests.seasons.steps import make_fund, make_nights, make_series, sell_gift_cards


@pytest.fixture
def programme(db, caplog):
    first = make_show(rows="A", per_row=6, standing=4, price=2000, production__title="Opening")
    venue = first.venue
    nights = [first, *make_nights(prices=[3000, 5000], venue=venue)]
    # One other date is dearer, and one cheaper.
    dates = [make_show(venue=venue, production=each.production, price=2200) for each in nights[:2]]
    fixture, later = make_show(venue=venue), make_nights(2, venue=venue)
    season = make_series(nights, price="80.00", exchange_until_hours=1)
    standing_pass = make_series(nights[:2], title="Pass", price="30.00", exchange_until_hours=1)
    standing_pass.prices.filter(zone__standing_capacity=None).delete()
    next_season = make_series(later, title="Next Fridays", price="40.00")
    sell_gift_cards()
    yield SimpleNamespace(
        nights=nights,
        fixture=fixture,
        shows=[*nights, *dates, fixture, later[0]],
        season=season,
        standing_pass=standing_pass,
        next_season=next_season,
        package=make_series(nights, title="Any two", price="35.01", package_size=2),
        package_minor=3501,
        fund=make_fund(),
        # Each series' price, split by what its nights cost alone.
        shares={
            series.id: dict(zip((each.id for each in shows), amounts, strict=True))
            for series, shows, amounts in [
                (season, nights, [1600, 2400, 4000]),
                (standing_pass, nights[:2], [1200, 1800]),
                (next_season, later, [2000, 2000]),
            ]
        },
    )
    # Sweeps log what goes wrong, and carry on.
    assert [each.getMessage() for each in caplog.get_records("call") if each.levelno >= logging.ERROR] == []


@short_and_long
def test_any_run_of_baskets_and_seasons_keeps_the_promises(programme, effort):
    seen = Counter()
    # The rarest need several steps in a row on one thing. The tour below has them all.
    explore(lambda: Seasons(programme, seen), seen, kinds=len(KINDS) - 6, effort=effort)


TOUR = """open_the_season 0; renew 0 1 pay; hold_season 1 7 open; start_basket 0 bo@example.com;
    answer_page -1 expired; answer_page 0 paid; hold_season 2 8 open; answer_page 0 declined;
    spend_card 2 0 0 pay; offer 0 1; decline 0; hold_package 0 0 2 drop; start_one 0; pass_deadlines 0;
    add_fixture 0 1; move 0 1; exchange 0 pay; exchange 1 pay; replace_code 0; refund_night 0 1;
    refund_item 0 300; refund_item 1 300; end_season -1; hold_package 1 1 5 pay; hold_season 2 2 open;
    cancel_night 2; answer_page 0 unheard; sweep; start_basket 0 ann@example.com; answer_page 0 paid"""


def test_one_run_with_every_kind_of_step_keeps_the_promises(programme):
    """A short random run cannot be sure to meet them all."""
    machine = Seasons(programme, seen := Counter())
    play(machine, TOUR, machine.the_promises_hold)
    assert set(seen) == KINDS
