"""A private PostgreSQL cluster that runs for as long as some process uses it.

Each user holds `users.lock` shared. Joining, starting, stopping and every look at `users.lock` happen
under `control.lock`, so nobody joins between the last user's look and the stop. Only joining makes these
files: the keeper outlives the last user by a moment, when the folder may be being deleted.
"""

import fcntl
import hashlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO, Self

from ticketing import filelocks
from ticketing.errors import SiteError
from ticketing.postgres import account
from ticketing.postgres.programs import find_programs

NAME = "ticketing"
# The port only names the socket file: the server does not listen on TCP.
PORT = 5432
# Room for 16 web workers, the task cluster and commands, or for a race test beside a live server.
MAX_CONNECTIONS = 200
# A socket's path may have 103 bytes on macOS, and its file name takes 14.
LONGEST_SOCKET_FOLDER = 85
# After a kill -9 the old server's processes keep its lock file valid until they notice.
RETRY_SECONDS = 15
# Replaying the write-ahead log after a crash can be slow.
START_SECONDS = 300
STOP_SECONDS = 30
POLL_SECONDS = 0.02


class Cluster:
    """`with Cluster(folder) as cluster:` makes it if need be and keeps it up at `cluster.url`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self.users_lock = self.folder / "users.lock"
        self._membership: IO[str] | None = None

    @property
    def socket_folder(self) -> Path:
        inside = self.folder / "socket"
        if re.fullmatch(r"[\w/.-]+", str(inside), re.ASCII) and len(str(inside)) <= LONGEST_SOCKET_FOLDER:
            return inside
        return Path("/tmp") / f"ticketing-{hashlib.sha256(bytes(self.folder)).hexdigest()[:16]}"

    @property
    def url(self) -> str:
        return f"postgres://{NAME}@/{NAME}?host={self.socket_folder}&port={PORT}"

    @property
    def pid(self) -> int | None:
        """The server's process id, while it runs."""
        status = self._status()
        return int(status[0]) if status else None

    def program(self, name: str) -> Path:
        """The path of `pg_dump`, `psql` and so on, in the version that matches the data."""
        version = self.data / "PG_VERSION"
        return find_programs(major=int(version.read_text()) if version.exists() else None) / name

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._control(create=True):
            self._membership = self.users_lock.open("a")
            fcntl.flock(self._membership, fcntl.LOCK_SH)
        try:
            self.ensure_running()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        if self._membership:
            # Closing is not enough while a fork of this process has the file open.
            fcntl.flock(self._membership, fcntl.LOCK_UN)
            self._membership.close()
            self._membership = None
        self.stop_if_unused()

    def ensure_running(self) -> None:
        """Starts the server if it is down. Call it inside the `with` block."""
        with self._control():
            if self._is_ready():
                return
            self.folder.chmod(0o711)
            account.require_reachable(self.folder)
            if not self.data.exists():
                self._create()
            self._start()

    def stop_if_unused(self) -> bool:
        with self._control():
            if filelocks.is_held(self.users_lock):
                return False
            self._stop()
            if self.socket_folder.parent != self.folder:
                with suppress(OSError):
                    self.socket_folder.rmdir()
            return True

    def server_command(self) -> list[str]:
        options = {
            "listen_addresses": "",
            "port": PORT,
            "unix_socket_directories": self.socket_folder,
            "max_connections": MAX_CONNECTIONS,
            "timezone": "UTC",
            "log_checkpoints": "off",
            # Statements and the details of errors carry booking tokens.
            "log_min_error_statement": "panic",
            "log_error_verbosity": "terse",
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        return [str(self.program("postgres")), "-D", str(self.data), *flags]

    def _control(self, *, create: bool = False) -> AbstractContextManager[None]:
        return filelocks.exclusive(self.folder / "control.lock", create=create)

    def _status(self) -> list[str]:
        """The lines of the server's pid file. That outlives a killed server, so ask the socket first."""
        try:
            with socket.socket(socket.AF_UNIX) as probe:
                probe.settimeout(5)
                probe.connect(str(self.socket_folder / f".s.PGSQL.{PORT}"))
            if self.socket_folder.lstat().st_uid != account.server_account()[0]:
                return []
            return [line.strip() for line in (self.data / "postmaster.pid").read_text().splitlines()]
        except OSError:
            return []

    def _is_ready(self) -> bool:
        return self._status()[-1:] == ["ready"]

    def _create(self) -> None:
        """Builds the cluster aside and moves it into place, so that a kill leaves no half of one."""
        for abandoned in self.folder.glob("new-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        initdb, postgres = self.program("initdb"), self.program("postgres")
        draft = Path(tempfile.mkdtemp(prefix="new-", dir=self.folder))
        account.make_server_folder(draft)
        # Trust is safe: the only way in is a socket in a private folder.
        _run(initdb, "-D", draft, "-U", NAME, "--auth=trust", "--encoding=UTF8", f"--locale={_locale()}")
        _run(
            postgres, "--single", "-D", draft, "--exit_on_error=on", "postgres", sql=f"CREATE DATABASE {NAME}"
        )
        draft.rename(self.data)

    def _start(self) -> None:
        self.program("postgres")  # A missing version is explained here, where the operator sees it.
        account.make_server_folder(self.socket_folder)
        began = time.monotonic()
        keeper = self._launch_keeper()
        while not self._is_ready():
            waited = time.monotonic() - began
            failed = keeper.poll() is not None
            if waited > (RETRY_SECONDS if failed and not self._status() else START_SECONDS):
                reason = _last_line(self.log.read_text(errors="replace"))
                raise SiteError(f"PostgreSQL did not start. {self.log} ends with: {reason}")
            if failed:
                time.sleep(0.25)
                keeper = self._launch_keeper()
            time.sleep(POLL_SECONDS)

    def _launch_keeper(self) -> subprocess.Popen[bytes]:
        self.log.touch(mode=0o600)
        with self.log.open("a") as log:
            # A session of its own: Ctrl-C on one user must not stop the server under the others.
            return subprocess.Popen(
                [sys.executable, "-m", "ticketing.postgres.keeper", self.folder],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=Path(__file__).parents[2],
                start_new_session=True,
            )

    def _stop(self) -> None:
        pid = self.pid
        if pid is None:
            return
        for request in (signal.SIGINT, signal.SIGQUIT):  # PostgreSQL's fast, then immediate, shutdown
            deadline = time.monotonic() + STOP_SECONDS
            with suppress(ProcessLookupError):
                os.kill(pid, request)
            while time.monotonic() < deadline:
                if not (self.data / "postmaster.pid").exists() or not _is_alive(pid):
                    return
                time.sleep(POLL_SECONDS)
        raise SiteError(f"PostgreSQL (process {pid}) did not stop. See {self.log}.")


def _locale() -> str:
    """A locale that is always there and knows the cases of letters beyond ASCII, for staff searches."""
    return "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"


def _run(*command: str | Path, sql: str = "") -> None:
    result = subprocess.run(command, input=sql, capture_output=True, text=True, **account.as_server())
    if result.returncode:
        raise SiteError(f"PostgreSQL could not make its cluster: {' '.join(result.stderr.split())}")


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
