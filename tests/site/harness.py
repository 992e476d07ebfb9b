"""Runs the real `ticketing` command in subprocesses, on a scratch home.

with scratch_site() as site:
    site.run("add_show", ...)
    with site.serve(PAYMENT_PROVIDER="sandbox") as server:
        server.get("/")
"""

import http.client
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.postgres import scratch_folder
from ticketing.environment import private_cluster
from ticketing.rehearsal.scratch import INHERITED, free_port

TICKETING = str(Path(sys.executable).parent / "ticketing")
# Only ends a test that would otherwise hang.
PATIENCE_SECONDS = 120


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return result


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    group: int
    niceness: str
    command: str


def living_processes():
    columns = ["-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "nice=", "-o", "stat=", "-o", "args="]
    table = subprocess.run(["ps", "-A", "-ww", *columns], capture_output=True, text=True, check=True).stdout
    rows = [line.split(None, 5) for line in table.splitlines()]
    return [Process(*map(int, row[:3]), row[3], row[-1]) for row in rows if not row[4].startswith("Z")]


@contextmanager
def scratch_site(*, like=None):
    """A site with a home of its own. `like` is a stopped site to copy, which saves the first start."""
    with scratch_folder() as folder:
        site = Site(folder / "a home")
        if like:
            like.copy_to(site.home)
        try:
            yield site
        finally:
            if site.cluster.folder.exists():
                site.cluster.stop_if_unused()


class Site:
    python_path = ()

    def __init__(self, home):
        self.home = home
        self.cluster = private_cluster(home)

    def copy_to(self, home):
        """The site must be stopped."""
        subprocess.run(["cp", "-pR", self.home, home], check=True)

    def environment(self, **variables):
        # All else is dropped, so that a developer's own DATABASE_URL or Stripe key never gets here.
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        variables = {**inherited, "TICKETING_HOME": str(self.home), **variables}
        if self.python_path:
            folders = [*self.python_path, variables.get("PYTHONPATH")]
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        return variables

    def start(self, *arguments, **variables):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [TICKETING, *arguments], env=self.environment(**variables), text=True, **pipes
        )

    def run(self, *arguments, **variables):
        """Keyword arguments are environment variables."""
        return subprocess.run(
            [TICKETING, *arguments],
            env=self.environment(**variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    def sql(self, statement, parameters=None):
        with private_cluster(self.home) as cluster, psycopg.connect(cluster.url) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def serve(self, *arguments, command="serve", port=None, **variables):
        """Yields a `Server` that answers on a free port, and stops it afterwards."""
        port = port or free_port()
        with tempfile.NamedTemporaryFile(prefix="ticketing-output-") as output:
            process = subprocess.Popen(
                [TICKETING, command, "--port", str(port), "--workers", "1", *arguments],
                env=self.environment(**variables),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            server = Server(site=self, process=process, port=port, output_file=Path(output.name))
            try:
                wait_for(lambda: "Home:" in server.output or process.poll() is not None, "the site to start")
                assert process.poll() is None, server.output
                yield server
            finally:
                server.stop()


@dataclass
class Server:
    site: Site
    process: subprocess.Popen
    port: int
    output_file: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def output(self):
        return self.output_file.read_text()

    def request(self, method, path, *, body=None, headers=None):
        """The response, with its content as `.body`. Redirects are not followed."""
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        try:
            client.request(method, path, body=body, headers=headers or {})
            response = client.getresponse()
            response.body = response.read()
            return response
        finally:
            client.close()

    def get(self, path, *, headers=None):
        return self.request("GET", path, headers=headers)

    def is_healthy(self):
        try:
            return self.get("/healthz").status == 200
        except (OSError, http.client.HTTPException):
            return False

    def children(self, word=""):
        """The processes that `serve` itself started, whose command line has the word."""
        return [
            each for each in living_processes() if each.parent == self.process.pid and word in each.command
        ]

    def stop(self, number=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(number)
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
