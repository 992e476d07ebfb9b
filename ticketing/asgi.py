"""What `serve` hands to the web server."""

from ticketing import wsgi
from ticketing.environment import WAITING_THREADS, WEB_THREADS
from ticketing.serving.gateway import Gateway

application = Gateway(wsgi.application, threads=WEB_THREADS + WAITING_THREADS)
