"""Staff make codes, by name or in bulk. Sending either form twice makes them once."""

from django.db import IntegrityError
from django.db.models import Q
from django.utils.crypto import salted_hmac

from bookings import locks
from bookings.checkout.codes import add_codes
from bookings.errors import Refused
from bookings.models import Promotion
from bookings.models.base import READABLE, plain_code

# 60 bits, so that even a large batch cannot be guessed.
RANDOM_LENGTH = 12


def add_named_code(*, promotion: Promotion, text: str, uses: int | None) -> None:
    with locks.all_or_busy():
        locks.lock_form(f"code:{plain_code(text)}")
        if not promotion.codes.filter(Q(counter__total=uses), text=plain_code(text)).exists():
            _add(promotion, [text], uses)


def add_unique_codes(*, promotion: Promotion, count: int, start: str, uses: int, nonce: str) -> None:
    """The codes follow from the nonce and the secret key, so a repeat finds them already there."""
    texts = [plain_code(start) + _drawn(f"{promotion.id}:{nonce}:{uses}:{count}:{n}") for n in range(count)]
    with locks.all_or_busy():
        locks.lock_form(nonce)
        if not promotion.codes.filter(text__in=texts).exists():
            _add(promotion, texts, uses)


def _drawn(seed: str) -> str:
    digest = salted_hmac("bookings.codes", seed, algorithm="sha256").digest()
    return "".join(READABLE[byte % len(READABLE)] for byte in digest[:RANDOM_LENGTH])


def _add(promotion: Promotion, texts: list[str], uses: int | None) -> None:
    try:
        add_codes(promotion=promotion, texts=texts, uses=uses)
    except IntegrityError as error:
        if "text" not in locks.constraint_name(error):
            raise
        raise Refused("Someone has just made the same code.") from error
