"""A staff form that is sent twice gets its first answer twice. No view has to know.

Django masks the CSRF token anew for each page that it draws. Two requests with the same token, address
and fields are therefore one button pressed twice. This only chooses the answer: it is the rules, under
their locks, that make sure that nothing happens twice.
"""

import hashlib
import json
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.contrib.messages.storage.cookie import MessageDecoder, MessageEncoder
from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils.crypto import salted_hmac

from bookings.models import FormAnswer

# A first request that is silent for longer may have died, and the second goes to the view itself.
WAITED_FOR = timedelta(seconds=20)
LOOK_EVERY_SECONDS = 0.05


def answer_once(request: HttpRequest, respond: Callable[[], HttpResponse]) -> HttpResponse:
    if request.method != "POST" or "csrfmiddlewaretoken" not in request.POST:
        return respond()
    login = _digest(request.session.session_key)
    form = _digest([login, request.get_full_path(), sorted(request.POST.lists()), _files(request)])
    # Once this login has done something else, the old answer may be untrue: block, unblock, block.
    overtaken = Q(login=login, status__isnull=False) & ~Q(form=form)
    FormAnswer.objects.filter(overtaken | Q(sent_at__lt=Now() - FormAnswer.KEPT_FOR)).delete()
    row = FormAnswer.objects.filter(form=form)
    while not _claim(form, login):
        if first := row.filter(status__isnull=False).first():
            return _replay(request, first)
        if row.filter(status=None, sent_at__lt=Now() - WAITED_FOR).delete()[0] == 0:
            time.sleep(LOOK_EVERY_SECONDS)
    try:
        return _respond_and_keep(request, respond, row)
    finally:
        row.filter(status=None).delete()


def _digest(value: object) -> str:
    """Keyed, because a form may hold a password."""
    return salted_hmac(__name__, json.dumps(value), algorithm="sha256").hexdigest()


def _files(request: HttpRequest) -> list[tuple[str, str]]:
    digests = []
    for name in sorted(request.FILES):
        for file in request.FILES.getlist(name):
            digest = hashlib.sha256()
            for chunk in file.chunks():
                digest.update(chunk)
            file.seek(0)
            digests.append((name, digest.hexdigest()))
    return digests


def _claim(form: str, login: str) -> bool:
    """A row and not a lock, because the view commits transactions of its own."""
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO bookings_formanswer (form, login) VALUES (%s, %s) ON CONFLICT DO NOTHING",
            [form, login],
        )
        return bool(cursor.rowcount)


def _respond_and_keep(
    request: HttpRequest, respond: Callable[[], HttpResponse], row: QuerySet[FormAnswer]
) -> HttpResponse:
    """A form that acted ends in a redirect, or closes its pop-up. A preview or refusal is just run again."""
    earlier = len(_unread(request))
    response = respond()
    body = ""
    if isinstance(response, TemplateResponse) and "popup_response_data" in (response.context_data or {}):
        body = response.render().content.decode()
    if body or "Location" in response:
        said = _unread(request)[earlier:]
        if all(message.level < messages.ERROR for message in said):
            row.update(
                status=response.status_code,
                location=response.get("Location", ""),
                body=body,
                messages=json.dumps(said, cls=MessageEncoder),
            )
    return response


def _replay(request: HttpRequest, first: FormAnswer) -> HttpResponse:
    # The browser may have kept the first answer's cookie, and must not show its messages twice.
    unread = _unread(request)
    for message in json.loads(first.messages, cls=MessageDecoder):
        if message not in unread:
            messages.add_message(request, message.level, message.message, message.extra_tags)
    if first.location:
        return HttpResponseRedirect(first.location, status=first.status)
    return HttpResponse(first.body)


def _unread(request: HttpRequest) -> list[Message]:
    storage: Any = messages.get_messages(request)
    unread = list(storage)
    storage.used = False
    return unread
