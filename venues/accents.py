"""Shades of the organiser's colour that can be read, whatever colour it is."""

import colorsys
import hashlib
from dataclasses import dataclass
from functools import cached_property

# As in site.css: the darker background of light pages, and the two of dark pages.
LIGHT_PAPER, DARK_PAPER, DARK_PANEL = "#faf6f0", "#161214", "#211b1e"
# WCAG asks for 4.5. The rest is room for tinted notices and hovered buttons.
CONTRAST = 5.5
_STEPS = 100


@dataclass(frozen=True)
class Accent:
    chosen: str

    @cached_property
    def on_light(self) -> str:
        """For text on a light page, and for fills under white text."""
        return _readable(self.chosen, LIGHT_PAPER, towards=0)

    @cached_property
    def on_dark(self) -> str:
        return _readable(self.chosen, DARK_PANEL, towards=1)

    @cached_property
    def stylesheet(self) -> str:
        return (
            f":root {{ --accent: {self.on_light}; }}\n"
            "@media (prefers-color-scheme: dark) {\n"
            f"  :root {{ --accent: {self.on_dark}; --on-accent: {DARK_PAPER}; }}\n"
            "}\n"
        )

    @cached_property
    def path(self) -> str:
        """It names the colour, so any process can answer it, even with the database down."""
        return f"/accent/{self.chosen[1:]}.{hashlib.sha256(self.stylesheet.encode()).hexdigest()[:12]}.css"


def contrast(one: str, other: str) -> float:
    darker, lighter = sorted((luminance(one), luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def luminance(colour: str) -> float:
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in _parts(colour)
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _readable(colour: str, background: str, *, towards: int) -> str:
    """Keeps the hue, and moves the lightness no further than it must."""
    hue, lightness, saturation = colorsys.rgb_to_hls(*_parts(colour))
    shades = (
        colorsys.hls_to_rgb(hue, lightness + (towards - lightness) * step / _STEPS, saturation)
        for step in range(_STEPS + 1)
    )
    written = ("#" + bytes(round(255 * part) for part in shade).hex() for shade in shades)
    return next(shade for shade in written if contrast(shade, background) >= CONTRAST)


def _parts(colour: str) -> list[float]:
    return [byte / 255 for byte in bytes.fromhex(colour[1:])]
