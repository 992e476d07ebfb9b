"""The fast mode: `python -m tests.soak --buyers 1000000`. See docs/contributing.md."""

import argparse
import json
import os
import signal
import sys
import time
from collections import Counter

import django

from tests.rehearsal.plants import PLANTS
from ticketing.rehearsal.scratch import scratch_site

BUYERS_PER_SEASON = 20_000


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--buyers", type=int, default=BUYERS_PER_SEASON)
    parser.add_argument("--seed", type=int, default=1, help="of the first season; the next has the next")
    parser.add_argument("--plant", choices=PLANTS, action="append", default=[], help="to see it being caught")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.buyers < 1:
        parser.error("--buyers must be at least 1")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    totals, breaches, began = Counter(), [], time.monotonic()
    with scratch_site() as site:
        site.environment |= {"SANDBOX_FAILURE_RATE": "0.03", "LEASE_SECONDS": "2"}
        os.environ.clear()
        os.environ.update(site.environment, DJANGO_SETTINGS_MODULE="ticketing.settings")
        django.setup()
        from tests.soak import seasons

        seasons.make_template(site, buyers=min(options.buyers, BUYERS_PER_SEASON))
        for seed, done in enumerate(range(0, options.buyers, BUYERS_PER_SEASON), options.seed):
            buyers = min(options.buyers - done, BUYERS_PER_SEASON)
            counts, breaches = seasons.sell(site, seed, buyers, [PLANTS[each] for each in options.plant])
            totals.update(counts | {"seasons": 1})
            verdict = f"{len(breaches)} breaches" if breaches else "no breach"
            so_far = f"{totals['buyers']:,} buyers in {time.monotonic() - began:,.0f} s"
            print(f"Season {seed}: {verdict}. So far {so_far}.", file=sys.stderr, flush=True)
            if breaches:
                print(site.log.read_text()[-5000:], file=sys.stderr)
                break
    if options.json:
        print(json.dumps({"counts": totals, "breaches": breaches}))
    else:
        print(*(f"{count:>12,}  {name}" for name, count in totals.items()), sep="\n")
        print(*(f"BREACH: {each}" for each in breaches), sep="\n") if breaches else print("No breach.")
    return bool(breaches)


if __name__ == "__main__":
    sys.exit(main())
