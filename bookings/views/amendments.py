"""The held page's other buttons. Each sends the whole form, so none loses what is typed elsewhere."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from bookings.customers import answers
from bookings.errors import Invalid, Refused
from bookings.inventory import releases
from bookings.inventory.catalog import catalog_by_id
from bookings.models import Booking
from bookings.views import drafts, presale
from bookings.views.booking import amend_as_asked, booking_or_404, booking_page, posted_from_booking
from bookings.views.forms import changes_in
from bookings.views.pages import SeeOther


def booking_form(act: Callable[[HttpRequest, Booking], str | None]) -> Callable[..., HttpResponse]:
    """Act, and go on or back to the button that was pressed; or show there the reason why not."""

    @posted_from_booking
    @wraps(act)
    def view(request: HttpRequest, token: str) -> HttpResponse:
        found = booking_or_404(token)
        path = found.get_absolute_url()
        at = request.path.removeprefix(path).strip("/")
        try:
            onward = act(request, found)
        except Refused as refusal:
            return booking_page(request, token, refusal=refusal, draft=drafts.of_form(request, path, at=at))
        draft = drafts.of_form(request, path, choices=False, code="remove" in request.POST, at=at)
        response = SeeOther(onward or path)
        if request.POST.get("remove") == "code":
            # Or the next choice of places would bring it back.
            presale.forget(response, catalog_by_id(found.show_id))
        return drafts.keep(request, response, draft, under=path)

    return view


@booking_form
def change_types(request: HttpRequest, booking: Booking) -> None:
    amend_as_asked(request, booking)


@booking_form
def change_extras(request: HttpRequest, booking: Booking) -> None:
    changes = changes_in(request.POST, booking.currency)
    amend_as_asked(request, booking, replace(changes, extras=changes.extras or {}))


@booking_form
def redeem(request: HttpRequest, booking: Booking) -> None:
    changes = changes_in(request.POST, booking.currency)
    if not changes.touch_vouchers:
        answers.keep_typed([booking], request.POST.dict())
        raise Invalid(_("Type a code or the number of a gift card."))
    amend_as_asked(request, booking, changes)


@booking_form
def change_places(request: HttpRequest, booking: Booking) -> str:
    amend_as_asked(request, booking)
    return booking.show.get_absolute_url()


@booking_form
def release(request: HttpRequest, booking: Booking) -> None:
    releases.release(booking=booking)


@posted_from_booking
def switch_language(request: HttpRequest, token: str) -> HttpResponse:
    """For a browser without JavaScript: the form comes back as it stands, and nothing is changed."""
    path, code = reverse("booking", args=[token]), request.POST.get("language")
    with suppress(Refused):
        answers.keep_typed([booking_or_404(token)], request.POST.dict())
    known = code in settings.SITE_LANGUAGES
    target = f"{reverse('language', args=[code])}?{urlencode({'next': path})}" if known else path
    return drafts.keep(request, SeeOther(target), drafts.of_form(request, path), under=path)
