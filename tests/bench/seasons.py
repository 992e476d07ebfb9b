"""A club's season: 20 matches in a ground of 12,000 seats, and renewal offers to 8,000 subscribers."""

import asyncio
import itertools
import subprocess
import sys
import time
from statistics import median

from tests.bench import scenarios
from tests.bench.halls import write_stadium

MATCHES, SUBSCRIBERS, HOLDS = 20, 8000, 96


def _series(bench, count, price=400):
    """Its address and id, and those of its matches."""
    # No hold runs out during the benchmark.
    matches = [bench.show("Ground", "--hold-seconds=3600") for _ in range(count)]
    shows = (f"--show={path.split('/')[-2]}" for path, _id in matches)
    made = bench.site.run("add_series", "--title=Season", *shows, f"--price={price}")
    return made["url"], made["id"], matches


def _free_pairs(bench, show_id, column, count):
    """Neighbours, from the end of the ground that has no subscribers."""
    free = f"SELECT {column} FROM bookings_place WHERE show_id = %s AND status = 'free'"
    ids = [each for (each,) in bench.site.sql(f"{free} ORDER BY seat_id DESC LIMIT %s", show_id, 2 * count)]
    return list(zip(ids[::2], ids[1::2], strict=True))


def _hold_pairs(bench, path, show_id, column="id", count=HOLDS, lanes=scenarios.BUYERS):
    pairs = _free_pairs(bench, show_id, column, count)
    return asyncio.run(scenarios.hold_seats(bench.port, path, pairs, lanes=lanes))


def measure_season(bench, runs):
    plan = write_stadium(bench.site.folder, blocks=20, tiers=1, rows=25, per_row=24)
    bench.site.run("import_plan", str(plan), "--venue=Ground")
    path, series_id, matches = _series(bench, MATCHES)
    for name, address in (("The series' page", path), ("A match's page", matches[0][0])):
        weights = (
            asyncio.run(scenarios.page_weight(bench.port, address + end)) for end in ("", "?section=0")
        )
        print(f"{f'{name}, and one section':<44}" + ", ".join(f"{each / 1000:.0f} KB" for each in weights))
        bench.measure(name, lambda address=address: scenarios.fetch(bench.port, address, 3))
    # In turns, as the machine drifts. The single holds are in the match whose free seats are read.
    (match, first), turns = matches[0], []
    for _run in range(runs):
        turns.append((_hold_pairs(bench, match, first), _hold_pairs(bench, path, first, "seat_id")))
    single, season = (median(each.per_second for each in results) for results in zip(*turns, strict=True))
    print(f"{'Hold of two seats in one match':<44}{single:>8,.0f} /s")
    print(f"{f'Hold of two seats in {MATCHES} matches':<44}{season:>8,.0f} /s")
    print(f"{'A season hold costs':<44}{single / season:>8.2f} times as much", flush=True)
    _measure_renewals(bench, series_id, matches)
    _measure_lapse(bench)


def _in_the_site(bench, *arguments):
    command = [sys.executable, "-m", "tests.bench.subscribers", *map(str, arguments)]
    subprocess.run(command, env=bench.site.environment, check=True)


def _measure_renewals(bench, series_id, matches):
    _path, previous, _matches = _series(bench, 2, price=0)
    _in_the_site(bench, "subscribe", previous, SUBSCRIBERS)
    began, sales = time.monotonic(), []
    _in_the_site(bench, "send_offers", series_id, previous)
    count = "SELECT count(*) FROM bookings_renewal WHERE status = %s"
    for path, show_id in itertools.cycle(matches):
        if not bench.site.sql(count, "waiting")[0][0]:
            break
        sales.append(_hold_pairs(bench, path, show_id, count=16, lanes=4))
        time.sleep(1)
    ((offered,),) = bench.site.sql(count, "offered")
    print(f"{f'Making {offered:,} renewal offers':<44}{time.monotonic() - began:>8.0f} s")
    usual, longest = median(each.p50_ms for each in sales), max(each.p99_ms for each in sales)
    waits = f"p50 {usual:.0f} ms, longest {longest:.0f} ms"
    print(f"{'Holds in the same matches meanwhile':<44}{16 * len(sales):>8,}  {waits}", flush=True)


def _measure_lapse(bench):
    bench.site.sql("UPDATE bookings_booking SET expires_at = now() WHERE channel = 'renewal'")
    began = time.monotonic()
    _in_the_site(bench, "tidy_up")
    print(f"{'Tidying up if they all lapse':<44}{time.monotonic() - began:>8.0f} s", flush=True)
