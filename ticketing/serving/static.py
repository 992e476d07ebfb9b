import hashlib
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.core.management import call_command

from ticketing import filelocks


def collect_static_if_changed() -> None:
    """Compressing the files takes seconds, which a restart should not pay again."""
    root = Path(settings.STATIC_ROOT)
    stamp = root / ".sources"
    with filelocks.exclusive(settings.HOME / "static.lock"):
        fingerprint = _fingerprint()
        if stamp.exists() and stamp.read_text() == fingerprint:
            return
        stamp.unlink(missing_ok=True)
        # Clearing first, because collectstatic trusts the date of a file that a kill cut short.
        call_command("collectstatic", interactive=False, clear=True, verbosity=0)
        stamp.write_text(fingerprint)


def _fingerprint() -> str:
    digest = hashlib.sha256(version("whitenoise").encode())
    files = [(name, storage.path(name)) for finder in get_finders() for name, storage in finder.list([])]
    for name, path in sorted(files):
        digest.update(name.encode() + hashlib.sha256(Path(path).read_bytes()).digest())
    return digest.hexdigest()
