"""Turns text in any script into lines of positioned glyphs."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import uharfbuzz as hb
from anyascii import anyascii
from bidi import algorithm as bidi

from bookings.tickets.pdf import fonts
from bookings.tickets.pdf.fonts import JOINERS, Font


class Glyph(NamedTuple):
    id: int
    advance: int
    x_offset: int
    y_offset: int
    # Empty where no one glyph stands for the characters.
    text: str


class Run(NamedTuple):
    """Text in one font, script and direction. The glyphs go from left to right."""

    font: Font
    text: str
    glyphs: list[Glyph]


class Shaped(NamedTuple):
    runs: list[Run]
    # At a type size of 1.
    width: float


def clean(text: str) -> str:
    """One line, with no control characters to turn its neighbours round."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(c for c in text if c in JOINERS or unicodedata.category(c) not in ("Cc", "Cf", "Cs"))


def printable(text: str) -> str:
    """Clean text that draws no box. A letter that no font has is spelled in Latin letters."""
    text = clean(text)
    return (
        text if fonts.load(fonts.REGULAR).has_all(text) else clean("".join(map(_printable, _letters(text))))
    )


def without_missing_symbols(text: str) -> str:
    """For a greeting, which reads better without an emoji than with its name spelled out."""
    letters = _letters(clean(text))
    kept = [each for each in letters if unicodedata.category(each[0])[0] != "S" or fonts.having(each[0])]
    return clean("".join(kept))


def _printable(letter: str) -> str:
    """With as many of its accents as one font has."""
    base = letter[0]
    if not fonts.having(base):
        return anyascii(letter) or ("" if _attaches(base) else "?")
    for accent in letter[1:]:
        if fonts.having(base + accent):
            base += accent
    return base


def font_for(text: str, wanted: str) -> str:
    """The display font has few letters, and a title in two typefaces would look like a fault."""
    return fonts.BOLD if wanted == fonts.DISPLAY and not all(map(fonts.load(wanted).has, text)) else wanted


def is_right_to_left(text: str) -> bool:
    return bool(bidi.get_base_level(text))


@lru_cache(maxsize=1024)
def shape(text: str, font_name: str, right_to_left: bool = False) -> Shaped:
    """One clean line. `right_to_left` is the direction of the paragraph that it is part of."""
    styles = list(_fonts_and_scripts(text, font_name))
    runs = []
    placed = _left_to_right(text, right_to_left)
    for (level, (font, _script)), group in groupby(placed, lambda each: (each[1], styles[each[0]])):
        indexes = [index for index, _level in group]
        runs.append(_shape_run(text[min(indexes) : max(indexes) + 1], font, backwards=bool(level % 2)))
    return Shaped(runs, sum(glyph.advance for run in runs for glyph in run.glyphs) / fonts.EM)


def wrap(text: str, font_name: str, width: float) -> list[str]:
    """Break at spaces, and inside a word only if it is wider than a line. `width` is at a size of 1."""
    if shape(text, font_name).width <= width:
        return [text]
    lines = [""]
    for word in text.split(" "):
        pieces = [word] if shape(word, font_name).width <= width else _letters(word)
        for index, piece in enumerate(pieces):
            longer = lines[-1] + (" " if lines[-1] and not index else "") + piece
            if lines[-1] and shape(longer, font_name).width > width:
                lines.append(piece)
            else:
                lines[-1] = longer
    return lines


def _attaches(character: str) -> bool:
    return character in JOINERS or unicodedata.category(character).startswith("M")


def _letters(word: str) -> list[str]:
    letters: list[str] = []
    for character in word:
        if letters and _attaches(character):
            letters[-1] += character
        else:
            letters.append(character)
    return letters


def _fonts_and_scripts(text: str, first_choice: str) -> Iterator[tuple[Font, str]]:
    """For each character. A word stays in one font if any has all of it, so that its letters can join."""
    script = ""
    for word_script, group in groupby(_letters(text), _script):
        letters, script = list(group), word_script or script
        common = fonts.having("".join(letters), first_choice) if word_script else None
        for letter in letters:
            font = common or fonts.having(letter, first_choice) or fonts.load(first_choice)
            yield from [(font, script)] * len(letter)


def _script(letter: str) -> str:
    """A letter's Unicode name starts with its script. Digits, signs and spaces have none."""
    return unicodedata.name(letter[0], "").partition(" ")[0] if letter[0].isalpha() else ""


def _left_to_right(text: str, right_to_left: bool) -> list[tuple[int, int]]:
    """Each character's index and bidirectional level, in the order in which they stand on the page."""
    classes = [unicodedata.bidirectional(character) for character in text]
    if not right_to_left and {"R", "AL"}.isdisjoint(classes):
        return [(index, 0) for index in range(len(text))]
    # The library drops invisible characters and rejects unassigned ones, so it sees an accent in their place.
    seen = "".join("\u0300" if kind in ("BN", "") else c for c, kind in zip(text, classes, strict=True))
    state = bidi.get_empty_storage() | {"base_level": int(right_to_left), "base_dir": "LR"[right_to_left]}
    bidi.get_embedding_levels(seen, state)
    for index, entry in enumerate(state["chars"]):
        entry["index"] = index
    for step in (
        bidi.explicit_embed_and_overrides,
        bidi.resolve_weak_types,
        bidi.resolve_neutral_types,
        bidi.resolve_implicit_levels,
        bidi.reorder_resolved_levels,
    ):
        step(state, False)
    return [(entry["index"], entry["level"]) for entry in state["chars"]]


def _shape_run(text: str, font: Font, *, backwards: bool) -> Run:
    buffer = hb.Buffer()
    buffer.add_codepoints([ord(character) for character in text])
    buffer.direction = "rtl" if backwards else "ltr"
    buffer.guess_segment_properties()
    hb.shape(font.shaper, buffer, {"lnum": True})
    sizes = Counter(info.cluster for info in buffer.glyph_infos)
    starts = sorted(sizes)
    ends = dict(zip(starts, [*starts[1:], len(text)], strict=True))
    glyphs = []
    for info, at in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
        source = (
            text[info.cluster : ends[info.cluster]] if info.codepoint and sizes[info.cluster] == 1 else ""
        )
        glyphs.append(Glyph(info.codepoint, at.x_advance, at.x_offset, at.y_offset, source))
    return Run(font, text, glyphs)
