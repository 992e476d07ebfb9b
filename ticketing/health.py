import errno
import math
import os
import shutil
import time

from django.conf import settings
from django.db import Error, connection, transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from bookings.db import outages
from ticketing.database import has_pending_migrations

# Anyone may ask for the health check, so the disks are not tried each time.
DISKS_TRUSTED_SECONDS = 1.0
LEAST_FREE_BYTES = 2**20

_disks_worked_at = -math.inf
# Loading the migrations is slow, and once they are applied they stay so.
_seen_migrated = False


@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    problem = _why_not_selling()
    return HttpResponse(f"{problem or 'ok'}\n", status=503 if problem else 200, content_type="text/plain")


def _why_not_selling() -> str | None:
    global _seen_migrated
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT current_setting('transaction_read_only')::boolean")
            if cursor.fetchone()[0]:
                return f"{outages.READ_ONLY}."
        _seen_migrated = _seen_migrated or not has_pending_migrations()
        _try_the_disks()
    except (Error, OSError) as error:
        if (cause := outages.cause_of(error)) in (None, outages.AWAY):
            return "The database does not answer."
        outages.log_outage(error)
        return f"{cause}."
    if cause := outages.recent_failure_to_write():
        return f"{cause}."
    return None if _seen_migrated else "The database has migrations pending."


def _try_the_disks() -> None:
    global _disks_worked_at
    if time.monotonic() - _disks_worked_at < DISKS_TRUSTED_SECONDS:
        return
    # SQL cannot ask for free space. With so little memory the series goes to a temporary file of about
    # 300 kB, which needs no privilege and leaves nothing to vacuum.
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL work_mem = '64kB'")
        cursor.execute("SELECT count(*) FROM generate_series(1, 20000)")
    if settings.HOME.exists() and shutil.disk_usage(settings.HOME).free < LEAST_FREE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(settings.HOME))
    _disks_worked_at = time.monotonic()
