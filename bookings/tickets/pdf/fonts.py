"""The fonts, and how the few glyphs that a document uses are embedded in it."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pydyf
import uharfbuzz as hb

from bookings.tickets.pdf.system_font import find_cjk_font

_HERE = Path(__file__).parent
REGULAR, BOLD, DISPLAY = "FiraGO-Regular", "FiraGO-SemiBold", "Fraunces-SemiBold"
RARE_LATIN, CJK = "NotoSans-Regular", "NotoSansCJKjp-Regular"
# Glyphs are measured in PDF's own unit, a thousandth of the type size.
EM = 1000
# Invisible, but they decide how Persian and Indic letters join. A font needs no glyph for them.
JOINERS = "\u200c\u200d"


@dataclass(frozen=True, eq=False)
class Font:
    name: str
    face: hb.Face
    shaper: hb.Font

    def has(self, character: str) -> bool:
        return bool(self.shaper.get_nominal_glyph(ord(character)))

    def has_all(self, text: str) -> bool:
        return all(character in JOINERS or self.has(character) for character in text)

    def advance(self, glyph: int) -> int:
        return self.shaper.get_glyph_h_advance(glyph)


@cache
def _paths() -> dict[str, Path]:
    paths = {path.stem: path for path in [*_HERE.glob("fonts/*.ttf"), *_HERE.glob("vendor/noto/*.ttf")]}
    return paths | {CJK: cjk} if (cjk := find_cjk_font()) else paths


@cache
def _fallbacks() -> list[str]:
    """Those for the commonest scripts first. A font is opened only when the ones before it have failed."""
    first = [name for name in (REGULAR, RARE_LATIN, CJK) if name in _paths()]
    return first + sorted(_paths().keys() - {*first, BOLD, DISPLAY})


def having(text: str, first_choice: str = REGULAR) -> Font | None:
    """The first font with every character of the text."""
    if (font := load(first_choice)).has_all(text):
        return font
    return next((font for font in map(load, _fallbacks()) if font.has_all(text)), None)


@cache
def load(name: str) -> Font:
    face = hb.Face(hb.Blob.from_file_path(str(_paths()[name])))
    shaper = hb.Font(face)
    shaper.scale = (EM, EM)
    return Font(name, face, shaper)


def embed(pdf: pydyf.PDF, font: Font, glyphs: dict[int, str]) -> bytes:
    """Add the glyphs, each with the text that it stands for, and return the font's reference."""

    def add(item: pydyf.Object) -> bytes:
        pdf.add_object(item)
        return item.reference

    used = sorted(glyphs)
    # A subset's name starts with six capitals that tell it from other subsets.
    tag = "".join(chr(ord("A") + byte % 26) for byte in hashlib.sha256(str(used).encode()).digest()[:6])
    name = f"/{tag}+{font.name}"
    subset = _subset(font, used)
    if font.name == CJK:
        outlines = subset.reference_table("CFF ").data
        file = {"FontFile3": add(pydyf.Stream([outlines], {"Subtype": "/CIDFontType0C"}, compress=True))}
        kind = {"Subtype": "/CIDFontType0"}
    else:
        outlines = subset.blob.data
        file = {"FontFile2": add(pydyf.Stream([outlines], {"Length1": len(outlines)}, compress=True))}
        kind = {"Subtype": "/CIDFontType2", "CIDToGIDMap": "/Identity"}
    # Readers use these measures only to draw a selection, or to stand in for a font that is missing.
    measures = {"Ascent": 935, "Descent": -265, "CapHeight": 700, "ItalicAngle": 0, "StemV": 80, "Flags": 4}
    descriptor = {"Type": "/FontDescriptor", "FontName": name, "FontBBox": "[-1000 -600 2500 1300]"}
    named = {"Type": "/Font", "BaseFont": name}
    descendant = {
        "CIDSystemInfo": "<< /Registry (Adobe) /Ordering (Identity) /Supplement 0 >>",
        "FontDescriptor": add(pydyf.Dictionary(descriptor | measures | file)),
        "W": pydyf.Array(f"{glyph} [{font.advance(glyph)}]" for glyph in used),
    }
    composite = {
        "Subtype": "/Type0",
        "Encoding": "/Identity-H",
        "DescendantFonts": pydyf.Array([add(pydyf.Dictionary(named | kind | descendant))]),
        "ToUnicode": add(pydyf.Stream(_to_unicode(glyphs), compress=True)),
    }
    return add(pydyf.Dictionary(named | composite))


def _subset(font: Font, glyphs: list[int]) -> hb.Face:
    wanted = hb.SubsetInput()
    wanted.glyph_set.update(glyphs)
    wanted.flags = hb.SubsetFlags.NO_HINTING | hb.SubsetFlags.NOTDEF_OUTLINE
    # Pages name glyphs by their ids in the whole font. The CJK font has its own table of those.
    if font.name != CJK:
        wanted.flags |= hb.SubsetFlags.RETAIN_GIDS
    # The text has already been shaped.
    wanted.drop_table_tag_set.update([int.from_bytes(tag) for tag in (b"GSUB", b"GPOS", b"GDEF", b"BASE")])
    return hb.subset(font.face, wanted)


def _to_unicode(glyphs: dict[int, str]) -> list[str]:
    """The table that lets the text be searched, copied and read aloud."""
    pairs = [f"<{glyph:04x}> <{text.encode('utf-16-be').hex()}>" for glyph, text in glyphs.items() if text]
    # The format allows a hundred pairs to a block.
    blocks = [pairs[start : start + 100] for start in range(0, len(pairs), 100)]
    return [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
        "1 begincodespacerange <0000> <ffff> endcodespacerange",
        *(line for block in blocks for line in (f"{len(block)} beginbfchar", *block, "endbfchar")),
        "endcmap CMapName currentdict /CMap defineresource pop end end",
    ]
