"""Programs and fonts that come from the system's package manager."""

import os
import shutil
import subprocess
from pathlib import Path

from bookings.tickets.pdf.system_font import find_cjk_font
from ticketing.errors import SiteError
from ticketing.postgres.programs import find_programs
from ticketing.programs import find_program

PACKAGES = {
    "apt-get": {
        "postgresql": ["postgresql"],
        "chromium": ["chromium"],
        "chromium-headless-shell": ["chromium-headless-shell"],
        "redis": ["redis-server"],
        "nginx": ["nginx"],
        "curl": ["curl"],
        "pgbouncer": ["pgbouncer"],
        "pip": ["python3-venv"],
        "fonts": ["fonts-noto-cjk"],
    },
    "dnf": {
        "postgresql": ["postgresql-server", "postgresql-contrib"],
        "chromium": ["chromium"],
        "redis": ["redis"],
        "nginx": ["nginx"],
        "curl": ["curl"],
        "pgbouncer": ["pgbouncer"],
        "pip": ["python3-pip"],
        "fonts": ["google-noto-sans-cjk-fonts"],
    },
    "brew": {
        "postgresql": ["postgresql@17"],
        "chromium": ["chromium"],
        "redis": ["redis"],
        "nginx": ["nginx"],
        "curl": ["curl"],
        "pgbouncer": ["pgbouncer"],
        "pip": ["python"],
        "fonts": ["font-noto-sans-cjk-jp"],
    },
}
COMMANDS = {"chromium": ["chromium", "chromium-browser"], "redis": ["redis-server"]}


def is_present(program: str) -> bool:
    if program == "postgresql":
        return bool(os.environ.get("DATABASE_URL")) or _has_postgresql()
    if program == "fonts":
        return bool(find_cjk_font())
    return any(find_program(command) for command in COMMANDS.get(program, [program]))


def _has_postgresql() -> bool:
    try:
        folder = find_programs()
    except SiteError:
        return False
    # Fedora packages the extensions apart from the server, and the venue tables need this one.
    return not (folder == Path("/usr/bin") and not any(Path("/usr").glob("lib*/p*sql*/**/btree_gist.so")))


def install(programs: list[str]) -> None:
    if not programs:
        return
    missing = f"Not installed yet: {', '.join(programs)}."
    manager = next((name for name in PACKAGES if shutil.which(name)), None)
    if manager is None:
        raise SiteError(f"{missing} Use your system's package manager, then run this again.")
    packages = [package for program in programs for package in PACKAGES[manager][program]]
    steps = _steps(manager, packages)
    needs_sudo = manager != "brew" and os.geteuid() != 0
    shown = " && ".join(" ".join(["sudo"] * needs_sudo + step) for step in steps)
    if needs_sudo and not _has_sudo_without_password():
        raise SiteError(f"{missing} That takes an administrator. Run this, then try again:\n\n    {shown}\n")
    print(f"{missing} Installing with: {shown}", flush=True)
    prefix = ["sudo", "-n"] * needs_sudo
    if manager == "apt-get":
        prefix += ["env", "DEBIAN_FRONTEND=noninteractive"]
        # Finishes an install that was killed halfway; apt refuses to work until then.
        subprocess.run([*prefix, "dpkg", "--configure", "--pending"])
    for step in steps:
        # One unreachable source fails an update, though the install may not need it.
        if subprocess.run([*prefix, *step]).returncode and step is steps[-1]:
            raise SiteError(f"The install failed. Once this works, try again:\n\n    {shown}\n")


def _steps(manager: str, packages: list[str]) -> list[list[str]]:
    if manager == "apt-get":
        return [["apt-get", "update"], ["apt-get", "install", "-y", "--no-install-recommends", *packages]]
    if manager == "dnf":
        return [["dnf", "install", "-y", *packages]]
    return [["brew", "install", *packages]]


def _has_sudo_without_password() -> bool:
    if not shutil.which("sudo"):
        return False
    return subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0
