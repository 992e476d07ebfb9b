"""Chromium against the live server. The system's browser is used, so nothing is downloaded."""

import os
import shutil

import pytest
from playwright.sync_api import Locator, expect, sync_playwright

from tests.site.harness import PATIENCE_SECONDS

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
MAC_CHROMIUM = "/Applications/Chromium.app/Contents/MacOS/Chromium"
WHOLE_BROWSERS = ("chromium", "chromium-browser", "google-chrome", MAC_CHROMIUM)
# The same engine without windows, which takes far less processor time. It cannot grant a camera.
HEADLESS_SHELL = "chromium-headless-shell"
FEATURES_OFF = [
    # Each page would get a new frame, and each test a renderer that it never uses.
    *("RenderDocument", "SpareRendererForSitePerProcess"),
    # Each new window would spend a second drawing a toolbar that no one sees.
    *("InitialWebUI", "PreloadTopChromeWebUI", "WebUIReloadButton"),
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup"),
    # Our list replaces Playwright's, which has these.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding", "MediaRouter"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "LensOverlay", "OptimizationHints", "Translate"),
    *("AvoidCorsURLLoaderRestartOnRedirect", "NetworkTimeServiceQuerying", "ThirdPartyStoragePartitioning"),
]
# Playwright's own five seconds would make each `expect` a test of the machine's speed.
expect.set_options(timeout=PATIENCE_SECONDS * 1000)
ACTIONS = ("check", "click", "dblclick", "fill", "focus", "hover", "press", "select_option")


def find_chromium(*, with_camera=False):
    names = [os.environ.get("CHROMIUM", ""), "" if with_camera else HEADLESS_SHELL, *WHOLE_BROWSERS]
    return next(filter(None, map(shutil.which, names)), None) or pytest.fail(
        "Install Chromium, or set CHROMIUM."
    )


def launch(chromium, *flags):
    off = f"--disable-features={','.join(FEATURES_OFF)}"
    program = find_chromium(with_camera="--use-fake-device-for-media-stream" in flags)
    # The headless shell has no language of its own.
    return chromium.launch(executable_path=program, args=[off, "--accept-lang=en-US,en", *flags])


def on_a_loaded_page(action):
    """Playwright acts as soon as an element is there, which can be before its page's styles and scripts."""

    def act(locator, *args, **options):
        locator.wait_for(state="attached")
        locator.page.wait_for_load_state()
        action(locator, *args, **options)
        locator.page.wait_for_load_state()

    return act


@pytest.fixture(scope="module")
def browser():
    # Playwright runs an event loop in this thread, which Django would take for async code.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        for name in ACTIONS:
            patch.setattr(Locator, name, on_a_loaded_page(getattr(Locator, name)))
        with sync_playwright() as playwright:
            yield launch(playwright.chromium)


@pytest.fixture
def open_page(browser, live_server, transactional_db, settings, monkeypatch):
    """Opens a page in a browser of its own. A script error or a blocked resource fails the test."""
    settings.SITE_URL = live_server.url
    # The live server's threads hang up when the browser does, so they need not connect for each request.
    monkeypatch.setitem(settings.DATABASES["default"], "CONN_MAX_AGE", None)
    contexts, errors = [], []

    def open_(**options):
        contexts.append(browser.new_context(**{"base_url": live_server.url, "viewport": DESKTOP} | options))
        contexts[-1].set_default_timeout(PATIENCE_SECONDS * 1000)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        return page

    yield open_
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(open_page):
    return open_page()
