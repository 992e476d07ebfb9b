"""Names in any script, as parts of web addresses and file names."""

import unicodedata
from itertools import count
from typing import Any

from anyascii import anyascii
from django.db.models import QuerySet
from django.utils.text import slugify


def slug_of(name: str) -> str:
    """“Große Straße” is grosse-strasse. Emoji and other signs are left out, so it may be empty."""
    words = "".join(" " if unicodedata.category(character) == "So" else character for character in name)
    return slugify(anyascii(words))


def unused_slug(base: str, among: QuerySet[Any]) -> str:
    taken = set(among.filter(slug__startswith=base).values_list("slug", flat=True))
    slugs = (f"{base}-{number}" if number > 1 else base for number in count(1))
    return next(slug for slug in slugs if slug not in taken)
