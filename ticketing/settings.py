"""Settings come from the environment. The defaults are the ones for production."""

from pathlib import Path
from urllib.parse import urlsplit

import environ

env = environ.Env()

BASE_DIR = Path(__file__).resolve().parent.parent
HOME = Path(env.str("TICKETING_HOME", "/tmp/ticketing"))

DEBUG = False
SECRET_KEY = env.str("SECRET_KEY", "replace-me")
SITE_NAME = env.str("SITE_NAME", "Box Office")
SITE_URL = env.str("SITE_URL", "http://127.0.0.1:8000").rstrip("/")
ALLOWED_HOSTS = [urlsplit(SITE_URL).hostname, "127.0.0.1", "localhost"]

INSTALLED_APPS = [
    "ticketing",
    "bookings",
    "venues",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_q",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
ROOT_URLCONF = "ticketing.urls"
CSRF_FAILURE_VIEW = "bookings.views.problems.csrf_failure"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

DATABASES = {"default": env.db_url("DATABASE_URL", "postgres://postgres@127.0.0.1:15432/postgres")}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

LANGUAGE_CODE = "en"
TIME_ZONE = "UTC"
USE_TZ = True

STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]

DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", f"tickets@{urlsplit(SITE_URL).hostname}")

PAYMENT_PROVIDER = env.str("PAYMENT_PROVIDER", "")

# How long a transaction waits for one lock before it starts again.
LOCK_TIMEOUT_MS = 2000
# How old the prices and counts on a page may be. Claims never rely on them.
SNAPSHOT_SECONDS = 1.0

Q_CLUSTER = {"name": "ticketing", "orm": "default", "workers": 2, "timeout": 120, "retry": 600}
