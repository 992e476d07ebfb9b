"""`python3 -m scripts.install [PROGRAM ...]` makes `.venv`, and installs the named system programs."""

import subprocess
import sys

from scripts import system, virtualenv
from ticketing.errors import SiteError


def main(programs: list[str]) -> int:
    try:
        system.install([name for name in programs if not system.is_present(name)])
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


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
