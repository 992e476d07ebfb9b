import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from ticketing.environment import WAITING_THREADS, WEB_THREADS

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ticketing.settings")
django = get_wsgi_application()

from ticketing.front import Front, Turnstile  # noqa: E402  (its imports need Django set up)

# Load every view now, then spare the collector from walking all that code again and again.
get_resolver().url_patterns  # noqa: B018
gc.freeze()

application = Front(django, Turnstile(slots=WEB_THREADS, line=WAITING_THREADS * 3 // 4))
