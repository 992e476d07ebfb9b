from django.db import Error, connection
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from ticketing.database import has_pending_migrations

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
                return "The database is read-only."
        _seen_migrated = _seen_migrated or not has_pending_migrations()
    except Error:
        return "The database does not answer."
    return None if _seen_migrated else "The database has migrations pending."
