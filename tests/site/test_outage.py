"""A real server whose PostgreSQL is stopped under it, and started again."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import InterfaceError, OperationalError, connection

from bookings.db.outages import database_is_away
from tests.site.buyer import Buyer, add_show
from tests.site.harness import scratch_site, wait_for
from tests.stripe_standin.server import WEBHOOK_SECRET, sign
from tests.visitor import Page

STAFF_SESSION = """
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.create_superuser("boss"))
print(client.session.session_key)
"""
EVENT = json.dumps(
    {
        "id": "evt_1",
        "type": "charge.dispute.created",
        "data": {"object": {"id": "dp_1", "payment_intent": "pi_1", "status": "needs_response"}},
    }
).encode()


def test_every_page_is_a_503_while_the_database_is_down_and_the_sale_goes_on_afterwards(
    real_site, started_once
):
    # Another site's cluster, because `serve` would start its own again at once.
    with scratch_site(like=started_once) as owner:
        variables = {"PAYMENT_PROVIDER": "sandbox", "STRIPE_WEBHOOK_SECRET": WEBHOOK_SECRET}
        with (
            owner.cluster as cluster,
            real_site.serve("--no-tasks", DATABASE_URL=cluster.url, **variables) as server,
            Buyer(server.url) as buyer,
        ):

            def send_webhook():
                return buyer.post("/webhooks/stripe/", EVENT, headers={"Stripe-Signature": sign(EVENT)})

            show = add_show(owner)
            buyer.cookies["sessionid"] = owner.run("shell", "-v0", "-c", STAFF_SESSION).stdout.strip()
            assert "boss" in buyer.get("/admin/").text
            held = buyer.hold(show)
            logged_before = len(server.output)

            cluster.__exit__()
            assert cluster.pid is None
            # What a worker has cached lasts for about a second.
            wait_for(lambda: {buyer.get(path).status_code for path in ("/", show)} == {503}, "the cache")
            paths = ["/", show, f"{show}queue/", held.url, f"{held.url}tickets.pdf", "/admin/"]
            paths += ["/admin/bookings/booking/", "/admin/login/"]
            with ThreadPoolExecutor(8) as crowd:
                pages = list(crowd.map(buyer.get, paths * 5))
            form = buyer.submit(held, "pay", name="Ann Example", email="ann@example.com")
            for response in [*pages, form, send_webhook()]:
                assert (response.status_code, "Retry-After" in response.headers) == (503, True), response.url
                assert "Back in a moment" in response.text
                assert "/static/css/site." in response.text
            assert all("Refresh" in response.headers for response in pages)
            assert "Refresh" not in form.headers
            assert not server.is_healthy()

            log = server.output[logged_before:]
            assert "Traceback" not in log
            assert 1 <= log.count("The database is away") < 5
            # The cause is named, which it is not when requests wait out the pool's timeout.
            assert "couldn't get a connection" not in log
            assert "connection to server" in log

            cluster.__enter__()
            wait_for(server.is_healthy, "the site to recover")
            assert send_webhook().status_code == 200
            assert "boss" in buyer.get("/admin/").text
            assert Page(buyer.pay(held)).state == "confirmed"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("statement", "away"),
    [
        ("SELECT pg_terminate_backend(pg_backend_pid())", True),
        ("SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60)", False),
        ("SELECT array_fill(0, ARRAY[1000000000])", False),
    ],
)
def test_only_losing_the_database_counts_as_an_outage(statement, away):
    with pytest.raises((OperationalError, InterfaceError)) as caught, connection.cursor() as cursor:
        cursor.execute(statement)
    connection.close()
    assert database_is_away(caught.value) is away
