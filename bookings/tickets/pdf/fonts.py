"""The fonts, and how the few glyphs that a document uses are embedded in it."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pydyf
import uharfbuzz as hb

_FOLDER = Path(__file__).parent / "fonts"
REGULAR, BOLD, DISPLAY, CJK = (
    "FiraGO-Regular",
    "FiraGO-SemiBold",
    "Fraunces-SemiBold",
    "NotoSansCJKjp-Regular",
)
# Glyphs are measured in PDF's own unit, a thousandth of the type size.
EM = 1000


@dataclass(frozen=True, eq=False)
class Font:
    name: str
    face: hb.Face
    shaper: hb.Font

    def has(self, character: str) -> bool:
        return bool(self.shaper.get_nominal_glyph(ord(character)))

    def advance(self, glyph: int) -> int:
        return self.shaper.get_glyph_h_advance(glyph)


@cache
def load(name: str) -> Font:
    if name == CJK:
        from noto_cjk_sans_jp_regular import FONT_PATH as path
    else:
        path = _FOLDER / f"{name}.ttf"
    face = hb.Face(hb.Blob.from_file_path(str(path)))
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
