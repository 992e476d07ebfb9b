"""Find my tickets."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import get_language
from django.views.decorators.http import require_http_methods

from bookings.errors import Invalid
from bookings.tickets.finding import ONE_MAIL_PER, ask_for_links
from bookings.views.forms import AddressForm
from bookings.views.pages import SeeOther, form_page


@require_http_methods(["GET", "HEAD", "POST"])
def find(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        context = {"asked": "asked" in request.GET, "minutes": ONE_MAIL_PER.seconds // 60}
        return form_page(request, "find.html", context)
    form = AddressForm(request.POST)
    if not form.is_valid():
        return form_page(request, "find.html", {"details": request.POST}, refusal=Invalid(form.problems))
    ask_for_links(email=form.cleaned_data["email"], language=get_language())
    return SeeOther(reverse("find") + "?asked")
