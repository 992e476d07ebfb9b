#!/usr/bin/env python3
"""The same program as the `ticketing` command."""

import sys

from ticketing.cli import main

if __name__ == "__main__":
    sys.exit(main())
