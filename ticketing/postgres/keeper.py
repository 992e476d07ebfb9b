"""The private server's parent process. It stops the server when the last user was killed and could not."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

from ticketing import filelocks
from ticketing.postgres.account import as_server
from ticketing.postgres.cluster import Cluster


def stop_when_abandoned(cluster: Cluster, server: subprocess.Popen[bytes]) -> None:
    try:
        while True:
            with filelocks.exclusive(cluster.users_lock, create=False):
                pass  # Granted once every user has left or died.
            if cluster.stop_if_unused():
                break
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
