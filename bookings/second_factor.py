"""A second factor for staff: an authenticator app, and recovery codes that each work once."""

import math
from typing import Any
from urllib.parse import quote

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone
from django_otp.oath import TOTP
from django_otp.plugins.otp_static.models import StaticDevice, StaticToken
from django_otp.plugins.otp_totp.models import TOTPDevice

from bookings.db import locks, rows, transactions
from bookings.errors import Invalid, Outdated, TooMany
from bookings.models.base import plain_code
from venues.organiser import current_organiser

RECOVERY_CODES = 10
APP_CODE_DIGITS = 6
# Recovery codes have these letters, and never these digits.
_LOOKALIKES = str.maketrans("018", "oib")
WRONG_CODE = "That code is wrong, or has been used. Wait for the app's next one."


def with_factor(users: QuerySet[User]) -> QuerySet[Any]:
    """`factor_id` is the id of each one's app, or None. A replaced app has a new id."""
    return users.annotate(factor_id=Subquery(TOTPDevice.objects.filter(user=OuterRef("id")).values("id")[:1]))


class StaffBackend(ModelBackend):
    """Reads the factor with the user, so that checking it on every request costs no query."""

    def get_user(self, user_id: Any) -> User | None:
        # Plain SQL: building `with_factor` for each request was a large part of a scan at the door.
        factor_id = f"(SELECT min(id) FROM {TOTPDevice._meta.db_table} WHERE user_id = b.id)"
        users = rows.select(User, "id = %s", user_id, factor_id=factor_id)
        return next(filter(self.user_can_authenticate, users), None)


def new_key() -> str:
    return TOTPDevice().key


def setup_address(user: User, key: str) -> str:
    """What the QR code holds. The app lists it under the organiser's name."""
    return f"{TOTPDevice(user=user, key=key).config_url}&issuer={quote(current_organiser().name, safe='')}"


@transactions.whole_transaction
def enrol(*, user: User, key: str, code: str, replaces: int | None) -> tuple[int, list[str]]:
    """`code` proves that the app has the key. Returns the factor's id and the recovery codes."""
    _lock_unchanged(user, replaces)
    app = TOTPDevice(user=user, key=key, name="Authenticator app")
    clock, digits = TOTP(app.bin_key), plain_code(code)
    if not (digits.isdecimal() and clock.verify(int(digits), app.tolerance)):
        raise Invalid("That is not the app's code. Check that the phone's clock is right, and try again.")
    _delete(user)
    # So that this code cannot also be used to log in.
    app.last_t = clock.t()
    app.save()
    return app.id, _make_recovery_codes(user)


@transactions.whole_transaction
def renew_recovery_codes(*, user: User, factor_id: int) -> list[str]:
    _lock_unchanged(user, factor_id)
    return _make_recovery_codes(user)


@transaction.atomic
def remove(*, user: User) -> bool:
    """False if there was none."""
    locks.lock_staff(user.id)
    return _delete(user)


def recovery_codes_left(user: User) -> int:
    return StaticToken.objects.filter(device__user=user).count()


def verify(*, user: User, factor_id: int, code: str) -> None:
    """Uses up a code of the app, or a recovery code. Each wrong one doubles the wait for the next try."""
    # Raised after the commit, which has counted the failure.
    if not _use_code(user, factor_id, plain_code(code).lower()):
        raise Invalid(WRONG_CODE)


@transactions.whole_transaction
def _use_code(user: User, factor_id: int, code: str) -> bool:
    _lock_unchanged(user, factor_id)
    kind = TOTPDevice if len(code) == APP_CODE_DIGITS else StaticDevice
    if not (device := kind.objects.filter(user=user).first()):
        return False
    allowed, why = device.verify_is_allowed()
    if not allowed:
        seconds = max(1, math.ceil((why["locked_until"] - timezone.now()).total_seconds()))
        raise TooMany(seconds, f"Too many wrong codes, so this one was not checked. Wait {seconds} s.")
    return device.verify_token(code if kind is TOTPDevice else code.translate(_LOOKALIKES))


def _lock_unchanged(user: User, factor_id: int | None) -> None:
    locks.lock_staff(user.id)
    if TOTPDevice.objects.filter(user=user).values_list("id", flat=True).first() != factor_id:
        raise Outdated("Your second factor has just been changed. Open this page again.")


def _make_recovery_codes(user: User) -> list[str]:
    StaticDevice.objects.filter(user=user).delete()
    device = StaticDevice.objects.create(user=user, name="Recovery codes")
    codes = [StaticToken.random_token() for _each in range(RECOVERY_CODES)]
    StaticToken.objects.bulk_create(StaticToken(device=device, token=code) for code in codes)
    return codes


def _delete(user: User) -> bool:
    StaticDevice.objects.filter(user=user).delete()
    return bool(TOTPDevice.objects.filter(user=user).delete()[0])
