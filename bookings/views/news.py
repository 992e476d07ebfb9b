"""The two links about news: one confirms consent, and one withdraws it."""

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from bookings.customers import consent, links
from bookings.errors import Outdated
from bookings.models import Consent, Mail
from bookings.views import logins
from bookings.views.pages import SeeOther, form_page
from bookings.views.problems import problem
from venues.organiser import current_organiser


def note_tick(request: HttpRequest, email: str) -> None:
    """Of a pay form. A box that is left empty withdraws nothing."""
    if wording := request.POST.get("news"):
        signed_in = logins.customer_of(request)
        consent.ticked_at_checkout(email=email, language=get_language(), wording=wording, signed_in=signed_in)


@require_http_methods(["GET", "HEAD", "POST"])
def confirm(request: HttpRequest, token: str) -> HttpResponse:
    refusal = None
    try:
        mail = links.mail_of(token, Mail.Kind.CONSENT)
        if not current_organiser().news_wording:
            raise links.Spent
        if request.method == "POST":
            return SeeOther(consent.confirm(token=token, wording=request.POST.get("news", "")).news_path)
    except Outdated as outdated:
        refusal = outdated
    except links.Spent as spent:
        advice = f"{spent} {_('Your account says whether you get our news.')}"
        return problem(410, _("Our news"), advice, link="/account/", link_text=_("Your account"))
    return form_page(
        request, "account/confirm_news.html", {"path": request.path, "email": mail.to}, refusal=refusal
    )


# Mail programs send their own one-click request (RFC 8058), which has no cookie. The address is the proof.
@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
def withdraw(request: HttpRequest, token: str) -> HttpResponse:
    """Opening it changes nothing, as mail scanners open every link."""
    if not (customer := consent.customer_with(token)):
        raise Http404
    if request.method == "POST":
        consent.withdraw(customer=customer, source=Consent.Source.LINK)
        if "List-Unsubscribe" not in request.POST:
            return SeeOther(request.path)
    return form_page(request, "account/news.html", {"path": request.path, "consent": consent.of(customer)})
