import os
from pathlib import Path

from ticketing.settings import *  # noqa: F403
from ticketing.settings import DATABASES, STORAGES

# Several runs can share one server.
DATABASES["default"]["TEST"] = {"NAME": f"test_ticketing_{os.getpid()}"}
# A connection kept by a finished thread would stop the test database from being dropped.
DATABASES["default"]["CONN_MAX_AGE"] = 0

SECRET_KEY = "only-for-tests"
SITE_URL = "http://testserver"
PAYMENT_PROVIDER = "sandbox"
SITE_LANGUAGES = ("en", "de", "es", "fr")
# A developer's own services stay out of the tests.
REDIS_URL = STRIPE_SECRET_KEY = STRIPE_WEBHOOK_SECRET = STRIPE_API_BASE = ""
# Or pruning and erasing would empty the mail folder of their own site.
EMAIL_FILE_PATH = Path(os.devnull)
LOCK_TIMEOUT_MS = 60_000
STALL_TIMEOUT_MS = 200_000
DOOR_WAITS_MS = 60_000
SNAPSHOT_SECONDS = 0.0
RUSH_HOLDS_PER_SECOND = 10**6
# Never read again by the clock, so that query counts do not depend on it. A save still shows at once.
ORGANISER_SECONDS = 1e9
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

# Static files come straight from the source. tests/site covers the collected ones.
STATIC_ROOT = None
STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
WHITENOISE_USE_FINDERS = True
WHITENOISE_AUTOREFRESH = True
