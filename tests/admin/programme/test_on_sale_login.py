import pytest
from django.test import Client

from bookings.onsale.rates import LOGIN

pytestmark = pytest.mark.usefixtures("admin_user")


def log_in(address, username="admin", password="wrong"):
    return Client(REMOTE_ADDR=address).post("/admin/login/", {"username": username, "password": password})


def test_guessing_is_stopped_without_locking_the_owner_out_elsewhere():
    spellings = ["admin", " ADMIN ", "ａdmin"] * LOGIN.per_buyer.burst
    assert {log_in("192.0.2.1", name).status_code for name in spellings[: LOGIN.per_buyer.burst]} == {200}
    refused = log_in("192.0.2.1", password="password")
    assert (refused.status_code, refused["Retry-After"]) == (429, "30")
    assert "Wait 30 seconds" in refused.text
    assert "sessionid" not in refused.cookies
    assert log_in("192.0.2.1", "colleague").status_code == 200
    assert log_in("192.0.2.2", password="password").status_code == 302


def test_one_address_cannot_try_name_after_name(settings):
    settings.ADDRESS_LIMIT_FACTOR = 0.1
    answers = [log_in("192.0.2.1", f"\0{number}" * 2000).status_code for number in range(4)]
    assert answers == [200, 200, 200, 429]
    assert Client(REMOTE_ADDR="192.0.2.1").get("/admin/login/").status_code == 200
