"""Which language a request is answered in. Django's LocaleMiddleware does this too slowly for a rush."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils import translation
from django.utils.translation.trans_real import parse_accept_lang_header

from ticketing.middleware import STAFF_PREFIX, Handler
from venues.regions import with_region

# Real headers are far shorter. It bounds what the cache can hold.
LONGEST_HEADER = 200

_CHOSEN = re.compile(f"; {settings.LANGUAGE_COOKIE_NAME}=([a-z-]+)")


def language_of(environ: Mapping[str, Any]) -> str:
    """Staff get English. A buyer gets what they chose, else what their browser asks for, else the default."""
    if environ["PATH_INFO"].startswith(STAFF_PREFIX):
        return settings.LANGUAGE_CODE
    offered = settings.SITE_LANGUAGES
    if (chosen := _CHOSEN.search("; " + environ.get("HTTP_COOKIE", ""))) and chosen[1] in offered:
        offered = (chosen[1],)
    return _preferred(environ.get("HTTP_ACCEPT_LANGUAGE", "")[:LONGEST_HEADER], offered)


@lru_cache(maxsize=1024)
def _preferred(header: str, offered: tuple[str, ...]) -> str:
    whole_entries = header.rpartition(",")[0] if len(header) == LONGEST_HEADER else header
    for tag, weight in parse_accept_lang_header(whole_entries):
        for code in (tag, tag.partition("-")[0]):
            if weight and code in offered:
                return with_region(code, tag)
    return offered[0]


def choose_language(get_response: Handler) -> Handler:
    """Adds no Vary header: pages are never stored, and what may be stored ignores the reader's language."""

    def in_language(request: HttpRequest) -> HttpResponseBase:
        translation.activate(language_of(request.META))
        try:
            return get_response(request)
        finally:
            translation.deactivate()

    return in_language
