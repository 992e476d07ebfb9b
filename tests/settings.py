import os

from ticketing.settings import *  # noqa: F403
from ticketing.settings import DATABASES

# Several runs can share one server.
DATABASES["default"]["TEST"] = {"NAME": f"test_ticketing_{os.getpid()}"}

PAYMENT_PROVIDER = "sandbox"
LOCK_TIMEOUT_MS = 60_000
SNAPSHOT_SECONDS = 0.0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_USE_FINDERS = True
