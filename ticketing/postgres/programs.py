"""Finds PostgreSQL's programs. The set-up script imports this before any dependency is installed."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ticketing.errors import SiteError

# The oldest release that Django 5.2 supports.
OLDEST_MAJOR = 14
# Debian, the PostgreSQL project's RPMs and Homebrew keep the server off PATH.
USUAL_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
)


def find_programs(*, major: int | None = None) -> Path:
    """The folder of the given major version's programs, else of the newest."""
    installed = {major_version(folder / "postgres"): folder for folder in _server_folders()}
    if major is not None:
        if major not in installed:
            raise SiteError(f"The database was made by PostgreSQL {major}. Install that version to open it.")
        return installed[major]
    if max(installed, default=0) < OLDEST_MAJOR:
        raise SiteError(
            f"PostgreSQL {OLDEST_MAJOR} or later is not installed. Run `make install`, or set DATABASE_URL."
        )
    return installed[max(installed)]


def _server_folders() -> Iterator[Path]:
    folders = [folder for pattern in USUAL_FOLDERS for folder in Path("/").glob(pattern)]
    if on_path := shutil.which("postgres"):
        folders.append(Path(on_path).resolve().parent)
    return (folder for folder in folders if (folder / "postgres").exists() and (folder / "initdb").exists())


def major_version(program: Path) -> int:
    answer = subprocess.run([program, "--version"], capture_output=True, text=True, cwd="/")
    number = re.search(r"\d+", answer.stdout)
    return int(number[0]) if number else 0
