"""Whole purchases through the stand-in: in Chromium, and on the real `ticketing serve`."""

import json

import requests

from tests.browser.conftest import browser, open_page, page  # noqa: F401
from tests.helpers import make_show
from tests.site.harness import free_port, wait_for
from tests.stripe_standin.server import SECRET_KEY, WEBHOOK_SECRET, running_stand_in
from tests.visitor import Page


def test_a_buyer_in_chromium_is_declined_and_then_pays(page, stripe):  # noqa: F811
    page.goto(make_show(rows="", standing=5).get_absolute_url())
    page.locator("#quantity button").last.click()
    page.locator("#pay [name=name]").fill("Ann Example")
    page.locator("#pay [name=email]").fill("ann@example.com")
    page.locator("#pay button").click()
    page.get_by_role("button", name="Use a bad card").click()
    page.get_by_text("Your card was declined.").wait_for()
    page.get_by_role("link", name="Back").click()
    page.locator("main[data-status=held] #pay button").click()
    page.get_by_role("button", name="Pay").click()
    page.locator("main[data-status=confirmed]").wait_for()
    assert (len(stripe.sessions), len(stripe.charged())) == (1, 1)


def test_the_real_site_sells_and_follows_a_refund_by_signed_webhooks(real_site):
    port = free_port()
    site_url = f"http://127.0.0.1:{port}"
    with running_stand_in() as stripe, requests.Session() as web:
        web.trust_env = False
        variables = {"PAYMENT_PROVIDER": "stripe", "SITE_URL": site_url, "STRIPE_API_BASE": stripe.url}
        variables |= {"STRIPE_SECRET_KEY": SECRET_KEY, "STRIPE_WEBHOOK_SECRET": WEBHOOK_SECRET}

        def post_webhook(body, signature):
            return web.post(
                f"{site_url}/webhooks/stripe/", body, headers={"Stripe-Signature": signature}
            ).status_code

        def submit(response, form_id, **values):
            form = Page(response).forms[form_id]
            return web.post(site_url + form.action, form.values | values)

        stripe.post_webhook = post_webhook
        with real_site.serve(port=port, **variables) as server:
            show = ["--venue", "Club", "--title", "Gig", "--starts", "2099-05-01 19:30", "--price", "25"]
            path = json.loads(real_site.run("add_show", *show, "--standing", "5", "--json").stdout)["url"]
            held = submit(web.get(site_url + path), "quantity", quantity="2")
            pay_page = submit(held, "pay", name="Ann Example", email="ann@example.com")
            # The buyer closes the tab, so only the webhook can tell.
            web.post(pay_page.url, {"card": "good"}, allow_redirects=False)
            stripe.deliver()
            assert Page(web.get(held.url)).state == "confirmed"
            assert stripe.asked("look_up") == []

            (intent,) = stripe.intents
            stripe.refund_in_dashboard(intent, 1000)
            stripe.deliver()
            wait_for(lambda: "The organiser made a refund." in web.get(held.url).text, "the refund")
            audit = real_site.run("audit", "--provider", **variables)
            assert audit.returncode == 0, audit.stdout + audit.stderr
            assert "Payments compared with stripe: 1 " in audit.stdout
            assert "Traceback" not in server.output
    assert (stripe.charged(), stripe.refunded()) == ([5000], [1000])
