"""Makes `.venv` from `uv.lock`. Each step ends by writing a stamp, so a killed one is done again."""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from scripts import system
from ticketing import filelocks

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
STAMP = VENV / ".installed"
TOOLS = ROOT / ".tools"
UV_VERSION = "0.13.15"


def bring_up_to_date() -> None:
    if _is_current():
        return
    TOOLS.mkdir(exist_ok=True)
    with filelocks.exclusive(TOOLS / "install.lock"):
        if _is_current():
            return
        print("Installing the Python packages into .venv.", flush=True)
        if VENV.exists() and not _is_usable():
            shutil.rmtree(VENV)
        STAMP.unlink(missing_ok=True)
        python = [] if VENV.exists() else ["--python", sys.executable]
        env = {**os.environ, "UV_PROJECT_ENVIRONMENT": str(VENV), "VIRTUAL_ENV": str(VENV)}
        # --inexact leaves alone whatever else a developer has put there.
        sync = ["sync", "--frozen", "--inexact", "--compile-bytecode", "--quiet", *python]
        subprocess.run([_uv(), *sync], cwd=ROOT, env=env, check=True)
        STAMP.write_text(_fingerprint())


def _fingerprint() -> str:
    sources = (ROOT / "uv.lock").read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    return hashlib.sha256(sources).hexdigest()


def _is_current() -> bool:
    return _is_usable() and STAMP.exists() and STAMP.read_text() == _fingerprint()


def _is_usable() -> bool:
    """False for one that is half made, has lost its Python, or was moved with the checkout."""
    command = VENV / "bin/ticketing"
    if not ((VENV / "bin/python").exists() and command.exists()):
        return False
    return f"{VENV}/bin/python" in command.read_text()


def _uv() -> Path:
    folder = TOOLS / f"uv-{UV_VERSION}"
    stamp = folder / ".installed"
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
        quietly = ["--quiet", "--disable-pip-version-check"]
        install = [_python_with_pip(), "-m", "pip", "install", *quietly, "--target", str(folder)]
        env = {**os.environ, "PIP_ROOT_USER_ACTION": "ignore", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0"}
        subprocess.run([*install, f"uv=={UV_VERSION}"], env=env, check=True)
        stamp.touch()
    return folder / "bin/uv"


def _python_with_pip() -> str:
    if importlib.util.find_spec("pip"):
        return sys.executable
    if not importlib.util.find_spec("ensurepip"):  # Debian packages it apart from Python
        system.install(["pip"])
    subprocess.run([sys.executable, "-m", "venv", "--clear", TOOLS / "pip"], check=True)
    return str(TOOLS / "pip/bin/python")
