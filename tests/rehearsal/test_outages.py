import asyncio
from types import SimpleNamespace

import psycopg
import pytest
from django.db import OperationalError

from ticketing.errors import SiteError
from ticketing.rehearsal import faults
from ticketing.rehearsal.history import Failed, History
from ticketing.rehearsal.season.staff import noting_failures


@pytest.mark.parametrize(("expects_outages", "breaches"), [(True, 0), (False, 1)])
def test_a_lost_connection_is_a_breach_unless_outages_are_planned(
    transactional_db, tmp_path, expects_outages, breaches
):
    history = History(tmp_path / "history")
    with noting_failures(history, "Staff", expects_outages=expects_outages):
        raise OperationalError("the connection is lost")
    assert len(history.read().of(Failed)) == breaches


def test_a_database_that_never_comes_back_ends_the_rehearsal(monkeypatch, tmp_path):
    monkeypatch.setattr(faults, "START_SECONDS", 0.3)
    site = SimpleNamespace(redis=None, sql=lambda _statement: psycopg.connect(host=str(tmp_path)))
    step_clock = faults.Faults(site, None, None, None, 1).actions["clock stepped back and forward"]
    with pytest.raises(SiteError, match="did not come back"):
        asyncio.run(step_clock())
