"""A ticket's QR code holds the ticket's code and nothing else."""

from collections.abc import Iterator
from itertools import groupby

# Twelve characters fit the smallest full QR code, even with a quarter of it damaged.
MODULES = 21
QUIET_ZONE = 4


def dark_bars(code: str) -> Iterator[tuple[int, int, int]]:
    """The column, row and length of each run of dark modules."""
    import segno

    for row, modules in enumerate(segno.make_qr(code, version=1, error="Q").matrix):
        column = 0
        for dark, run in groupby(modules):
            length = len(list(run))
            if dark:
                yield column, row, length
            column += length


def qr_svg(code: str) -> str:
    """Black on its own white ground, so that it also scans from a dark page."""
    side = MODULES + 2 * QUIET_ZONE
    bars = "".join(f"M{x + QUIET_ZONE} {y + QUIET_ZONE}h{n}v1h-{n}z" for x, y, n in dark_bars(code))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {side} {side}" shape-rendering="crispEdges">'
        f'<rect width="{side}" height="{side}" fill="#fff"/><path d="{bars}"/></svg>'
    )
