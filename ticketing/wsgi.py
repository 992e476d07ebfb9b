import gc
import os

from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.urls import get_resolver

from ticketing.environment import WAITING_THREADS, WEB_THREADS

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ticketing.settings")
django = get_wsgi_application()

from ticketing.front import Front, Turnstile  # noqa: E402  (its imports need Django set up)
from venues.organiser import reload_organiser  # noqa: E402

# Error pages never ask the database, and one may be this worker's first.
reload_organiser()
connection.close()

# Load every view now, then spare the collector from walking all that code again and again.
get_resolver().url_patterns  # noqa: B018
gc.freeze()

application = Front(django, Turnstile(slots=WEB_THREADS, line=WAITING_THREADS * 3 // 4))
