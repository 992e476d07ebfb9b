"""`python3 -m scripts.install [PROGRAM ...]` makes `.venv`, and installs the named system programs."""

import subprocess
import sys

from scripts import system, virtualenv
from ticketing.errors import SiteError


def main(programs: list[str]) -> int:
    try:
        missing = [name for name in programs if not system.is_present(name)]
        system.install([name for name in missing if name != "fonts"])
        if "fonts" in missing:
            _install_fonts()
        virtualenv.bring_up_to_date()
    except SiteError as error:
        print(error, file=sys.stderr)
    except subprocess.CalledProcessError as error:
        print(f"The set-up stopped because {error.cmd[0]} failed. Its messages are above.", file=sys.stderr)
    except OSError as error:
        print(f"The set-up cannot use {error.filename}: {error.strerror}.", file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to go on.", file=sys.stderr)
    else:
        return 0
    return 1


def _install_fonts() -> None:
    """The site works without them, so a refusal does not stop the set-up."""
    try:
        system.install(["fonts"])
    except SiteError as error:
        print(error, file=sys.stderr)
        print(
            "Going on. Until then, PDFs spell Chinese, Japanese and Korean in Latin letters.", file=sys.stderr
        )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
