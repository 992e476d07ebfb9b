"""A site of its own in a temporary folder, on loopback. It inherits no setting that could reach real data."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg

from ticketing.environment import private_cluster
from ticketing.errors import SiteError
from ticketing.programs import find_program
from ticketing.rehearsal.browser import HOST
from ticketing.serving.processes import Child, Program
from ticketing.serving.supervisor import STOP_SECONDS

INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONPATH")
# -P, or a package named `ticketing` in the current folder would be run instead.
TICKETING = [sys.executable, "-P", "-m", "ticketing"]
START_SECONDS = 180


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise SiteError(f"The scratch site's {what} did not start within {START_SECONDS} seconds.")
        time.sleep(0.1)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def is_healthy(port: int) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"http://{HOST}:{port}/healthz", timeout=5):
        return True
    return False


class ScratchSite:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self._stack = folder, stack
        self.port = free_port()
        self.log = folder / "site.log"
        self.cluster = stack.enter_context(private_cluster(folder / "home"))
        self.nodes: list[Child] = []
        self.helpers: list[Child] = []
        self.redis: Child | None = None
        self.redis_port = 0
        self.environment = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "TICKETING_HOME": str(folder / "home"),
            "SECRET_KEY": secrets.token_urlsafe(48),
            "SITE_URL": f"http://{HOST}:{self.port}",
            "PAYMENT_PROVIDER": "sandbox",
            "EMAIL_URL": "dummymail://",
        }

    def run(self, *arguments: str) -> Any:
        """Run a `ticketing` command with --json, and return what it printed."""
        return self._json_of([*TICKETING, *arguments, "--json"])

    def call(self, function: Callable[..., object], *values: object) -> Any:
        """Run a function with the site's settings. It takes plain values, and prints JSON."""
        return self._json_of(_calling(function, *values))

    def _json_of(self, command: list[str]) -> Any:
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if not done.stdout:
            raise SiteError(done.stderr.strip())
        return json.loads(done.stdout)

    def connect(self) -> psycopg.Connection[Any]:
        return psycopg.connect(self.cluster.url, autocommit=True, connect_timeout=5)

    def sql(self, statement: str, *values: object) -> list[Any]:
        with self.connect() as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else []

    def launch(self, name: str, command: list[str], **variables: str) -> Child:
        """Start a program that ends with the site, however that ends."""
        child = Program(name, command, env=self.environment | variables, output=self.log)
        child.start()
        self._stack.callback(_stop, child)
        return child

    def start_redis(self) -> bool:
        """False if Redis is not installed."""
        if not (program := find_program("redis-server")):
            return False
        self.redis_port = free_port()
        self.redis = self.launch(
            "Redis",
            [program, "--bind", HOST, "--port", str(self.redis_port), "--save", "", "--loglevel", "warning"],
        )
        self.helpers.append(self.redis)
        self.environment["REDIS_URL"] = f"redis://{HOST}:{self.redis_port}/0"
        wait_until(lambda: is_listening(self.redis_port), "Redis")
        return True

    def start(self, function: Callable[..., object], *values: object) -> Child:
        """As `call`, but it runs on beside the site."""
        return self.launch(function.__module__, _calling(function, *values), DATABASE_URL=self.cluster.url)

    def serve(self, *options: str, port: int = 0, **variables: str) -> None:
        port = port or self.port
        node = self.launch("site", [*TICKETING, "serve", "--port", str(port), *options], **variables)
        self.nodes.append(node)
        wait_until(lambda: is_healthy(port) or not node.is_running(), "web server")
        if not node.is_running():
            raise SiteError(f"The scratch site could not start: {self.log.read_text()[-500:]}")

    def processes(self) -> list[psutil.Process]:
        pids = [child.pid for child in [*self.nodes, *self.helpers]]
        return [process for pid in [*pids, self.cluster.pid] for process in family(pid)]


def _calling(function: Callable[..., object], *values: object) -> list[str]:
    code = f"from {function.__module__} import {function.__name__} as call; call(*{values!r})"
    return [*TICKETING, "shell", "--no-imports", "--command", code]


def family(pid: int | None) -> list[psutil.Process]:
    with suppress(psutil.Error):
        if pid:
            parent = psutil.Process(pid)
            return [parent, *parent.children(recursive=True)]
    return []


def _stop(child: Child) -> None:
    child.ask_to_stop()
    child.wait(STOP_SECONDS + 2)
    child.kill()


@contextmanager
def scratch_site() -> Iterator[ScratchSite]:
    with ExitStack() as stack:
        # In /tmp and searchable, because as root PostgreSQL runs as another user.
        folder = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="ticketing-scratch-", dir="/tmp"))
        )
        folder.chmod(0o711)
        (folder / "home").mkdir(mode=0o711)
        yield ScratchSite(folder, stack)


def memory_mb(processes: list[psutil.Process]) -> float:
    """Proportional set size, so that shared pages count once. Resident size where there is no such figure."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.rss)
    return total / 2**20
