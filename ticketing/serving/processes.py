"""Child processes that end with this one, even when it is killed."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

# Waits for our end of a pipe to close, as it does even on kill -9, then kills its own group.
GUARD = ["/bin/sh", "-c", "read line; kill -s KILL 0"]
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

_lifelines: set[IO[bytes]] = set()


class Child(ABC):
    """A process and all that it forks, in a process group of their own."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.started_at = 0.0
        self.pid: int | None = None
        self._guard: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def _launch(self, group: int) -> int:
        """Returns the process id."""

    @abstractmethod
    def wait(self, seconds: float | None) -> bool:
        """Whether the process ended within that time."""

    def start(self) -> None:
        self.started_at = time.monotonic()
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0)
        assert self._guard.stdin
        _lifelines.add(self._guard.stdin)
        self.pid = self._launch(self._guard.pid)

    def is_running(self) -> bool:
        return self.pid is not None and not self.wait(0)

    def ask_to_stop(self) -> None:
        # Only the parent: django-q2 hangs when its whole group gets the signal.
        if self.pid and self.is_running():
            os.kill(self.pid, signal.SIGTERM)

    def kill(self) -> None:
        if self._guard and self._guard.stdin:
            # The guard has not been waited for, so the group's id cannot have been reused.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            _lifelines.remove(self._guard.stdin)
            self._guard.communicate()
        if self.pid:
            self.wait(None)
        self._guard = self.pid = None


class Program(Child):
    """All that it prints goes to the `output` file."""

    def __init__(self, name: str, command: list[str], *, env: dict[str, str], output: Path) -> None:
        super().__init__(name)
        self.command, self.env, self.output = command, env, output

    def _launch(self, group: int) -> int:
        with self.output.open("a") as output:
            self._process = subprocess.Popen(
                self.command,
                env=self.env,
                cwd=self.output.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=group,
            )
        return self._process.pid

    def wait(self, seconds: float | None) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None


class Fork(Child):
    """Runs a function in a copy of this process, which shares the memory of all that is loaded."""

    def __init__(self, name: str, work: Callable[[], None]) -> None:
        super().__init__(name)
        self._work = work

    def _launch(self, group: int) -> int:
        self._process = multiprocessing.get_context("fork").Process(target=self._run, args=[group])
        self._process.start()
        assert self._process.pid
        # The child does this too. Either may be first to need it.
        with suppress(ProcessLookupError):
            os.setpgid(self._process.pid, group)
        return self._process.pid

    def _run(self, group: int) -> None:
        os.setpgid(0, group)
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        for lifeline in _lifelines:
            lifeline.close()
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        self._work()

    def wait(self, seconds: float | None) -> bool:
        # With a time limit, `join` would wait for the grandchildren too.
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        while self._process.is_alive() and time.monotonic() < deadline:
            time.sleep(0.01)
        return not self._process.is_alive()
