"""From a file's bytes to text, and from what people type to plain values."""

import re
import unicodedata
from functools import lru_cache

from charset_normalizer import from_bytes

from venues.plans.plan import PlanError
from venues.plans.validate import quoted

_ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "big5"),
]
_WORD_BEYOND_ASCII = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\s,;\"]{0,20}")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060\u00ad"))
_YES = frozenset({"yes", "y", "true", "t", "1", "1.0", "x", "✓", "✔", "ja", "j", "wahr", "oui", "vrai", "sí"})
_NO = frozenset(
    {"", "no", "n", "false", "f", "0", "0.0", "-", "–", "n/a", "none", "nein", "falsch", "non", "faux"}
)


def decode(content: bytes, warnings: list[str], encoding: str = "") -> str:
    """In the encoding that staff name, or else the likeliest. A guess gets a warning that shows a word."""
    used = encoding or _likeliest_encoding(content)
    try:
        text = content.decode(used)
    except LookupError:
        raise PlanError(f"{quoted(used)} is not an encoding such as utf-8 or windows-1250.") from None
    except ValueError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise PlanError(
            f"Line {line} is damaged, or in another encoding than {used}. Save the file again as UTF-8."
        ) from None
    if not encoding and not used.startswith("utf") and (word := _WORD_BEYOND_ASCII.search(text)):
        warnings.append(
            f"The file was read as {used.replace('cp125', 'Windows-125')}. "
            f"If {quoted(word[0])} looks wrong, name its encoding, or save it again as UTF-8."
        )
    # DOS ends a file with Ctrl-Z.
    return text.lstrip("\ufeff").rstrip("\x1a")


def _likeliest_encoding(content: bytes) -> str:
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0)
    if not readings:
        raise PlanError(
            "This is not text in an encoding that we know. Name it, or save the file as UTF-8 CSV."
        )
    # A plan is not prose: by its language alone, the library takes “Côté jardin” in UTF-8 for Korean.
    return min(
        readings, key=lambda each: (each.encoding != "utf_8", each.chaos, each.encoding != "cp1252")
    ).encoding


def tidy(text: str) -> str:
    """Without the differences that nobody can see: stray spaces, invisible marks, split accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def keyword(text: str) -> str:
    """For matching a heading or a word, whatever its case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text[:100]).casefold()))


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """The same for spellings that can only mean one section or zone: Stalls, STALLS and "stalls."."""
    return unicodedata.normalize("NFKC", name[:200]).casefold().rstrip(".")


@lru_cache(maxsize=64)
def yes_or_no(text: str) -> bool | None:
    word = text.casefold()
    return True if word in _YES else False if word in _NO else None


_WHOLE_NUMBER = re.compile(r"([0-9]+)[.,]0{1,2}")
_MONTH = "(?:jan|feb|mar|mär|mrz|apr|may|mai|jun|jul|aug|sep|oct|okt|nov|dec|dez)"
# What Excel makes of seat 1-2 or 17-1.
_DATE = re.compile(rf"[0-9]{{1,2}}(?:-|\. ?){_MONTH}|{_MONTH}[- ][0-9]{{2}}", re.IGNORECASE)
_ERROR = re.compile(r"#(?:N/A|NV|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|BEZUG|WERT)!|NAME\?)")
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?(?: seats)?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)
_SPECIAL = "|".join(pattern.pattern for pattern in (_WHOLE_NUMBER, _DATE, _ERROR, _TOTAL))
_NEEDS_MARK = re.compile(rf"'*(?:[=+\-@].*|{_SPECIAL})|'+[0-9].*", re.IGNORECASE | re.DOTALL)
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


def to_cell(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula, or we would not read as it is."""
    return f"'{text}" if _NEEDS_MARK.fullmatch(text) else text


def from_cell(text: str) -> str:
    if text.startswith("'") and _NEEDS_MARK.fullmatch(text):
        return text[1:]
    found = _WHOLE_NUMBER.fullmatch(text) or _TEXT_FORMULA.fullmatch(text)
    return found[1].strip() if found else text


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def is_formula_error(text: str) -> bool:
    return bool(_ERROR.fullmatch(text))


def is_total(text: str) -> bool:
    return bool(_TOTAL.fullmatch(text))
