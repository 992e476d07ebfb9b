"""Names that are nearly what staff typed: Katherine Meyer for "Mrs Meier", Müller for "mueller"."""

import operator
import re
import unicodedata
from functools import reduce
from typing import Any

from django.contrib.postgres.search import TrigramStrictWordSimilarity
from django.db import connection, transaction
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Greatest

from bookings.models import Booking, Ticket
from bookings.tickets.search import MAX_LENGTH, Searchable

# The share of their trigrams that two words must have in common. Meier and Meyer have a third.
LEAST_ALIKE = 0.3
# Further down the list, the names are no longer alike.
MAX_NEAR = 20
# Anything shorter is near to half of all names.
SHORTEST_WORD = 3
# Each word has thousands of names compared with it.
MOST_WORDS = 4
TITLES = {"mrs", "miss", "mister", "sir", "prof", "herr", "frau", "mme", "madame", "monsieur", "sra", "srta"}
_UMLAUTS = {"ä": "ae", "ö": "oe", "ü": "ue"}


def near_bookings(term: str, among: QuerySet[Booking], *, every_word: bool) -> list[int]:
    """The ids of bookings whose buyer or holder has such a name, the nearest first."""
    tickets = Ticket.objects.filter(booking__in=among.values("id"), status=Ticket.Status.VALID)
    found = [*buyers(term, among, every_word), *holders(term, tickets, every_word, key="booking_id")]
    return nearest_first(found)[:MAX_NEAR]


def buyers(term: str, among: QuerySet[Any], every_word: bool) -> list[tuple[int, float]]:
    return _near(term, among.exclude(name="", email=""), "name", "email", "id", every_word)


def holders(term: str, among: QuerySet[Ticket], every_word: bool, *, key: str) -> list[tuple[int, float]]:
    return _near(term, among.exclude(holder_email=""), "holder_name", "holder_email", key, every_word)


def nearest_first(found: list[tuple[int, float]]) -> list[int]:
    return list(dict.fromkeys(key for key, _nearness in sorted(found, key=lambda each: -each[1])))


def _near(
    term: str, rows: QuerySet[Any], name: str, email: str, key: str, every_word: bool
) -> list[tuple[int, float]]:
    """Each row's `key` and how near it is. Among equals the newest come first."""
    if not (words := _words(term)):
        return []
    # The index is over name and address together. Only the name counts: all of one domain are not alike.
    rows = rows.alias(indexed=Searchable(name, email), folded=Searchable(name))
    conditions, scores = [], []
    for spellings in words:
        typed: list[Any] = [Searchable(Value(each)) for each in spellings]
        alike = (
            Q(indexed__trigram_strict_word_similar=each, folded__trigram_strict_word_similar=each)
            for each in typed
        )
        conditions.append(reduce(operator.or_, alike))
        scores.append(Greatest(0.0, *(TrigramStrictWordSimilarity(each, "folded") for each in typed)))
    rows = rows.filter(reduce(operator.and_ if every_word else operator.or_, conditions))
    ranked = rows.annotate(nearness=reduce(operator.add, scores)).order_by("-nearness", "-id")
    # Only the operator can use the index, and it takes its threshold from this setting.
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL pg_trgm.strict_word_similarity_threshold = {LEAST_ALIKE}")
        return list(ranked.values_list(key, "nearness")[:MAX_NEAR])


def _words(term: str) -> list[list[str]]:
    """The spellings of each word. An address, reference, code or seat is right or wrong, never near."""
    if re.search(r"[\d@]", term):
        return []
    plain = re.sub("['’]", "", unicodedata.normalize("NFC", term[:MAX_LENGTH]).lower())
    words = [word for word in re.split(r"[\s\0,.-]+", plain) if len(word) >= SHORTEST_WORD]
    return [_spellings(word) for word in words if word not in TITLES][:MOST_WORDS]


def _spellings(word: str) -> list[str]:
    """Bär and Baer are one name, yet too short to be alike by their trigrams."""
    with_umlauts = written_out = word
    for umlaut, pair in _UMLAUTS.items():
        with_umlauts, written_out = with_umlauts.replace(pair, umlaut), written_out.replace(umlaut, pair)
    return sorted({word, with_umlauts, written_out})
