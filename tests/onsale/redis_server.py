"""A real Redis on loopback, and the things that go wrong with one."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from bookings import redis_store
from tests.site.harness import PATIENCE_SECONDS, free_port, wait_for


class RedisServer:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.from_url(self.url, retry=Retry(NoBackoff(), 0), decode_responses=True)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder, "--save", ""]
        self.process = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)
        wait_for(self._answers, "Redis to start")

    def _answers(self):
        assert self.process.poll() is None, "Redis could not start."
        try:
            return self.client.info("server")["process_id"] == self.process.pid and self.client.ping()
        except redis.ConnectionError:
            return False

    def flush(self):
        self.client.flushall()
        self.client.script_flush()

    def save(self):
        self.client.save()

    def kill(self):
        """Also works from a forked process."""
        os.kill(self.process.pid, signal.SIGKILL)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """With what `save` last wrote, if anything. The site tries it again at once."""
        self.stop()
        self.start()
        forget_redis()

    @contextmanager
    def frozen(self):
        """It takes connections and answers nothing. Afterwards it runs what was sent meanwhile."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


def forget_redis():
    """Drop the site's connections, and its memory of failures."""
    redis_store._resting_until.clear()
    redis_store._script.cache_clear()
    redis_store._client.cache_clear()


@pytest.fixture
def redis_server(settings, monkeypatch, tmp_path):
    # A busy machine is no timeout. Tests of timeouts set their own.
    monkeypatch.setattr(redis_store, "TIMEOUT_SECONDS", PATIENCE_SECONDS)
    server = RedisServer(tmp_path)
    try:
        server.start()
        settings.REDIS_URL = server.url
        yield server
    finally:
        server.stop()
        forget_redis()


@pytest.fixture(params=["with Redis", "without Redis"])
def maybe_redis(request):
    return request.getfixturevalue("redis_server") if request.param == "with Redis" else None
