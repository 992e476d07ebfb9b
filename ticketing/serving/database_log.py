"""Keeps the private PostgreSQL's log from growing for ever."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

# Years of an ordinary site's messages, or a bad night's.
MAX_BYTES = 10 * 2**20


def rotate_if_large(log: Path) -> None:
    """Copies and then empties it, as the server keeps the file open. One earlier log is kept."""
    with suppress(OSError):
        if log.stat().st_size > MAX_BYTES:
            shutil.copy(log, log.with_name(f"{log.name}.1"))
            os.truncate(log, 0)
