"""The private server's parent process. It stops the server when the last user was killed and could not."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from ticketing.postgres.account import as_server
from ticketing.postgres.cluster import Cluster

LOOK_EVERY_SECONDS = 0.5


def stop_when_abandoned(cluster: Cluster, server: subprocess.Popen[bytes]) -> None:
    try:
        # Waiting on `users.lock` would win it as the last user leaves, who would take that for another user.
        while not cluster.stop_if_unused():
            time.sleep(LOOK_EVERY_SECONDS)
    except FileNotFoundError:
        pass  # The folder has been deleted.
    finally:
        # The server may still be starting, or be beyond the reach of `stop_if_unused`.
        server.send_signal(signal.SIGINT)


def main(folder: str) -> int:
    cluster = Cluster(Path(folder))
    server = subprocess.Popen(cluster.server_command(), **as_server())
    threading.Thread(target=stop_when_abandoned, args=(cluster, server), daemon=True).start()
    return server.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
