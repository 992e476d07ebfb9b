"""A buyer without JavaScript, over real HTTP."""

import json
from urllib.parse import urljoin

import requests

from tests.site.harness import PATIENCE_SECONDS
from tests.visitor import Page


def add_show(site, *options):
    """Returns the path of a new show with five standing places."""
    show = ["--venue", "Club", "--title", "Gig", "--starts", "2099-05-01 19:30", "--price", "25"]
    result = site.run("add_show", *show, "--standing", "5", "--json", *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["url"]


class Buyer(requests.Session):
    def __init__(self, site_url):
        super().__init__()
        self.site_url, self.trust_env = site_url, False

    def request(self, method, url, **options):
        return super().request(method, urljoin(self.site_url, url), timeout=PATIENCE_SECONDS, **options)

    def submit(self, response, form_id, **values):
        form = Page(response).forms[form_id]
        return self.post(form.action, form.values | values, headers={"Origin": self.site_url})

    def hold(self, show_path):
        return self.submit(self.get(show_path), "quantity", quantity="1")

    def pay(self, held):
        pay_page = self.submit(held, "pay", name="Ann Example", email="ann@example.com")
        return self.submit(pay_page, "sandbox", outcome="paid")
