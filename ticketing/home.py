"""The home: the folder with an installation's database, secret key, static files and mail."""

import os
import secrets
from pathlib import Path

from ticketing import filelocks
from ticketing.errors import SiteError

SECRET_KEY_FILE = "secret-key"


def default_home(name: str = "ticketing") -> Path:
    # Root runs PostgreSQL as another user, who cannot see into root's own folder.
    if os.geteuid() == 0:
        return Path("/var/lib") / name
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / name


def find_home() -> Path:
    return Path(os.environ.get("TICKETING_HOME") or default_home()).expanduser().resolve()


def read_secret_key(home: Path) -> str:
    try:
        return (home / SECRET_KEY_FILE).read_text().strip()
    except OSError:
        return ""


def prepare_home(home: Path, *, make_key: bool = True) -> None:
    try:
        home.mkdir(parents=True, exist_ok=True)
        # A folder that already holds something keeps the permissions that its owner chose.
        if home.stat().st_uid == os.geteuid() and not any(home.iterdir()):
            home.chmod(0o711 if os.geteuid() == 0 else 0o700)
        (home / "mail").mkdir(mode=0o700, exist_ok=True)
        with filelocks.exclusive(home / "home.lock"):
            if make_key and not os.environ.get("SECRET_KEY"):
                _make_secret_key_once(home / SECRET_KEY_FILE)
    except OSError as error:
        raise SiteError(
            f"Cannot use {home} as the home ({error.strerror}). "
            "Set TICKETING_HOME to a folder that you can write to."
        ) from error


def _make_secret_key_once(path: Path) -> None:
    if not (path.exists() and path.read_text().strip()):
        write_secret_key(path, secrets.token_urlsafe(48))


def write_secret_key(path: Path, key: str) -> None:
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        file.write(key + "\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
