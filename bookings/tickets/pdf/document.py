"""Pages to draw on. Measures are in points, from the top left corner."""

from dataclasses import dataclass
from io import BytesIO
from typing import Literal

import pydyf
from django.utils.translation import get_language

from bookings.tickets.pdf import fonts, typesetter
from venues.logos import Logo

Align = Literal["left", "centre", "right"]

# The site's colours.
INK, MUTED, RULE, PAPER, WHITE, BLACK = "221a1c", "665b5d", "d5cabe", "faf6f0", "ffffff", "000000"
POINTS_PER_PIXEL = 0.75
LOGO_PADDING = 4
LEADING = 1.25
SHRINK = 0.92
# Below this size it is better to break a word than to keep it whole.
SMALLEST_WHOLE_WORD = 10


@dataclass(frozen=True)
class Style:
    size: float
    font: str = fonts.REGULAR
    colour: str = INK


@dataclass(frozen=True)
class Paragraph:
    lines: list[typesetter.Shaped]
    size: float
    colour: str
    width: float

    @property
    def height(self) -> float:
        return len(self.lines) * self.size * LEADING


def fit(text: str, style: Style, width: float, height: float, *, whole_words: bool = False) -> Paragraph:
    """Wrap the text, and make it smaller until all of it fits. Nothing is ever cut off."""
    text = typesetter.printable(text)
    font, size = typesetter.font_for(text, style.font), style.size
    if whole_words and text:
        widest = max(typesetter.shape(word, font).width for word in text.split(" "))
        size = max(min(size, width / (widest + 0.01)), SMALLEST_WHOLE_WORD)
    whole = typesetter.shape(text, font).width
    while True:
        most = height // (size * LEADING)
        # Wrapping is the slow part, so sizes that cannot fit however it falls are passed over.
        if whole * size <= width * most and len(lines := typesetter.wrap(text, font, width / size)) <= most:
            break
        size *= SHRINK
    backwards = typesetter.is_right_to_left(text)
    return Paragraph([typesetter.shape(line, font, backwards) for line in lines], size, style.colour, width)


class Document:
    def __init__(self, *, title: str, width: float, height: float) -> None:
        self.title, self.width, self.height = title, width, height
        self._pages: list[list[str]] = []
        self._glyphs: dict[fonts.Font, dict[int, str]] = {}
        self._logo: Logo | None = None

    def add_page(self) -> None:
        self._pages.append([])

    def boxes(self, colour: str, *boxes: tuple[float, float, float, float]) -> None:
        """Filled as one shape, so that no seam shows where they touch."""
        outline = " ".join(f"{x:.2f} {self.height - y - h:.2f} {w:.2f} {h:.2f} re" for x, y, w, h in boxes)
        self._pages[-1].append(f"{_rgb(colour)} rg {outline} f")

    def logo(self, logo: Logo, x: float, y: float) -> None:
        """On a plate that reaches LOGO_PADDING beyond it. A document has one logo."""
        self._logo = logo
        width, height = logo_size(logo)
        pad = LOGO_PADDING
        self.boxes(
            INK if logo.ink == "light" else WHITE, (x - pad, y - pad, width + 2 * pad, height + 2 * pad)
        )
        placed = f"{width:.2f} 0 0 {height:.2f} {x:.2f} {self.height - y - height:.2f} cm"
        self._pages[-1].append(f"q {placed} /Logo Do Q")

    def rule(self, x: float, y: float, width: float, colour: str = RULE, *, dashed: bool = False) -> None:
        pen = f"{_rgb(colour)} RG 0.8 w [{'4 4' if dashed else ''}] 0 d"
        y = self.height - y
        self._pages[-1].append(f"{pen} {x:.2f} {y:.2f} m {x + width:.2f} {y:.2f} l S")

    def write(self, paragraph: Paragraph, x: float, y: float, align: Align = "left") -> float:
        """Returns where the paragraph ends."""
        size = paragraph.size
        self._pages[-1].append(f"{_rgb(paragraph.colour)} rg")
        for number, line in enumerate(paragraph.lines):
            left = x + (paragraph.width - line.width * size) * {"left": 0, "centre": 0.5, "right": 1}[align]
            baseline = self.height - y - size * (number * LEADING + 0.95)
            for run in line.runs:
                left = self._write_run(run, left, baseline, size)
        return y + paragraph.height

    def _write_run(self, run: typesetter.Run, x: float, baseline: float, size: float) -> float:
        known, scale = self._glyphs.setdefault(run.font, {}), size / fonts.EM
        steps = [f"BT /{run.font.name} {size:.2f} Tf {x:.2f} {baseline:.2f} Td 0 Ts ["]
        rise, ambiguous = 0, False
        for glyph in run.glyphs:
            known[glyph.id] = known.get(glyph.id) or glyph.text
            ambiguous |= not glyph.text or known[glyph.id] != glyph.text
            if glyph.y_offset != rise:
                rise = glyph.y_offset
                steps.append(f"] TJ {rise * scale:.2f} Ts [")
            kern = run.font.advance(glyph.id) + glyph.x_offset - glyph.advance
            steps.append(f"{-glyph.x_offset or ''}<{glyph.id:04x}>{kern or ''} ")
            x += glyph.advance * scale
        drawn = "".join(steps) + "] TJ ET"
        if ambiguous:
            drawn = f"/Span << /ActualText <feff{run.text.encode('utf-16-be').hex()}> >> BDC {drawn} EMC"
        self._pages[-1].append(drawn)
        return x

    def finish(self) -> bytes:
        pdf = pydyf.PDF()
        pdf.info["Title"] = pydyf.String(typesetter.clean(self.title))
        pdf.catalog["Lang"] = pydyf.String(get_language() or "en")
        embedded = {font.name: fonts.embed(pdf, font, glyphs) for font, glyphs in self._glyphs.items()}
        resources = pydyf.Dictionary({"Font": pydyf.Dictionary(embedded)})
        if self._logo:
            resources["XObject"] = pydyf.Dictionary({"Logo": _embed(pdf, self._logo)})
        pdf.add_object(resources)
        for steps in self._pages:
            contents = pydyf.Stream(steps, compress=True)
            pdf.add_object(contents)
            page = {
                "Type": "/Page",
                "Parent": pdf.pages.reference,
                "MediaBox": pydyf.Array([0, 0, self.width, self.height]),
                "Resources": resources.reference,
                "Contents": contents.reference,
            }
            pdf.add_page(pydyf.Dictionary(page))
        output = BytesIO()
        pdf.write(output)
        return output.getvalue()


def logo_size(logo: Logo) -> tuple[float, float]:
    return logo.width * POINTS_PER_PIXEL, logo.height * POINTS_PER_PIXEL


def _embed(pdf: pydyf.PDF, logo: Logo) -> bytes:
    def add(pixels: bytes, **entries: object) -> bytes:
        shape = {"Width": logo.image.width, "Height": logo.image.height, "BitsPerComponent": 8}
        stream = pydyf.Stream([pixels], {"Subtype": "/Image", **shape, **entries}, compress=True)
        pdf.add_object(stream)
        return stream.reference

    opacity = add(logo.image.getchannel("A").tobytes(), ColorSpace="/DeviceGray")
    return add(logo.image.convert("RGB").tobytes(), ColorSpace="/DeviceRGB", SMask=opacity)


def _rgb(colour: str) -> str:
    return " ".join(f"{byte / 255:.3f}" for byte in bytes.fromhex(colour.removeprefix("#")))
