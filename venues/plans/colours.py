"""Colours for price zones."""

import colorsys
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from PIL import ImageColor

# Mid tones, which stand out on a light page and on a dark one.
PALETTE = (
    *("#3b7dd8", "#c9622b", "#1f9077", "#9a5bc7", "#a67c00"),
    *("#d1477a", "#5b8c2a", "#168aa8", "#9c6b53", "#6b7699"),
)
_GOLDEN_TURN = 0.381966


@lru_cache(maxsize=256)
def read_colour(text: str) -> str:
    """A CSS colour as #rrggbb, or nothing if it is not one."""
    for spelling in (text, f"#{text}"):
        try:
            return _hex(*(min(part, 255) for part in ImageColor.getrgb(spelling)[:3]))
        except ValueError:
            continue
    return ""


def fresh_colours(taken: set[str]) -> Iterator[str]:
    yield from (colour for colour in PALETTE if colour not in taken)
    for step in count():
        shade = colorsys.hls_to_rgb(step * _GOLDEN_TURN % 1, 0.36 + 0.05 * (step % 3), 0.55)
        yield _hex(*(round(255 * part) for part in shade))


def _hex(*parts: int) -> str:
    return "#" + "".join(f"{max(part, 0):02x}" for part in parts)
