"""Keys: every endpoint with each scope and with none; and making, limiting and revoking them."""

import json
import re
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F

from bookings.admin.pages import url_of
from bookings.admin.setup.api_keys import NEEDS
from bookings.api import keys
from bookings.models import ApiKey
from tests.admin.forms import open_form, submit, text
from tests.api.steps import ALL, Program, booking_of, operations
from tests.helpers import fresh
from tests.privacy.steps import columns_with

pytestmark = pytest.mark.django_db

ADD = "/admin/bookings/apikey/add/"
OPENS = {
    "programme": "list_productions get_production list_shows get_show get_prices list_seats "
    "get_what_is_left list_series get_series",
    "orders": "list_orders get_order list_tickets get_ticket list_refunds",
    "customers": "list_customers get_customer",
    "ledger": "list_ledger",
    "scans": "list_scans",
    "holds": "hold get_hold release get_pay_link",
    "agent": "get_hold confirm list_refunds",
    "own_refunds": "refund",
    "refunds": "refund",
    "check_in": "check_in",
    "codes": "list_promotions make_codes",
    "skip_queue": "",
    "secrets": "",
}


def statuses(program):
    """Of every endpoint, for things that do not exist."""
    found = {}
    for name, (method, path, _operation) in operations().items():
        address = path.format(slug="none", reference="AAAAAAAA", id=1)
        found[name] = (
            program.post(address) if method == "post" else program.send("GET", address)
        ).status_code
    return found


def test_the_table_has_every_scope_and_every_endpoint():
    assert list(OPENS) == ALL == list(NEEDS)
    assert set(" ".join(OPENS.values()).split()) == operations().keys()


@pytest.mark.parametrize("scope", [*ALL, None])
def test_each_scope_opens_exactly_its_endpoints(scope):
    program = Program()
    ApiKey.objects.update(scopes=[scope] if scope else [])
    found = statuses(program)
    assert {name for name, status in found.items() if status != 403} == set(OPENS.get(scope, "").split())
    assert set(found.values()) <= {200, 400, 403, 404}


@pytest.mark.parametrize("how", ["missing", "unknown", "its digest", "revoked"])
def test_no_endpoint_opens_without_a_good_key(how):
    program = Program()
    if how == "revoked":
        keys.revoke(key=program.key)
    else:
        program.secret = {
            "missing": "",
            "unknown": program.secret[:-1] + "ü",
            "its digest": program.key.digest,
        }[how]
    assert set(statuses(program).values()) == {401}
    assert program.send("GET", "shows/")["WWW-Authenticate"] == "Bearer"


def test_a_staff_login_is_no_key(admin_client):
    assert admin_client.get("/api/v1/orders/").status_code == 401


def test_each_key_has_its_own_rate():
    slow, other = Program(per_minute=1), Program(per_minute=1)
    first, second = (slow.send("GET", "shows/") for _ in range(2))
    assert (first.status_code, second.status_code, second["Retry-After"]) == (200, 429, "60")
    assert other.send("GET", "shows/").status_code == 200


def test_a_key_is_shown_once_and_stored_nowhere(role_client):
    manager = role_client("Manager")
    form = open_form(manager, ADD) | {"name": " The <b>Club</b> ", "scopes": ["programme", "holds"]}
    shown, clicked_twice = (re.search(r"tk_\w{64}", manager.post(ADD, form).text)[0] for _ in range(2))
    key = ApiKey.objects.get()
    assert (shown, keys.find_key(shown), key.scopes) == (clicked_twice, key, ["programme", "holds"])
    assert columns_with(shown[11:], form["nonce"]) == set()
    ApiKey.objects.update(created_at=F("created_at") - timedelta(minutes=2))
    later = [manager.post(ADD, form), manager.get(url_of(key)), manager.get("/admin/bookings/apikey/")]
    assert [("The <b>Club</b>" in text(each), shown in each.text) for each in later] == [(True, False)] * 3


def test_staff_give_a_key_no_more_than_they_have(staff_client):
    clerk = staff_client("add_apikey", "change_apikey", "view_show", "add_booking")
    assert "cannot give it: refunds, secrets" in text(
        submit(clerk, ADD, name="Mine", scopes=["refunds", "secrets"])
    )
    assert "must also hold" in text(submit(clerk, ADD, name="Mine", scopes=["agent"]))
    assert not ApiKey.objects.exists()
    key = Program(["programme"]).key
    submit(clerk, key, scopes=["programme", "ledger"])
    assert fresh(key).scopes == ["programme"]


def test_renaming_narrowing_and_revoking_take_effect_at_once(admin_client, show):
    program = Program()
    sale = program.sell(show, "A1")
    assert "less paid back: €25.00" in text(admin_client.get(url_of(program.key)))
    submit(admin_client, program.key, name="Kiosk", scopes=["orders"])
    assert [program.send("GET", path).status_code for path in ("orders/", "shows/")] == [200, 403]
    assert "Kiosk (API key" in text(admin_client.get(url_of(booking_of(sale))))
    assert "Revoked" in text(
        submit(admin_client, f"/admin/bookings/apikey/{program.key.pk}/revoke/", go="yes")
    )
    assert program.send("GET", "orders/").status_code == 401
    assert admin_client.post(url_of(program.key), {"name": "Back"}).status_code == 403


def test_a_keys_account_is_no_member_of_staff(admin_client):
    account = Program().key.account
    assert (account.is_active, account.is_staff, account.has_usable_password()) == (False, False, False)
    assert "API key tk_" not in admin_client.get("/admin/auth/user/").text
    assert admin_client.get(url_of(account)).status_code == 302


def test_the_command_gives_every_scope_unless_told_which():
    def made(*options):
        call_command("add_api_key", "--name", "Shop", "--json", *options, stdout=(out := StringIO()))
        return keys.find_key(json.loads(out.getvalue())["key"])

    assert made().scopes == ALL
    assert made("--scope", "orders", "--scope", "ledger", "--per-minute", "5").scopes == ["orders", "ledger"]
    for name in (" ", "x" * 61, "a\x07"):
        with pytest.raises(CommandError, match="No key was made"):
            call_command("add_api_key", "--name", name)
    assert ApiKey.objects.count() == 2
