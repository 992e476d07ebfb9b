"""Reads and checks the environment variables that need more than a default. Empty means unset."""

import math
import os
import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from ticketing import logs
from ticketing.postgres.cluster import Cluster

PAYMENT_PROVIDERS = ("sandbox", "stripe")
# Methods whose result is known while the buyer waits, so that a hold outlasts the payment.
INSTANT_METHODS = "card,link,bancontact,blik,eps,ideal,mobilepay,p24,paypal,revolut_pay,swish,twint"
# Requests are bound by the CPU. More threads than this only wait for each other, each with a connection.
WEB_THREADS = 8
# Further requests wait in threads of their own, where `ticketing.front` puts them in order of need.
WAITING_THREADS = 56
# How long anything waits for a database connection before it gives up.
CONNECT_SECONDS = 5
# A mail server that stalls must not hold a task worker until the task's own timeout.
SMTP_SECONDS = 20
# On the first, TLS comes before the greeting. On the others it is asked for afterwards.
TLS_PORT, STARTTLS_PORTS = 465, (587, 25, 2525, 2587)


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


def site_url() -> str:
    url = text("SITE_URL", "http://127.0.0.1:8000").rstrip("/")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            origin = f"{parts.scheme}://{parts.netloc}"
            if origin.lower() == url.lower():
                return origin.lower()
    except ValueError:
        pass
    raise ImproperlyConfigured(f"SITE_URL must look like https://tickets.example.org, not {url!r}.")


def host_of(url: str) -> str:
    host = urlsplit(url).hostname or ""
    return f"[{host}]" if ":" in host else host


def payment_provider() -> str:
    provider = text("PAYMENT_PROVIDER")
    if provider and provider not in PAYMENT_PROVIDERS:
        raise ImproperlyConfigured(f"PAYMENT_PROVIDER must be stripe, sandbox or empty, not {provider!r}.")
    # No value is repeated here: it may be a key.
    if provider == "stripe" and not re.fullmatch(r"[sr]k_[!-~]+", text("STRIPE_SECRET_KEY")):
        raise ImproperlyConfigured(
            "STRIPE_SECRET_KEY must be a secret key (sk_... or rk_...) when PAYMENT_PROVIDER is stripe."
        )
    return provider


def stripe_api_base() -> str:
    base = text("STRIPE_API_BASE").rstrip("/")
    if base and not re.fullmatch(r"https?://\S+", base):
        raise ImproperlyConfigured("STRIPE_API_BASE must be an http:// or https:// address, or empty.")
    return base


def stripe_payment_methods() -> list[str]:
    """Empty for whatever is switched on in Stripe's dashboard."""
    names = text("STRIPE_PAYMENT_METHODS", INSTANT_METHODS).lower().replace(",", " ").split()
    if names == ["all"]:
        return []
    if not names or "all" in names or not all(re.fullmatch(r"[a-z0-9_]+", name) for name in names):
        raise ImproperlyConfigured("STRIPE_PAYMENT_METHODS must be all, or a list like card,sepa_debit.")
    return names


def site_languages() -> tuple[str, ...]:
    """The languages offered to buyers, the default first."""
    folders = sorted(Path(__file__).parent.glob("locale/*/LC_MESSAGES"))
    shipped = ("en", *(folder.parent.name.lower().replace("_", "-") for folder in folders))
    codes = tuple(dict.fromkeys(text("SITE_LANGUAGES").lower().replace(",", " ").split())) or shipped
    if unknown := [code for code in codes if code not in shipped]:
        raise ImproperlyConfigured(f"SITE_LANGUAGES can list {', '.join(shipped)}, but not {unknown[0]!r}.")
    return codes


def trusted_proxies() -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(each, strict=False) for each in text("TRUSTED_PROXIES").replace(",", " ").split()]
    except ValueError as error:
        raise ImproperlyConfigured(f"TRUSTED_PROXIES must look like 127.0.0.1,10.0.0.0/8: {error}.") from None


def redis_url() -> str:
    url = text("REDIS_URL")
    if url and not url.startswith(("redis://", "rediss://", "unix://")):
        raise ImproperlyConfigured("REDIS_URL must look like redis://host:6379/0.")
    if not url.startswith("unix://"):
        _require_encoded_login("REDIS_URL", url)
    return url


def _require_encoded_login(name: str, url: str) -> None:
    """A bare / ? or # ends the login early, and its first part would be taken for the host."""
    if re.match(r"[^/]*//[^/?#]+([/#][^?]*|\?[^=]*)@", url):
        # The value is not repeated, as it holds a password.
        raise ImproperlyConfigured(
            f"{name} must have its user name and password percent-encoded: "
            "write %2F for /, %3F for ?, %23 for # and %40 for @."
        )


def log_format() -> str:
    name = text("LOG_FORMAT", "text").lower()
    if name not in logs.FORMATTERS:
        raise ImproperlyConfigured(f"LOG_FORMAT must be json, text or empty, not {name!r}.")
    return name


def metrics_token() -> str:
    token = text("METRICS_TOKEN")
    if token and not re.fullmatch(r"[!-~]{16,}", token):
        raise ImproperlyConfigured("METRICS_TOKEN must be 16 or more ASCII characters, with no spaces.")
    return token


def switch(name: str) -> bool:
    """A misspelt value must not pass for "off"."""
    value = text(name).lower()
    if value not in ("", "0", "no", "off", "false", "1", "yes", "on", "true"):
        raise ImproperlyConfigured(f"{name} must be yes or no, not {text(name)!r}.")
    return value in ("1", "yes", "on", "true")


def positive_number(name: str, default: float) -> float:
    if not text(name):
        return default
    try:
        if 0 < (value := float(text(name))) < math.inf:
            return value
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} must be a number above zero, not {text(name)!r}.")


def private_cluster(home: Path) -> Cluster:
    return Cluster(home / "postgres")


def database(url: str) -> dict[str, Any]:
    config = _parse_database_url(url)
    options = config.setdefault("OPTIONS", {})
    for name in ("host", "port"):
        if name in options:
            config[name.upper()] = options.pop(name)
    options.setdefault("connect_timeout", CONNECT_SECONDS)
    # Neither prepared statements nor server-side cursors survive PgBouncer's transaction pooling.
    options["prepare_threshold"] = None
    config["DISABLE_SERVER_SIDE_CURSORS"] = True
    return config | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}


def add_pool(config: dict[str, Any]) -> None:
    """For web workers only. The task cluster forks, and forked processes would share a pool's connections."""
    config.update(ENGINE="ticketing.postgres.pooled", CONN_MAX_AGE=0, CONN_HEALTH_CHECKS=False)
    config["OPTIONS"]["pool"] = {
        "min_size": 2,
        "max_size": WEB_THREADS,
        "timeout": CONNECT_SECONDS,
        # Else the pool's pauses between attempts grow to minutes while the database is away.
        "reconnect_timeout": CONNECT_SECONDS,
    }


def _parse_database_url(url: str) -> dict[str, Any]:
    if url.startswith(("postgres://", "postgresql://")):
        try:
            config = environ.Env.db_url_config(url)
        except ValueError:
            config = {}
        if config.get("NAME"):
            return config
        _require_encoded_login("DATABASE_URL", url)
    # The value is not repeated, as it may hold a password.
    raise ImproperlyConfigured("DATABASE_URL must look like postgres://user:password@host:5432/name.")


def email() -> dict[str, Any]:
    """Django's EMAIL_* settings."""
    url = text("EMAIL_URL")
    if not url:
        return {"EMAIL_BACKEND": "django.core.mail.backends.filebased.EmailBackend"}
    _require_encoded_login("EMAIL_URL", url)
    try:
        config = environ.Env.email_url_config(url)
    except (ImproperlyConfigured, ValueError):
        config = {}
    scheme = url.partition(":")[0].lower()
    if not config or (scheme.startswith("smtp") and not config["EMAIL_HOST"] and "@" in url):
        raise ImproperlyConfigured(
            "EMAIL_URL must look like smtp+tls://user:password@host:587, with the password percent-encoded."
        )
    port = config["EMAIL_PORT"]
    # django-environ reads smtps as STARTTLS, and would wait for a greeting that never comes.
    if port == TLS_PORT or (scheme == "smtps" and port not in STARTTLS_PORTS):
        config |= {"EMAIL_USE_SSL": True, "EMAIL_USE_TLS": False}
    usual_port = TLS_PORT if config.get("EMAIL_USE_SSL") else 587 if config.get("EMAIL_USE_TLS") else 25
    return config | {"EMAIL_PORT": port or usual_port, "EMAIL_TIMEOUT": SMTP_SECONDS}
