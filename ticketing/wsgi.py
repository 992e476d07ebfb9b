import os

from django.core.wsgi import get_wsgi_application

from ticketing.environment import WAITING_THREADS, WEB_THREADS

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ticketing.settings")
django = get_wsgi_application()

from ticketing.front import Front, Turnstile  # noqa: E402  (its imports need Django set up)

application = Front(django, Turnstile(slots=WEB_THREADS, line=WAITING_THREADS * 3 // 4))
