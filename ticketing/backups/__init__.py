"""`ticketing backup` and `ticketing restore`."""
