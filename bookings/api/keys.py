"""Making, finding and revoking keys. Only a digest of each is stored."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.crypto import salted_hmac

from bookings.db import locks
from bookings.errors import Invalid, Refused
from bookings.models import ApiKey
from bookings.onsale.rates import Rate, RateCheck

# Lets scanners for leaked secrets know one.
PREFIX = "tk_"
START_LENGTH = len(PREFIX) + 8
USE_NOTED_EVERY = SECOND_CLICK = timedelta(minutes=1)


@transaction.atomic
def make_key(
    *, name: str, scopes: Collection[str], per_minute: int | None = None, nonce: str = ""
) -> tuple[ApiKey, str]:
    """Returns the row and the key itself, which cannot be had again. Raises ValidationError.

    The key follows from the `nonce` of a form, which is not stored. So a double click makes one.
    """
    nonce = nonce or secrets.token_hex(16)
    secret = PREFIX + salted_hmac(__name__, nonce, algorithm="sha256").hexdigest()
    locks.lock_form(nonce)
    if first := ApiKey.objects.filter(digest=_digest(secret)).first():
        if first.name != clean_name(name) or first.created_at < timezone.now() - SECOND_CLICK:
            raise Refused(f"This form has made the key “{first}” already. Open a new one to make another.")
        return first, secret
    key = ApiKey(name=clean_name(name), scopes=list(dict.fromkeys(scopes)), digest=_digest(secret))
    key.start, key.per_minute = secret[:START_LENGTH], key.per_minute if per_minute is None else per_minute
    key.clean_fields(exclude=["account", "created_at", "used_at", "revoked_at"])
    key.account = User.objects.create(
        username=_account_name(key), password=make_password(None), is_active=False
    )
    key.save(force_insert=True)
    return key, secret


def clean_name(typed: str) -> str:
    if not (name := " ".join(typed.split())) or not name.isprintable():
        raise Invalid("Give the key a name, in characters that can be printed.")
    return name


def _digest(secret: str) -> str:
    """A random key needs no slow hash. It is not keyed, so keys outlast a change of SECRET_KEY."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _account_name(key: ApiKey) -> str:
    return f"{key.name} (API key {key.start})"


def follow_name(key: ApiKey) -> None:
    User.objects.filter(id=key.pk).update(username=_account_name(key))


def find_key(secret: str) -> ApiKey | None:
    """Read for every request, so that revoking takes effect at once."""
    key = ApiKey.objects.filter(digest=_digest(secret), revoked_at=None).first()
    if key and (not key.used_at or key.used_at < timezone.now() - USE_NOTED_EVERY):
        stale = Q(used_at=None) | Q(used_at=key.used_at)
        ApiKey.objects.filter(stale, pk=key.pk).update(used_at=Now())
    return key


def spend(key: ApiKey) -> None:
    """Raises TooMany. A minute's requests may come all at once."""
    RateCheck({f"rate:api:{key.pk}:{key.per_minute}": Rate(key.per_minute, key.per_minute)}).spend()


def revoke(*, key: ApiKey) -> bool:
    """False if it had been revoked already. Its holds run out as usual, and can still be paid."""
    live = ApiKey.objects.filter(pk=key.pk, revoked_at=None)
    return bool(live.update(revoked_at=Now(), version=F("version") + 1))
