"""A pytest plugin with real sites for any test. The first start is paid for once, and copied."""

import os
from pathlib import Path

import pytest

from tests.site.harness import Site, scratch_site
from ticketing import filelocks


def pytest_configure():
    # Not in the harness, as the benchmarks use that too and must time the commands as they are.
    Site.python_path = [str(Path(__file__).with_name("startup"))]


@pytest.fixture(scope="session")
def started_once(tmp_path_factory):
    """A stopped site that `serve` has run on. Copy it with `scratch_site(like=...)`; do not start it."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    home = shared / "started-once"
    with filelocks.exclusive(shared / "started-once.lock"):
        if not home.exists():
            with scratch_site() as site:
                with site.serve("--no-tasks"):
                    pass
                site.copy_to(home)
    return Site(home)


@pytest.fixture
def real_site(started_once):
    """A migrated, empty, stopped site of this test's own."""
    with scratch_site(like=started_once) as site:
        yield site


@pytest.fixture
def real_server(real_site):
    """`ticketing serve` with the sandbox provider and the task cluster, on a free port."""
    with real_site.serve(PAYMENT_PROVIDER="sandbox") as server:
        yield server
