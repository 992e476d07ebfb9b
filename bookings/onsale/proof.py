"""The proof of work (ALTCHA) that a show can ask for before someone joins its queue."""

import json
import secrets
import time

import altcha
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from bookings.errors import Invalid, TooMany
from bookings.onsale import rates

ALGORITHM = "PBKDF2/SHA-256"
# The site derives one key to set a challenge. A browser derives up to this many to solve it.
ITERATIONS, MOST_TRIES = 1000, 2000
# Enough for a slow phone, and too short to stock up on solutions before a sale.
VALID_SECONDS = 180
# A real solution has about 700 characters.
LONGEST_SOLUTION = 2000
# The token comes back long after the challenge has expired, even if the machines' clocks differ.
_ONCE = rates.Rate(burst=1, per_minute=60 / (3 * VALID_SECONDS))


class NotProved(Invalid):
    def __init__(self) -> None:
        super().__init__(_("Your browser’s check was out of date or not valid."))


def _secret(show_id: int, purpose: str) -> str:
    return salted_hmac(f"proof:{purpose}", str(show_id), algorithm="sha256").hexdigest()


def new_challenge(*, show_id: int) -> str:
    """As JSON. It is signed for this show, so nothing is stored."""
    challenge = altcha.create_challenge(
        ALGORITHM,
        ITERATIONS,
        counter=secrets.randbelow(MOST_TRIES),
        expires_at=int(time.time()) + VALID_SECONDS,
        hmac_secret=_secret(show_id, "challenge"),
        hmac_key_secret=_secret(show_id, "key"),
    )
    return json.dumps(challenge.to_dict())


def redeem(*, show_id: int, solution: str) -> None:
    """Use the solution up, or raise NotProved."""
    if len(solution) > LONGEST_SOLUTION:
        raise NotProved
    result = altcha.verify_solution(
        solution, _secret(show_id, "challenge"), hmac_key_secret=_secret(show_id, "key")
    )
    if not result.verified:
        raise NotProved
    # By the signed nonce, since one solution can be spelt in many ways.
    nonce = altcha.Payload.from_base64(solution).challenge.parameters.nonce
    try:
        rates.RateCheck({f"proof:{nonce}": _ONCE}).spend()
    except TooMany:
        raise NotProved from None
