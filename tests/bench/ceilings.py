"""What the same server does with nothing to do: a bare WSGI function, and an empty Django view."""

import hmac

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path

STOCK_MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

urlpatterns = [path("empty/", lambda request: HttpResponse("ok"))]

settings.configure(
    SECRET_KEY="only-for-the-benchmark",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    MIDDLEWARE=STOCK_MIDDLEWARE,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"],
)
django = get_wsgi_application()


def application(environ, start_response):
    if environ["PATH_INFO"] != "/bare/":
        return django(environ, start_response)
    signature = hmac.digest(b"key", environ.get("HTTP_COOKIE", "").encode(), "sha256")
    start_response("200 OK", [("Content-Length", "64")])
    return [signature.hex().encode()]
