"""Random and scripted seasons on the machines in money_machine.py and those built on it."""

import pytest
from hypothesis import seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests import machines
from tests.machines import LONG, MAX_SEEDS, explore, short_and_long
from tests.orders import steps
from tests.orders.invoice_machine import INVOICE_KINDS
from tests.orders.money_machine import KINDS
from tests.orders.money_model import PERCENT_OFF, PRICES, RESALE_PERCENTS, SEATS
from tests.orders.resale_machine import RESALE_KINDS, SeasonWithResales
from tests.resale.steps import resale_show

# Sales of listed places in a random run. Its openings make none.
LEAST_RESOLD = 4


def explore_seasons(new_machine, seen, effort):
    """The rarest kinds need four steps in a row on one payment. The tours below have them all."""
    if effort is LONG:
        explore(new_machine, seen, kinds=len(KINDS | INVOICE_KINDS | RESALE_KINDS) - 15, effort=effort)
    else:
        # These seasons open with more, so they need fewer steps.
        explore(new_machine, seen, kinds=len(KINDS), effort=settings(effort, stateful_step_count=24))


@pytest.fixture
def new_season(db):
    shows = [
        resale_show(percent, rows="A", per_row=len(SEATS), price=price, cancel_until_hours=1)
        for price, percent in zip(PRICES, RESALE_PERCENTS, strict=True)
    ]
    code = steps.make_code(percent_off=PERCENT_OFF)
    return lambda seen: SeasonWithResales(shows, code, seen)


@short_and_long
def test_any_season_matches_the_model_and_passes_the_audit(new_season, effort):
    seen, seasons = set(), []

    def remembered():
        seasons.append(new_season(seen))
        return seasons[-1]

    def resold():
        return [each for season in seasons for each in season.books.listings if each.state == "sold"]

    explore_seasons(remembered, seen, effort)
    # One seed's reach varies with the modules that are loaded. This is seldom needed.
    for number in range(MAX_SEEDS, 2 * MAX_SEEDS):
        if len(resold()) < LEAST_RESOLD:
            run_state_machine_as_test(seed(number)(remembered), settings=effort)
    assert len(resold()) >= LEAST_RESOLD


def play(season, story):
    machines.play(season, story, season.the_tables_match_the_model)


TOUR = """sell_card 3000 cash; buy 0 3 2 online 1 0; refund 1 amount 300 1; exchange 0 1 0 cash;
    exchange 1 0 1 pay_link; exchange -1 0 0 terminal; exchange -1 2 1 terminal; exchange -1 1 1 pay_link;
    exchange -1 3 1 keep_price; refund -1 buyer 0 0; attend 0 1; attend 0 0; send 1; attend 0 1; attend 0 0;
    refund_in_dashboard 0 200; refund_in_dashboard 0 100000; buy 0 2 1 twice 0; refund_in_dashboard -1 2400;
    send 1; open_dispute -1; attend -1 0; decide_dispute 0 0; buy 0 2 1 link 0; refund -1 ticket 0 1;
    open_dispute -1; send 0; decide_dispute 0 1; refund -1 amount 300 1; decide_dispute 0 0;
    buy 0 2 1 late 0; buy 1 1 1 comp 0; exchange -1 2 1 cash; buy 1 1 1 terminal 0; hear_of_late_payment 0;
    buy 2 2 1 late 1; hear_of_late_payment 0; refund -1 booking 0 1; buy 0 1 2 cash 0;
    exchange -1 1 0 pay_link 1; exchange -1 2 1 cash; refund -1 amount 300 1;
    sell_card 9000 terminal; pay_card_out 1 400 cash; buy 3 1 1 online 0 1;
    cancel_show 0; send 0"""


def test_one_season_with_every_kind_of_step_matches_the_model(new_season):
    """A short random run cannot be sure to meet them all."""
    play(new_season(seen := set()), TOUR)
    assert seen == KINDS


INVOICE_TOUR = """import_card 6000; sell_on_invoice 0 1 0 0 0 0; sell_on_invoice 1 2 1 1 1 0;
    pay_invoice 0 slip transfer; pay_invoice 0 part transfer; pay_link 0 0; pay_link 0 0;
    change_numbers 0 5; pay_invoice 0 part cash; hear_of_link 0; hear_of_link 0; sweep_invoices;
    change_numbers -1 1; pay_link 0 1; open_dispute -1; decide_dispute 0 1; pay_invoice 0 more transfer;
    decide_dispute 0 0; change_numbers -1 2; take_payment_back -1 600; pay_invoice 0 all terminal;
    exchange 1 3 0 cash; refund 1 amount 300 1; attend 0 0; import_tickets 0 1800; ask_for_invoice -1;
    exchange -1 1 0 cash; refund -1 ticket 0 1; buy 2 1 2 online 0; ask_for_invoice -1; import_tickets 2 4400;
    cancel_show 2; attend -1 0; sweep_invoices; send 0; sell_as_agent 0 1; ask_for_invoice -1;
    refund -1 amount 300 1; exchange -1 1 0 cash; refund -1 booking 0 1; attend -1 0; sweep_invoices"""


def test_one_with_every_kind_of_invoiced_and_imported_money_matches_the_model(new_season):
    play(new_season(seen := set()), INVOICE_TOUR)
    assert seen >= INVOICE_KINDS


def test_a_refund_that_a_lost_dispute_had_paid_is_owed_again_if_the_dispute_is_won_after_all(new_season):
    story = (
        "buy 0 1 1 online 0; refund 0 amount 300 1; open_dispute 0; decide_dispute 0 1; decide_dispute 0 0"
    )
    play(new_season(set()), story)


def test_the_money_of_a_dispute_won_after_all_follows_tickets_that_were_exchanged_meanwhile(new_season):
    story = "buy 0 1 1 online 0; open_dispute 0; decide_dispute 0 1; exchange 0 3 1 cash; decide_dispute 0 0"
    play(new_season(set()), story)


def test_a_discount_outlasts_a_move_to_a_cheaper_show_at_the_price_paid(new_season):
    play(new_season(set()), "buy 1 1 1 cash 1; exchange 0 0 1 keep_price; exchange 0 1 1 cash")


RESALE_TOUR = """sell_card 1000 cash; buy 0 1 2 online 0 0; list_tickets 0 1 1; buy 0 1 1 cash 0;
    buy_listed 0 withdraw; withdraw 0; list_tickets 0 0 0; buy 0 1 1 late 1; hear_of_late_payment 0;
    list_tickets -1 0 0; buy 0 1 1 comp 0; list_tickets -1 0 1; buy 0 1 1 terminal 0 1;
    list_tickets -1 0 0; exchange -1 1 0 cash; exchange 0 0 0 cash; return_fees 0 1;
    import_tickets 3 1800; list_tickets -1 1 0; exchange 0 3 1 cash; sell_on_invoice 3 1 0 1 0;
    list_tickets -1 0 0; pay_invoice 0 all transfer; sweep_invoices; list_tickets -1 1 1; withdraw -1;
    buy_listed 0 nothing; buy 3 1 1 terminal 0; list_tickets -1 0 0; change_numbers 0 0;
    list_tickets -1 0 0; buy_listed 0 scan; list_tickets -1 0 0; exchange -1 1 0 cash;
    list_tickets 0 0 0; buy_listed 0 refund; list_tickets 0 0 0; cancel_show 3; sweep_invoices; send 0;
    buy 1 1 1 cash 0; list_tickets -1 0 0; sell_as_agent 1 0; list_tickets -1 0 0; buy 1 1 1 cash 0"""


def test_one_with_every_way_to_resell_matches_the_model(new_season):
    season = new_season(seen := set())
    # The checks cost more than the steps, so they come once a line.
    for line in RESALE_TOUR.splitlines():
        machines.play(season, line.rstrip(";"))
        season.the_tables_match_the_model()
    assert RESALE_KINDS - seen == set()


@pytest.mark.parametrize(
    "story",
    [
        pytest.param("open_dispute 0; buy_listed 0 nothing; decide_dispute 0 0; send 0", id="open, then won"),
        pytest.param(
            "buy_listed 0 nothing; open_dispute 0; decide_dispute 0 1; decide_dispute 0 0", id="later"
        ),
        pytest.param(
            "open_dispute 0; decide_dispute 0 1; buy_listed 0 nothing; decide_dispute 0 0", id="lost"
        ),
        pytest.param(
            "buy_listed 0 nothing; refund_in_dashboard 0 100000; buy_listed 0 nothing", id="dashboard"
        ),
    ],
)
def test_a_sellers_credit_and_fee_match_the_model_when_their_payment_goes_back_another_way(new_season, story):
    season = new_season(set())
    play(season, f"buy 0 1 2 online 0; list_tickets 0 1 1; {story}")
    assert season.books.listings[0].state == "sold"


@pytest.mark.parametrize("last", ["buy_listed 0 nothing", "cancel_show 0", "withdraw 1; exchange 0 3 1 cash"])
def test_the_last_ticket_of_a_booking_that_is_short_of_money_leaves_an_earlier_fee(new_season, last):
    season = new_season(set())
    machines.play(
        season, "buy 0 1 2 cash 0; list_tickets 0 1 0; buy_listed 0 nothing; refund 0 amount 1100 1"
    )
    play(season, last)
    seller = season.books.sales[0]
    assert (seller.seats, season.books.held_by(seller).total()) == ([], seller.fees)
