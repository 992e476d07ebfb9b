"""The `ticketing` command: Django's management commands, with the home and the database seen to."""

import difflib
import io
import os
import signal
import sys
import warnings
from contextlib import ExitStack
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandError, get_commands, load_command_class
from django.db import Error as DatabaseError

from ticketing import database, environment, logs
from ticketing.errors import SiteError
from ticketing.home import default_home, find_home, prepare_home

# Commands that work on the source, and need neither home nor database.
ON_THE_SOURCE = {"check", "compilemessages", "diffsettings", "findstatic", "makemessages", "makemigrations"}
# Commands that make a site of their own, and must leave the real one alone.
ON_A_SCRATCH_SITE = {"rehearse"}
# Commands that open a database themselves, or need none.
WITHOUT_DATABASE = {"collectstatic", "demo", "sendtestemail", "serve"} | ON_A_SCRATCH_SITE
# Commands that take the tables as they find them.
ON_ANY_TABLES = {"backup", "dbshell", "migrate", "restore", "showmigrations", "sqlmigrate"}
HELP_FLAGS = {"-h", "--help"}
EXIT_USAGE = 2
EXIT_INTERRUPTED = 130


def main() -> int:
    arguments = sys.argv[1:]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwinds like Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the locale cannot print would fail a command that has done its work.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        _dispatch(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if "--traceback" in arguments:
            raise
        print(_explain(error), file=sys.stderr)
        return error.returncode if isinstance(error, CommandError) else 1
    return 0


def _explain(error: Exception) -> str:
    if isinstance(error, SiteError | CommandError | ImproperlyConfigured):
        return str(error)
    detail = logs.redact(str(error).partition("\n")[0]).rstrip(".")
    if isinstance(error, DatabaseError):
        return f"The database could not do that: {detail}."
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}."
    return f"Unexpected {type(error).__name__}: {detail}. Add --traceback to see where."


def _dispatch(arguments: list[str]) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "ticketing.settings"
    name, *rest = arguments or ["help"]
    if name in ("version", "--version"):
        print(version("ticketing"))
    elif name != "help" and name not in HELP_FLAGS:
        _run(name, rest)
    elif rest and not rest[0].startswith("-"):
        _run(rest[0], ["--help"])
    else:
        django.setup()
        print(_overview())


def _run(name: str, arguments: list[str]) -> None:
    if name == "demo":
        os.environ["TICKETING_HOME"] = environment.text("TICKETING_HOME", str(default_home("ticketing-demo")))
        os.environ["PAYMENT_PROVIDER"] = "sandbox"
    if name in ("demo", "serve") and not sys.stderr.isatty():
        os.environ["LOG_FORMAT"] = environment.text("LOG_FORMAT", "json")
    if name not in ON_THE_SOURCE | ON_A_SCRATCH_SITE and HELP_FLAGS.isdisjoint(arguments):
        # Before the settings, which read the secret key. A backup brings its own.
        prepare_home(find_home(), make_key=name != "restore")
    django.setup()
    command = _load(name)
    options = _parse(command, name, arguments)
    with ExitStack() as stack:
        if name == "check" and options["deploy"]:
            # One check reads the tables. It reports an unreachable DATABASE_URL itself, among the others.
            if database.exists() and not environment.text("DATABASE_URL"):
                stack.enter_context(database.running_database())
        elif name in ON_THE_SOURCE:
            warnings.filterwarnings("ignore", "Got an error checking a consistent migration history")
        elif name not in WITHOUT_DATABASE:
            stack.enter_context(database.running_database())
            if name == "migrate":
                stack.enter_context(database.migration_lock())
                database.refuse_later_tables()
            elif name not in ON_ANY_TABLES:
                database.require_current_tables()
        command.execute(*options.pop("args", ()), **options)


def _load(name: str) -> BaseCommand:
    commands = get_commands()
    if name not in commands:
        guesses = difflib.get_close_matches(name, commands, n=1)
        hint = f"Did you mean `{guesses[0]}`?" if guesses else "`ticketing help` lists them."
        raise CommandError(f"There is no command `{name}`. {hint}", returncode=EXIT_USAGE)
    return load_command_class(commands[name], name)


def _parse(command: BaseCommand, name: str, arguments: list[str]) -> dict:
    try:
        options = vars(command.create_parser("ticketing", name).parse_args(arguments))
        if options["settings"] or options["pythonpath"]:
            raise CommandError("settings come from the environment, not from --settings or --pythonpath")
    except CommandError as error:
        problem = str(error).removeprefix("Error: ").rstrip(".")
        raise CommandError(
            f"ticketing {name}: {problem}. See `ticketing help {name}`.", returncode=EXIT_USAGE
        ) from error
    return options


def _overview() -> str:
    commands = get_commands()
    ours = sorted(
        (name for name, app in commands.items() if app in ("ticketing", "bookings", "venues")),
        key=lambda name: (name not in ("demo", "serve"), name),
    )
    lines = ["Usage: ticketing COMMAND [OPTIONS]", ""]
    names = [*ours, "createsuperuser", "changepassword", "migrate", "dbshell"]
    for name in names:
        summary = _load(name).help.strip().partition(". ")[0].rstrip(".")
        lines.append(f"  {name:<{max(map(len, names))}}  {summary}")
    lines += ["", "`ticketing help COMMAND` lists a command's options. Django's other commands work too."]
    return "\n".join(lines)
