"""Sample venues and shows for `ticketing demo`."""

from ticketing.demo.season import populate

__all__ = ["populate"]
