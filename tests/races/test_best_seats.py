import pytest

from bookings.inventory.catalog import get_catalog
from bookings.orders.choices import Asked
from bookings.orders.seats import hold_best_seats
from tests.helpers import make_show, new_buyer
from tests.onsale.processes import race_processes

SIZES = [2, 3, 4, 5, 6] * 20


@pytest.mark.parametrize("snapshot_seconds", [0, 1])
@pytest.mark.parametrize(("rows", "room_for_all"), [("ABCDEFGHIJKLMNOPQRST", True), ("ABCDEFGH", False)])
def test_100_parties_at_once_sit_together_while_such_blocks_exist(
    sound, settings, snapshot_seconds, rows, room_for_all
):
    settings.SNAPSHOT_SECONDS = snapshot_seconds
    show = make_show(rows=rows, per_row=30)
    catalog = get_catalog(show.slug)

    def party(index):
        asked = Asked(tuple(catalog.zones), {None: SIZES[index]})
        return hold_best_seats(catalog=catalog, buyer=new_buyer(), asked=asked).id

    results = race_processes(party, len(SIZES), threads=12)

    seats, owners = {}, {row: [" "] * 30 for row in rows}
    for booking, row, number in show.places.exclude(booking=None).values_list(
        "booking", "seat__row", "seat__number"
    ):
        seats.setdefault(booking, []).append((row, int(number)))
        owners[row][int(number) - 1] = "x"
    longest_free = max(len(stretch) for row in owners.values() for stretch in "".join(row).split("x"))
    for size, result in zip(SIZES, results, strict=True):
        if isinstance(result, str):
            assert (result in ("SoldOut", "NotTogether"), size > longest_free) == (True, True), result
        else:
            row, first = min(seats[result])
            assert sorted(seats[result]) == [(row, first + step) for step in range(size)]
    assert (len(seats) == len(SIZES)) == room_for_all
