"""The sandbox provider's own pay page."""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from bookings.errors import Invalid
from bookings.payments import sandbox
from bookings.views.pages import SeeOther, form_page


@require_http_methods(["GET", "HEAD", "POST"])
def pay_page(request: HttpRequest, token: str) -> HttpResponse:
    # A page left over from trying things out must not buy real tickets.
    if settings.PAYMENT_PROVIDER != "sandbox" or not (found := sandbox.sessions("key = %s", token)):
        raise Http404
    (session,) = found
    refusal = None
    if request.method == "POST":
        if (outcome := request.POST.get("outcome", "")) in sandbox.OUTCOMES:
            return SeeOther(sandbox.decide(session, outcome, request.POST.get("card", "").strip()))
        refusal = Invalid(_("Press one of the buttons."))
    return form_page(request, "sandbox.html", {"session": session, "path": request.path}, refusal=refusal)
