"""A write that is sent again with its `Idempotency-Key` gets its first answer.

The answer is stored after the work has committed. If a worker dies in between, the next copy does the work
again with the same nonce, by which each rule knows what it has done already.
"""

import json
import re
import time
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.db.models import F, Q
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac

from bookings.api import problems
from bookings.api.problems import Problem
from bookings.db import rows
from bookings.errors import Busy, Invalid, Refused, TooMany
from bookings.models import ApiAnswer, ApiKey

HEADER = "Idempotency-Key"
WELL_FORMED = "^[!-~]{1,255}$"
# A copy waits this long for the first, which has a thread of its own.
WAITS_SECONDS, LOOK_EVERY_SECONDS = 5.0, 0.02
# A first request that is silent for longer has died.
GIVEN_UP_AFTER = timedelta(seconds=60)


class Write(NamedTuple):
    key: ApiKey
    # The same for every copy of the request.
    nonce: str
    # An earlier copy has started, and may have done the work.
    is_repeat: bool


def answer_once(
    request: HttpRequest, key: ApiKey, asked: str, work: Callable[[Write], HttpResponse]
) -> HttpResponse:
    """`asked` is the body as it was understood. A refusal is an answer too, unless it says to try again."""
    if not re.fullmatch(WELL_FORMED, sent := request.headers.get(HEADER, "")):
        raise Invalid(f"Every write needs an {HEADER} header: 1 to 255 ASCII characters, with no spaces.")
    name, digest = _digest(key.pk, sent), _digest(key.pk, sent, request.path, asked)
    row = _claim(name, digest)
    if row.status:
        return _replay(row)
    own = ApiAnswer.objects.filter(key=name, tries=row.tries)
    try:
        response = work(Write(key, digest[:32], is_repeat=row.tries > 1))
    except (Busy, TooMany):
        own.update(working_since=None)
        raise
    except Refused as refusal:
        response = problems.of_refusal(refusal)
    except Exception:
        own.update(working_since=None)
        raise
    if not own.update(status=response.status_code, body=response.content.decode()):
        raise Busy("Another copy of this request has taken over. Send it again for the answer.")
    return response


def _digest(*parts: object) -> str:
    """Keyed, because a body may have a name and an address."""
    return salted_hmac(__name__, json.dumps(parts), algorithm="sha256").hexdigest()


def _claim(name: str, digest: str) -> ApiAnswer:
    """The row with its answer, or else for this copy to work under. It is no lock, as the work commits."""
    give_up_at = time.monotonic() + WAITS_SECONDS
    while not rows.insert_unless_there(ApiAnswer(key=name, request=digest)):
        if not (row := ApiAnswer.objects.filter(key=name).first()):
            continue
        if row.request != digest:
            raise Problem("key_reused", f"This {HEADER} came with another request. Each needs its own.")
        if row.status:
            return row
        idle = Q(working_since=None) | Q(working_since__lt=Now() - GIVEN_UP_AFTER)
        same = ApiAnswer.objects.filter(idle, key=name, tries=row.tries, status=None)
        if same.update(tries=F("tries") + 1, working_since=Now()):
            return ApiAnswer(key=name, tries=row.tries + 1)
        if time.monotonic() > give_up_at:
            raise Busy("The first copy of this request is still at work. Send it again for the answer.")
        time.sleep(LOOK_EVERY_SECONDS)
    return ApiAnswer(key=name, tries=1)


def _replay(first: ApiAnswer) -> HttpResponse:
    assert first.status
    content_type = "application/json" if first.status < 400 else problems.CONTENT_TYPE
    return HttpResponse(first.body, content_type, first.status, headers={"Idempotent-Replayed": "true"})
