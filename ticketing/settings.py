"""Settings come from the environment. The defaults are the ones for production.

Importing this module starts nothing and writes nothing: the `ticketing` command does that.
"""

from pathlib import Path

from ticketing import environment, logs
from ticketing.home import find_home, read_secret_key

BASE_DIR = Path(__file__).resolve().parent.parent
# A wheel has `templates` and `static` inside the package. A checkout has them at its top.
_BUNDLED = BASE_DIR / "ticketing" / "bundled"
ASSETS_DIR = _BUNDLED if _BUNDLED.is_dir() else BASE_DIR
HOME = find_home()

DEBUG = False
SECRET_KEY = environment.text("SECRET_KEY") or read_secret_key(HOME)
SITE_NAME = environment.text("SITE_NAME", "Box Office")
SITE_URL = environment.site_url()
ALLOWED_HOSTS = [environment.host_of(SITE_URL), "127.0.0.1", "localhost", "[::1]"]

SECURE_REFERRER_POLICY = "same-origin"
if SITE_URL.startswith("https://"):
    # A reverse proxy ends TLS, and says so in this header.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SESSION_COOKIE_SECURE = True
    CSRF_COOKIE_SECURE = True
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
    SILENCED_SYSTEM_CHECKS = [
        "security.W002",  # X-Frame-Options: the content security policy forbids framing.
        "security.W005",  # HSTS for subdomains: they are the venue's, and may have no TLS.
        "security.W008",  # Redirecting to HTTPS: the proxy does it, and /healthz is asked in plain HTTP.
        "security.W021",  # HSTS preloading: it binds the venue's whole domain, and takes months to undo.
    ]

AUTHENTICATION_BACKENDS = ["bookings.second_factor.StaffBackend"]
REQUIRE_SECOND_FACTOR = environment.switch("REQUIRE_SECOND_FACTOR")
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]

INSTALLED_APPS = [
    "ticketing",
    "bookings",
    "venues",
    "bookings.apps.StaffAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.sitemaps",
    "django.contrib.staticfiles",
    "django_otp",
    "django_otp.plugins.otp_static",
    "django_otp.plugins.otp_totp",
    "django_q",
]
MIDDLEWARE = [
    "ticketing.request_ids.identify_request",
    "django.middleware.security.SecurityMiddleware",
    "ticketing.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "ticketing.languages.choose_language",
    "ticketing.middleware.StaffSessions",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "ticketing.middleware.StaffAuthentication",
    "ticketing.middleware.StaffMessages",
]
SESSION_ENGINE = "ticketing.sessions"
ROOT_URLCONF = "ticketing.urls"
CSRF_FAILURE_VIEW = "bookings.views.problems.csrf_failure"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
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

DATABASES = {
    "default": environment.database(environment.text("DATABASE_URL") or environment.private_cluster(HOME).url)
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
REDIS_URL = environment.redis_url()

TRUSTED_PROXIES = environment.trusted_proxies()
ADDRESS_LIMIT_FACTOR = environment.positive_number("ADDRESS_LIMIT_FACTOR", 1)
# The show form has two fields for each zone and ticket type.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

# The language of staff pages, commands and the history. Buyers get one of SITE_LANGUAGES.
LANGUAGE_CODE = "en"
SITE_LANGUAGES = environment.site_languages()
LANGUAGE_COOKIE_NAME = "language"
TIME_ZONE = "UTC"
USE_TZ = True

STATIC_URL = "/static/"
STATIC_ROOT = HOME / "static"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "ticketing.storage.StaticFiles"},
}

DEFAULT_FROM_EMAIL = environment.text("EMAIL_FROM", f"tickets@{environment.host_of(SITE_URL)}")
globals().update(environment.email())
# Even with a mail server: letters from before it was set up must still be pruned and erased.
EMAIL_FILE_PATH = HOME / "mail"

PAYMENT_PROVIDER = environment.payment_provider()
STRIPE_SECRET_KEY = environment.text("STRIPE_SECRET_KEY")
STRIPE_WEBHOOK_SECRET = environment.text("STRIPE_WEBHOOK_SECRET")
STRIPE_API_BASE = environment.stripe_api_base()
STRIPE_PAYMENT_METHODS = environment.stripe_payment_methods()

# The share of the sandbox's calls that act and then fail.
SANDBOX_FAILURE_RATE = environment.positive_number("SANDBOX_FAILURE_RATE", 0)

# Several times the longest outside call, yet short enough that a killed worker is soon replaced.
LEASE_SECONDS = environment.positive_number("LEASE_SECONDS", 45)
# How long a transaction waits for one lock before it starts again.
LOCK_TIMEOUT_MS = 2000
# How long a transaction may stay silent under its locks before PostgreSQL ends it.
STALL_TIMEOUT_MS = 20_000
# How old the prices and counts on a page may be. Claims never rely on them.
SNAPSHOT_SECONDS = 1.0
# At this pace buyers take most of the machine, and ticket mails wait.
RUSH_HOLDS_PER_SECOND = 7 * len(environment.usable_cores())
# How long a change to the organiser's settings takes to reach every process.
ORGANISER_SECONDS = 3.0
ALLOW_PRIVATE_WEBHOOKS = environment.switch("ALLOW_PRIVATE_WEBHOOKS")
# How long a webhook's receiver may take to answer.
WEBHOOK_SECONDS = 10.0
# How long a door's phone waits for an answer before it decides from its own list.
DOOR_WAITS_MS = 1000

Q_CLUSTER = {
    "name": "ticketing",
    "orm": "default",
    "workers": 5,  # one for each of `bookings.sweeps`
    "timeout": 120,
    # When a task whose worker was killed is taken again.
    "retry": 600,
    # A task is only a nudge: the scheduled sweeps find whatever a failed or missed one left undone.
    "max_attempts": 1,
    "ack_failures": True,
    "catch_up": False,
    "save_limit": -1,  # keeps failures only
    "log_level": "WARNING",
}

METRICS_TOKEN = environment.metrics_token()

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"redacting": {"()": logs.FORMATTERS[environment.log_format()]}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # 4xx answers are warnings, and a rush has thousands of them.
        "django.request": {"level": "ERROR", "filters": [logs.is_unexpected]},
        "django.security.csrf": {"level": "ERROR"},
        "django.security.DisallowedHost": {"filters": [logs.point_to_site_url]},
        "django-q": {"handlers": ["stderr"], "level": "WARNING", "propagate": False},
        "_granian": {"handlers": ["stderr"], "level": "WARNING", "propagate": False},
        "ticketing": {"level": "INFO"},
    },
}
