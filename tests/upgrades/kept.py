"""Each release leaves a folder here: an unpacked backup of a small site, and what it must still hold."""

import hashlib
from pathlib import Path

RELEASES = Path(__file__).parent / "releases"
ROOT = Path(__file__).parents[2]
EXPECTED = "expected.json"


def migration_checksums():
    files = sorted(ROOT.glob("[a-z]*/migrations/[0-9]*.py"))
    return {
        path.relative_to(ROOT).as_posix(): hashlib.sha256(path.read_text().encode()).hexdigest()
        for path in files
    }
