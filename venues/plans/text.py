"""From a file's bytes to text, and from what people type to plain values."""

import codecs
import re
import unicodedata
from functools import lru_cache

from charset_normalizer import from_bytes

from venues.plans.plan import PlanError
from venues.plans.validate import quoted

# UTF-32's marks begin like UTF-16's, so they come first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "big5"]
_SAMPLE_BYTES = 100_000
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060\u00ad"))
_YES = frozenset({"yes", "y", "true", "t", "1", "1.0", "x", "✓", "✔", "ja", "j", "wahr", "oui", "vrai", "sí"})
_NO = frozenset(
    {"", "no", "n", "false", "f", "0", "0.0", "-", "–", "n/a", "none", "nein", "falsch", "non", "faux"}
)


def decode(content: bytes, warnings: list[str]) -> str:
    encoding = _declared_encoding(content)
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding or _is_mostly_utf8(content):
            line = content.count(b"\n", 0, error.start) + 1
            raise PlanError(
                f"Line {line} is damaged, or in another encoding than the rest. Save the file again as UTF-8."
            ) from None
        text = _decode_legacy(content, warnings)
    # DOS ends a file with Ctrl-Z.
    return text.lstrip("\ufeff").rstrip("\x1a")


def _declared_encoding(content: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return encoding
    start = content[:400]
    for offset, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if start[offset::2].count(0) > len(start) / 4 and not start[1 - offset :: 2].count(0):
            return encoding
    return ""


def _is_mostly_utf8(content: bytes) -> bool:
    text = content.decode("utf-8", "replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return b"\0" not in content and beyond_ascii >= 2 * text.count("\ufffd")


def _decode_legacy(content: bytes, warnings: list[str]) -> str:
    """The bytes do not say which old encoding they are in, so the warning shows a word to check."""
    if b"\0" in content:
        raise PlanError("This is not a seating plan. Give a CSV, XLSX or JSON file.")
    encoding = "Windows-1252"
    # Western European words never have four accented letters in a row.
    if re.search(rb"[\x80-\xff]{4}", content):
        guess = from_bytes(content[:_SAMPLE_BYTES], cp_isolation=_OTHER_SCRIPTS).best()
        encoding = guess.encoding if guess else encoding
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        raise PlanError("The file's encoding is not one that we know. Save it again as UTF-8.") from None
    if word := re.search(r"[A-Za-z]{0,20}[^\x00-\x7f]\w{0,20}", text):
        warnings.append(
            f"The file was read as {encoding}. If {quoted(word[0])} looks wrong, save it again as UTF-8."
        )
    return text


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
