"""Staff set up an app from the QR code's own contents, and log in with its codes."""

import re
from base64 import b32decode
from datetime import timedelta
from functools import partial
from io import BytesIO, StringIO
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib.auth.models import Group, User
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone
from django_otp.oath import TOTP
from django_otp.plugins.otp_totp.models import TOTPDevice
from PIL import Image

from bookings import second_factor
from tests.admin.forms import text
from tests.admin.test_routes import addresses  # noqa: F401
from tests.browser.conftest import browser, open_page, page  # noqa: F401
from tests.races.racing import race
from tests.tickets.reading import scan
from ticketing import environment

pytestmark = pytest.mark.django_db

OVERVIEW, CODE, SET_UP = (f"/admin/second-factor/{tail}" for tail in ("", "code/", "set-up/"))
PASSWORD = "correct horse"


def code_of(key, steps_ahead=0):
    return f"{TOTP(key, drift=steps_ahead).token():06}"


def log_in(name="pat"):
    client = Client()
    client.post("/admin/login/", {"username": name, "password": PASSWORD})
    return client


def is_in(client):
    return client.get("/admin/").status_code == 200


def shown_key(client):
    return b32decode(re.search('id="secret">(.*?)<', client.get(SET_UP).text)[1].replace(" ", ""))


def recovery_codes(response):
    return re.findall("<li><code>(.*?)</code>", response.text)


def set_up(client):
    key = shown_key(client)
    first = code_of(key)
    codes = recovery_codes(client.post(SET_UP, {"code": first, "password": PASSWORD}))
    assert len(set(codes)) == 10
    return SimpleNamespace(client=client, key=key, first=first, codes=codes, next=code_of(key, 1))


def give(code, client=None):
    client = client or log_in()
    client.post(CODE, {"code": code})
    return is_in(client)


def let_the_wait_pass():
    for model in (second_factor.TOTPDevice, second_factor.StaticDevice):
        model.objects.update(throttling_failure_timestamp=timezone.now() - timedelta(hours=1))


@pytest.fixture
def pat():
    user = User.objects.create_user("pat", password=PASSWORD, is_staff=True)
    user.groups.add(Group.objects.get(name="Manager"))
    return user


@pytest.fixture
def app(pat):
    return set_up(log_in())


def test_in_a_browser_staff_scan_the_code_and_then_log_in_with_it(page, pat):  # noqa: F811

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def give_password():
        page.goto("/admin/door/")
        page.get_by_label("Username").fill("pat")
        page.get_by_label("Password").fill(PASSWORD)
        press("Log in")

    give_password()
    page.goto("/admin/")
    page.get_by_role("link", name="Second factor").click()
    (address,) = scan(Image.open(BytesIO(page.get_by_alt_text("QR code").screenshot())))
    query = parse_qs(urlsplit(address).query)
    assert (address.split("?")[0], query["issuer"]) == ("otpauth://totp/pat", ["Box Office"])
    key = b32decode(query["secret"][0])
    page.get_by_label("Code").fill(code_of(key))
    page.get_by_label("Your password").fill(PASSWORD)
    press("Confirm")
    page.get_by_role("link", name="I have saved them").click()
    press("Log out")
    give_password()
    page.get_by_label("Code").fill(code_of(key, 1))
    press("Continue")
    page.wait_for_url(lambda url: url.endswith("/admin/door/"))


@pytest.mark.parametrize("has_one", [True, False])
def test_a_password_alone_opens_no_staff_route(pat, addresses, settings, has_one):  # noqa: F811
    earlier = log_in()
    if has_one:
        set_up(log_in())
    settings.REQUIRE_SECOND_FACTOR = not has_one
    step = CODE if has_one else SET_UP
    for address in set(addresses.values()) - {step, "/admin/login/", "/admin/logout/"}:
        for response in (earlier.get(address), earlier.post(address)):
            assert (response.status_code, response.get("Location", "").split("?")[0]) == (302, step), address
    assert earlier.get(step).status_code == earlier.post("/admin/logout/").status_code == 200


def test_where_it_is_required_setting_it_up_lets_you_in_and_it_cannot_be_removed(pat, settings):
    settings.REQUIRE_SECOND_FACTOR = True
    client = set_up(log_in()).client
    assert is_in(client)
    assert "but not remove it" in text(client.post(OVERVIEW, {"password": PASSWORD, "remove": ""}))
    assert TOTPDevice.objects.count() == 1


def test_setting_up_takes_the_password_and_a_right_code(pat):
    client = log_in()
    key = shown_key(client)
    assert key != shown_key(log_in())
    assert "not your password" in text(client.post(SET_UP, {"code": code_of(key), "password": "guess"}))
    for wrong in (code_of(key, 5), "abc", "²", "-"):
        assert "not the app's code" in text(client.post(SET_UP, {"code": wrong, "password": PASSWORD}))
    assert not TOTPDevice.objects.exists()


def test_no_code_works_twice(app):
    spaced, plain = f"{app.next[:3]} {app.next[3:]}", app.codes[0].lower().replace("-", "")
    results = []
    for code in (app.first, spaced, app.next, app.codes[0], plain, app.codes[1]):
        results.append(give(code))
        let_the_wait_pass()
    assert results == [False, True, False, True, False, True]


def test_a_recovery_code_copied_with_digits_for_letters_works(app):
    second_factor.StaticToken.objects.filter(token=app.codes[0].lower().replace("-", "")).update(
        token="oibx2345"
    )
    assert give("018X-2345")


@pytest.mark.parametrize("kind", ["app", "recovery"])
def test_wrong_guesses_make_even_the_right_code_wait_in_every_login(app, kind, settings):
    settings.OTP_TOTP_THROTTLE_FACTOR = settings.OTP_STATIC_THROTTLE_FACTOR = 60
    wrong, right = (code_of(app.key, 9), app.next) if kind == "app" else ("AAAA-AAAA", app.codes[0])
    assert not give(wrong)
    assert (client := log_in()).post(CODE, {"code": right}).status_code == 429
    assert not is_in(client)
    let_the_wait_pass()
    assert give(right, client)


@pytest.mark.django_db(transaction=True)
def test_one_code_sent_many_times_at_once_works_once(pat, app):
    for code in (app.next, app.codes[0]):
        verify = partial(second_factor.verify, user=pat, factor_id=TOTPDevice.objects.get().id, code=code)
        assert race(*[verify] * 12).count(None) == 1


def test_the_code_page_leads_only_to_this_site(app):
    response = log_in().post(f"{CODE}?next=//elsewhere.example/", {"code": app.next})
    assert response["Location"] == "/admin/"


def test_replacing_the_app_ends_the_old_codes_and_other_logins(app):
    assert give(app.codes[0], other := log_in())
    new = set_up(app.client)
    assert is_in(app.client)
    assert other.get("/admin/")["Location"].startswith("/admin/login/")
    assert [give(app.next), give(app.codes[1])] == [False, False]
    let_the_wait_pass()
    assert give(new.next)


def test_renewing_and_removing_take_the_password(app):
    assert "not your password" in text(app.client.post(OVERVIEW, {"password": "guess", "remove": ""}))
    new = recovery_codes(app.client.post(OVERVIEW, {"password": PASSWORD}))
    assert [give(new[0]), give(app.codes[0])] == [True, False]
    app.client.post(OVERVIEW, {"password": PASSWORD, "remove": ""})
    assert is_in(app.client)
    assert is_in(log_in())


def test_a_manager_resets_a_lost_one_but_not_their_own_nor_a_superusers(pat, app, role_client, admin_user):
    def reset(client, user):
        return client.post(f"/admin/auth/user/{user.id}/reset-second-factor/").status_code

    manager = role_client("Manager")
    assert (reset(app.client, pat), reset(manager, admin_user)) == (403, 404)
    assert "Reset second factor" in manager.get(f"/admin/auth/user/{pat.id}/change/").text
    assert reset(manager, pat) == 302
    assert (is_in(app.client), is_in(log_in())) == (False, True)
    assert "Reset the second factor." in manager.get(f"/admin/auth/user/{pat.id}/history/").text


def test_the_command_resets_a_lost_one(app):
    call_command("reset_second_factor", "pat", stdout=StringIO())
    assert (is_in(app.client), is_in(log_in())) == (False, True)
    with pytest.raises(CommandError, match="no user 'nobody'"):
        call_command("reset_second_factor", "nobody")


def test_secrets_are_never_shown_again_even_to_a_superuser(pat, app, admin_client):
    user_pages = [f"/admin/auth/user/{pat.id}/{tail}/" for tail in ("change", "history", "delete")]
    pages = [app.client.get(OVERVIEW), *map(admin_client.get, user_pages)]
    shown = "".join(each.text for each in pages).lower().replace("-", "")
    assert {each.status_code for each in pages} == {200}
    assert [each for each in (app.key.hex(), *app.codes) if each.lower().replace("-", "") in shown] == []
    assert shown_key(app.client) != app.key
    for address in ("/admin/otp_totp/totpdevice/", "/admin/otp_static/staticdevice/"):
        assert admin_client.get(address).status_code == 404


def test_a_misspelt_setting_is_refused_rather_than_taken_for_off(monkeypatch):
    monkeypatch.setenv("REQUIRE_SECOND_FACTOR", "Yes")
    assert environment.switch("REQUIRE_SECOND_FACTOR")
    monkeypatch.setenv("REQUIRE_SECOND_FACTOR", "ture")
    with pytest.raises(ImproperlyConfigured, match="yes or no"):
        environment.switch("REQUIRE_SECOND_FACTOR")
