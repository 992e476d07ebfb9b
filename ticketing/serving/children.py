"""How the web server and the task cluster are run."""

import ctypes
import gc
import logging
import os
import re
import resource
from contextlib import suppress
from copy import deepcopy
from functools import partial
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.urls import get_resolver
from granian import Granian
from granian.constants import HTTPModes, Interfaces, Loops
from granian.http import HTTP1Settings
from granian.log import LogLevels
from setproctitle import getproctitle

from bookings.payments.providers import get_provider
from ticketing.environment import WAITING_THREADS, WEB_THREADS, add_pool, usable_cores
from ticketing.serving.address import Address
from ticketing.serving.processes import Child, Fork

logger = logging.getLogger(__name__)

# Beyond this many workers, a bigger machine's other cores are better left to PostgreSQL.
MOST_DEFAULT_WORKERS = 8
# For the task cluster, commands and PostgreSQL's own reserve.
SPARE_DATABASE_CONNECTIONS = 15
# Each waiting browser keeps a connection open, and each connection is an open file.
WANTED_OPEN_FILES = 65_536
SPARE_OPEN_FILES = 128
# How long a connection may take over the next request's headers. A proxy must drop idle ones sooner.
IDLE_SECONDS = 30
# In a rush, selling comes before sending mail.
TASK_NICENESS = 10
SHARED_MODULES = ["bookings.tasks", "bookings.tickets.pdf.tickets", "django_q.cluster", "psycopg_pool"]
M_ARENA_MAX = -8


def choose_workers(*, asked: int | None) -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('max_connections')::integer")
        (allowed,) = cursor.fetchone()
    fitting = max(1, (allowed - SPARE_DATABASE_CONNECTIONS) // WEB_THREADS)
    if asked is None:
        return min(len(usable_cores()), MOST_DEFAULT_WORKERS, fitting)
    if asked > fitting:  # only a warning, as PgBouncer may make up the difference
        logger.warning("PostgreSQL's max_connections (%d) is enough for only %d workers.", allowed, fitting)
    return asked


def load_shared_code() -> None:
    """Call it before the children start, so that they share one copy."""
    get_resolver().url_patterns  # noqa: B018
    for module in SHARED_MODULES + (["redis"] if settings.REDIS_URL else []):
        import_module(module)
    if settings.PAYMENT_PROVIDER:
        get_provider(settings.PAYMENT_PROVIDER)
    gc.collect()
    # The collector writes to all that it looks at, which would copy those pages into each child.
    gc.freeze()
    with suppress(AttributeError):  # not glibc
        allocator = ctypes.CDLL(None)
        allocator.malloc_trim(0)
        # Else each thread gets a heap of its own, though only one runs Python at a time.
        allocator.mallopt(M_ARENA_MAX, 2)


def web_server(*, address: Address, workers: int) -> Child:
    def serve() -> None:
        os.environ["PGAPPNAME"] = "ticketing web"
        add_pool(connections.settings[DEFAULT_DB_ALIAS])
        del connections[DEFAULT_DB_ALIAS]
        Granian(
            "ticketing.asgi:application",
            interface=Interfaces.ASGINL,
            # With asyncio's own loop, the quickest pages were about a fifth slower.
            loop=Loops.uvloop,
            address=str(address.ip),
            port=address.port,
            http=HTTPModes.http1,
            websockets=False,
            workers=workers,
            http1_settings=HTTP1Settings(header_read_timeout=IDLE_SECONDS * 1000),
            backlog=4096,
            # granian counts connections here, idle ones too, and accepts no more above it.
            backpressure=max(raise_open_file_limit() - SPARE_OPEN_FILES, WEB_THREADS + WAITING_THREADS),
            respawn_failed_workers=True,
            respawn_interval=0.5,
            workers_kill_timeout=5,
            log_level=LogLevels.error,
            log_dictconfig=deepcopy(settings.LOGGING),
        ).serve(target_loader=partial(_load_worker, workers))

    return Fork("web server", serve)


def _load_worker(workers: int, target: str) -> Any:
    """With a worker per core, each keeps to its own. Its threads take turns, and so find a warm cache."""
    cores = usable_cores()
    number = re.search(r"worker-(\d+)", getproctitle())
    if number and len(cores) == workers and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {cores[int(number[1]) - 1]})
    with suppress(AttributeError, OSError):  # not Linux
        # Else a thread that is woken interrupts the one that has the GIL, only to wait for it.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    return resolve_name(target)


def task_cluster() -> Child:
    def work() -> None:
        os.nice(TASK_NICENESS)
        os.register_at_fork(after_in_child=_name_connections)
        call_command("qcluster", skip_checks=True)

    return Fork("task cluster", work)


def _name_connections() -> None:
    """So that PostgreSQL's list of sessions says which task worker each belongs to."""
    os.environ["PGAPPNAME"] = f"ticketing tasks {os.getpid()}"


def raise_open_file_limit() -> int:
    """Returns the limit that children will inherit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, WANTED_OPEN_FILES)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    except (ValueError, OSError):
        return soft
    return wanted
