import os
import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

import ticketing.settings

VARIABLES = ("DATABASE_URL", "SITE_URL", "EMAIL_URL", "PAYMENT_PROVIDER")


@pytest.fixture
def load(monkeypatch, tmp_path):
    def load(**variables):
        for name, value in {**dict.fromkeys(VARIABLES, ""), "TICKETING_HOME": tmp_path, **variables}.items():
            monkeypatch.setenv(name, os.fspath(value))
        return runpy.run_path(ticketing.settings.__file__)

    return load


def test_loading_the_settings_writes_nothing_and_defaults_to_production(load, tmp_path):
    settings = load()
    assert (settings["DEBUG"], settings["PAYMENT_PROVIDER"]) == (False, "")
    assert settings["EMAIL_FILE_PATH"] == tmp_path / "mail"
    assert list(tmp_path.iterdir()) == []


def test_an_https_site_gets_secure_cookies_and_hsts(load):
    settings = load(SITE_URL="https://Tickets.example.org/")
    assert settings["SESSION_COOKIE_SECURE"] is settings["CSRF_COOKIE_SECURE"] is True
    assert settings["SECURE_HSTS_SECONDS"] > 0
    assert settings["CSRF_TRUSTED_ORIGINS"] == ["https://tickets.example.org"]
    assert "tickets.example.org" in settings["ALLOWED_HOSTS"]


def test_a_mail_server_gets_its_usual_port_and_a_timeout(load):
    settings = load(EMAIL_URL="smtp+tls://me%40example.org:secret@mail.example.org")
    assert (settings["EMAIL_HOST_USER"], settings["EMAIL_PORT"]) == ("me@example.org", 587)
    assert settings["EMAIL_TIMEOUT"] < settings["Q_CLUSTER"]["timeout"]


@pytest.mark.parametrize("url", ["smtp://mail.example.org", "smtp://mail.example.org/x", "dummymail://"])
def test_letters_are_erased_from_the_home_and_nowhere_else_whatever_sends_mail(load, tmp_path, url):
    assert load(EMAIL_URL=url)["EMAIL_FILE_PATH"] == tmp_path / "mail"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SITE_URL", "tickets.example.org"),
        ("SITE_URL", "https://example.org/tickets"),
        ("SITE_URL", "https://example.org:port"),
        ("DATABASE_URL", "sqlite:///shop.db"),
        ("DATABASE_URL", "postgres://db.example.org"),
        ("DATABASE_URL", "postgres://db.example.org:port/shop"),
        ("EMAIL_URL", "mail.example.org"),
        ("PAYMENT_PROVIDER", "Stripe!"),
    ],
)
def test_a_bad_variable_is_named(load, name, value):
    with pytest.raises(ImproperlyConfigured, match=f"^{name} must"):
        load(**{name: value})
