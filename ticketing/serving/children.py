"""How the web server and the task cluster are run."""

import logging
import os
import resource
import sys

from django.conf import settings
from django.db import connection

from ticketing.environment import WAITING_THREADS, WEB_THREADS
from ticketing.serving.address import Address
from ticketing.serving.supervisor import Child

logger = logging.getLogger(__name__)

# Beyond this many workers, a bigger machine's other cores are better left to PostgreSQL.
MOST_DEFAULT_WORKERS = 8
# For the task cluster, commands and PostgreSQL's own reserve.
SPARE_DATABASE_CONNECTIONS = 15
# Each waiting browser keeps a connection open, and each connection is an open file.
WANTED_OPEN_FILES = 65_536
SPARE_OPEN_FILES = 128
# In a rush, selling comes before sending mail.
TASK_NICENESS = 10


def choose_workers(*, asked: int | None) -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('max_connections')::integer")
        (allowed,) = cursor.fetchone()
    fitting = max(1, (allowed - SPARE_DATABASE_CONNECTIONS) // WEB_THREADS)
    if asked is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, MOST_DEFAULT_WORKERS, fitting)
    if asked > fitting:  # only a warning, as PgBouncer may make up the difference
        logger.warning("PostgreSQL's max_connections (%d) is enough for only %d workers.", allowed, fitting)
    return asked


def web_server(*, address: Address, workers: int) -> Child:
    options = {
        "interface": "wsgi",
        "host": address.ip,
        "port": address.port,
        "http": 1,
        "workers": workers,
        "blocking-threads": WEB_THREADS + WAITING_THREADS,
        "backlog": 4096,
        # granian counts connections here, idle ones too, and accepts no more above it.
        "backpressure": max(raise_open_file_limit() - SPARE_OPEN_FILES, WEB_THREADS + WAITING_THREADS),
        "respawn-interval": 0.5,
        "workers-kill-timeout": 5,
        "log-level": "error",
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    command = [sys.executable, "-m", "granian", *flags, "--no-ws", "--respawn-failed-workers"]
    return _child("web server", [*command, "ticketing.wsgi:application"], role="web")


def task_cluster() -> Child:
    command = ["nice", "-n", str(TASK_NICENESS), sys.executable, "-m", "django", "qcluster", "--skip-checks"]
    return _child("task cluster", command, role="tasks")


def _child(name: str, command: list[str], *, role: str) -> Child:
    env = {
        **os.environ,
        "TICKETING_HOME": str(settings.HOME),
        "TICKETING_PROCESS": role,
        "SITE_URL": settings.SITE_URL,
        # glibc would give each thread a heap of its own, though only one runs Python at a time.
        "MALLOC_ARENA_MAX": "2",
    }
    return Child(name=name, command=command, env=env, cwd=settings.BASE_DIR)


def raise_open_file_limit() -> int:
    """Returns the limit that children will inherit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, WANTED_OPEN_FILES)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    except (ValueError, OSError):
        return soft
    return wanted
