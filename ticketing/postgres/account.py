"""PostgreSQL refuses to run as root, so root runs it as the `postgres` user."""

import os
import pwd
import subprocess
from pathlib import Path
from typing import Any

from ticketing.errors import SiteError


def server_account() -> tuple[int, int]:
    """The user id and group id that the server runs under."""
    if os.geteuid() != 0:
        return os.geteuid(), os.getegid()
    try:
        entry = pwd.getpwnam("postgres")
    except KeyError:
        raise SiteError(
            "PostgreSQL does not run as root, and there is no `postgres` user to run it as. "
            "Run this as an ordinary user, or set DATABASE_URL."
        ) from None
    return entry.pw_uid, entry.pw_gid


def as_server() -> dict[str, Any]:
    """Arguments for `subprocess` that run a program as the server's user, with none of our environment."""
    options: dict[str, Any] = {"cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if os.geteuid() == 0:
        user, group = server_account()
        options.update(user=user, group=group, extra_groups=[])
    return options


def make_server_folder(folder: Path) -> None:
    """Makes a folder that only the server's user can enter."""
    user, group = server_account()
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.is_symlink() or folder.stat().st_uid not in (user, os.geteuid()):
        raise SiteError(f"{folder} is a link or belongs to another user, so PostgreSQL cannot use it.")
    folder.chmod(0o700)
    if os.geteuid() == 0:
        os.chown(folder, user, group)


def require_reachable(folder: Path) -> None:
    if os.geteuid() != 0 or _server_can_enter(folder):
        return
    closed = next(step for step in [*reversed(folder.parents), folder] if not _server_can_enter(step))
    raise SiteError(
        f"PostgreSQL runs as the `postgres` user, who may not enter {closed}. "
        "Set TICKETING_HOME to a folder outside it, or set DATABASE_URL."
    )


def _server_can_enter(folder: Path) -> bool:
    return subprocess.run(["test", "-x", folder], **as_server()).returncode == 0
