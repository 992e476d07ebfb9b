"""The widget on a venue's website at 127.0.0.1, which to a browser is another site than localhost."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from bookings.models import Ticket
from tests.browser.conftest import PHONE
from tests.browser.test_buying import assert_accessible, expect_status, fill_in, seat
from tests.helpers import hold_standing, make_show
from tests.orders.steps import make_code
from venues.accents import Accent
from venues.organiser import Organiser, remember
from venues.websites import read_websites

REFRESH_MS = 30_000
HOSTILE = "<img src=x> & Co"
# The rules after the first would wreck a widget that they could reach.
DARK_STYLES = "body { background: #111; color: oklch(95% 0 0) } a { color: #9cf } li, div { display: none }"


class VenuePages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.cookies[self.path] = self.headers["Cookie"]
        is_styles, tickets = self.path == "/dark.css", self.server.tickets
        self.send_response(200)
        self.send_header("Content-Type", "text/css" if is_styles else "text/html; charset=utf-8")
        self.send_header(
            "Content-Security-Policy",
            f"default-src 'self'; script-src {tickets}; connect-src http://localhost:*; "
            "require-trusted-types-for 'script'",
        )
        self.end_headers()
        self.wfile.write((DARK_STYLES if is_styles else self.server.html).encode())

    def log_message(self, *args):
        pass


class VenueSite(ThreadingHTTPServer):
    def __init__(self, tickets):
        super().__init__(("127.0.0.1", 0), VenuePages)
        self.tickets, self.url = tickets, f"http://127.0.0.1:{self.server_port}"
        self.cookies = {}

    def snippet(self, path, attributes="", loading="async"):
        return (
            f'<tickets-widget {attributes}><a href="{self.tickets}{path}">Plain link</a></tickets-widget>'
            f'<script {loading} src="{self.tickets}/widget.js"></script>'
        )

    def publish(self, *snippets, language="en", head=""):
        self.html = (
            f'<!doctype html><html lang="{language}"><meta name="viewport" content="width=device-width">'
            f"<title>Apollo</title>{head}<main><h1>Apollo</h1>{''.join(snippets)}</main>"
        )
        return f"{self.url}/on?season=2&view=all"


@pytest.fixture
def venue(live_server):
    with VenueSite(live_server.url) as site:
        Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()


def block_third_party_cookies(page, venue):
    """And shows that it has worked, with a cookie that asks to be sent from other sites."""
    probe = {"name": "probe", "value": "1", "domain": "localhost", "path": "/"}
    page.context.add_cookies([probe | {"sameSite": "None", "secure": True}])
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    no_exceptions = {"disableThirdPartyCookieMetadata": True, "disableThirdPartyCookieHeuristics": True}
    for blocked, sent in ((False, "probe=1"), (True, None)):
        session.send(
            "Network.setCookieControls", {"enableThirdPartyCookieRestriction": blocked} | no_exceptions
        )
        page.reload()
        address = f"http://localhost:{venue.server_port}/probe"
        page.evaluate("to => fetch(to, {mode: 'no-cors', credentials: 'include'}).then(() => {})", address)
        assert venue.cookies["/probe"] == sent


def test_a_buyer_goes_from_the_venues_site_to_tickets_and_back(page, venue):
    show = make_show()
    remember(Organiser(websites=read_websites(f"example.org {venue.url}")))
    start = venue.publish(venue.snippet(show.get_absolute_url()))
    page.goto(start)
    block_third_party_cookies(page, venue)
    page.get_by_role("link", name="Book tickets: The Tempest").press("Enter")
    seat(page, "B7").check()
    page.get_by_role("button", name="Hold these seats").click()
    fill_in(page)
    page.get_by_role("button", name="Pay €25.00").click()
    page.get_by_role("button", name="Pay", exact=True).click()
    expect_status(page, "confirmed")
    assert Ticket.objects.count() == 1
    assert_accessible(page)
    page.get_by_role("link", name="Back to").click()
    expect(page).to_have_url(start)
    expect(page.get_by_text("19 left")).to_be_visible()

    page.context.add_cookies([{"name": "back", "value": "https://example.net/", "url": venue.tickets}])
    page.goto("/")
    expect(page.locator(".way-back")).to_be_hidden()


def test_several_widgets_fit_a_dark_phone_and_lead_on_in_their_language(open_page, venue):
    show = make_show(production__title=HOSTILE)
    make_show(production=show.production, venue=show.venue)
    remember(Organiser(accent=(accent := Accent("#1f6f8b"))))
    page = open_page(**PHONE)
    snippets = (
        venue.snippet("/", loading=""),
        venue.snippet(show.production.get_absolute_url(), 'limit="1" lang="fr"', "defer"),
        venue.snippet("/shows/unknown/"),
    )
    with page.expect_response(lambda response: response.status == 404 and "widget.json" in response.url):
        page.goto(venue.publish(*snippets, language="de", head='<link rel="stylesheet" href="/dark.css">'))
    programme, dates, unknown = page.locator("tickets-widget").all()
    expect(programme.get_by_role("listitem")).to_contain_text(HOSTILE)
    fill = "rgb({}, {}, {})".format(*bytes.fromhex(accent.on_dark[1:]))
    expect(programme.get_by_role("link", name="Termine anzeigen")).to_have_css("background-color", fill)
    expect(dates.get_by_role("link")).to_have_text(["Réserver", "Toutes les dates"])
    expect(unknown.get_by_role("link")).to_have_text("Plain link")
    assert_accessible(page)
    dates.get_by_role("link", name="Toutes les dates").click()
    expect(page.get_by_role("heading", name="Les dates")).to_be_visible()


def test_a_code_in_the_link_goes_along(page, venue):
    show, code = make_show(), make_code(percent_off=10)
    page.goto(venue.publish(venue.snippet(f"{show.get_absolute_url()}?code={code.text}")))
    page.get_by_role("link", name="Book tickets").click()
    expect(page.get_by_text(f"Your code {code} will be applied")).to_be_visible()


def test_a_widget_follows_the_sale_and_is_a_link_while_the_site_is_down(page, venue):
    show = make_show(rows="", standing=2)
    page.clock.install()
    page.goto(venue.publish(venue.snippet(show.get_absolute_url())))
    page.get_by_role("link", name="Book tickets").focus()
    hold_standing(show, 2)
    page.clock.fast_forward(REFRESH_MS)
    expect(page.get_by_role("link", name="Join the waitlist")).to_be_focused()

    page.route("**/widget.json?*", lambda route: route.abort())
    for _ in range(4):
        page.clock.fast_forward(REFRESH_MS)
    expect(page.get_by_role("link")).to_have_text("Plain link")
    page.unroute("**/widget.json?*")
    page.clock.fast_forward(REFRESH_MS)
    expect(page.get_by_role("link")).to_have_text("Join the waitlist")


def test_without_scripts_the_link_leads_to_the_show(open_page, venue):
    show, page = make_show(), open_page(java_script_enabled=False)
    page.goto(venue.publish(venue.snippet(show.get_absolute_url())))
    page.get_by_role("link", name="Plain link").click()
    expect(page.get_by_role("heading", name="The Tempest")).to_be_visible()


def test_staff_preview_a_widget_and_copy_its_snippet(page, admin_client, live_server):
    show = make_show()
    session = admin_client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.add_init_script("navigator.clipboard.writeText = async (text) => { window.copiedText = text; }")
    page.goto("/admin/widget/")
    page.get_by_label("What it shows").select_option(show.get_absolute_url())
    page.get_by_label("Language").select_option("de")
    expect(page.get_by_role("link", name="Karten buchen")).to_have_count(2)
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert f'lang="de"><a href="{live_server.url}{show.get_absolute_url()}"' in page.evaluate("copiedText")
    assert_accessible(page)
