"""Asks staff for their second factor, and lets them set it up."""

from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from django import forms
from django.conf import settings
from django.contrib import admin, auth, messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.debug import sensitive_post_parameters

from bookings import second_factor
from bookings.admin.pages import page
from bookings.errors import Invalid, Refused
from bookings.models.base import in_fours
from bookings.onsale import rates

# In the session: the factor that this login has given, and the key of an app that is being set up.
GIVEN, NEW_KEY = "second_factor", "second_factor_key"
# Fewer recovery codes than this, and whoever uses one is told to make more.
FEW_CODES = 3


class CodeForm(forms.Form):
    code = forms.CharField(
        max_length=20,
        widget=forms.TextInput(
            {"autocomplete": "one-time-code", "autocapitalize": "none", "spellcheck": "false"}
        ),
    )


class PasswordForm(forms.Form):
    """A screen that was left unlocked must not be enough to change how its owner logs in."""

    password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def require_password_of(self, user: Any) -> None:
        rates.spend(rates.LOGIN, buyer=f"staff-{user.pk}", ip_hash="")
        if not user.check_password(self.cleaned_data["password"]):
            raise Invalid("That is not your password.")


class SetUpForm(PasswordForm, CodeForm):
    pass


def urls() -> list[URLPattern]:
    views = {
        "": (overview, "second_factor"),
        "code/": (ask, "give_code"),
        "set-up/": (set_up, "set_up_factor"),
    }
    return [
        path(f"second-factor/{tail}", admin.site.admin_view(sensitive_post_parameters()(view)), name=name)
        for tail, (view, name) in views.items()
    ]


def detour(request: Any) -> HttpResponse | None:
    """Where someone who has given their password must go first, if anywhere. Every staff view asks."""
    has, given = request.user.factor_id, request.session.get(GIVEN)
    if given and given != has:
        # It was replaced or reset, perhaps because the phone with this very login was lost.
        auth.logout(request)
        return _going_on(request, "login")
    if has:
        step = "" if given else "give_code"
    else:
        step = "set_up_factor" if settings.REQUIRE_SECOND_FACTOR else ""
    return _going_on(request, step) if step and request.resolver_match.url_name != step else None


def _going_on(request: HttpRequest, step: str) -> HttpResponse:
    query = f"?{urlencode({'next': request.get_full_path()})}" if request.method == "GET" else ""
    return HttpResponseRedirect(reverse(f"admin:{step}") + query)


def _next(request: HttpRequest) -> str:
    asked = request.GET.get("next", "")
    is_ours = asked.startswith("/") and asked.isprintable() and url_has_allowed_host_and_scheme(asked, None)
    return asked if is_ours else reverse("admin:index")


def _mark_given(request: HttpRequest, factor_id: int) -> None:
    request.session.cycle_key()
    request.session[GIVEN] = factor_id


def _form_page(
    request: HttpRequest, template: str, title: str, refusal: Refused | None, **context: Any
) -> HttpResponse:
    response = page(request, template, title, None, problem=refusal, **context)
    if refusal and refusal.retry_after_seconds:
        response.status_code, response["Retry-After"] = refusal.http_status, refusal.retry_after_seconds
    return response


def ask(request: Any) -> HttpResponse:
    user, form, refusal = request.user, CodeForm(request.POST or None), None
    if not user.factor_id or GIVEN in request.session:
        return HttpResponseRedirect(_next(request))
    if form.is_valid():
        try:
            second_factor.verify(user=user, factor_id=user.factor_id, code=form.cleaned_data["code"])
        except Refused as error:
            refusal = error
        else:
            _mark_given(request, user.factor_id)
            if (left := second_factor.recovery_codes_left(user)) < FEW_CODES:
                messages.warning(request, f"Recovery codes left: {left}. Make new ones under Second factor.")
            return HttpResponseRedirect(_next(request))
    form = CodeForm() if refusal else form
    form.fields["code"].widget.attrs["autofocus"] = True
    return _form_page(request, "give_code.html", "Second factor", refusal, form=form)


def set_up(request: Any) -> HttpResponse:
    import segno

    user, form, refusal = request.user, SetUpForm(request.POST or None), None
    # In the session, so that no other login of the same person can see it.
    key = request.session.setdefault(NEW_KEY, second_factor.new_key())
    if form.is_valid():
        try:
            form.require_password_of(user)
            factor_id, codes = second_factor.enrol(
                user=user, key=key, code=form.cleaned_data["code"], replaces=user.factor_id
            )
        except Refused as error:
            refusal = error
        else:
            del request.session[NEW_KEY]
            _mark_given(request, factor_id)
            _log(request, "Set up a second factor.")
            return _show_codes(request, codes)
    address = second_factor.setup_address(user, key)
    return _form_page(
        request,
        "set_up_factor.html",
        "Set up a second factor",
        refusal,
        form=form,
        picture=segno.make_qr(address).svg_data_uri(scale=5, light="#fff"),
        secret=in_fours(parse_qs(urlsplit(address).query)["secret"][0]).replace("-", " "),
        is_forced=settings.REQUIRE_SECOND_FACTOR and not user.factor_id,
        is_nav_sidebar_enabled=False,
    )


def overview(request: Any) -> HttpResponse:
    user, form, refusal = request.user, PasswordForm(request.POST or None), None
    if not user.factor_id:
        return HttpResponseRedirect(reverse("admin:set_up_factor"))
    if form.is_valid():
        try:
            form.require_password_of(user)
            return _remove(request) if "remove" in request.POST else _renew(request)
        except Refused as error:
            refusal = error
    left, may_remove = second_factor.recovery_codes_left(user), not settings.REQUIRE_SECOND_FACTOR
    return _form_page(
        request, "second_factor.html", "Second factor", refusal, form=form, left=left, may_remove=may_remove
    )


def _renew(request: Any) -> HttpResponse:
    codes = second_factor.renew_recovery_codes(user=request.user, factor_id=request.user.factor_id)
    _log(request, "Made new recovery codes.")
    return _show_codes(request, codes)


def _remove(request: Any) -> HttpResponse:
    if settings.REQUIRE_SECOND_FACTOR:
        raise Refused("This site requires a second factor. You can replace it, but not remove it.")
    second_factor.remove(user=request.user)
    del request.session[GIVEN]
    _log(request, "Removed their second factor.")
    messages.success(request, "Your second factor is removed. Your password alone now logs you in.")
    return HttpResponseRedirect(reverse("admin:index"))


def _show_codes(request: HttpRequest, codes: list[str]) -> HttpResponse:
    printed = [in_fours(code.upper()) for code in codes]
    return page(
        request, "recovery_codes.html", "Your recovery codes", None, codes=printed, next=_next(request)
    )


def _log(request: Any, what: str) -> None:
    admin.site.get_model_admin(auth.get_user_model()).log_change(request, request.user, what)
