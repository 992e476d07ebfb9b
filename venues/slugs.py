"""Names in any script, as parts of web addresses and file names."""

import unicodedata

from anyascii import anyascii
from django.utils.text import slugify


def slug_of(name: str) -> str:
    """“Große Straße” is grosse-strasse. Emoji and other signs are left out, so it may be empty."""
    words = "".join(" " if unicodedata.category(character) == "So" else character for character in name)
    return slugify(anyascii(words))
