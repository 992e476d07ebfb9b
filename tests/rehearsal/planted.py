"""`python -m tests.rehearsal.planted PLANT OPTIONS` is `ticketing rehearse` on a site that has that fault."""

import sys

from tests.rehearsal.plants import PLANTS
from ticketing import cli
from ticketing.rehearsal.scratch import ScratchSite

if __name__ == "__main__":
    plant, serve = PLANTS[sys.argv[1]], ScratchSite.serve

    def plant_and_serve(site, *options, **more):
        site.sql(plant)
        serve(site, *options, **more)

    ScratchSite.serve = plant_and_serve
    sys.argv[1] = "rehearse"
    sys.exit(cli.main())
