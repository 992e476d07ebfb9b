"""The backup file: a zip of a manifest, the secret key and the database as plain SQL.

A zip keeps its index at the end and a checksum for each part, so a cut or a changed byte shows.
"""

import json
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from ticketing.errors import SiteError

KIND = "ticketing backup"
# Goes up when older code could no longer read the file. Every earlier format must stay readable.
FORMAT = 1
MANIFEST, SECRET_KEY, DATABASE = "manifest.json", "secret-key", "database.sql"
# Ours are a few kilobytes. A stranger's file of the same name could be any size.
MAX_SMALL_PART_BYTES = 2**20
# Nearly as small as the default level, for a third of the CPU that a sale would rather have.
COMPRESSION = 3
_UNREADABLE = (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class Manifest:
    version: str
    made_at: str
    valid_tickets: int
    # As "app.name".
    migrations: list[str]


@dataclass(frozen=True)
class Backup:
    manifest: Manifest
    secret_key: str
    database: IO[bytes]


@contextmanager
def writing(path: Path, *, manifest: Manifest, secret_key: str) -> Iterator[IO[bytes]]:
    """Yields where the SQL goes. `path` changes only once the whole file is on the disk."""
    _require_replaceable(path)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".ticketing-backup-", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=COMPRESSION) as archive:
                archive.writestr(
                    MANIFEST, json.dumps({"kind": KIND, "format": FORMAT, **asdict(manifest)}, indent=1)
                )
                archive.writestr(SECRET_KEY, f"{secret_key}\n")
                with archive.open(DATABASE, "w", force_zip64=True) as database:
                    yield database
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def _require_replaceable(path: Path) -> None:
    if not path.parent.is_dir():
        raise SiteError(f"There is no folder {path.parent} to put the backup in.")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _starts_like_a_backup(path))):
        raise SiteError(f"{path} is there already, and is not a backup. Give the name of a new file.")


def _starts_like_a_backup(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(64)
    return start.startswith(b"PK\x03\x04") and MANIFEST.encode() in start


@contextmanager
def reading(path: Path) -> Iterator[Backup]:
    """Checks the whole file before anything is taken from it."""
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            manifest = _manifest(archive, path)
            if archive.testzip():
                raise BadZipFile
            backup = Backup(manifest, _small_part(archive, SECRET_KEY).strip(), archive.open(DATABASE))
        except (KeyError, *_UNREADABLE) as error:
            if _starts_like_a_backup(path):
                raise SiteError(f"{path} is damaged or cut short. Use another copy of it.") from error
            raise _foreign(path) from error
        yield backup


def _manifest(archive: ZipFile, path: Path) -> Manifest:
    found = json.loads(_small_part(archive, MANIFEST))
    if not isinstance(found, dict) or found.get("kind") != KIND:
        raise _foreign(path)
    if found["format"] != FORMAT:
        raise too_new(path, found.get("version"))
    return Manifest(**{field.name: found[field.name] for field in fields(Manifest)})


def _small_part(archive: ZipFile, name: str) -> str:
    with archive.open(name) as part:
        return part.read(MAX_SMALL_PART_BYTES).decode()


def _foreign(path: Path) -> SiteError:
    return SiteError(f"{path} is not a file that `ticketing backup` made.")


def too_new(path: Path, version: object) -> SiteError:
    return SiteError(
        f"{path} was made by a newer version of ticketing ({version}). Upgrade, then restore it."
    )
