"""Brings the catalogues in ticketing/locale up to date with the source, and compiles them.

`python -m scripts.messages it` also starts an Italian one. Babel does the work, so gettext is not needed.
"""

import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

from babel.messages import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from django.utils.translation.template import templatize

ROOT = Path(__file__).resolve().parent.parent
LOCALE = ROOT / "ticketing/locale"
SOURCES = ("bookings", "templates", "ticketing", "venues")
# What staff read stays in English.
LEFT_OUT = {"admin", "api", "breaches.txt", "migrations", "rehearsal", "static"}
KEYWORDS = DEFAULT_KEYWORDS | {
    f"{name}_lazy": DEFAULT_KEYWORDS[name] for name in ("gettext", "ngettext", "pgettext", "npgettext")
}
HEADERS = ("Language", "Plural-Forms", "MIME-Version", "Content-Type", "Content-Transfer-Encoding")


class Undated(Catalog):
    """Has no date or tool in its header, so the same text always gives the same files."""

    @property
    def mime_headers(self) -> list[tuple[str, str]]:
        return [(name, value) for name, value in super().mime_headers if name in HEADERS]

    @mime_headers.setter
    def mime_headers(self, headers: Any) -> None:
        self._set_mime_headers(headers)


def source_files() -> Iterator[Path]:
    for folder in SOURCES:
        for path in sorted((ROOT / folder).rglob("*")):
            if path.suffix in (".py", ".html", ".txt") and not LEFT_OUT & set(path.relative_to(ROOT).parts):
                yield path


def extract_messages() -> Catalog:
    found = Catalog()
    for path in source_files():
        code = path.read_text()
        if path.suffix != ".py":
            # Django turns a template into something like Python, but with the template's indentation.
            code = "\n".join(line.strip() for line in templatize(code).splitlines())
        calls = extract("python", BytesIO(code.encode()), KEYWORDS, ["Translators:"], strip_comment_tags=True)
        for _line, text, comments, context in calls:
            found.add(text, locations=[(path.name, 0)], auto_comments=comments, context=context)
    return found


def catalogue_path(language: str) -> Path:
    return LOCALE / language / "LC_MESSAGES/django.po"


def read_catalogue(language: str) -> Catalog:
    catalogue = Undated(locale=language, fuzzy=False, header_comment="# What buyers read.")
    if (path := catalogue_path(language)).exists():
        stored = read_po(BytesIO(path.read_bytes()), abort_invalid=True)
        catalogue.header_comment = stored.header_comment
        for message in stored:
            if message.id:
                catalogue[message.id] = message
    return catalogue


def compiled(catalogue: Catalog) -> bytes:
    write_mo(output := BytesIO(), catalogue)
    return output.getvalue()


def lacking(catalogue: Catalog) -> list[str]:
    """What has no translation yet, or only a guess from a text that has since changed."""
    return [
        str(message.id)
        for message in catalogue
        if message.id
        and (message.fuzzy or not all(message.string if message.pluralizable else [message.string]))  # type: ignore[arg-type]
    ]


def main(new_languages: list[str]) -> None:
    source = extract_messages()
    for language in sorted({*new_languages, *(path.parts[-3] for path in LOCALE.glob("*/*/django.po"))}):
        catalogue, path = read_catalogue(language), catalogue_path(language)
        catalogue.update(source)
        write_po(text := BytesIO(), catalogue, width=110, include_lineno=False, ignore_obsolete=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.getvalue().rstrip() + b"\n")
        path.with_suffix(".mo").write_bytes(compiled(read_catalogue(language)))
        print(f"{path.relative_to(ROOT)}: {len(lacking(catalogue))} of {len(catalogue)} to translate")


if __name__ == "__main__":
    main(sys.argv[1:])
