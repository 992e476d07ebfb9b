"""`python -m tests.upgrades.make [FOLDER]` keeps a small site made by this version, at each release."""

import json
import os
import re
import sys
from importlib.metadata import version
from zipfile import ZipFile

import django

from tests.postgres import scratch_folder
from tests.site.harness import INHERITED
from tests.upgrades.kept import EXPECTED, RELEASES, ROOT, migration_checksums

# Only the latest psql knows these lines, and their key is new in each dump.
RESTRICT = re.compile(r"^\\(un)?restrict .*\n", re.MULTILINE)


def make(scratch):
    from ticketing import database
    from ticketing.backups.backup import back_up

    with database.running_database():
        database.migrate()
        from tests.upgrades.sample import make_sample
        from tests.upgrades.season import sell_a_season

        expected = {"season": sell_a_season()} | make_sample() | {"migrations": migration_checksums()}
        back_up(path=scratch / "backup")
    with ZipFile(scratch / "backup") as backup:
        parts = {name: RESTRICT.sub("", backup.read(name).decode()) for name in backup.namelist()}
    parts[EXPECTED] = json.dumps(expected, indent=1) + "\n"
    for text in parts.values():
        assert str(scratch) not in text
        assert str(ROOT) not in text
    folder = RELEASES / (sys.argv[1] if sys.argv[1:] else version("ticketing"))
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in parts.items():
        (folder / name).write_text(text)
    print(f"Wrote {folder.relative_to(ROOT)}. Commit it.")


def main():
    for name in set(os.environ) - set(INHERITED):
        del os.environ[name]
    with scratch_folder() as scratch:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="ticketing.settings",
            TICKETING_HOME=str(scratch / "home"),
            SECRET_KEY="only-for-the-upgrade-test",
            PAYMENT_PROVIDER="sandbox",
            EMAIL_URL="dummymail://",
        )
        django.setup()
        make(scratch)


if __name__ == "__main__":
    main()
