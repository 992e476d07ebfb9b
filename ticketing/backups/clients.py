"""Runs `pg_dump` and `psql` on the site's database, with no password on a command line."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from django.contrib.postgres.operations import CreateExtension
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.migrations.loader import MigrationLoader
from psycopg import pq
from psycopg.conninfo import make_conninfo

from ticketing import logs
from ticketing.errors import SiteError
from ticketing.postgres.programs import USUAL_FOLDERS, major_version

# The restore's user owns everything, whoever did before, and may not comment on an extension.
DUMP_OPTIONS = ["--no-owner", "--no-privileges", "--no-comments", "--no-tablespaces", "--encoding=UTF8"]
LOAD_OPTIONS = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]
# A busy pooler could pass for a direct connection once, by chance.
POOLER_LOOKS = 10


def require_own_session(*, command: str) -> None:
    """Both programs empty `search_path` for their session, which a pooler would then lend to a buyer.

    Pooling by transaction gives two clients the same server process, or one client several.
    """
    mine, others = set(), set()
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as other:
        for _ in range(POOLER_LOOKS):
            mine |= {_server_process(connection), _server_process(connection)}
            others.add(_server_process(other))
    if len(mine) > 1 or len(others) > 1 or mine == others:
        raise SiteError(
            "DATABASE_URL leads to a pooler such as PgBouncer, where this would break the site's other "
            "connections. Nothing was changed. Give this command PostgreSQL's own host and port: "
            f"DATABASE_URL=postgres://user:password@host:5432/name ticketing {command} FILE"
        )


def _server_process(client: Any) -> int:
    with client.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return cursor.fetchone()[0]


def own_extensions() -> list[str]:
    """Those that the migrations make. Any other is the administrator's, and may need a superuser."""
    migrations = MigrationLoader(None).disk_migrations.values()
    return [step.name for each in migrations for step in each.operations if isinstance(step, CreateExtension)]


def _closed_schemas() -> list[str]:
    """An administrator's own, such as for monitoring. pg_dump would stop at their tables."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT quote_ident(nspname) FROM pg_namespace WHERE NOT has_schema_privilege(oid, 'USAGE')"
        )
        return [name for (name,) in cursor.fetchall()]


def dump(*, snapshot: str, into: IO[bytes]) -> None:
    options = [*DUMP_OPTIONS, f"--snapshot={snapshot}"]
    options += [f"--extension={name}" for name in own_extensions()]
    options += [f"--exclude-schema={name}" for name in _closed_schemas()]
    with _running("pg_dump", options, stdout=subprocess.PIPE) as process:
        assert process.stdout
        shutil.copyfileobj(process.stdout, into)


def load(lines: Iterator[bytes]) -> None:
    """As one transaction. COMMIT is sent last, so whatever ends this early rolls it all back."""
    with _running("psql", LOAD_OPTIONS, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        # psql hangs up at an error, and its exit status then tells.
        with suppress(BrokenPipeError), process.stdin as script:
            script.write(b"BEGIN;\n")
            script.writelines(lines)
            script.write(b"\nCOMMIT;\n")


@contextmanager
def _running(name: str, options: list[str], **pipes: Any) -> Iterator[subprocess.Popen[bytes]]:
    command = [str(_find(name)), *options, "--no-password", f"--dbname={_address()}"]
    password = connection.settings_dict["PASSWORD"] or connection.settings_dict["OPTIONS"].get("password")
    variables = {**os.environ, **({"PGPASSWORD": str(password)} if password else {})}
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(command, env=variables, stderr=messages, **pipes)
        try:
            yield process
        except BaseException:
            process.kill()
            raise
        finally:
            process.wait()
        if process.returncode:
            messages.seek(0)
            lines = messages.read().decode(errors="replace").splitlines()
            errors = [line for line in lines if re.search("error|fatal", line, re.IGNORECASE)]
            reason = (errors or lines or [f"it ended with status {process.returncode}"])[0]
            raise SiteError(f"{name} failed, and nothing was changed: {logs.redact(reason).rstrip('.')}.")


def _address() -> str:
    config = connection.settings_dict
    keywords = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    parts = {"dbname": config["NAME"], "user": config["USER"], "host": config["HOST"], "port": config["PORT"]}
    parts |= {name: value for name, value in config["OPTIONS"].items() if name in keywords}
    return make_conninfo(**{name: value for name, value in parts.items() if value and "password" not in name})


def _find(name: str) -> Path:
    """The oldest that is as new as the server. A machine with DATABASE_URL may have only the clients."""
    needed = connection.pg_version // 10_000  # type: ignore[attr-defined]
    programs = [program for folder in USUAL_FOLDERS for program in Path("/").glob(f"{folder}/{name}")]
    if on_path := shutil.which(name):
        programs.insert(0, Path(on_path))
    installed = {major_version(program): program for program in programs}
    if not (fitting := [major for major in installed if major >= needed]):
        raise SiteError(
            f"This needs `{name}` of PostgreSQL {needed} or later. "
            f"On Debian, install postgresql-client-{needed}."
        )
    return installed[min(fitting)]
